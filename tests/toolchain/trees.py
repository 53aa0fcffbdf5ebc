"""A generated tree in miniature: the real build files, around operators that compile in no time."""

from pathlib import Path

import jinja2

from opgen.chips import find_soc
from opgen.resources import TEMPLATES
from opgen.toolchain.request import BuildRequest

AWKWARD_NAME = "my ops $HOME 'x' (算子) é#"
OLDEST_CANN = {"dav-2201": ((8, 5), ["vector"]), "dav-3510": ((9, 0), ["reg", "simt"])}
BUILD_FILES = ("CMakeLists.txt.j2", "setup.py.j2", "pyproject.toml", "MANIFEST.in", "cmake/*")
ARCHS = ["dav-2201", "dav-3510"]

INIT = """
import ctypes
from pathlib import Path

import torch

library = ctypes.CDLL(str(Path(__file__).with_name("_C.abi3.so")))
"""
HOST = """
#include "_common/host/offset.h"
#include "{op}/{op}_launch.h"

extern "C" [[gnu::visibility("default")]] int {op}() {{ return Launch_{op}() + Offset(); }}
"""
COMMON = """
#include "_common/host/offset.h"

int Offset() { return 0; }
extern "C" [[gnu::visibility("default")]] int arch() { return OPGEN_NPU_ARCH; }
"""


class Tree:
    """Calling `package.library.NAME()` gives the number that the operator's kernel file holds."""

    def __init__(self, folder: Path, ops: dict[str, int], package: str = "tiny_ops") -> None:
        self.root, self.package, self.ops = folder / "generated", package, ops
        self.write(f"{package}/__init__.py", INIT)
        self.write(f"{package}/py.typed", "")
        self.write("csrc/_common/host/offset.h", "int Offset();\n")
        self.write("csrc/_common/host/offset.cpp", COMMON)
        for op, number in ops.items():
            self.write(f"csrc/{op}/{op}_launch.h", f"int Launch_{op}();\n")
            self.write(f"csrc/{op}/{op}_torch.cpp", HOST.format(op=op))
            for arch in ARCHS:
                kernel = f'#include "{op}_number.h"\nint Launch_{op}() {{ return kNumber; }}\n'
                self.write(f"csrc/{op}/{arch}/{op}.asc", kernel)
            self.set_number(op, number)
        self._render_build_files()

    def write(self, name: str, text: str) -> None:
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text, encoding="utf-8")

    def set_number(self, op: str, number: int | str) -> None:
        for arch in ARCHS:
            self.write(f"csrc/{op}/{arch}/{op}_number.h", f"constexpr int kNumber = {number};\n")

    def request(self, *ops: str, soc: str = "ascend910b") -> BuildRequest:
        folder = self.root.parent / "build"
        return BuildRequest(self.root, self.package, ops or tuple(self.ops), find_soc(soc), folder)

    def files(self) -> dict[Path, int]:
        return {path: path.stat().st_mtime_ns for path in self.root.rglob("*")}

    def _render_build_files(self) -> None:
        jinja = jinja2.Environment(undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True)
        templates = TEMPLATES / "package"
        for path in (path for pattern in BUILD_FILES for path in templates.glob(pattern)):
            text = path.read_text(encoding="utf-8")
            if path.suffix == ".j2":
                holes = {"package": self.package, "ops": sorted(self.ops), "archs": ARCHS}
                text = jinja.from_string(text).render(**holes, oldest_cann=OLDEST_CANN)
            self.write(str(path.relative_to(templates)).removesuffix(".j2"), text)


class Steps(list[str]):
    """A progress callback that keeps the steps that were finished."""

    def __call__(self, done: int, total: int, step: str) -> None:
        if done:
            self.append(step)
