"""Rounding to whole numbers and to decimal places."""

from opgen.ir.instructions import Rounding
from opgen.ir.values import Value, where, whole
from opgen.mathlib.floats.division import quotient_size
from opgen.mathlib.floats.signs import with_sign_of


def floor(x: Value) -> Value:
    return with_sign_of(x, whole(x, Rounding.FLOOR))


def ceil(x: Value) -> Value:
    return with_sign_of(x, whole(x, Rounding.CEIL))


def round_to_even(x: Value) -> Value:
    return with_sign_of(x, whole(x, Rounding.NEAREST))


def trunc(x: Value) -> Value:
    return with_sign_of(x, whole(x, Rounding.TRUNC))


def frac(x: Value) -> Value:
    return x - whole(x, Rounding.TRUNC) + 0.0  # the sum turns -0 into +0, as in ATen


def round_decimals(x: Value, scale: Value, negative: Value) -> Value:
    """`scale` is 10 ** abs(decimals), and `negative` says whether decimals is."""
    # A quotient that is 1 ulp off would break a tie the wrong way.
    multiple = with_sign_of(x, whole(quotient_size(x, scale), Rounding.NEAREST))
    return where(negative, multiple * scale, round_to_even(x * scale) / scale)
