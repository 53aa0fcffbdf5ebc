"""The parts of cann_bench_speed.py."""
