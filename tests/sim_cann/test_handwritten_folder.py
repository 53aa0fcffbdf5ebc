"""`opgen test --exported FOLDER --reference ...`, on a folder that opgen did not write."""

import json
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from opgen.errors import UsageError
from opgen.sim.cann_definition import Attribute, Definition, Parameter
from opgen.verify.exported.handwritten_cases import Cases, dtype_rows
from opgen.verify.exported.handwritten_reference import find_reference
from opgen.verify.exported.handwritten_request import Request

OPERATORS = Path(__file__).with_name("operators")
FOLDER = ["--exported", str(OPERATORS / "scaled_sin"), "-DMAX_RANK=4", "--set", "gain=2", "--range=-9:9"]
RIGHT = ["--reference", "gain * sin(x) + offset"]


def opgen_test(folder, *words):
    command = [sys.executable, "-m", "opgen", "test", *words, "--json"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert "Traceback" not in done.stderr, done.stderr
    (result,) = json.loads(done.stdout)["operators"]
    return done.returncode, result


def test_a_right_operator_passes_in_each_dtype_that_torch_has(tmp_path):
    (tmp_path / "mine.py").write_text("def wave(x, shift, *, gain):\n    return gain * x.sin() + shift\n")
    words = ["--reference", "mine:wave", "--set", "offset=[0]", "--set", "gain=0.5"]
    status, result = opgen_test(tmp_path, *FOLDER, *words)
    assert (status, result["status"], result["passed"]) == (0, "passed", 2 * 2 * 10), result


def test_a_wrong_result_is_shrunk_and_can_be_repeated(tmp_path):
    words = ["--reference", "gain * sin(x) + offset * (x < 8)", "--shape=9x31,offset=1", "--range=offset=1:2"]
    status, result = opgen_test(tmp_path, *FOLDER, *words)
    assert (status, result["status"], result["passed"]) == (1, "failed", 0)
    assert result["smallest_input"][0].startswith("x = float")
    assert "[1, 1]" in result["smallest_input"][0]
    status, again = opgen_test(tmp_path, *shlex.split(result["repeat"])[2:])
    assert (status, again["failures"]) == (1, [result["message"]])


def test_a_broken_rule_and_a_refusal_fail(tmp_path):
    shapes = [f"--shape={shape},offset=1" for shape in ("64", "1x1x1x1x8", "60")]
    status, result = opgen_test(tmp_path, *FOLDER, *RIGHT, *shapes, "--dtype", "float32", "-DROUNDS_UP")
    assert (status, result["passed"]) == (1, 3)
    assert all("x has over 4 dimensions" in failure for failure in result["failures"][:3])
    assert all("scaled_sin.cpp:34: simulator fault [gm-bounds]" in each for each in result["failures"][3:])
    assert len(result["failures"]) == 6


def test_a_wrong_cast_mode_is_a_fault_where_it_runs(load, fault_of):
    operator = load("scaled_sin", defines=["MAX_RANK=4"])
    x = torch.ones(8)
    assert "[cast-mode]" in fault_of(operator, x, x, attributes={"gain": 0.0}, outputs=[torch.ones(8)])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([*FOLDER, "--reference", "torch.sin"], "a formula has: x, offset, gain"),
        ([*FOLDER, *RIGHT, "--dtype", "int8"], "'x' may be float32, float16, and not int8"),
        (FOLDER[:2], "A hand-written folder needs --reference"),
        (["--exported", str(OPERATORS), *RIGHT], "is no operator folder"),
    ],
)
def test_a_reference_that_is_missing_or_does_not_fit(tmp_path, words, message):
    status, result = opgen_test(tmp_path, *words)
    assert (status, result["status"]) == (2, "error")
    assert message in result["message"]


DEFINITION = Definition(
    "Op",
    [Parameter("x", True, ["DT_UINT16", "DT_COMPLEX64"]), Parameter("bias", False, ["DT_INT8", "DT_DOUBLE"])],
    [Parameter("y", True, ["DT_FLOAT", "DT_FLOAT"])],
    [Attribute("axes", "ListInt", True, None), Attribute("eps", "Float", False, 0.5)],
)
REQUEST = Request("x", settings=["axes=[0, 1]"])


def cases_for(**changes):
    request = replace(REQUEST, **changes)
    return Cases(DEFINITION, dtype_rows(DEFINITION, False, request), request)


def test_inputs_follow_the_definition_and_the_options():
    cases = cases_for(shapes=["4x8,bias=scalar"], ranges=["-3:5"], settings=["axes=[1]", "eps=0.1"])
    calls = [cases.sample(case).arguments() for case in cases.all()]
    dtypes = [(call["x"].dtype, call["bias"].dtype) for call in calls]
    assert dtypes == [(torch.uint16, torch.int8)] * 3 + [(torch.complex64, torch.float64)] * 3
    for call in calls:
        assert (call["x"].shape, call["bias"].shape, call["axes"]) == ((4, 8), (), (1,))
        assert call["eps"] == torch.tensor(0.1).item()
        assert -3 <= call["x"].to(torch.complex64).real.min() < call["x"].to(torch.complex64).real.max() <= 5


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"settings": []}, "pass --set axes=VALUE"),
        ({"settings": ["axes=1.5"]}, "'axes' is ListInt"),
        ({"settings": ["axis=[0]"]}, "did you mean 'axes'"),
        ({"settings": ["axes=[0]", "x=None"]}, "'x' is not optional"),
        ({"settings": ["axes"]}, "NAME=VALUE"),
        ({"shapes": ["4,8,"]}, "--shape takes"),
        ({"shapes": ["4,8"]}, "--shape takes"),
        ({"shapes": ["z=4"]}, "no input 'z'"),
        ({"ranges": ["3:1"]}, "LOW:HIGH"),
        ({"dtypes": ["float"]}, "is no dtype"),
        ({"tolerance": "1e-3"}, "RTOL,ATOL"),
    ],
)
def test_bad_options(changes, message):
    with pytest.raises(UsageError, match=message):
        cases_for(**changes)


@pytest.mark.parametrize(
    "text", ["relu", "torch.relu", "F.relu", "torch:relu", "x.clamp(min=0)", "max(x, 0)"]
)
def test_ways_to_name_a_reference(text):
    assert find_reference(text, ["x"], [])({"x": torch.tensor([-1.0, 2.0])}).tolist() == [0, 2]


@pytest.mark.parametrize(
    ("text", "message"), [("nowhere:f", "cannot import"), ("torch.pi", "no function"), ("x +", "neither")]
)
def test_bad_references(text, message):
    with pytest.raises(UsageError, match=message):
        find_reference(text, ["x"], [])


def test_a_folder_for_the_ai_cpu(tmp_path):
    words = ["--set=shift=3", "--set=mistake=none", "--dtype=uint8", "--shape=1000", "--reference=x + shift"]
    status, result = opgen_test(tmp_path, "--exported", str(OPERATORS / "cpu_shift"), *words)
    assert (status, result["passed"]) == (0, 3), result
