"""Reading and setting the sign."""

from opgen.ir.values import Value, bits, equal, from_bits, shift_right_unsigned, where

SIGN_BIT = -(2**31)


def with_sign_of(x: Value, result: Value) -> Value:
    """`result`, made negative where x is. A result that is negative already stays so."""
    return from_bits(bits(result) | (bits(x) & SIGN_BIT))


def with_sign_back(x: Value, result: Value) -> Value:
    """with_sign_of(), in one instruction less where abs(x) is at hand. `result` is NaN where x is."""
    return from_bits(bits(result) | (bits(x) - bits(abs(x))))


def copysign(magnitude: Value, x: Value) -> Value:
    return with_sign_of(x, abs(magnitude))


def signbit(x: Value) -> Value:
    return equal(shift_right_unsigned(bits(x), 31), 1)


def sign(x: Value) -> Value:
    return where(x < 0, -1.0, where(x > 0, 1.0, 0.0))


def negated_if_odd(n: Value, x: Value) -> Value:
    """The int sum wraps, so it flips the sign bit."""
    return from_bits(bits(x) + (n << 31))
