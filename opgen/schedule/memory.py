"""How much UB a routine takes for dense tensors, so that a spec's tiling is refused before any build.

At a call the host does the same sum for the real operands, in _common/host/ub_map.cpp.
"""

from bisect import bisect_right
from collections.abc import Mapping, Sequence

from opgen.dtypes import Dtype
from opgen.ir.program import Form, Loaded
from opgen.ir.routine import Output, Packing, Routine

_BLOCK_BYTES = 32
_LANE_BYTES = 4
_COMPARE_LANES = 64
_NATIVE = {Form.FLOAT: Dtype.FLOAT32, Form.INT32: Dtype.INT32}


def _round_up(number: int, step: int) -> int:
    return -(-number // step) * step


def _converted(routine: Routine, stored: Mapping[Loaded | Output, Dtype]) -> set[Loaded | Output]:
    """The operands that are not computed on where they lie in their queue."""
    packed, dtypes = {Packing.TRUTH}, set()
    for group in (Packing.FIRST, Packing.OTHERS):
        dtypes |= {stored[operand] for operand, packing in routine.packings.items() if packing is group}
        if len(dtypes) == 1 and dtypes.issubset(routine.halves):
            packed.add(group)
    return {
        operand
        for operand, dtype in stored.items()
        if _NATIVE.get(operand.form) is not dtype and routine.packings.get(operand) not in packed
    }


def ub_bytes(
    routine: Routine, inputs: Sequence[Dtype], outputs: Sequence[Dtype], buffers: int, tile_elems: int
) -> int:
    """`inputs` and `outputs` are the dtypes that the routine's operands are stored in."""
    lanes = _round_up(tile_elems, _COMPARE_LANES)
    queues = sum(buffers * lanes * dtype.size for dtype in (*inputs, *outputs))

    stored = dict(zip(routine.operands, [*inputs, *outputs], strict=True))
    converted = _converted(routine, stored)
    converted_planes = sum(load.form.planes for load in routine.inputs if load in converted)
    in_queue = {output.registers[0] for output in routine.outputs if output not in converted}
    own_registers = sum(
        plane is None and at not in in_queue for at, plane in enumerate(routine.shared_planes)
    )
    work = (converted_planes + own_registers) * lanes * _LANE_BYTES
    work += routine.masks * _round_up(lanes // 8, _BLOCK_BYTES)

    if Dtype.INT64 in outputs:  # the two planes side by side, and the table that interleaves them
        work += 4 * lanes * _LANE_BYTES
    elif any(stored[operand].size == 1 for operand in converted):  # 8-bit types pass through float16
        work += lanes * 2
    return queues + work


def largest_tile(
    routine: Routine, inputs: Sequence[Dtype], outputs: Sequence[Dtype], buffers: int, budget: int
) -> int:
    return bisect_right(
        range(1, budget), budget, key=lambda n: ub_bytes(routine, inputs, outputs, buffers, n)
    )
