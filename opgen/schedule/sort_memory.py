"""Which calls a kernel that sorts can take. The host must know before it has chosen a schedule, or a tile."""

from collections.abc import Mapping
from dataclasses import replace

from opgen.ir import graph
from opgen.ir.graph import Node, Role
from opgen.ir.program import Origin
from opgen.ir.stages import Schedule, Stage
from opgen.passes.fusion.rewriting import everywhere
from opgen.schedule.model import Kernel, StageInstance

_LANE_BYTES = 4
LONGEST_FUSED_ROW = 4096  # as kLongestRun in _common/tiling/sort_layout.h
SORTER_PLANES = 5  # as BatchSorter::kPlanes
# For each column: an input on its way to its lanes, and a reduction's partial results.
_STAGING_BYTES = 8 + 4 + 2
_SCAN_BYTES = 24
# The table that interleaves int64, and the gaps between regions.
_FIXED_BYTES = 16 << 10
# A row's padding, and then a buffer's, in lanes.
_PADDING = 64 + 128


def _most_bytes(stage: Stage, instance: StageInstance) -> tuple[int, int, int]:
    """With one row in a tile and one buffer in each queue: for each column, each kept one, and the rest."""
    assert instance.before_sort
    before, after = routines = instance.before_sort, instance.whole
    sizes = {
        leaf.detail: max(dtype.size for dtype in leaf.dtype.possible)
        for leaf in everywhere(stage.results, Role.TENSOR)
    }
    loads = [load for routine in routines for load in routine.inputs if load.origin is Origin.TENSOR]
    # An input may bring every other element, and have a spare beside its lanes.
    inputs = sum(2 * sizes[load.argument] + 2 * _LANE_BYTES * load.form.planes for load in loads)
    planes = sum(routine.shared_planes.count(None) + -(-routine.masks // 32) for routine in routines)
    taken_over = sum(plane is not None for plane in after.shared_planes)
    column = inputs + _LANE_BYTES * (planes + taken_over + SORTER_PLANES) + _STAGING_BYTES
    column += _SCAN_BYTES * stage.scans
    results = sum(8 + _LANE_BYTES * output.form.planes for output in after.outputs)
    kept = results + _LANE_BYTES * (1 + max(0, *(output.result for output in before.outputs)) + 1)
    reduced = sum(routine.reduced_registers + routine.reduced_masks for routine in routines)
    return column, kept, _FIXED_BYTES + _PADDING * (column + kept) + 64 * _LANE_BYTES * reduced


def _conditions(kernel: Kernel, stage: Stage, instances: tuple[StageInstance, ...]) -> tuple[Node, ...]:
    assert stage.sort
    reduced, _, count = kernel.operator.slots[stage.sort].operands
    assert isinstance(reduced, int) and isinstance(count, Node)
    cols = graph.reduced_count(reduced)
    column, kept, rest = map(max, zip(*(_most_bytes(stage, each) for each in instances), strict=True))
    room, most = (
        max(kernel.arch.ub_budget - rest, 0),
        min(LONGEST_FUSED_ROW, kernel.tile_elems or LONGEST_FUSED_ROW),
    )

    def at_most(size: Node, limit: int) -> Node:
        return graph.on_host("le", size, graph.constant(limit))

    if count is cols or count.constant is not None:
        known = room // (column + kept) if count is cols else (room - kept * int(count.detail)) // column
        return (at_most(cols, min(most, known)),)
    shares = (graph.on_host("mul", size, graph.constant(n)) for size, n in ((cols, column), (count, kept)))
    return at_most(cols, most), at_most(graph.on_host("add", *shares), room)


def for_rows_that_fit(
    kernel: Kernel, schedule: Schedule, stages: Mapping[Stage, tuple[StageInstance, ...]]
) -> Schedule:
    sorting = (stage for stage in schedule.stages if stage.sort and stages.get(stage))
    added = (condition for stage in sorting for condition in _conditions(kernel, stage, stages[stage]))
    return replace(schedule, conditions=tuple(dict.fromkeys([*added, *schedule.conditions])))
