"""The default forms of functions whose exact ones pay for accuracy that CPU PyTorch lacks.

PyTorch's gelu cancels below zero, its silu and sigmoid overflow below -88.7, and its slopes cancel above.

On dense tensors with AVX2, the gelu of PyTorch 2.13 is off by 1.4 to 4.6 times 2**-24 * abs(x) from -4 to 4,
and by 0.26 to 0.5 times that from -6 to -4. Below -6 it gives 0, as the form here does.
"""

from collections.abc import Sequence

from opgen.ir.instructions import Leeway
from opgen.ir.values import Value, divide, exp, maximum, minimum
from opgen.mathlib.floats import coefficients
from opgen.mathlib.floats.activations import SATURATED
from opgen.mathlib.floats.comparisons import clamp
from opgen.mathlib.floats.error_functions import END_OF_TAILS
from opgen.mathlib.floats.gelu import CUBIC, LINEAR
from opgen.mathlib.floats.polynomials import in_pairs


def _over(a: Value, at_least_one: Value) -> Value:
    return divide(a, at_least_one, Leeway.RECIPROCAL)


def _nan_if_infinite(result: Value, x: Value) -> Value:
    return result + x * 0


def sigmoid(x: Value) -> Value:
    odds = exp(minimum(x, SATURATED))
    return _over(odds, odds + 1)


def silu(x: Value) -> Value:
    return _over(x, exp(-x) + 1)


def mish(x: Value) -> Value:
    odds = exp(minimum(x, SATURATED))
    n = odds * odds + odds * 2
    return minimum(n / (n + 2), 1) * x  # an inexact Div must not overflow the largest float


def gelu(x: Value, fit: Sequence[float] = coefficients.LOG_NORMAL_TAIL) -> Value:
    # The fit falls ever faster beyond its interval. Bounded above only: PyTorch gives NaN at -inf.
    size = abs(minimum(x, END_OF_TAILS))
    return maximum(x, -0.0) + exp(in_pairs(size, (0, *fit)), Leeway.FLUSH) * size * -0.5


def gelu_tanh(x: Value) -> Value:
    return _over(x, exp(x * (x * x * -CUBIC - LINEAR)) + 1)


def _gated_slope(log_odds: Value, growth: Value) -> Value:
    """Of x * sigmoid(log_odds), where `growth` is x times the slope of the log odds."""
    odds = exp(log_odds)
    total = odds + 1
    gate = _over(odds, total)
    return _over(growth, total) * gate + gate


def silu_slope(x: Value) -> Value:
    bounded = minimum(x, 2 * SATURATED)
    return _nan_if_infinite(_gated_slope(bounded, bounded), x)


def gelu_tanh_slope(x: Value) -> Value:
    bounded = clamp(x, -11.5, 6)  # the gate is flat beyond
    square = bounded * bounded
    log_odds, growth = (bounded * (square * (factor * CUBIC) + LINEAR) for factor in (1, 3))
    return _nan_if_infinite(_gated_slope(log_odds, growth), x)
