"""The modified Bessel functions of orders 0 and 1, times exp(-|x|)."""

from opgen.ir.values import Value, exp, sqrt, where
from opgen.mathlib.floats import coefficients
from opgen.mathlib.floats.polynomials import polynomial
from opgen.mathlib.floats.signs import copysign

END_OF_SERIES = 3


def i0e(x: Value) -> Value:
    size, square = abs(x), x * x
    small = (square * polynomial(square, coefficients.I0) + 1) * exp(-size)
    inverse = 1 / size
    large = (inverse * polynomial(inverse, coefficients.I0_LARGE[1:]) + coefficients.I0_LARGE[0]) / sqrt(size)
    return where(size < END_OF_SERIES, small, large)


def i1e(x: Value) -> Value:
    size, square = abs(x), x * x
    small = (square * polynomial(square, coefficients.I1) + 1) * exp(-size) * (size * 0.5)
    inverse = 1 / size
    large = (inverse * polynomial(inverse, coefficients.I1_LARGE[1:]) + coefficients.I1_LARGE[0]) / sqrt(size)
    return copysign(where(size < END_OF_SERIES, small, large), x)
