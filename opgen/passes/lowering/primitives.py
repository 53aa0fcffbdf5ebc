"""Each primitive of the formula library in floats, in integers and in masks."""

import operator
from collections.abc import Callable

from opgen.ir import values
from opgen.ir.values import Value
from opgen.mathlib.floats import FAST_FLOAT_FUNCTIONS, FLOAT_FUNCTIONS, TORCH_FLOAT_FUNCTIONS, products
from opgen.mathlib.integers import INTEGER_FUNCTIONS, Integer, Wide, select, wide_constant
from opgen.spec.model import Precision


def _unchanged(number: Integer) -> Integer:
    return number


def _add_scaled(a: Integer, b: Integer, alpha: Integer) -> Integer:
    add, mul, eq = (INTEGER_FUNCTIONS[name] for name in ("add", "mul", "eq"))
    scaled = add(a, mul(b, alpha))
    if not isinstance(alpha, Wide):
        return scaled
    is_one = eq(alpha, wide_constant(1))  # a 64-bit product is some twenty instructions
    assert isinstance(is_one, Value)
    return select(is_one, add(a, b), scaled)


_EXACT: dict[str, Callable[..., Value]] = {
    **FLOAT_FUNCTIONS,
    "add_scaled": products.add_scaled,
    "multiply_add": products.multiply_add,
    **{name: getattr(operator, name) for name in "add sub mul neg abs lt le gt ge".split()},
    "true_divide": operator.truediv,
    "round_decimals": lambda x, scale, decimals: FLOAT_FUNCTIONS["round_decimals"](x, scale, decimals < 0),
    "checked_index": lambda index, count: index,
    "checked_value": lambda value, is_wrong: value,
    "statistics_targets_and_weights": lambda weight: weight,
    "maximum": values.maximum,
    "minimum": values.minimum,
    "eq": values.equal,
    "ne": lambda a, b: ~values.equal(a, b),
}

IN_FLOATS = {
    Precision.EXACT: _EXACT,
    Precision.TORCH: _EXACT | TORCH_FLOAT_FUNCTIONS,
    Precision.FAST: _EXACT | FAST_FLOAT_FUNCTIONS,
}

IN_INTEGERS: dict[str, Callable[..., Integer]] = {
    **INTEGER_FUNCTIONS,
    "floor": _unchanged,
    "ceil": _unchanged,
    "trunc": _unchanged,
    "round": _unchanged,
    "add_scaled": _add_scaled,
    "multiply_add": lambda a, b, c: a + b * c,
    "checked_index": lambda index, count: index,
    "fmax": INTEGER_FUNCTIONS["maximum"],
    "fmin": INTEGER_FUNCTIONS["minimum"],
}

# Where a bool, held as the integer 0 or 1, behaves otherwise.
IN_ZEROS_AND_ONES: dict[str, Callable[..., Integer]] = {
    "add": operator.or_,
    "add_scaled": lambda a, b, alpha: a | (b & alpha),
    "bitwise_not": lambda n: 1 - n,
}

IN_MASKS: dict[str, Callable[..., Value]] = {
    **dict.fromkeys(["add", "bitwise_or", "maximum", "fmax"], operator.or_),
    **dict.fromkeys(["mul", "bitwise_and", "minimum", "fmin"], operator.and_),
    **dict.fromkeys(["ne", "bitwise_xor"], operator.xor),
    "eq": values.equal,
    "bitwise_not": operator.invert,
}

# The low bits of these depend on the operands' low bits alone, so an int8 need not be wrapped first.
MODULAR = frozenset(
    "add add_scaled multiply_add sub mul neg bitwise_and bitwise_or bitwise_xor bitwise_not".split()
)
# These cannot leave the range of their operands' dtype.
CLOSED = frozenset(
    "maximum minimum fmax fmin remainder fmod sign relu heaviside bitwise_right_shift "
    "floor ceil trunc round euclid".split()
)
