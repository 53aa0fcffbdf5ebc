"""From lowered programs to kernels: which calls each serves, and its loops, copies and buffers.

To add a schedule:

1. Subclass `ClassBuilder` of `opgen/schedule/kernel_class.py`. `UbLayout` places its buffers, `queues_for`
   makes its queues, and a `FormulaCode` gives the routine's statements. `Template.for_each` merges what
   differs between dtypes into `if constexpr` arms.
2. Say which calls it serves, as `opgen/schedule/row_specialisations.py` does, and build it in
   `opgen/schedule/entries.py`.
3. Write the host's test and tiling, as in `opgen/emit/rows_tiling.py`, and list it in `host_holes` of
   `opgen/emit/file_holes.py`.

For tensors of any strides, subclass `GeneralKernel` of `opgen/schedule/general/kernel.py` instead, which has
the operands, the queues and the loop. Its tiling is in `opgen/emit/general_tiling.py`.
"""
