"""Giving each value a UB buffer, and each buffer to as many values as their lifetimes allow."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from opgen.graphs import in_dependency_order
from opgen.ir.instructions import Kind, Op
from opgen.ir.program import Loaded, Program
from opgen.ir.routine import Buffer, Move, Output, Routine, Space, Step
from opgen.ir.values import Value
from opgen.memory.bank_groups import Home, Sides
from opgen.memory.coalescing import with_compounds, without_copies
from opgen.memory.virtual_steps import Virtual, VirtualRoutine, VirtualStep, virtual_routine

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


def _freed(dying: Sequence[Home], space: Space) -> list[int]:
    return [number for its_space, number in dying if its_space is space]


class _Allocator:
    def __init__(self, virtual: VirtualRoutine, planes: list[Loaded], keeps_inputs_apart: bool) -> None:
        self.last_read = virtual.last_reads()
        self.homes: dict[Hashable, Home] = {plane: (Space.INPUT, at) for at, plane in enumerate(planes)}
        self.pools: dict[Space, _Pool] = {space: _Pool() for space in Space if space is not Space.INPUT}
        # A row kernel works in place, which frees its inputs' buffer for the next tile sooner.
        self._sides = None if keeps_inputs_apart else Sides(virtual.steps, self.homes)
        # One that picks only reduces. In its input's room, it leaves the scratch idle across rows.
        self._works_in_input = any(step.op is Op.PICK for step in virtual.steps)

    def _scratch(self, kind: Kind, is_reduced: bool, now: int, dying: Sequence[Home] = ()) -> Buffer:
        space = Space.of(Kind.FLOAT, is_reduced)
        return _buffer(space, self.pools[space].take(now, _freed(dying, space)), kind)

    def _release(self, now: int, step: VirtualStep) -> list[Home]:
        """A result takes the first of these: for a CHOOSE the usual side, which then needs no copy."""
        dying = [self.homes[s.name] for s in step.buffers_read if self.last_read[s.name] == now]
        dying = list(dict.fromkeys(reversed(dying) if step.op is Op.CHOOSE else dying))
        for space, number in dying:
            if space in self.pools:
                self.pools[space].free.append(number)
        return dying

    def _house(self, now: int, op: Op | Move, target: Virtual, dying: list[Home]) -> None:
        space = Space.of(target.kind, target.is_reduced)
        pool, preferred = self.pools[space], _freed(dying, space)
        if self._sides and space is Space.REGISTER and op not in (Op.CHOOSE, Op.NARROW):
            preferred = self._sides.best(target.name, [*preferred, *sorted(pool.free)])
        # A new register takes over the input's room, where narrowing is often nothing to do.
        is_worthwhile = op is Op.NARROW or (self._works_in_input and op is Op.SUB and space is Space.REGISTER)
        takes_over = is_worthwhile and bool(dying) and dying[0][0] is Space.INPUT
        self.homes[target.name] = space, pool.new(now) if takes_over else pool.take(now, preferred)
        if self._sides:
            self._sides.settle(target.name, _freed(dying, Space.INPUT))

    def _placed(self, operand: Virtual | Value) -> Buffer | Value:
        if isinstance(operand, Value):
            return operand
        return _buffer(*self.homes[operand.name], operand.kind, operand.variable)

    def step(self, now: int, step: VirtualStep) -> Step:
        target, scratch = step.target, None
        if step.op is Op.ANY or (step.op is Op.NARROW and target.kind is Kind.FLOAT):
            scratch = self._scratch(Kind.FLOAT, target.is_reduced, now - 1)
        dying = self._release(now, step)
        if step.op is Op.REDUCE:  # it can work in its source's room
            scratch = self._scratch(target.kind, False, now, dying)
        if isinstance(target, Virtual) and target.name not in self.homes:
            self._house(now, step.op, target, dying)
        if scratch:
            self.pools[scratch.space].free.append(scratch.number)
        sources = tuple(map(self._placed, step.sources))
        placed = self._placed(target)
        return Step(
            step.op, placed, sources, step.guard, step.detail, scratch, target.is_reduced, step.source
        )


def allocate(
    program: Program, keeps_inputs_apart: bool = False, compounds: bool = True, has_padding: bool = False
) -> Routine:
    """Without `compounds`, a value has the same bits in every routine that computes it, on any chip."""
    virtual = virtual_routine(program, has_padding)
    virtual = without_copies(with_compounds(virtual, keeps_inputs_apart) if compounds else virtual)
    planes = input_planes(program.roots)
    allocator = _Allocator(virtual, planes, keeps_inputs_apart)
    steps = tuple(allocator.step(now, step) for now, step in enumerate(virtual.steps))

    registers = (allocator.homes[final.name][1] for final in virtual.finals)
    outputs = tuple(
        Output(s.result, s.form, tuple(next(registers) for _ in s.planes), s.is_reduced, s.carried_from)
        for s in program.stores
    )
    final_registers = {
        register for output in outputs if not output.is_reduced for register in output.registers
    }
    plane_ends = {
        at: allocator.last_read.get(plane, -1) for at, plane in enumerate(planes) if not plane.is_reduced
    }
    first_writes = {space: pool.first_writes for space, pool in allocator.pools.items()}
    return Routine(
        program,
        tuple(planes),
        outputs,
        shared_planes=_share_planes(plane_ends, first_writes[Space.REGISTER], final_registers),
        masks=len(first_writes[Space.MASK]),
        steps=steps,
        reduced_registers=len(first_writes[Space.REDUCED_REGISTER]),
        reduced_masks=len(first_writes[Space.REDUCED_MASK]),
    )
