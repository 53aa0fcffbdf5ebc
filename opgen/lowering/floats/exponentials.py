"""Exponentials."""

import math

from opgen.lowering.floats.comparisons import clamp
from opgen.lowering.floats.exact import EXPONENT_BIAS, MANTISSA_BITS, SHIFTER
from opgen.lowering.values import Value, bits, equal, exp, from_bits, log, where

BEYOND_ANY_EXPONENT = 200
# Below this size, expm1(x) rounds to x.
NEGLIGIBLE = 2.0**-24


def exp2_of_sum(head: Value, tail: Value | None = None) -> Value:
    """2^(head + tail), scaled in two steps so that subnormal and infinite results come out."""
    bounded = clamp(head if tail is None else head + tail, -BEYOND_ANY_EXPONENT, BEYOND_ANY_EXPONENT)
    shifter = SHIFTER + 2 * EXPONENT_BIAS
    shifted = bounded + shifter  # its last bits are the sum of both scales' biased exponents
    fraction = head - (shifted - shifter)
    fraction = fraction if tail is None else fraction + tail
    # Exactly 1 at 0 whatever Exp gives, so that 2^128 overflows and smaller powers are exact.
    growth = where(equal(fraction, 0), 1.0, exp(fraction * math.log(2)))
    half = bits(shifted) >> 1
    return growth * from_bits(half << MANTISSA_BITS) * from_bits((bits(shifted) - half) << MANTISSA_BITS)


def exp2(x: Value) -> Value:
    return exp2_of_sum(x)


def exp_less_one(x: Value, is_small: Value) -> Value:
    """expm1, but for negligible x. Where it cancels, the logarithm tells what the exponential's error was."""
    growth = exp(x)
    return growth - 1 + where(is_small, x - log(growth), 0.0)


def expm1(x: Value) -> Value:
    return where(abs(x) < NEGLIGIBLE, x, exp_less_one(x, abs(x) < 0.5))
