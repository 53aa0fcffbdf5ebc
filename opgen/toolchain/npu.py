"""Builds a generated tree for the NPU, by driving the tree's own CMake project.

That project follows ops-math's fast_kernel_launch_example, and asc-devkit's torch_library and
00_basic_compile. It differs from one or another of them for these reasons:

- Torch code is in .cpp files, so that a changed kernel rebuilds without reading torch's headers.
- The host's compiler builds those, and not bisheng, because torch's headers are tested with it.
- --npu-arch is an option of the kernels, because CANN 8.5 does not read CMAKE_ASC_ARCHITECTURES.
- -std and -O3 are passed, because the 8.5 and 9.0 packages supply neither.
- --gcc-toolchain is not passed. No C++ library type crosses into a kernel file, and CMake links the host
  compiler's libstdc++.
- torch.ops.load_library loads _C, which therefore needs no Python headers.
- Nothing is copied into the source tree, because generated/ is checked in.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from opgen.disk import write_whole
from opgen.errors import OpgenError
from opgen.toolchain.cann import Toolkit, find_toolkit
from opgen.toolchain.checksums import damaged_files, record_checksums
from opgen.toolchain.compiler import find_compiler
from opgen.toolchain.installed import pip_install, require_package
from opgen.toolchain.ninja_runner import NINJA, run_ninja
from opgen.toolchain.request import BuildRequest, Progress

__all__ = ["Toolkit", "build", "build_wheel", "find_cmake", "find_toolkit"]

_BREAKS_CMAKE = re.compile(r'[";|\\\n]|\$<|\[(?![^[]*\])')
_BUILD_WHEEL = "import sys, setuptools.build_meta as backend; backend.build_wheel(sys.argv[1])"


def find_cmake() -> str | None:
    return shutil.which("cmake", path=Path(sys.executable).parent) or shutil.which("cmake")


def build(request: BuildRequest, toolkit: Toolkit, progress: Progress) -> Path:
    """Brings the package up to date, and returns the folder to put on PYTHONPATH."""
    with _configured(request, toolkit) as (folder, environment):
        result = run_ninja(folder, progress, environment)
    if not result.succeeded:
        raise OpgenError(f"the NPU build failed:\n{result.output}")
    return folder / "python"


def build_wheel(request: BuildRequest, toolkit: Toolkit, out_dir: Path) -> Path:
    """Returns the wheel, which holds the request's operators for its architecture."""
    require_package("setuptools", "building a wheel")
    with _configured(request, toolkit) as (folder, environment), tempfile.TemporaryDirectory() as scratch:
        # setuptools writes beside setup.py, so it gets links to the tree in a folder of its own.
        for name in ("setup.py", "pyproject.toml", request.package):
            Path(scratch, name).symlink_to(request.tree.resolve() / name)
        environment |= {
            "NPU_ARCH": request.soc.arch.name,
            "NPU_OPS": _op_list(request),
            "NPU_BUILD_DIR": str(folder),
        }
        # -P keeps the package, whatever its name, from hiding a module that setuptools imports.
        _run("building the wheel", [sys.executable, "-P", "-c", _BUILD_WHEEL, ".wheel"], scratch, environment)
        [wheel] = Path(scratch, ".wheel").glob("*.whl")
        write_whole(out_dir / wheel.name, wheel.read_bytes(), request.folder)
        return out_dir / wheel.name


@contextmanager
def _configured(request: BuildRequest, toolkit: Toolkit) -> Iterator[tuple[Path, dict[str, str]]]:
    """Gives CMake's folder, configured and locked, and the environment to build in."""
    arch = request.soc.arch.name
    toolkit.require(request.soc.arch.oldest_cann, request.soc.family)
    tree, folder = request.tree.resolve(), request.folder.resolve() / "cmake"
    for path in (tree, folder):
        if found := _BREAKS_CMAKE.search(str(path)):
            raise OpgenError(f"CMake cannot build in {path}, because the path holds '{found[0]}'")
    cmake = find_cmake()
    if cmake is None:
        raise OpgenError(
            f"the NPU build needs cmake, which was not found. Install it: {pip_install('cmake')}"
        )
    packages = [require_package(name, "the NPU build") for name in ("torch", "torch_npu")]

    environment = {**os.environ, **toolkit.environment()}
    environment["PATH"] = f"{Path(cmake).parent}{os.pathsep}{environment['PATH']}"  # for setup.py
    command = [cmake, "-S", str(tree), "-B", str(folder), "-G", "Ninja", f"-DCMAKE_MAKE_PROGRAM={NINJA}"]
    command += ["-DCMAKE_BUILD_TYPE=Release", f"-DPython3_EXECUTABLE={sys.executable}", f"-DNPU_ARCH={arch}"]
    # CMake keeps what it once found, so a change in any of these needs an empty folder.
    tools = json.dumps([command, *map(repr, [request.package, toolkit, find_compiler(), *packages])])

    try:
        request.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(request.folder / "build.lock"):
            tools_stamp, ops_stamp = folder / "opgen-tools.json", folder / "opgen-ops.txt"
            # ninja goes by times, so it would take a damaged output for a new one.
            damaged = damaged_files(folder)
            if _text_of(tools_stamp) != tools or damaged is None:
                shutil.rmtree(folder, ignore_errors=True)
            for path in damaged or []:
                path.unlink(missing_ok=True)
            if _text_of(ops_stamp) != _op_list(request) or damaged:
                ops_stamp.unlink(missing_ok=True)
                command.append(f"-DNPU_OPS={_op_list(request)}")
                _run("configuring the NPU build", command, request.folder, environment)
                tools_stamp.write_text(tools, encoding="utf-8")
                ops_stamp.write_text(_op_list(request), encoding="utf-8")
            try:
                yield folder, environment
            finally:
                outputs = (*folder.glob("CMakeFiles/*.dir/**/*.o"), *folder.glob("python/*/*.*"))
                record_checksums(folder, outputs)
    except OSError as error:
        raise OpgenError(f"cannot build in {request.folder}: {error}") from None


def _op_list(request: BuildRequest) -> str:
    return ",".join(sorted(request.ops)) or ","  # an empty list would mean all of them


def _text_of(path: Path) -> str | None:
    return path.read_text(encoding="utf-8", errors="replace") if path.exists() else None


def _run(action: str, command: Sequence[str], folder: Path | str, environment: dict[str, str]) -> None:
    result = subprocess.run(
        command,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    if result.returncode != 0:
        raise OpgenError(f"{action} failed:\n{result.stdout.rstrip()}")
