"""What is installed and what is missing, for `opgen doctor`."""

from dataclasses import dataclass
from typing import Literal

from opgen.errors import OpgenError
from opgen.sim.cann_eigen import INSTALL_EIGEN, find_eigen
from opgen.toolchain.cann import INSTALL_CANN, find_toolkit
from opgen.toolchain.compiler import INSTALL_COMPILER, find_compiler
from opgen.toolchain.installed import fault_in, find_package, pip_install
from opgen.toolchain.ninja_runner import NINJA
from opgen.toolchain.npu import find_cmake

Target = Literal["both", "npu", "aicpu"]


@dataclass(frozen=True)
class Finding:
    what: str
    found: bool
    detail: str  # the version and place, or what is wrong
    install: str  # the command that installs it
    needed_for: Target  # the simulator needs only what both targets need


def survey() -> list[Finding]:
    return [
        _compiler(),
        _program("ninja", str(NINJA) if NINJA.is_file() else None, "both"),
        _package("torch", "both"),
        _cann(),
        _package("torch_npu", "npu"),
        _program("cmake", find_cmake(), "npu"),
        _eigen(),
    ]


def _compiler() -> Finding:
    try:
        compiler = find_compiler()
    except OpgenError as error:
        return Finding("C++ compiler", False, _cause(error), INSTALL_COMPILER, "both")
    return Finding("C++ compiler", True, compiler.version, INSTALL_COMPILER, "both")


def _cann() -> Finding:
    try:
        toolkit = find_toolkit()
    except OpgenError as error:
        return Finding("CANN", False, _cause(error), INSTALL_CANN, "npu")
    detail = f"{toolkit.version or 'of unknown version'} in {toolkit.root}" if toolkit else "not installed"
    return Finding("CANN", toolkit is not None, detail, INSTALL_CANN, "npu")


def _eigen() -> Finding:
    try:
        return Finding("Eigen", True, str(find_eigen()), INSTALL_EIGEN, "aicpu")
    except OpgenError as error:
        return Finding("Eigen", False, _cause(error), INSTALL_EIGEN, "aicpu")


def _package(name: str, needed_for: Target) -> Finding:
    package = find_package(name)
    fault = fault_in(name, package)
    detail = f"{package.version} in {package.folder}" if package and not fault else fault
    return Finding(name, not fault, detail, pip_install(name), needed_for)


def _program(name: str, path: str | None, needed_for: Target) -> Finding:
    return Finding(name, path is not None, path or "not installed", pip_install(name), needed_for)


def _cause(error: OpgenError) -> str:
    """These errors give the cause on their first line, and advice on the next."""
    return str(error).splitlines()[0]
