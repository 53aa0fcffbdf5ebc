"""PyTorch's integer functions, by name."""

import operator
from collections.abc import Callable

from opgen.ir import values
from opgen.ir.values import Value, where
from opgen.mathlib.integers.division import DIVISIONS
from opgen.mathlib.integers.divisors import euclid
from opgen.mathlib.integers.either_width import (
    Integer,
    SameWidth,
    is_equal,
    is_negative,
    is_nonzero,
    select,
    sign_fill,
)
from opgen.mathlib.integers.power import power
from opgen.mathlib.integers.shifts import shift_left, shift_right
from opgen.mathlib.integers.wide import Wide
from opgen.mathlib.integers.words import word


def _maximum(a: SameWidth, b: SameWidth) -> SameWidth:
    if isinstance(a, Value):
        return values.maximum(a, b)
    return select(a >= b, a, b)


def _minimum(a: SameWidth, b: SameWidth) -> SameWidth:
    if isinstance(a, Value):
        return values.minimum(a, b)
    return select(a <= b, a, b)


def _relu(n: Integer) -> Integer:
    if isinstance(n, Value):
        return values.maximum(n, 0)
    return Wide(n.low & ~sign_fill(n), values.maximum(n.high, 0))


def _sign(n: Integer) -> Integer:
    if isinstance(n, Value):
        return values.minimum(values.maximum(n, -1), 1)
    return Wide(where(is_nonzero(n), sign_fill(n) | 1, n.low), sign_fill(n))


def _heaviside(n: Integer, at_zero: Integer) -> Integer:
    step = sign_fill(n) + 1
    return select(is_nonzero(n), Wide(step, word(0)) if isinstance(n, Wide) else step, at_zero)


# The arguments of a call are all int32 or all int64. Comparisons and signbit give a mask.
INTEGER_FUNCTIONS: dict[str, Callable[..., Integer]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "neg": operator.neg,
    "abs": abs,
    "sign": _sign,
    "relu": _relu,
    "maximum": _maximum,
    "minimum": _minimum,
    "eq": is_equal,
    "ne": lambda a, b: ~is_equal(a, b),
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
    "signbit": is_negative,
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "bitwise_not": operator.invert,
    "bitwise_left_shift": shift_left,
    "bitwise_right_shift": shift_right,
    **DIVISIONS,
    "heaviside": _heaviside,
    "pow": power,
    "euclid": euclid,
}
