"""`opgen export --layout single`."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from styles.sample import from_catalog, write_project
from support.manual import user_environment
from support.real_headers import needs_torch_npu, system_includes
from support.specs import REPOSITORY, spec
from support.warnings import GCC, STRICT

from opgen.export.single.declarations import parse, without_unused
from opgen.project.catalog import catalog
from opgen.resources import TEMPLATES
from opgen.sim.source_copies import copy_of

SPECS = {
    "blend": spec(
        "blend(Tensor x, Tensor(a!) total, Tensor? y=None, *, Scalar by=2, str way='add') -> Tensor",
        "z = x * by if y is None else x * by - y\ntotal.add_(z)\nreturn z if way == 'add' else z * z",
        ["float32", "float16"],
    ),
    "softmax": from_catalog("softmax", ["float16"]),
}


def opgen(root, *arguments, status=0):
    command = [sys.executable, "-m", "opgen", *map(str, arguments)]
    result = subprocess.run(command, cwd=root, env=user_environment(), capture_output=True, text=True)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


@pytest.fixture(scope="module")
def project():
    root = write_project(REPOSITORY / "build" / "tests" / "single", SPECS)
    shutil.rmtree(root / "ops", ignore_errors=True)
    opgen(root, "export", "--layout", "single", "--prefix", "my")
    return root


def test_they_agree_with_pytorch(project):
    output = opgen(project, "test", "--exported", "ops")
    assert "my_blend (single file" in output
    assert "2 passed, 0 failed" in output


def test_opgen_sim_runs_them_in_one_library(project):
    script = Path(__file__).parent / "on_device" / "single.py"
    pytest_run = ["pytest", "-q", "--tb=short", "--noconftest", "-p", "no:cacheprovider", script]
    opgen(project, "sim", *sorted(project.glob("ops/*/*/*.asc")), "--", *pytest_run)


def test_a_custom_body_and_its_headers_are_in_the_file(tmp_path):
    root = shutil.copytree(REPOSITORY / "tests/operators/own_project", tmp_path / "project")
    assert "1 passed" in opgen(root, "export", "quantise", "--layout", "single", "--test")
    included = re.findall(r'#include "(.*)"', (root / "ops/quantise/dav-2201/quantise.asc").read_text())
    assert {name.partition("/")[0] for name in included} == {"kernel_operator.h", "platform", "torch_npu"}


@needs_torch_npu
@pytest.mark.parametrize(("files", "depth"), [("my_blend", "-S"), ("*", "-fsyntax-only")])
def test_they_compile_cleanly_against_torch_npu(project, files, depth):
    """The package's host code, which softmax has, meets the optimiser in test_real_headers.py."""
    command = [GCC, "-std=c++17", *STRICT, "-DEXTENSION_MODULE_NAME=ops"]
    command += ["-D__NPU_ARCH__=2201", *system_includes()]
    unit = b"\n".join(copy_of(path, path.read_bytes()) for path in project.glob(f"ops/{files}/*/*.asc"))
    result = subprocess.run(
        [*command, depth, "-xc++", "-", "-o", os.devnull], input=unit, capture_output=True
    )
    assert (result.returncode, result.stderr.decode()) == (0, "")


def test_the_whole_catalog(tmp_path, exhaustive):
    if not exhaustive:
        pytest.skip("for --exhaustive")
    write_project(tmp_path, {name: path.read_text(encoding="utf-8") for name, path in catalog().items()})
    assert f"{len(catalog())} passed" in opgen(tmp_path, "export", "--layout", "single", "--test")


def test_the_folder(tmp_path):
    write_project(tmp_path, {"sqrt": from_catalog("sqrt", ["float32"])})
    (tmp_path / "opgen.yaml").write_text("license_header: Copyright Example Ltd.\n")
    for soc in ("ascend910b", "ascend950"):
        opgen(tmp_path, "export", "sqrt", "--layout", "single", "--soc", soc, "--out", "csrc")
    assert sorted(path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("csrc/*/*/[!.]*")) == [
        f"csrc/sqrt/{arch}/{name}"
        for arch in ("dav-2201", "dav-3510")
        for name in ("CMakeLists.txt", "sqrt.asc")
    ]
    path = tmp_path / "csrc/sqrt/dav-2201/sqrt.asc"
    text = path.read_text()
    assert text.startswith("/**\n * Copyright Example Ltd.")
    assert "at::Tensor sqrt_meta(const at::Tensor& xIn)" in text
    assert "_common/" not in text
    assert text.count("\n") < 1010
    assert max(map(len, text.splitlines())) <= 120

    path.write_text(f"{text}// mine\n")
    again = ("export", "sqrt", "--layout", "single", "--out", "csrc")
    assert "was edited since its export" in opgen(tmp_path, *again, status=2)
    assert path.read_text().endswith("// mine\n")
    assert "only the registry has 'aicpu' kernels" in opgen(tmp_path, *again, "--kernel", "aicpu", status=2)


def test_what_nothing_names_is_left_out():
    shared = """// A heading.
namespace opgen {

constexpr int kStep = 2;
constexpr int kOther = 3;

// About Walker.
class Walker {
public:
    Walker() : steps_{0} {}
    int Walk() { return steps_ += kStep; }
    // Not called.
    int Run() { return Sprint(); }

private:
    int steps_;
};

#if FAST
int Sprint();
#endif

}  // namespace opgen
"""
    kept, nothing = without_unused([shared, "// Idle.\nint Idle();"], 'Walker().Walk(); "Run"  // Idle')
    assert nothing == ""
    assert set(shared.splitlines()) - set(kept.splitlines()) == {
        "constexpr int kOther = 3;",
        "    // Not called.",
        "    int Run() { return Sprint(); }",
        "#if FAST",
        "int Sprint();",
        "#endif",
    }


def test_host_and_device_code_share_no_name():
    """In one file, a call could otherwise reach the other side's overload, which only bisheng refuses."""

    def names(*folders):
        paths = (
            path
            for folder in folders
            for path in (TEMPLATES / "package/csrc/_common" / folder).glob("*.[hc]*")
        )
        scopes = (
            scope for path in paths for scope in parse(path.read_text()) if "namespace opgen {" in scope.lines
        )
        return {
            name for scope in scopes for member in scope.members if not member.owner for name in member.names
        }

    assert "CeilDiv" in names("kernel")
    assert names("kernel") & names("tiling", "host") == set()
