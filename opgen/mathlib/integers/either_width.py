"""What lets one formula serve both int32 and int64."""

from typing import TypeAlias, TypeVar, overload

from opgen.ir.values import Value, equal, rarely, where
from opgen.mathlib.integers.wide import Wide, wide_constant, widen
from opgen.mathlib.integers.words import word

Integer: TypeAlias = Value | Wide
SameWidth = TypeVar("SameWidth", Value, Wide)


def width(n: Integer) -> int:
    return 64 if isinstance(n, Wide) else 32


def low_word(n: Integer) -> Value:
    return n.low if isinstance(n, Wide) else n


def words_of(n: Integer) -> tuple[Value, ...]:
    return (n.low, n.high) if isinstance(n, Wide) else (n,)


def zero_or_one(mask: Value) -> Value:
    return where(mask, word(1), 0)


def sign_fill(n: Integer) -> Value:
    """A word that is -1 where n is negative, else 0."""
    return (n.high if isinstance(n, Wide) else n) >> 31


def to_wide(n: Integer) -> Wide:
    return n if isinstance(n, Wide) else widen(n)


def constant_like(model: SameWidth, number: int) -> SameWidth:
    if isinstance(model, Wide):
        return wide_constant(number)
    return word(number)


def extend_like(model: SameWidth, n: Value) -> SameWidth:
    if isinstance(model, Wide):
        return widen(n)
    return n


def is_nonzero(n: Integer) -> Value:
    return ~equal(n.low | n.high if isinstance(n, Wide) else n, 0)


def is_negative(n: Integer) -> Value:
    return equal(sign_fill(n), -1)


def is_equal(a: SameWidth, b: SameWidth) -> Value:
    if isinstance(a, Value):
        return equal(a, b)
    if a.is_widened and b.is_widened:
        return equal(a.low, b.low)
    if b.constant == 0:
        return ~is_nonzero(a)
    return equal(a.low, b.low) & equal(a.high, b.high)


def is_below_power_of_two(n: Integer, exponent: int) -> Value:
    """Whether 0 <= n < 2**exponent, for an exponent below 32."""
    excess = low_word(n) >> exponent
    return equal(excess | n.high if isinstance(n, Wide) else excess, 0)


@overload
def select(condition: Value, a: Value, b: Value) -> Value: ...
@overload
def select(condition: Value, a: Wide, b: Wide) -> Wide: ...
@overload
def select(condition: Value, a: Integer, b: Integer) -> Integer: ...
def select(condition: Value, a: Integer, b: Integer) -> Integer:
    """where(), for integers. An int32 beside an int64 is widened."""
    if isinstance(a, Value) and isinstance(b, Value):
        return where(condition, a, b)
    a, b = to_wide(a), to_wide(b)
    return Wide(where(condition, a.low, b.low), where(condition, a.high, b.high))


def select_rarely(condition: Value, slow: SameWidth, fast: SameWidth) -> SameWidth:
    """rarely(), for integers."""
    if isinstance(slow, Value):
        return rarely(condition, slow, fast)
    return Wide(rarely(condition, slow.low, fast.low), rarely(condition, slow.high, fast.high))
