"""erf and its kin, and the tail and the quantiles of the normal distribution."""

import math
from collections.abc import Sequence

from opgen.ir.values import Value, exp, log, minimum, sqrt, where
from opgen.mathlib.floats import coefficients
from opgen.mathlib.floats.comparisons import clamp
from opgen.mathlib.floats.exact import nearest_multiple
from opgen.mathlib.floats.polynomials import polynomial, rational

# Both tails have underflowed by here, and a smaller size has 12 bits above 2^-8.
END_OF_TAILS = 15


def erf(x: Value, fit: Sequence[float] = coefficients.ERF) -> Value:
    x = clamp(x, -4, 4)
    square = x * x
    return x / sqrt(square + exp(polynomial(square, fit)))


def _square_and_rest(size: Value) -> tuple[Value, Value]:
    """The rounded square, and what its rounding lost."""
    head = nearest_multiple(size, 2.0**-8)
    square = size * size
    return square, head * head - square + (size - head) * (size + head)


def _tail(size: Value, rate: float, start: float, slope: float, bend: Value) -> tuple[Value, Value]:
    """exp(-rate * size^2), and the divisor start + size * (slope + bend), which is rounded only once.

    The exponential magnifies the rounding of the square up to a hundred times. The divisor undoes that.
    """
    head = nearest_multiple(size, 2.0**-8)
    tail = size - head
    square, lost = _square_and_rest(size)
    exact = head * slope + start
    rest = size * bend + tail * slope
    return exp(square * -rate), exact + (rest + (exact + rest) * lost * rate)


def erfc(x: Value) -> Value:
    size = minimum(abs(x), END_OF_TAILS)
    bend = rational(size, coefficients.ERFC, coefficients.ERFC_DENOMINATOR)
    gaussian, divisor = _tail(size, rate=1, start=1, slope=1.75, bend=bend)
    return where(x < 0, 2 - gaussian / divisor, gaussian / divisor)


def erfcx(x: Value) -> Value:
    size = abs(x)
    bend = rational(size, coefficients.ERFC, coefficients.ERFC_DENOMINATOR)
    inverse = 1 / size
    series = polynomial(
        inverse * inverse, [term / math.sqrt(math.pi) for term in (1, -0.5, 0.75, -1.875, 6.5625)]
    )
    of_size = where(size < 10, 1 / (size * 1.75 + (size * bend + 1)), series / size)
    bounded = minimum(size, END_OF_TAILS)
    square, lost = _square_and_rest(bounded)
    return where(x < 0, exp(square) * (lost * 2 + 2) - of_size, of_size)


def times_normal_tail(size: Value) -> Value:
    """size * Phi(-size). The exponential comes last, because it may be subnormal."""
    bounded = minimum(size, END_OF_TAILS)
    bend = rational(bounded, coefficients.NORMAL_TAIL, coefficients.NORMAL_TAIL_DENOMINATOR)
    gaussian, divisor = _tail(bounded, rate=0.5, start=2, slope=2.5, bend=bend)
    return size / divisor * gaussian


def tail_depth(x: Value) -> Value:
    return -log((1 - x) * (x + 1))


def erfinv(x: Value) -> Value:
    depth = tail_depth(x)
    bounded = minimum(depth, 16)  # only the poles lie deeper
    bend = bounded * rational(bounded, coefficients.ERFINV, coefficients.ERFINV_DENOMINATOR)
    return x * sqrt(depth + bend + math.pi / 4)


def ndtri(p: Value) -> Value:
    """erfinv's fit, from a depth that does not cancel. Deeper tails have their own."""
    depth = -log(p * 4 * (1 - p))
    bounded = minimum(depth, 128)  # only the poles lie deeper
    near = bounded * rational(bounded, coefficients.ERFINV, coefficients.ERFINV_DENOMINATOR) + math.pi / 4
    far = polynomial(log(bounded), coefficients.NORMAL_QUANTILE)
    return (p * 2 - 1) * sqrt((depth + where(depth < 16, near, far)) * 2)
