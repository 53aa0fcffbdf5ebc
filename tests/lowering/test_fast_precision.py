"""`precision: fast`: each rough form's error, and where a formula may take one."""

import math

import numpy as np
import pytest
import torch
from support import float_accuracy as accuracy
from support.evaluate import evaluate
from support.float_cases import CASES, Case
from support.specs import plan, spec

from opgen.ir.program import Form, Loaded
from opgen.mathlib.floats import FLOAT_FUNCTIONS
from opgen.mathlib.floats.rough import ROUGH_FORMS
from opgen.schedule.workload import workload
from opgen.verify.accuracy import fast_tolerance, wrong_elements

TOLERANCE = 2.0**-13
QUOTIENTS = [Case("true_divide", torch.div, 0, scalars=(b,)) for b in (3.0, -0.1, 0.0, 1e-40, 3e38, math.inf)]
FORMS = [(case, form) for case in (*CASES, *QUOTIENTS) for form in ROUGH_FORMS.get(case.name, ())]


def wild_inputs(case, lanes):
    drawn = accuracy.random_inputs(case, np.random.default_rng(0), lanes)
    specials = [np.tile(values, 8) for values in accuracy.special_inputs(case)]
    return [np.concatenate(pair) for pair in zip(specials, drawn, strict=True)]


def test_every_rough_form_has_a_case():
    assert {case.name for case, _ in FORMS} == set(ROUGH_FORMS)


@pytest.mark.parametrize(("case", "form"), FORMS, ids=lambda each: getattr(each, "label", ""))
def test_rough_forms_keep_their_bounds(case, form):
    inputs = wild_inputs(case, 2**15)
    for options in ({}, {"perturb_seed": 1, "fused": True}):
        for measure, errors in accuracy.rough_errors(case, form, inputs, **options).items():
            lane = int(errors.argmax())
            assert errors[lane] <= getattr(form, measure), f"{measure}, at {[x[lane] for x in inputs]}"


def routines(formula, precision, dtype="float16"):
    text = spec("f(Tensor x, Tensor y) -> Tensor", formula, [dtype], precision=precision, backward="none")
    return plan(text)[0].kernels[0].specialisations[0].routine


def cycles(formula, precision):
    return sum(work.cycles for work in workload(routines(formula, precision)).values())


@pytest.mark.parametrize(
    ("formula", "reference"),
    [
        ("tanh(x) + y * 0", lambda x, y: x.tanh() + y * 0),
        ("sin(x) * cos(y)", lambda x, y: x.sin() * y.cos()),
        ("-3 * tanh(x) + tanh(y)", lambda x, y: -3 * x.tanh() + y.tanh()),
        ("erf(x) * y", lambda x, y: x.erf() * y),
        ("where(isposinf(y), erfc(x), expm1(x))", lambda x, y: x.erfc().where(y.isposinf(), x.expm1())),
    ],
)
def test_whole_formulas_are_shorter_and_within_tolerance(formula, reference):
    assert cycles(formula, "fast") < cycles(formula, "exact")
    rng = np.random.default_rng(1)
    x, y = (accuracy.mixed_floats(rng, 2**16) for _ in range(2))
    (root,) = routines(formula, "fast").program.planes
    got = evaluate(root, {Loaded(0, Form.FLOAT): x, Loaded(1, Form.FLOAT): y}, perturb_seed=2)
    expected = reference(torch.from_numpy(x).double(), torch.from_numpy(y).double()).float()
    torch.testing.assert_close(torch.from_numpy(got), expected, rtol=TOLERANCE, atol=2.0**-18, equal_nan=True)


@pytest.mark.parametrize(
    "formula",
    [
        "tanh(x) / y",
        "sin(x) * 1e4 + y",
        "exp2(x) - y",
        "floor(x / 3) + y",
        "where(tanh(x) > 0, x, y)",
        "tanh(x) + tanh(x) * y",
        "erf(x).half().float() * y",
    ],
)
def test_an_error_that_would_be_magnified_is_not_made(formula):
    assert routines(formula, "fast").program.planes == routines(formula, "exact").program.planes


@pytest.mark.parametrize("formula", ["tanh(x) * y", "sin(x) + cos(y)", "expm1(x) + y", "elu(x) + y"])
def test_float32_takes_no_absolute_error(formula):
    fast, exact = (routines(formula, precision, "float32") for precision in ("fast", "exact"))
    assert fast.program.planes == exact.program.planes


CALLED = [c for c in CASES if c.name in {*ROUGH_FORMS, "silu", "mish", "log2"} and c.tensors == 1]


@pytest.mark.parametrize("case", CALLED, ids=lambda case: case.label)
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_the_benchmarks_comparator_passes_each_function(case, dtype):
    """Its rule: a small mean and largest relative error, or else for each element by its size."""
    routine = routines(f"{case.name}({', '.join(['x', *map(str, case.scalars)])})", "fast", dtype)
    stored, drawn = getattr(torch, dtype), accuracy.mixed_floats(np.random.default_rng(0), 2**14)
    x = torch.from_numpy(drawn).to(stored).float().numpy()
    got = torch.from_numpy(evaluate(routine.program.planes[0], {Loaded(0, Form.FLOAT): x}, perturb_seed=1))
    true = accuracy.expected(case, [x]).to(stored).double()
    error, size = (got.to(stored) - true).abs()[true.isfinite()], true.abs()[true.isfinite()]
    relative, threshold = error / (size + 1e-7), fast_tolerance(stored).rtol
    if stored is torch.float32:
        assert relative.mean() < threshold and relative.max() < 10 * threshold
    else:
        assert torch.where(size < threshold / 2, error <= 2.0**-16, relative < 10 * threshold).all()


def test_a_gradient_may_yet_be_summed_so_it_takes_no_rough_form():
    backward = [
        plan(spec("f(Tensor x) -> Tensor", "exp2(x)", precision=precision))[0].kernels[1].instances[0]
        for precision in ("fast", "exact")
    ]
    assert backward[0].routine.program.planes == backward[1].routine.program.planes


@pytest.mark.parametrize(("case", "form"), FORMS, ids=lambda each: getattr(each, "label", ""))
def test_no_rough_form_is_longer(case, form):
    exact = {"true_divide": lambda a, b: a / b, **FLOAT_FUNCTIONS}
    assert accuracy.usual_cost(case, {case.name: form.function}) <= accuracy.usual_cost(case, exact)


@pytest.mark.parametrize(("error", "is_wrong"), [(0.9 * TOLERANCE, False), (1.1 * TOLERANCE, True)])
def test_one_element_beyond_the_tolerance_is_wrong(error, is_wrong):
    true = torch.ones(1000)
    got = true.clone()
    got[7] += error
    wrong = wrong_elements(got, true, true.double, list, fast_tolerance(torch.float32))
    assert wrong.nonzero().flatten().tolist() == [7] * is_wrong
