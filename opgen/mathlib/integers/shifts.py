"""Shifts by an amount that is known only at run time, as multiplications by a power of two.

As in PyTorch, an amount that is negative or past the width shifts everything out.
"""

from opgen.ir.instructions import Rounding
from opgen.ir.values import Value, equal, from_bits, to_float, to_int, where
from opgen.mathlib.integers.either_width import SameWidth, is_below_power_of_two, select, width
from opgen.mathlib.integers.wide import Wide, widen
from opgen.mathlib.integers.words import low_bits, word

FLOAT_EXPONENT_UNIT = 1 << 23
FLOAT_ONE_BITS = 0x3F800000
FLOAT_MINUS_ONE_BITS = 0xBF800000


def shift_left(n: SameWidth, amount: SameWidth) -> SameWidth:
    if amount.constant is not None:
        return n << int(amount.constant) if 0 <= amount.constant < width(n) else n & 0
    if isinstance(n, Wide):
        return _wide_left(n, amount)
    return n * where(is_below_power_of_two(amount, 5), _two_to_the(amount), 0)


def shift_right(n: SameWidth, amount: SameWidth) -> SameWidth:
    if amount.constant is not None:
        return n >> (int(amount.constant) if 0 <= amount.constant < width(n) else width(n) - 1)
    if isinstance(n, Wide):
        return _wide_right(n, amount)
    return _word_right(n, where(is_below_power_of_two(amount, 5), amount, 31))


def _two_to_the(exponent: Value) -> Value:
    """For exponents from 0 to 31. It goes by way of the negative, because 2**31 would saturate."""
    return -to_int(from_bits(exponent * FLOAT_EXPONENT_UNIT + FLOAT_MINUS_ONE_BITS))


def _word_right(n: Value, amount: Value) -> Value:
    """For amounts from 0 to 32."""
    scale = from_bits(amount * -FLOAT_EXPONENT_UNIT + FLOAT_ONE_BITS)
    # Floats hold both pieces. The top has a fraction only once all of the bottom is shifted out.
    top = (n >> 8) << 8
    return to_int(to_float(top) * scale, Rounding.FLOOR) + to_int(to_float(n - top) * scale, Rounding.FLOOR)


def _high_beside_signed_low(n: Wide) -> Value:
    """The high word that gives the same number when the low one is read as signed."""
    return n.high - (n.low >> 31)


def _wide_left(n: Wide, amount: Wide) -> Wide:
    within_word = low_bits(amount.low, 5)
    factor = _two_to_the(within_word)
    low = n.low * factor
    high = _high_beside_signed_low(n) * factor + _word_right(n.low, 32 - within_word)
    less_than_a_word = is_below_power_of_two(amount, 5)
    moved_up = where(is_below_power_of_two(amount, 6), low, 0)
    return select(less_than_a_word, Wide(low, high), Wide(word(0), moved_up))


def _wide_right(n: Wide, amount: Wide) -> Wide:
    limited = where(is_below_power_of_two(amount, 6), amount.low, 63)
    within_word = low_bits(limited, 5)
    high = _word_right(n.high, within_word)
    factor = _two_to_the(31 - within_word) * 2
    low = _high_beside_signed_low(n) * factor + _word_right(n.low, within_word)
    return select(equal(limited, within_word), Wide(low, high), widen(high))
