import importlib.metadata
import importlib.util
import os
import shutil
import subprocess
import sys

import pytest
from toolchain.stand_in_cann import HOST, StandInCann

from opgen.cli.machine_survey import survey
from opgen.errors import OpgenError
from opgen.toolchain.compiler import find_compiler
from opgen.toolchain.installed import require_package
from opgen.toolchain.npu import Toolkit, find_toolkit

pytestmark = pytest.mark.usefixtures("no_cann")


def test_a_driver_alone_is_not_cann(no_cann):
    (no_cann["system"] / "driver").mkdir(parents=True)
    assert find_toolkit() is None


@pytest.mark.parametrize("prefix", ["user", "system"])
@pytest.mark.parametrize("name", ["cann", "ascend-toolkit/latest", "latest"])
def test_usual_places(no_cann, prefix, name):
    StandInCann(no_cann[prefix] / name, "9.1.0")
    assert find_toolkit() == Toolkit(no_cann[prefix] / name, "9.1.0")


def test_the_environment_comes_first(no_cann, tmp_path, monkeypatch):
    StandInCann(no_cann["user"] / "cann")
    chosen = StandInCann(tmp_path / "chosen")
    monkeypatch.setenv("ASCEND_HOME_PATH", str(chosen.root))
    assert find_toolkit().root == chosen.root
    shutil.rmtree(chosen.root)
    with pytest.raises(OpgenError, match="which ASCEND_HOME_PATH names, cannot be used: there is no such"):
        find_toolkit()


def test_found_through_its_compiler(tmp_path, monkeypatch):
    toolkit = StandInCann(tmp_path / "anywhere")
    monkeypatch.setenv("PATH", str(toolkit.compiler.parent), prepend=os.pathsep)
    assert find_toolkit().root == toolkit.root


@pytest.mark.parametrize(
    ("missing", "named"),
    [
        (f"{HOST}/ccec_compiler/bin/bisheng", "Ascend C compiler"),
        ("lib64/cmake/ASCConfig.cmake", "ASC package"),
        ("include/tiling/platform/platform_ascendc.h", "platform header"),
        ("lib64/libtiling_api.a", "tiling library"),
    ],
)
def test_a_missing_part_is_named(no_cann, missing, named):
    (StandInCann(no_cann["user"] / "cann").root / missing).unlink()
    with pytest.raises(OpgenError, match=f"lacks the {named}"):
        find_toolkit()


def test_a_compiler_that_may_not_be_run(no_cann):
    StandInCann(no_cann["user"] / "cann").compiler.chmod(0o644)
    with pytest.raises(OpgenError, match="may not run"):
        find_toolkit()


@pytest.mark.parametrize("version", ["8.3.RC1", "8.0.0.alpha002", "7.0.0"])
def test_too_old(no_cann, version):
    StandInCann(no_cann["system"] / "ascend-toolkit/latest", version)
    with pytest.raises(OpgenError, match=f"version {version}, and opgen needs 8.5"):
        find_toolkit()


def test_other_ways_to_state_the_version(no_cann):
    root = StandInCann(no_cann["user"] / "cann").root
    (root / HOST / "ascend_toolkit_install.info").unlink()
    assert find_toolkit().version == ""
    (root / "compiler").mkdir()
    (root / "compiler/version.info").write_text("Version=10.0.0-beta.1\nversion_dir=cann\n")
    assert find_toolkit().version == "10.0.0-beta.1"


def test_remains_are_not_taken_for_absence(no_cann):
    (no_cann["system"] / "cann-8.5.0").mkdir(parents=True)
    with pytest.raises(OpgenError, match="not a whole toolkit"):
        find_toolkit()
    (no_cann["system"] / "cann").symlink_to("removed")
    with pytest.raises(OpgenError, match="no such folder"):
        find_toolkit()


def test_cxx_may_be_a_command_or_a_path_with_spaces(tmp_path, monkeypatch):
    program = tmp_path / "my tools" / "c++"
    program.parent.mkdir()
    program.write_text("#!/bin/sh\necho clang version 99\n")
    program.chmod(0o755)
    monkeypatch.setenv("CXX", str(program))
    assert find_compiler().command == (str(program),)
    monkeypatch.setenv("CXX", f"env '{program}'")
    assert find_compiler().command[1:] == (str(program),)
    assert find_compiler().is_clang


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("CXX", "g++-99", r"(?s)'g\+\+-99', which CXX names.*apt install g\+\+"),
        ("CXX", "false", "--version` failed"),
        ("PATH", "/nowhere", r"(?s)no C\+\+ compiler.*apt install g\+\+"),
    ],
)
def test_a_missing_compiler_is_named(monkeypatch, variable, value, message):
    monkeypatch.delenv("CXX", raising=False)
    monkeypatch.setenv(variable, value)
    with pytest.raises(OpgenError, match=message):
        find_compiler()


def test_missing_torch_is_named(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(OpgenError, match=r"needs torch, which is not installed.* -m pip install torch"):
        require_package("torch", "this")


def test_an_old_torch_is_named(monkeypatch):
    monkeypatch.setattr(importlib.metadata, "version", lambda name: "2.7.1+cpu")
    assert require_package("torch", "this").version == "2.7.1+cpu"
    monkeypatch.setattr(importlib.metadata, "version", lambda name: "2.6.0")
    with pytest.raises(OpgenError, match=r"which is 2\.6\.0 here, and must be 2\.7\.1 or later"):
        require_package("torch", "this")


def test_survey(no_cann, monkeypatch):
    findings = {finding.what: finding for finding in survey()}
    assert all(findings[name].found for name in ("C++ compiler", "ninja", "torch"))
    assert (findings["CANN"].found, findings["CANN"].detail) == (False, "not installed")

    StandInCann(no_cann["user"] / "cann", "8.2.RC1")
    monkeypatch.setenv("CXX", "g++-99")
    findings = {finding.what: finding for finding in survey()}
    assert not findings["CANN"].found and "8.2.RC1" in findings["CANN"].detail
    assert not findings["C++ compiler"].found and "apt install" in findings["C++ compiler"].install


def test_torch_stays_out_of_opgen_s_own_process():
    script = (
        "import sys; from opgen.sim import build, handwritten, process, recipes; "
        "from opgen.toolchain import npu; from opgen.cli.machine_survey import survey; "
        "survey(); recipes.Recipes().device; "
        "print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
