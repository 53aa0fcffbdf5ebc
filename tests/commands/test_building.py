"""build, test and run, as a new user meets them."""

import json
import shlex
import sys
from functools import partial
from xml.etree import ElementTree

import pytest
from support.manual import follow, user_environment
from support.specs import REPOSITORY, spec

from opgen.chips import find_soc
from opgen.sim import process

SQRT = """
import torch, torch_npu, ascend_ops
x = torch.rand(1000, 1000)
torch.testing.assert_close(torch.ops.ascend_ops.sqrt(x.npu()).cpu(), x.sqrt())
"""


def test_the_main_job_as_the_readme_shows_it(opgen, tmp_path, capfd):
    project, outputs = follow(REPOSITORY / "README.md", tmp_path, user_environment())
    opgen = partial(opgen, cwd=project)
    assert "CANN is not installed, so this is for the simulator" in "".join(outputs)
    assert "2 passed, 0 failed" in "".join(outputs)
    assert "2 passed, 0 failed" in opgen("test", "--perturb").stdout
    for soc, cores in [("ascend910b", 48), ("ASCEND910B3", 40), ("Ascend910_9372", 40)]:
        opgen("run", "--soc", soc, "--profile", "profile.json", "--", "python", "-c", SQRT)
        profile = json.loads((project / "profile.json").read_text())
        (launch,) = profile["launches"]
        assert (launch["blocks"], launch["gm_read_bytes"], launch["gm_write_bytes"]) == (
            cores,
            4 * 10**6,
            4 * 10**6,
        )
        assert profile["fallback_ops"] == []
    assert "1 passed" in opgen("run", "--", "pytest", "-q", "test_sqrt.py", cwd=project / "tests").stdout
    opgen("run", "python", "-c", "raise SystemExit(7)", status=7)

    (built,) = {path.parent.parent for path in project.glob("build/**/ascend_ops/_C.abi3.so")}
    assert process.run([sys.executable, "-c", SQRT], soc=find_soc("ascend950"), python_path=[built]) != 0
    assert "built for ascend910b and ascend910_93, but the chip is ascend950" in capfd.readouterr().err


def test_the_tutorial(tmp_path):
    project, _ = follow(REPOSITORY / "docs/tutorial.md", tmp_path, user_environment())
    assert sorted(path.stem for path in project.glob("op_specs/*.yaml")) == ["gate", "norm"]


def test_results_do_not_need_exact_instructions(opgen):
    """Each of these magnifies the error of an Exp, a Ln or a Div somewhere."""
    opgen("new", "exp2", "erfinv", "floor_divide", "--dtypes", "float32,int32")
    assert "3 passed, 0 failed" in opgen("test", "--perturb").stdout


def test_a_chip_that_is_not_listed_is_generated_into_the_build_folder(opgen, snapshot, tmp_path):
    """The 950 flushes subnormals unless told not to, and takes other Cast modes."""
    opgen("new", "sqrt", "log", "div", "--dtypes", "float32,bfloat16")
    opgen("new", "count", "--compute", "(x * y < 3) * x", "--dtypes", "int64,int8")
    before = snapshot(tmp_path / "generated")
    assert "4 passed, 0 failed" in opgen("test", "--soc", "ascend950").stdout
    script = "import torch, ascend_ops; x = torch.tensor([1e-44, 3e-39, 1e38, -0.0])\n"
    script += "assert torch.equal(ascend_ops.sqrt(x.npu()).cpu(), x.double().sqrt().float())"
    opgen("run", "--soc", "ascend950", "--", "python", "-c", script)
    assert snapshot(tmp_path / "generated") == before


def test_a_build_is_never_stale(opgen, tmp_path):
    root = tmp_path / "a b$ '算子'"
    opgen("init", root, "--package", "my_ops")
    script = "import torch, my_ops\n"
    script += "print(my_ops.inc(torch.ones(1).npu()).item(), hasattr(torch.ops.my_ops, 'old'))"
    (root / "op_specs/old.yaml").write_text(spec("old(Tensor x) -> Tensor", "-x", backward="none"))
    (root / "op_specs/inc.yaml").write_text(spec("inc(Tensor x) -> Tensor", "x + 1", backward="none"))
    assert opgen("run", "--", "python", "-c", script, cwd=root).stdout == "2.0 True\n"
    (root / "op_specs/old.yaml").unlink()
    (root / "op_specs/inc.yaml").write_text(spec("inc(Tensor x) -> Tensor", "x + 2", backward="none"))
    assert opgen("run", "--", "python", "-c", script, cwd=root).stdout == "3.0 False\n"

    (root / "generated/csrc/inc/dav-2201/inc.asc").unlink()
    opgen("build", cwd=root)
    opgen("check", cwd=root)


def test_a_failing_test_is_reported_and_can_be_repeated(opgen, tmp_path):
    """The input that fails is too long for a command line."""
    opgen("init")
    reference = "def double(x):\n    print('noise')\n    return x * (2 if x.unique().numel() > 200 else 3)\n"
    (tmp_path / "mine.py").write_text(reference)
    text = spec("op(Tensor x) -> Tensor", "x * 3", ["float32"], reference="mine.double", backward="none")
    (tmp_path / "op_specs/op.yaml").write_text(text)
    opgen = partial(opgen, cwd=tmp_path / "tests")
    result = opgen("test", "op", "--soc", "ascend910b3", "--json", "--junit", "out/report.xml", status=1)
    assert "FAILED  op" in result.stderr
    (failed,) = json.loads(result.stdout)["operators"]
    assert failed["smallest_input"][0].startswith("x = float32[201]: ")
    failure = ElementTree.parse(tmp_path / "tests/out/report.xml").find("*/testcase[@name='op']/failure")
    assert failure.get("message") == failed["message"]

    assert failed["repeat"].startswith("opgen test op --soc Ascend910B3 --target sim --input ../build/")
    again = opgen(*shlex.split(failed["repeat"])[1:], status=1).stdout
    assert "1 of 1 cases" in again and failed["message"] in again

    (tmp_path / "mine.py").write_text("import os\ndouble = lambda x: os._exit(0)\n")
    assert json.loads(opgen("test", "--json", status=1).stdout)["summary"]["error"] == 1
    (tmp_path / "mine.py").unlink()
    (tmp_path / "op_specs/sound.yaml").write_text(spec("sound(Tensor x) -> Tensor", "x * 2", ["float32"]))
    printed = opgen("test", status=1).stdout
    assert "op_specs/op.yaml:5:12: cannot import the reference" in printed
    assert "ok      sound" in printed


@pytest.mark.parametrize(
    ("arguments", "env", "status", "message"),
    [
        (["build", "sqr"], {}, 2, "no operator 'sqr'; did you mean 'sqrt'?"),
        (["build", "--soc", "ascend310"], {}, 2, "Supported: ascend910b"),
        (["test", "--kernel", "simt"], {}, 2, "need SIMT threads, which dav-2201 lacks"),
        (["test", "--input", "{}"], {}, 2, "name exactly one"),
        (["test", "sqrt", "--input", "nothing.json"], {}, 2, "No such file"),
        (["build", "--target", "npu"], {}, 1, "CANN is not installed"),
        (["build", "--wheel"], {}, 1, "CANN is not installed"),
        (["build"], {"ASCEND_HOME_PATH": "/no/such/toolkit"}, 1, "/no/such/toolkit"),
        (["build"], {"PATH": "", "CXX": ""}, 1, "install"),
        (["run", "--target", "npu", "--profile", "p", "true"], {}, 2, "is for the simulator"),
    ],
)
def test_refusals(opgen, arguments, env, status, message):
    opgen("new", "sqrt")
    result = opgen(*arguments, status=status, **env)
    assert message in result.stderr
    assert "Built" not in result.stdout
