"""Remainders and whole quotients. None relies on Div being correctly rounded."""

import math

from opgen.ir.instructions import Rounding
from opgen.ir.values import Value, bits, equal, from_bits, maximum, rarely, to_float, to_int, where, whole
from opgen.mathlib.floats.comparisons import isfinite
from opgen.mathlib.floats.exact import (
    MANTISSA_BITS,
    has_bit,
    minus_product,
    power_of_two,
    significand_and_exponent,
)
from opgen.mathlib.floats.signs import signbit, with_sign_of

# Below this, a quotient that is 1.5 ulp off still rounds to one of the two nearest whole numbers.
SHORT_QUOTIENT = 2.0**21


def _is_long(a: Value, b: Value) -> Value:
    """Whether the quotient is too large for one step, or its product with b might overflow."""
    return maximum(abs(a / b), abs(a) * (SHORT_QUOTIENT / 2.0**126)) >= SHORT_QUOTIENT


def _short_division(a: Value, b: Value) -> tuple[Value, Value]:
    """The whole quotient and the remainder of the magnitudes."""
    nearest = whole(abs(a / b), Rounding.NEAREST)
    rest = minus_product(abs(a), nearest, abs(b))
    overshot, smaller = rest < 0, abs(a) < abs(b)
    quotient = where(smaller, 0.0, where(overshot, nearest - 1, nearest))
    return quotient, where(smaller, abs(a), where(overshot, rest + abs(b), rest))


def _product_modulo(a: Value, b: Value, modulus: Value) -> Value:
    """The residue nearest zero. The int products wrap, but their difference is small and so is right."""
    inverse = 1 / to_float(modulus)
    rough = a * b - to_int(to_float(a) * to_float(b) * inverse, Rounding.NEAREST) * modulus
    return rough - to_int(to_float(rough) * inverse, Rounding.NEAREST) * modulus


def _long_remainder(a: Value, b: Value) -> Value:
    """Of the magnitudes: a's significand times 2^gap, modulo b's, with 2^gap found by squaring."""
    significand, a_exponent = significand_and_exponent(abs(a))
    modulus, b_exponent = significand_and_exponent(abs(b))
    gap = a_exponent - b_exponent
    residue = to_int(power_of_two(gap >> 4))
    for bit in (8, 4, 2, 1):
        residue = _product_modulo(residue, where(has_bit(gap, bit), residue * 2, residue), modulus)
    residue = _product_modulo(residue, significand, modulus)
    residue = residue + (modulus & (residue >> 31))
    rest = to_float(residue) * 2.0**-MANTISSA_BITS * from_bits(b_exponent << MANTISSA_BITS)
    return where(abs(a) < abs(b), abs(a), where(isfinite(a) & (abs(b) > 0), rest, math.nan))


def quotient_size(a: Value, b: Value) -> Value:
    """|a / b|, correctly rounded unless it is tiny. The exact residual picks Div's result or a neighbour."""
    scale = where(abs(a) < 2.0**60, 2.0**40, 0.25)  # keeps the residual's terms in range
    quotient, divisor = abs(a / b), abs(b) * scale
    twice_residual = minus_product(abs(a) * scale, quotient, divisor) * 2
    above, below = from_bits(bits(quotient) + 1), from_bits(bits(quotient) - 1)
    size = where(twice_residual < (below - quotient) * divisor, below, quotient)
    return where(twice_residual > (above - quotient) * divisor, above, size)


def _needs_wrap(rest: Value, b: Value) -> Value:
    return where(b < 0, rest > 0, rest < 0)


def fmod(a: Value, b: Value) -> Value:
    return with_sign_of(a, rarely(_is_long(a, b), _long_remainder(a, b), _short_division(a, b)[1]))


def remainder(a: Value, b: Value) -> Value:
    rest = fmod(a, b)
    return where(_needs_wrap(rest, b), rest + b, rest)


def trunc_divide(a: Value, b: Value) -> Value:
    return with_sign_of(a / b, whole(quotient_size(a, b), Rounding.TRUNC))


def _long_floor_divide(a: Value, b: Value) -> Value:
    """ATen's steps, with its roundings, which show once the quotient nears 2^24."""
    rest = with_sign_of(a, _long_remainder(a, b))
    quotient = with_sign_of(a / b, quotient_size(a - rest, b))
    quotient = where(_needs_wrap(rest, b), quotient - 1, quotient)
    below = whole(quotient, Rounding.FLOOR)
    return where(equal(b, 0), a / b, where(quotient - below > 0.5, below + 1, below))


def floor_divide(a: Value, b: Value) -> Value:
    quotient, rest = _short_division(a, b)
    size = where(signbit(a / b) & (rest > 0), quotient + 1, quotient)
    return with_sign_of(a / b, rarely(_is_long(a, b), _long_floor_divide(a, b), size))
