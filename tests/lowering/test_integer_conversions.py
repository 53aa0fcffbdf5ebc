"""Conversions between int64 and float32, against Python's exact arithmetic."""

import math
from fractions import Fraction

import numpy as np
from support.evaluate import evaluate

from opgen.ir.instructions import Kind
from opgen.ir.values import constant, load
from opgen.mathlib.integers import Wide, float_to_wide, wide_constant, wide_to_float, widen

MINIMUM, MAXIMUM = -(2**63), 2**63 - 1


def nearest_float32(n):
    step = 2 ** max(abs(n).bit_length() - 24, 0)
    return float(round(Fraction(n, step)) * step)


def saturated(x):
    return 0 if math.isnan(x) else int(min(max(x, MINIMUM), MAXIMUM))


def integers_beside_ties():
    """Halfway between two floats, and off it by each single bit, at every magnitude."""
    for exponent in range(39):
        for significand in (2**23, 2**23 + 1, 0xABCDEF, 2**24 - 2, 2**24 - 1):
            tie = (2 * significand + 1) << exponent
            for offset in (0, *(sign << bit for bit in range(exponent + 1) for sign in (1, -1))):
                yield from (tie + offset, -tie - offset)


def assert_converts_to_float(numbers):
    array = np.array(numbers, np.int64)
    n = Wide(load("low", Kind.INT), load("high", Kind.INT))
    got = evaluate(wide_to_float(n), {"low": array, "high": array >> 32})
    want = np.array([nearest_float32(number) for number in numbers], np.float32)
    np.testing.assert_array_equal(got.view(np.int32), want.view(np.int32))


def joined(n, leaves):
    return evaluate(n.high, leaves).astype(np.int64) << 32 | evaluate(n.low, leaves).view(np.uint32)


def test_wide_to_float_rounds_ties_to_even():
    assert_converts_to_float([n for n in integers_beside_ties() if MINIMUM <= n <= MAXIMUM])


def test_wide_to_float_at_every_magnitude():
    rng = np.random.default_rng(0)
    numbers = rng.integers(MINIMUM, MAXIMUM, 20_000) >> rng.integers(0, 64, 20_000)
    assert_converts_to_float([0, MINIMUM, MAXIMUM, *numbers.tolist()])


def test_wide_to_float_of_an_int32_is_one_conversion():
    n = load("n", Kind.INT)
    assert wide_to_float(widen(n)).operands == (n,)


def test_float_to_wide_truncates_and_saturates():
    rng = np.random.default_rng(1)
    significands = np.concatenate([[0, 1, 2**21, 2**22, 2**22 + 1, 2**23 - 1], rng.integers(0, 2**23, 60)])
    signs_and_exponents = np.arange(512)[:, None] << 23
    floats = (signs_and_exponents | significands).astype(np.uint32).view(np.float32).ravel()
    got = joined(float_to_wide(load("x", Kind.FLOAT)), {"x": floats})
    np.testing.assert_array_equal(got, [saturated(x) for x in floats.tolist()])


def test_constants_convert():
    for n in (0, -1, 2**31, 2**60 + 2**36 + 1, MINIMUM, MAXIMUM):
        assert evaluate(wide_to_float(wide_constant(n)), {}) == nearest_float32(n)
    for x in (-0.5, 2.0**31, -3 * 2.0**31, 2.0**63, -math.inf, math.nan):
        assert joined(float_to_wide(constant(x)), {}) == saturated(x)
