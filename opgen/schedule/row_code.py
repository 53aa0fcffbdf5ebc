"""A stage's routine as statements: its reductions, its broadcasts and its hardware loops."""

from abc import abstractmethod
from collections.abc import Hashable
from dataclasses import replace
from functools import partial

from opgen.ir.expressions import (
    ELEMENT_OF,
    Expr,
    aliases_of,
    number,
    viewed,
)
from opgen.ir.graph import FIRST_SLOT, Node
from opgen.ir.instructions import ON_SCALAR_UNIT, Kind, Op
from opgen.ir.kernel import Call, Compute, Statement
from opgen.ir.routine import Move, Step
from opgen.ir.slots import IOTAS, ShapeOp
from opgen.ir.stages import Stage
from opgen.mathlib.reductions import ROUGH_MEAN
from opgen.memory.loop_fusion import buffer_of
from opgen.passes.row_operands import SQUARES, TAKES_REDUCED
from opgen.schedule.formula import FormulaCode
from opgen.schedule.names import Namer, OperatorNames, camel
from opgen.schedule.scopes import Definitions
from opgen.schedule.vector_functions import LoopBuilder, LoopTensor

ROW_SCRATCH = "between rows and their reductions"  # an alias
_SPECIAL_REDUCTIONS = {ROUGH_MEAN: "RoughMean", SQUARES: "SumSquares"}
# The scalar unit would meet whatever the padding holds.
_READ_BY_SCALAR_UNIT = (Op.ANY, *ON_SCALAR_UNIT)


def root_stem(names: OperatorNames, slot: int) -> str:
    """Of the tensor that it is a view of."""
    slots, root = names.operator.slots, names.operator.slots.owner(slot)
    if root < FIRST_SLOT:
        return names.input(root)
    if slots.op(root) is ShapeOp.RESULT and not names.operator.is_backward:
        results, number = names.tensors[len(names.tensor_positions) :], slots[root].operands[-1]
        assert isinstance(number, Node)
        return results[int(number.detail)] if number.detail < len(results) else "unused"
    if slots.op(root) is ShapeOp.GRADIENT:
        return "grad"
    return "index" if slots.op(root) in IOTAS else "temp"


def operand_stems(names: OperatorNames, stage: Stage) -> tuple[list[str], list[str]]:
    """Of its inputs, and of its outputs. A view that the formula names keeps that name."""
    named, namer = names.operator.view_names, Namer()
    inputs = [
        namer.new(camel(named[i.slot]) if i.slot in named else root_stem(names, i.slot)) for i in stage.inputs
    ]
    return inputs, [namer.new(root_stem(names, o.slot) + "Grad" * o.accumulates) for o in stage.outputs]


def indices_slot(stage: Stage, number: int) -> int:
    """The place of a tensor's indices among the problem's addresses, as in _common/tiling/row_problem.h."""
    return len(stage.inputs) + len(stage.outputs) + number


def operation(op: Op) -> str:
    return f"opgen::rows::k{op.name.title()}"


class RowCode(FormulaCode):
    """Its helpers take many rows at once."""

    stage: Stage
    definitions: Definitions

    @abstractmethod
    def with_input(self, step: Step) -> Call | None:
        """For a step that may take one row of an input for many."""

    @abstractmethod
    def helper(self, name: str, template: tuple[str, ...], arguments: tuple[Expr, ...]) -> Call:
        """A call of the shared function that does this job."""

    @abstractmethod
    def reduced_lanes(self) -> Expr: ...

    def input_stem(self, number: int) -> str:
        return operand_stems(self.names, self.stage)[0][self.routine.planes[number].argument]

    def method(
        self, name: str, step: Step, operands: tuple[Expr, ...], *template: str, rest: tuple[Expr, ...] = ()
    ) -> Call:
        target, scratch = self.operand(step.target), [self.tensor(step.scratch)] if step.scratch else []
        # A reduction fills its source's padding.
        writes = aliases_of(target, *scratch, *(operands if step.op is Op.REDUCE else ()))
        return replace(
            self.helper(name, template, (target, *operands, *scratch, *rest)),
            reads=aliases_of(*operands),
            writes=writes if name in ("ApplyInput", "ApplyPicked") else writes | {ROW_SCRATCH},
            source=step.source,
        )

    def applied(self, name: str, step: Step, other: int, *rest: Expr) -> Call:
        """The source at `other` has fewer lanes than the tile."""
        operands = self.operand(step.sources[1 - other]), self.operand(step.sources[other])
        assert isinstance(step.op, Op)
        order = () if other else ("/*kTileFirst=*/false",)
        return self.method(name, step, operands, operation(step.op), *order, rest=rest)

    def loop_tensor(self, step: Step, moved: Hashable, kind: Kind) -> LoopTensor:
        buffer = step.detail.placed(buffer_of(moved), kind)
        name = self.room_name(buffer) + "Bits" * (buffer.kind is Kind.INT)
        return LoopTensor(name, viewed(self.tensor(buffer), ELEMENT_OF[buffer.kind]))

    def _loop(self, step: Step) -> Call:
        builder = LoopBuilder(self.scalar, partial(self.loop_tensor, step))
        return builder.build("Loop", step.detail.loop, self.count(step.is_reduced), self.definitions)

    def _row_call(self, step: Step) -> Statement | None:
        if step.op is Move.LOOP:
            return self._loop(step)
        if step.op in TAKES_REDUCED and not step.is_reduced:
            reduced = [at for at, source in enumerate(step.sources) if self.routine.holds_reduced(source)]
            return self.applied("Apply", step, reduced[0]) if reduced else self.with_input(step)
        if step.op is Op.REDUCED_LANES:
            count = self.reduced_lanes()
            return Compute(
                Move.FILL, self.operand(step.target), (count,), self.count(True), source=step.source
            )
        if step.op not in (Op.REDUCE, Op.BROADCAST, Op.REDUCE_INT64_PRODUCT):
            return None
        operands = tuple(map(self.operand, step.sources))
        if step.op is Op.BROADCAST:
            return self.method("Broadcast", step, operands)
        if step.op is Op.REDUCE_INT64_PRODUCT:
            return self.method("MultiplyInt64", step, operands, rest=(number(step.detail),))
        if step.detail in _SPECIAL_REDUCTIONS:
            return self.method(_SPECIAL_REDUCTIONS[step.detail], step, operands)
        return self.method("Reduce", step, operands, operation(step.detail))

    def statements_of(self, step: Step) -> list[Statement]:
        if call := self._row_call(step):
            return [call]
        read = step.sources if step.op in _READ_BY_SCALAR_UNIT and not step.is_reduced else ()
        tensors = map(self.operand, dict.fromkeys(read))
        return [
            *(
                replace(self.helper("ClearPadding", (), (tensor,)), writes=aliases_of(tensor))
                for tensor in tensors
            ),
            self.compute(step),
        ]
