"""A routine's statements in a general kernel, whose operands say where their lanes are."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile

from opgen.ir.expressions import (
    ELEMENT_OF,
    ZERO,
    Apply,
    Callee,
    Class,
    Expr,
    Scalar,
    Tensor,
    Var,
    aliases_of,
    number,
)
from opgen.ir.instructions import REDUCING, Kind, Op
from opgen.ir.kernel import Call, Statement
from opgen.ir.program import Origin
from opgen.ir.routine import Buffer, Routine, Space, Step
from opgen.ir.stages import Stage
from opgen.ir.values import Value, parameter
from opgen.mathlib.reductions import ROUGH_MEAN
from opgen.memory.layout import UbLayout
from opgen.schedule.formula import Room, lane_kind
from opgen.schedule.general.lines import LineLoopBuilder, follows_lines
from opgen.schedule.general.memory import PICKS, Spare
from opgen.schedule.general.operands import Key, Operand, Role, asked, key_of, member
from opgen.schedule.general.scans import SCAN_STEPS, scan_call
from opgen.schedule.names import OperatorNames
from opgen.schedule.row_code import RowCode, operand_stems, operation
from opgen.schedule.scopes import Definitions, Locals
from opgen.schedule.tile_code import LayoutCode

STAGING = Var("staging_", Class("opgen::Staging"))
STATES_MEMBER = Var("states_", Class("opgen::rows::States", header="row_passes"))
OUT_BYTES = Var("outBytes", Tensor(Scalar.UINT8))
REDUCED_COUNT = Var("reducedCount", Scalar.UINT32)
_STARTS_PASS = parameter("starts pass", Kind.MASK)
_OF_ONE_TILE = REDUCING | {Op.ANY, Op.TRAP}
_STATE_METHODS = {Origin.STATE: "Merged", Origin.PARTIAL: "Partial", Origin.CARRY: "Carry"}
# The function for each job, and whether it needs the staging buffer.
_HELPERS = {
    "Reduce": ("Reduce", True),
    "SumSquares": ("SumSquares", True),
    "RoughMean": ("RoughMean", True),
    "Broadcast": ("Broadcast", True),
    "Apply": ("ApplyReduced", True),
    "ClearPadding": ("FillPadding", False),
    "MultiplyInt64": ("MultiplyInt64", False),
}


@dataclass(frozen=True)
class Surroundings:
    """What a routine finds in its kernel's class."""

    names: OperatorNames
    tile: Var
    layout: UbLayout
    homes: Mapping[tuple[Space, int], Hashable]
    operands: Mapping[Key, Operand]
    scalar: Callable[[Value], Expr]
    has_line_loops: bool = False


class GeneralCode(LayoutCode):
    def __init__(self, routine: Routine, around: Surroundings) -> None:
        super().__init__(around.names, routine, Locals([around.tile.name, OUT_BYTES.name]))
        self.around, self.layout = around, around.layout

    def _lanes(self, buffer: Buffer) -> Expr:
        def of(operand: Operand, method: str, *arguments: Expr) -> Expr:
            given = tuple(argument for argument in arguments if argument != ZERO)
            return Apply(Callee(method, "", (element,), operand.var), given, Tensor(element))

        element = ELEMENT_OF[buffer.kind]
        if buffer.space is Space.INPUT:
            plane = self.routine.planes[buffer.number]
            return of(self.around.operands[key_of(plane)], "Lanes", number(plane.plane))
        match self.around.homes[buffer.space, buffer.number]:
            case Operand() as result:
                return of(result, "Lanes", OUT_BYTES)
            case Spare(operand, word):
                return of(operand, "Spare", number(word))
            case key:
                return self.slice(key, element)

    def room(self, buffer: Buffer) -> Room:
        tensor = self.locals.named(buffer, self.room_name(buffer), self._lanes(buffer), self.aliases(buffer))
        return Room(tensor, buffer.kind)

    def words(self, at: int) -> list[Expr]:
        """Of one of the routine's outputs."""
        output = self.routine.outputs[at]
        kind = lane_kind(output.form)
        return [self.tensor(Buffer(Space.of(kind, output.is_reduced), own, kind)) for own in output.registers]

    def host_scalar(self, value: Value) -> Expr:
        return self.around.scalar(value)

    def count(self, is_reduced: bool = False) -> Expr:
        name, method = (REDUCED_COUNT.name, "ReducedCount") if is_reduced else ("count", "Count")
        return self.locals.named(name, name, asked(self.around.tile, method, Scalar.UINT32))


class BodyRowCode(GeneralCode):
    def width(self, at: int) -> Expr:
        operand = self.around.operands[key_of(self.routine.operands[at])]
        return asked(operand.var, "Width", Scalar.UINT32)

    def count(self, is_reduced: bool = False) -> Expr:
        return self.locals.named("count", "count", self.width(0))


class GeneralRowCode(GeneralCode, RowCode):
    def __init__(
        self,
        routine: Routine,
        around: Surroundings,
        stage: Stage,
        repeatable: frozenset[int],
        definitions: Definitions,
    ) -> None:
        super().__init__(routine, around)
        self.stage, self.definitions, self._repeatable = stage, definitions, repeatable

    def result_stem(self, result: int) -> str:
        return operand_stems(self.names, self.stage)[1][result]

    def helper(self, name: str, template: tuple[str, ...], arguments: tuple[Expr, ...]) -> Call:
        if name == "ApplyInput":
            *tensors, receiver = arguments
            assert isinstance(receiver, Var)
            return Call(Callee("Apply", "", template, receiver), (*tensors, STAGING, self.around.tile))
        function, is_staged = _HELPERS[name]
        callee = Callee(f"opgen::rows::{function}", "tile_reductions", template)
        return Call(callee, (*arguments, *[STAGING] * is_staged, self.around.tile))

    def _stepped(self, buffer: Buffer) -> Operand | None:
        if buffer.space is not Space.INPUT or buffer.number not in self._repeatable:
            return None
        return self.around.operands[key_of(self.routine.planes[buffer.number])]

    def _loop(self, step: Step) -> Call:
        if (
            step.is_reduced
            or not self.around.has_line_loops
            or not follows_lines(step.detail.loop, self._stepped)
        ):
            return super()._loop(step)
        builder = LineLoopBuilder(
            self.scalar, partial(self.loop_tensor, step), self._stepped, self.around.tile
        )
        return builder.follow("Loop", step.detail.loop, self.definitions)

    def _in_registers(self, step: Step) -> Call | None:
        """The chip has no reduction of a register to a product."""
        if step.op in (Op.FIND, Op.PICK):
            callee = Callee(f"opgen::lines::{step.op.name.title()}", "line_searches")
        elif step.op is not Op.REDUCE or step.detail is Op.MUL:
            return None
        elif step.detail == ROUGH_MEAN:
            callee = Callee("opgen::lines::RoughMean", "line_reductions")
        else:
            callee = Callee("opgen::lines::Reduce", "line_reductions", (operation(step.detail),))
        target, *sources = map(self.operand, (step.target, *step.sources))
        arguments = target, *sources, self.around.tile
        return Call(callee, arguments, aliases_of(*sources), aliases_of(target), source=step.source)

    def statements_of(self, step: Step) -> list[Statement]:
        if self.around.has_line_loops and (call := self._in_registers(step)):
            return [call]
        if step.op not in SCAN_STEPS and step.op is not Op.PICK:
            return super().statements_of(step)
        target, *sources = map(self.operand, (step.target, *step.sources))
        if step.op is not Op.PICK:
            return [
                scan_call(step, target, sources, self._scratch, self.around.tile, self.around.has_line_loops)
            ]
        scratch, callee = self._scratch(PICKS), Callee("opgen::rows::Pick", "tile_picks")
        arguments = target, *sources, scratch, self.around.tile
        return [
            Call(callee, arguments, aliases_of(*sources), aliases_of(target, scratch), source=step.source)
        ]

    def _scratch(self, what: str) -> Expr:
        return self.place(what, f"{what}Scratch", Scalar.FLOAT)

    def reduced_lanes(self) -> Expr:
        return asked(self.around.tile, "ReducedLanes", Scalar.FLOAT)

    def with_input(self, step: Step) -> Call | None:
        for at, source in enumerate(step.sources):
            if (
                isinstance(source, Buffer)
                and source.space is Space.INPUT
                and source.number in self._repeatable
            ):
                operand = self.around.operands[key_of(self.routine.planes[source.number])]
                if operand.role is not Role.IOTA:
                    return self.applied("ApplyInput", step, at, operand.var)
        return None


def with_reduced_steps_once(routine: Routine) -> Routine:
    """Those that come before all others and follow from states give the same in each tile of a pass."""
    count = len(list(takewhile(lambda step: step.is_reduced and step.op not in _OF_ONE_TILE, routine.steps)))
    first, rest = routine.steps[:count], routine.steps[count:]
    if routine.carries or not rest or any(step.is_reduced for step in rest):
        return routine
    once = (replace(step, guard=((_STARTS_PASS, True), *step.guard)) for step in first)
    return replace(routine, steps=(*once, *rest))


class PassCode(GeneralRowCode):
    """It reads states. Unless it stores results, its outputs are states too."""

    words_by_state: Mapping[int, int]
    stores_results = True
    states = STATES_MEMBER
    is_merge = False  # of states alone, which then may lie several abreast

    def host_scalar(self, value: Value) -> Expr:
        if value is _STARTS_PASS:
            return member(self.around.tile, "startsPass", Scalar.BOOL)
        return super().host_scalar(value)

    def state_alias(self, state: int) -> Hashable:
        return "state", self.words_by_state[state]

    def result_stem(self, result: int) -> str:
        return super().result_stem(result) if self.stores_results else f"next{self.words_by_state[result]}"

    def room_name(self, buffer: Buffer) -> str:
        for carry in self.routine.carries:
            if buffer.space is Space.REDUCED_REGISTER and buffer.number in carry.registers:
                return f"nextCarry{self.words_by_state[carry.result]}"
        return super().room_name(buffer)

    def input_stem(self, number: int) -> str:
        plane = self.routine.planes[number]
        if plane.origin is Origin.TENSOR:
            return super().input_stem(number)
        return f"{plane.origin.name.lower()}{self.words_by_state[plane.argument]}"

    def aliases(self, buffer: Buffer) -> set[Hashable]:
        plane = self.routine.planes[buffer.number] if buffer.space is Space.INPUT else None
        is_state = plane and plane.origin is not Origin.TENSOR
        return {self.state_alias(plane.argument)} if plane and is_state else super().aliases(buffer)

    def _lanes(self, buffer: Buffer) -> Expr:
        plane = self.routine.planes[buffer.number] if buffer.space is Space.INPUT else None
        if plane is None or plane.origin is Origin.TENSOR:
            return super()._lanes(buffer)
        element, method = ELEMENT_OF[buffer.kind], _STATE_METHODS[plane.origin]
        word = number(self.words_by_state[plane.argument])
        return Apply(Callee(method, "", (element,), self.states), (word,), Tensor(element))

    def count(self, is_reduced: bool = False) -> Expr:
        return REDUCED_COUNT if self.is_merge else super().count(is_reduced)
