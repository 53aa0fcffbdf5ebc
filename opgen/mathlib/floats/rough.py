"""Shorter forms, for the places where a formula leaves room for their error.

fmod, remainder and floor_divide have none: they jump at whole quotients, so no tolerance helps them.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from opgen.ir.values import Value, bits, equal, exp, log, maximum, minimum, rarely, sqrt, to_float, where
from opgen.mathlib.floats import activations, coefficients, powers, torch_forms
from opgen.mathlib.floats.comparisons import isfinite
from opgen.mathlib.floats.error_functions import END_OF_TAILS, erf, tail_depth
from opgen.mathlib.floats.exact import SHIFTER
from opgen.mathlib.floats.huge_angles import rough_turns
from opgen.mathlib.floats.logarithms import LOG2_E, gap_between
from opgen.mathlib.floats.polynomials import polynomial, rational
from opgen.mathlib.floats.signs import negated_if_odd, with_sign_back
from opgen.mathlib.floats.trigonometric import HUGE_ANGLE, cos, sin, tan


@dataclass(frozen=True)
class RoughForm:
    """Each bound holds by itself on every input, with Div, Sqrt, Exp and Ln 1 ulp off."""

    function: Callable[..., Value]
    relative: float = math.inf  # until the result underflows; for gelu, beyond PyTorch's own error
    absolute: float = math.inf
    mixed: float = math.inf  # relative to 1 + abs(result)
    suits_float32: bool = True


def _sin_near_zero(angle: Value) -> Value:
    return angle * polynomial(angle * angle, coefficients.ROUGH_SIN)


def _wave(lead: float, x: Value) -> Value:
    """sin(x + lead * pi)"""
    turns = rough_turns(abs(x))
    reduced = where(isfinite(x), to_float(where(x < 0, -turns, turns)) * (math.pi / 2**31), math.nan)
    x = rarely(abs(x) > HUGE_ANGLE, reduced, x)
    shifted = (x * (1 / math.pi) + lead if lead else x * (1 / math.pi)) + SHIFTER
    multiple = shifted - SHIFTER - lead if lead else shifted - SHIFTER
    pi_head = coefficients.PI_PIECES[0]
    angle = x - multiple * pi_head - multiple * (math.pi - pi_head)
    return _sin_near_zero(negated_if_odd(bits(shifted), angle))


def _waves(function: Callable[..., Value], lead: float) -> tuple[RoughForm, ...]:
    return (
        RoughForm(partial(_wave, lead), absolute=3e-6),
        RoughForm(partial(function, near_zero=_sin_near_zero), relative=4e-6),
    )


def _tanh(x: Value) -> Value:
    growth = exp(minimum(x, 10) * 2)
    return (growth - 1) / (growth + 1)


def _sinh(x: Value) -> Value:
    root = exp(x * 0.5)  # e^x would overflow before the result does
    inverse = 1 / root
    return (root - inverse) * 0.5 * (root + inverse)


def _asinh(x: Value) -> Value:
    size = abs(x)
    secant = minimum(sqrt(x * x + 1), size + 1)  # which stands in where the square overflows
    return with_sign_back(x, log(size * 0.5 + secant * 0.5) + math.log(2))


def _erfc(x: Value) -> Value:
    size = minimum(abs(x), END_OF_TAILS)
    start, slope = coefficients.ROUGH_ERFC_WHOLE
    bend = rational(size, coefficients.ROUGH_ERFC, coefficients.ROUGH_ERFC_DENOMINATOR)
    tail = exp(-(size * size)) / (bend + start + size * slope)
    return where(x < 0, 2 - tail, tail)


def _erfinv(x: Value) -> Value:
    depth = tail_depth(x)
    start, slope = coefficients.ROUGH_ERFINV_WHOLE
    bend = rational(minimum(depth, 16), coefficients.ROUGH_ERFINV, coefficients.ROUGH_ERFINV_DENOMINATOR)
    return x * sqrt(bend + start + depth * slope)


def _gelu(x: Value) -> Value:
    return torch_forms.gelu(x, coefficients.ROUGH_LOG_NORMAL_TAIL)


def _expm1(x: Value) -> Value:
    return exp(x) - 1


def _elu(x: Value, alpha: Value) -> Value:
    return where(equal(alpha, 1), where(x > 0, x, _expm1(x)), activations.elu(x, alpha))


def _celu(x: Value, alpha: Value) -> Value:
    return where(equal(alpha, 1), where(x > 0, x, _expm1(x)), activations.celu(x, alpha))


def _selu(x: Value) -> Value:
    return where(x > 0, x, _expm1(x) * activations.SELU_ALPHA) * activations.SELU_SCALE


def _softplus_less_relu(x: Value) -> Value:
    return log(exp(-abs(x)) + 1)


def _softplus(x: Value, beta: Value, threshold: Value) -> Value:
    plain = where(x > threshold, x, maximum(x, 0) + _softplus_less_relu(x))
    return where(equal(beta, 1), plain, activations.softplus(x, beta, threshold))


def _logaddexp2(a: Value, b: Value) -> Value:
    return maximum(a, b) + log(exp(gap_between(a, b) * math.log(2)) + 1) * LOG2_E


def _quotient(a: Value, b: Value) -> Value:
    has_inverse = (abs(b) > 2.0**-126) & (abs(b) < 2.0**126)
    return where(has_inverse, a * (1 / b), a / b) if b.uniform else a / b


def _power(x: Value, y: Value) -> Value:
    """The exact form decides what overflows, and 0 ** 0, 1 ** inf and their like."""
    logarithm = y * log(abs(x))
    usual = powers.with_sign_of_power(x, y, exp(logarithm), x > -math.inf)
    return rarely(~(logarithm < 88), powers.general_power(x, y), usual)


# Of a function's forms, the shortest comes first.
ROUGH_FORMS: dict[str, tuple[RoughForm, ...]] = {
    "true_divide": (RoughForm(_quotient, relative=2e-7),),
    "exp2": (RoughForm(lambda x: exp(x * math.log(2)), relative=6e-6),),
    "expm1": (RoughForm(_expm1, mixed=4e-7),),
    "log1p": (RoughForm(lambda x: log(x + 1), mixed=4e-7),),
    "logaddexp2": (RoughForm(_logaddexp2, mixed=6e-7),),
    "pow": (RoughForm(partial(powers.power, general=_power), relative=2.5e-5),),
    "sin": _waves(sin, 0),
    "cos": _waves(cos, 0.5),
    "tan": (RoughForm(partial(tan, fit=coefficients.ROUGH_COT), relative=2.2e-5),),
    "sinh": (RoughForm(_sinh, mixed=1e-6),),
    "tanh": (RoughForm(_tanh, absolute=4e-7),),
    "asinh": (RoughForm(_asinh, mixed=5e-7),),
    "erf": (RoughForm(partial(erf, fit=coefficients.ROUGH_ERF), relative=1.5e-5),),
    "erfc": (RoughForm(_erfc, relative=3e-5),),
    "erfinv": (RoughForm(_erfinv, relative=1e-5),),
    "gelu": (RoughForm(_gelu, relative=4.5e-5, suits_float32=False),),
    "elu": (RoughForm(_elu, mixed=4e-7),),
    "celu": (RoughForm(_celu, mixed=6e-7),),
    "selu": (RoughForm(_selu, mixed=5e-7),),
    "softplus": (RoughForm(_softplus, mixed=6e-7),),
    "logsigmoid": (RoughForm(lambda x: minimum(x, 0) - _softplus_less_relu(x), mixed=4e-7),),
}

# The default precision takes these too, on their way to a result in float16 or bfloat16.
ROUGH_IN_HALVES = frozenset(["gelu", "erf", "erfc"])
