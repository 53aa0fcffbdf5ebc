"""A general kernel's routine as register loops that follow a tile's lines, in either direction.

Such a loop loads a line's reduced values itself, and takes an input by its steps, so neither fills a tile.
"""

from dataclasses import replace

from opgen.graphs import in_dependency_order
from opgen.ir.instructions import Op
from opgen.ir.loops import Access
from opgen.ir.program import Form, Program
from opgen.ir.routine import Buffer, Move, Routine, Space, Step
from opgen.ir.values import Value
from opgen.memory.allocate import allocate
from opgen.memory.loop_fusion import BETWEEN_LOOPS, fuse
from opgen.memory.order import is_rare

_HALF_RATE = (Op.DIV, Op.SQRT, Op.EXP, Op.LOG)
# The start-ups of a step, and its cycles for 64 lanes.
_WORK: dict[Op | Move, tuple[int, float]] = {
    Op.REDUCE: (1, 1),
    Op.FIND: (2, 2.5),
    Op.PICK: (2, 0),
    Op.ANY: (8, 1),
    Op.SCAN: (28, 7),
    Op.SCAN_END: (4, 0),
}


def _with_reduced_operands(program: Program) -> Program:
    new: dict[Value, Value] = {}
    for value in in_dependency_order(program.roots, lambda value: value.operands):
        operands = [new[operand] for operand in value.operands]
        if value.op not in BETWEEN_LOOPS and value.op is not Op.BITCAST:
            operands = [each.operands[0] if each.op is Op.BROADCAST else each for each in operands]
        new[value] = value.reading(tuple(operands))
    return program.storing(new)


def _barriers(routine: Routine) -> int:
    loops = (step.detail.loop for step in routine.steps if step.op is Move.LOOP and not step.is_reduced)
    return sum(inner.op is Access.BARRIER for loop in loops for inner in loop.body)


def line_loops(program: Program) -> Routine:
    """A register leaves an input's lanes where that spares a loop its barrier, which costs far more."""
    plain = allocate(_with_reduced_operands(program), compounds=False, has_padding=True)
    fused = fuse(plain)
    for at, plane in enumerate(plain.shared_planes):
        if plane is not None and _barriers(fused):
            apart = replace(
                plain, shared_planes=(*plain.shared_planes[:at], None, *plain.shared_planes[at + 1 :])
            )
            if _barriers(other := fuse(apart)) < _barriers(fused):
                plain, fused = apart, other
    return fused


def stepped_planes(routine: Routine) -> frozenset[int]:
    """The float inputs that only loops read."""
    read_whole = {
        source.number
        for step in routine.steps
        for source in step.sources
        if isinstance(source, Buffer) and source.space is Space.INPUT
    }
    floats = (
        at for at, plane in enumerate(routine.planes) if plane.form is Form.FLOAT and not plane.is_reduced
    )
    return frozenset(floats) - read_whole


def _work_of(step: Step) -> tuple[int, float]:
    if step.op is not Move.LOOP:
        starts, cycles = _WORK.get(step.op, (1, 1))
        return starts, cycles * (not step.is_reduced or step.op in _WORK)
    body = step.detail.loop.body
    moves = sum(inner.op in (Access.LOAD, Access.STORE) for inner in body)
    arithmetic = sum(4 if inner.op in _HALF_RATE else 1 for inner in body if isinstance(inner.op, Op))
    return 1 + len(body) // 8, 0 if step.is_reduced else max(moves, arithmetic + 1) / 2


def line_work(routine: Routine) -> tuple[int, int]:
    """The start-ups of a usual tile, and its cycles for 64 lanes."""
    works = [_work_of(step) for step in routine.steps if not is_rare(step.guard)]
    return sum(starts for starts, _ in works), round(sum(cycles for _, cycles in works))
