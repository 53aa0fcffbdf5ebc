"""An int64 as two 32-bit words."""

from __future__ import annotations

from dataclasses import dataclass

from opgen.ir.instructions import Kind
from opgen.ir.values import Value, constant, equal, shift_right_unsigned, where
from opgen.mathlib.integers.words import (
    INT32_MIN,
    borrow,
    carry,
    exact_log2,
    high_product,
    in_signed_order,
    word,
)


@dataclass(frozen=True)
class Wide:
    """high * 2**32 + low, with `low` read as unsigned. Arithmetic wraps, and `==` is identity of graphs."""

    low: Value
    high: Value

    @property
    def constant(self) -> int | None:
        """The number, if it is known when the code is generated."""
        if self.low.constant is None or self.high.constant is None:
            return None
        return int(self.high.constant) * 2**32 + int(self.low.constant) % 2**32

    @property
    def uniform(self) -> bool:
        return self.low.uniform and self.high.uniform

    @property
    def is_widened(self) -> bool:
        """Whether it is known to fit an int32 when the code is generated."""
        return self.high is self.low >> 31

    def __bool__(self) -> bool:
        raise TypeError("a Wide has no truth until the kernel runs; use select()")

    def __add__(self, other: Wide | int) -> Wide:
        b = _as_wide(other)
        return Wide(self.low + b.low, self.high + b.high - carry(self.low, b.low))

    def __sub__(self, other: Wide | int) -> Wide:
        b = _as_wide(other)
        if b.low.constant == 0:
            return Wide(self.low, self.high - b.high)
        return Wide(self.low - b.low, borrow(self.low, b.low) + (self.high - b.high))

    def __rsub__(self, other: int) -> Wide:
        return wide_constant(other) - self

    def __mul__(self, other: Wide | int) -> Wide:
        b = _as_wide(other)
        return _product(self, b) if self.constant is None else _product(b, self)

    def __neg__(self) -> Wide:
        return 0 - self

    def __abs__(self) -> Wide:
        negative, negated = self < 0, -self
        return Wide(where(negative, negated.low, self.low), where(negative, negated.high, self.high))

    def __and__(self, other: Wide | int) -> Wide:
        b = _as_wide(other)
        return Wide(self.low & b.low, self.high & b.high)

    def __or__(self, other: Wide | int) -> Wide:
        b = _as_wide(other)
        return Wide(self.low | b.low, self.high | b.high)

    def __xor__(self, other: Wide | int) -> Wide:
        b = _as_wide(other)
        return Wide(self.low ^ b.low, self.high ^ b.high)

    def __invert__(self) -> Wide:
        return Wide(~self.low, ~self.high)

    def __lshift__(self, amount: int) -> Wide:
        if amount == 0:
            return self
        if amount >= 32:
            return Wide(word(0), self.low << (amount - 32))
        return Wide(self.low << amount, (self.high << amount) | shift_right_unsigned(self.low, 32 - amount))

    def __rshift__(self, amount: int) -> Wide:
        if amount == 0:
            return self
        if amount >= 32:
            return widen(self.high >> (amount - 32))
        low = shift_right_unsigned(self.low, amount) | (self.high << (32 - amount))
        return Wide(low, self.high >> amount)

    def __le__(self, other: Wide | int) -> Value:
        return _less_equal(self, _as_wide(other))

    def __ge__(self, other: Wide | int) -> Value:
        return _less_equal(_as_wide(other), self)

    def __lt__(self, other: Wide | int) -> Value:
        return ~(self >= other)

    def __gt__(self, other: Wide | int) -> Value:
        return ~(self <= other)

    __radd__ = __add__
    __rmul__ = __mul__
    __rand__ = __and__
    __ror__ = __or__
    __rxor__ = __xor__


def wide_constant(n: int) -> Wide:
    return Wide(word(n), word(n >> 32))


def widen(n: Value) -> Wide:
    return Wide(n, n >> 31)


def fits_int32(n: Wide) -> Value:
    return constant(True, Kind.MASK) if n.is_widened else equal(n.high, n.low >> 31)


def _as_wide(n: Wide | int) -> Wide:
    return n if isinstance(n, Wide) else wide_constant(n)


def _product(a: Wide, b: Wide) -> Wide:
    if b.constant is not None:
        if (amount := exact_log2(b.constant % 2**64)) is not None:
            return a << amount
        if -(2**16) < b.constant < 0:  # the magnitude has one digit, where the number has four
            return -(a * -b.constant)
    return Wide(a.low * b.low, high_product(a.low, b.low) + a.high * b.low + b.high * a.low)


def _clamped(n: Wide) -> Value:
    return where(fits_int32(n), n.low, where(n.high < 0, word(INT32_MIN), word(~INT32_MIN)))


def _less_equal(a: Wide, b: Wide) -> Value:
    if a.is_widened and b.is_widened:
        return a.low <= b.low
    if a.is_widened and b.uniform:
        return (a.low <= _clamped(b)) & (fits_int32(b) | (b.high >= 0))
    if b.is_widened and a.uniform:
        return (_clamped(a) <= b.low) & (fits_int32(a) | (a.high < 0))
    if a.low.constant == 0 or b.low.constant == -1:
        return a.high <= b.high
    tied = equal(a.high, b.high)
    return where(tied, in_signed_order(a.low), a.high) <= where(tied, in_signed_order(b.low), b.high)
