"""Results that must be exact, even where Div, Sqrt, Exp and Ln are 1 ulp off."""

import math

import mpmath
import numpy as np
import pytest
import torch
from support import float_accuracy as accuracy
from support.evaluate import evaluate
from support.float_cases import CASES

from opgen.ir.instructions import Kind
from opgen.ir.values import load, to_float
from opgen.mathlib.floats import FLOAT_FUNCTIONS, activations, exponentials
from opgen.mathlib.floats.trigonometric import HUGE_ANGLE

DIVISIONS = [case for case in CASES if case.name in ("fmod", "remainder", "floor_divide", "trunc_divide")]
REPEATS = 32  # so that every input meets each perturbation


def apply(name, *inputs, perturb_seed=None):
    root = FLOAT_FUNCTIONS[name](*(load(index, Kind.FLOAT) for index in range(len(inputs))))
    return evaluate(root, [np.float32(x) for x in inputs], perturb_seed)


def assert_exact(name, inputs, results):
    actual = apply(name, *(np.tile(x, REPEATS) for x in inputs), perturb_seed=0)
    np.testing.assert_array_equal(actual, np.tile(np.float32(results), REPEATS))


def with_neighbours(x, reach):
    return (np.float32(x).view(np.int32)[:, None] + np.arange(-reach, reach + 1, dtype=np.int32)).view(
        np.float32
    )


@pytest.mark.parametrize("case", DIVISIONS, ids=lambda case: case.name)
@pytest.mark.parametrize("perturb_seed", [None, 1])
def test_divisions_match_pytorch_bit_for_bit(case, perturb_seed):
    rng = np.random.default_rng(2)
    # Beside powers of two, quotients come closest to a tie.
    edges = with_neighbours(2.0 ** np.array([-147, -126, -30, 0, 1, 12, 21, 23, 24, 60, 100, 127]), 4).ravel()
    families = [
        accuracy.special_inputs(case),
        accuracy.random_inputs(case, rng, 2**18),
        [rng.choice(edges, 2**16), rng.choice(edges, 2**16)],
        [np.float32(rng.integers(-(2**24), 2**24, 2**16)), np.float32(rng.integers(-9, 10, 2**16))],
    ]
    inputs = [np.concatenate(lanes) for lanes in zip(*families, strict=True)]
    actual = accuracy.computed(case, inputs, perturb_seed).double()
    torch.testing.assert_close(actual, accuracy.expected(case, inputs), rtol=0, atol=0, equal_nan=True)


def test_rounding_to_hundreds_breaks_ties_to_even():
    case = next(case for case in CASES if case.name == "round_decimals" and case.scalars == (100.0, True))
    ties = np.arange(-20050, 20000, 100)
    actual = accuracy.computed(case, [np.float32(ties)], perturb_seed=0)
    assert actual.tolist() == [round(int(tie), -2) for tie in ties]


def test_powers_of_two():
    exponents = np.arange(-149.0, 128.0)
    assert_exact("exp2", [exponents], 2**exponents)
    assert_exact("log2", [2**exponents], exponents)
    assert_exact("pow", [np.full_like(exponents, 2), exponents], 2**exponents)


def test_whole_powers_that_a_float_can_hold():
    pairs = [(x, y) for x in range(-300, 301) for y in range(32) if abs(x**y) <= 2**24]
    assert_exact("pow", np.array(pairs).T, [x**y for x, y in pairs])


def test_first_and_second_powers_with_a_tensor_exponent():
    x = np.float32(np.random.default_rng(3).standard_normal(100))
    assert_exact("pow", [x, np.ones_like(x)], x)
    assert_exact("pow", [x, np.full_like(x, 2)], x * x)


@pytest.mark.parametrize(
    ("name", "x", "result"),
    [
        ("exp", 0, 1),
        ("expm1", 0, 0),
        ("log", 1, 0),
        ("log10", 1, 0),
        ("cos", 0, 1),
        ("sin", math.pi / 2, 1),
        ("cos", math.pi, -1),
        ("acos", 1, 0),
        ("sinc", 0, 1),
        ("lgamma", 1, 0),
        ("lgamma", 2, 0),
        ("hardsigmoid", 3, 1),
    ],
)
def test_landmarks(name, x, result):
    assert_exact(name, [[x]], [result])


@pytest.mark.parametrize(
    ("name", "x", "result"),
    [
        ("cosh", 0, 1),
        ("asin", 1, float(np.float32(math.pi / 2))),
        ("acos", -1, float(np.float32(math.pi))),
        ("atan", 1, float(np.float32(math.pi / 4))),
        ("atan", math.inf, float(np.float32(math.pi / 2))),
        ("atan", 2**-30, 2**-30),
        ("erfc", 0, 1),
        ("erf", math.inf, 1),
        ("tanh", math.inf, 1),
        ("sigmoid", 0, 0.5),
        ("sigmoid", math.inf, 1),
        ("silu", 1000.5, 1000.5),
        ("mish", 1000.5, 1000.5),
        ("gelu", 1000.5, 1000.5),
        ("gelu_tanh", 1000.5, 1000.5),
        *(("log10", 10.0**power, power) for power in range(-10, 11)),
    ],
)
def test_landmarks_when_instructions_round_correctly(name, x, result):
    assert apply(name, [x]).item() == result


@pytest.mark.parametrize("name", ["sin", "cos"])
def test_peaks_do_not_pass_one(name):
    near_peaks = with_neighbours(np.arange(1, 9) * math.pi / 2, 2**14).ravel()
    assert np.abs(apply(name, near_peaks)).max() == 1


@pytest.mark.parametrize(
    ("name", "x", "end"),
    [
        ("asin", 1, math.pi / 2),
        ("acos", -1, math.pi),
        *(("atan", x, math.pi / 2) for x in (8e6, 12.6e6, 14e6)),
    ],
)
def test_angles_do_not_pass_the_end_of_their_range(name, x, end):
    assert np.nanmax(apply(name, with_neighbours([x], 2**19).ravel())) == np.float32(end)


@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_angles_closest_to_a_multiple_of_half_pi(name):
    """There the reduction cancels most. Past the usual path, the closest are searched for."""
    usual = with_neighbours(np.arange(1, HUGE_ANGLE * 2 / math.pi + 100) * math.pi / 2, 1).ravel()
    huge = np.float32([x for exponent in range(-9, 105) for x in closest_to_half_pi(exponent)])
    case = next(case for case in CASES if case.name == name)
    assert accuracy.ulp_errors(case, [np.concatenate([usual, huge, -huge])]).max() <= case.bound


def closest_to_half_pi(exponent):
    """Floats n * 2^exponent, with n a denominator of the continued fraction of 2^exponent / (pi / 2)."""
    with mpmath.workprec(300):
        rest = mpmath.frac(mpmath.ldexp(2 / mpmath.pi, exponent))
        previous, current = 0, 1
        while current < 2**24:
            yield math.ldexp(current, exponent)
            previous, current = current, previous + int(1 / rest) * current
            rest = mpmath.frac(1 / rest)


def test_released_functions_that_no_formula_uses():
    x = load(0, Kind.FLOAT)
    exponent = exponentials.nearest_exponent(x)
    power = exponentials.exp2_of_parts(exponent, x - to_float(exponent))
    assert list(evaluate(power, [np.float32([-149, 3, 128])], None)) == [2.0**-149, 8, math.inf]
    finite, factor = (
        evaluate(part, [np.float32([1, 100])], None) for part in activations.exp_in_two_factors(x)
    )
    assert np.float64(finite) / factor == pytest.approx(np.exp([1, 100]), rel=1e-6)
