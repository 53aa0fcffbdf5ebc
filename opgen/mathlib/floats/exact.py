"""Steps that make no rounding error, from which extra precision is built without a fused multiply-add."""

from opgen.ir.values import Value, bits, equal, from_bits, maximum

MANTISSA_BITS = 23
EXPONENT_BIAS = 127
# Adding this rounds to a whole number, and leaves that number in the last bits.
SHIFTER = 1.5 * 2.0**MANTISSA_BITS


def leading_half(x: Value) -> Value:
    """The first 12 of x's 24 bits. The product of two halves is exact."""
    return from_bits(bits(x) & -(2**12))


def halves(x: Value) -> tuple[Value, Value]:
    high = leading_half(x)
    return high, x - high


def nearest_multiple(x: Value, step: float) -> Value:
    """`step` is a power of two, and x is less than 2^22 steps from zero."""
    return x + step * SHIFTER - step * SHIFTER


def minus_product(total: Value, a: Value, b: Value) -> Value:
    """total - a * b with one rounding, where the product is within a factor of two of the total."""
    product = a * b
    (a_high, a_low), (b_high, b_low) = halves(a), halves(b)
    lost = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low
    return total - product - lost


def power_of_two(exponent: Value) -> Value:
    """For an int from -126 to 127."""
    return from_bits((exponent + EXPONENT_BIAS) << MANTISSA_BITS)


def significand_and_exponent(magnitude: Value) -> tuple[Value, Value]:
    """Ints m and e such that the magnitude is m * 2^(e - 150). A subnormal has e = 1."""
    exponent = maximum(bits(magnitude) >> MANTISSA_BITS, 1)
    return bits(magnitude) - ((exponent - 1) << MANTISSA_BITS), exponent


def has_bit(n: Value, bit: int) -> Value:
    return ~equal(n & bit, 0)
