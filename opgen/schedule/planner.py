"""Planning an operator's kernel for one architecture, and refusing a tiling that does not fit."""

from dataclasses import replace
from operator import itemgetter

from opgen.chips import Arch
from opgen.dtypes import Dtype
from opgen.ir.check.code import check_program, check_routine
from opgen.ir.check.graph import check_graph, check_stage
from opgen.ir.graph import Query
from opgen.ir.instructions import Kind
from opgen.ir.operator import Branch, Operator
from opgen.ir.program import Program
from opgen.ir.routine import Routine
from opgen.memory.allocate import allocate
from opgen.memory.banks import Banks, place_in_banks
from opgen.memory.loops import allocate_loops
from opgen.passes.lowering.lanes import host_number
from opgen.passes.lowering.lower import lower
from opgen.passes.lowering.register_math import for_registers
from opgen.passes.lowering.subnormals import keep_subnormals
from opgen.passes.multiply_adds import with_multiply_adds
from opgen.schedule.custom import CustomRoutine, custom_instances
from opgen.schedule.elementwise_memory import ElementwiseMemory
from opgen.schedule.model import Instance, Kernel, Specialisation, StagedKernel
from opgen.schedule.names import Namer, path_name
from opgen.schedule.specialisations import specialisations
from opgen.schedule.staged import plan_stages
from opgen.schedule.styles import torch_style
from opgen.schedule.threads import thread_count
from opgen.spec.model import Precision, Setting
from opgen.spec.source import Problem, SpecError
from opgen.styles import REG, SIMT, VECTOR, Style

# 16 KiB of float32, from which a copy runs at full speed.
DEFAULT_MIN_ELEMS_PER_CORE = 4096
DEFAULT_BUFFERS = 2
_SMALLEST_TILE = 64


def dense_tile(kernel: Kernel, dtype: Dtype) -> int:
    """The elements in a tile of large, contiguous tensors."""
    if kernel.style is SIMT:
        return thread_count(kernel.instances[0].routine)
    planned = replace(kernel, operator=kernel.operator.given_bits or kernel.operator)
    tiles = (
        ElementwiseMemory(planned, special).longest_tiles(typing).fitting
        for special in kernel.specialisations
        for typing in special.typings
        if dtype.in_kernels in typing[: len(special.routine.inputs) or None]
    )
    largest = next(tiles, _SMALLEST_TILE)
    return kernel.tile_elems or largest - largest % (512 // dtype.size) or largest


def _least_tile(kernel: Kernel) -> int:
    """To a backward kernel, the spec's `tile_elems` is only a limit."""
    return (not kernel.operator.is_backward and kernel.tile_elems) or _SMALLEST_TILE


def in_banks(kernel: Kernel, special: Specialisation) -> Specialisation:
    """The size of tile that a spec asks for comes before the banks."""
    if not kernel.arch.has_bank_sides or isinstance(special.routine, CustomRoutine):
        return special
    placed = replace(special, banks=place_in_banks(special.routine))
    memory, tile = ElementwiseMemory(kernel, placed), _least_tile(kernel)
    fits = all(memory.ub_bytes(typing, tile) <= kernel.arch.ub_budget for typing in placed.typings)
    return placed if fits else special


def _check_fit(kernel: Kernel) -> None:
    spec, tile = kernel.operator.spec, _least_tile(kernel)
    memories = [ElementwiseMemory(kernel, replace(each, banks=Banks())) for each in kernel.specialisations]
    calls = [(memory, typing) for memory in memories for typing in memory.special.typings]
    needed, worst = max(
        ((m.ub_bytes(typing, tile), typing) for m, typing in calls), key=itemgetter(0), default=(0, ())
    )
    if needed <= kernel.arch.ub_budget:
        return
    message = (
        f"tiles of {tile} elements need {needed} bytes of UB in {worst[0].value} with "
        f"{kernel.buffers} buffer(s), and {kernel.arch.ub_budget} are available on {kernel.arch.name}"
    )
    asked = None if kernel.operator.is_backward else spec.tiling.tile_elems
    if asked and (largest := min(memory.limits(typing).fitting for memory, typing in calls)):
        raise SpecError(Problem(asked.span, message, f"the largest tile that fits is {largest} elements"))
    span = spec.tiling.buffers.span if spec.tiling.buffers else spec.compute.part(0, 1)
    if kernel.operator.is_backward:
        raise SpecError(Problem(span, f"for the gradient, {message}", "split it, or set 'backward: none'"))
    raise SpecError(Problem(span, message, "use fewer buffers, or split the operator"))


def routine_for(program: Program, arch: Arch, style: Style, precision: Precision) -> Routine:
    if style is REG:
        program = for_registers(program)
        return allocate_loops(program if precision is Precision.EXACT else with_multiply_adds(program))
    if arch.flushes_subnormals and style is not SIMT:  # a thread can branch on a subnormal
        program = keep_subnormals(program)
    return allocate(program)


def _checked(kernel: Kernel) -> Kernel:
    for stage in kernel.stages if isinstance(kernel, StagedKernel) else ():
        check_stage(stage)
    for routine in {id(routine): routine for routine in kernel.routines}.values():
        check_program(routine.program)
        check_routine(routine)
    return kernel


def plan_kernel(operator: Operator, arch: Arch, asked: Style | None = None) -> Kernel:
    operator = operator.given_bits or operator
    style = torch_style(operator, arch, asked)
    for branch in operator.branches:
        check_graph(operator, branch)
    try:
        return _checked(_plan_as(operator, arch, style))
    except SpecError:
        if style is not REG or asked or arch in operator.spec.styles:
            raise
        # A loop's results never take its inputs' room, so a tile may fit UB in this style alone.
        return _checked(_plan_as(operator, arch, VECTOR))


def _with_own_checks(program: Program, operator: Operator, branch: Branch) -> Program:
    if operator.is_backward:  # the forward call has made them
        return replace(program, checks=())
    if len({result.tensors for result in branch.results}) == 1:
        return program
    first = sum(argument.is_tensor for argument in operator.arguments)
    return program.checking_for(lambda at: host_number(Query("stores", operand=first + at), Kind.MASK))


def _instances(operator: Operator, arch: Arch, style: Style) -> list[Instance]:
    if operator.has_custom_body:
        return custom_instances(operator)
    if operator.is_staged:
        return []
    branches = [branch for branch in operator.branches if not branch.refusal]
    instances, namer = [], Namer()
    for branch in branches:
        programs, path = (
            lower(branch, operator.spec, float_tensors=operator.float_tensors),
            namer.new(path_name(operator, branch)) if branches[1:] else "",
        )
        for program in programs:
            conditions = branch.conditions + (() if program is programs[-1] else program.conditions)
            routine = routine_for(
                _with_own_checks(program, operator, branch), arch, style, operator.spec.precision
            )
            instances.append(Instance(path + program.name, path, branch, conditions, routine))
    return instances


def _plan_as(operator: Operator, arch: Arch, style: Style) -> Kernel:
    def given(setting: Setting | None) -> int | None:
        return setting.value if setting else None

    tiling = operator.spec.tiling
    kernel = Kernel(
        operator,
        arch,
        tuple(_instances(operator, arch, style)),
        given(tiling.min_elems_per_core) or DEFAULT_MIN_ELEMS_PER_CORE,
        given(tiling.max_cores),
        given(tiling.buffers) or DEFAULT_BUFFERS,
        given(tiling.tile_elems),
        style,
    )
    if operator.has_row_body:
        return kernel
    if operator.is_staged:
        return plan_stages(kernel)
    if style is SIMT:
        return kernel
    found = specialisations(
        operator, kernel.instances, allocate_loops if style is REG else allocate, style is VECTOR
    )
    kernel = replace(kernel, specialisations=tuple(in_banks(kernel, special) for special in found))
    _check_fit(kernel)
    return kernel
