"""Hand edits, users' files, kills, full disks, two runs at once, upgrades, merges and checkouts."""

import itertools
import os
import resource
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pytest
from support.specs import plan, spec

from opgen.chips import DAV_2201, find_soc
from opgen.cli import authoring
from opgen.emit.tree import render_tree
from opgen.export.folder import Recipe, render_folder
from opgen.export.writing import write_folders
from opgen.project.compile import load_specs, plan_operators
from opgen.project.sync import KeptFilesError, find_changes, synchronise, what_to_run
from opgen.spec.source import Source
from opgen.styles import AICPU, VECTOR

KERNEL = "csrc/b/dav-2201/b.asc"


@cache
def tree_of(**formulas):
    """The files that depend on the specs."""
    sources = [
        Source(f"{name}.yaml", spec(f"{name}(Tensor x) -> Tensor", formula, backward="none"))
        for name, formula in formulas.items()
    ]
    files = render_tree("ascend_ops", [DAV_2201], plan_operators(load_specs(sources, []), [DAV_2201], []))
    return {name: text for name, text in files.items() if "_common" not in name}


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def append(path, text="// mine\n"):
    path.write_text(path.read_text() + text)
    return path.read_bytes()


@pytest.fixture
def tree(tmp_path):
    synchronise(tmp_path / "generated", tree_of(b="x + 1", m="x + 2", y="x + 3"))
    return tmp_path / "generated"


def test_each_command_keeps_an_edit_until_it_is_forced(opgen, tmp_path):
    opgen("new", "b")
    edited = append(tmp_path / "generated" / KERNEL)
    for command in (["generate"], ["new", "exp"], ["build"], ["test"], ["run", "true"]):
        message = opgen(*command, status=1).stderr
        assert f"generated/{KERNEL} was edited by hand" in message and "--force" in message
        assert (tmp_path / "generated" / KERNEL).read_bytes() == edited
    assert (tmp_path / "op_specs/exp.yaml").exists() and (tmp_path / "generated/csrc/exp").exists()

    forced = [["generate"], ["new", "log"], ["build"], ["test"], ["run", "true"]]
    for number, (command, *rest) in enumerate(forced, start=1):
        (tmp_path / "generated" / KERNEL).write_bytes(edited)
        # Without a compiler, those that build stop once they have generated.
        result = opgen(command, "--force", *rest, status=int(number > 2), CXX="no-such-compiler")
        assert f"build/replaced/{number}/" in result.stderr
        assert (tmp_path / f"build/replaced/{number}" / KERNEL).read_bytes() == edited
        assert "mine" not in (tmp_path / "generated" / KERNEL).read_text()
    opgen("check")


@pytest.mark.parametrize("name", [KERNEL, "CMakeLists.txt", "ascend_ops/__init__.py", "csrc/m/m_torch.cpp"])
@pytest.mark.parametrize("edit", [lambda lines: [*lines, "\n"], lambda lines: lines[1:], sorted])
def test_any_edit_outlasts_a_change_of_the_specs_and_can_be_undone(tree, name, edit):
    original = (tree / name).read_text()
    (tree / name).write_text(edited := "".join(edit(original.splitlines(keepends=True))))
    later = tree_of(b="x + 4", y="x + 3")
    for _ in range(2):
        with pytest.raises(KeptFilesError, match=f"{name} was edited by hand"):
            synchronise(tree, later)
    assert (tree / name).read_text() == edited
    assert {change.path for change in find_changes(tree, later)} == {name, "opgen.sum"}
    (tree / name).write_text(original)
    synchronise(tree, later)
    assert find_changes(tree, later) == []


def test_copies_of_generated_files_stay(tree):
    copies = {KERNEL: "csrc/b/dav-2201/b_old.asc", "setup.py": "setup.py.bak", "csrc/m": "csrc/n"}
    for original, copy in copies.items():
        subprocess.run(["cp", "-r", original, copy], cwd=tree, check=True)
    before = contents(tree)
    synchronise(tree, tree_of(y="x + 3"), force=True)
    mine = [name for name in before if name.startswith(tuple(copies.values()))]
    assert len(mine) == 9 and all((tree / name).read_bytes() == before[name] for name in mine)
    assert not (tree / KERNEL).exists() and not (tree / "csrc/m").exists()
    assert find_changes(tree, tree_of(y="x + 3")) == []


@pytest.mark.parametrize(
    ("place", "make", "message"),
    [
        ("csrc/c/c_torch.cpp", lambda path, _: path.write_text("mine"), "was not written by opgen"),
        ("csrc/c/c_torch.cpp", lambda path, _: path.mkdir(), "is a folder"),
        ("csrc/c/c_torch.cpp", lambda path, outside: path.symlink_to(outside / "file"), "is a link"),
        ("csrc/c", lambda path, outside: path.symlink_to(outside), "is a link"),
        ("csrc/c", lambda path, _: path.write_text("mine"), "is not a folder"),
        ("opgen.sum", lambda path, _: (path.unlink(), path.mkdir()), "is a folder"),
    ],
)
def test_what_opgen_did_not_write_withstands_force(tree, tmp_path, place, make, message):
    (tmp_path / "outside").mkdir()
    (tree / place).parent.mkdir(exist_ok=True)
    make(tree / place, tmp_path / "outside")
    before = (tree / place).lstat()
    with pytest.raises(KeptFilesError, match=f"{place} {message}"):
        synchronise(tree, tree_of(c="x"), force=True)
    assert (tree / place).lstat()[:2] == before[:2]
    assert contents(tmp_path / "outside") == {}


def test_the_record_cannot_name_a_file_outside(tree, tmp_path):
    outside = shutil.copy(tree / KERNEL, tmp_path)
    (tree / "link").symlink_to(tmp_path)
    digest = (tree / "opgen.sum").read_text().partition(f"{KERNEL} ")[2][:16]
    append(tree / "opgen.sum", "".join(f"{name} {digest}\n" for name in ("../b.asc", outside, "link/b.asc")))
    synchronise(tree, tree_of(c="x"), force=True)
    assert (tmp_path / "b.asc").exists()


def test_a_tree_without_a_record_is_upgraded_and_nothing_is_lost(tree, tmp_path):
    (tree / "opgen.sum").unlink()
    edited = append(tree / KERNEL)
    (tree / "csrc/_common/host").mkdir(parents=True)
    for name in ("csrc/_common/host/task.cpp", "csrc/_common/host/task_copy.cpp", "csrc/m/m2_torch.cpp"):
        shutil.copy(tree / "csrc/m/m_torch.cpp", tree / name)
    before, later = contents(tree), tree_of(b="x + 4", y="x + 3")
    synchronise(tree, later)
    assert contents(tree).keys() - later.keys() == {
        "opgen.sum",
        "csrc/_common/host/task_copy.cpp",
        "csrc/m/m2_torch.cpp",
    }
    assert find_changes(tree, later) == []
    saved = contents(tmp_path / "build/replaced/1")
    assert saved[KERNEL] == edited
    assert before.items() <= (contents(tree) | saved).items()


DAMAGES = {
    "other text": lambda text: b"mine\n",
    "zeros": lambda text: bytes(len(text)),
    "bytes that are no UTF-8": lambda text: b"\xff\xfe" + text[::-1],
    "only its heading": lambda text: text.partition(b"\n")[0],
    "its first lines": lambda text: b"".join(text.splitlines(keepends=True)[:9]),
    "cut in a digest": lambda text: text[: text.index(KERNEL.encode()) + len(KERNEL) + 9],
    "cut in a list": lambda text: text[: text.index(b"CMakeLists.txt:") + 36],
    "no start": lambda text: text[len(text) // 4 :],
    "a hole": lambda text: text[:200] + bytes(900) + text[1100:],
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_record_is_written_again_and_nothing_is_lost(tree, tmp_path, damage):
    (tree / "opgen.sum").write_bytes(damaged := DAMAGES[damage]((tree / "opgen.sum").read_bytes()))
    before, later = contents(tree), tree_of(b="x + 4", y="x + 3")
    assert what_to_run(tree, find_changes(tree, later)) == "Run: opgen generate"
    synchronise(tree, later)
    assert find_changes(tree, later) == [] and contents(tree).keys() == {*later, "opgen.sum"}
    saved = contents(tmp_path / "build/replaced/1")
    assert saved["opgen.sum"] == damaged and saved.items() <= before.items()


def test_an_edit_outlasts_a_damaged_record(tree, tmp_path):
    edited = append(tree / KERNEL)
    (tree / "opgen.sum").write_text("mine")
    synchronise(tree, tree_of(b="x + 4"))
    assert contents(tmp_path / "build/replaced/1")[KERNEL] == edited


def test_check_advises_what_works(tree):
    later = tree_of(b="x + 4", c="x")
    append(tree / KERNEL)
    (tree / "csrc/c/c_torch.cpp").mkdir(parents=True)
    obstacle, command = what_to_run(tree, find_changes(tree, later)).splitlines()
    assert obstacle.endswith("c_torch.cpp is a folder. Move it away.") and command.endswith(
        "generate --force"
    )
    (tree / "csrc/c/c_torch.cpp").rmdir()
    synchronise(tree, later, force=True)
    assert find_changes(tree, later) == []


def test_crlf_line_ends_are_no_edit(tree):
    for name, content in contents(tree).items():
        (tree / name).write_bytes(content.replace(b"\n", b"\r\n"))
    assert synchronise(tree, tree_of(b="x + 1", m="x + 2", y="x + 3")) == []
    changes = synchronise(tree, tree_of(b="x + 4"))
    assert find_changes(tree, tree_of(b="x + 4")) == []
    assert "\r" not in "".join(line for change in changes for line in change.diff("generated"))


def merge(tree, ours, theirs):
    """Whether git merges two branches that each generated."""

    def git(*words):
        command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *words]
        return subprocess.run(command, cwd=tree.parent, capture_output=True).returncode

    def commit():
        assert git("add", "-A") == git("commit", "-m", "generate") == 0

    git("init", "-b", "base")
    commit()
    for branch, files in (("theirs", theirs), ("ours", ours)):
        git("switch", "-c", branch, "base")
        synchronise(tree, files)
        commit()
    return git("merge", "--no-edit", "theirs") == 0


def test_branches_with_other_operators_merge_to_the_right_tree(tree):
    ours = tree_of(a="x", b="x + 4", m="x + 2", y="x + 3")
    assert merge(tree, ours, tree_of(b="x + 1", m="x + 5", y="x + 3", z="-x"))
    assert find_changes(tree, tree_of(a="x", b="x + 4", m="x + 5", y="x + 3", z="-x")) == []
    synchronise(tree, tree_of(c="x"))  # no file counts as edited


def test_generating_settles_a_conflict(tree):
    assert not merge(tree, tree_of(b="x + 4", c="x", y="x + 3"), tree_of(b="x + 5", d="x", y="x + 3"))
    both = tree_of(b="x + 9", c="x", d="x", y="x + 3")
    synchronise(tree, both)
    assert find_changes(tree, both) == []
    assert contents(tree).keys() == {*both, "opgen.sum"}


def _dies(work, survived):
    """Runs `work` in a child that is killed after so many changes to the disk, if it makes more."""
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, 9)
        return status == 9
    steps = itertools.count()

    def hook(event, arguments):
        if event in ("os.rename", "os.remove") and os.path.lexists(arguments[0]) and next(steps) == survived:
            os._exit(9)

    sys.addaudithook(hook)
    try:
        work()
        os._exit(0)
    finally:
        os._exit(1)


@pytest.mark.parametrize("has_record", [True, False])
def test_a_kill_anywhere_in_generate(tmp_path, has_record):
    old, new, later = tree_of(b="x + 1", m="x + 2"), tree_of(b="x + 4", c="x"), tree_of(b="x + 5")
    for survived in itertools.count():
        tree = tmp_path / str(survived) / "generated"
        synchronise(tree, old)
        if not has_record:
            (tree / "opgen.sum").unlink()
        if not _dies(lambda tree=tree: synchronise(tree, new), survived):
            break
        for name, content in contents(tree).items():
            assert name == "opgen.sum" or content.decode() in (old.get(name), new.get(name))
        synchronise(tree, later)
        assert find_changes(tree, later) == [] and contents(tree).keys() == {*later, "opgen.sum"}
        assert not list(tree.parent.rglob(".*"))
    assert survived > 10


def test_a_kill_anywhere_in_export(tmp_path):
    def folders(compute, style):
        (planned,) = plan(spec("op(Tensor x) -> Tensor", compute, backward="none"))
        folder = render_folder(planned.operator, "ops", Recipe(find_soc("ascend910b"), (style,)))
        for name in [name for name in folder.files if "_common" in name]:
            del folder.files[name]
        return [folder]

    old, new, later = folders("x + 1", VECTOR), folders("x + 2", AICPU), folders("x + 3", VECTOR)
    write_folders(tmp_path / "right", later)
    for survived in itertools.count():
        out = tmp_path / str(survived)
        write_folders(out, old)
        if not _dies(lambda out=out: write_folders(out, new, tmp_path / "build"), survived):
            break
        for name, content in contents(out / "op").items():
            assert name == ".opgen-export" or content.decode() in (f.files.get(name) for f in old + new)
        write_folders(out, later)
        assert contents(out) == contents(tmp_path / "right")
    assert survived > 5


def test_new_can_be_repeated_after_a_kill_between_its_specs(opgen, tmp_path):
    def new():
        def hook(event, arguments):
            if event == "os.rename" and str(arguments[1]).endswith("op_specs/abs.yaml"):
                os._exit(9)

        os.chdir(tmp_path)
        sys.addaudithook(hook)
        authoring.new(["neg", "abs"])

    assert _dies(new, survived=None)
    assert [path.name for path in tmp_path.glob("op_specs/*.yaml")] == ["neg.yaml"]
    assert "neg.yaml exists" in opgen("new", "neg", "abs", "--dtypes", "float32", status=2).stderr
    opgen("new", "neg", "abs")
    opgen("check")
    assert "neg.yaml exists" in opgen("new", "neg", "abs", status=2).stderr


@pytest.mark.parametrize("room", [100, 8000])
def test_new_can_be_repeated_after_a_full_disk(opgen, tmp_path, room):
    result = subprocess.run(
        [sys.executable, "-B", "-m", "opgen", "new", "sqrt"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert result.returncode == 1 and "File too large" in result.stderr and "Traceback" not in result.stderr
    assert all(len(content) < room for content in contents(tmp_path).values())
    opgen("new", "sqrt")
    opgen("check")


def test_runs_at_once(opgen):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: opgen("new", name), ["sqrt", "exp", "abs"]))
    opgen("check")


def test_two_trees_at_once_end_as_one_of_them(tree):
    trees = [tree_of(b="x + 4", c="x"), tree_of(c="-x", y="x + 3")]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda files: synchronise(tree, files), trees * 5))
    assert any(
        contents(tree).keys() == {*files, "opgen.sum"} and not find_changes(tree, files) for files in trees
    )
