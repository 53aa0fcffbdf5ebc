"""build, test and run, as a new user meets them."""

import json
import sys

import pytest
from support.specs import spec

from opgen.chips import find_soc
from opgen.sim import process

SQRT = """
import torch, torch_npu, ascend_ops
x = torch.rand(1000, 1000)
torch.testing.assert_close(torch.ops.ascend_ops.sqrt(x.npu()).cpu(), x.sqrt())
"""


def test_the_main_job(opgen, tmp_path, capfd):
    opgen("new", "sqrt")
    opgen("new", "gate", "--compute", "x / (1 + exp(-y))")
    assert (
        "CANN is not installed, so this is for the simulator" in opgen("build", "--soc", "ascend910b").stderr
    )
    assert "2 passed, 0 failed" in opgen("test", "--perturb").stdout
    opgen("check")
    for soc, cores in [("ascend910b", 48), ("ASCEND910B3", 40), ("Ascend910_9372", 40)]:
        opgen("run", "--soc", soc, "--profile", "profile.json", "--", "python", "-c", SQRT)
        profile = json.loads((tmp_path / "profile.json").read_text())
        (launch,) = profile["launches"]
        assert (launch["blocks"], launch["gm_read_bytes"], launch["gm_write_bytes"]) == (
            cores,
            4 * 10**6,
            4 * 10**6,
        )
        assert profile["fallback_ops"] == []
    assert "1 passed" in opgen("run", "--", "pytest", "-q", "test_sqrt.py", cwd=tmp_path / "tests").stdout
    opgen("run", "python", "-c", "raise SystemExit(7)", status=7)

    (built,) = {path.parent.parent for path in tmp_path.glob("build/**/ascend_ops/_C.abi3.so")}
    assert process.run([sys.executable, "-c", SQRT], soc=find_soc("ascend950"), python_path=[built]) != 0
    assert "built for ascend910b and ascend910_93, but the chip is ascend950" in capfd.readouterr().err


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


def test_a_failing_test_exits_with_1(opgen, tmp_path):
    opgen("init")
    (tmp_path / "mine.py").write_text("def double(x):\n    return x * 2\n")
    (tmp_path / "op_specs/op.yaml").write_text(
        spec("op(Tensor x) -> Tensor", "x * 3", reference="mine.double")
    )
    assert "FAILED  op" in opgen("test", "op", status=1).stdout
    (tmp_path / "mine.py").unlink()
    assert "op_specs/op.yaml:7:12: cannot import the reference" in opgen("test", status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "env", "status", "message"),
    [
        (["build", "sqr"], {}, 2, "no operator 'sqr'; did you mean 'sqrt'?"),
        (["build", "--soc", "ascend310"], {}, 2, "Supported: ascend910b"),
        (["test", "--kernel", "simt"], {}, 2, "need SIMT threads, which dav-2201 lacks"),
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
