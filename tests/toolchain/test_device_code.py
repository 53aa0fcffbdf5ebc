import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.warnings import STRICT
from toolchain.device_code import device_code_problems

pytestmark = pytest.mark.skipif(not shutil.which("clang++"), reason="needs clang++")

CSRC = Path(__file__).parents[2] / "generated" / "csrc"
SAMPLE = """#include "kernel_operator.h"
inline int OnHost(double x) {{ return int(x * 0.5); }}
int counter = 0; constexpr int Twice(int x) {{ return 2 * x; }}
template <typename T>
__global__ __aicore__ __vector__ void kernel(GM_ADDR x, float f, int32_t i, uint32_t u, T h) {{
    AscendC::GlobalTensor<float> gm;
    gm.SetGlobalBuffer((__gm__ float*)x + AscendC::GetBlockIdx());
    {statement};
}}
void Launch(GM_ADDR x, void* stream) {{ kernel<half><<<OnHost(2), 0, stream>>>(x, 1, 2, 3, half(4)); }}
"""


def problems_of(statement, tmp_path):
    (tmp_path / "sample.asc").write_text(SAMPLE.format(statement=statement))
    return device_code_problems([tmp_path / "sample.asc"], 2201)


def test_sound_code_passes(tmp_path):
    statement = "float k = 0.5; gm[1].SetValue(0, f != 0 ? float(h) * k + float(i) : float(int32_t(u)))"
    assert problems_of(statement, tmp_path) == []


@pytest.mark.parametrize(
    ("statement", "problem"),
    [
        ("OnHost(1)", "OnHost"),
        ("i = Twice(i)", "Twice"),
        ("counter = 1", "__host__ variable"),
        ("gm.SetGlobalBuffer((float*)x)", "cannot initialize a parameter"),
        ("float* p = (__gm__ float*)x", "cannot initialize a variable"),
        ("gm.SetValue(0, f * 0.1)", "double in _Z6kernel"),
        ("double d = i", "on line 8"),
        ("h = h + h", "operator '+'"),
        ("f = h * 2.0f", "deleted operator '*'"),
        ("f += h", "deleted operator '+='"),
        ("h = -h", "deleted operator '-'"),
        ("f = bfloat16_t(f) / 2", "deleted operator '/'"),
        ("f = u", "a cast between"),
        ("u = f", "a cast between"),
        ("f = i > 0", "a cast between"),
        ("bool b = f", "a cast between"),
    ],
)
def test_faulty_code_is_rejected(tmp_path, statement, problem):
    assert problem in "\n".join(problems_of(statement, tmp_path))


def test_generated_kernels():
    def check(batch):
        sources, arch = batch
        return device_code_problems(sources, int(arch.removeprefix("dav-")), [CSRC], STRICT)

    archs = {folder.name for folder in CSRC.glob("*/dav-*")}
    assert archs
    halves = [(sorted(CSRC.glob(f"*/{arch}/*.asc"))[half::2], arch) for arch in archs for half in (0, 1)]
    with ThreadPoolExecutor(2) as pool:
        assert [problem for problems in pool.map(check, halves) for problem in problems] == []
