"""A key as the floats that the chip can sort by, highest first, from the most significant on.

The first, the score, is the key itself as nearly as a float holds it. The minor digits order the keys that
have one score, and are zero for all but NaN and integers beyond 2**24. No digit is NaN or -0, for which the
chip's order is not documented. `sign` is -1 for an ascending sort.
"""

import math

from opgen.ir.values import Value, constant, equal, to_float, to_int, where
from opgen.mathlib.integers import Integer, Wide, float_to_wide, wide_to_float

_ZERO = constant(0.0)


def float_digits(x: Value, sign: Value) -> tuple[Value, ...]:
    """NaN is the greatest, as in PyTorch. No float lies above infinity, so the two have one score."""
    is_number = equal(x, x)
    return where(is_number, x, math.inf) * sign + 0.0, where(is_number, 0.0, sign), _ZERO


def integer_digits(n: Integer, sign: Value) -> tuple[Value, ...]:
    """Each is what the earlier ones have left, rounded. Rounding keeps the order, and saturating does too."""
    if isinstance(n, Wide) and not n.is_widened:
        score = wide_to_float(n)
        rest = n - float_to_wide(score)
        minor = wide_to_float(rest)
        digits = [score, minor, to_float((rest - float_to_wide(minor)).low)]
    else:
        low = n.low if isinstance(n, Wide) else n
        digits = [to_float(low), to_float(low - to_int(to_float(low)))]
    return (*(digit * sign + 0.0 for digit in digits), _ZERO)[:3]
