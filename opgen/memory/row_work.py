"""What a stage's routine does with its buffers, by which they are placed and tiles are sized."""

from collections import defaultdict
from dataclasses import dataclass

from opgen.ir.instructions import SCANNING, Kind, Op
from opgen.ir.program import Form
from opgen.ir.routine import Buffer, Move, Routine, Space, Step
from opgen.mathlib.reductions import ROUGH_MEAN
from opgen.memory.loop_fusion import rooms_of
from opgen.memory.order import is_rare
from opgen.passes.row_operands import SQUARES, TAKES_REDUCED

AT_END = -1  # in place of a step
_HALF_RATE = (Op.DIV, Op.SQRT, Op.EXP, Op.LOG)
# In the start-ups of a plain instruction, where that is not one.
_STARTS: dict[Op | Move, int] = {Op.REDUCE: 11, Op.BROADCAST: 4, Op.ANY: 8, Op.TRAP: 0, Op.SELECT: 3}
_STARTS |= {Op.SCAN: 28, Op.SCAN_END: 4, Op.PICK: 12}
_SCAN_CYCLES: dict[Op | Move, int] = {Op.SCAN: 7, Op.SCAN_INT64: 2200}
_LOG_SCAN_CYCLES = 70
# The steps that read or write each buffer.
_Uses = dict[tuple[Space, int], list[int]]


@dataclass(frozen=True)
class RowWork:
    idle_across: frozenset[int]  # the registers that only reductions down the rows need
    only_for_squares: frozenset[int]  # and those that across rows only hold what is summed next
    starts: int
    cycles: int  # for 64 lanes


def applies_reduced(routine: Routine, step: Step) -> bool:
    return (
        step.op in TAKES_REDUCED
        and not step.is_reduced
        and any(routine.holds_reduced(s) for s in step.sources)
    )


def repeatable_planes(routine: Routine, ops: frozenset[Op]) -> frozenset[int]:
    """The inputs of which one row can serve many, as a weight's does. No step has two of them."""

    def could_repeat(step: Step, plane: Buffer) -> bool:
        if step.op not in ops or step.is_reduced or applies_reduced(routine, step):
            return False
        others = [source for source in step.sources if source != plane]
        return len(others) == 1 and isinstance(others[0], Buffer) and not is_chosen(others[0])

    def is_chosen(buffer: Buffer) -> bool:
        return buffer.space is Space.INPUT and buffer.number in chosen

    readers = defaultdict(list)
    for step in routine.steps:
        for source in step.sources:
            if isinstance(source, Buffer) and source.space is Space.INPUT:
                readers[source.number].append((step, source))
    chosen = set[int]()
    # Of two inputs that meet, the one that is read more often is tried first, and else the later argument.
    for number in sorted(readers, key=lambda number: (-len(readers[number]), -number)):
        if routine.planes[number].form is Form.FLOAT and all(could_repeat(*use) for use in readers[number]):
            chosen.add(number)
    return frozenset(chosen)


def reduces_by_blocks(step: Step) -> bool:
    return step.op is Op.REDUCE and step.target.kind is Kind.FLOAT and step.detail not in (Op.MUL, SQUARES)


def _only_holds_squares(step: Step, register: int) -> bool:
    is_read = any(
        isinstance(s, Buffer) and (s.space, s.number) == (Space.REGISTER, register) for s in step.sources
    )
    return step.detail == SQUARES and not is_read


def _cycles(step: Step) -> int:
    if step.op is Move.LOOP and not step.is_reduced:
        return sum(
            1 + (inner.op in _HALF_RATE) for inner in step.detail.loop.body if isinstance(inner.op, Op)
        )
    if step.op in SCANNING:
        return _LOG_SCAN_CYCLES if step.detail.op is Op.LOG else _SCAN_CYCLES[step.op]
    if step.detail == ROUGH_MEAN:
        return 0
    if step.op is not Op.REDUCE and (step.is_reduced or step.op in (Op.CHOOSE, Op.NARROW, Op.TRAP)):
        return 0
    return 2 if step.op in _HALF_RATE or step.detail == SQUARES else 1


def uses_of(routine: Routine) -> _Uses:
    uses: _Uses = defaultdict(list)
    for now, step in enumerate(routine.steps):
        for room in rooms_of(step, with_scratch=not reduces_by_blocks(step)):
            uses[room].append(now)
    for output in routine.outputs:
        for register in () if output.is_reduced else output.registers:
            uses[Space.REGISTER, register].append(AT_END)
    return uses


def row_work(routine: Routine) -> RowWork:
    steps, uses = routine.steps, uses_of(routine)
    times = {at: uses[Space.REGISTER, at] for at in range(len(routine.shared_planes))}
    usual = [step for step in steps if not is_rare(step.guard)]
    return RowWork(
        idle_across=frozenset(at for at in times if not times[at]),
        only_for_squares=frozenset(
            at
            for at in times
            if all(now != AT_END and _only_holds_squares(steps[now], at) for now in times[at])
        ),
        starts=sum(3 if applies_reduced(routine, step) else _STARTS.get(step.op, 1) for step in usual),
        cycles=sum(map(_cycles, usual)),
    )
