"""Operators of several launches, and gradients."""

import sys
from pathlib import Path

import pytest
from support.specs import spec

from opgen.chips import find_soc
from opgen.sim import process
from opgen.sim.cann_build import build_operators

# A reshape that copies, and a write that other cores would still read.
TURN = spec(
    "turn(Tensor(a!) x) -> Tensor",
    "before = x.t().flatten()[::3] * 2\nx.copy_(x.t() + 1)\nreturn before",
    ["float32"],
    shapes={"x": ["N", "N"]},
)
WEIGH = spec("weigh(Tensor x, Tensor weight) -> Tensor", "x * weight", ["float32"])
FURTHER = {
    "twice": spec("twice(Tensor x) -> Tensor", "x.sum(0).amax(0)", ["float32"]),
    "dropped": spec("dropped(Tensor x, Tensor y) -> Tensor", "(x // y)[1:]", ["int32"]),
    "swap": spec(
        "swap(Tensor(a!) x) -> ()",
        "x.copy_(x.t().clone())",
        ["int64", "bool", "float16"],
        shapes={"x": ["N", "N"]},
    ),
    "pair": spec(
        "pair(Tensor x, Tensor? y=None) -> (Tensor, Tensor, Tensor)",
        "return x * x, x > 0, x * 3 if y is None else x * y",
        ["float16"],
    ),
    "overlap": spec(
        "overlap(Tensor x) -> (Tensor, Tensor)",
        "return x[1:] - x[:-1], x.t().flatten()[2:] * 2",
        ["bfloat16"],
    ),
}


@pytest.fixture(scope="module")
def exported(shared_project):
    shared_project.add(turn=TURN, weigh=WEIGH).opgen("export", "--out", "ops", "--with-gradient")
    return shared_project


def test_steps_and_a_gradient_agree_with_pytorch(exported):
    for name in ("turn", "weigh_grad"):
        output = exported.opgen("test", "--exported", f"ops/{name}")
        assert f"ok      {name} (exported, vector)" in output and "refused" not in output


def test_calls_by_hand(exported):
    soc, names = find_soc("ascend910b"), ("turn", "weigh_grad")
    libraries = build_operators([(exported.root / "ops" / name, "aicore") for name in names], soc)
    env = {name.upper(): str(library) for name, library in zip(names, libraries, strict=True)}
    script = Path(__file__).with_name("on_device") / "steps.py"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--noconftest", str(script)]
    assert process.run(command, soc=soc, python_path=[], env=env) == 0


@pytest.mark.parametrize("soc", ["ascend910b", "ascend950"])
def test_further_operators(project, exhaustive, soc):
    if not exhaustive:
        pytest.skip("needs --exhaustive")
    output = project.add(**FURTHER).opgen("export", "--out", "ops", "--soc", soc, "--with-gradient", "--test")
    assert "8 passed, 0 failed" in output and "refused" not in output


def test_a_missing_barrier_is_found(project, exhaustive):
    if not exhaustive:
        pytest.skip("needs --exhaustive")
    project.add(weigh=WEIGH).opgen("export", "--out", "ops", "--with-gradient")
    header = project.root / "ops/weigh_grad/op_kernel/_common/registry/turns.h"
    header.write_text(header.read_text().replace("schedule.waits || ", ""))
    assert "FAILED  weigh_grad" in project.opgen("test", "--exported", "ops/weigh_grad", status=1)
