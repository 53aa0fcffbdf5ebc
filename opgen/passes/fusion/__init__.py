"""From a formula with views and reductions to stages: kernels that read and write views of tensors.

Views sink to the tensors that are read, and cat and reshapes rise to those that are written. Where fusing
needs two shapes to agree, the host tests that, and otherwise takes a schedule that assumes nothing.
"""
