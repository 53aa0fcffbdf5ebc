"""What a routine does to a usual tile, from which the host estimates a launch's time."""

from collections.abc import Iterator
from dataclasses import dataclass

from opgen.ir.instructions import Kind, Op
from opgen.ir.loops import Loop
from opgen.ir.routine import Buffer, Move, Routine
from opgen.ir.values import Guard
from opgen.memory.chains import issue_cycles
from opgen.memory.loops import LoopRoutine
from opgen.memory.order import executed, is_rare
from opgen.schedule.custom import CustomRoutine

# Cycles for 64 lanes, where that is not one. Source: asc-devkit's table of the vector instructions' rates.
_CYCLES: dict[Op | Move, int] = {Op.DIV: 2, Op.SQRT: 2, Op.EXP: 2, Op.LOG: 2, Op.ANY: 2}


@dataclass(frozen=True)
class Work:
    instructions: int = 0
    cycles: int = 0  # for 64 lanes

    def __add__(self, other: "Work") -> "Work":
        return Work(self.instructions + other.instructions, self.cycles + other.cycles)


def _host_decided(guard: Guard) -> Guard:
    return tuple((condition, holds) for condition, holds in guard if condition.uniform)


def _work_of_steps(routine: Routine) -> Iterator[tuple[Guard, Work]]:
    for step in routine.steps:
        for guard, sources in executed(step):
            touched = (step.target, step.scratch, *sources)
            on_masks = all(b.kind is Kind.MASK for b in touched if isinstance(b, Buffer))
            cycles = 0 if on_masks else _CYCLES.get(step.op, 1)
            if not is_rare(guard):
                yield guard, Work(1, cycles)


def _work_of_loops(routine: LoopRoutine) -> Iterator[tuple[Guard, Work]]:
    for path in routine.paths:
        for loop in path.stages:
            if isinstance(loop, Loop):
                yield path.conditions, Work(1, int(issue_cycles([step.op for step in loop.body])))


def workload(routine: Routine) -> dict[Guard, Work]:
    """By the conditions that the host decides. A call's work is the sum of those that hold."""
    if isinstance(routine, CustomRoutine):  # opgen does not read the body, so this is a guess
        return {(): Work(8, 8)}
    shares: dict[Guard, Work] = {(): Work()}
    parts = _work_of_loops(routine) if isinstance(routine, LoopRoutine) else _work_of_steps(routine)
    for guard, work in parts:
        key = tuple(dict.fromkeys(_host_decided(guard)))
        shares[key] = shares.get(key, Work()) + work
    return shares
