"""What the command line says about testing a hand-written folder. It needs no torch."""

import ast
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from opgen.errors import UsageError, nearest_or_all
from opgen.sim.cann_dtypes import GE_DTYPES
from opgen.spec.model import Tolerance

Shape = tuple[int, ...]
EVERY_INPUT = ""  # in place of a name

_SHAPE = re.compile(r"\d{1,10}(x\d{1,10})*")
_MOST_ELEMENTS = 2**28
_WORDS = {"true": True, "false": False, "null": None, "inf": math.inf, "-inf": -math.inf, "nan": math.nan}
_GE_NAMES = {dtype.torch_name: dtype.name for dtype in GE_DTYPES.values()}


@dataclass(frozen=True)
class Request:
    """The options as they were typed. Making one checks their syntax."""

    reference: str
    shapes: Sequence[str] = ()
    settings: Sequence[str] = ()
    ranges: Sequence[str] = ()
    dtypes: Sequence[str] = ()
    tolerance: str | None = None

    def __post_init__(self) -> None:
        self.shapes_by_input(), self.values_by_name(), self.bounds(), self.ge_dtypes(), self.allowed_error()

    @property
    def words(self) -> list[str]:
        lists = {"shape": self.shapes, "set": self.settings, "range": self.ranges, "dtype": self.dtypes}
        lists |= {"tolerance": [self.tolerance] if self.tolerance else []}
        given = [f"--{option}={value}" for option, values in lists.items() for value in values]
        return ["--reference", self.reference, *given]

    def shapes_by_input(self) -> list[dict[str, Shape]]:
        cases = [dict(map(_named_shape, text.split(","))) for text in self.shapes]
        for text, shapes in zip(self.shapes, cases, strict=True):
            if len(shapes) <= text.count(","):
                raise UsageError(f"--shape takes one shape for each input, such as 4x8, and not '{text}'")
        return cases

    def values_by_name(self) -> dict[str, list[Any]]:
        values: dict[str, list[Any]] = {}
        for text in self.settings:
            name, equals, value = text.partition("=")
            if not equals or not name.strip():
                raise UsageError(f"--set takes NAME=VALUE, not '{text}'")
            values.setdefault(name.strip(), []).append(_value(value.strip()))
        return values

    def bounds(self) -> dict[str, tuple[float, float]]:
        bounds = {}
        for text in self.ranges:
            name, _, ends = text.rpartition("=")
            pair = _two_numbers(ends, ":")
            if pair is None or pair[0] > pair[1]:
                raise UsageError(f"--range takes [NAME=]LOW:HIGH, such as x=0.1:10, not '{text}'")
            bounds[name.strip()] = pair
        return bounds

    def ge_dtypes(self) -> list[str]:
        for name in self.dtypes:
            if name not in _GE_NAMES:
                raise UsageError(f"--dtype: '{name}' is no dtype; {nearest_or_all(name, _GE_NAMES)}")
        return [_GE_NAMES[name] for name in self.dtypes]

    def allowed_error(self) -> Tolerance | None:
        if self.tolerance is None:
            return None
        pair = _two_numbers(self.tolerance, ",")
        if pair is None or min(pair) < 0:
            raise UsageError(f"--tolerance takes RTOL,ATOL, such as 1e-4,1e-6, not '{self.tolerance}'")
        return Tolerance(*pair, "--tolerance")


def _named_shape(text: str) -> tuple[str, Shape]:
    name, _, sizes = (part.strip() for part in text.rpartition("="))
    if sizes == "scalar":
        return name, ()
    if not _SHAPE.fullmatch(sizes):
        raise UsageError(f"--shape takes sizes such as 4x8, or 4x8,bias=8,alpha=scalar, and '{text}' is none")
    shape = tuple(map(int, sizes.split("x")))
    if math.prod(size or 1 for size in shape) > _MOST_ELEMENTS:
        raise UsageError(f"--shape: {sizes} has more than {_MOST_ELEMENTS} elements")
    return name, shape


def _value(text: str) -> Any:
    """A Python literal, or else the text itself."""
    try:
        value = _WORDS[text] if text in _WORDS else ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError):
        return text
    return tuple(value) if isinstance(value, list) else value


def _two_numbers(text: str, separator: str) -> tuple[float, float] | None:
    try:
        first, second = map(float, text.split(separator))
    except ValueError:
        return None
    return (first, second) if math.isfinite(first) and math.isfinite(second) else None
