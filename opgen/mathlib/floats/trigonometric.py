"""sin, cos, tan and sinc."""

import math
from collections.abc import Callable, Sequence

from opgen.ir.instructions import Rounding
from opgen.ir.values import Value, bits, equal, rarely, to_int, where, whole
from opgen.mathlib.floats.coefficients import COT, PI_PIECES, SIN, SINC
from opgen.mathlib.floats.comparisons import clamp, isfinite
from opgen.mathlib.floats.exact import SHIFTER
from opgen.mathlib.floats.huge_angles import QUARTER_TURN, nearest_part, turns
from opgen.mathlib.floats.polynomials import polynomial
from opgen.mathlib.floats.signs import negated_if_odd

# Below this, an angle's multiple of pi / 2 times a piece of pi is exact.
HUGE_ANGLE = 25000.0


def _less_multiple_of_pi(x: Value, multiple: Value, scale: float = 1) -> Value:
    for piece in PI_PIECES:
        x = x - multiple * (piece * scale)
    return x


def _unless_huge(x: Value, of_huge: Value, usual: Value) -> Value:
    return rarely(abs(x) > HUGE_ANGLE, where(isfinite(x), of_huge, math.nan), usual)


def _odd_in(x: Value, of_magnitude: Value) -> Value:
    return negated_if_odd(bits(x) >> 31, of_magnitude)


def _sin_within_quarter_turn(angle: Value) -> Value:
    return clamp(angle * polynomial(angle * angle, (1, *SIN)), -1, 1)


def sin(x: Value, near_zero: Callable[[Value], Value] = _sin_within_quarter_turn) -> Value:
    shifted = x * (1 / math.pi) + SHIFTER
    usual = negated_if_odd(bits(shifted), _less_multiple_of_pi(x, shifted - SHIFTER))
    of_huge = _odd_in(x, negated_if_odd(*nearest_part(*turns(abs(x)), parts=2)))
    return near_zero(_unless_huge(x, of_huge, usual))


def cos(x: Value, near_zero: Callable[[Value], Value] = _sin_within_quarter_turn) -> Value:
    shifted = x * (1 / math.pi) + 0.5 + SHIFTER
    usual = negated_if_odd(bits(shifted), _less_multiple_of_pi(x, shifted - SHIFTER - 0.5))
    high, low = turns(abs(x))
    of_huge = negated_if_odd(*nearest_part(high + QUARTER_TURN, low, parts=2))
    return near_zero(_unless_huge(x, of_huge, usual))


def _tan_of_parts(fit: Sequence[float], quarter_turns: Value, angle: Value) -> Value:
    angle_over_tan = polynomial(angle * angle, fit)
    even = equal(quarter_turns << 31, 0)
    return where(even, angle, -angle_over_tan) / where(even, angle_over_tan, angle)


def tan(x: Value, fit: Sequence[float] = (1, *COT)) -> Value:
    shifted = x * (2 / math.pi) + SHIFTER
    usual = _tan_of_parts(fit, bits(shifted), _less_multiple_of_pi(x, shifted - SHIFTER, scale=0.5))
    of_huge = _odd_in(x, _tan_of_parts(fit, *nearest_part(*turns(abs(x)), parts=4)))
    return _unless_huge(x, of_huge, usual)


def nearest_whole_and_rest(x: Value) -> tuple[Value, Value]:
    nearest = whole(x, Rounding.NEAREST)
    return nearest, x - nearest


def sinc_within_half(x: Value) -> Value:
    return polynomial(x * x, (1, *SINC))


def sinc(x: Value) -> Value:
    nearest, rest = nearest_whole_and_rest(x)
    share = where(equal(nearest, 0), 1.0, rest / x)
    square = rest * rest
    return negated_if_odd(to_int(nearest), share * (square * polynomial(square, SINC)) + share)
