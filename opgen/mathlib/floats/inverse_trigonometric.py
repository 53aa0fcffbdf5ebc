"""asin, acos, atan and atan2.

Each is smooth in the triangle's third side, so one short ratio serves its whole range.
"""

import math

from opgen.ir.instructions import float_bits
from opgen.ir.values import Value, bits, from_bits, minimum, rarely, shift_right_unsigned, sqrt
from opgen.mathlib.floats import coefficients
from opgen.mathlib.floats.comparisons import clamp
from opgen.mathlib.floats.polynomials import over_quadratic
from opgen.mathlib.floats.signs import with_sign_back

# Here the formula for atan gives pi / 2, and it has not yet given more.
_STEEP = 1.5 * 2.0**23


def asin(x: Value) -> Value:
    square = (1 - x) * (x + 1)
    cosine = sqrt(square)
    bend = over_quadratic(cosine, square, coefficients.ASIN, coefficients.ASIN_DENOMINATOR)
    return x * ((1 - cosine) * (bend + coefficients.ASIN_WHOLE[0])) + x


def acos(x: Value) -> Value:
    chord, square = sqrt(x * -2 + 2), x + 1
    side = sqrt(square)
    bend = over_quadratic(side, square, coefficients.ACOS, coefficients.ACOS_DENOMINATOR)
    return chord * ((side - math.sqrt(2)) * (bend + coefficients.ACOS_WHOLE[0])) + chord


def _secant_squared(x: Value) -> Value:
    x = clamp(x, -_STEEP, _STEEP)
    return x * x + 1


def atan(x: Value) -> Value:
    square = _secant_squared(x)
    secant = sqrt(square)
    bend = over_quadratic(secant, square, coefficients.ATAN, coefficients.ATAN_DENOMINATOR)
    return clamp(x, -_STEEP, _STEEP) / (bend + coefficients.ATAN_WHOLE[0] + secant * (2 / math.pi))


def atan2(y: Value, x: Value) -> Value:
    slope = abs(y) / x
    diagonal = clamp(minimum(x, abs(y)), -math.pi / 4, math.pi / 4)  # for inf / inf and for 0 / 0
    is_nan = ~(_secant_squared(slope) < math.inf)  # in the form that a tile's maximum shows
    half_turn = from_bits(shift_right_unsigned(bits(x), 31) * float_bits(math.pi))
    return with_sign_back(y, rarely(is_nan, diagonal, atan(slope)) + half_turn)
