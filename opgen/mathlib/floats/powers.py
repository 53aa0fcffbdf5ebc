"""Powers and roots."""

import math
from collections.abc import Callable

from opgen.ir import values
from opgen.ir.instructions import Rounding, float_bits
from opgen.ir.values import (
    Value,
    bits,
    constant,
    equal,
    from_bits,
    maximum,
    minimum,
    rarely,
    sqrt,
    to_float,
    to_int,
    where,
    whole,
)
from opgen.mathlib.floats.coefficients import LOG2, TWO_OVER_LN2_PIECES
from opgen.mathlib.floats.comparisons import clamp, isfinite, isinf
from opgen.mathlib.floats.exact import EXPONENT_BIAS, MANTISSA_BITS, halves, has_bit, leading_half
from opgen.mathlib.floats.exponentials import exp2_of_sum
from opgen.mathlib.floats.polynomials import polynomial
from opgen.mathlib.floats.signs import with_sign_of

# Each product rounds, so longer chains than these would lose too much.
CHEAP_EXPONENTS = (2, 3, 0.5, -0.5, -1, -2, 1, 0, 4, 5, 6, 7, 8, -3, -4)


def square(x: Value) -> Value:
    return x * x


def reciprocal(x: Value) -> Value:
    return 1 / x


def rsqrt(x: Value) -> Value:
    return 1 / sqrt(x)


def hypot(a: Value, b: Value) -> Value:
    """Scaled by a power of two, so that the squares neither overflow nor vanish."""
    larger = clamp(maximum(abs(a), abs(b)), 2.0**-126, 2.0**126)
    unit = from_bits(bits(larger) >> MANTISSA_BITS << MANTISSA_BITS)
    per_unit = from_bits((2 * EXPONENT_BIAS << MANTISSA_BITS) - bits(unit))
    length = sqrt(square(a * per_unit) + square(b * per_unit)) * unit
    length = minimum(length, abs(a) + abs(b))  # an inexact Sqrt must not overflow beside the largest float
    return where(isinf(a) | isinf(b), math.inf, length)  # even beside a NaN


def power(x: Value, y: Value, general: Callable[[Value, Value], Value] | None = None) -> Value:
    if y.constant in CHEAP_EXPONENTS:
        return _cheap_power(x, y.constant)
    result = (general or general_power)(x, y)
    if y.uniform:
        for exponent in reversed(CHEAP_EXPONENTS):
            result = where(equal(y, exponent), _cheap_power(x, exponent), result)
    return result


def _cheap_power(x: Value, exponent: float) -> Value:
    if abs(exponent) == 0.5:
        return sqrt(x) if exponent > 0 else rsqrt(x)
    if exponent in (-1, 0, 1):
        return x if exponent == 1 else reciprocal(x) if exponent else constant(1.0)
    half = abs(exponent) // 2
    first, second = _cheap_power(x, half), _cheap_power(x, abs(exponent) - half)
    # Two divisions, since the whole product may overflow where its reciprocal is only subnormal.
    return first * second if exponent > 0 else 1 / first / second


def _log2_in_two_parts(x: Value) -> tuple[Value, Value]:
    """A 12-bit head and a tail, together good to about 29 bits. x is positive and finite."""
    subnormal = x < 2.0**-126
    normal = bits(where(subnormal, x * 2**24, x))
    shift = (normal - float_bits(math.sqrt(0.5))) >> MANTISSA_BITS
    exponent = to_float(shift) + where(subnormal, -24.0, 0.0)
    offset = from_bits(normal - (shift << MANTISSA_BITS)) - 1

    # log(1 + offset) = 2 atanh(ratio). The ratio's tail comes from an exact residual, whatever Div's error.
    divisor = offset + 2
    ratio_head = leading_half(offset / divisor)
    offset_head, offset_tail = halves(offset)
    ratio_tail = (offset - ratio_head * 2 - ratio_head * offset_head - ratio_head * offset_tail) / divisor
    ratio = ratio_head + ratio_tail

    scale_head, scale_tail = TWO_OVER_LN2_PIECES
    linear = ratio_head * scale_head
    series = ratio * (square(ratio) * polynomial(square(ratio), LOG2))
    small = ratio_head * scale_tail + ratio_tail * (scale_head + scale_tail)
    head = leading_half(exponent + linear + series)
    return head, exponent - head + linear + series + small


def _positive_power(x: Value, y: Value) -> Value:
    log_head, log_tail = _log2_in_two_parts(x)
    y = clamp(y, -(2.0**32), 2.0**32)  # enough to take any x but 1 out of range
    y_head, y_tail = halves(y)
    return exp2_of_sum(y_head * log_head, y_tail * log_head + y * log_tail)


def _repeated_product(x: Value, count: Value) -> Value:
    """For an int count below 32."""
    product = constant(1.0)
    for bit in (1, 2, 4, 8, 16):
        product = where(has_bit(count, bit), product * x, product)
        x = square(x)
    return product


def _is_whole(x: Value) -> Value:
    return equal(whole(x, Rounding.TRUNC), x)


def with_sign_of_power(x: Value, y: Value, size: Value, is_ordinary: Value) -> Value:
    """From abs(x) ** y. `is_ordinary` need only be right where x is negative: whether it is finite."""
    signed = where(_is_whole(y * 0.5), size, with_sign_of(x, size))
    return where(_is_whole(y), signed, where((x < 0) & is_ordinary, math.nan, size))


def general_power(x: Value, y: Value) -> Value:
    base = abs(x)
    # Zero, infinity and NaN have no digits to lose.
    ordinary = (base > 0) & isfinite(x)
    size = where(ordinary, _positive_power(base, y), values.exp(y * values.log(base)))
    size = where(equal(x, 1), 1.0, size)

    # Products are exact for whole results that a float can hold, and right for x^0, x^1 and x^2.
    is_count = _is_whole(y) & (y >= 0) & (y < 32)
    by_products = is_count & ((_is_whole(x) & (size < 2**24 + 16)) | (y <= 2))
    exact = rarely(by_products, _repeated_product(base, to_int(y)), size)
    return with_sign_of_power(x, y, where(is_count, exact, size) if y.uniform else exact, ordinary)
