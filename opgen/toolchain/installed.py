"""Where torch and torch_npu are installed. Importing either would take seconds, so nothing here does."""

import importlib.metadata
import importlib.util
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from opgen.errors import OpgenError

TESTED_TORCH = "torch==2.13.0"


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


def torch_prefix(torch: InstalledPackage) -> Path:
    """What holds torch's include/, lib/ and share/: its own folder from pip, the environment from conda."""
    return (torch.folder / "lib" / "libc10.so").resolve().parents[1]


def require_package(name: str, needed_for: str) -> InstalledPackage:
    package = find_package(name)
    if package is None:
        raise OpgenError(
            f"{needed_for} needs {name}, which is not installed. Install it: {pip_install(name)}"
        )
    return package
