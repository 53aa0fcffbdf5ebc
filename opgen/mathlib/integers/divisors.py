"""The greatest common divisor."""

from opgen.ir.instructions import Kind, Leeway, Op, Rounding
from opgen.ir.values import Value, divide, equal, instruction, to_float, to_int, where
from opgen.mathlib.integers.either_width import (
    SameWidth,
    extend_like,
    is_negative,
    low_word,
    select_rarely,
    to_wide,
)
from opgen.mathlib.integers.wide import Wide

# After so many more pairs of steps, a tile ends if all its lanes have. A step gains 2.5 bits on average, and
# the slowest of a tile's lanes about 1.7.
_ROUNDS = (1, 3, 2, 2, 3)


def _nearest_remainder(a: Value, b: Value) -> Value:
    """Any quotient keeps the divisors, so an estimate will do. Beside a b of zero it leaves a as it is."""
    return a - to_int(divide(to_float(a), to_float(b), Leeway.FLUSH), Rounding.NEAREST) * b


def _in_rounds(a: Value, b: Value, rounds: tuple[int, ...]) -> Value:
    """-1 in the lanes that need more."""
    for _ in range(rounds[0]):
        a = _nearest_remainder(a, b)
        b = _nearest_remainder(b, a)
    unfinished = abs(to_float(a) * to_float(b))
    if not rounds[1:]:
        return where(equal(unfinished, 0), abs(a + b), -1)
    goes_on = unfinished > 0 if unfinished.uniform else instruction(Op.ANY, Kind.MASK, unfinished)
    return instruction(Op.CHOOSE, Kind.INT, goes_on, _in_rounds(a, b, rounds[1:]), abs(a + b))


def euclid(a: SameWidth, b: SameWidth) -> SameWidth:
    """Numbers that are negative or beyond 31 bits go to the scalar unit, whose remainders are C's."""
    quick = _in_rounds(low_word(a), low_word(b), _ROUNDS)
    is_rare = is_negative(low_word(a) | low_word(b) | quick)
    first, second = to_wide(a), to_wide(b)
    low, high = (
        instruction(Op.INTEGER_GCD, Kind.INT, first.low, first.high, second.low, second.high, detail=word)
        for word in (0, 1)
    )
    if isinstance(a, Wide):
        is_rare = is_rare | ~equal(first.high | second.high, 0)
        return select_rarely(is_rare, Wide(low, high), extend_like(a, quick))
    return select_rarely(is_rare, low, quick)
