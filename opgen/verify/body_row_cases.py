"""The calls that a custom body that takes rows is tested with. Longer rows come from the spec's `test`."""

from collections.abc import Iterator
from dataclasses import replace

from opgen.chips import Soc
from opgen.dtypes import Category, Dtype
from opgen.schedule.model import Kernel
from opgen.verify.cases import Case, Form, Layout, dtype_turns, settings

_USUAL = (5, 70)
_SHAPES = [(), (1,), (7,), (0, 8), (3, 0), (3, 1), (4, 63), (2, 3, 64), (3, 65), (2, 300)]
_LAYOUTS: list[Layout] = ["offset", "reversed", "row slice", "every other", "expanded"]


def _cases_in(kernel: Kernel, soc: Soc, dtype: Dtype) -> Iterator[Case]:
    spec = kernel.operator.spec
    usual, *other_settings = settings(kernel, dtype)
    base = Case(dtype, (Form(_USUAL),), others=usual)
    for shape in [*_SHAPES, (3 * soc.vector_cores + 1, 33), *spec.test.shapes]:
        yield replace(base, forms=(Form(shape),))
    for turn in range(dtype_turns(spec)):
        yield replace(base, flavour="special", turn=turn)
    yield from (replace(base, others=others) for others in other_settings)
    yield from (replace(base, forms=(Form(_USUAL, layout),)) for layout in _LAYOUTS)
    if sum(argument.is_tensor for argument in kernel.operator.arguments) > 1:
        yield replace(base, forms=(Form(_USUAL), Form(_USUAL[1:])))
    yield from (replace(base, mode=variant.value) for variant in spec.variants)
    if kernel.operator.backward and dtype.category is Category.FLOAT:
        yield from (replace(base, mode="gradient", others=others) for others in (usual, *other_settings))


def body_row_cases(kernel: Kernel, soc: Soc) -> list[Case]:
    return [case for dtype in kernel.operator.spec.dtypes for case in _cases_in(kernel, soc, dtype)]
