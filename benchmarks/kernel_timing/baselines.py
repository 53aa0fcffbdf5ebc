"""What generated kernels are timed against. Each is prepared here, and compared in on_device.py."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from pathlib import Path

from kernel_timing.cases import Case
from opgen.chips import Soc
from opgen.errors import OpgenError, UsageError
from opgen.sim import handwritten, process
from opgen.speed.workbench import Workbench
from opgen.toolchain.request import Progress
from opgen.toolchain.request_files import LIBRARY_NAME

_COPY_SOURCES = {"copy_bytes.h": "tiling", "copy_bytes.asc": "kernel", "copy_bytes_torch.cpp": "host"}


@dataclass(frozen=True)
class Copy:
    name = "copy"


@dataclass(frozen=True)
class TorchNpu:
    name = "torch_npu"


@dataclass(frozen=True)
class Extension:
    name: str
    library: Path


@dataclass(frozen=True)
class Program:
    name: str
    launches: dict[str, list[dict]]  # by the case's repr


Baseline = Copy | TorchNpu | Extension | Program


def paths_by_operator(texts: Sequence[str]) -> dict[str, Path]:
    """From the values of --baseline."""
    paths = {}
    for text in texts:
        op, _, path = ("", "", text) if Path(text).is_file() or "=" not in text else text.partition("=")
        if not Path(path).is_file():
            raise UsageError(f"{path}: no such file")
        paths[op or Path(path).stem] = Path(path)
    return paths


def copy_kernel_files() -> dict[str, str]:
    """Both builds take whatever lies in these folders of a generated tree."""
    return {
        f"csrc/_common/{folder}/{name}": Path(__file__).with_name(name).read_text(encoding="utf-8")
        for name, folder in _COPY_SOURCES.items()
    }


def _for_case(text: str, case: Case) -> str:
    holes = {
        "{elements}": prod(case.shape),
        "{rows}": prod(case.shape[:-1]),
        "{columns}": case.shape[-1],
        "{dtype}": case.request.dtype.value,
    }
    for hole, value in holes.items():
        text = text.replace(hole, str(value))
    return text


def _run_program(program: Path, arguments: Sequence[str], soc: Soc) -> list[dict]:
    # What it prints must stay out of the table.
    to_stderr = "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:], stdout=sys.stderr))"
    with tempfile.TemporaryDirectory() as scratch:
        profile = Path(scratch, "profile.json")
        command = [sys.executable, "-c", to_stderr, str(program), *arguments]
        if status := process.run_program(command, soc=soc, profile=profile):
            shown = subprocess.list2cmdline([program.name, *arguments])
            raise OpgenError(f"the baseline '{shown}' ended with status {status}")
        return json.loads(profile.read_text(encoding="utf-8"))["launches"]


@dataclass(frozen=True)
class BuildOptions:
    defines: Sequence[str]
    include_folders: Sequence[Path]
    program_arguments: Sequence[str]


def prepare(
    path: Path, cases: Sequence[Case], options: BuildOptions, bench: Workbench, progress: Progress
) -> Extension | Program:
    if path.suffix == ".so":
        return Extension(path.name, path.resolve())
    if bench.toolkit:
        raise UsageError(
            f"{path}: for an NPU, build the baseline with its own project, and give the path of its .so file"
        )
    sources = handwritten.Sources([path], options.defines, options.include_folders, bench.kernel_options)
    if not sources.has_main():
        folder = handwritten.build_extension(sources, bench.soc, progress)
        return Extension(path.name, folder / handwritten.EXTENSION_NAME / LIBRARY_NAME)
    launches = {}
    for case in cases:
        defines = [_for_case(define, case) for define in options.defines]
        sources = handwritten.Sources([path], defines, options.include_folders)
        program = handwritten.build_program(sources, bench.soc, progress)
        arguments = [_for_case(argument, case) for argument in options.program_arguments]
        launches[repr(case)] = _run_program(program, arguments, bench.soc)
    return Program(path.name, launches)
