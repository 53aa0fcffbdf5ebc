"""A real generated tree through the real CMake project, with a stand-in for CANN."""

import sys
import zipfile

from toolchain.stand_in_cann import StandInCann, make_torch_npu

from opgen.chips import find_soc
from opgen.sim import process
from opgen.sim.recipes import INCLUDE

# The stand-in compiles against the simulator's headers, so its optimised build can run there.
SCRIPT = """
import ctypes, os, torch
for library in ("OPGEN_SIM_RUNTIME", "OPGEN_SIM_DEVICE"):
    ctypes.CDLL(os.environ[library], ctypes.RTLD_GLOBAL)
import ascend_ops
x, y = torch.randn(300, 500, requires_grad=True), torch.randn(500).half()
got = ascend_ops.CACHE(x.npu(), y.npu())
expected = x / (1 + torch.exp(-y.float()))
torch.testing.assert_close(got.cpu(), expected)
torch.testing.assert_close(*(torch.autograd.grad(result.sum(), x) for result in (got, expected)))
"""


def test_auto_builds_a_working_wheel_where_cann_is(opgen, tmp_path):
    cann = StandInCann(tmp_path / "cann")
    make_torch_npu(tmp_path / "site")
    env = {"ASCEND_HOME_PATH": str(cann.root), "PYTHONPATH": str(tmp_path / "site"), "CPATH": str(INCLUDE)}
    opgen("new", "CACHE", "--compute", "x / (1 + exp(-y))")  # named like a keyword of CMake

    result = opgen("build", **env)
    assert "for ascend910b" in result.stdout
    assert "simulator" not in result.output
    opgen("build", "--wheel", **env)
    opgen("check")

    (wheel,) = (tmp_path / "dist").glob("ascend_ops-*-cp38-abi3-linux_*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "installed")
    assert {"__init__.pyi", "py.typed"} < {path.name for path in tmp_path.glob("installed/ascend_ops/*")}
    command = [sys.executable, "-c", SCRIPT]
    assert process.run(command, soc=find_soc("ascend910b"), python_path=[tmp_path / "installed"]) == 0
