"""Compute in a kernel of whole rows: the formula once, and around it what differs with the dtypes.

A queue's buffer is held no longer than it must be, so that copies overlap the work even with no twin.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from opgen.ir.expressions import ZERO, Scalar, Tensor, Var, aliases_of, test
from opgen.ir.kernel import Assign, Block, Call, Comment, Let, Queueing, Statement, when
from opgen.memory.row_work import row_work
from opgen.schedule.conversions import loaded, stored_as
from opgen.schedule.model import Access, Typing
from opgen.schedule.queues import Operand, TileQueue, steps
from opgen.schedule.rows_code import ROW, ROWS, WholeRowsCode
from opgen.schedule.rows_memory import RowsMemory, groups, tiling
from opgen.schedule.scopes import declared_at_first_write, used_in
from opgen.schedule.tile_code import COUNT


class Holding(NamedTuple):
    """The shares of a tile's work during which it holds its buffers."""

    inputs: float
    outputs: float


class RowsCompute:
    computing = "kOnTiles"  # as in _common/tiling/whole_rows.h

    def __init__(self, code: WholeRowsCode, memory: RowsMemory, prefetch: Call) -> None:
        self._code, self._memory, self._prefetch = code, memory, prefetch
        self._inputs = [operand for queue in memory.in_queues for operand in queue.operands]
        self._outputs = [operand for queue in memory.out_queues for operand in queue.operands] + memory.summed
        rooms = filter(None, map(memory.spare_tile, memory.template.typings))
        self._halves = Var(
            "halves", Tensor(Scalar.HALF), frozenset(["8-bit types pass through float16", *rooms])
        )
        repeated = (operand for operand in memory.picked if memory.unit(operand) == "tile")
        self._formula = (*map(code.repeated, repeated), *code.statements())
        self._aliases = [{var.aliases for var in used_in((statement,))} for statement in self._formula]

    def _converting(self, typing: Typing, operands: Iterable[Operand]) -> Iterator[Statement]:
        code, converted = self._code, self._memory.converted(typing)
        for operand in (operand for operand in operands if operand in converted):
            count = code.count(self._memory.access[operand] is Access.PER_ROW)
            if self._memory.unit(operand) == "picked":
                count = ROWS // groups("groupRows") * tiling("pitch")
            how, lanes = (operand.form, converted[operand], operand.local), code.lanes[operand]
            if operand in self._memory.summed:
                yield code.summed(operand)
            elif operand.is_input:
                yield from loaded(
                    *how, [lanes], lambda: self._halves, tiling("pitch") if operand.is_kept else count
                )
            else:
                yield from stored_as(*how, lanes, lambda: self._halves, count)

    def _frees_at(self, typing: Typing) -> int:
        """The number of the formula's statements that come first, and one more if the results' casts do."""
        converted = self._memory.converted(typing)
        held = {operand.stem for operand in self._inputs if operand not in converted}
        elsewhere = {operand.stem for operand in self._outputs if operand not in converted}
        if any(
            operand in converted and held & self._code.lanes[operand].aliases for operand in self._outputs
        ):
            return len(self._formula) + 1
        is_held = (any(own & held and not own & elsewhere for own in each) for each in self._aliases)
        return max((at + 1 for at, holds in enumerate(is_held) if holds), default=0)

    def _stores_at(self, typing: Typing) -> dict[Operand, int]:
        """Of the results that make room for a temporary: the number of the formula's statements before."""
        return {
            result: next(at for at, each in enumerate(self._aliases) if frozenset([room]) in each)
            for result, room in self._memory.lent_rooms(typing).items()
        }

    def _allocates_at(self, queue: TileQueue, typing: Typing) -> int:
        """The number of the formula's statements before."""
        converted, early = self._memory.converted(typing), self._stores_at(typing)
        return min(early.get(o, len(self._formula)) if o in converted else 0 for o in queue.operands)

    @property
    def work(self) -> tuple[int, int]:
        """Its instructions' start-ups for a tile, and its cycles for 64 lanes."""
        work = row_work(self._memory.routine)
        return work.starts, work.cycles

    def holding(self, typing: Typing) -> Holding:
        length, memory = len(self._formula) + 1, self._memory
        tiles = (q for q in memory.out_queues if any(memory.access[o] is Access.ROWS for o in q.operands))
        return Holding(
            min(self._frees_at(typing) + 1, length) / length,
            1 - min((self._allocates_at(queue, typing) for queue in tiles), default=0) / length,
        )

    def _freeing(self, at: int, typing: Typing) -> Block:
        if self._frees_at(typing) != at:
            return ()
        return *steps(self._memory.in_queues, Queueing.FREE), *[self._prefetch] * (at < len(self._formula))

    def _allocating(self, at: int, typing: Typing) -> Block:
        due = [queue for queue in self._memory.out_queues if self._allocates_at(queue, typing) == at]
        return steps(due, Queueing.ALLOC, is_declared=True)

    def _storing_early(self, at: int, typing: Typing) -> Block:
        due = [result for result, own in self._stores_at(typing).items() if own == at]
        return *self._allocating(at, typing), *self._converting(typing, due)

    def _before(self, typing: Typing) -> Block:
        lanes = {operand: var for operand, var in self._code.lanes.items() if var != operand.local}
        return (
            *self._allocating(0, typing),
            *(Assign(var, self._code.lanes_in(typing, operand)) for operand, var in lanes.items()),
            *(Assign(self._halves, halves) for halves in filter(None, [self._code.halves_in(typing)])),
            *self._converting(typing, self._inputs),
            *self._freeing(0, typing),
        )

    def _after(self, typing: Typing) -> Block:
        last = len(self._formula)
        return (
            *(self._freeing(last, typing) if last else ()),
            *(self._allocating(last, typing) if last else ()),
            *self._converting(typing, (o for o in self._outputs if o not in self._stores_at(typing))),
            *self._freeing(last + 1, typing),
        )

    def _taking_shared_rows(self) -> Statement:
        memory = self._memory
        casts = memory.template.for_each(lambda typing: tuple(self._converting(typing, memory.kept)))
        body = *steps(memory.kept_queues, Queueing.DEQUEUE), *casts, *map(self._code.repeated, memory.kept)
        return when(test("==", ROW, ZERO), *body)

    def _interleaved(self) -> Iterator[Statement]:
        shared = aliases_of(*(self._code.lanes[operand] for operand in self._memory.kept))
        readers = [at for at, each in enumerate(self._aliases) if any(own & shared for own in each)]
        first = readers[0] - isinstance(self._formula[readers[0] - 1], Comment) if readers else None
        ends = set(map(self._frees_at, self._memory.template.typings)) - {0}
        early = {at for typing in self._memory.template.typings for at in self._stores_at(typing).values()}
        for at, statement in enumerate(self._formula):
            if at in ends:
                yield from self._memory.template.for_each(partial(self._freeing, at))
            if at in early:
                yield from self._memory.template.for_each(partial(self._storing_early, at))
            if at == first:
                yield self._taking_shared_rows()
            yield statement

    def body(self) -> Block:
        """Without barriers."""
        memory, for_each = self._memory, self._memory.template.for_each
        results = dict.fromkeys(
            [*(q.tensor for q in memory.out_queues), *(o.local for o in self._outputs if not o.is_kept)]
        )
        lanes = (var for operand, var in self._code.lanes.items() if var != operand.local)
        rest = (
            *for_each(self._before),
            *self._code.locals.declared(self._interleaved()),
            *for_each(self._after),
            *steps(memory.out_queues, Queueing.ENQUEUE),
        )
        return (
            *[Let(COUNT, ROWS * tiling("pitch"))] * (COUNT in used_in(rest)),
            *steps(memory.in_queues, Queueing.DEQUEUE),
            *declared_at_first_write([*results, *lanes, self._halves], rest),
        )
