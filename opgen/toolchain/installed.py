"""Where torch and torch_npu are installed. Importing either would take seconds, so nothing here does."""

import importlib.metadata
import importlib.util
import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from opgen.errors import OpgenError

TESTED_TORCH = "torch==2.13.0"
_OLDEST_TORCH = (2, 7, 1)


@dataclass(frozen=True)
class InstalledPackage:
    folder: Path
    version: str


def pip_install(name: str) -> str:
    return shlex.join([sys.executable, "-m", "pip", "install", TESTED_TORCH if name == "torch" else name])


def find_package(name: str) -> InstalledPackage | None:
    spec = importlib.util.find_spec(name)
    # A bare folder of that name on sys.path has no origin, and is not the package.
    if spec is None or spec.origin is None:
        return None
    try:
        version = importlib.metadata.version(name)
    except importlib.metadata.PackageNotFoundError:
        version = "of unknown version"
    return InstalledPackage(Path(spec.origin).parent, version)


def fault_in(name: str, package: InstalledPackage | None) -> str:
    """Why opgen cannot use it, or ""."""
    if package is None:
        return "not installed"
    release = tuple(map(int, re.findall(r"\d+", package.version)[:3]))
    is_too_old = name == "torch" and () < release < _OLDEST_TORCH
    return f"{package.version} here, and must be {'.'.join(map(str, _OLDEST_TORCH))} or later" * is_too_old


def torch_prefix(torch: InstalledPackage) -> Path:
    """What holds torch's include/, lib/ and share/: its own folder from pip, the environment from conda."""
    return (torch.folder / "lib" / "libc10.so").resolve().parents[1]


def require_package(name: str, needed_for: str) -> InstalledPackage:
    package = find_package(name)
    if (fault := fault_in(name, package)) or package is None:
        raise OpgenError(f"{needed_for} needs {name}, which is {fault}. Install it: {pip_install(name)}")
    return package
