"""The generated host code against torch_npu's own headers, which the simulator only imitates."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.warnings import STRICT

from opgen.sim.includes import IncludeGraph
from opgen.sim.recipes import INCLUDE
from opgen.toolchain.compiler import find_compiler
from opgen.toolchain.installed import require_package, torch_prefix

CSRC = Path(__file__).parents[2] / "generated" / "csrc"
TORCH_NPU_INCLUDE = os.environ.get("OPGEN_TORCH_NPU_INCLUDE")
SAMPLE = ("add", "arange", "embedding", "layer_norm", "rotary_embedding", "sum")

pytestmark = pytest.mark.skipif(
    not TORCH_NPU_INCLUDE, reason="set OPGEN_TORCH_NPU_INCLUDE to torch_npu/include of an unpacked wheel"
)


def compiled(*options):
    torch_include = torch_prefix(require_package("torch", "this test")) / "include"
    folders = [torch_include, torch_include / "torch/csrc/api/include", TORCH_NPU_INCLUDE]
    # C++17 is what torch used before it moved to C++20. Only CANN has the platform header, so that one
    # is the simulator's, which comes last and hides none of torch_npu's.
    command = [*find_compiler().command, "-std=c++17", *STRICT, "-DNDEBUG", "-DOPGEN_NPU_ARCH=2201"]
    command += [f"-I{CSRC}", *(f"-isystem{folder}" for folder in folders), f"-idirafter{INCLUDE}"]
    result = subprocess.run([*command, *options], capture_output=True, text=True)
    return result.stderr or "failed" if result.returncode != 0 else ""


@pytest.fixture(scope="module")
def errors_in(tmp_path_factory):
    header = tmp_path_factory.mktemp("precompiled") / "torch.h"
    header.write_text("#include <ATen/core/Tensor.h>\n#include <torch/library.h>\n")
    assert compiled("-x", "c++-header", header, "-o", f"{header}.gch") == ""

    def errors(sources, *options):
        reads_torch = any(map(IncludeGraph([INCLUDE, CSRC]).uses_torch, sources))
        before = [header] * reads_torch + sources[:-1]
        included = (word for path in before for word in ("-include", path))
        return compiled(*included, *options, "-c", sources[-1], "-o", os.devnull)

    yield errors
    Path(f"{header}.gch").unlink()


def test_shared_host_code(errors_in):
    common = sorted(CSRC.glob("_common/host/*.cpp"))
    assert common
    with ThreadPoolExecutor(2) as pool:
        assert "".join(pool.map(errors_in, ([path] for path in common))) == ""


def test_operators_host_code(errors_in, exhaustive):
    operators = sorted(CSRC.glob("*/*.cpp"))
    sample = [path for path in operators if exhaustive or path.parent.name in SAMPLE]
    assert len(sample) >= len(SAMPLE)
    # All operators in one unit: then any batch of them, in the same order, has no clash of names either.
    assert errors_in(operators, "-fsyntax-only") == ""
    assert errors_in(sample) == ""  # some warnings come only from the optimiser


def test_a_call_that_only_the_simulator_has_is_caught(errors_in, tmp_path):
    (tmp_path / "host.cpp").write_text(
        '#include <torch/library.h>\n#include "torch_npu/csrc/core/npu/NPUFormat.h"\n'
        "auto sizes = &at_npu::native::get_npu_storage_sizes;\n"
        '#include "torch_npu/csrc/framework/OpCommand.h"\n'
        "auto only_simulated = &opgen_sim::npu::QueueCallable;\n"
    )
    [error] = [line for line in errors_in([tmp_path / "host.cpp"]).splitlines() if "error" in line]
    assert "host.cpp:5:" in error
