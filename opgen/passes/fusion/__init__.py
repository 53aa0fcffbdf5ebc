"""From a formula with views and reductions to stages: kernels that read and write views of tensors."""
