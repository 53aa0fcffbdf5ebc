"""From a sketch to a case, and from a wanted shape to a sketch."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from opgen.dtypes import Dtype
from opgen.runtime.named_dimensions import ANY, ShapeMismatch, names_in, solve, split_shape
from opgen.schedule.model import Kernel
from opgen.verify.cases import Case, Form
from opgen.verify.geometry import Geometry
from opgen.verify.sketch import Shape, Sketch
from opgen.verify.values import Flavour

LONGEST_ROW = 151_936


def case_of(
    geometry: Geometry, sketch: Sketch | None, dtype: Dtype, flavour: Flavour, room: int = 0, **more: Any
) -> Case | None:
    """Whether or not the call has an answer, so long as its tensors can be made."""
    if sketch is None:
        return None
    shapes, others = sketch.resolved(geometry.spec)
    sizes = [size for shape in shapes.values() for size in shape]
    longest = max([0, *sizes, *sketch.lead, *(sketch.values[name] or 0 for name in geometry.sizes)])
    found = geometry.probe(sketch, room or int(min(2 * LONGEST_ROW, longest)))
    if found.is_too_large or min(sizes, default=0) < 0:
        return None
    table_rows = dict.fromkeys(geometry.indices, found.table_rows or 0)
    return Case(
        dtype, tuple(map(Form, shapes.values())), flavour, others=others, table_rows=table_rows, **more
    )


def with_shape(geometry: Geometry, sketch: Sketch, shape: Shape) -> Sketch | None:
    """With the first main tensor as near to a shape as its pattern allows."""
    spec = geometry.spec
    names = [spec.schema.arguments[at].name for at in geometry.kernel.operator.main_tensors]
    pattern = sketch.patterns[names[0]] if names else (ANY, *geometry.row_sizes[:1])
    scope = {**sketch.values, **sketch.resolved(spec)[1]}
    try:
        parts = split_shape(pattern, shape, scope)
    except ShapeMismatch:
        return None
    for item, sizes in parts:
        if item == ANY:
            sketch = sketch.led_by(sizes)
        elif item in sketch.patterns:
            sketch = sketch.but({item: sizes})
        elif free := [name for name in names_in(item) if name in geometry.sizes]:
            sketch = sketch.but({free[0]: solve(item, free[0], sizes[0], {**scope, **sketch.values})})
    return sketch


def small_case(kernel: Kernel, dtype: Dtype) -> Case:
    """One call that has an answer."""
    geometry = Geometry(kernel.as_called)
    case = case_of(geometry, geometry.base_in(dtype), dtype, "tame")
    assert case
    return case


def fitted_to_shapes(kernel: Kernel, cases: Sequence[Case]) -> list[Case]:
    """A pointwise operator's cases, each with the nearest shapes that its `shapes` allows."""
    geometry, fitted = Geometry(kernel), []
    for case in cases:
        free = {name: value for name, value in case.others.items() if name not in geometry.sizes}
        sketch, shape = geometry.base.but(free), case.forms[0].shape
        near = [shape, *((1,) * extra + shape for extra in (1, 2, 3)), (math.prod(shape),)]
        found = next(filter(None, (with_shape(geometry, sketch, each) for each in near)), sketch)
        if not geometry.probe(found, math.prod(shape)) and geometry.row_sizes:
            name = geometry.row_sizes[0]
            found = geometry.resized(found, name, found.values[name]) or sketch
        shapes, others = found.resolved(geometry.spec)
        layouts = [case.form_of(index).layout for index in range(len(shapes))]
        forms = [
            Form(s, "dense" if s and layout == "on the CPU" else layout)
            for s, layout in zip(shapes.values(), layouts, strict=True)
        ]
        fitted.append(replace(case, forms=tuple(forms), others=others))
    return fitted
