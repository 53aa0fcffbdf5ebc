"""What `opgen fuse` prints and writes."""

import json
import sys

import pytest
import torch

from opgen.cli.app import main

MODELS = """\
import torch
from torch import nn

class Gate(nn.Module):
    def forward(self, x):
        if x.dim() == 1 and x.sum() > 0:
            return x
        return x * x.tanh()

def good():
    print("loading")
    return Gate(), (torch.randn(4, 8),)

def branchy():
    return Gate(), (torch.randn(3),)

def no_inputs():
    return Gate()

def no_tuple():
    return Gate(), torch.randn(3)

def wrong_shape():
    return nn.Sequential(nn.Linear(4, 4)), (torch.randn(3, 5),)

def failing():
    open("weights.bin")
    return Gate(), ()

def nothing():
    return nn.Sequential(nn.Linear(4, 4), nn.ReLU()), (torch.randn(3, 4),)
"""


@pytest.fixture
def opgen(tmp_path, monkeypatch, capsys):
    (tmp_path / "toy_models.py").write_text(MODELS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", sys.dont_write_bytecode)
    monkeypatch.setenv("TORCH_DEVICE_BACKEND_AUTOLOAD", "0")
    monkeypatch.setattr("gc.set_threshold", lambda count: None)

    def run(*words):
        torch._dynamo.reset()
        monkeypatch.setattr(sys, "argv", ["opgen", *words])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    yield run
    sys.modules.pop("toy_models", None)


def test_it_writes_only_when_asked_and_only_once(opgen, tmp_path):
    status, out, _ = opgen("fuse", "toy_models:good")
    assert status == 0 and "modelled" in out and "x * x.tanh()" in out
    assert [path.name for path in tmp_path.iterdir()] == ["toy_models.py"]

    for is_new in (True, False):
        status, out, err = opgen("fuse", "toy_models:good", "--write", "--json")
        (found,) = json.loads(out)["operators"]
        assert status == 0 and "loading" in err
        assert (found["name"], found["is_new"], found["path"]) == (
            "tanh_mul",
            is_new,
            "op_specs/tanh_mul.yaml",
        )
        assert (found["launches_apart"], found["launches_fused"]) == (2, 1)
        assert found["sources"] == [f"{tmp_path / 'toy_models.py'}:8"]
    assert (tmp_path / "tests/test_tanh_mul.py").exists()
    assert opgen("check")[0] == 0


def test_a_model_with_nothing_to_fuse(opgen):
    assert opgen("fuse", "toy_models:nothing", "--write")[:2] == (
        0,
        "No two steps of this model can be fused.\n",
    )


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        ("branchy", "toy_models.py:6:9: the model cannot be captured: Detected data-dependent branching"),
        ("no_inputs", "toy_models.py:18:5: toy_models:no_inputs() returns Gate"),
        ("no_tuple", "toy_models.py:21:5: toy_models:no_tuple() returns (Gate, Tensor)"),
        (
            "wrong_shape",
            "toy_models.py:24:5: the model raises RuntimeError('a and b must have same reduction dim",
        ),
        ("failing", "toy_models.py:27:5: toy_models:failing() raises FileNotFoundError"),
        ("Gate", "toy_models:Gate is not a function"),
        ("missing", "cannot import toy_models:missing"),
    ],
)
def test_bad_input_gets_its_cause_and_line(opgen, tmp_path, function, expected):
    status, out, err = opgen("fuse", f"toy_models:{function}", "--write")
    assert (status, out) == (2, "")
    assert err.startswith(expected) and "Traceback" not in err
    assert [path.name for path in tmp_path.iterdir()] == ["toy_models.py"]
