"""Finding the CANN toolkit, and telling what is wrong with one that cannot build."""

import os
import platform
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from opgen.errors import OpgenError

OLDEST_RELEASE = (8, 5)
SYSTEM_PREFIX = Path("/usr/local/Ascend")
INSTALL_CANN = "install the CANN toolkit, 8.5 or later, from hiascend.com and source its set_env.sh"

_ROOT_NAMES = ("cann", "ascend-toolkit/latest", "latest")
# What an interrupted or runtime-only install leaves. The driver's folders are not CANN's.
_REMAINS = ("cann-*", "ascend-toolkit", "nnae", "nnrt")
_HOST = f"{platform.machine()}-linux"
_COMPILER = Path(_HOST, "ccec_compiler", "bin", "bisheng")
# Each part, and the places where some release keeps it.
_PARTS = {
    "Ascend C compiler": (_COMPILER,),
    "ASC package for CMake": (Path("lib64/cmake/asc-config.cmake"), Path("lib64/cmake/ASCConfig.cmake")),
    "platform header": (Path("include/tiling/platform/platform_ascendc.h"),),
    "tiling library": (Path("lib64/libtiling_api.a"),),
}
_VERSION_FILES = (f"{_HOST}/ascend_toolkit_install.info", "compiler/version.info")


@dataclass(frozen=True)
class Toolkit:
    root: Path
    version: str  # "" where no file states it

    @property
    def compiler(self) -> Path:
        return self.root / _COMPILER

    def is_older_than(self, release: tuple[int, int]) -> bool:
        numbers = re.match(r"(\d+)\.(\d+)", self.version)
        return numbers is not None and (int(numbers[1]), int(numbers[2])) < release

    def require(self, release: tuple[int, int], what: str) -> None:
        if self.is_older_than(release):
            needed = ".".join(map(str, release))
            raise OpgenError(f"{what} needs CANN {needed} or later; {self.root} is {self.version}")

    def environment(self) -> dict[str, str]:
        """The variables that a build needs from set_env.sh, for a shell that has not sourced it."""
        folders = {"PATH": self.compiler.parent, "LD_LIBRARY_PATH": self.root / "lib64"}
        paths = {
            name: os.pathsep.join(filter(None, [os.environ.get(name), str(folder)]))
            for name, folder in folders.items()
        }
        return {"ASCEND_HOME_PATH": str(self.root), **paths}


def find_toolkit() -> Toolkit | None:
    """None when there is no trace of CANN. One that is there but cannot build raises."""
    for variable in ("ASCEND_HOME_PATH", "ASCEND_TOOLKIT_HOME"):
        if setting := os.environ.get(variable):
            return _checked(Path(setting).absolute(), f"{setting}, which {variable} names,")
    if compiler := shutil.which("bisheng"):
        parts = Path(compiler).resolve().parts
        if parts[-len(_COMPILER.parts) :] == _COMPILER.parts:
            root = Path(*parts[: -len(_COMPILER.parts)])
            return _checked(root, str(root))
    prefixes = (Path.home() / "Ascend", SYSTEM_PREFIX)
    for root in (prefix / name for prefix in prefixes for name in _ROOT_NAMES):
        if os.path.lexists(root):
            return _checked(root, str(root))
    for remains in (path for prefix in prefixes for pattern in _REMAINS for path in prefix.glob(pattern)):
        raise _unusable(str(remains), "it is not a whole toolkit in one of the usual places")
    return None


def _checked(root: Path, described: str) -> Toolkit:
    try:
        if not root.is_dir():
            raise _unusable(described, "there is no such folder")
        toolkit = Toolkit(root, _version(root))
        if toolkit.is_older_than(OLDEST_RELEASE):
            raise _unusable(described, f"it is version {toolkit.version}, and opgen needs 8.5 or later")
        for part, places in _PARTS.items():
            if not any((root / place).is_file() for place in places):
                raise _unusable(described, f"it lacks the {part}, {places[0]}")
    except OSError as error:
        raise _unusable(described, f"{error.filename}: {error.strerror}") from None
    if not os.access(toolkit.compiler, os.X_OK):
        raise _unusable(described, f"this user may not run {toolkit.compiler}")
    return toolkit


def _version(root: Path) -> str:
    for name in _VERSION_FILES:
        if (root / name).is_file():
            text = (root / name).read_text(encoding="utf-8", errors="replace")
            if line := re.search(r"^version=(\S+)", text, re.MULTILINE | re.IGNORECASE):
                return line[1]
    return ""


def _unusable(described: str, cause: str) -> OpgenError:
    return OpgenError(
        f"CANN at {described} cannot be used: {cause}.\n"
        "Source the set_env.sh of a working toolkit, or pass --target sim to use the simulator."
    )
