"""From lowered programs to kernels: which calls each serves, and its loops, copies and buffers."""
