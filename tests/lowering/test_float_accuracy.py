"""Every float function against its float64 reference."""

import dataclasses
import itertools

import numpy as np
import pytest
import torch
from support import float_accuracy as accuracy
from support.evaluate import evaluate
from support.float_cases import CASES

from opgen.ir.instructions import Kind
from opgen.ir.values import constant, load, parameter
from opgen.mathlib.floats import FAST_FLOAT_FUNCTIONS, FLOAT_FUNCTIONS, SHORT_FLOAT_FUNCTIONS

LANES = 2**17

# PyTorch's own kernels disagree on the sign of these zeros, or give rounding noise in their place.
UNSPECIFIED_ZEROS = ("fmax", "fmin", "lerp", "sinc")


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.label)


def wild_inputs(case, seed):
    drawn = accuracy.random_inputs(case, np.random.default_rng(seed), LANES)
    # Repeated, so that each special value meets each perturbation.
    specials = [np.tile(lanes, 64 // case.tensors**3) for lanes in accuracy.special_inputs(case)]
    return [np.concatenate(pair) for pair in zip(specials, drawn, strict=True)]


def assert_within(bound, case, inputs, dtype, **options):
    errors = accuracy.ulp_errors(case, inputs, dtype, **options)
    lane = int(errors.argmax())
    assert errors[lane] <= bound, f"at {[float(x[lane]) for x in inputs]}"


def assert_close(case, inputs, **options):
    covered = accuracy.in_domain(case, inputs)
    actual = accuracy.computed(case, inputs, **options).float()[covered]
    torch.testing.assert_close(actual, accuracy.expected(case, inputs).float()[covered], equal_nan=True)


def test_every_function_has_a_case():
    assert {case.name for case in CASES} == set(FLOAT_FUNCTIONS)


@each(CASES)
def test_float32_is_within_its_bound(case):
    assert_within(case.bound, case, wild_inputs(case, seed=1), torch.float32)


@each(CASES)
@pytest.mark.parametrize("dtype", accuracy.HALVES, ids=str)
def test_every_half_value_is_within_one_ulp(case, dtype):
    assert_within(1, case, accuracy.half_inputs(case, dtype, np.random.default_rng(2)), dtype)


@each([case for case in CASES if accuracy.has_compounds(case)])
def test_float32_is_within_its_bound_when_products_are_not_rounded(case):
    inputs = [lanes[: LANES // 4] for lanes in wild_inputs(case, seed=8)]
    assert_within(case.bound, case, inputs, torch.float32, fused=True)


@each([case for case in CASES if case.name in SHORT_FLOAT_FUNCTIONS])
@pytest.mark.parametrize("dtype", accuracy.HALVES, ids=str)
def test_short_forms_are_within_one_ulp_of_every_half_value(case, dtype):
    inputs = accuracy.half_inputs(case, dtype, np.random.default_rng(2))
    assert_within(1, case, inputs, dtype, functions=SHORT_FLOAT_FUNCTIONS)


@each([case for case in CASES if case.name in SHORT_FLOAT_FUNCTIONS])
def test_short_forms_are_close_on_intermediates_that_a_half_could_hold(case):
    (x,) = wild_inputs(case, seed=9)
    held = x[np.isinf(x) | ~(x > torch.finfo(torch.bfloat16).max)]
    assert_close(case, [held], perturb_seed=10, functions=SHORT_FLOAT_FUNCTIONS)


def test_short_gelu_keeps_the_sign_of_subnormals_when_div_is_one_ulp_off():
    case, x = next(case for case in CASES if case.name == "gelu"), np.float32([1e-45, 3e-45] * 64)
    assert accuracy.computed(case, [x], perturb_seed=0, functions=SHORT_FLOAT_FUNCTIONS).min() >= 0


# lerp has no inexact instruction, and its cancellation fails assert_close in any float32 arithmetic.
@each([case for case in CASES if case.name != "lerp"])
def test_close_when_inexact_instructions_are_one_ulp_off(case):
    assert_close(case, wild_inputs(case, seed=3), perturb_seed=4)


@each([case for case in CASES if case.name in FAST_FLOAT_FUNCTIONS])
@pytest.mark.parametrize("perturb_seed", [None, 5])
def test_fast_forms_are_close(case, perturb_seed):
    assert_close(case, wild_inputs(case, seed=6), perturb_seed=perturb_seed, functions=FAST_FLOAT_FUNCTIONS)


@each([case for case in CASES if case.name not in UNSPECIFIED_ZEROS and not case.name.endswith("_slope")])
def test_special_values_give_pytorchs_zeros_infinities_and_nans(case):
    inputs = accuracy.special_inputs(case)
    actual, true = accuracy.computed(case, inputs).float(), accuracy.expected(case, inputs).float()
    if case.name == "logsigmoid":
        true = case.reference(torch.from_numpy(inputs[0]))  # in float32 it underflows to +0
    covered = accuracy.in_domain(case, inputs)
    compared = covered & (~true.isfinite() | ~actual.isfinite() | ((true == 0) & (actual == 0)))
    arguments = np.stack(inputs, axis=1)[compared.numpy()].tolist()
    results = zip(arguments, actual[compared].tolist(), true[compared].tolist(), strict=True)
    assert [result for result in results if repr(result[1]) != repr(result[2])] == []


@each([case for case in CASES if case.scalars])
def test_run_time_scalars_give_the_bits_that_constants_do(case):
    inputs = wild_inputs(case, seed=7)
    at_run_time = accuracy.computed(case, inputs, at_run_time=True)
    torch.testing.assert_close(at_run_time, accuracy.computed(case, inputs), rtol=0, atol=0, equal_nan=True)


@each([case for case in CASES if not case.scalars])
def test_any_argument_may_be_uniform(case):
    function = FLOAT_FUNCTIONS[case.name]
    loads = [load(index, Kind.FLOAT) for index in range(case.tensors)]
    numbers = (0.0, -0.75, 11.0, -1e30, np.inf, np.nan)
    for position, number in itertools.product(range(case.tensors), numbers):
        inputs = [accuracy.SPECIALS] * case.tensors
        inputs[position] = np.full_like(accuracy.SPECIALS, number)
        from_tensors = evaluate(function(*loads), inputs)
        for uniform in (constant(number), parameter(position, Kind.FLOAT)):
            lanes = evaluate(function(*loads[:position], uniform, *loads[position + 1 :]), inputs)
            np.testing.assert_array_equal(np.broadcast_to(lanes, from_tensors.shape), from_tensors)


@pytest.mark.parametrize("eps", [-1.0, 0.0, 0.25, 0.6])
def test_logit_with_an_odd_eps_follows_pytorch(eps):
    case = next(case for case in CASES if case.name == "logit_eps")
    case = dataclasses.replace(case, scalars=(eps,), reference=torch.logit)
    assert_close(case, accuracy.special_inputs(case))
