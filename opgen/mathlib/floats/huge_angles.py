"""Reduction of angles up to the largest float, in int32 arithmetic on the bits of 1 / (2 pi)."""

from opgen.ir.instructions import Kind
from opgen.ir.values import Value, constant, equal, shift_right_unsigned, to_float, to_int, where
from opgen.mathlib.floats.coefficients import TURNS_PER_RADIAN, TURNS_PER_RADIAN_BITS, TWO_PI_PIECES
from opgen.mathlib.floats.exact import leading_half, power_of_two, significand_and_exponent

QUARTER_TURN = 2**30

# The biased exponent of 2^14, the smallest angle that the table serves.
FIRST_EXPONENT = 141


def _table_word(position: int) -> int:
    """The 32 bits of 2^(FIRST_EXPONENT - 150) / (2 pi) that start so far after the point."""
    following = TURNS_PER_RADIAN_BITS - 32 - position - (FIRST_EXPONENT - 150)
    return TURNS_PER_RADIAN >> following & 0xFFFFFFFF


def _word_after(shift: Value, position: int) -> Value:
    """_table_word(position + shift), for a shift below 128 that differs from lane to lane.

    The chip shifts by constants only. So selects move by 16 bits at a time, and a product does the rest.
    """
    factor = to_int(power_of_two(shift & 15))

    def shifted(start: int) -> Value:
        word = constant(_table_word(start), Kind.INT)
        for step in range(1, 8):
            word = where(equal(shift >> 4, step), _table_word(start + 16 * step), word)
        return word * factor

    return shifted(position) | shift_right_unsigned(shifted(position + 16), 16)


def _carry_out(significand: Value, word: Value, carry: Value) -> Value:
    """(significand * word + carry) >> 32, a byte at a time so that nothing overflows."""
    for position in (0, 8, 16, 24):
        carry = shift_right_unsigned(significand * ((word >> position) & 0xFF) + carry, 8)
    return carry


def turns(magnitude: Value) -> tuple[Value, Value]:
    """What is left of an angle above 2^14 after whole turns, in signed words of 2^-32 and 2^-64 turns."""
    significand, exponent = significand_and_exponent(magnitude)
    # Bits that the exponent moves before the point make whole turns, and are skipped.
    first, second, third = (_word_after(exponent - FIRST_EXPONENT, position) for position in (0, 32, 64))
    carry = _carry_out(significand, third, constant(0, Kind.INT))
    low = significand * second + carry
    high = significand * first + _carry_out(significand, second, carry)
    return high + shift_right_unsigned(low, 31), low


def rough_turns(magnitude: Value) -> Value:
    """The first word of turns(), but for its last few bits. It takes far fewer buffers."""
    significand, exponent = significand_and_exponent(magnitude)
    first, second = (_word_after(exponent - FIRST_EXPONENT, position) for position in (0, 32))
    carry = to_float(significand) * to_float(shift_right_unsigned(second, 8)) * 2.0**-24
    return significand * first + to_int(carry)


def nearest_part(high: Value, low: Value, parts: int) -> tuple[Value, Value]:
    """The nearest multiple of a turn / parts, as an int, and the radians beyond it. Parts is 2 or 4."""
    width = parts.bit_length() - 1
    rest = high << width >> width
    head = leading_half(to_float(rest))
    tail = to_float(rest - to_int(head)) + to_float(low) * 2.0**-32
    unit_head, unit_tail = (piece * 2.0**-32 for piece in TWO_PI_PIECES)
    radians = head * unit_head + (head * unit_tail + tail * (unit_head + unit_tail))
    return (high - rest) >> (32 - width), radians
