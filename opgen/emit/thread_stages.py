"""The stages of a generator as SIMT functions, and the host code that picks one."""

from dataclasses import dataclass, field
from typing import Any

from opgen.emit.check_code import add_refusals
from opgen.emit.host_code import HostCode
from opgen.emit.literals import braced
from opgen.emit.scalars import Scalars
from opgen.emit.stage_code import input_names
from opgen.emit.templates import fill
from opgen.emit.thread_code import WIDE_INDEX, function_holes
from opgen.ir.instructions import Kind
from opgen.ir.program import Form, Loaded
from opgen.ir.routine import Output
from opgen.ir.stages import Stage
from opgen.schedule.diagonal import Diagonal, find_diagonal
from opgen.schedule.model import StagedKernel, StageInstance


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


@dataclass
class ThreadRenderer:
    kernel: StagedKernel
    tensors: list[str]
    functions: dict[str, tuple[str, str]] = field(default_factory=dict)  # by unnamed text: name and text
    scalars: list[Scalars] = field(default_factory=list)

    def _holes(self, stage: Stage, instance: StageInstance, scalars: Scalars) -> dict[str, Any]:
        routine, names = instance.whole, input_names(self.kernel.operator, stage)

        def variable(load: Loaded, suffix: str) -> str:
            return suffix.join(names[load.argument])

        def tensor(operand: Loaded | Output) -> str:
            return self.tensors[
                operand.argument if isinstance(operand, Loaded) else len(stage.inputs) + operand.result
            ]

        zeroed = find_diagonal(routine) and tensor(routine.outputs[0])
        return function_holes(routine, scalars, variable, tensor) | {
            "addresses": self.tensors,
            "zeroed": zeroed,
        }

    def _function(self, holes: dict[str, Any], wanted: str) -> str:
        unnamed = fill("op/thread_function.j2", holes | {"name": ""})
        if unnamed not in self.functions:
            namesakes = sum(name.partition("_")[0] == wanted for name, _ in self.functions.values())
            name = f"{wanted}_{namesakes}" if namesakes else wanted
            self.functions[unnamed] = name, fill("op/thread_function.j2", holes | {"name": name})
        return self.functions[unnamed][0]

    def _instance(self, host: HostCode, stage: Stage, instance: StageInstance) -> None:
        routine, scalars = instance.whole, Scalars(self.kernel.operator)
        key = "k" + self._function(self._holes(stage, instance, scalars), instance.name)
        self.scalars.append(scalars)
        add_refusals(host, routine.program)
        host.pass_scalars("plan.data", scalars.floats, scalars.ints)
        inputs = _operands([(load.argument, load.form) for load in routine.inputs])
        outputs = _operands([(output.result, output.form) for output in routine.outputs])
        diagonal = _diagonal_argument(host, find_diagonal(routine))
        arguments = f"plan.data.layout, problem, {inputs}, {outputs}, kOptions{diagonal}"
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
            "loops": [text.rstrip() for _, text in self.functions.values()],
            "functions": {},
            "keys": [f"k{name}{width}" for name, _ in self.functions.values() for width in ("", WIDE_INDEX)],
            "needs": {},
            "operand_count": max(len(routine.operands) for routine in routines),
        }
