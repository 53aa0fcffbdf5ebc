"""What a kernel's files take from its style."""

from dataclasses import dataclass
from typing import Any

from opgen.chips import Arch
from opgen.emit.custom_body import body_call
from opgen.emit.device_code import device_code
from opgen.emit.naming import OperatorNames
from opgen.emit.register_code import compute_function, register_code
from opgen.emit.thread_code import thread_code
from opgen.ir.routine import Buffer, Routine
from opgen.ir.values import Value
from opgen.memory.loops import LoopRoutine
from opgen.schedule.custom import CustomRoutine
from opgen.schedule.halves import step_in_halves
from opgen.schedule.model import Kernel
from opgen.styles import REG, SIMT, VECTOR, Style

_ALIASES = {REG: "namespace Reg = AscendC::Reg;", SIMT: "namespace simt = opgen::simt;"}


@dataclass(frozen=True)
class DeviceFunctions:
    lines: list[str]
    # What the host must put in the tiling data's `floats` and `ints`.
    floats: list[Value]
    ints: list[Value]
    checks_after_copy: bool = False  # in Check<name>


def _in_halves(kernel: Kernel, routine: Routine) -> list[str]:
    step = step_in_halves(kernel, routine)
    if step is None or not isinstance(step.target, Buffer):
        return []
    sources = (source.number for source in step.sources if isinstance(source, Buffer))
    operands = (f"tile.Get<half>({place})" for place in (len(routine.planes) + step.target.number, *sources))
    return [
        "if (tiling.layout.ub.packed[0] == opgen::Dtype::kFloat16) {",
        f"    AscendC::{step.op.name.capitalize()}({', '.join(operands)}, tile.Count());",
        "    return;",
        "}",
    ]


def device_functions(kernel: Kernel, names: OperatorNames, routine: Routine, name: str) -> DeviceFunctions:
    """They end with Compute<name>, which the kernel calls."""
    if isinstance(routine, CustomRoutine):
        call, floats, ints = body_call(routine)
        return DeviceFunctions(compute_function(f"Compute{name}", call), floats, ints)
    if kernel.style is SIMT:
        lines, scalars = thread_code(names, routine, name)
        return DeviceFunctions(lines, scalars.floats, scalars.ints)
    if isinstance(routine, LoopRoutine):
        lines, scalars = register_code(kernel.operator, routine, name)
        return DeviceFunctions(lines, scalars.floats, scalars.ints, routine.checks_after_copy)
    code = device_code(kernel.operator, routine, kernel.arch)
    body = [*_in_halves(kernel, routine), *code.lines]
    return DeviceFunctions(compute_function(f"Compute{name}", body), code.floats, code.ints)


def _headers(style: Style, arch: Arch) -> list[str]:
    if style is SIMT:
        return ["threads"]
    own = ["loop_calls"] if style is REG else ["subnormals"] * arch.flushes_subnormals
    return sorted(["pipeline", *own, *["saturation"] * arch.saturates_halves])


def style_holes(style: Style, arch: Arch) -> dict[str, Any]:
    # The host's pass over a kernel file knows none of the 950's own types and calls.
    is_portable = style is VECTOR and not arch.saturates_halves
    return {
        "is_simt": style is SIMT,
        "headers": _headers(style, arch),
        "alias": _ALIASES.get(style, ""),
        "device_pass": "" if is_portable else f"defined(__NPU_ARCH__) && __NPU_ARCH__ == {arch.number}",
    }
