"""What scripts, shells, editors and hooks expect of the program and of its package."""

import json
import os
import pty
import shlex
import subprocess
import sys
from contextlib import suppress

import pytest
import yaml
from support.manual import shell, user_environment
from support.specs import REPOSITORY, plan, render, spec

from opgen import __version__
from opgen.chips import DAV_2201
from opgen.emit.python_package import python_package
from opgen.emit.tree import render_tree
from opgen.project.compile import load_specs
from opgen.project.origin import url_of
from opgen.project.project import open_project
from opgen.project.sync import synchronise


def test_json(opgen, tmp_path):
    assert opgen("--version").stdout == f"opgen {__version__}\n"
    opgen("new", "gate", "--compute", "x * y", "--dtypes", "half")

    def data(*arguments, **more):
        return json.loads(opgen(*arguments, "--json", cwd=tmp_path / "tests", **more).stdout)

    listed = data("list")
    assert [(each["name"], each["dtypes"]) for each in listed["operators"]] == [("gate", ["float16"])]
    assert {"name": "sqrt", "family": "exponential"} in listed["catalog"]
    clamp = {"name": "clamp", "parameters": "input, min=None, max=None", "aliases": ["clip"]}
    assert clamp in data("list", "--functions")["functions"]
    assert data("doctor", status=1, CXX="no-such-compiler")["ready"] == {"sim": False, "npu": False}
    assert data("check") == {"up_to_date": True, "files": []}
    (tmp_path / "generated/setup.py").unlink()
    (missing,) = data("check", status=1)["files"]
    assert (missing["path"], missing["state"]) == ("generated/setup.py", "missing")
    assert missing["diff"].startswith("--- /dev/null\n")

    (tmp_path / "op_specs/bad.yaml").write_text("schema: 3\n")
    (error,) = data("test", "--junit", "report.xml", status=2)["operators"]
    assert (error["status"], error["message"][:20]) == ("error", "op_specs/bad.yaml:1:")
    assert 'errors="1"' in (tmp_path / "tests/report.xml").read_text()


def test_a_report_goes_through_a_link_and_into_a_pipe(opgen, tmp_path):
    (tmp_path / "link.xml").symlink_to("report.xml")
    opgen("test", "--junit", "link.xml", status=2)
    assert (tmp_path / "link.xml").is_symlink()
    assert 'errors="1"' in (tmp_path / "report.xml").read_text()

    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        opgen("test", "--junit", "pipe", status=2)
        assert 'errors="1"' in pipe.read()


def test_the_shell_completes_names(opgen, tmp_path):
    opgen("new", "sqrt", "square", "exp")
    (tmp_path / "op_specs/bad.yaml").write_text("schema: [\n")
    expected = {
        "opgen sche": "schema",
        "opgen test sq": "sqrt square",
        "opgen new rms": "rms_norm",
        "opgen build --soc ascend91": "ascend910b ascend910_93",
        "opgen export --kernel a": "atvoss aicpu",
    }
    lines = ["source <(opgen --show-completion)"]
    for line in expected:
        lines.append(f"COMP_WORDS=({line}) COMP_CWORD={line.count(' ')}; _opgen_completion opgen")
        lines.append('echo "${COMPREPLY[*]}"')
    output = shell("\n".join(lines), tmp_path / "tests", user_environment())[1]
    assert output.splitlines() == list(expected.values())


@pytest.mark.parametrize(("no_color", "is_plain"), [("", False), ("1", True)])
def test_a_terminal_gets_colour_unless_told_not_to(no_color, is_plain):
    script = (
        "from opgen.cli.terminal import *\nwith progress_bar('work'): out.print('done', style='bold red')"
    )
    reader, writer = pty.openpty()
    env = os.environ | {"NO_COLOR": no_color, "TERM": "xterm"}
    subprocess.run([sys.executable, "-c", script], stdout=writer, stderr=writer, env=env, check=True)
    os.close(writer)
    shown = b""
    with open(reader, "rb", buffering=0) as terminal, suppress(OSError):  # noqa: PTH123
        while part := terminal.read(4096):
            shown += part
    assert b"done" in shown
    assert (b"\x1b" not in shown) == is_plain


def test_the_hooks_fail_on_a_stale_tree(opgen, tmp_path):
    opgen("init", "ops")
    (published,) = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text())
    (scaffolded,) = yaml.safe_load((tmp_path / "ops/.pre-commit-config.yaml").read_text())["repos"][0][
        "hooks"
    ]
    assert (published["entry"], published["pass_filenames"]) == (scaffolded["entry"], False)
    command = [*shlex.split(published["entry"])[1:], "ops"]
    opgen(*command)
    (tmp_path / "ops/op_specs/op.yaml").write_text(spec("op(Tensor x) -> Tensor", "-x"))
    assert "missing: generated/csrc/op/op_torch.cpp" in opgen(*command, status=1).stderr


@pytest.mark.parametrize(
    ("record", "url"),
    [
        (
            {"url": "https://h.test/o.git", "vcs_info": {"vcs": "git", "commit_id": "ab1"}},
            "git+https://h.test/o.git@ab1",
        ),
        ({"url": "https://h.test/o's $(x).whl", "archive_info": {}}, "https://h.test/o%27s%20%24%28x%29.whl"),
        ({"url": "file:///home/me/o.whl", "archive_info": {}}, ""),
        ({"url": "file:///home/me/o", "dir_info": {"editable": True}}, ""),
        ({}, ""),
    ],
)
def test_where_opgen_came_from(record, url):
    assert url_of(json.dumps(record)) == url


USERS_CODE = """
import torch
import ascend_ops, odd_ops

x = torch.ones(3)
y: torch.Tensor = ascend_ops.add(x, 2, alpha=0.5, out=x)
normed, total = ascend_ops.add_rms_norm(x, x, x)
ascend_ops.sum(ascend_ops.sqrt_(x), [0], keepdim=True)
ascend_ops.arange(0, 5, dtype=torch.int32, device="npu")
pair: tuple[torch.Tensor, torch.Tensor] = odd_ops.tuple(odd_ops.int(x, 2))
ascend_ops.gelu(x, approximate=1)  # wrong
ascend_ops.sqrt(2.0)  # wrong
ascend_ops.no_such(x)  # wrong
with ascend_ops.route_aten():
    ascend_ops.sqrt(y)
count: int = ascend_ops.argmax(x)  # wrong
odd_ops.int(x, "2")  # wrong
"""


def test_mypy_checks_a_users_code_against_the_stubs(tmp_path):
    catalog = load_specs(open_project(REPOSITORY).sources([]), [])
    odd = plan(
        spec("int(Tensor x, int float) -> Tensor", "x * float"),
        spec("tuple(Tensor x) -> (Tensor, Tensor)", "return x, -x", doc='Quotes """ and \\ and 中文'),
    )
    # The catalog's stubs need no kernels, which would take seconds to plan.
    files = render() | python_package(catalog, "ascend_ops") | render_tree("odd_ops", [DAV_2201], odd)
    synchronise(tmp_path / "generated", files)
    (tmp_path / "use.py").write_text(USERS_CODE)
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--strict",
        "--no-error-summary",
        "--cache-dir=/dev/null",
        "use.py",
    ]
    env = os.environ | {"MYPYPATH": "generated"}
    found = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True).stdout
    wrong = [f"use.py:{at}" for at, line in enumerate(USERS_CODE.split("\n"), 1) if line.endswith("# wrong")]
    assert [line.partition(": ")[0] for line in found.splitlines()] == wrong, found
    assert "Dtypes: float32, float16, bfloat16." in files["ascend_ops/__init__.pyi"]
