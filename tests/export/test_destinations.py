"""What the builds of ops-math, a custom-op project and vllm-ascend demand of the sources."""

import re
import subprocess

import pytest
from support.exported import BLEND, folder_of
from support.specs import spec
from support.warnings import GCC

from opgen.export.writing import write_folders
from opgen.sim.cann_build import AICPU_HEADERS, HOST_HEADERS
from opgen.sim.cann_eigen import find_eigen
from opgen.styles import AICPU

WARNINGS = ["-O2", "-Wall", "-Wextra", "-Wshadow", "-Wformat=2", "-Werror"]
TOOLKIT = HOST_HEADERS[:2]  # all that a custom-op project has, without op_common/
SHIFT = spec("shift(Tensor x, int by=1) -> Tensor", "x + by", ["int8"])
CENTRE = spec("centre(Tensor x) -> Tensor", "x - x.sum(-1, keepdim=True)", ["float32"], backward="none")

# A spec, a style, a chip, and whether CI compiles it.
SAMPLE = [
    ("sqrt", "vector", "ascend910b", True),
    (SHIFT, "reg", "ascend950", True),
    (SHIFT, "atvoss", "ascend950", True),
    (SHIFT, "aicpu", "ascend910b", True),
    ("eye", "simt", "ascend950", True),
    (CENTRE, "vector", "ascend910b", True),
    *((name, "vector", "ascend910b", False) for name in (BLEND, "arange", "argmax", "embedding", "softmax")),
    *((name, "reg", "ascend950", False) for name in ("add", "mean", "rms_norm")),
    *(("where", style, "ascend950", False) for style in ("simt", "atvoss", "aicpu")),
    *((name, "aicpu", "ascend910b", False) for name in (BLEND, "pow", "sqrt")),
]


def errors(source, *flags, headers=HOST_HEADERS):
    """The simulator's headers stand in for CANN's, and are not what is judged."""
    folders = [word for folder in headers for word in ("-isystem", folder)]
    command = [GCC, "-S", "-o", "/dev/null", *flags, *folders, source]
    result = subprocess.run(command, capture_output=True, text=True)
    return result.stderr[:6000] if result.returncode else ""


def _with_every_key(root, folder):
    stem, keys = folder.interface.stem, next(root.glob("op_kernel/*_tiling_key.h")).read_text()
    instances = (f"{stem}<{key}>" for key in re.findall(r"constexpr uint32_t \w+ = (\d+);", keys))
    lines = ["#define ASCENDC_TPL_KERNEL", "#include <opgen_sim/cann/kernel_prelude.h>"]
    lines += [f'#include "op_kernel/{stem}.cpp"', f"decltype(&{stem}<0>) all[] = {{{', '.join(instances)}}};"]
    (root / "kernels.cpp").write_text("\n".join(lines))
    return root / "kernels.cpp"


@pytest.mark.parametrize(
    ("text", "style", "soc", "is_quick"),
    SAMPLE,
    ids=lambda value: re.sub(r"(?s)^\W*schema\W*|\(.*", "", str(value)),
)
def test_no_warnings(text, style, soc, is_quick, tmp_path, exhaustive):
    if not (is_quick or exhaustive):
        pytest.skip("needs --exhaustive")
    shares_host_code = style in ("reg", "simt")  # with the vector style
    folder = folder_of(text, style, soc=soc, prefix="my")
    _assert_no_warnings(folder, tmp_path, with_host=exhaustive or not shares_host_code)


@pytest.mark.parametrize("name", ["gelu", "mul", "embedding", "softmax"])
def test_no_warnings_in_a_gradient(name, tmp_path, exhaustive):
    if not exhaustive:
        pytest.skip("needs --exhaustive")
    _assert_no_warnings(folder_of(name, "vector", is_gradient=True), tmp_path)


def _assert_no_warnings(folder, out, with_host=True):
    (root,) = write_folders(out, [folder])
    found = [errors(source, "-std=c++17", *WARNINGS) for source in root.glob("op_host/*.cpp") if with_host]
    if folder.recipe.styles == (AICPU,):
        (source,) = root.glob("op_kernel_aicpu/*.cpp")
        found.append(errors(source, "-std=c++17", *WARNINGS, headers=[*AICPU_HEADERS, find_eigen()]))
    else:
        arch = f"-D__NPU_ARCH__={folder.recipe.soc.arch.number}"
        found.append(errors(_with_every_key(root, folder), "-std=c++17", arch, *WARNINGS))
    assert not any(found), "\n".join(found)


def test_a_custom_op_project(tmp_path):
    """It reads the definitions from all host sources as C++11, and asks for no newer standard elsewhere."""
    (root,) = write_folders(tmp_path, [folder_of(SHIFT, "vector")])
    assert not (root / "op_host/CMakeLists.txt").exists()  # a copy would replace the project's own
    for source in (root / "op_host/shift_tiling.cpp", root / "op_host/shift_infershape.cpp"):
        assert not errors(source, "-std=c++11", headers=TOOLKIT)
        assert "needs C++17" in errors(source, "-std=c++11", "-DOP_TILING_LIB", headers=TOOLKIT)
        assert "needs C++17" in errors(source, "-std=c++14", headers=TOOLKIT)
    assert not errors(root / "op_host/shift_infershape.cpp", "-std=c++17", "-fsyntax-only", headers=TOOLKIT)
    definition = (root / "op_host/shift_def.cpp").read_text()
    assert re.findall(r"#include (.*)", definition) == ['"register/op_def_registry.h"']
