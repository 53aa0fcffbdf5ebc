"""Compiling against torch's and torch_npu's own headers."""

import os

import pytest

from opgen.sim.recipes import INCLUDE
from opgen.toolchain.installed import require_package, torch_prefix

_TORCH_NPU = os.environ.get("OPGEN_TORCH_NPU_INCLUDE")

needs_torch_npu = pytest.mark.skipif(
    not _TORCH_NPU, reason="set OPGEN_TORCH_NPU_INCLUDE to torch_npu/include of an unpacked wheel"
)


def system_includes():
    """For CANN's headers, torch_npu's copies serve. The simulator's come last, for those that it lacks."""
    torch = torch_prefix(require_package("torch", "this test")) / "include"
    folders = [torch, torch / "torch/csrc/api/include", _TORCH_NPU, f"{_TORCH_NPU}/third_party/acl/inc"]
    return [*(f"-isystem{folder}" for folder in folders), f"-idirafter{INCLUDE}"]
