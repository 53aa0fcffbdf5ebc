"""The kernel of an operator that is not plainly pointwise: its schedules, and each stage's routines."""

from dataclasses import fields, replace
from functools import cache

from opgen.dtypes import Dtype
from opgen.ir import graph
from opgen.ir.dtype_rules import Typed, fixed
from opgen.ir.graph import Role
from opgen.ir.operator import Branch, Operator
from opgen.ir.program import Program
from opgen.ir.routine import Routine
from opgen.ir.stages import Schedule, Stage
from opgen.memory.allocate import allocate
from opgen.memory.line_loops import line_loops
from opgen.memory.loop_fusion import fuse
from opgen.memory.row_loops import row_loops
from opgen.passes.fusion.schedules import schedules
from opgen.passes.fusion.sources import stage_sources
from opgen.passes.lowering.register_math import for_registers
from opgen.passes.lowering.stage_programs import StagePrograms, lower_stage
from opgen.passes.lowering.subnormals import keep_subnormals
from opgen.passes.row_operands import strided_ops, with_fewer_planes
from opgen.passes.saturating_stores import with_saturating_stores
from opgen.schedule.model import Kernel, RowSpecialisation, StagedKernel, StageInstance, has_line_loops
from opgen.schedule.row_memory import check_stages_fit
from opgen.schedule.row_specialisations import row_specialisations
from opgen.schedule.sort_memory import for_rows_that_fit
from opgen.styles import REG, SIMT


def checking_schedules(operator: Operator, branch: Branch) -> tuple[Schedule, ...]:
    """A result beyond those of the call goes to a temporary tensor, in float32."""
    as_floats = Typed(fixed(Dtype.FLOAT32), frozenset())
    unused = (graph.converted(Role.COPY, value, as_floats) for value in branch.unchecked)
    return schedules(operator, replace(branch, results=(*branch.results, *unused)))


def _in_loops(special: RowSpecialisation) -> RowSpecialisation:
    calls = special.calls[0]
    program = with_saturating_stores(calls.program, calls.stage.results)
    return replace(special, routine=row_loops(for_registers(program)) or special.routine)


def plan_stages(kernel: Kernel) -> StagedKernel:
    operator = kernel.operator
    found = {
        branch: checking_schedules(operator, branch) for branch in operator.branches if not branch.refusal
    }
    listed = ((s, branch) for branch, each in found.items() for schedule in each for s in schedule.stages)
    all_stages = {stage: branch for stage, branch in listed if not stage.shared}
    # A later pass or launch computes a reduced value again, and may compare it with its own maximum or mean.
    compounds = all(part.reduced is None for stage in all_stages for part in stage.parts)

    @cache  # stages that differ only in their views have equal programs
    def routine(program: Program, in_lines: bool = False) -> Routine:
        if kernel.style is REG:
            program = for_registers(program)
        elif kernel.arch.flushes_subnormals:
            program = keep_subnormals(program)
        if kernel.style is REG:
            return (
                line_loops(program)
                if in_lines
                else fuse(allocate(program, compounds=False, has_padding=True))
            )
        return allocate(
            with_fewer_planes(program, strided_ops(kernel.arch)),
            keeps_inputs_apart=True,
            compounds=compounds,
            has_padding=True,
        )

    def with_own_checks(program: Program) -> Program:
        """The forward call has made those of a gradient."""
        return replace(program, checks=()) if operator.is_backward else program

    def storing(program: Program, stage: Stage, in_lines: bool = False) -> Routine:
        return routine(with_saturating_stores(program, stage.results), in_lines)

    def instance(stage: Stage, programs: StagePrograms) -> StageInstance:
        ways = list(map(with_own_checks, (programs.whole, *programs.in_passes)))
        if kernel.style is SIMT:  # a thread has no planes, and can branch on a subnormal
            routines = list(map(allocate, ways))
        else:
            states = range(1, len(ways) - 2)  # these store no results
            in_lines = has_line_loops(kernel, stage)
            routines = [
                routine(way, in_lines) if at in states else storing(way, stage, in_lines)
                for at, way in enumerate(ways)
            ]
        before_sort = routine(programs.before_sort) if programs.before_sort else None
        return StageInstance(
            programs.name, programs.conditions, routines[0], tuple(routines[1:]), before_sort
        )

    lowered = {
        stage: lower_stage(
            stage, operator, stage_sources(stage, branch, operator.slots), has_line_loops(kernel, stage)
        )
        for stage, branch in all_stages.items()
    }
    stages = {stage: tuple(instance(stage, each) for each in lowered[stage]) for stage in all_stages}
    found = {
        branch: tuple(for_rows_that_fit(kernel, own, stages) for own in each)
        for branch, each in found.items()
    }
    settings = {each.name: getattr(kernel, each.name) for each in fields(Kernel)}
    staged = StagedKernel(**settings, schedules=found, stages=stages)
    check_stages_fit(staged)
    if kernel.style is SIMT:
        return staged
    programs = {stage: [with_own_checks(each.whole) for each in lowered[stage]] for stage in all_stages}
    specials = row_specialisations(staged, programs, storing)
    return replace(
        staged, row_specialisations=tuple(map(_in_loops, specials)) if kernel.style is REG else specials
    )
