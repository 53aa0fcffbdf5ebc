"""The files of a generated tree that a request covers."""

from pathlib import Path

from opgen.errors import OpgenError
from opgen.project.record import RECORD
from opgen.project.unrecorded import is_marked
from opgen.toolchain.request import BuildRequest

LIBRARY_NAME = "_C.abi3.so"


def _sources(request: BuildRequest, *patterns: str) -> list[Path]:
    """Without a user's copies of generated files, which define everything again. CMake does the same."""
    found = sorted(path for pattern in patterns for path in (request.tree / "csrc").glob(pattern))
    if not (request.tree / RECORD).is_file():
        return found
    record = (request.tree / RECORD).read_bytes()
    return [
        path
        for path in found
        if b"\n%b " % bytes(path.relative_to(request.tree)) in record or not is_marked(path.read_bytes())
    ]


def common_host_sources(request: BuildRequest) -> list[Path]:
    return _sources(request, "_common/host/*.cpp")


def common_kernel_sources(request: BuildRequest) -> list[Path]:
    """With their tiling."""
    folder = f"_common/{request.soc.arch.name}"
    return _sources(request, "_common/kernel/*.asc", f"{folder}/*.asc", f"{folder}/*.cpp")


def host_sources(request: BuildRequest, op: str) -> list[Path]:
    return _sources(request, f"{op}/*.cpp")


def own_host_sources(request: BuildRequest, op: str) -> list[Path]:
    """Of a hand-written operator, which has no others."""
    return [] if host_sources(request, op) else _sources(request, f"{op}/{request.soc.arch.name}/*.cpp")


def kernel_sources(request: BuildRequest, op: str) -> list[Path]:
    folder = request.tree / "csrc" / op / request.soc.arch.name
    sources = _sources(request, f"{op}/{folder.name}/*.asc")
    if not sources:
        raise OpgenError(f"'{op}' has no kernel for {request.soc.family}: there is no .asc file in {folder}")
    return sources


def kernel_units(request: BuildRequest, op: str) -> list[list[Path]]:
    """Sources that can be compiled together: a generated kernel's go with its tiling."""
    kernels, units = kernel_sources(request, op), []
    for tiling in (
        _sources(request, f"{op}/{request.soc.arch.name}/*.cpp") if host_sources(request, op) else ()
    ):
        stem = tiling.name.removesuffix("_tiling.cpp")
        units.append([*(path for path in kernels if path.stem in (stem, f"{stem}_general")), tiling])
    return [*units, *([path] for path in kernels if not any(path in unit for unit in units))]


def python_files(request: BuildRequest) -> dict[Path, bytes]:
    """The Python package, by path relative to the tree."""
    return {
        path.relative_to(request.tree): path.read_bytes()
        for path in sorted((request.tree / request.package).rglob("*"))
        if path.is_file() and path.suffix not in (".pyc", ".so")
    }
