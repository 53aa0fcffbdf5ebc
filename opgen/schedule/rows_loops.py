"""A kernel of whole rows whose work is all register loops, which take tensors as they are stored."""

from collections.abc import Callable, Hashable, Iterator, Sequence

from opgen.dtypes import Dtype
from opgen.ir.expressions import (
    ELEMENT_OF,
    ZERO,
    Expr,
    Scalar,
    Tensor,
    TypeParameter,
    View,
    element_of,
    number,
    sliced,
    test,
    viewed,
)
from opgen.ir.instructions import Kind, Op
from opgen.ir.kernel import Block, Call, Queueing, Statement, when
from opgen.ir.routine import Buffer, Space
from opgen.ir.values import Value
from opgen.memory.layout import Region, UbLayout, total
from opgen.memory.loop_fusion import buffer_of
from opgen.memory.row_loops import RowLoop, RowLoopRoutine, Span
from opgen.schedule.model import Access, Typing
from opgen.schedule.queues import Operand, TileQueue, steps
from opgen.schedule.row_functions import RowLoopBuilder, TileShape, Walk
from opgen.schedule.rows_code import ROW, ROWS
from opgen.schedule.rows_compute import Holding
from opgen.schedule.rows_memory import RowsMemory, groups, length_in_floats, tiling
from opgen.schedule.scalars import literal
from opgen.schedule.scopes import Definitions, Locals, chosen
from opgen.schedule.vector_functions import LoopTensor

_REDUCTION_NAMES = {Op.ADD: "SumRows", Op.MAX: "MaxOfRows", Op.MIN: "MinOfRows"}
_SUFFIXES = {Walk.IN_PIECES: "InPieces", Walk.BY_COLUMNS: "ByColumns"}


class LoopsMemory(RowsMemory):
    """Beside the queues, it has only what passes from one loop to another."""

    def _repeatable(self, planes: set[int]) -> set[int]:
        return planes

    def _region(self, buffer: tuple[Space, int]) -> Region:
        return Region.LOW

    def converted(self, typing: Typing) -> dict[Operand, Dtype]:
        return {}

    def _layout(self, typing: Typing) -> UbLayout:
        layout = UbLayout(length_in_floats, self._queues(typing), is_fixed=self.is_fixed)
        for space, unit, count in (
            (Space.REGISTER, "tile", len(self.routine.shared_planes)),
            (Space.REDUCED_REGISTER, "reduced", self.routine.reduced_registers),
        ):
            for at in (at for at in range(count) if (space, at) not in self.operand_in):
                layout.take((space, at), Region.LOW, unit)
        return layout


def _title(own: RowLoop) -> str:
    ops = {reduction.op for reduction in own.reductions}
    if own.span is not Span.ROWS:
        return "PerRow" if own.span is Span.REDUCED else "SampleRows"
    return "MapRows" if not ops else "ReduceRows" if len(ops) > 1 else _REDUCTION_NAMES[ops.pop()]


class LoopsCompute:
    """It takes a queue's buffer just before the first loop that needs it, and frees it after the last."""

    def __init__(
        self, memory: LoopsMemory, scalars: Callable[[Value], Expr], definitions: Definitions, prefetch: Call
    ) -> None:
        assert isinstance(memory.routine, RowLoopRoutine)
        self._memory, self._loops, self._prefetch = memory, memory.routine.loops, prefetch
        self._scalars, self._definitions = scalars, definitions
        self._locals = Locals(operand.local.name for operand in memory.operands)
        self._last_read = max(self._users(memory.in_queues))
        self._takes_columns = not (memory.in_groups or memory.summed) and any(
            map(self._minds_rows, self._loops)
        )
        self.computing = "kAlsoByColumns" if self._takes_columns else "kInRegisters"
        self.work = 2 * len(self._loops), round(sum(own.cycles for own in self._loops))

    def _operand(self, buffer: Buffer) -> Operand | None:
        return self._memory.operand_in.get((buffer.space, buffer.number))

    def _users(self, queues: Sequence[TileQueue]) -> list[int]:
        operands = {operand for queue in queues for operand in queue.operands}
        used = (map(self._operand, (*own.reads, *own.writes)) for own in self._loops)
        return [at for at, each in enumerate(used) if operands.intersection(each)]

    def _access(self, buffer: Buffer) -> Access | None:
        if operand := self._operand(buffer):
            return self._memory.access[operand]
        return Access.PER_ROW if buffer.space is Space.REDUCED_REGISTER else None

    def _minds_rows(self, own: RowLoop) -> bool:
        accesses = set(map(self._access, (*own.reads, *own.writes)))
        return own.span is not Span.REDUCED and accesses != {Access.ROWS}

    def _tensor(self, what: Hashable, kind: Kind) -> LoopTensor:
        buffer = buffer_of(what)
        if operand := self._operand(buffer):
            return LoopTensor(
                operand.stem, operand.local, isinstance(element_of(operand.local), TypeParameter)
            )
        layout, key = next(iter(self._memory.layouts.values())), (buffer.space, buffer.number)
        tensor = sliced(
            View(layout.storage(Region.LOW), Tensor(Scalar.FLOAT)),
            total(layout.places[key].offset, length_in_floats),
        )
        name = f"{'tmp' if buffer.space is Space.REGISTER else 'reduced'}{buffer.number}"
        local = self._locals.named(key, name, tensor, [key])
        return LoopTensor(name + "Bits" * (kind is Kind.INT), viewed(local, ELEMENT_OF[kind]))

    def _scalar(self, value: Value) -> Expr:
        return literal(value) if value.op is Op.CONSTANT else self._scalars(value)

    def _call(self, own: RowLoop, walk: Walk) -> Call:
        group_rows = groups("groupRows") if self._memory.picked else None
        cols, pitch, pieces, repeats = map(tiling, ("rowLength", "pitch", "pieces", "pieceRepeats"))
        shape = TileShape(ROWS, cols, pitch, pieces, repeats, group_rows)
        builder = RowLoopBuilder(self._scalar, self._tensor, self._access, own, walk)
        return builder.call(_title(own) + _SUFFIXES.get(walk, ""), shape, self._definitions)

    def _run(self, own: RowLoop) -> Block:
        if not self._minds_rows(own):
            return (self._call(own, Walk.FLAT),)
        is_long = test(">", tiling("pieces"), number(1))
        walks = [
            *[(tiling("byColumns"), Walk.BY_COLUMNS)] * self._takes_columns,
            *[(is_long, Walk.IN_PIECES)] * bool(own.reductions and own.span is Span.ROWS),
            (None, Walk.ALONG_ROWS),
        ]
        return chosen([(condition, (self._call(own, walk),)) for condition, walk in walks])

    def _statements(self) -> Iterator[Statement]:
        memory = self._memory
        for at, own in enumerate(self._loops):
            if self._users(memory.kept_queues)[:1] == [at]:
                yield when(test("==", ROW, ZERO), *steps(memory.kept_queues, Queueing.DEQUEUE))
            yield from steps([q for q in memory.out_queues if min(self._users([q])) == at], Queueing.ALLOC)
            yield from self._run(own)
            yield from steps([q for q in memory.in_queues if max(self._users([q])) == at], Queueing.FREE)
            if at == self._last_read < len(self._loops) - 1:
                yield self._prefetch

    def body(self) -> Block:
        return (
            *steps(self._memory.in_queues, Queueing.DEQUEUE),
            *self._locals.declared(tuple(self._statements())),
            *steps(self._memory.out_queues, Queueing.ENQUEUE),
        )

    def holding(self, typing: Typing) -> Holding:
        cycles = [own.cycles + 0.1 for own in self._loops]
        first_write = min(self._users(self._memory.out_queues))
        return Holding(
            sum(cycles[: self._last_read + 1]) / sum(cycles), sum(cycles[first_write:]) / sum(cycles)
        )
