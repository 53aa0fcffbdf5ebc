"""The logarithm of the gamma function, and its first two derivatives."""

import math

from opgen.ir.values import Value, equal, log, rarely, where
from opgen.mathlib.floats import coefficients
from opgen.mathlib.floats.polynomials import polynomial, rational
from opgen.mathlib.floats.trigonometric import nearest_whole_and_rest, sinc_within_half


def _lgamma_above_minus_half(x: Value) -> Value:
    # The zeros at 1 and 2 are factored out. Near the pole, lgamma(x) = lgamma(x + 1) - log|x|.
    near_pole = x < 0.5
    moved = where(near_pole, x + 1, x)
    bend = rational(moved, coefficients.LGAMMA, coefficients.LGAMMA_DENOMINATOR)
    small = (x - 1) * where(near_pole, x, x - 2) / (moved * 0.5 + (bend + 1.25))
    logarithm = log(abs(x))
    large = (x - 0.5) * (logarithm - 1) + polynomial(1 / x, coefficients.STIRLING)
    return where(near_pole, small - logarithm, where(x < 4, small + 0.0, large))  # lgamma(1) is +0


def lgamma(x: Value) -> Value:
    reflect = x < -0.5
    direct = _lgamma_above_minus_half(where(reflect, abs(x), x))
    distance = abs(nearest_whole_and_rest(x)[1])
    reflected = -(log(distance * abs(x) * sinc_within_half(distance)) + direct)
    return rarely(reflect, where(distance > 0, reflected, math.inf), direct)


def _digamma_of_positive(x: Value) -> Value:
    root_head, root_tail = coefficients.DIGAMMA_ROOT_PIECES
    bend = rational(x, coefficients.DIGAMMA, coefficients.DIGAMMA_DENOMINATOR)
    offset = x - root_head
    growth = x * 0.25 + bend
    small = (offset + (offset * growth - (growth + 1) * root_tail)) / x
    inverse = 1 / x
    return where(x < 3, small, log(x) + inverse * polynomial(inverse, coefficients.DIGAMMA_LARGE))


def _reflected_digamma(x: Value, of_mirrored: Value) -> Value:
    """For a negative x, from digamma(1 - x)."""
    rest = nearest_whole_and_rest(x)[1]
    reflected = of_mirrored - rest * polynomial(rest * rest, coefficients.COT_PI) - 1 / rest
    return where(equal(rest, 0), math.nan, reflected)


def digamma(x: Value) -> Value:
    direct = _digamma_of_positive(where(x < 0, 1 - x, x))
    return rarely(x < 0, _reflected_digamma(x, direct), direct)


def trigamma(x: Value) -> Value:
    size = abs(x)
    of_next = 1 / (size + polynomial(1 / (size + 1), coefficients.TRIGAMMA))  # trigamma(size + 1)
    rest = nearest_whole_and_rest(x)[1]
    reflected = 1 / rest / rest + (polynomial(rest * rest, coefficients.COSECANT_PI) - of_next)
    return rarely(x < 0, reflected, 1 / x / x + of_next)
