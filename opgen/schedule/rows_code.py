"""A stage's statements in a kernel of whole rows."""

from collections.abc import Callable, Hashable
from dataclasses import replace

from opgen.ir.expressions import (
    ELEMENT_OF,
    Apply,
    Callee,
    Class,
    ElementType,
    Expr,
    Record,
    Scalar,
    Tensor,
    Var,
    aliases_of,
    element_of,
    viewed,
)
from opgen.ir.kernel import Call, Statement
from opgen.ir.routine import Buffer, Space, Step
from opgen.ir.values import Value
from opgen.memory.row_work import reduces_by_blocks
from opgen.schedule.formula import Room, lane_kind
from opgen.schedule.model import RowSpecialisation, Typing
from opgen.schedule.names import OperatorNames
from opgen.schedule.queues import Operand
from opgen.schedule.row_code import RowCode, operand_stems
from opgen.schedule.rows_memory import RowsMemory, groups, tiling
from opgen.schedule.scopes import Definitions
from opgen.schedule.tile_code import COUNT, TileCode

ROW, ROWS = Var("row", Scalar.INT64), Var("rows", Scalar.UINT32)
_SHAPE = ROWS, tiling("rowLength"), tiling("pitch")
# The function for each job, and its header.
_HELPERS = {
    "Reduce": ("ReduceFloatRows", "row_reductions"),
    "SumSquares": ("SumSquares", "row_reductions"),
    "RoughMean": ("RoughMean", "row_means"),
    "ClearPadding": ("FillPadding", "row_reductions"),
    "Broadcast": ("BroadcastRows", "row_fills"),
    "Apply": ("ApplyToRows", "row_broadcasts"),
    "ApplyInput": ("ApplyBand", "row_broadcasts"),
    "ApplyPicked": ("ApplyToGroups", "row_groups"),
    "RepeatPicked": ("RepeatInGroups", "row_groups"),
}


class WholeRowsCode(TileCode, RowCode):
    """For all dtypes at once. An operand that some of them convert has a variable for its lanes."""

    def __init__(
        self,
        names: OperatorNames,
        special: RowSpecialisation,
        memory: RowsMemory,
        scalars: Callable[[Value], Expr],
        definitions: Definitions,
    ) -> None:
        converted = {operand for typing in special.typings for operand in memory.converted(typing)}
        in_queue = {operand: operand not in converted for operand in memory.operands}
        super().__init__(names, memory.routine, memory.layouts[special.typings[0]], in_queue, scalars)
        self.stage, self.definitions, self._memory = special.calls[0].stage, definitions, memory
        self.lanes: dict[Operand, Var] = {}
        lent = {pair for typing in special.typings for pair in memory.lent_rooms(typing).items()}
        for operand in memory.operands:
            rooms = (room for result, room in lent if operand in (result, memory.taken_over(result)))
            kind, spent = lane_kind(operand.form), memory.taken_over(operand)
            aliases = frozenset([operand.stem, *operand.buffers, *rooms]) | aliases_of(
                *[self.lanes[spent]] if spent else []
            )
            name = self.locals.namer.new(operand.stem + kind.name.title())
            own = Var(name, Tensor(ELEMENT_OF[kind]), aliases)
            self.lanes[operand] = own if operand in converted else operand.local

    def operand_room(self, operand: Operand, buffer: Buffer) -> Room:
        return Room(self.lanes[operand], lane_kind(operand.form))

    def _slice_for(self, typing: Typing, what: Hashable, element: ElementType) -> Expr:
        return self.slice(what, element, self._memory.layouts[typing])

    def halves_in(self, typing: Typing) -> Expr | None:
        has_halves = "halves" in self._memory.layouts[typing].places
        return self._slice_for(typing, "halves", Scalar.HALF) if has_halves else None

    def lanes_in(self, typing: Typing, operand: Operand) -> Expr:
        element = element_of(self.lanes[operand])
        if operand not in self._memory.converted(typing):
            return operand.local
        spent = self._memory.taken_over(operand)
        return (
            viewed(self.lanes[spent], element)
            if spent
            else self._slice_for(typing, operand.buffers[0], element)
        )

    def result_stem(self, result: int) -> str:
        return operand_stems(self.names, self.stage)[1][result]

    def count(self, is_reduced: bool = False) -> Expr:
        return ROWS if is_reduced else COUNT

    def reduced_lanes(self) -> Expr:
        signed = Apply(Callee("static_cast", template=(Scalar.INT32,)), (tiling("rowLength"),), Scalar.INT32)
        return Apply(Callee("static_cast", template=(Scalar.FLOAT,)), (signed,), Scalar.FLOAT)

    def _record(self, name: str, *members: Expr) -> Var:
        record = Record(
            Class(f"opgen::rows::{name.title()}", header="row_strips"), tuple(("", m) for m in members)
        )
        return self.locals.named(name, name, record, ())

    def helper(self, name: str, template: tuple[str, ...], arguments: tuple[Expr, ...]) -> Call:
        function, header = _HELPERS[name]
        if name == "Reduce" and arguments[2:]:  # it has a tile of scratch
            function, header = "ReduceRows", "row_trees"
        if name in ("Reduce", "SumSquares", "Broadcast", "Apply"):
            buffers = (self.slice(what, Scalar.FLOAT) for what in ("slabs", "blocks"))
            arguments += (self._record("scratch", *buffers),)
        shape = self._record("shape", *_SHAPE)
        return Call(Callee(f"opgen::rows::{function}", header, template), (*arguments, shape))

    def with_input(self, step: Step) -> Call | None:
        for at, source in enumerate(step.sources):
            if (
                isinstance(source, Buffer)
                and source.space is Space.INPUT
                and source.number in self._memory.repeatable
            ):
                if self._memory.operands[source.number].is_kept:
                    return self.applied("ApplyInput", step, at, tiling("bandLength"))
                return self.applied("ApplyPicked", step, at, groups("groupRows"))
        return None

    def statements_of(self, step: Step) -> list[Statement]:
        return super().statements_of(replace(step, scratch=None) if reduces_by_blocks(step) else step)

    def summed(self, operand: Operand) -> Call:
        tensors = operand.local, self.lanes[operand]
        shape = Record(Class("opgen::rows::Shape"), tuple(("", size) for size in _SHAPE))
        return Call(
            Callee("opgen::rows::AddRows", "row_sums"), (*tensors, shape), writes=aliases_of(*tensors)
        )

    def repeated(self, operand: Operand) -> Call:
        """A row's lanes, again and again, for as long as its instructions need."""
        lanes = viewed(self.lanes[operand], Scalar.INT32)
        if not operand.is_kept:
            return replace(
                self.helper("RepeatPicked", (), (lanes, groups("groupRows"))), writes=aliases_of(lanes)
            )
        is_band = self._memory.unit(operand) == "shared"
        length = tiling("bandLength") if is_band else tiling("tileRows") * tiling("pitch")
        arguments = lanes, tiling("pitch"), length
        return Call(Callee("opgen::rows::Repeat", "row_broadcasts"), arguments, writes=aliases_of(lanes))
