"""Activation functions, other than gelu."""

from opgen.ir.values import Value, equal, exp, maximum, minimum, where
from opgen.mathlib.floats.comparisons import clamp
from opgen.mathlib.floats.exponentials import NEGLIGIBLE, exp_less_one, expm1
from opgen.mathlib.floats.logarithms import log1p_of_finite, log1p_of_fraction

SELU_ALPHA = 1.6732632423543772
SELU_SCALE = 1.0507009873554805

# Beyond this, e^x + 1 rounds to e^x.
SATURATED = 20


def _odds_against(x: Value) -> tuple[Value, Value]:
    """A finite number and a factor whose quotient is e^-x. The factor is 1 until e^-x nears overflow.

    A quotient by e^-x can be a normal number when e^-x itself is too large for a float.
    """
    return exp(-maximum(x, -80)), minimum(exp(x + 80), 1)


def exp_in_two_factors(x: Value) -> tuple[Value, Value]:  # a released name
    return _odds_against(-x)


def sigmoid(x: Value) -> Value:
    odds = exp(minimum(x, SATURATED))
    return odds / (odds + 1)


def silu(x: Value) -> Value:
    odds_against, shrink = _odds_against(x)
    return x / (odds_against + 1) * shrink


def mish(x: Value) -> Value:
    # 1 / tanh(softplus(x)) = h + 1 / (4 h), with h = e^-x + 1/2. Wherever that 1 counts, `shrink` is one too.
    odds_against, shrink = _odds_against(x)
    h = odds_against + 0.5
    return x / (h + shrink / h * 0.25) * shrink


def short_silu(x: Value) -> Value:
    return sigmoid(x) * x


def _softplus_less_relu(x: Value) -> Value:
    return log1p_of_fraction(exp(-abs(x)))


def logsigmoid(x: Value) -> Value:
    return minimum(x, 0) - _softplus_less_relu(x)


def softplus(x: Value, beta: Value, threshold: Value) -> Value:
    scaled = x * beta
    general = where(scaled > threshold, x, (maximum(scaled, 0) + _softplus_less_relu(scaled)) / beta)
    usual = where(x > threshold, x, log1p_of_finite(exp(x)))
    return where(equal(beta, 1) & (threshold < 80), usual, general)


def relu(x: Value) -> Value:
    return where(x < 0, 0.0, x)  # Max would turn -0 into +0


def leaky_relu(x: Value, slope: Value) -> Value:
    return where(x > 0, x, x * slope)


def _plain_elu(x: Value) -> Value:
    return where(x > -NEGLIGIBLE, x, exp_less_one(x, x > -0.5))


def elu(x: Value, alpha: Value) -> Value:
    plain = _plain_elu(x)
    return where(equal(alpha, 1), plain, where(x > 0, x, plain * alpha))


def selu(x: Value) -> Value:
    plain = _plain_elu(x)
    return minimum(plain * SELU_SCALE, plain * (SELU_ALPHA * SELU_SCALE))


def celu(x: Value, alpha: Value) -> Value:
    return where(equal(alpha, 1), _plain_elu(x), where(x > 0, x, expm1(x / alpha) * alpha))


def hardsigmoid(x: Value) -> Value:
    return clamp(x + 3, 0, 6) * (1 / 6)


def hardswish(x: Value) -> Value:
    return x * hardsigmoid(x)


def hardshrink(x: Value, lambd: Value) -> Value:
    return where(abs(x) <= lambd, 0.0, x)


def softshrink(x: Value, lambd: Value) -> Value:
    return x - clamp(x, -lambd, lambd)
