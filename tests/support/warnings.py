"""What ops-math's default build, the strictest that generated code goes into, holds it to."""

STRICT = ("-O2", "-Wall", "-Wextra", "-Wshadow", "-Werror")
GCC = "g++"  # whose warnings those are, whichever compiler the other tests build with
