"""The kernel of an operator that is not plainly pointwise: its schedules, and each stage's routines."""

from dataclasses import fields

from opgen.lowering.passes import lower_stage
from opgen.lowering.program import Program
from opgen.lowering.subnormals import keep_subnormals
from opgen.plan.allocate import allocate
from opgen.plan.fusing import fuse
from opgen.plan.model import Kernel, StagedKernel, StageInstance
from opgen.plan.row_memory import check_stages_fit
from opgen.plan.row_operands import strided_ops, with_fewer_planes
from opgen.plan.steps import Routine
from opgen.stages.schedules import schedules
from opgen.styles import REG, SIMT


def plan_stages(kernel: Kernel) -> StagedKernel:
    operator = kernel.operator

    def routine(program: Program) -> Routine:
        if kernel.arch.flushes_subnormals and kernel.style is not SIMT:  # a thread can branch on a subnormal
            program = keep_subnormals(program)
        if kernel.style is REG:
            return fuse(allocate(program))
        return allocate(
            program if kernel.style is SIMT else with_fewer_planes(program, strided_ops(kernel.arch))
        )

    found = {branch: schedules(operator, branch) for branch in operator.branches if not branch.refusal}
    stages = {
        stage: tuple(
            StageInstance(p.name, p.conditions, routine(p.whole), tuple(map(routine, p.in_passes)))
            for p in lower_stage(stage, operator.slots, operator.spec)
        )
        for stage in dict.fromkeys(s for each in found.values() for schedule in each for s in schedule.stages)
    }
    settings = {each.name: getattr(kernel, each.name) for each in fields(Kernel)}
    staged = StagedKernel(**settings, schedules=found, stages=stages)
    check_stages_fit(staged)
    return staged
