"""What a formula can do with Python numbers. The host does it, in double or int64."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class HostFunction:
    arity: int
    gives: Literal["bool", "int", "float", "common", "bitwise"]  # "common" counts a bool as an int
    fold: Callable[..., Any]


def _power(base: float, exponent: float) -> float:
    if not (isinstance(base, int) and isinstance(exponent, int) and exponent >= 0):
        return math.pow(base, exponent)
    power: int = base ** (exponent if abs(base) < 2 else min(exponent, 64))  # too large for int64 either way
    return power


def _is_defined(result: float, a: float, b: float) -> bool:
    if math.isnan(result):
        return math.isnan(a) or math.isnan(b)
    return math.isfinite(result) or not (math.isfinite(a) and math.isfinite(b))


_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "maximum": max,
    "minimum": min,
}
_ROUNDINGS: dict[str, Callable[..., Any]] = {
    "int": int,
    "trunc": math.trunc,
    "floor": math.floor,
    "ceil": math.ceil,
    "round": round,
}
# These have one name in Python's math and in C++.
REAL_FUNCTIONS = (
    "sqrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh "
    "erf erfc lgamma"
).split()
REAL_FUNCTIONS_OF_TWO = "atan2 copysign fmod hypot pow remainder".split()

HOST_FUNCTIONS = {
    **{name: HostFunction(2, "common", fold) for name, fold in _ARITHMETIC.items()},
    **{name: HostFunction(1, "int", fold) for name, fold in _ROUNDINGS.items()},
    **{name: HostFunction(1, "float", getattr(math, name)) for name in REAL_FUNCTIONS},
    **{f"math.{name}": HostFunction(2, "float", getattr(math, name)) for name in REAL_FUNCTIONS_OF_TWO},
    **{name: HostFunction(2, "bool", getattr(operator, name)) for name in "eq ne lt le gt ge".split()},
    "select": HostFunction(3, "common", lambda condition, a, b: a if condition else b),
    "neg": HostFunction(1, "common", operator.neg),
    "abs": HostFunction(1, "common", abs),
    "div": HostFunction(2, "float", operator.truediv),
    "pow": HostFunction(2, "float", _power),
    "whole_power": HostFunction(2, "common", _power),  # the exponent is not negative
    "rsqrt": HostFunction(1, "float", lambda x: 1 / math.sqrt(x)),
    "float": HostFunction(1, "float", float),
    "bool": HostFunction(1, "bool", bool),
    "isfinite": HostFunction(1, "bool", math.isfinite),
    "is_defined": HostFunction(3, "bool", _is_defined),
    "logical_not": HostFunction(1, "bool", operator.not_),
    "logical_and": HostFunction(2, "bool", lambda a, b: bool(a and b)),
    "logical_or": HostFunction(2, "bool", lambda a, b: bool(a or b)),
    "bitwise_and": HostFunction(2, "bitwise", operator.and_),
    "bitwise_or": HostFunction(2, "bitwise", operator.or_),
    "bitwise_xor": HostFunction(2, "bitwise", operator.xor),
    "bitwise_not": HostFunction(1, "int", lambda a: ~operator.index(a)),
    "bitwise_left_shift": HostFunction(2, "int", lambda a, amount: a << min(amount, 64)),
    "bitwise_right_shift": HostFunction(2, "int", operator.rshift),
}
