"""Giving each value a UB buffer, and each buffer to as many values as their lifetimes allow."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field, replace

from opgen.graphs import in_dependency_order
from opgen.lowering.instructions import REDUCING, Kind, Op
from opgen.lowering.program import Loaded, Program
from opgen.lowering.values import Value
from opgen.plan.schedule import Guard, in_lanes, schedule
from opgen.plan.steps import Buffer, Move, Output, Routine, Space, Step

# The operand that an instruction can take as a scalar. Any other is filled into a buffer first.
_SCALAR_POSITIONS = {
    **dict.fromkeys([Op.ADD, Op.MUL, Op.MAX, Op.MIN, Op.EQUAL, Op.NARROW], (1,)),
    **dict.fromkeys([Op.LESS, Op.LESS_EQUAL], (0, 1)),
    Op.SELECT: (2,),
    Op.CHOOSE: (0,),
}


@dataclass(frozen=True)
class _Virtual:
    """A value's buffer, before it has a number."""

    name: Hashable
    kind: Kind
    narrow: bool


@dataclass(frozen=True)
class _VirtualStep:
    op: Op | Move
    target: _Virtual | Value
    sources: tuple[_Virtual | Value, ...]
    guard: Guard
    detail: Hashable = None


def _virtual(value: Value) -> _Virtual:
    source = in_lanes(value)
    return _Virtual(source.detail if source.op is Op.LOAD else source, value.kind, value.narrow)


def _takes_scalar(value: Value, position: int) -> bool:
    if value.op is Op.SELECT and value.kind is Kind.INT and value.operands[position].constant != 0:
        return False  # the chip selects floats only, and 0 alone is the same in both
    return position in _SCALAR_POSITIONS.get(value.op, ())


def _virtual_steps(program: Program) -> tuple[list[_VirtualStep], list[_Virtual]]:
    steps: list[_VirtualStep] = []

    def moved(op: Move, source: _Virtual | Value, guard: Guard, narrow: bool) -> _Virtual:
        target = _Virtual(len(steps), source.kind, narrow)
        steps.append(_VirtualStep(op, target, (source,), guard))
        return target

    stores = [
        (plane, () if store.condition is None else ((store.condition, True),), store.narrow)
        for store in program.stores
        for plane in store.planes
    ]
    for scheduled in schedule([(plane, guard) for plane, guard, _ in stores]):
        value, guard = scheduled.value, scheduled.guard
        sources: list[_Virtual | Value] = []
        for position, operand in enumerate(value.operands):
            if operand.op is Op.ANY or (operand.uniform and _takes_scalar(value, position)):
                sources.append(operand)
            elif operand.uniform:
                side = ((value.operands[0], position == 1),) if value.op is Op.CHOOSE else ()
                sources.append(
                    moved(Move.FILL, operand, guard + side, value.narrow and value.op not in REDUCING)
                )
            else:
                sources.append(_virtual(operand))
        target = value if value.op is Op.ANY else _virtual(value)
        steps.append(_VirtualStep(value.op, target, tuple(sources), guard, value.detail))

    # A store may convert its buffer in place, so each needs one of its own.
    finals: list[_Virtual] = []
    for result, guard, narrow in stores:
        final = moved(Move.FILL, result, guard, narrow) if result.uniform else _virtual(result)
        is_taken = isinstance(final.name, Loaded) or any(final.name == other.name for other in finals)
        finals.append(moved(Move.COPY, final, guard, narrow) if is_taken else final)
    return steps, finals


@dataclass
class _Pool:
    first_writes: list[int] = field(default_factory=list)
    free: list[int] = field(default_factory=list)

    def new(self, now: int) -> int:
        self.first_writes.append(now)
        return len(self.first_writes) - 1

    def take(self, now: int) -> int:
        return self.free.pop() if self.free else self.new(now)


def input_planes(results: list[Value]) -> list[Loaded]:
    loads = [v.detail for v in in_dependency_order(results, lambda v: v.operands) if v.op is Op.LOAD]
    inputs = sorted(
        {replace(load, plane=0) for load in loads},
        key=lambda load: (load.origin.value, load.argument, load.form.value),
    )
    return [replace(load, plane=plane) for load in inputs for plane in range(load.form.planes)]


def _share_planes(
    last_reads: dict[int, int], first_writes: list[int], finals: set[int]
) -> tuple[int | None, ...]:
    """Results come last, since most are written straight into the output queue."""
    unclaimed = list(last_reads)
    shared: list[int | None] = [None] * len(first_writes)
    for register in sorted(range(len(first_writes)), key=lambda register: register in finals):
        if dead := [plane for plane in unclaimed if last_reads[plane] <= first_writes[register]]:
            shared[register] = plane = max(dead, key=lambda plane: last_reads[plane])
            unclaimed.remove(plane)
    return tuple(shared)


def _alternatives(steps: list[_VirtualStep]) -> dict[Hashable, Hashable]:
    """Of each CHOOSE whose sides are computed for it alone, the later side with the earlier.

    Only one of the two is ever written, so they can share a buffer, and the CHOOSE has nothing to copy.
    """
    reads = Counter(s.name for step in steps for s in step.sources if isinstance(s, _Virtual))
    writers = {
        step.target.name: (now, step.guard)
        for now, step in enumerate(steps)
        if isinstance(step.target, _Virtual)
    }
    pairs = {}
    for step in (step for step in steps if step.op is Op.CHOOSE):
        condition, *sides = step.sources
        names = [side.name for side in sides if isinstance(side, _Virtual) and side.name in writers]
        if len(names) == 2 and all(
            reads[name] == 1 and (condition, holds) in writers[name][1]
            for name, holds in zip(names, (True, False), strict=True)
        ):
            earlier, later = sorted(names, key=lambda name: writers[name][0])
            pairs[later] = earlier
    return pairs


def allocate(program: Program) -> Routine:
    results = program.planes
    virtual_steps, finals = _virtual_steps(program)
    planes = input_planes(results)
    last_read = {
        s.name: now for now, step in enumerate(virtual_steps) for s in step.sources if isinstance(s, _Virtual)
    }
    last_read |= {final.name: len(virtual_steps) for final in finals}
    homes: dict[Hashable, tuple[Space, int]] = {plane: (Space.INPUT, at) for at, plane in enumerate(planes)}
    pools: dict[Space, _Pool] = {space: _Pool() for space in Space if space is not Space.INPUT}
    plane_ends = {at: last_read.get(plane, -1) for at, plane in enumerate(planes) if not plane.narrow}

    def placed(operand: _Virtual | Value) -> Buffer | Value:
        return Buffer(*homes[operand.name], operand.kind) if isinstance(operand, _Virtual) else operand

    alternatives = _alternatives(virtual_steps)
    steps = []
    for now, step in enumerate(virtual_steps):
        narrow = step.target.narrow
        scratch_space = Space.of(Kind.FLOAT, narrow and step.op is not Op.FOLD)
        needs_scratch = step.op is Op.ANY or (step.op is Op.NARROW and step.target.kind is Kind.FLOAT)
        scratch = (
            Buffer(scratch_space, pools[scratch_space].take(now - 1), Kind.FLOAT) if needs_scratch else None
        )
        dying = [homes[s.name] for s in step.sources if isinstance(s, _Virtual) and last_read[s.name] == now]
        # The last to be freed is reused: the usual side of a CHOOSE, which then needs no copy.
        for space, number in dict.fromkeys(dying if step.op is Op.CHOOSE else reversed(dying)):
            if space in pools:
                pools[space].free.append(number)
        if step.op is Op.FOLD:  # it can work in its source's room
            scratch = Buffer(scratch_space, pools[scratch_space].take(now), step.target.kind)
        if isinstance(step.target, _Virtual) and step.target.name in alternatives:
            homes[step.target.name] = homes[alternatives[step.target.name]]
        elif isinstance(step.target, _Virtual):
            space = Space.of(step.target.kind, narrow)
            # A new register takes over the input's room, where narrowing is often nothing to do.
            takes_over = step.op is Op.NARROW and bool(dying) and dying[0][0] is Space.INPUT
            homes[step.target.name] = (space, pools[space].new(now) if takes_over else pools[space].take(now))
        if scratch:
            pools[scratch.space].free.append(scratch.number)
        target, sources = placed(step.target), tuple(map(placed, step.sources))
        if step.op is not Op.CHOOSE or sources[1:] != (target, target):
            steps.append(Step(step.op, target, sources, step.guard, step.detail, scratch, narrow))

    registers = iter(homes[final.name][1] for final in finals)
    outputs = tuple(
        Output(s.result, s.form, tuple(next(registers) for _ in s.planes), s.narrow) for s in program.stores
    )
    final_registers = {register for output in outputs if not output.narrow for register in output.registers}
    shared = _share_planes(plane_ends, pools[Space.REGISTER].first_writes, final_registers)
    counts = {space: len(pool.first_writes) for space, pool in pools.items()}
    return Routine(
        program,
        tuple(planes),
        outputs,
        shared,
        counts[Space.MASK],
        tuple(steps),
        counts[Space.NARROW_REGISTER],
        counts[Space.NARROW_MASK],
    )
