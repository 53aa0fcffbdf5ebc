"""The calls that a hand-written folder is tested with, from its definition and the command line."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from opgen.errors import UsageError, nearest_or_all
from opgen.sim.cann_definition import Attribute, Definition
from opgen.sim.cann_dtypes import GE_DTYPES
from opgen.sim.cann_operator import fits_kind, kind_of
from opgen.verify.exported.handwritten_request import EVERY_INPUT, Request, Shape
from opgen.verify.reference import dtype_name
from opgen.verify.sample import Operand, Sample
from opgen.verify.values import Bounds, Flavour, ValueSource

Row = tuple[torch.dtype, ...]  # of the inputs, then of the outputs

# Whole 32 B blocks and not, on one core and on all, in one tile and in several.
_SHAPES: list[Shape] = [(256,), (1,), (7,), (33, 31), (2, 3, 5, 7), (64, 1024), (100_003,), (1031, 1024)]
_FOR_SPECIALS, _FOR_ANY_BITS = (32, 64), (64, 1024)
# torch can hold these, and do little else with them.
_DRAWN_AS = {
    torch.uint16: torch.int16,
    torch.uint32: torch.int32,
    torch.uint64: torch.int64,
    torch.float64: torch.float32,
}


class InputDtypes(NamedTuple):
    dtypes: Row

    @property
    def value(self) -> str:
        names = [*map(dtype_name, self.dtypes)]
        return ", ".join(names if len(set(names)) > 1 else names[:1]) or "no inputs"


@dataclass(frozen=True)
class Case:
    dtype: InputDtypes
    shapes: Mapping[str, Shape]  # of the inputs that are drawn
    flavour: Flavour
    values: Mapping[str, Any]  # from --set

    def __str__(self) -> str:
        shapes = {name: list(shape) for name, shape in self.shapes.items()}
        is_one = len(set(self.shapes.values())) == 1
        parts = [str(next(iter(shapes.values())))] if is_one else [f"{n}{s}" for n, s in shapes.items()]
        parts += [f"{name}={value!r}" for name, value in self.values.items()]
        return " ".join([self.dtype.value, *parts, self.flavour])


def dtype_rows(definition: Definition, on_aicpu: bool, request: Request) -> list[Row]:
    """On the AI CPU, each tensor follows the first where it may."""
    parameters = (*definition.inputs, *definition.outputs)
    if on_aicpu:
        asked = request.ge_dtypes()
        if unlisted := set(asked) - set(parameters[0].dtypes):
            raise UsageError(f"'{parameters[0].name}' may not be {GE_DTYPES[min(unlisted)].torch_name}")
        rows = [
            tuple(first if first in parameter.dtypes else parameter.dtypes[0] for parameter in parameters)
            for first in asked or parameters[0].dtypes
        ]
    else:
        rows = definition.dtype_rows
    return [tuple(getattr(torch, GE_DTYPES[name].torch_name) for name in row) for row in rows]


def attributes_of(definition: Definition, request: Request) -> list[Attribute]:
    """Without an OpDef, they are what --set names."""
    if definition.attributes is not None:
        return list(definition.attributes)
    inputs = {parameter.name for parameter in definition.inputs}
    given = request.values_by_name().items()
    return [Attribute(name, kind_of(values[0]), True, None) for name, values in given if name not in inputs]


def _as_read(attribute: Attribute, value: Any) -> Any:
    if attribute.kind.endswith("Float"):
        value = torch.tensor(value, dtype=torch.float64).float().tolist()
    return tuple(value) if isinstance(value, list) else value


def _within(bounds: Bounds, dtype: torch.dtype) -> Bounds:
    if bounds is None or dtype is torch.bool:
        return None
    limits = torch.finfo(dtype) if dtype.is_floating_point else torch.iinfo(dtype)
    low, high = (min(max(end, limits.min), limits.max) for end in bounds)
    if dtype.is_floating_point:
        return low, high
    return math.ceil(low), max(math.ceil(low), math.floor(high))


def _draw(
    source: ValueSource, flavour: Flavour, count: int, dtype: torch.dtype, bounds: Bounds, turn: int
) -> Any:
    if dtype.is_complex:
        parts = [_draw(source, flavour, count, dtype.to_real(), bounds, 2 * turn + part) for part in (0, 1)]
        return torch.view_as_complex(torch.stack(parts, -1))
    drawn = _DRAWN_AS.get(dtype, dtype)
    values = source.draw(flavour, count, drawn, _within(_within(bounds, dtype), drawn), turn)
    return (values.abs() if flavour == "tame" and drawn is not dtype and not dtype.is_signed else values).to(
        dtype
    )


class Cases:
    """Making one checks the request against the definition."""

    def __init__(self, definition: Definition, rows: list[Row], request: Request) -> None:
        self._inputs = [parameter.name for parameter in definition.inputs]
        self._attributes = attributes_of(definition, request)
        self._rows, self._shapes = rows, request.shapes_by_input()
        self._values, bounds = request.values_by_name(), request.bounds()
        self.drawn = [name for name in self._inputs if name not in self._values]

        def check_names(option: str, names: Iterable[str], known: list[str], what: str) -> None:
            for name in names:
                if name != EVERY_INPUT and name not in known:
                    hint = nearest_or_all(name, known) if known else "it has none"
                    raise UsageError(f"{option}: {definition.name} has no {what} '{name}'; {hint}")

        check_names("--shape", itertools.chain(*self._shapes), self._inputs, "input")
        check_names("--range", bounds, self._inputs, "input")
        names = [*self._inputs, *(attribute.name for attribute in self._attributes)]
        check_names("--set", self._values, names, "input or attribute")
        self.ranges = {
            name: found for name in self.drawn if (found := bounds.get(name, bounds.get(EVERY_INPUT)))
        }
        for attribute in self._attributes:
            if attribute.default is None and attribute.name not in self._values:
                raise UsageError(f"{definition.name} needs its attribute: pass --set {attribute.name}=VALUE")
            for value in self._values.get(attribute.name, ()):
                if not fits_kind(value, attribute.kind):
                    raise UsageError(f"--set: '{attribute.name}' is {attribute.kind}, and {value!r} is not")
        for parameter in definition.inputs:
            if parameter.required and None in self._values.get(parameter.name, ()):
                raise UsageError(f"--set: the input '{parameter.name}' is not optional")

    def _geometries(self) -> Iterator[tuple[dict[str, Shape], Flavour]]:
        for named in self._shapes or [{}]:
            if not self.drawn:
                yield {}, "tame"
                return
            usual: list[tuple[Shape, Flavour]]
            if EVERY_INPUT in named or set(self.drawn) <= set(named):
                shape = named.get(EVERY_INPUT, ())
                usual = [(shape, "tame"), (shape, "special"), (shape, "wild")]
            else:
                usual = [(shape, "tame") for shape in _SHAPES]
                usual += [(_FOR_SPECIALS, "special"), (_FOR_ANY_BITS, "wild")]
            for shape, flavour in usual:
                yield {name: named.get(name, shape) for name in self.drawn}, flavour

    def all(self) -> list[Case]:
        return [
            Case(InputDtypes(dtypes), shapes, flavour, dict(zip(self._values, values, strict=True)))
            for dtypes in dict.fromkeys(row[: len(self._inputs)] for row in self._rows)
            for values in itertools.product(*self._values.values())
            for shapes, flavour in self._geometries()
        ]

    def sample(self, case: Case) -> Sample:
        source = ValueSource(torch.Generator().manual_seed(0))
        inputs: dict[str, Any] = {}
        for name, dtype in zip(self._inputs, case.dtype.dtypes, strict=True):
            if name in case.shapes:
                shape, turn = case.shapes[name], self.drawn.index(name)
                values = _draw(source, case.flavour, math.prod(shape), dtype, self.ranges.get(name), turn)
                inputs[name] = Operand(values.reshape(shape))
            elif case.values[name] is None:
                inputs[name] = None
            else:
                try:
                    inputs[name] = Operand(torch.tensor(case.values[name], dtype=dtype))
                except (TypeError, ValueError, RuntimeError, OverflowError) as error:
                    raise UsageError(f"--set: '{name}' takes {dtype_name(dtype)} numbers: {error}") from None
        for attribute in self._attributes:
            inputs[attribute.name] = _as_read(attribute, case.values.get(attribute.name, attribute.default))
        return Sample(inputs)
