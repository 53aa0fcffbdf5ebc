"""Which stages share a launch: neighbours that need nothing of each other, and have kernels of whole rows.

Each takes some of the cores, so results of different shapes cost one launch.
"""

from collections.abc import Iterator

from opgen.ir.stages import Schedule, Stage
from opgen.memory.row_loops import RowLoopRoutine
from opgen.memory.row_work import row_work
from opgen.passes.fusion.grouping import storages_used
from opgen.schedule.launchers import launcher_of
from opgen.schedule.model import Kernel, StagedKernel

_MOST_MEMBERS = 4  # the launch passes the arguments of all


def _runs(kernel: StagedKernel, schedule: Schedule) -> Iterator[list[Stage]]:
    slots, run = kernel.operator.slots, list[Stage]()
    served = {calls.stage for special in kernel.row_specialisations for calls in special.calls}
    for stage in schedule.stages:
        can_join = stage in served and not launcher_of(kernel.operator, stage)
        written = {slots.owner(output.slot) for earlier in run for output in earlier.outputs}
        used = storages_used(slots, [stage]) | {slots.owner(output.slot) for output in stage.outputs}
        if not can_join or written & used or len(run) == _MOST_MEMBERS:
            yield run
            run = []
        run += [stage] * can_join
    yield run


def joint_stages(kernel: Kernel) -> list[tuple[Stage, ...]]:
    """None under `max_cores`, which would limit each member and not the launch."""
    if not isinstance(kernel, StagedKernel) or kernel.operator.is_backward or kernel.max_cores:
        return []
    runs = (run for schedules in kernel.schedules.values() for run in _runs(kernel, schedules[0]))
    return list(dict.fromkeys(tuple(run) for run in runs if run[1:]))


def member_cycles(kernel: StagedKernel, stage: Stage) -> int:
    """Of the vector unit, for 64 lanes. The host shares out the cores by them."""
    routine = next(s.routine for s in kernel.row_specialisations if any(c.stage == stage for c in s.calls))
    if isinstance(routine, RowLoopRoutine):
        return round(sum(loop.cycles for loop in routine.loops) + len(routine.operands) / 2)
    return row_work(routine).cycles + len(routine.operands)  # with their casts
