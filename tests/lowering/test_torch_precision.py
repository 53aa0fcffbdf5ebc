"""The default precision: no element is further off than 4 ulp, or than CPU PyTorch is."""

import itertools
from functools import partial

import numpy as np
import pytest
import torch
from support import float_accuracy as accuracy
from support.float_cases import CASES
from support.specs import plan, spec
from torch.nn import functional

from opgen.mathlib.floats import TORCH_FLOAT_FUNCTIONS
from opgen.mathlib.floats.rough import ROUGH_FORMS, ROUGH_IN_HALVES
from opgen.schedule.workload import workload

OWN = [case for case in CASES if case.name in TORCH_FLOAT_FUNCTIONS]
IN_PYTORCH = {
    "gelu": functional.gelu,
    "gelu_tanh": partial(functional.gelu, approximate="tanh"),
    "silu": functional.silu,
    "mish": functional.mish,
}
EDGES = (-110, -89, -87, -20, -10, -6, -5, -4, -3, -2, -1, -0.5, 0, 0.5, 1, 2, 4, 20)


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.label)


def errors(case, x, dtype=torch.float32, functions=TORCH_FLOAT_FUNCTIONS, **options):
    return accuracy.ulp_errors(case, [x], dtype, functions=functions, **options)


@each(OWN)
@pytest.mark.parametrize("fused", [False, True])
def test_float32_is_within_its_bound(case, fused):
    x = np.concatenate([accuracy.SPECIALS, accuracy.mixed_floats(np.random.default_rng(0), 2**17)])
    found = errors(case, x, beyond_pytorch=True, fused=fused)
    assert found.max() <= case.bound, x[found.argmax()]


@each([case for case in OWN if case.name in IN_PYTORCH])
def test_no_stretch_is_worse_than_in_pytorch(case):
    for low, high in itertools.pairwise(EDGES):
        x = torch.linspace(low, high, 2**13)
        true, ours = (
            case.reference(x.double()),
            accuracy.computed(case, [x.numpy()], functions=TORCH_FLOAT_FUNCTIONS),
        )
        pytorchs = (IN_PYTORCH[case.name](x) - true).abs().max()
        beyond_4_ulp = errors(case, x.numpy()) > case.bound
        assert ((ours - true).abs() * beyond_4_ulp).max() <= pytorchs, (low, high)


@each(OWN)
def test_zeros_infinities_and_nans_are_those_of_the_exact_form(case):
    x = [np.float32([0, -0.0, np.inf, -np.inf, np.nan, 3.4028235e38])]
    ours = accuracy.computed(case, x, functions=TORCH_FLOAT_FUNCTIONS)
    assert repr(ours.tolist()) == repr(accuracy.computed(case, x).tolist())


@each([case for case in CASES if case.name in ROUGH_IN_HALVES])
@pytest.mark.parametrize("dtype", accuracy.HALVES, ids=str)
def test_the_forms_for_16_bits_add_a_tenth_of_an_ulp_to_the_rounding(case, dtype):
    (x,), (form,) = accuracy.half_inputs(case, dtype, None), ROUGH_FORMS[case.name]
    assert errors(case, x, dtype, {case.name: form.function}, beyond_pytorch=True).max() <= 0.6


def cycles(formula, dtype, **keys):
    text = spec("f(Tensor x, Tensor y) -> Tensor", formula, [dtype], backward="none", **keys)
    kernel = plan(text)[0].kernels[0]
    special = (kernel.specialisations or kernel.row_specialisations)[0]
    return sum(work.cycles for work in workload(special.routine).values())


@pytest.mark.parametrize(
    ("formula", "is_shorter"),
    [
        ("gelu(x) * y", True),
        ("(gelu(x.float()) * y).to(x.dtype)", True),
        ("gelu(x.chunk(2, -1)[0]) * y", True),
        ("gelu(x) - y", False),
        ("gelu(x).float() * y", False),
        ("(gelu(x) * y).sum(-1)", False),
    ],
)
def test_only_a_16_bit_result_takes_the_form_for_16_bits(formula, is_shorter):
    def cost(dtype):
        return cycles(formula, dtype) - cycles(formula.replace("gelu", "exp"), dtype)

    assert (cost("bfloat16") < cost("float32")) == is_shorter


def test_the_exact_forms_are_asked_for():
    assert cycles("gelu(x) * y", "float32", precision="exact") > 2 * cycles("gelu(x) * y", "float32")
