"""Between int64 and float32."""

from opgen.ir.instructions import Rounding
from opgen.ir.values import Value, equal, minimum, to_float, to_int, where, whole
from opgen.mathlib.integers.wide import Wide
from opgen.mathlib.integers.words import INT32_MIN, low_bits


def wide_to_float(n: Wide) -> Value:
    """Correctly rounded, ties to even."""
    if n.is_widened:
        return to_float(n.low)
    # Pieces of 24, 24 and 16 bits, which floats hold exactly.
    top = to_float(n.high >> 8) * 2.0**40
    middle = to_float(low_bits((n >> 16).low, 24)) * 2.0**16
    bottom = to_float(low_bits(n.low, 16))
    rounded = top + middle
    lost = middle - (rounded - top)
    # Where anything was lost the bottom can only break a tie, and a small one would vanish beside `lost`.
    tie_breaker = minimum(bottom, 1) * 2.0**15
    return rounded + where(equal(lost, 0), bottom, lost + tie_breaker)


def float_to_wide(x: Value) -> Wide:
    """Truncates and saturates, and NaN gives 0."""
    n = approximate_wide(x, Rounding.TRUNC)
    _, rest = _split_at_word(x)
    low = where(equal(rest, 2.0**31), INT32_MIN, n.low)
    return Wide(where(x >= 2.0**63, -1, low), n.high)


def approximate_float(n: Wide) -> Value:
    """Exact up to 2**24, and beyond that within 1.25 * 2**-23 of n, relatively."""
    if n.is_widened:
        return to_float(n.low)
    # The low word is read as signed, so that a small negative number is not a difference of large ones.
    return (to_float(n.high) - to_float(n.low >> 31)) * 2.0**32 + to_float(n.low)


def approximate_wide(x: Value, rounding: Rounding) -> Wide:
    """Exact, but that an odd multiple of 2**31 may come out 1 short, and the maximum has a low word of 0."""
    multiple, rest = _split_at_word(x)
    low = to_int(rest, rounding)
    return Wide(low, to_int(multiple) + (low >> 31))


def _split_at_word(x: Value) -> tuple[Value, Value]:
    """x = multiple * 2**32 + rest exactly, with |rest| <= 2**31."""
    multiple = whole(x * 2.0**-32, Rounding.NEAREST)
    return multiple, x - multiple * 2.0**32
