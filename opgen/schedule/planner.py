"""Planning an operator's kernel for one architecture, and refusing a tiling that does not fit."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from opgen.chips import Arch
from opgen.dtypes import FLOATS, Dtype, in_order
from opgen.ir.graph import Query
from opgen.ir.instructions import Kind
from opgen.ir.operator import Branch, Operator
from opgen.ir.program import Form, Program
from opgen.ir.routine import Routine
from opgen.memory.allocate import allocate
from opgen.memory.loops import allocate_loops
from opgen.passes.lowering.lanes import host_number
from opgen.passes.lowering.lower import lower
from opgen.passes.lowering.subnormals import keep_subnormals
from opgen.schedule.custom import custom_instances
from opgen.schedule.memory import largest_tile, ub_bytes
from opgen.schedule.model import Instance, Kernel
from opgen.schedule.packing import with_packing
from opgen.schedule.staged import plan_stages
from opgen.schedule.styles import torch_style
from opgen.schedule.threads import thread_count
from opgen.spec.model import Setting
from opgen.spec.source import Problem, SpecError
from opgen.styles import REG, SIMT, VECTOR, Style

# 16 KiB of float32, from which a copy runs at full speed.
DEFAULT_MIN_ELEMS_PER_CORE = 4096
DEFAULT_BUFFERS = 2
_SMALLEST_TILE = 64


@dataclass(frozen=True)
class _DenseCall:
    """A call with dense tensors, the main ones all of one listed dtype."""

    dtype: Dtype
    routine: Routine
    inputs: list[Dtype]
    outputs: list[Dtype]


def _dense_calls(kernel: Kernel) -> Iterator[_DenseCall]:
    spec, arguments = kernel.operator.spec, kernel.operator.arguments
    for instance, dtype in itertools.product(kernel.instances, spec.dtypes):
        routine = instance.routine
        if dtype not in routine.program.uniform_dtypes:
            continue
        own = [spec.arg_dtypes.get(arguments[load.argument].name, [dtype]) for load in routine.inputs]
        outputs = []
        for output in routine.outputs:
            possible = instance.branch.results[output.result].dtype.possible
            possible = possible & FLOATS if output.form is Form.FLOAT else possible - FLOATS
            outputs.append(dtype if dtype in possible else in_order(possible)[-1])
        yield _DenseCall(dtype, routine, [max(dtypes, key=lambda d: d.size) for dtypes in own], outputs)


def _largest_tile(kernel: Kernel, call: _DenseCall) -> int:
    return largest_tile(call.routine, call.inputs, call.outputs, kernel.buffers, kernel.arch.ub_budget)


def dense_tile(kernel: Kernel, dtype: Dtype) -> int:
    """The elements in a tile of large, dense tensors."""
    if kernel.style is SIMT:
        return thread_count(kernel.instances[0].routine)
    largest = next(
        (_largest_tile(kernel, call) for call in _dense_calls(kernel) if call.dtype is dtype), _SMALLEST_TILE
    )
    return kernel.tile_elems or largest - largest % (512 // dtype.size) or largest


def _check_fit(kernel: Kernel) -> None:
    spec = kernel.operator.spec
    asked = None if kernel.operator.is_backward else spec.tiling.tile_elems  # to a backward kernel, a limit
    tile = asked.value if asked else _SMALLEST_TILE
    needs = [
        (ub_bytes(c.routine, c.inputs, c.outputs, kernel.buffers, tile), c) for c in _dense_calls(kernel)
    ]
    if all(needed <= kernel.arch.ub_budget for needed, _ in needs):
        return
    needed, worst = max(needs, key=lambda need: need[0])
    message = (
        f"tiles of {tile} elements need {needed} bytes of UB in {worst.dtype.value} with "
        f"{kernel.buffers} buffer(s), and {kernel.arch.ub_budget} are available on {kernel.arch.name}"
    )
    if asked and (largest := min(_largest_tile(kernel, call) for _, call in needs)):
        raise SpecError(Problem(asked.span, message, f"the largest tile that fits is {largest} elements"))
    span = spec.tiling.buffers.span if spec.tiling.buffers else spec.compute.part(0, 1)
    if kernel.operator.is_backward:
        raise SpecError(Problem(span, f"for the gradient, {message}", "split it, or set 'backward: none'"))
    raise SpecError(Problem(span, message, "use fewer buffers, or split the operator"))


def _routine(program: Program, operator: Operator, branch: Branch, arch: Arch, style: Style) -> Routine:
    if arch.flushes_subnormals and style is not SIMT:  # a thread can branch on a subnormal
        program = keep_subnormals(program)
    return with_packing(allocate_loops(program), operator, branch) if style is REG else allocate(program)


def plan_kernel(operator: Operator, arch: Arch, asked: Style | None = None) -> Kernel:
    style = torch_style(operator, arch, asked)
    try:
        return _plan_as(operator, arch, style)
    except SpecError:
        if style is not REG or asked or arch in operator.spec.styles:
            raise
        # A loop's results never take its inputs' room, so a tile may fit UB in this style alone.
        return _plan_as(operator, arch, VECTOR)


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
    instances = []
    for number, branch in enumerate(branches):
        programs = lower(branch, operator.spec)
        for program in programs:
            conditions = branch.conditions + (() if program is programs[-1] else program.conditions)
            name = f"Path{number}{program.name}" if len(branches) > 1 else program.name
            routine = _routine(_with_own_checks(program, operator, branch), operator, branch, arch, style)
            instances.append(Instance(name, branch, conditions, routine))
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
    if style is not SIMT:
        _check_fit(kernel)
    return kernel
