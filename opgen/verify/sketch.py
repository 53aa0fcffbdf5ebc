"""A call without its tensors' values: enough to ask the reference whether it has an answer."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import torch

from opgen.runtime.formula import REFUSALS
from opgen.runtime.named_dimensions import ANY, Pattern, evaluate_sizes
from opgen.spec.model import Spec
from opgen.verify.reference import Run, evaluate, passes_checks, torch_dtype
from opgen.verify.verdicts import first_line
from opgen.verify.watch import TooLarge, Watch

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Sketch:
    lead: Shape  # what "..." stands for
    values: Mapping[str, Any]  # of named dimensions and plain arguments; None for a tensor left out
    patterns: Mapping[str, Pattern]  # of the tensors, and of the lists that `values` lacks

    def but(self, values: Mapping[str, Any]) -> "Sketch":
        return replace(self, values={**self.values, **values})

    def shaped(self, patterns: Mapping[str, Pattern]) -> "Sketch":
        return replace(self, patterns={**self.patterns, **patterns})

    def led_by(self, lead: Shape) -> "Sketch":
        return replace(self, lead=lead)

    def _sizes(self, name: str, scope: dict[str, Any]) -> Shape:
        parts = (self.lead if item == ANY else evaluate_sizes(item, scope) for item in self.patterns[name])
        return tuple(size for part in parts for size in part)

    def resolved(self, spec: Spec) -> tuple[dict[str, Shape], dict[str, Any]]:
        """The shapes of the tensors that are given, and the other arguments."""
        scope = dict(self.values)
        open_ones = [argument for argument in spec.schema.arguments if argument.name not in scope]
        scope |= {a.name: self._sizes(a.name, scope) for a in open_ones if a.is_list}
        shapes = {a.name: self._sizes(a.name, scope) for a in open_ones if a.is_tensor}
        return shapes, {a.name: scope[a.name] for a in spec.schema.arguments if a.name in scope}


@dataclass(frozen=True)
class Probe:
    """What the reference makes of a sketch. It is true if there is an answer."""

    error: str = ""
    is_too_large: bool = False
    inputs: tuple[Shape, ...] = ()
    results: tuple[Shape, ...] = ()
    table_rows: int | None = None  # of the smallest table that is looked into
    highest_index: int = 0

    def __bool__(self) -> bool:
        return not self.error


def _highest(watch: Watch) -> int:
    return max((int(indices.max()) for indices, _ in watch.lookups if indices.numel()), default=0)


def probe(spec: Spec, sketch: Sketch, room: int, fills: Mapping[str, int] | None = None) -> Probe:
    """Tensors hold zeros, unless `fills` has another number for them."""
    run = Run(watch=(watch := Watch(room, gives_shapes_only=True)))
    try:
        shapes, others = sketch.resolved(spec)
        tensors = {}
        for name, shape in shapes.items():
            if min(shape, default=0) < 0:
                return Probe(f"'{name}' would have a size below zero")
            watch.claim(torch.Size(shape).numel())
            dtype = torch_dtype(spec.arg_dtypes.get(name, spec.dtypes)[0])
            tensors[name] = torch.full(shape, (fills or {}).get(name, 0), dtype=dtype)
        if not passes_checks(spec, others | tensors):
            return Probe("the spec's shapes or checks refuse the arguments")
        given = run.copies(others | tensors)
        with run.computing():
            results = evaluate(spec, given)
    except TooLarge:
        return Probe("the tensors are too large", is_too_large=True)
    except REFUSALS as error:
        return Probe(first_line(error))
    return Probe(
        inputs=tuple(shapes.values()),
        results=tuple(tuple(result.shape) for result in results),
        table_rows=min((rows for _, rows in watch.lookups), default=None),
        highest_index=_highest(watch),
    )
