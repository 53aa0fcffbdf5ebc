"""Predicates, and functions that choose between their arguments."""

import math

from opgen.ir.values import Operand, Value, equal, maximum, minimum, where


def isnan(x: Value) -> Value:
    return ~equal(x, x)


def isinf(x: Value) -> Value:
    return equal(abs(x), math.inf)


def isfinite(x: Value) -> Value:
    return abs(x) < math.inf


def isposinf(x: Value) -> Value:
    return equal(x, math.inf)


def isneginf(x: Value) -> Value:
    return equal(x, -math.inf)


def fmax(a: Value, b: Value) -> Value:
    return where(isnan(a), b, where(isnan(b), a, maximum(a, b)))


def fmin(a: Value, b: Value) -> Value:
    return where(isnan(a), b, where(isnan(b), a, minimum(a, b)))


def heaviside(x: Value, at_zero: Value) -> Value:
    return where(equal(x, 0), at_zero, where(x > 0, 1.0, 0.0))


def clamp(x: Value, low: Operand, high: Operand) -> Value:
    return minimum(maximum(x, low), high)
