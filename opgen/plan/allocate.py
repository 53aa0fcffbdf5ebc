"""Giving each value a UB buffer, and each buffer to as many values as their lifetimes allow."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache

from opgen.graphs import in_dependency_order
from opgen.lowering.instructions import Kind, Op
from opgen.lowering.program import Loaded, Program
from opgen.lowering.values import Value
from opgen.plan.coalescing import with_compounds, without_copies
from opgen.plan.sides import Sides
from opgen.plan.steps import Buffer, Output, Routine, Space, Step
from opgen.plan.virtual_steps import Virtual, virtual_routine

_buffer = cache(Buffer)  # a few hundred serve all steps


@dataclass
class _Pool:
    first_writes: list[int] = field(default_factory=list)
    free: list[int] = field(default_factory=list)

    def new(self, now: int) -> int:
        self.first_writes.append(now)
        return len(self.first_writes) - 1

    def take(self, now: int, preferred: Iterable[int] = ()) -> int:
        """The lowest, so that a short branch leaves the higher ones unused."""
        if not self.free:
            return self.new(now)
        number = next((number for number in preferred if number in self.free), min(self.free))
        self.free.remove(number)
        return number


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


def _freed(dying: list[tuple[Space, int]], space: Space) -> list[int]:
    return [number for its_space, number in dying if its_space is space]


def allocate(program: Program, keeps_inputs_apart: bool = False, compounds: bool = True) -> Routine:
    """Without `compounds`, a value has the same bits in every routine that computes it, on any chip."""
    virtual = virtual_routine(program)
    virtual = without_copies(with_compounds(virtual, keeps_inputs_apart) if compounds else virtual)
    virtual_steps, finals, last_read = virtual.steps, virtual.finals, virtual.last_reads()
    planes = input_planes(program.planes)
    homes: dict[Hashable, tuple[Space, int]] = {plane: (Space.INPUT, at) for at, plane in enumerate(planes)}
    pools: dict[Space, _Pool] = {space: _Pool() for space in Space if space is not Space.INPUT}
    plane_ends = {at: last_read.get(plane, -1) for at, plane in enumerate(planes) if not plane.narrow}

    def placed(operand: Virtual | Value) -> Buffer | Value:
        return _buffer(*homes[operand.name], operand.kind) if isinstance(operand, Virtual) else operand

    sides = Sides(virtual_steps, homes)
    steps = []
    for now, step in enumerate(virtual_steps):
        narrow = step.target.narrow
        scratch_space = Space.of(Kind.FLOAT, narrow and step.op is not Op.FOLD)
        needs_scratch = step.op is Op.ANY or (step.op is Op.NARROW and step.target.kind is Kind.FLOAT)
        scratch = (
            Buffer(scratch_space, pools[scratch_space].take(now - 1), Kind.FLOAT) if needs_scratch else None
        )
        dying = [homes[s.name] for s in step.buffers_read if last_read[s.name] == now]
        # A result takes the first of these: for a CHOOSE the usual side, which then needs no copy.
        dying = list(dict.fromkeys(reversed(dying) if step.op is Op.CHOOSE else dying))
        for space, number in dying:
            if space in pools:
                pools[space].free.append(number)
        if step.op is Op.FOLD:  # it can work in its source's room
            scratch = Buffer(
                scratch_space, pools[scratch_space].take(now, _freed(dying, scratch_space)), step.target.kind
            )
        if isinstance(step.target, Virtual) and step.target.name not in homes:
            space = Space.of(step.target.kind, narrow)
            # A new register takes over the input's room, where narrowing is often nothing to do.
            takes_over = step.op is Op.NARROW and bool(dying) and dying[0][0] is Space.INPUT
            preferred = _freed(dying, space)
            # A row kernel works in place, which frees its inputs' buffer for the next tile sooner.
            if space is Space.REGISTER and step.op not in (Op.CHOOSE, Op.NARROW) and not keeps_inputs_apart:
                preferred = sides.best(step.target.name, [*preferred, *sorted(pools[space].free)])
            number = pools[space].new(now) if takes_over else pools[space].take(now, preferred)
            homes[step.target.name] = (space, number)
            sides.settle(step.target.name, _freed(dying, Space.INPUT))
        if scratch:
            pools[scratch.space].free.append(scratch.number)
        target, sources = placed(step.target), tuple(map(placed, step.sources))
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
