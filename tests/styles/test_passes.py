"""The vendor's compiler reads a kernel file twice, and the host's pass knows none of the 950's own names."""

import shutil

import pytest
from support.warnings import STRICT
from toolchain.device_code import device_code_problems

from opgen.chips import find_soc
from opgen.project.fresh_tree import fresh_tree
from opgen.project.project import open_project


@pytest.mark.skipif(not shutil.which("clang++"), reason="needs clang++")
def test_kernel_files_compile_where_those_names_are_absent(sample):
    csrc = fresh_tree(open_project(sample), find_soc("ascend950")) / "csrc"
    assert device_code_problems(sorted(csrc.glob("*/dav-3510/*.asc")), 2201, [csrc], STRICT) == []
