"""Leading dimensions for a formula that "..." does not describe, as one with a transpose."""

from collections.abc import Mapping
from dataclasses import replace

import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv, StatelessSymbolicContext

from opgen.emit.formulas import formula_of
from opgen.project.scaffold import NewOperator, loaded, spec_text
from opgen.runtime.formula import REFUSALS, Formula
from opgen.runtime.named_dimensions import ANY

_LEADS = ((3, 5), (3,), (2, 3, 5))
_NAMES = "BTNPQRSUV"


def _runs(formula: Formula, tensors: Mapping[str, torch.Tensor]) -> bool:
    assert formula.compute
    try:
        formula.compute(**tensors)
    except REFUSALS:
        return False
    return True


def with_leading_dimensions(new: NewOperator, examples: Mapping[str, torch.Tensor]) -> NewOperator:
    """Unchanged if one shape can stand for every "...", as in `opgen test`.

    Otherwise the formula runs with a symbol for each size, and those that it needs equal get one name.
    """
    formula = formula_of(loaded(new.name, spec_text(new)))

    def like(name: str, lead: tuple[int, ...]) -> torch.Tensor:
        shape = examples[name].shape
        return torch.empty(
            (*lead, shape[-1]) if ANY in new.shapes[name] else shape, dtype=examples[name].dtype
        )

    with FakeTensorMode():
        if any(_runs(formula, {name: like(name, lead) for name in examples}) for lead in _LEADS):
            return new

    mode, tensors = FakeTensorMode(shape_env=ShapeEnv()), {}
    for name, example in examples.items():
        kinds = [*[DimDynamic.DYNAMIC] * (example.dim() - 1), DimDynamic.STATIC][: example.dim()]
        source = torch._dynamo.source.ConstantSource(name)
        empty = torch.empty(example.shape, dtype=example.dtype, device="meta")
        tensors[name] = mode.from_tensor(
            empty, source=source, symbolic_context=StatelessSymbolicContext(kinds)
        )
    with mode:
        _runs(formula, tensors)

    # A size that must equal a width has that width's name.
    names = {str(each.size(-1)): new.shapes[name][-1] for name, each in examples.items() if each.dim()}
    unused = (name for name in _NAMES if name not in examples)
    shapes = dict(new.shapes)
    for name in (name for name in examples if ANY in shapes[name]):
        sizes = [str(size) for size in tensors[name].shape[:-1]]
        for size in sizes:
            if not size.isdigit() and size not in names:
                names[size] = next(unused, f"N{len(names)}")
        # A tensor that the example broadcasts along its first dimensions may have them in another call.
        ones = next((at for at, size in enumerate(sizes) if size != "1"), len(sizes))
        shapes[name] = (
            *[ANY] * (ones > 0),
            *(names.get(size, size) for size in sizes[ones:]),
            shapes[name][-1],
        )
    return replace(new, shapes=shapes)
