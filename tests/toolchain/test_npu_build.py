"""The real CMake project, with real cmake and torch, against a stand-in for CANN."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from support.specs import REPOSITORY
from toolchain.stand_in_cann import StandInCann, ask, make_torch_npu
from toolchain.trees import AWKWARD_NAME, Steps, Tree, tree_with_copies

from opgen.errors import OpgenError
from opgen.toolchain import npu

OPS = {"one": 1, "two": 2}


@pytest.fixture(autouse=True)
def torch_npu(no_cann, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    return make_torch_npu(tmp_path / "site")


@pytest.fixture
def cann(no_cann):
    return StandInCann(no_cann["user"] / "cann", "9.1.0")


def build(request):
    return npu.build(request, npu.find_toolkit(), Steps())


def compiled(calls):
    return sorted(Path(call[-1]).name for call in calls if "-c" in call)


@pytest.mark.parametrize(
    ("version", "soc", "arch"), [("8.5.0", "ascend910b", 2201), ("9.1.0", "ascend950", 3510)]
)
def test_command_lines(no_cann, torch_npu, tmp_path, monkeypatch, version, soc, arch):
    monkeypatch.setenv("CMAKE_EXPORT_COMPILE_COMMANDS", "ON")
    cann = StandInCann(no_cann["system"] / "cann", version)
    tree = Tree(tmp_path, OPS)
    folder = build(tree.request(soc=soc))
    assert ask(folder, "lib.one(), lib.two(), lib.arch()") == f"1 2 {arch}"

    *kernels, link = cann.take_calls()
    assert sorted(call[-1] for call in kernels) == [
        f"{tree.root}/csrc/{op}/dav-{arch}/{op}.asc" for op in OPS
    ]
    for call in kernels:
        options = call[: call.index("-MD")]
        assert options == [f"-I{tree.root}/csrc", f"--npu-arch=dav-{arch}", "-std=c++17", "-O3", "-fPIC"]

    libraries = [word[2:] for word in link if word.startswith("-l")]
    assert libraries[:7] == ["torch_npu", "tiling_api", "register", "platform", "ascendcl", "m", "dl"]
    assert {f"-L{torch_npu}/lib", f"-L{cann.root}/lib64", "-shared", "-Wl,-Bsymbolic"} <= set(link)
    assert any(word.endswith("/libc10.so") for word in link)
    assert not any("rpath" in word or "python3" in Path(word).name for word in link)

    commands = json.loads((folder.parent / "compile_commands.json").read_text())
    host = [entry["command"].split() for entry in commands if not entry["file"].endswith(".asc")]
    assert len(host) == 2  # the common file, and one batch
    for words in host:
        wanted = {f"-DOPGEN_NPU_ARCH={arch}", "-O2", "-fPIC", "-fvisibility=hidden"}
        assert wanted | {f"{torch_npu}/include", f"{cann.root}/include"} <= set(words)
        assert not any("npu-arch" in word for word in words)


def test_rebuilds_in_an_awkward_folder(cann, tmp_path):
    tree = Tree(tmp_path / AWKWARD_NAME, OPS)
    files = tree.files()
    build(tree.request())
    assert tree.files() == files
    cann.take_calls()

    build(tree.request())
    assert cann.take_calls() == []

    tree.set_number("two", 22)
    build(tree.request())
    assert compiled(cann.take_calls()) == ["two.asc"]

    tree.set_number("two", "oops")
    with pytest.raises(OpgenError, match=r"(?s)NPU build failed.*two_number.h:1.*oops"):
        build(tree.request())

    tree.set_number("two", 222)
    assert ask(build(tree.request("two")), "hasattr(lib, 'one'), lib.two()") == "False 222"


def test_damaged_outputs_are_built_again(cann, tmp_path):
    request = Tree(tmp_path, OPS).request()
    folder = build(request)
    cann.take_calls()
    (kernel,) = request.folder.rglob("two.asc.o")
    for path in (kernel, folder / "tiny_ops/_C.abi3.so", folder / "tiny_ops/__init__.py"):
        path.write_bytes(path.read_bytes()[:9])
    assert ask(build(request), "lib.one(), lib.two()") == "1 2"
    assert compiled(cann.take_calls()) == ["two.asc"]


def test_a_users_copy_of_a_generated_source_is_left_out(cann, tmp_path):
    assert ask(build(tree_with_copies(tmp_path).request()), "lib.one(), lib.own()") == "1 7"


def test_another_toolkit_rebuilds(cann, tmp_path, monkeypatch):
    tree = Tree(tmp_path, OPS)
    build(tree.request())
    other = StandInCann(tmp_path / "other", "8.5.0")
    monkeypatch.setenv("ASCEND_HOME_PATH", str(other.root))
    build(tree.request())
    assert compiled(other.take_calls()) == ["one.asc", "two.asc"]


def test_a_chip_newer_than_the_toolkit(no_cann, tmp_path):
    StandInCann(no_cann["user"] / "cann", "8.5.0")
    with pytest.raises(OpgenError, match=r"ascend950 needs CANN 9\.0 or later"):
        build(Tree(tmp_path, OPS).request(soc="ascend950"))


def test_missing_torch_npu_is_named(cann, torch_npu, tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "torch_npu", raising=False)  # other tests load the stand-in
    (torch_npu / "__init__.py").unlink()
    with pytest.raises(OpgenError, match="pip install torch_npu"):
        build(Tree(tmp_path, OPS).request())


def test_wheel(cann, tmp_path):
    tree = Tree(tmp_path / AWKWARD_NAME, OPS)
    files = tree.files()
    build(tree.request("two", soc="ascend950"))
    cann.take_calls()
    wheel = npu.build_wheel(tree.request("two", soc="ascend950"), npu.find_toolkit(), tmp_path / "dist")
    assert cann.take_calls() == []
    assert tree.files() == files

    assert list((tmp_path / "dist").iterdir()) == [wheel]
    assert wheel.name.startswith("tiny_ops-0.1.0+dav3510-cp38-abi3-linux_")
    with zipfile.ZipFile(wheel) as archive:
        packaged = sorted(name for name in archive.namelist() if ".dist-info" not in name)
        assert packaged == [
            f"tiny_ops/{n}" for n in ("_C.abi3.so", "__init__.py", "py.typed", "torch_version.txt")
        ]
        assert (
            "Requires-Dist: torch==2." in archive.read("tiny_ops-0.1.0+dav3510.dist-info/METADATA").decode()
        )
        archive.extractall(tmp_path / "installed")
    assert ask(tmp_path / "installed", "hasattr(lib, 'one'), lib.two(), lib.arch()") == "False 2 3510"


def test_the_cann_bench_script_leaves_a_wheel(cann, tmp_path):
    Tree(tmp_path, {"one": 1}, "cann_bench")
    script = shutil.copy(REPOSITORY / "examples/cann_bench/build.sh", tmp_path)
    subprocess.run(["bash", script, "--soc=Ascend950PR_9589"], check=True)
    [wheel] = (tmp_path / "dist").glob("cann_bench-*dav3510-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert "cann_bench/_C.abi3.so" in archive.namelist()


def test_a_source_archive_builds_without_opgen(cann, tmp_path):
    tree = Tree(tmp_path, OPS)
    # This makes the archive, and then the wheel from the archive.
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path / "dist", tree.root]
    subprocess.run(command, check=True, env={**os.environ, "NPU_OPS": "one"})
    assert compiled(cann.take_calls()) == ["one.asc"]
    [archive] = (tmp_path / "dist").glob("*.tar.gz")
    with tarfile.open(archive) as files:
        assert any(name.endswith("csrc/two/dav-3510/two.asc") for name in files.getnames())
    assert len(list((tmp_path / "dist").glob("*dav2201-cp38-abi3-*.whl"))) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-DNPU_ARCH=dav-2002"], "no kernels for NPU_ARCH=dav-2002"),
        (["-DNPU_OPS=one,three"], "names 'three', which is not an operator"),
        (["-DCANN_ROOT=/nowhere"], "CANN was not found"),
        (["-B", "a;b"], "must not hold a semicolon"),
    ],
)
def test_cmake_refuses_a_wrong_choice(cann, tmp_path, options, message):
    command = ["cmake", "-S", Tree(tmp_path, OPS).root, "-B", tmp_path / "build", *options]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode != 0
    assert message in " ".join(result.stderr.split())


@pytest.mark.parametrize("name", ['a"b', "a;b", "a|b", "a\\b", "a[b", "a$<b>"])
def test_a_path_that_cmake_cannot_take(cann, tmp_path, name):
    with pytest.raises(OpgenError, match="because the path holds"):
        build(Tree(tmp_path / name, OPS).request())


def test_a_hand_written_operator_gets_torch_and_the_packages_name(cann, torch_npu, tmp_path):
    tree = Tree(tmp_path, {"one": 1})
    lists = tree.root / "CMakeLists.txt"
    own = "list(APPEND PACKAGE_OPS own)\nlist(APPEND HANDWRITTEN_OPS own)\ninclude(cmake/selection"
    lists.write_text(lists.read_text().replace("include(cmake/selection", own))
    (torch_npu / "include/of_torch_npu.h").write_text("constexpr int kOfTorchNpu = 3;\n")
    tree.write(
        "csrc/own/dav-2201/own.asc",
        '#include <torch/version.h>\n#include "of_torch_npu.h"\n'
        "namespace EXTENSION_MODULE_NAME { int Own() { return kOfTorchNpu + TORCH_VERSION_MAJOR; } }\n",
    )
    tree.write(
        "csrc/own/dav-2201/own_torch.cpp",
        "namespace tiny_ops { int Own(); }\n"
        'extern "C" __attribute__((visibility("default"))) int own()'
        "{ return EXTENSION_MODULE_NAME::Own(); }\n",
    )
    assert ask(build(tree.request("one", "own")), "lib.one(), lib.own()") == "1 5"
