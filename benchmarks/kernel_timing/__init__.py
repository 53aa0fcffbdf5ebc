"""The parts of kernel_speed.py."""
