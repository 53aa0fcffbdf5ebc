"""`opgen sim`, as a user runs it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from toolchain.trees import AWKWARD_NAME

REFERENCE = os.environ.get("OPGEN_REFERENCE_DIR")

KERNEL = """#include "kernel_operator.h"
__global__ __aicore__ __vector__ void fill(GM_ADDR y, int32_t value) {
    AscendC::GlobalTensor<int32_t> gm;
    gm.SetGlobalBuffer((__gm__ int32_t*)y);
    AscendC::WriteGmByPassDCache(gm.GetPhyAddr(INDEX), value);
}
inline void Fill(void* y, int value, void* stream) { fill<<<1, 0, stream>>>((GM_ADDR)y, value); }
"""
MAIN = """#include <cstdio>
#include <cstdlib>
#include "acl/acl.h"
#include "fill.h"
int32_t main(int32_t argc, char* argv[]) {
    aclInit(nullptr);
    aclrtSetDevice(0);
    aclrtStream stream;
    aclrtCreateStream(&stream);
    void* y;
    int result;
    aclrtMalloc(&y, 4, ACL_MEM_MALLOC_HUGE_FIRST);
    Fill(y, atoi(argv[1]), stream);
    aclrtSynchronizeStream(stream);
    aclrtMemcpy(&result, 4, y, 4, ACL_MEMCPY_DEVICE_TO_HOST);
    fprintf(fopen("result.txt", "w"), "%s %d", aclrtGetSocName(), result);
    return result == 7 ? 0 : 5;
}
"""


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / f'{AWKWARD_NAME} "q"'
    (folder / "kernels").mkdir(parents=True)
    (folder / "kernels/fill.h").write_text(KERNEL)
    (folder / "main.asc").write_bytes(b"\xef\xbb\xbf" + MAIN.replace("\n", "\r\n").encode())
    return folder


@pytest.fixture
def opgen_sim(folder):
    def run(*arguments):
        command = [sys.executable, "-m", "opgen", "sim", *arguments]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True)

    return run


def test_a_program(opgen_sim, folder):
    options = ["main.asc", "-I", "kernels", "-D", "INDEX=0", "--soc", "ascend910b3", "--profile", "p.json"]
    result = opgen_sim(*options, "--", "7")
    assert result.returncode == 0, result.stderr
    assert (folder / "result.txt").read_text() == "Ascend910B3 7"
    assert [launch["blocks"] for launch in json.loads((folder / "p.json").read_text())["launches"]] == [1]
    assert opgen_sim(*options, "--", "-8").returncode == 5

    (folder / "kernels/fill.h").write_text(KERNEL.replace("(INDEX), value", "(INDEX), value + 15"))
    assert opgen_sim(*options, "--", "-8").returncode == 0


def test_a_fault_names_the_user_s_file(opgen_sim, folder):
    result = opgen_sim("main.asc", "-Ikernels", "-DINDEX=1", "--", "7")
    assert result.returncode == 1
    assert f"{folder}/kernels/fill.h:5" in result.stderr


def test_auto_sync_can_be_turned_off(opgen_sim):
    command = [Path(__file__).parents[1] / "sim/kernels/sync_rules.asc", "--", "read_after_write", "faulty"]
    assert opgen_sim(*command).returncode == 0
    result = opgen_sim("--auto-sync", "off", *command)
    assert result.returncode == 1 and "no PipeBarrier<PIPE_V> in between" in result.stderr


def test_a_compile_error(opgen_sim, folder):
    result = opgen_sim("main.asc", "-Ikernels")
    assert result.returncode == 1
    assert f"{folder}/kernels/fill.h:5:" in result.stderr
    assert "Traceback" not in result.stderr


def test_a_call_that_the_simulator_lacks(opgen_sim, folder):
    (folder / "kernels/fill.h").write_text(KERNEL.replace("WriteGmByPassDCache", "Conv3D"))
    result = opgen_sim("main.asc", "-Ikernels", "-DINDEX=0")
    assert result.returncode == 1
    assert any("unsupported" in line and "Conv3D" in line for line in result.stderr.splitlines())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.asc"], "absent.asc: no such file"),
        (["kernels"], "'kernels' is not a source file"),
        (["main.asc", "-D", "1=2"], "-D takes NAME"),
        (["main.asc", "--soc", "ascend910c"], "unsupported SoC"),
    ],
)
def test_bad_usage(opgen_sim, arguments, message):
    result = opgen_sim(*arguments)
    assert result.returncode == 2
    assert message in result.stderr


@pytest.mark.skipif(not REFERENCE, reason="set OPGEN_REFERENCE_DIR to the folder with the vendor's sqrt.asc")
def test_the_vendor_s_sqrt_runs_unchanged(opgen_sim, folder):
    script = """if True:
        import torch, torch_npu, ascend_ops
        x = torch.rand(1000, 1000)
        torch.ops.ascend_ops.sqrt(x.npu())
        torch.testing.assert_close(torch.ops.ascend_ops.sqrt(x.npu()).cpu(), x.sqrt())
    """
    source = Path(REFERENCE).resolve() / "sqrt.asc"
    result = opgen_sim(source, "--profile", "p.json", "--", "python", "-c", script)
    assert result.returncode == 0, result.stderr
    profile = json.loads((folder / "p.json").read_text())
    assert [launch["blocks"] for launch in profile["launches"]] == [48, 48]
    assert profile["fallback_ops"] == []
