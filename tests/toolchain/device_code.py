"""What the vendor's compiler refuses in device code and g++ lets through, found with clang's CUDA mode."""

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from opgen.sim.recipes import INCLUDE

_CUDA_MODE = ("-x", "cuda", "-nocudainc", "-nocudalib", "--cuda-device-only", "-Wno-unknown-cuda-version")
# The API has a printf, and constexpr alone does not make a function the device's.
_CUDA_MODE += ("-Xclang", "-fcuda-allow-variadic-functions", "-Xclang", "-fno-cuda-host-device-constexpr")
# Unoptimised IR holds the functions that kernels reach and no others, with constants already folded.
_TO_IR = ("-O0", "-gline-tables-only", "-fno-discard-value-names", "-emit-llvm", "-S")
# A kernel is `__global__ __aicore__`, but CUDA's may not also be a device function.
_GLOBAL_AND_DEVICE = re.compile(r"(__attribute__\(\(global\)\)\s*)__attribute__\(\(device\)\)")
_FUNCTION = re.compile(r'^define [^@]*@"?([\w.$]+)(.*?)^}', re.MULTILINE | re.DOTALL)
_THE_API_ITSELF = re.compile(r"_ZZ?NK?(9opgen_sim|7AscendC)")
_FORBIDDEN = {
    "double": re.compile(r"[ (\[]double\b"),
    "a cast between a float and an unsigned or bool": re.compile(r" (uitofp|fptoui) |%tobool\d* = fcmp "),
}


def device_code_problems(
    sources: Sequence[Path],
    arch: int,
    include_folders: Sequence[Path] = (),
    warnings: Sequence[str] = ("-w",),
) -> list[str]:
    """Checks `sources` as one unit, since reading the headers takes longer than a kernel does."""
    options = [f"-D__NPU_ARCH__={arch}", *(f"-I{path}" for path in include_folders)]
    options += [f"-isystem{path}" for path in (Path(__file__).with_name("device_check"), INCLUDE)]
    # Preprocessed as C++, because CUDA mode would swap in its own versions of standard headers.
    result = _clang(
        *options, "-w", "-E", "-x", "c++", *(word for path in sources for word in ("-include", str(path)))
    )
    if result.returncode == 0:
        expanded = _GLOBAL_AND_DEVICE.sub(r"\1", result.stdout)
        result = _clang(*warnings, *_CUDA_MODE, *_TO_IR, source=expanded)
    if result.returncode != 0:
        return [line for line in result.stderr.splitlines() if "error: " in line] or [result.stderr]
    ir = result.stdout
    if '!"kernel"' not in ir and "ptx_kernel" not in ir:
        return ["no kernel is launched, so nothing was checked"]
    return [
        f"{what} in {name}, on line {_source_line(ir, instruction)}"
        for name, body in _FUNCTION.findall(ir)
        if not _THE_API_ITSELF.match(name)
        for what, pattern in _FORBIDDEN.items()
        if pattern.search(body)
        for instruction in filter(pattern.search, body.splitlines())
    ]


def _clang(*options: str, source: str = "") -> subprocess.CompletedProcess[str]:
    command = ["clang++", "-std=c++17", *options, "-", "-o", "-"]
    return subprocess.run(command, input=source, capture_output=True, text=True)


def _source_line(ir: str, instruction: str) -> str:
    location = re.search(r"!dbg (!\d+)", instruction)
    line = location and re.search(rf"^{location[1]} = .*?line: (\d+)", ir, re.MULTILINE)
    return line[1] if line else "?"
