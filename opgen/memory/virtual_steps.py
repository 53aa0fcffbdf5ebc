"""A program as steps in order, over buffers that have names but no numbers yet."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from opgen.ir.instructions import REDUCING, Kind, Op
from opgen.ir.program import Loaded, Program
from opgen.ir.routine import Move
from opgen.ir.sources import Source, relabelled
from opgen.ir.values import Guard, Value
from opgen.memory.order import in_lanes, schedule
from opgen.passes.selection import exact_test, for_tiles, selects_as_scalar

# The operand that an instruction can take as a scalar. Any other is filled into a buffer first.
_SCALAR_POSITIONS = {
    **dict.fromkeys([Op.ADD, Op.MUL, Op.MAX, Op.MIN, Op.EQUAL, Op.NARROW], (1,)),
    **dict.fromkeys([Op.LESS, Op.LESS_EQUAL], (0, 1)),
    Op.CHOOSE: (0,),
}


class Virtual(NamedTuple):
    """A buffer. Values that must lie in one place have one name."""

    name: Hashable
    kind: Kind
    is_reduced: bool
    variable: str = ""  # of the formula

    @property
    def is_input(self) -> bool:
        return isinstance(self.name, Loaded)


@dataclass(slots=True)
class VirtualStep:
    op: Op | Move
    target: Virtual | Value
    sources: tuple[Virtual | Value, ...]
    guard: Guard
    detail: Hashable = None
    source: Source | None = None
    buffers_read: list[Virtual] = field(init=False)

    def __post_init__(self) -> None:
        self.buffers_read = [source for source in self.sources if isinstance(source, Virtual)]


@dataclass(frozen=True)
class VirtualRoutine:
    steps: list[VirtualStep]
    finals: list[Virtual]  # for each plane of the results

    def last_reads(self) -> dict[Hashable, int]:
        reads = {source.name: now for now, step in enumerate(self.steps) for source in step.buffers_read}
        return reads | {final.name: len(self.steps) for final in self.finals}


def _takes_scalar(value: Value, position: int) -> bool:
    if value.op is Op.SELECT:
        return position == 2 and selects_as_scalar(value.operands[2])
    return position in _SCALAR_POSITIONS.get(value.op, ())


def virtual_routine(program: Program, has_padding: bool) -> VirtualRoutine:
    steps: list[VirtualStep] = []

    def moved(op: Move, source: Virtual | Value, guard: Guard, is_reduced: bool) -> Virtual:
        target = Virtual(len(steps), source.kind, is_reduced)
        steps.append(VirtualStep(op, target, (source,), guard))
        return target

    # The scalar unit reads a mask while the vector unit goes on, but cannot tell a row's padding in it.
    checks = [(c, exact_test(c.failed) if has_padding else c.failed) for c in program.kernel_checks]
    roots = [*program.planes, *(test for _, test in checks)]
    new = for_tiles(roots)
    labels = relabelled(program.labels, new)

    def virtual(value: Value) -> Virtual:
        held = in_lanes(value)
        label = labels.get(value)
        name = held.detail if held.op is Op.LOAD else held
        return Virtual(name, value.kind, value.is_reduced, label.variable if label else "")

    tests = [(new[test], check.guard) for check, test in checks]
    stores = [
        (new[plane], () if store.condition is None else ((store.condition, True),), store.is_reduced)
        for store in program.stores
        for plane in store.planes
    ]
    for scheduled in schedule([*tests, *((plane, guard) for plane, guard, _ in stores)]):
        value, guard = scheduled.value, scheduled.guard
        sources: list[Virtual | Value] = []
        for position, operand in enumerate(value.operands):
            if operand.op is Op.ANY or (operand.uniform and _takes_scalar(value, position)):
                sources.append(operand)
            elif operand.uniform:
                side = ((value.operands[0], position == 1),) if value.op is Op.CHOOSE else ()
                sources.append(
                    moved(Move.FILL, operand, guard + side, value.is_reduced and value.op not in REDUCING)
                )
            else:
                sources.append(virtual(operand))
        target = value if value.op is Op.ANY else virtual(value)
        label = labels.get(value)
        steps.append(
            VirtualStep(
                value.op, target, tuple(sources), guard, value.detail, label.source if label else None
            )
        )
    for (check, _), (test, guard) in zip(checks, tests, strict=True):
        source = test if has_padding else virtual(test)
        steps.append(VirtualStep(Op.TRAP, test, (source,), guard, check.message))

    # A store may convert its buffer in place, so each needs one of its own.
    finals: list[Virtual] = []
    for result, guard, is_reduced in stores:
        final = moved(Move.FILL, result, guard, is_reduced) if result.uniform else virtual(result)
        is_taken = final.is_input or any(final.name == other.name for other in finals)
        finals.append(moved(Move.COPY, final, guard, is_reduced) if is_taken else final)
    return VirtualRoutine(steps, finals)
