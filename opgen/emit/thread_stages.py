"""The stages of a generator as SIMT functions, and the host code that picks one."""

from typing import Any

from opgen.emit.check_code import add_refusals
from opgen.emit.device_text import DeviceText
from opgen.emit.host_code import HostCode
from opgen.emit.literals import braced
from opgen.emit.styles import general_holes, options
from opgen.emit.thread_code import WIDE_INDEX, ThreadFunctions
from opgen.ir.instructions import Kind
from opgen.ir.program import Form, Loaded
from opgen.ir.routine import Output
from opgen.ir.stages import Stage
from opgen.schedule.diagonal import Diagonal, find_diagonal
from opgen.schedule.model import StagedKernel, StageInstance
from opgen.schedule.names import OperatorNames
from opgen.schedule.row_code import operand_stems
from opgen.schedule.scalars import ScalarArrays


def _operands(pairs: list[tuple[int, Form]]) -> str:
    return braced(braced([number, f"Form::{form.value}"]) for number, form in pairs)


def _diagonal_argument(host: HostCode, diagonal: Diagonal | None) -> str:
    if diagonal is None:
        return ""
    planes = [value for value in diagonal.elsewhere if repr(value.constant) not in ("0", "0.0")]
    bits = (
        f"opgen::lane::Bitcast<int32_t>({host.scalar(v)})" if v.kind is Kind.FLOAT else host.scalar(v)
        for v in planes
    )
    is_zero = " && ".join(f"{word} == 0" for word in bits) or "true"
    return f", {{{diagonal.indices[0]}, {diagonal.indices[1]}, /*isZeroElsewhere=*/{is_zero}}}"


class ThreadRenderer:
    def __init__(self, kernel: StagedKernel, names: OperatorNames, tensors: list[str]) -> None:
        self.kernel, self._names, self._tensors = kernel, names, tensors
        self._functions = ThreadFunctions(kernel)
        self.scalars: list[ScalarArrays] = []

    def _instance(self, host: HostCode, stage: Stage, instance: StageInstance) -> None:
        routine, (stems, _) = instance.whole, operand_stems(self._names, stage)

        def address(operand: Loaded | Output) -> str:
            return self._tensors[
                operand.argument if isinstance(operand, Loaded) else len(stems) + operand.result
            ]

        zeroed = address(routine.outputs[0]) if find_diagonal(routine) else ""
        name, scalars = self._functions.add(
            routine, instance.name, lambda load: stems[load.argument], address, self._tensors, zeroed
        )
        key = f"k{name}"
        self.scalars.append(scalars)
        add_refusals(host, routine.program)
        host.pass_scalars("plan.data", scalars)
        inputs = _operands([(load.argument, load.form) for load in routine.inputs])
        outputs = _operands([(output.result, output.form) for output in routine.outputs])
        diagonal = _diagonal_argument(host, find_diagonal(routine))
        arguments = f"plan.data.layout, problem, {inputs}, {outputs}, {options(self.kernel)}{diagonal}"
        host.add(
            f"const auto grid = opgen::simt::Tile({arguments});",
            "plan.grid = {grid.cores, grid.cores, /*launches=*/1};",
            "plan.dynamicUb = grid.ubBytes;",
            f"plan.key = grid.isWide ? {key}{WIDE_INDEX} : {key};",
            "return plan;",
        )

    def tiling(self, stage: Stage) -> list[str]:
        host = HostCode(self.kernel.operator)
        for instance in host.in_turn(self.kernel.stages[stage]):
            self._instance(host, stage, instance)
        return host.lines

    def holes(self) -> dict[str, Any]:
        routines = [instance.whole for each in self.kernel.stages.values() for instance in each]
        return {
            **general_holes(self.kernel, DeviceText(self.kernel.arch), ""),
            "functions": self._functions.text,
            "keys": [f"k{name}{width}" for name in self._functions.names for width in ("", WIDE_INDEX)],
            "needs": {},
            "operand_count": max(len(routine.operands) for routine in routines),
        }
