"""Div, Sqrt, Exp and Ln in register loops keep subnormals, though their instructions flush them."""

import numpy as np
import pytest
import torch
from support import float_accuracy as accuracy
from support.evaluate import INEXACT, MEANINGS, evaluate, instruction_count
from support.float_cases import CASES
from support.specs import plan, spec

from opgen.chips import DAV_3510
from opgen.ir.instructions import Kind
from opgen.ir.values import exp, load, log, maximum, parameter, sqrt
from opgen.mathlib.floats import FLOAT_FUNCTIONS, TORCH_FLOAT_FUNCTIONS
from opgen.passes.lowering.register_math import for_registers
from opgen.passes.multiply_adds import with_multiply_adds
from opgen.schedule.general.kernels import general_kernels
from opgen.schedule.names import OperatorNames
from opgen.schedule.planner import plan_kernel
from opgen.schedule.scopes import Definitions

X, Y = (load(at, Kind.FLOAT) for at in range(2))
TINY = np.float32(2.0**-126)


def planned(value):
    return for_registers(accuracy.program(value)).planes[0]


def _flushed(x):
    x = x.astype(np.float32)
    return np.where(abs(x) < TINY, x * 0, x)


@pytest.fixture
def flushing(monkeypatch):
    for op in INEXACT:
        plain = MEANINGS[op]
        monkeypatch.setitem(MEANINGS, op, lambda *xs, plain=plain: _flushed(plain(*map(_flushed, xs))))


@pytest.mark.parametrize("perturb_seed", [None, 1])
def test_division_is_correctly_rounded_but_beside_a_tie(flushing, perturb_seed):
    rng = np.random.default_rng(0)
    specials = np.meshgrid(accuracy.SPECIALS, accuracy.SPECIALS)
    a, b = (np.concatenate([each.ravel(), accuracy.mixed_floats(rng, 2**17)]) for each in specials)
    got = evaluate(planned(X / Y), [a, b], perturb_seed)
    with np.errstate(all="ignore"):
        true, wide = a / b, a.astype(np.float64) / b
        is_near_tie = abs(abs(wide - true) / np.spacing(abs(true)) - 0.5) < 2.0**-20
    is_tiny = ((abs(a) < 2.0**-100) | (abs(true) < TINY)) & (a != 0)
    loose = is_tiny | is_near_tie
    usual = ~loose & ~np.isnan(true) & ~(abs(true) == np.finfo(np.float32).max)
    np.testing.assert_array_equal(got[usual].view(np.int32), true[usual].view(np.int32))
    np.testing.assert_array_equal(np.isnan(got), np.isnan(true))
    np.testing.assert_allclose(got[loose], true[loose], rtol=2.0**-22, atol=2.0**-149)


def test_what_follows_from_a_scalar_divisor_is_left_to_the_host():
    assert instruction_count(planned(X / parameter(1, Kind.FLOAT))) == 7


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.label)
def test_functions_keep_their_bounds(flushing, case):
    drawn = accuracy.random_inputs(case, np.random.default_rng(0), 2**13)
    inputs = [np.concatenate(pair) for pair in zip(accuracy.special_inputs(case), drawn, strict=True)]
    exact = planned(accuracy.graph(case))
    usual = planned(accuracy.graph(case, FLOAT_FUNCTIONS | TORCH_FLOAT_FUNCTIONS))
    for form, is_usual in ((exact, False), (with_multiply_adds(accuracy.program(usual)).planes[0], True)):
        own = {case.name: lambda *_, form=form: form}
        errors = accuracy.ulp_errors(case, inputs, torch.float32, is_usual, functions=own)
        assert errors.max() <= case.bound, (is_usual, [x[errors.argmax()] for x in inputs])


def test_a_product_that_only_a_sum_reads_is_fused():
    def count(value):
        return instruction_count(*with_multiply_adds(accuracy.program(value)).planes)

    assert count(X * Y + 1) == count(X - Y * 3) == 1
    assert count(X * Y + abs(X * Y)) == count(X * X - Y * Y) == 3


@pytest.mark.parametrize("value", [exp(X) + 1, exp(maximum(X, -80)), log(abs(X) + 1), sqrt(X * X + 1e-6)])
def test_no_guard_where_no_subnormal_counts(value):
    assert instruction_count(planned(value)) == instruction_count(value)


def test_two_kernels_of_one_call_mean_the_same_by_a_scalars_name():
    """Each derives three from the divisor, and first reads them in an order of its own."""
    operator = plan(spec("f(Tensor x, float c) -> Tensor", "x.var(-1, correction=c)", ["float32"]))[
        0
    ].operator
    kernel = plan_kernel(operator, DAV_3510)
    siblings = [*general_kernels(kernel, OperatorNames(operator), Definitions()).values()]
    assert any(len(built) == 2 for built in siblings)
    for built in siblings:
        fields = {(var.name, value) for each in built for value, var in each.scalars.fields.items()}
        assert len(dict(fields)) == len(fields) >= 3
