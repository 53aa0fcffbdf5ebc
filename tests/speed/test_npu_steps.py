"""Where CANN is installed: the CMake build and the timing by events, with stand-ins for CANN and the chip."""

import json

import pytest
from support.specs import REPOSITORY, spec
from toolchain.stand_in_cann import StandInCann, make_torch_npu

from opgen.sim import process
from opgen.sim.recipes import INCLUDE

SPECS = {"sqrt": spec("sqrt(Tensor x) -> Tensor", "sqrt(x)", ["float32"], backward="none")}
# It can be built against, and is the simulator's stand-in once imported.
TORCH_NPU = """
import ctypes, os, torch
for library in ("OPGEN_SIM_RUNTIME", "OPGEN_SIM_DEVICE"):
    ctypes.CDLL(os.environ[library], ctypes.RTLD_GLOBAL)
__path__ = [{folder!r}]
exec(open(os.path.join({folder!r}, "__init__.py")).read())
"""


@pytest.fixture(scope="module")
def with_cann(exhaustive, tmp_path_factory):
    if not exhaustive:
        pytest.skip("the builds with CMake take minutes")
    folder = tmp_path_factory.mktemp("npu")
    package = make_torch_npu(folder / "site")
    (package / "__init__.py").write_text(TORCH_NPU.format(folder=str(process.STAND_IN / "torch_npu")))
    return process.device_settings() | {
        "ASCEND_HOME_PATH": str(StandInCann(folder / "cann").root),
        "PYTHONPATH": f"{folder / 'site'}:{REPOSITORY}",
        "CPATH": str(INCLUDE),
        "OPGEN_SIM_FAULTS": str(folder / "faults"),
    }


@pytest.mark.parametrize(("options", "baseline"), [([], "torch_npu"), (["--copy"], "copy")])
def test_the_benchmark(project, with_cann, options, baseline):
    command = [REPOSITORY / "benchmarks/kernel_speed.py", "sqrt", "--sizes=4K", "--json", *options]
    report = json.loads(project.run(*command, **with_cann).stdout)
    (row,) = report["rows"]
    assert (report["times"], row["baseline"], row["launches"]) == ("stand-in", baseline, [])
    assert row["opgen_us"] > 0 and row["baseline_us"] > 0
    assert list(project.root.glob("build/speed/benchmark-*/npu/cmake"))


def test_tune(project, with_cann):
    result = project.run("-m", "opgen", "tune", "sqrt", "--shape=4K", "--target=npu", "--json", **with_cann)
    report = json.loads(result.stdout)
    assert report["times"] == "stand-in" and len(report["candidates"]) > 5
    assert "model" not in result.stderr
