"""Logarithms, and the functions that are a logarithm with a guard."""

import math

from opgen.ir import values
from opgen.ir.instructions import Rounding
from opgen.ir.values import Value, bits, equal, maximum, minimum, where, whole
from opgen.mathlib.floats.comparisons import isnan
from opgen.mathlib.floats.exponentials import exp2

LOG2_E = 1 / math.log(2)


def log2(x: Value) -> Value:
    estimate = values.log(x) * LOG2_E
    normal = where(x < 1, x * 2**24, x)
    is_power_of_two = equal(bits(normal) << 9, 0)
    return where(is_power_of_two, whole(estimate, Rounding.NEAREST), estimate)


def log10(x: Value) -> Value:
    # The factor in two parts, so that powers of ten give whole numbers. With one, 1e9 does not.
    natural = values.log(x)
    return natural * 0.25 + natural * (1 / math.log(10) - 0.25)


def _log1p_parts(x: Value) -> tuple[Value, Value]:
    """log(1 + x), and what the sum rounded away, to first order."""
    total = x + 1
    return values.log(total), (x - (total - 1)) / total


def log1p_of_finite(x: Value) -> Value:
    """For x above -1. It turns -0 into +0."""
    logarithm, correction = _log1p_parts(x)
    return logarithm + correction


def log1p_any_zero(x: Value) -> Value:
    """log1p, but -0 gives +0."""
    logarithm, correction = _log1p_parts(x)
    return logarithm + where(isnan(correction), 0.0, correction)  # it is NaN at -1 and at infinity


def log1p(x: Value) -> Value:
    return where(abs(x) < 2.0**-24, x, log1p_any_zero(x))


def log1p_of_fraction(x: Value) -> Value:
    """For x from 0 to 1, where the correction needs no division."""
    total = x + 1
    return values.log(total) + (x - (total - 1))


def logit(x: Value) -> Value:
    # Of the doubles, the logarithms differ in sign and cannot cancel. The last term is what rounding lost.
    double = x * 2
    complement = 2 - double
    return values.log(double) - values.log(complement) + (complement - 2 + double)


def logit_eps(x: Value, eps: Value) -> Value:
    # Not a clamp: when eps is above 0.5 the bounds cross, and ATen tests the lower one first.
    return logit(where(x < eps, eps, where(x > 1 - eps, 1 - eps, x)))


def gap_between(a: Value, b: Value) -> Value:
    """The smaller less the larger, and 0 for equal infinities."""
    return where(equal(a, b), 0.0, minimum(a, b) - maximum(a, b))


def logaddexp(a: Value, b: Value) -> Value:
    return maximum(a, b) + log1p_of_fraction(values.exp(gap_between(a, b)))


def logaddexp2(a: Value, b: Value) -> Value:
    return maximum(a, b) + log1p_of_fraction(exp2(gap_between(a, b))) * LOG2_E


def xlogy(x: Value, y: Value) -> Value:
    return where(equal(x, 0) & ~isnan(y), 0.0, x * values.log(y))


def xlog1py(x: Value, y: Value) -> Value:
    return where(equal(x, 0) & ~isnan(y), 0.0, x * log1p(y))
