"""The files of a generated tree that a request covers."""

from pathlib import Path

from opgen.errors import OpgenError
from opgen.toolchain.request import BuildRequest

LIBRARY_NAME = "_C.abi3.so"


def common_host_sources(request: BuildRequest) -> list[Path]:
    return sorted((request.tree / "csrc" / "_common" / "host").glob("*.cpp"))


def common_kernel_sources(request: BuildRequest) -> list[Path]:
    common = request.tree / "csrc" / "_common"
    return sorted([*common.glob("kernel/*.asc"), *common.glob(f"{request.soc.arch.name}/*.asc")])


def host_sources(request: BuildRequest, op: str) -> list[Path]:
    return sorted((request.tree / "csrc" / op).glob("*.cpp"))


def kernel_sources(request: BuildRequest, op: str) -> list[Path]:
    folder = request.tree / "csrc" / op / request.soc.arch.name
    sources = sorted(folder.glob("*.asc"))
    if not sources:
        raise OpgenError(f"'{op}' has no kernel for {request.soc.family}: there is no .asc file in {folder}")
    return sources


def python_files(request: BuildRequest) -> dict[Path, bytes]:
    """The Python package, by path relative to the tree."""
    return {
        path.relative_to(request.tree): path.read_bytes()
        for path in sorted((request.tree / request.package).rglob("*"))
        if path.is_file() and path.suffix not in (".pyc", ".so")
    }
