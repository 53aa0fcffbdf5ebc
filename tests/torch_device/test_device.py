"""The simulated "npu" device. What it must do is in on_device/, whose files run under the simulator."""

import json
from importlib.util import find_spec
from pathlib import Path

import pytest

from opgen.chips import find_soc
from opgen.sim import process
from opgen.sim.handwritten import Sources, build_extension

HERE = Path(__file__).parent
SOC = find_soc("Ascend910B3")


@pytest.fixture(scope="module")
def python():
    names = ("probes.asc", "probes_torch.cpp", "capture_probes.cpp")
    probes = build_extension(Sources([HERE / "probes" / name for name in names]), SOC)

    def run(*arguments, **options):
        return process.run(["python", *map(str, arguments)], soc=SOC, python_path=[probes], **options)

    return run


@pytest.fixture
def pytest_on_device(python, tmp_path):
    options = ["-q", "--tb=short", "--noconftest", "-p", "no:cacheprovider", f"--basetemp={tmp_path}"]
    return lambda name: python("-m", "pytest", *options, HERE / "on_device" / f"{name}.py")


@pytest.mark.parametrize("name", ["tensors", "npu_module", "task_queue", "graphs", "autocast"])
def test_on_device(pytest_on_device, name):
    assert pytest_on_device(name) == 0


@pytest.mark.skipif(not find_spec("transformers"), reason="transformers is not installed")
def test_models_from_transformers(pytest_on_device):
    assert pytest_on_device("models") == 0


def test_faults_that_a_script_catches_still_fail_the_command(pytest_on_device, capfd):
    status = pytest_on_device("faults")
    output = capfd.readouterr()
    assert "The command succeeded, but the simulator found faults" in output.err, output.out
    assert status == 1


@pytest.mark.parametrize(
    ("last_call", "report"),
    [("miscounted(torch.ones(8).npu(), 1)", "probes.asc:18"), ("queue_status(5)", "returned error 5")],
)
def test_the_queue_drains_at_exit(python, capfd, last_call, report):
    assert python("-c", f"import torch, ascend_ops; y = ascend_ops.{last_call}") == 1
    assert capfd.readouterr().err.count(report) == 1


def test_what_the_profile_lists(python, tmp_path):
    script = """if True:
        import torch_npu, torch, ascend_ops
        x = torch.ones(4, 8).npu()
        # Not listed: allocation, views and transfers.
        torch.empty_like(x).resize_(64).set_(x).t()[1:].unfold(0, 2, 1)
        x.t().cpu(), x[0, 0].item(), x.tolist(), x.to("cpu", torch.half), x.copy_(torch.ones(8).half())
        ascend_ops.queued(x)
        # Listed.
        x + x, x.t().contiguous(), x.half(), x.zero_(), x.flip(0)
        ascend_ops.queued(x[0])
    """
    assert python("-c", script, profile=tmp_path / "profile.json") == 0
    profile = json.loads((tmp_path / "profile.json").read_text())
    assert profile["fallback_ops"] == ["aten::add", "aten::copy_", "aten::copy_", "aten::zero_", "aten::flip"]
    assert [launch["gm_read_bytes"] for launch in profile["launches"]] == [128, 32]
