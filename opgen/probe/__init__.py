"""Small kernels that ask a chip what the vendor's pages leave open, and the report on its answers.

To add a probe of instructions, add a table to templates/probe/instructions.toml. One that needs its own host
code is a template beside that file, listed in launches.py. Neither states an answer, since the simulator
gives that. Then regenerate docs/reference/probes.md.
"""
