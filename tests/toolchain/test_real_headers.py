"""The generated host code against torch_npu's own headers, which the simulator only imitates."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.real_headers import needs_torch_npu, system_includes
from support.warnings import GCC, STRICT

from opgen.resources import TEMPLATES
from opgen.sim.includes import IncludeGraph
from opgen.sim.recipes import INCLUDE

CSRC = Path(__file__).parents[2] / "generated" / "csrc"
SAMPLE = ("add", "arange", "embedding", "layer_norm", "rotary_embedding", "sum")

pytestmark = needs_torch_npu


def compiled(*options):
    # C++17 is what torch used before it moved to C++20.
    command = [GCC, "-std=c++17", *STRICT, "-DNDEBUG", "-DOPGEN_NPU_ARCH=2201"]
    command += [f"-I{CSRC}", *system_includes()]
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


def test_the_calls_of_torch_npu(errors_in):
    callers = [path for path in CSRC.glob("_common/host/*") if '#include "torch_npu/' in path.read_text()]
    assert callers
    assert errors_in(callers, "-fsyntax-only") == ""


def test_the_generator_of_torch_npu(errors_in):
    """No operator of the catalog draws random numbers, so its tree lacks this file."""
    templates = TEMPLATES / "package" / "csrc"
    assert errors_in([templates / "_common/host/random.cpp"], "-fsyntax-only", f"-iquote{templates}") == ""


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
