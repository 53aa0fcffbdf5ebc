"""Unsigned arithmetic on 32-bit words, which the chip holds to be signed."""

from opgen.ir.instructions import Kind
from opgen.ir.values import Value, constant, shift_right_unsigned

INT32_MIN = -(2**31)


def word(number: int) -> Value:
    return constant(number, Kind.INT)


def low_bits(n: Value, count: int) -> Value:
    return n & ((1 << count) - 1)


def in_signed_order(n: Value) -> Value:
    """Flips the top bit, so that a signed comparison orders unsigned words."""
    return n + INT32_MIN


def _most_are_negative(a: Value, b: Value, c: Value) -> Value:
    """-1 where at least two are negative, else 0."""
    # Only signs count, so a constant may become 0 or -1, which fold away.
    a, b, c = (n if n.constant is None else n >> 31 for n in (a, b, c))
    return ((a & b) | ((a | b) & c)) >> 31


def carry(a: Value, b: Value) -> Value:
    """-1 where the unsigned a + b overflows, else 0."""
    if 0 in (a.constant, b.constant):
        return word(0)
    return _most_are_negative(a, b, ~(a + b))


def borrow(a: Value, b: Value) -> Value:
    """-1 where the unsigned a - b is below zero, else 0."""
    return _most_are_negative(~a, b, a - b)


def high_product(a: Value, b: Value) -> Value:
    """The upper word of the unsigned a * b, by long multiplication in 16-bit digits."""
    a_low, a_high = low_bits(a, 16), shift_right_unsigned(a, 16)
    b_low, b_high = low_bits(b, 16), shift_right_unsigned(b, 16)
    first_row = a_high * b_low + shift_right_unsigned(a_low * b_low, 16)
    if b_high.constant == 0:
        return shift_right_unsigned(first_row, 16)
    second_row = b_high * a_low + low_bits(first_row, 16)
    return a_high * b_high + shift_right_unsigned(first_row, 16) + shift_right_unsigned(second_row, 16)


def exact_log2(number: float | None) -> int | None:
    """k, if the number is 2**k."""
    if number is None or number < 1 or int(number).bit_count() != 1:
        return None
    return int(number).bit_length() - 1
