"""Sums with a product in them. ATen fuses the two, so that the product alone cannot overflow."""

from opgen.ir.values import Value, equal, rarely, where
from opgen.mathlib.floats.comparisons import isfinite, isinf

# Beside anything smaller, a product that overflows takes the sum with it.
_HUGE = 2.0**100


def _halved(a: Value, b: Value, c: Value) -> Value:
    return (a * 0.5 + b * (c * 0.5)) * 2


def multiply_add(a: Value, b: Value, c: Value) -> Value:
    """a + b * c"""
    plain = a + b * c
    overflows = isinf(b * c) & isfinite(b) & (c.uniform or isfinite(c))
    guarded = rarely(abs(a) > _HUGE, where(overflows, where(isinf(a), a, _halved(a, b, c)), plain), plain)
    return where((abs(c) > 1) & isfinite(c), guarded, plain) if c.uniform else guarded


def add_scaled(a: Value, b: Value, alpha: Value) -> Value:
    """a + b * alpha, where alpha is one number and mostly 1."""
    return where(equal(alpha, 1), a + b, multiply_add(a, b, alpha))


def lerp(start: Value, end: Value, weight: Value) -> Value:
    """From the nearer end, as in ATen, so that weights of 0 and 1 give the ends exactly."""
    near_start = abs(weight) < 0.5
    return multiply_add(where(near_start, start, end), end - start, where(near_start, weight, weight - 1))
