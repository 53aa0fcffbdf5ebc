"""The specs that `opgen fuse` finds. Nothing is built: test_example.py runs some."""

import pytest
import torch
import torch.nn.functional as F
from support.specs import REPOSITORY, plan
from torch import nn

from opgen.chips import find_soc
from opgen.emit.formulas import formula_of
from opgen.fuse.capture import graph_of
from opgen.fuse.findings import findings
from opgen.runtime.fusing import graphs_in
from opgen.runtime.graph_terms import quiet_refusals


def survey(model, *inputs, known=()):
    torch._dynamo.reset()
    with quiet_refusals():
        found = findings(list(graphs_in(graph_of(model, inputs))), find_soc("ascend910b"), known)
    return {each.spec.name: each for each in found}


class ToyRMSNorm(nn.Module):
    def __init__(self, width, eps):
        super().__init__()
        self.gain, self.eps = nn.Parameter(torch.rand(width)), eps

    def forward(self, x):
        h = x.float()
        variance = h.pow(2).mean(-1, keepdim=True)
        return (1 + self.gain) * (h * torch.rsqrt(variance + self.eps)).to(x.dtype)


class ToyLayer(nn.Module):
    def __init__(self, eps):
        super().__init__()
        self.norm, self.both, self.down = ToyRMSNorm(96, eps), nn.Linear(96, 400), nn.Linear(200, 96)

    def forward(self, x):
        gate, up = self.both(self.norm(x)).chunk(2, -1)
        return x + self.down(F.silu(gate) * up)


class ToyModel(nn.Sequential):
    def __init__(self):
        super().__init__(ToyLayer(1e-5), ToyLayer(1e-5), ToyLayer(1e-6), ToyRMSNorm(96, 1e-6))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_repeated_regions_merge_and_are_ranked(dtype):
    found = survey(ToyModel().to(dtype), torch.randn(4, 300, 96, dtype=dtype))
    casts = 2 * (dtype is torch.bfloat16)
    assert [(name, f.places, f.apart.launches, f.fused.launches) for name, f in found.items()] == [
        ("add_rms_norm", 3, 3 * (8 + casts), 3),
        ("rms_norm", 1, 7 + casts, 1),
        ("silu_mul", 3, 6, 3),
    ]
    saved = [each.saved_microseconds for each in found.values()]
    assert saved == sorted(saved, reverse=True) and saved[-1] > 0
    norm = found["add_rms_norm"].spec
    assert (
        str(norm.schema)
        == "add_rms_norm(Tensor x, Tensor down, Tensor gain, float eps=1e-05) -> (Tensor, Tensor)"
    )
    assert norm.patterns == {"x": ("...", "H"), "down": ("...", "H"), "gain": ("H",)}
    assert "float" not in norm.formula
    gate = found["silu_mul"].spec
    assert (gate.formula, gate.patterns) == (
        "gate, up = x.chunk(2, -1)\nreturn F.silu(gate) * up",
        {"x": ("...", "2*H")},
    )


def test_an_operator_of_the_project_is_not_proposed_again():
    known = plan((REPOSITORY / "op_specs/rows/swiglu.yaml").read_text())
    found = survey(ToyModel(), torch.randn(2, 5, 96), known=known)
    assert {name: each.new is not None for name, each in found.items()} == {
        "add_rms_norm": True,
        "rms_norm": True,
        "swiglu": False,
    }


def normed_heads(q, cos):
    q = F.normalize(q, dim=-1).transpose(1, 2)
    return q * cos + torch.cat((-q[..., 8:], q[..., :8]), -1)


def interleaved(q, cos):
    first, rest = q[:, :, :, :8], q[:, :, :, 8:]
    turned = torch.stack((-first[:, :, :, 1::2], first[:, :, :, ::2]), -1).flatten(-2)
    return torch.cat((turned * cos + first, rest), -1)


def rounding_error(x, y):
    scaled = x.float() * y.float()
    return (scaled - scaled.to(x.dtype).float()).to(x.dtype)


def routing(logits, bias):
    weights, experts = (logits + bias).softmax(-1).topk(2, dim=-1)
    return weights / weights.sum(-1, keepdim=True), experts


def in_place(x, y):
    h = x * y
    h += 3
    return F.relu(h, inplace=True)


def grouped(x, y):
    groups = (x + y).view(x.size(0), x.size(1), -1, 8)
    return (groups / groups.abs().amax(-1, keepdim=True)).view(x.shape)


@pytest.mark.parametrize(
    ("function", "shapes", "dtype"),
    [
        (normed_heads, lambda b, t: [(b, t, 4, 16), (1, 1, t, 16)], torch.float32),
        (interleaved, lambda b, t: [(b, t, 4, 24), (b, t, 1, 8)], torch.float32),
        (rounding_error, lambda b, t: [(b, t, 16)] * 2, torch.bfloat16),
        (routing, lambda b, t: [(b * t, 16), (16,)], torch.float32),
        (in_place, lambda b, t: [(b, t), (b, t)], torch.float32),
        (grouped, lambda b, t: [(b, t, 32)] * 2, torch.float32),
    ],
)
def test_a_spec_computes_the_function_at_other_sizes(function, shapes, dtype):
    torch.manual_seed(0)
    (found,) = survey(function, *(torch.randn(shape).to(dtype) for shape in shapes(2, 7))).values()
    formula, tensors = formula_of(found.spec), [torch.randn(shape).to(dtype) for shape in shapes(5, 3)]
    arguments = dict(zip(formula.dtypes, tensors, strict=True))
    assert formula.accepts(**arguments)
    expected = function(*tensors)
    expected = expected if isinstance(expected, tuple) else (expected,)
    results = sorted(formula.compute(**arguments), key=lambda each: not each.is_floating_point())
    for ours, theirs in zip(results, expected, strict=True):
        assert theirs.any()
        torch.testing.assert_close(ours.reshape(theirs.shape), theirs, rtol=0, atol=0)


def test_shapes_that_depend_on_values_are_left_alone():
    found = survey(lambda x, y: (x[x.exp() > 2] * 2).sin() * y.item() + 1, torch.randn(4, 8), torch.ones(()))
    assert [each.spec.formula for each in found.values()] == ["x.exp() > 2"]


def test_a_region_ends_at_products_effects_and_what_no_formula_says():
    def function(x, w, cache):
        h = (x.exp() + 1) @ w
        h = torch.special.bessel_j0(h.sin() * h)
        h = h.tanh() - h
        cache.copy_(h)
        return (h + cache).relu()

    found = survey(function, torch.randn(4, 8), torch.randn(8, 8), torch.randn(4, 8))
    assert sorted(found) == ["add_relu", "exp_add", "sin_mul", "tanh_sub"]
