"""A program on whole rows as loops over registers, with its reductions, broadcasts and casts inside them.

A loop over the tile's rows does all that needs no later reduction. A loop over their reduced values follows
it. What a later loop needs again, it computes again if that is cheap, and otherwise finds in UB.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from itertools import count
from typing import NamedTuple

from opgen.graphs import in_dependency_order
from opgen.ir.instructions import ON_SCALAR_UNIT, REDUCING, SCANNING, Kind, Op
from opgen.ir.loops import Access, Loop
from opgen.ir.program import Program
from opgen.ir.routine import Buffer, Output, Routine, Space
from opgen.ir.values import Value
from opgen.mathlib.reductions import ROUGH_MEAN
from opgen.memory.allocate import input_planes
from opgen.memory.order import in_lanes, schedule
from opgen.memory.registers import Task, hardware_loop

_NEED_TILES = (REDUCING | SCANNING | {Op.ANY, *ON_SCALAR_UNIT}) - {Op.REDUCE, Op.REDUCED_LANES}
_REDUCTIONS = (Op.ADD, Op.MAX, Op.MIN, ROUGH_MEAN)
_SLOW = (Op.DIV, Op.SQRT, Op.EXP, Op.LOG)
_MOST_REPEATED = 2  # instructions
# A hardware loop computes both sides of a branch.
_MOST_IN_BRANCHES = 8


class Span(Enum):
    """What a loop runs over, in the order in which those that follow one reduction run."""

    REDUCED = "the reduced values"
    SAMPLES = "the first register of each row"
    ROWS = "each row"


class Reduction(NamedTuple):
    """The detail of a REDUCE access."""

    op: Op
    target: Buffer


@dataclass(frozen=True)
class RowLoop:
    """The detail of a LOAD's value is a Buffer, and so is that of a STORE."""

    span: Span
    loop: Loop

    def _details(self, access: Access) -> list:  # type: ignore[type-arg]
        return [step.detail for step in (*self.loop.before, *self.loop.body) if step.op is access]

    @property
    def reductions(self) -> list[Reduction]:
        return self._details(Access.REDUCE)

    @property
    def cycles(self) -> float:
        """For 64 lanes of the tile, without casts. Two instructions issue at once."""
        steps = (step for step in self.loop.body if step.op not in (Access.LOAD, Access.STORE))
        return sum(2 if step.op in _SLOW else 0.5 for step in steps) if self.span is Span.ROWS else 0

    @property
    def reads(self) -> list[Buffer]:
        return [value.detail for value in self._details(Access.LOAD)]

    @property
    def writes(self) -> list[Buffer]:
        return [*self._details(Access.STORE), *(reduction.target for reduction in self.reductions)]


@dataclass(frozen=True)
class RowLoopRoutine(Routine):
    """It has loops in place of steps. They take tensors in the dtypes that they are stored in."""

    loops: tuple[RowLoop, ...] = ()


@dataclass
class _Pass:
    """A loop before it has registers."""

    span: Span
    stores: list[tuple[Value, Buffer]] = field(default_factory=list)
    reductions: list[Value] = field(default_factory=list)
    computed: list[Value] = field(default_factory=list)
    loaded: list[Value] = field(default_factory=list)

    @property
    def roots(self) -> list[Value]:
        return [*(value for value, _ in self.stores), *(each.operands[0] for each in self.reductions)]


def _is_loaded(value: Value) -> bool:
    return value.op in (Op.LOAD, Op.BROADCAST, Op.REDUCE)


class _Planner:
    def __init__(self, program: Program, order: Sequence[Value]) -> None:
        self.program, self.planes = program, input_planes(program.roots)
        self.numbers = {False: count(), True: count()}  # of UB registers: full ones, and reduced ones
        self.homes: dict[Value, Buffer] = {}
        self.spills: dict[Value, None] = {}
        levels: dict[Value, int] = {}
        passes: dict[tuple[int, Span], _Pass] = {}

        def at(level: int, span: Span) -> _Pass:
            return passes.setdefault((level, span), _Pass(span))

        for value in order:
            levels[value] = max(map(levels.__getitem__, value.operands), default=0) + (value.op is Op.REDUCE)
        self.outputs = []
        for store in program.stores:
            (plane,) = store.planes
            buffer = self._new_buffer(plane.kind, store.is_reduced)
            at(levels[plane], Span.REDUCED if store.is_reduced else Span.ROWS).stores.append((plane, buffer))
            self.outputs.append(Output(store.result, store.form, (buffer.number,), store.is_reduced))
        for value in order:
            if value.op is Op.LOAD:
                self.homes[value] = Buffer(Space.INPUT, self.planes.index(value.detail), value.kind)
            elif value.op is Op.REDUCE:
                span = Span.SAMPLES if value.detail == ROUGH_MEAN else Span.ROWS
                at(levels[value] - 1, span).reductions.append(value)
                self.homes[value] = self._new_buffer(value.kind, True)
            elif value.op is Op.BROADCAST:
                source = in_lanes(value.operands[0])
                if source not in self.homes:
                    self.homes[source] = self._new_buffer(source.kind, True)
                    at(levels[source], Span.REDUCED).stores.append((source, self.homes[source]))
                self.homes[value] = self.homes[source]
        self.passes = [passes[key] for key in sorted(passes, key=lambda k: (k[0], list(Span).index(k[1])))]

    def _new_buffer(self, kind: Kind, is_reduced: bool) -> Buffer:
        return Buffer(Space.of(kind, is_reduced), next(self.numbers[is_reduced]), kind)

    def _is_cheap(self, value: Value) -> bool:
        """To compute again, from one tile that is in UB anyway."""

        def is_there(each: Value) -> bool:
            return each.uniform or _is_loaded(each) or each in self.spills

        values = in_dependency_order([value], lambda each: () if is_there(each) else each.operands)
        steps = [each for each in values if not is_there(each) and each.op is not Op.BITCAST]
        tiles = sum(each.op is Op.LOAD or each in self.spills for each in values)
        return tiles <= 1 and len(steps) <= _MOST_REPEATED and all(each.op not in _SLOW for each in steps)

    def _divide_work(self) -> dict[Value, _Pass]:
        """Returns the loop that first computes each value."""
        first: dict[Value, _Pass] = {}
        for own in self.passes:

            def operands(value: Value, own: _Pass = own) -> Sequence[Value]:
                if value.uniform:
                    return ()
                can_wait = value in first and value.kind is not Kind.MASK and value.op is not Op.BITCAST
                if can_wait and (value.is_reduced or not self._is_cheap(value)):
                    self.spills[value] = None
                is_loaded = _is_loaded(value) or value in self.spills
                (own.loaded if is_loaded else own.computed).append(value)
                return () if is_loaded else value.operands

            in_dependency_order(own.roots, operands)
            if own.span is not Span.SAMPLES:
                first.update({value: own for value in own.computed if value not in first})
        return first

    def house_spills(self) -> None:
        """A spill may overwrite one that it follows from, since its store then cannot overtake that load."""
        first = self._divide_work()
        last_read = {value: at for at, own in enumerate(self.passes) for value in own.loaded}
        tenants: dict[int, Value] = {}
        for at, own in enumerate(self.passes):

            def operands(value: Value, own: _Pass = own) -> Sequence[Value]:
                return value.operands if value in own.computed and value.kind is not Kind.MASK else ()

            for spill in (value for value in self.spills if first[value] is own and value not in self.homes):
                sources = in_dependency_order([spill], operands)
                free = (n for n, old in tenants.items() if last_read[old] < at + (old in sources))
                number = None if spill.is_reduced else next(free, None)
                if number is None:
                    number = next(self.numbers[spill.is_reduced])
                if not spill.is_reduced:
                    tenants[number] = spill
                self.homes[spill] = Buffer(Space.of(spill.kind, spill.is_reduced), number, spill.kind)
                own.stores.append((spill, self.homes[spill]))

    def _load(self, value: Value) -> Value:
        home = self.homes[value]
        load = Value(Op.LOAD, home.kind, (), home, uniform=False, is_reduced=value.op is Op.BROADCAST)
        return load if home.kind is value.kind else Value(Op.BITCAST, value.kind, (load,), None, False)

    def tasks(self, own: _Pass) -> Iterator[Task]:
        new = {value: self._load(value) for value in own.loaded}
        for value in in_dependency_order(own.roots, lambda v: () if v.uniform or v in new else v.operands):
            if value not in new:
                operands = value.operands if value.uniform else tuple(map(new.__getitem__, value.operands))
                new[value] = value.reading(operands)
        labels = {new[value]: self.program.labels.get(value) for value in own.computed}
        ends: dict[Value, list[Task]] = defaultdict(list)
        for value, buffer in own.stores:
            ends[in_lanes(new[value])].append(Task(Access.STORE, new[value], buffer))
        for each in own.reductions:
            reduction = Reduction(Op.ADD if own.span is Span.SAMPLES else each.detail, self.homes[each])
            source = new[each.operands[0]]
            ends[in_lanes(source)].append(Task(Access.REDUCE, source, reduction))
        for value in (scheduled.value for scheduled in schedule([(end, ()) for end in ends])):
            yield Task(value.op, value, value.detail, labels.get(value))
            yield from ends.pop(value, [])
        yield from (task for rest in ends.values() for task in rest)


def _suits_loops(program: Program, order: Sequence[Value]) -> bool:
    def suits(value: Value) -> bool:
        return value.op not in _NEED_TILES and (value.op is not Op.REDUCE or value.detail in _REDUCTIONS)

    is_plain = not program.kernel_checks and all(store.condition is None for store in program.stores)
    if not is_plain or not all(map(suits, order)):
        return False
    return sum(bool(step.guard) for step in schedule([(r, ()) for r in program.roots])) <= _MOST_IN_BRANCHES


def row_loops(program: Program) -> RowLoopRoutine | None:
    """None if it needs the scalar unit, a branch, a product over rows or more registers than there are."""
    order = in_dependency_order(program.roots, lambda value: value.operands)
    if not _suits_loops(program, order):
        return None
    planner = _Planner(program, order)
    planner.house_spills()
    # A sum has a total and a partial sum. A loop by columns has two indices, and each a mask of all lanes.
    loops = tuple(
        RowLoop(own.span, hardware_loop(list(planner.tasks(own)), 2 * len(own.reductions) + 2, 1))
        for own in planner.passes
    )
    if any(each.loop.spare < 0 for each in loops):
        return None
    return RowLoopRoutine(
        program,
        tuple(planner.planes),
        tuple(planner.outputs),
        shared_planes=(None,) * next(planner.numbers[False]),
        masks=0,
        steps=(),
        reduced_registers=next(planner.numbers[True]),
        loops=loops,
    )
