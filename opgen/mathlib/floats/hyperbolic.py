"""The hyperbolic functions and their inverses."""

import math

from opgen.ir.values import Value, exp, log, maximum, minimum, sqrt, where
from opgen.mathlib.floats.coefficients import SINH
from opgen.mathlib.floats.polynomials import polynomial
from opgen.mathlib.floats.signs import with_sign_back

# Just above ln 2, with so few bits that subtracting it from an argument is exact. The exponentials are
# halved by it, since e^x overflows before sinh and cosh do.
SHORT_LN2 = math.ceil(math.log(2) * 2**17) / 2**17
_EXCESS = math.exp(SHORT_LN2) / 2


def sinh(x: Value) -> Value:
    square = x * x
    # Only for a size of 1 or more, where the greater exponential's argument is exact.
    large = (exp(x - SHORT_LN2) - exp(-x - SHORT_LN2)) * _EXCESS
    return where(square < 1, x * (square * polynomial(square, SINH)) + x, large)


def cosh(x: Value) -> Value:
    growing = exp(abs(x) - SHORT_LN2)
    return maximum(growing + (0.25 / _EXCESS / growing + growing * (_EXCESS - 1)), 1)


def tanh(x: Value) -> Value:
    # As in expm1, the logarithm tells what the exponential's error was.
    double = minimum(abs(x), 10) * 2
    growth = exp(double)
    excess = growth - 1 + (double - log(growth))
    return with_sign_back(x, excess / (excess + 2))


def _log_unless_huge(size: Value, total: Value, lost: Value) -> Value:
    """log(total + lost), which for a huge size is log(2 * size) and would overflow on the way."""
    is_moderate = size < 2.0**30
    return log(where(is_moderate, total, size)) + where(is_moderate, lost / total, math.log(2))


def asinh(x: Value) -> Value:
    size, square = abs(x), x * x
    growth = size + square / (sqrt(square + 1) + 1)
    total = growth + 1
    return with_sign_back(x, _log_unless_huge(size, total, growth - (total - 1)))


def acosh(x: Value) -> Value:
    gap = x - 1
    root = minimum(sqrt(gap * x + gap), x)  # the bound keeps x < -1 a NaN
    total = x + root
    return _log_unless_huge(x, total, root - (total - x))


def atanh(x: Value) -> Value:
    # atanh(x) - x changes so slowly that it can be taken where the roundings of 1 + x and 1 - x have put it.
    above, below = x + 1, 1 - x
    return x + (above - below - (log(above) - log(below))) * -0.5
