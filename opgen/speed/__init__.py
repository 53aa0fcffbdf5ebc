"""Timing generated kernels: what `opgen explain`, `opgen tune` and the kernel benchmark are made of."""
