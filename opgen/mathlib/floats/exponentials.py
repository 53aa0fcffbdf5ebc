"""Exponentials."""

import math

from opgen.ir.instructions import Rounding
from opgen.ir.values import Value, bits, equal, exp, from_bits, log, to_int, where, whole
from opgen.mathlib.floats.comparisons import clamp
from opgen.mathlib.floats.exact import EXPONENT_BIAS, MANTISSA_BITS, SHIFTER, power_of_two

BEYOND_ANY_EXPONENT = 200
# Below this size, expm1(x) rounds to x.
NEGLIGIBLE = 2.0**-24


def _exp2_of_fraction(fraction: Value) -> Value:
    """Exactly 1 at 0 whatever Exp gives, so that whole powers are exact."""
    return where(equal(fraction, 0), 1.0, exp(fraction * math.log(2)))


def exp2_of_sum(head: Value, tail: Value) -> Value:
    """2^(head + tail), scaled in two steps so that subnormal and infinite results come out."""
    shifter = SHIFTER + 2 * EXPONENT_BIAS
    # The last bits of this are the sum of both scales' biased exponents.
    shifted = clamp(head + tail, -BEYOND_ANY_EXPONENT, BEYOND_ANY_EXPONENT) + shifter
    growth = _exp2_of_fraction(head - (shifted - shifter) + tail)
    half = bits(shifted) >> 1
    return growth * from_bits(half << MANTISSA_BITS) * from_bits((bits(shifted) - half) << MANTISSA_BITS)


def exp2(x: Value) -> Value:
    # A scale of 2^128 is infinite. Below 2^-126 the fraction's error grows as the result's digits vanish.
    exponent = whole(clamp(x, 1 - EXPONENT_BIAS, 1 + EXPONENT_BIAS), Rounding.FLOOR)
    scale = from_bits(bits(exponent + (SHIFTER + EXPONENT_BIAS)) << MANTISSA_BITS)
    return _exp2_of_fraction(x - exponent) * scale


def exp_less_one(x: Value, is_small: Value) -> Value:
    """expm1, but for negligible x. Where it cancels, the logarithm tells what the exponential's error was."""
    growth = exp(x)
    return growth - 1 + where(is_small, x - log(growth), 0.0)


def expm1(x: Value) -> Value:
    return where(abs(x) < NEGLIGIBLE, x, exp_less_one(x, abs(x) < 0.5))


def nearest_exponent(x: Value) -> Value:  # a released name
    return to_int(clamp(x, -BEYOND_ANY_EXPONENT, BEYOND_ANY_EXPONENT), Rounding.NEAREST)


def exp2_of_parts(exponent: Value, fraction: Value) -> Value:  # a released name
    half = exponent >> 1
    return _exp2_of_fraction(fraction) * power_of_two(half) * power_of_two(exponent - half)
