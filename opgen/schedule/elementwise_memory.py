"""What an elementwise kernel keeps in UB, and so how long its tiles can be."""

from collections.abc import Hashable
from functools import cached_property, partial
from typing import NamedTuple

from opgen.chips import DAV_2201
from opgen.dtypes import Dtype
from opgen.ir.expressions import Expr, Position, Scalar, Storage, Var, aligned_up, evaluate
from opgen.ir.instructions import ON_SCALAR_UNIT, Op
from opgen.ir.program import Form
from opgen.ir.routine import Space
from opgen.memory.layout import Queue, Region, UbLayout
from opgen.memory.loops import LoopRoutine
from opgen.schedule.conversions import needs_no_cast, passes_through_halves
from opgen.schedule.custom import CustomRoutine
from opgen.schedule.formula import COMPARE_LANES
from opgen.schedule.model import MOST_TRIAL_BUFFERS, Kernel, Specialisation, Typing
from opgen.schedule.names import Namer, OperatorNames
from opgen.schedule.queues import Operand, TileQueue, queues_for
from opgen.schedule.templating import Template

BUFFERS = Var("kBufferNum", Scalar.UINT32)
TILE_LENGTH = Var("tileLength_", Scalar.UINT32)
# An int64 result's words wait side by side for Gather, whose repeats CANN 8.5 counts in 8 bits.
_MOST_JOINED = 255 * COMPARE_LANES // 2
_SAMPLE = 2048  # elements, at which nothing is rounded up
# The scalar unit can hand a pipe this many instructions before it has to wait.
_ISSUE_DEPTH = 24


class TileLimits(NamedTuple):
    """In elements."""

    fitting: int
    apart: int  # with which the two sides of UB share no bank


def length_in_floats(unit: Hashable, tile: Expr) -> Expr:
    """A mask has a bit for each lane, and is whole blocks."""
    return {"tile": tile, "halves": tile // 2, "mask": aligned_up(tile // 32, 8)}[str(unit)]


class ElementwiseMemory:
    def __init__(self, kernel: Kernel, special: Specialisation) -> None:
        self.kernel, self.special, self.routine = kernel, special, special.routine
        names, routine = OperatorNames(kernel.operator), special.routine
        stems = [
            *(names.input(i.argument) for i in routine.inputs),
            *(names.result(o.result) for o in routine.outputs),
        ]
        self.template = Template(stems, special.typings)
        buffers = [
            *(
                tuple((Space.INPUT, routine.planes.index(load) + word) for word in range(load.form.planes))
                for load in routine.inputs
            ),
            *(tuple((Space.REGISTER, at) for at in output.registers) for output in routine.outputs),
        ]
        # An integer tensor may be read both as floats and as integers, and is copied in for each.
        namer = Namer()
        self.operands = [
            Operand(stem, namer.new(stem), element, operand.form, own, self._region(own[0]) is Region.HIGH)
            for stem, element, operand, own in zip(
                stems, self.template.elements, routine.operands, buffers, strict=True
            )
        ]
        self.is_padded = kernel.is_tunable or bool((kernel.tile_elems or 0) % COMPARE_LANES)
        self.length = Var("bufferLength_", Scalar.UINT32) if self.is_padded else TILE_LENGTH
        self.buffers = Var("bufferNum_", Scalar.UINT32) if kernel.is_tunable else BUFFERS
        self.is_fixed = self._needs_no_tpipe()
        most = MOST_TRIAL_BUFFERS if kernel.is_tunable else kernel.buffers
        self.in_queues, self.out_queues = (
            queues_for(self.operands, storage, most, lambda _: self.length)
            for storage in (
                Storage(Position.IN, 1 + self.prefetches, self.is_fixed),
                Storage(Position.OUT, 1, self.is_fixed),
            )
        )

    def _needs_no_tpipe(self) -> bool:
        """A body, a check's event, CreateVecIndex and dav-3510's calls on tensors may each use one."""
        routine, typings = self.routine, self.special.typings
        if isinstance(routine, CustomRoutine) or any(map(self.joins_words, typings)):
            return False
        if isinstance(routine, LoopRoutine):
            return not any(map(self.converted, typings))
        return self.kernel.arch is DAV_2201 and all(step.op is not Op.TRAP for step in routine.steps)

    @cached_property
    def prefetches(self) -> bool:
        """Whether the computing could hold up the scalar unit, and with it the next tile's copy."""
        routine = self.routine
        if not routine.inputs or (self.kernel.buffers == 1 and not self.kernel.is_tunable):
            return False
        if isinstance(routine, LoopRoutine):
            return any(path.watches or path.stages[1:] for path in routine.paths)
        waits = any(step.op in (Op.ANY, Op.TRAP, *ON_SCALAR_UNIT) for step in routine.steps)
        return waits or len(routine.steps) > _ISSUE_DEPTH or isinstance(routine, CustomRoutine)

    def _region(self, buffer: tuple[Space, int]) -> Region:
        place = self.routine.place_of(*buffer)
        banks = self.special.banks
        return Region.SCRATCH if place in banks.idle else Region.HIGH if place in banks.high else Region.LOW

    def converted(self, typing: Typing) -> dict[Operand, Dtype]:
        """The operands that are not computed on where they lie in their queue."""
        if self.special.is_one_instruction and set(typing) == {Dtype.FLOAT16}:
            return {}

        def loop_converts(form: Form, dtype: Dtype) -> bool:
            return (
                isinstance(self.routine, LoopRoutine)
                and self.routine.converts(form)
                and dtype is not Dtype.INT64
            )

        return {
            operand: dtype
            for operand, dtype in zip(self.operands, typing, strict=True)
            if not needs_no_cast(operand.form, dtype) and not loop_converts(operand.form, dtype)
        }

    def _queue(self, queue: TileQueue, converted: dict[Operand, Dtype]) -> Queue:
        is_high = all(operand.is_high and operand not in converted for operand in queue.operands)
        return Queue(queue.storage, self.buffers, queue.bytes, is_high)

    def layout(self, typing: Typing) -> UbLayout:
        """The routine's own temporaries come first, so that they lie alike for all dtypes."""
        routine, converted = self.routine, self.converted(typing)
        layout = UbLayout(partial(length_in_floats, tile=self.length), is_fixed=self.is_fixed)
        layout.queues = [self._queue(queue, converted) for queue in (*self.in_queues, *self.out_queues)]
        own = {buffer for operand in self.operands for buffer in operand.buffers}
        unshared = [(Space.REGISTER, at) for at, plane in enumerate(routine.shared_planes) if plane is None]
        for buffer in (buffer for buffer in unshared if buffer not in own):
            layout.take(buffer, self._region(buffer), "tile")
        for mask in range(routine.masks):
            layout.take((Space.MASK, mask), Region.SCRATCH, "mask")
        for buffer in (buffer for operand in converted for buffer in operand.buffers):
            if buffer[0] is Space.INPUT or buffer in unshared:
                layout.take(buffer, self._region(buffer), "tile")
        if self.joins_words(typing):
            layout.take("words", Region.SCRATCH, "tile", 2)
            layout.take("joinTable", Region.SCRATCH, "tile", 2)
            layout.places["halves"] = layout.places["words"]
        if any(map(passes_through_halves, converted.values())):
            layout.take("halves", Region.SCRATCH, "halves")
        return layout

    def joins_words(self, typing: Typing) -> bool:
        return Dtype.INT64 in typing[len(self.routine.inputs) :]

    def ub_bytes(self, typing: Typing, tile: int) -> int:
        numbers = {self.length: -(-tile // COMPARE_LANES) * COMPARE_LANES, self.buffers: self.kernel.buffers}
        sizes = partial(evaluate, numbers=numbers, types=self.template.binding(typing))  # type: ignore[arg-type]
        return sizes(self.layout(typing).used_bytes)

    def limits(self, typing: Typing, buffers: int | None = None) -> TileLimits:
        layout, budget, types = self.layout(typing), self.kernel.arch.ub_budget, self.template.binding(typing)

        def sizes(tile: int) -> partial[int]:
            numbers: dict[Expr, int] = {self.length: tile, self.buffers: buffers or self.kernel.buffers}
            return partial(evaluate, numbers=numbers, types=types)

        fixed = sizes(0)(layout.used_bytes)
        tile = (budget - fixed) * _SAMPLE // (sizes(_SAMPLE)(layout.used_bytes) - fixed)
        tile -= tile % COMPARE_LANES
        while tile and sizes(tile)(layout.used_bytes) > budget:
            tile -= COMPARE_LANES
        room = layout.room_apart(sizes(_SAMPLE), budget) if layout.has_high_side else tile
        return TileLimits(tile, min(tile, int(room * _SAMPLE)))

    def longest_tiles(self, typing: Typing, buffers: int | None = None) -> TileLimits:
        """Within what the instructions can take, too."""
        most = _MOST_JOINED - _MOST_JOINED % COMPARE_LANES if self.joins_words(typing) else None
        return TileLimits(*(min(limit, most or limit) for limit in self.limits(typing, buffers)))
