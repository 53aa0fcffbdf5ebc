"""Both forms of gelu.

Most of the exact forms' length goes into the last bits of the negative tail, where the exponential magnifies
the rounding of its argument up to a hundred times. The short forms let it.
"""

import math

from opgen.ir.values import Value, exp, maximum, minimum, rarely
from opgen.mathlib.floats import coefficients
from opgen.mathlib.floats.activations import sigmoid
from opgen.mathlib.floats.error_functions import END_OF_TAILS, times_normal_tail
from opgen.mathlib.floats.exact import nearest_multiple
from opgen.mathlib.floats.polynomials import rational

# gelu_tanh(x) = x * sigmoid(x * (LINEAR + CUBIC * x^2))
LINEAR = math.sqrt(8 / math.pi)
CUBIC = LINEAR * 0.044715

# With y = -x / UNIT, the log odds against are y * (y^2 + OFFSET). For y on a grid, that is exact up to 64.
_UNIT = sum(coefficients.GELU_TANH_UNIT_PIECES)
_GRID = 2.0**-6
_DEEP = 3.6  # the y from which it is not
_DEEP_HALVINGS = 115


def gelu(x: Value) -> Value:
    # Bounded above only: PyTorch gives inf at inf, and NaN at -inf.
    return maximum(x, -0.0) - times_normal_tail(abs(minimum(x, END_OF_TAILS)))


def _parts(x: Value) -> tuple[Value, Value, Value]:
    """y on the grid, y^2 + OFFSET there, and what their product lacks of the log odds against."""
    (unit_head, unit_tail), (offset_head, offset_tail) = (
        coefficients.GELU_TANH_UNIT_PIECES,
        coefficients.GELU_TANH_OFFSET_PIECES,
    )
    y = x * (-1 / _UNIT)
    head = nearest_multiple(y, _GRID)
    beyond = x + head * unit_head + head * unit_tail
    quadratic = head * head + offset_head
    slope = (y + head) * y + quadratic
    return head, quadratic, slope * beyond * (-1 / _UNIT) + y * offset_tail


def _exp_of_sum(exact: Value, rest: Value) -> tuple[Value, Value]:
    """e^(exact + rest), and a small amount to add to it."""
    total = exact + rest
    rough = exp(total)
    return rough, (exact - total + rest) * rough


def _deep_gelu_tanh(x: Value) -> Value:
    """Takes a power of two out of the odds, so that their logarithm stays exact and they stay finite."""
    head, quadratic, rest = _parts(maximum(x, -11.5))
    taken = _DEEP_HALVINGS * math.log(2)
    taken_head = round(taken * 2**12) / 2**12
    odds, lost = _exp_of_sum((quadratic - 16) * head + (head * 16 - taken_head), rest - (taken - taken_head))
    finite = maximum(x, -END_OF_TAILS) + x * 0  # but for -inf, where PyTorch gives NaN
    return finite / (odds + lost) * 2.0**-_DEEP_HALVINGS


def gelu_tanh(x: Value) -> Value:
    bounded = minimum(x, 6)
    head, quadratic, rest = _parts(bounded)
    odds, lost = _exp_of_sum(quadratic * head, rest)
    return rarely(bounded * (-1 / _UNIT) > _DEEP, _deep_gelu_tanh(x), x / (odds + (lost + 1)))


def bell_over_tail(size: Value) -> Value:
    """exp(-size^2 / 2) / Phi(-size), up to END_OF_TAILS. Its relative error grows with the size."""
    start, slope = coefficients.SHORT_NORMAL_TAIL_WHOLE
    bend = rational(size, coefficients.SHORT_NORMAL_TAIL, coefficients.SHORT_NORMAL_TAIL_DENOMINATOR)
    return bend + start + size * slope


def short_gelu(x: Value) -> Value:
    # Not the exact form's bound: a kernel has both forms, and what they share takes buffers from each.
    end = END_OF_TAILS - 0.5
    size = abs(minimum(x, end))
    bounded = minimum(size, end)
    return maximum(x, -0.0) - size * (exp(bounded * bounded * -0.5) / bell_over_tail(bounded))


def short_gelu_tanh(x: Value) -> Value:
    return sigmoid(x * (x * x * CUBIC + LINEAR)) * x
