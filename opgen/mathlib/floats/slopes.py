"""Derivatives that would cancel or overflow if they were written as the chain rule gives them.

An infinite argument gives what PyTorch's backward does, which for most is NaN.
"""

import math

from opgen.ir.values import Value, equal, exp, minimum, to_int, where
from opgen.mathlib.floats.activations import SATURATED
from opgen.mathlib.floats.coefficients import COS_PI, SINC_SLOPE
from opgen.mathlib.floats.error_functions import END_OF_TAILS
from opgen.mathlib.floats.gelu import CUBIC, LINEAR, bell_over_tail
from opgen.mathlib.floats.polynomials import polynomial
from opgen.mathlib.floats.signs import negated_if_odd
from opgen.mathlib.floats.trigonometric import nearest_whole_and_rest


def _sigmoid_and_slope(x: Value) -> tuple[Value, Value]:
    odds = exp(-abs(x))
    total = odds + 1
    lesser = odds / total
    return where(x < 0, lesser, 1 - lesser), lesser / total


def sigmoid_slope(x: Value) -> Value:
    return _sigmoid_and_slope(x)[1]


def tanh_slope(x: Value) -> Value:
    odds = exp(abs(x) * -2)
    return odds * 4 / (odds * (odds + 2) + 1)


def silu_slope(x: Value) -> Value:
    gate, gate_slope = _sigmoid_and_slope(x)
    return gate + x * gate_slope


def mish_slope(x: Value) -> Value:
    # tanh(softplus(x)) = n / (n + 2), with n = e^x (e^x + 2).
    odds = exp(minimum(x, SATURATED))
    n = odds * (odds + 2)
    total = n + 2
    gate_slope = where(x < SATURATED, odds * (odds + 1) * 4 / (total * total), 0.0)
    return n / total + x * gate_slope


def gelu_slope(x: Value) -> Value:
    size = abs(x)
    ratio = 1 / bell_over_tail(minimum(size, END_OF_TAILS))
    at_negative = exp(x * x * -0.5) * (ratio - size * (1 / math.sqrt(2 * math.pi)))
    return where(x < 0, at_negative, 1 - at_negative)


def gelu_tanh_slope(x: Value) -> Value:
    square = minimum(x * x, 400)  # the gate is flat beyond
    gate, gate_slope = _sigmoid_and_slope(x * (square * CUBIC + LINEAR))
    return gate + x * gate_slope * (square * (3 * CUBIC) + LINEAR)


def sinc_slope(x: Value) -> Value:
    # (cos(pi x) - sinc(x)) / x, with sinc(rest) = cos(pi rest) - rest sinc'(rest).
    nearest, rest = nearest_whole_and_rest(x)
    square = rest * rest
    slope_at_rest = rest * polynomial(square, SINC_SLOPE)
    cosine = (square * -4 + 1) * polynomial(square, (1, *COS_PI))
    far = (cosine * nearest + square * slope_at_rest) / x / x
    parity = to_int(minimum(abs(nearest), 2**24))  # every larger float is even
    return where(equal(nearest, 0), slope_at_rest, negated_if_odd(parity, far))
