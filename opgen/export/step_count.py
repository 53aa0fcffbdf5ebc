"""How many steps an operator's tiling data must have room for."""

from opgen.ir.operator import Operator
from opgen.ir.slots import REMAPS, RESHAPES, SPLITS, VIEWS, ShapeOp, Slots
from opgen.ir.stages import Output, Part, Schedule, Stage
from opgen.schedule.launchers import may_pick_elements
from opgen.schedule.model import Kernel, StagedKernel
from opgen.styles import SIMT

_MERGES = RESHAPES - SPLITS
# The table, the indices and the values may each need another order, and a scatter's table comes back.
_GATHER_STEPS, _SCATTER_COPIES = 3, 4
# With these, the shared sort takes a row of 2^24 elements.
_MERGE_ROUNDS = 6
# Either side may need another order.
_REMAP_STEPS = 3
# On the way back, windows take zeros, two copies and their sums. Each of six margins is flipped and added.
_TRANSPOSE_STEPS = {ShapeOp.UNFOLD: 5, ShapeOp.PAD: 18}


def _copies_to_read(slots: Slots, slot: int) -> int:
    """A reshape that merges dimensions may need one."""
    op = slots.op(slot)
    if op is ShapeOp.LOOKUP:
        return sum(_copies_to_read(slots, slots[slot].slot(at)) for at in (0, 1))
    if op in VIEWS or op is ShapeOp.GRADIENT:
        return (op in _MERGES) + _REMAP_STEPS * (op in REMAPS) + _copies_to_read(slots, slots[slot].parent)
    return 0


def _sums(slots: Slots, output: Output) -> int:
    """A share is summed. Each copy on its way back takes zeros and a sum, and a lookup a scatter too."""
    is_lookup = slots.op(slots.root(output.slot)) is ShapeOp.LOOKUP
    transposes = sum(_TRANSPOSE_STEPS.get(step, 0) for step in slots.steps(output.slot))
    return 1 + transposes + 2 * _copies_to_read(slots, output.slot) + (3 + _SCATTER_COPIES) * is_lookup


def _of_part(operator: Operator, stage: Stage, part: Part) -> int:
    slots = operator.slots
    outputs = [stage.outputs[at] for at in part.outputs]
    inputs = [stage.inputs[at] for at in {at for output in outputs for at in output.reads}]
    # Reduced values must be contiguous, and an output's columns too, or else they take a copy.
    awkward = sum(leaf.is_reduced for leaf in inputs) + sum(
        slots.op(output.slot) in VIEWS and not output.accumulates for output in outputs if output.is_reduced
    )
    reshapes = sum(_copies_to_read(slots, leaf.slot) for leaf in inputs)
    gathers = sum(may_pick_elements(operator, leaf.slot) for leaf in inputs) * (_GATHER_STEPS + 1)
    stores = sum(
        _copies_to_read(slots, output.slot) + 1 + _SCATTER_COPIES * bool(stage.shared)
        for output in outputs
        if slots.indexing(output.slot) and not output.accumulates
    )
    # A kernel that sorts takes copies of the views whose sorted dimension it cannot step along.
    sorts = 0 if not stage.sort else _MERGE_ROUNDS if stage.shared else len(inputs) + len(outputs)
    # Windows take copies of strided tensors, and those in three dimensions a second launch.
    windows = len(inputs) + 2 if any(leaf.operand is not None for leaf in inputs) else 0
    return (
        1
        + windows
        + sorts
        + awkward
        + reshapes
        + gathers
        + stores
        + sum(_sums(slots, output) for output in outputs if output.accumulates)
    )


def _of_schedule(operator: Operator, schedule: Schedule) -> int:
    slots, stages = operator.slots, schedule.stages
    launches = sum(_of_part(operator, stage, part) for stage in stages for part in stage.parts)
    if not operator.is_backward:  # a written argument may be copied back
        return launches + sum(bool(argument.alias) for argument in operator.arguments)
    # A gradient may start from zeros, and an argument's may be rounded at the end.
    owners = {slots.owner(output.slot) for stage in stages for output in stage.outputs if output.accumulates}
    return launches + len(owners) + operator.result_count


def most_steps(kernel: Kernel) -> int:
    """0 if every call is one plain launch."""
    operator = kernel.operator
    if not isinstance(kernel, StagedKernel):
        return 1 + operator.result_count
    schedules = [schedule for each in kernel.schedules.values() for schedule in each]
    most = max(_of_schedule(operator, schedule) for schedule in schedules)
    reduces = any(part.reduced is not None for stage in kernel.stages for part in stage.parts)
    return 0 if kernel.style is SIMT or (most == 1 and not reduces) else most
