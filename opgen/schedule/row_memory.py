"""How much UB a stage takes for dense tensors, closely enough to refuse a tiling and to aim tests.

At a call the host works it out exactly, in _common/host/row_operands.cpp.
"""

from opgen.dtypes import Dtype
from opgen.ir.instructions import Op
from opgen.ir.program import Form
from opgen.ir.routine import Routine
from opgen.schedule.general.scans import SCAN_SCRATCH
from opgen.schedule.model import Kernel, StagedKernel
from opgen.spec.source import Problem, SpecError

_LANE_BYTES = 4
_REPEAT_LANES = 64
# The queue for what stays from tile to tile takes one of a position's eight events.
_MOST_BUFFERS = 7
# Beyond it a row is padded to whole repeats; and one instruction can no longer step from row to row.
_LONG_ROW, _LONGEST_STRIDE = 512, 2040


def _bytes_a_lane(routine: Routine, dtype: Dtype, buffers: int) -> float:
    inputs = [load for load in routine.inputs if not load.is_reduced]
    outputs = [output for output in routine.outputs if not output.is_reduced]
    queues = buffers * dtype.size * (len({load.argument for load in inputs}) + len(outputs))
    in_place = {Dtype.FLOAT32: Form.FLOAT, Dtype.INT32: Form.INT32}.get(dtype)
    planes = sum(load.form.planes for load in inputs if load.form is not in_place)
    in_queue = {output.registers[0] for output in outputs if output.form is in_place}
    planes += sum(plane is None and at not in in_queue for at, plane in enumerate(routine.shared_planes))
    scratch = SCAN_SCRATCH * any(step.op is Op.SCAN for step in routine.steps)
    return queues + (planes + float(scratch)) * _LANE_BYTES + routine.masks / 8


def _largest_tiles(kernel: Kernel, dtype: Dtype) -> list[int]:
    """For each stage that can compute in the dtype."""
    stages = kernel.stages if isinstance(kernel, StagedKernel) else {}
    routines = [
        instance.whole
        for instances in stages.values()
        for instance in instances
        if dtype in instance.whole.program.uniform_dtypes
    ]
    tiles = (
        kernel.arch.ub_budget / (_bytes_a_lane(routine, dtype, kernel.buffers) or 1) for routine in routines
    )
    return [int(tile) // _REPEAT_LANES * _REPEAT_LANES for tile in tiles]


def row_boundaries(kernel: Kernel, dtype: Dtype) -> list[int]:
    """The row lengths near which the kernel changes how it works."""
    tile = min([kernel.tile_elems or kernel.arch.ub_budget, *_largest_tiles(kernel, dtype)[:1]])
    return sorted({32 // dtype.size, _REPEAT_LANES, _LONG_ROW, _LONGEST_STRIDE, tile})


def check_stages_fit(kernel: Kernel) -> None:
    spec, budget = kernel.operator.spec, kernel.arch.ub_budget
    if spec.tiling.buffers and kernel.buffers > _MOST_BUFFERS:
        message = f"with views or reductions, a queue has at most {_MOST_BUFFERS} buffers"
        raise SpecError(Problem(spec.tiling.buffers.span, message, "use fewer"))
    largest = min((tile for dtype in spec.dtypes for tile in _largest_tiles(kernel, dtype)), default=budget)
    if largest < _REPEAT_LANES:
        what = "the gradient" if kernel.operator.is_backward else "this formula"
        message = (
            f"not even {_REPEAT_LANES} elements of {what} fit the {budget} bytes of UB on {kernel.arch.name}"
        )
        raise SpecError(Problem(spec.compute.part(0, 1), message, "use fewer buffers, or split the operator"))
    asked = spec.tiling.tile_elems
    if asked and asked.value > largest and not kernel.operator.is_backward:
        needed = asked.value * budget // largest
        message = (
            f"tiles of {asked.value} elements need about {needed} bytes of UB, "
            f"and {budget} are available on {kernel.arch.name}"
        )
        raise SpecError(Problem(asked.span, message, f"the largest tile that fits is {largest} elements"))
