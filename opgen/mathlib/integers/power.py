"""Integer powers, by squaring and multiplying."""

from opgen.ir.instructions import Kind, Op
from opgen.ir.values import Value, equal, instruction
from opgen.mathlib.integers.either_width import (
    SameWidth,
    constant_like,
    is_below_power_of_two,
    is_equal,
    low_word,
    select,
    select_rarely,
    to_wide,
    width,
)
from opgen.mathlib.integers.shifts import shift_left
from opgen.mathlib.integers.wide import Wide


def power(base: SameWidth, exponent: SameWidth) -> SameWidth:
    if exponent.constant is not None:
        return _constant_power(base, int(exponent.constant))
    if base.constant == 2:
        return shift_left(constant_like(base, 1), exponent)
    if base.constant in (1, -1):
        return _small_power(base, low_word(exponent), bit_count=1)
    # From an exponent equal to the width, every base but 0, 1 and -1 overflows.
    bit_count = (width(base) - 1).bit_length()
    return select_rarely(
        ~is_below_power_of_two(exponent, bit_count),
        _lane_by_lane(base, exponent),
        _small_power(base, low_word(exponent), bit_count),
    )


def _constant_power(base: SameWidth, exponent: int) -> SameWidth:
    if exponent < 0:  # PyTorch truncates the fraction, and gives 0 for a base of 0
        is_unit = is_equal(base, constant_like(base, 1)) | is_equal(base, constant_like(base, -1))
        return select(is_unit, _constant_power(base, exponent % 2), constant_like(base, 0))
    if exponent < 2:
        return base if exponent else constant_like(base, 1)
    root = _constant_power(base, exponent // 2)
    return root * root * base if exponent % 2 else root * root


def _small_power(base: SameWidth, exponent: Value, bit_count: int, position: int = 0) -> SameWidth:
    """base to the power that the exponent's bits from `position` up to `bit_count` spell."""
    bit_is_clear = equal((exponent << (31 - position)) >> 31, 0)
    this_bit_alone = select(~bit_is_clear, base, constant_like(base, 1))
    if position == bit_count - 1:
        return this_bit_alone
    root = _small_power(base, exponent, bit_count, position + 1)
    square = root * root
    result = select(bit_is_clear, square, square * base)
    if exponent.uniform:  # the host skips the leading zeros
        return select(is_below_power_of_two(exponent, position + 1), this_bit_alone, result)
    return result


def _lane_by_lane(base: SameWidth, exponent: SameWidth) -> SameWidth:
    a, b = to_wide(base), to_wide(exponent)
    low, high = (
        instruction(Op.INTEGER_POWER, Kind.INT, a.low, a.high, b.low, b.high, detail=word) for word in (0, 1)
    )
    if isinstance(base, Wide):
        return Wide(low, high)
    return low
