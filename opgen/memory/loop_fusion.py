"""A stage's routine, with each run of lane-by-lane steps fused into a hardware loop.

Reductions, broadcasts and branches stay between the loops. Only a value that passes one keeps its UB buffer.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from opgen.graphs import in_dependency_order
from opgen.ir.instructions import ON_SCALAR_UNIT, REDUCING, SCANNING, Kind, Op
from opgen.ir.loops import Access, Loop
from opgen.ir.routine import Buffer, Move, Routine, Space, Step
from opgen.ir.sources import Label
from opgen.ir.values import Guard, Value
from opgen.memory.order import excludes, in_lanes
from opgen.memory.registers import Task, fits, hardware_loop

BETWEEN_LOOPS = REDUCING | SCANNING | {Op.BROADCAST, Op.CHOOSE, Op.ANY, Op.TRAP, *ON_SCALAR_UNIT}
_Room = tuple[Space, int]


@dataclass(frozen=True)
class FusedLoop:
    """The detail of a LOOP step. Its loads and stores name buffers, which `buffers` renumbers."""

    loop: Loop
    buffers: dict[_Room, _Room]

    def placed(self, buffer: Buffer, kind: Kind) -> Buffer:
        """A stored mask takes four bits a lane, so it has the room of a register."""
        return Buffer(*self.buffers[_room(buffer)], Kind.INT if kind is Kind.MASK else kind)


def _room(buffer: Buffer) -> _Room:
    return buffer.space, buffer.number


def _rooms(*operands: Buffer | Value | None) -> list[_Room]:
    return [_room(operand) for operand in operands if isinstance(operand, Buffer)]


class _Fuser:
    def __init__(self, routine: Routine) -> None:
        self.routine = routine
        self.results = {
            (Space.of(Kind.FLOAT, output.is_reduced), number)
            for output in routine.outputs
            for number in output.registers
        }
        # For each room, in order: the step that touches it, and whether it writes.
        self.touches: dict[_Room, list[tuple[int, bool]]] = defaultdict(list)
        for now, step in enumerate(routine.steps):
            for room in _rooms(*step.sources):
                self.touches[room].append((now, False))
            for room in _rooms(step.target, step.scratch):
                self.touches[room].append((now, True))

    def _is_still_read(self, room: _Room, end: int) -> bool:
        """Whether its contents matter after the step before `end`."""
        steps, touches = self.routine.steps, self.touches[room]
        guard = steps[end - 1].guard
        rewrites: list[Guard] = []

        def is_kept(under: Guard) -> bool:
            return not any(map({*guard, *under}.issuperset, rewrites))

        for now, writes in touches[bisect_left(touches, (end, False)) :]:
            if excludes(guard, steps[now].guard):
                continue
            if writes:
                rewrites.append(steps[now].guard)
            elif is_kept(steps[now].guard):
                return True
            if not is_kept(()):
                return False
        return room in self.results

    def _overwrites(self, stored: _Room, value: Value, loads: Sequence[Value]) -> bool:
        """Whether the store could overtake a load of the same UB, since it does not depend on that."""
        shared = self.routine.shared_planes[stored[1]] if stored[0] is Space.REGISTER else None
        sources = in_dependency_order(
            [value], lambda v: () if v.uniform or v.kind is Kind.MASK else v.operands
        )
        same = (stored, (Space.INPUT, shared))
        return any(_room(load.detail) in same and load not in sources for load in loads)

    def tasks(self, start: int, end: int) -> list[Task]:
        """All stores come last, so the loads see what was there before the loop."""
        held: dict[_Room, Value] = {}
        written: dict[_Room, Buffer] = {}
        loads: list[Value] = []
        tasks = []

        def read(source: Buffer | Value) -> Value:
            if isinstance(source, Value):
                return source
            if _room(source) not in held:
                is_of_line = self.routine.holds_reduced(source) and not self.routine.steps[start].is_reduced
                loads.append(Value(Op.LOAD, source.kind, (), source, uniform=False, is_reduced=is_of_line))
                held[_room(source)] = loads[-1]
            value = in_lanes(held[_room(source)])
            return (
                value if value.kind is source.kind else Value(Op.BITCAST, source.kind, (value,), None, False)
            )

        for step in self.routine.steps[start:end]:
            assert isinstance(step.target, Buffer)
            operands = tuple(map(read, step.sources))
            value = operands[0]
            if isinstance(step.op, Op):
                value = Value(step.op, step.target.kind, operands, step.detail, uniform=False)
                label = Label(step.source, step.target.variable) if step.source else None
                tasks.append(Task(step.op, value, step.detail, label))
            held[_room(step.target)], written[_room(step.target)] = value, step.target
        needed = [room for room in written if self._is_still_read(room, end)]
        stores = [Task(Access.STORE, held[room], written[room]) for room in needed]
        if not any(self._overwrites(room, held[room], loads) for room in needed):
            return tasks + stores
        # What is stored as it was loaded must be in its register before the barrier.
        fetches = [Task(Access.FETCH, store.value) for store in stores if not store.value.uniform]
        return [*tasks, *fetches, Task(Access.BARRIER, stores[0].value), *stores]

    def _longest(self, start: int, end: int) -> int:
        """Where a loop that begins at `start` must end for its registers."""
        if fits(self.tasks(start, end)):
            return end
        ends = range(start + 2, end)
        return start + 1 + bisect_left(ends, True, key=lambda stop: not fits(self.tasks(start, stop)))

    def loops(self, start: int, end: int) -> Iterator[Loop]:
        while start < end:
            stop = self._longest(start, end)
            yield hardware_loop(self.tasks(start, stop))
            start = stop


def buffer_of(moved: Hashable) -> Buffer:
    """From the detail of a fused loop's LOAD or STORE."""
    buffer = moved.detail if isinstance(moved, Value) else moved
    assert isinstance(buffer, Buffer)
    return buffer


def _loop_rooms(loop: Loop) -> list[_Room]:
    moves = (step for step in (*loop.before, *loop.body) if step.op in (Access.LOAD, Access.STORE))
    return [_room(buffer_of(step.detail)) for step in moves]


def rooms_of(step: Step, with_scratch: bool) -> list[_Room]:
    """All that a step of a finished routine reads or writes."""
    if step.op is Move.LOOP:
        return [step.detail.buffers[room] for room in _loop_rooms(step.detail.loop)]
    return _rooms(step.target, *step.sources, step.scratch if with_scratch else None)


def _with_loops(fuser: _Fuser, buffers: dict[_Room, _Room]) -> list[Step]:
    steps: list[Step] = []
    start = 0
    runs = groupby(fuser.routine.steps, lambda step: (step.op in BETWEEN_LOOPS, step.guard, step.is_reduced))
    for (is_apart, _, _), group in runs:
        run = list(group)
        if is_apart or all(isinstance(step.op, Move) and step.target.kind is not Kind.MASK for step in run):
            steps += run
        else:
            loops = fuser.loops(start, start + len(run))
            steps += [replace(run[0], op=Move.LOOP, detail=FusedLoop(loop, buffers)) for loop in loops]
        start += len(run)
    return steps


def _rooms_used(step: Step) -> list[_Room]:
    if step.op is Move.LOOP:
        return _loop_rooms(step.detail.loop)
    return _rooms(step.target, *step.sources, step.scratch)


def _kept(used: set[_Room], is_reduced: bool) -> list[_Room]:
    """The registers, and then the masks, which become registers too."""
    spaces = (Space.of(kind, is_reduced) for kind in (Kind.FLOAT, Kind.MASK))
    return [room for space in spaces for room in sorted(room for room in used if room[0] is space)]


def _renumbered(step: Step, buffers: dict[_Room, _Room]) -> Step:
    def moved(buffer: Buffer) -> Buffer:
        return Buffer(*buffers[_room(buffer)], buffer.kind, buffer.variable)

    if step.op is Move.LOOP:
        return replace(step, sources=(), scratch=None)
    target, *sources = (moved(o) if isinstance(o, Buffer) else o for o in (step.target, *step.sources))
    return replace(step, target=target, sources=tuple(sources), scratch=step.scratch and moved(step.scratch))


def fuse(routine: Routine) -> Routine:
    """For a routine without compound instructions."""
    fuser, buffers = _Fuser(routine), dict[_Room, _Room]()
    steps = _with_loops(fuser, buffers)
    used = fuser.results.union(*map(_rooms_used, steps))
    full, reduced = _kept(used, is_reduced=False), _kept(used, is_reduced=True)
    buffers |= {room: room for room in used if room[0] is Space.INPUT}
    buffers |= {room: (Space.REGISTER, number) for number, room in enumerate(full)}
    buffers |= {room: (Space.REDUCED_REGISTER, number) for number, room in enumerate(reduced)}
    outputs = (
        replace(o, registers=tuple(buffers[Space.of(Kind.FLOAT, o.is_reduced), n][1] for n in o.registers))
        for o in routine.outputs
    )
    return replace(
        routine,
        steps=tuple(_renumbered(step, buffers) for step in steps),
        outputs=tuple(outputs),
        shared_planes=tuple(
            routine.shared_planes[n] if space is Space.REGISTER else None for space, n in full
        ),
        masks=0,
        reduced_registers=len(reduced),
        reduced_masks=0,
    )
