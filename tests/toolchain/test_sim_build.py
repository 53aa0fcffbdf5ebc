import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from toolchain.trees import AWKWARD_NAME, Steps, Tree, tree_with_copies

from opgen.errors import OpgenError
from opgen.sim import process
from opgen.sim.build import build
from opgen.sim.recipes import Recipes
from opgen.sim.steps import Step, make, prune
from opgen.toolchain.checksums import CHECKSUMS
from opgen.toolchain.installed import InstalledPackage

OPS = {"one": 1, "two": 2}


def rebuild(request):
    """The build's own steps, without those that fill the per-user cache."""
    steps = Steps()
    build(request, steps)
    return sorted(step for step in steps if any(word in step for word in (".asc", "_torch", "_C.")))


@pytest.fixture
def ask(capfd):
    def evaluate(request, expression):
        script = f"from tiny_ops import library as lib; print({expression})"
        folder = build(request, Steps())
        assert process.run(["python", "-c", script], soc=request.soc, python_path=[folder]) == 0
        return capfd.readouterr().out.strip()

    return evaluate


def test_only_what_changed_is_rebuilt(tmp_path, ask):
    tree = Tree(tmp_path / f'{AWKWARD_NAME} "quoted" \\ ; | `id` [', OPS)
    files = tree.files()
    assert ask(tree.request(), "lib.one(), lib.two(), lib.arch()") == "1 2 2201"
    assert tree.files() == files

    for path in files:
        path.touch()
    assert rebuild(tree.request()) == []

    tree.set_number("two", 3)
    for path in files:
        os.utime(path, (0, 0))  # as after unpacking an archive
    assert rebuild(tree.request()) == ["compiling two.asc", "linking tiny_ops/_C.abi3.so"]
    assert ask(tree.request("two"), "hasattr(lib, 'one'), lib.two()") == "False 3"
    assert rebuild(tree.request()) == []


def test_a_users_copy_of_a_generated_source_is_left_out(tmp_path, ask):
    assert ask(tree_with_copies(tmp_path).request(), "lib.one(), lib.own()") == "1 7"


def test_a_step_that_fails_or_was_killed_leaves_nothing_half_written(tmp_path):
    def step(script):
        return Step("writing", tmp_path / "step", tmp_path / "step/out", ("sh", "-c", script))

    with pytest.raises(OpgenError, match="writing failed"):
        make([step('echo half >"$1"; exit 1')], tmp_path / "lock", Steps())
    assert list(tmp_path.glob("step/*")) == []
    (tmp_path / "step/.opgen-partial-1").write_text("half")
    make([step('echo whole >"$1"')], tmp_path / "lock", Steps())
    assert set(tmp_path.glob("step/*")) == {tmp_path / "step/out", tmp_path / "step" / CHECKSUMS}


def test_another_architecture(tmp_path, ask):
    tree = Tree(tmp_path, OPS)
    build(tree.request(), Steps())
    tree.set_number("one", "__NPU_ARCH__")
    assert ask(tree.request(soc="ascend950"), "lib.one(), lib.arch()") == "3510 3510"


def test_two_packages_keep_their_own_kernels(tmp_path):
    requests = [Tree(tmp_path / name, {"one": n}, package=name).request() for n, name in enumerate("ab")]
    # RTLD_GLOBAL is the hard case: the first package's names are then offered to the second.
    script = (
        "import ctypes, a; ctypes.CDLL(a.library._name, ctypes.RTLD_GLOBAL); import b; "
        "assert (a.library.one(), b.library.one()) == (0, 1)"
    )
    folders = [build(request, Steps()) for request in requests]
    assert process.run(["python", "-c", script], soc=requests[0].soc, python_path=folders) == 0


def test_the_python_package_follows_the_tree(tmp_path):
    tree = Tree(tmp_path, OPS)
    build(tree.request(), Steps())
    (tree.root / "tiny_ops/py.typed").unlink()
    tree.write("tiny_ops/__init__.pyi", "x: int")
    names = sorted(path.name for path in (build(tree.request(), Steps()) / "tiny_ops").iterdir())
    assert names == ["_C.abi3.so", "__init__.py", "__init__.pyi", "torch_version.txt"]


def test_a_new_op_disturbs_one_batch(tmp_path):
    tree = Tree(tmp_path, {f"op{n}": n for n in range(24)})
    *earlier, added = tree.ops
    batches = [step for step in rebuild(tree.request(*earlier)) if "_torch" in step]
    assert 1 < len(batches) < 8
    kernel, batch, _ = sorted(rebuild(tree.request()), key=lambda step: (".asc" not in step, step))
    assert kernel == f"compiling {added}.asc"
    assert "_torch" in batch


def test_another_compiler_or_torch_changes_every_step(tmp_path, monkeypatch):
    before = Recipes()
    newer_torch = Recipes()
    newer_torch.torch = InstalledPackage(before.torch.folder, "9.9")
    assert newer_torch.device.output != before.device.output
    assert newer_torch.runtime.output == before.runtime.output

    compiler = tmp_path / "c++"
    monkeypatch.setenv("CXX", str(compiler))
    outputs = set()
    for version in (12, 13):
        compiler.write_text(f"#!/bin/sh\necho g++ {version}\n")
        compiler.chmod(0o755)
        outputs.add(Recipes().runtime.output)
    assert len(outputs) == 2


def test_an_error_names_the_original_line_and_the_next_build_works(tmp_path):
    tree = Tree(tmp_path / AWKWARD_NAME, OPS)
    tree.set_number("two", "oops")
    with pytest.raises(OpgenError) as error:
        build(tree.request(), Steps())
    assert "compiling two.asc failed" in str(error.value)
    assert f"{tree.root}/csrc/two/dav-2201/two_number.h:1:" in str(error.value)
    tree.set_number("two", 2)
    assert "compiling two.asc" in rebuild(tree.request())


def test_an_edit_during_a_build_is_not_mistaken_for_the_earlier_text(tmp_path, ask):
    tree = Tree(tmp_path, OPS)
    host = tree.root / "csrc/one/one_torch.cpp"
    original = host.read_text()
    build(tree.request(), lambda *progress: host.write_text(original.replace("+ Offset()", "+ 100")))
    host.write_text(original)
    assert ask(tree.request(), "lib.one()") == "1"


def test_an_op_without_a_kernel_for_the_chip(tmp_path):
    tree = Tree(tmp_path, OPS)
    shutil.rmtree(tree.root / "csrc/two/dav-3510")
    with pytest.raises(OpgenError, match="'two' has no kernel for ascend950"):
        build(tree.request(soc="ascend950"), Steps())


def test_two_builds_at_once_do_the_work_once(tmp_path):
    request = Tree(tmp_path, OPS).request()
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(rebuild, [request, request])
    assert (first + second).count("compiling one.asc") == 1


def test_what_was_deleted_or_damaged_is_built_again(tmp_path, ask):
    request = Tree(tmp_path, OPS).request()
    package = build(request, Steps()) / "tiny_ops"
    library, linking = package / "_C.abi3.so", "linking tiny_ops/_C.abi3.so"
    library.unlink()
    assert rebuild(request) == [linking]
    for path in (library, package / "__init__.py", package.parent / CHECKSUMS):
        os.truncate(path, 9)
        assert rebuild(request) == [linking]

    for path in (library, *request.folder.glob("two-*/kernel.o")):
        before = path.stat()
        path.write_bytes(bytes(before.st_size))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert rebuild(request) == ["compiling two.asc", linking]
    assert ask(request, "lib.two()") == "2"

    shutil.copytree(request.folder.rename(tmp_path / "saved"), request.folder)  # as a CI's cache does
    assert rebuild(request) == []


def test_a_damaged_library_is_found_behind_a_whole_one(tmp_path):
    def step(name, *needs):
        return Step(name, tmp_path / name, tmp_path / name / name, ("sh", "-c", 'echo whole >"$1"'), needs)

    runtime, kernel = step("runtime.so"), step("kernel.o")
    package = step("package.so", runtime, kernel)
    make([package], tmp_path / "lock", Steps())
    for damaged in (runtime, kernel):
        damaged.output.write_text("")
    assert make([package], tmp_path / "lock", Steps())
    assert (runtime.output.read_text(), kernel.output.read_text()) == ("whole\n", "")


def test_pruning_spares_what_is_recent_and_what_is_not_ours(tmp_path):
    used = {f"oldest-{'0' * 20}": 1, f"old-{'1' * 20}": 2, f"in-use-{'2' * 20}": None, "notes": 1}
    for name, time in used.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_bytes(bytes(100))
        if time:
            os.utime(tmp_path / name, (time, time))
    prune(tmp_path, keep_bytes=150)
    assert [name for name in used if (tmp_path / name).exists()] == list(used)[1:]


def test_a_cache_that_cannot_be_made(tmp_path, monkeypatch):
    monkeypatch.setenv("OPGEN_CACHE_DIR", f"{sys.executable}/cache")
    with pytest.raises(OpgenError, match="cannot build in"):
        build(Tree(tmp_path, OPS).request(), Steps())
