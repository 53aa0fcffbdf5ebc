"""From a formula's text to a graph of PyTorch functions, with its dtypes and its gradient.

To add a function:

1. Declare it with PyTorch's name and signature in `opgen/frontend/library.formulas`, or in `shaped.formulas`
   if it is not pointwise. If other functions can express it, give it a body, and go to step 4. It is then
   differentiated through that body, so add a `@gradient` wherever PyTorch's differs, as it often does at a
   kink or outside the domain. List its namespaces and overloads in `torch.signatures`.
   `tests/frontend/test_signatures.py` calls each beside torch's own, and fails on a missing spelling, and on
   any difference in values, dtypes or errors.
2. Otherwise its body is `...`, and it needs a `@gradient`. Write it over `Value` in `opgen/mathlib/floats/`,
   and add it to `FLOAT_FUNCTIONS` and, with its error bound, to `tests/support/float_cases.py`. A shorter
   form that is as accurate as PyTorch goes in `TORCH_FLOAT_FUNCTIONS` too. Integers have `INTEGER_FUNCTIONS`.
   A reduction goes in `opgen/mathlib/reductions.py`, as a tile's state and a merge. No AI Core style needs
   any C++ for it. A scan goes in `opgen/frontend/scans.formulas` and `opgen/mathlib/scans.py`, as basic scans
   and a carry.
3. For `aicpu` kernels, write it once more in `templates/aicpu/_common/cpu/`, with its name in camel case.
4. Add a spec under `op_specs/`. Run `opgen test NAME`, `opgen generate` and `python tools/catalog_table.py >
   docs/catalog.md`. The reference needs nothing, unless the bare name's arguments are not torch's: see
   `opgen/runtime/bare_names.py`.
"""
