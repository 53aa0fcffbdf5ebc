"""A module's operator computes what the module does, with whatever members it is given."""

import copy

import pytest
import torch
import torch.nn.functional as F
from importers.in_python import run_formula
from torch import nn

from opgen.errors import UsageError
from opgen.frontend.analyse import analyse
from opgen.importers.from_torch import from_torch
from opgen.project.scaffold import NewOperator, loaded, spec_text
from opgen.verify.reference import reference_function


class Norm(nn.Module):
    def __init__(self, hidden_size, eps=1e-6):
        super().__init__()
        self.weight, self.variance_epsilon, self.unread = nn.Parameter(torch.randn(hidden_size)), eps, 3

    def forward(self, x, gate=None, **kwargs):
        x = x if gate is None else x * F.silu(gate)
        return self.weight * x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + self.variance_epsilon)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(Norm(6), nn.Dropout(0.5), nn.LeakyReLU(0.2, inplace=True), Norm(6, 0.1))
        self.layers[3].weight = self.layers[0].weight
        self.register_buffer("keep", torch.arange(6) > 1)
        self.register_buffer("unread", torch.ones(9))
        self.x, self.steps, self.finish = torch.randn(2), 2, self._scaled

    def _scaled(self, x):
        return x * self.x[0] + self.x[1]

    def forward(self, x):
        for _ in range(self.steps):
            x = self.layers(x)
        return self.finish(torch.where(self.keep, x, 0))


class Channels(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.gain, self.scale = nn.Parameter(torch.randn(channels)), channels**-0.5

    def forward(self, x):
        return x * self.gain[:, None, None] * self.scale


class Repeats(nn.Module):
    def __init__(self, num_steps):
        super().__init__()
        self.num_steps = num_steps

    def forward(self, x):
        return sum(x.sin() for _ in range(self.num_steps))


class Counts(nn.Module):
    def __init__(self, config=None):
        super().__init__()
        self.register_buffer("total", torch.zeros(1))

    def forward(self, x):
        self.total += x.sum()
        return x


block = Block()


def traced(target, root, **given):
    new = from_torch(target if ":" in target else f"{__name__}:{target}", NewOperator("op", **given), root)
    analyse(spec := loaded("op", spec_text(new)))
    return new, spec


ROWS = ("...", "H")


@pytest.mark.parametrize(
    ("target", "arguments", "shapes"),
    [
        (
            "Norm",
            "Tensor x, Tensor weight, Tensor? gate=None, float variance_epsilon=1e-06",
            {"x": ROWS, "weight": ("H",), "gate": ROWS},
        ),
        (
            "block.layers.3",
            "Tensor x, Tensor weight, Tensor? gate=None, float variance_epsilon=0.1",
            {"x": ROWS, "weight": ("H",), "gate": ROWS},
        ),
        ("Channels", "Tensor x, Tensor gain, float scale", {"x": ("N", "H", "..."), "gain": ("H",)}),
        (
            "torch.nn:LayerNorm((3, 5), bias=False)",
            "Tensor input, Tensor weight, int[] normalized_shape=[3, 5], float eps=1e-05",
            {"input": ("...", "normalized_shape"), "weight": ("normalized_shape",)},
        ),
        (
            "torch.nn:RMSNorm",
            "Tensor x, Tensor weight, int[] normalized_shape, float? eps=None",
            {"x": ("...", "normalized_shape"), "weight": ("normalized_shape",)},
        ),
        (
            "torch.nn:Linear",
            "Tensor input, Tensor weight, Tensor bias",
            {"input": ROWS, "weight": ("K", "H"), "bias": ("K",)},
        ),
        ("torch.nn:GELU", 'Tensor input, str approximate="none"', {}),
        ("torch.nn:Softmax(dim=-1)", "Tensor input, int dim=-1", {}),
    ],
)
def test_the_schema_and_the_shapes(target, arguments, shapes, tmp_path):
    new, _ = traced(target, tmp_path)
    assert (new.schema, new.shapes, new.notes) == (f"op({arguments}) -> Tensor", shapes, ())


def test_nested_members_and_the_module_as_the_reference(tmp_path):
    before = copy.deepcopy(block.state_dict())
    new, spec = traced("block", tmp_path)
    changed = copy.deepcopy(block).eval()
    changed.layers[0].weight.data.normal_()
    changed.layers[2].negative_slope, changed.x, changed.keep = 0.7, torch.randn(2), ~block.keep
    call = {
        "x": torch.randn(4, 6),
        "keep": changed.keep,
        "own_x": changed.x,
        "layers_0_weight": changed.layers[0].weight,
        "layers_0_variance_epsilon": 1e-6,
        "layers_2_negative_slope": 0.7,
        "layers_3_variance_epsilon": 0.1,
    }
    assert [argument.name for argument in spec.schema.arguments] == list(call)
    assert (new.shapes["own_x"], [dtype.value for dtype in spec.arg_dtypes["keep"]]) == (("2",), ["bool"])
    torch.testing.assert_close(run_formula(spec.compute, call), changed(call["x"]))
    torch.testing.assert_close(reference_function(spec)(*call.values()), changed(call["x"]))
    assert "steps=2" in new.notes[0] and "after eval()" in new.notes[1]
    torch.testing.assert_close(block.state_dict(), before)
    assert block.training and block.layers[2].inplace


def test_a_schema_chooses_the_arguments(tmp_path):
    _, spec = traced("Norm(5, eps=0.5)", tmp_path, schema="(Tensor rows, *, Tensor weight) -> Tensor")
    norm, rows = Norm(7, 0.5), torch.randn(2, 7)
    torch.testing.assert_close(run_formula(spec.compute, {"rows": rows, "weight": norm.weight}), norm(rows))
    torch.testing.assert_close(reference_function(spec)(rows, weight=norm.weight), norm(rows))


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("torch.nn:Threshold", "its constructor needs 'threshold'. Give the arguments"),
        ("Repeats", "its formula depends on the sizes"),
        ("Norm(-1)", r"cannot import .*Norm\(-1\): RuntimeError"),
        ("block.layers.9", "IndexError"),
        ("Norm(2 + 2)", "takes MODULE:"),
        ("Counts", r"test_modules.py:\d+:\d+: '\+=' writes an argument"),
    ],
)
def test_a_refusal(target, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        traced(target, tmp_path)
