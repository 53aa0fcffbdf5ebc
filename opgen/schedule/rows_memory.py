"""What a kernel of whole rows keeps in UB. The host chooses the tile, and works out each length."""

from collections.abc import Hashable
from dataclasses import replace
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from opgen.chips import DAV_2201
from opgen.dtypes import Dtype
from opgen.ir.expressions import Expr, Field, Position, Scalar, Storage, Struct, Var, evaluate, number
from opgen.ir.program import Loaded
from opgen.ir.routine import Output, Space
from opgen.memory.layout import Queue, Region, UbLayout
from opgen.memory.row_banks import choose_sides
from opgen.memory.row_rooms import later_tenants, with_rooms_of
from opgen.memory.row_work import repeatable_planes, row_work
from opgen.passes.row_operands import strided_ops
from opgen.schedule.conversions import needs_no_cast, passes_through_halves
from opgen.schedule.model import (
    FOR_GROUPS,
    MOST_TRIAL_BUFFERS,
    Access,
    Kernel,
    RowSpecialisation,
    StagedKernel,
    Typing,
)
from opgen.schedule.names import Namer, OperatorNames, pascal
from opgen.schedule.queues import Operand, TileQueue, queues_for
from opgen.schedule.row_code import operand_stems
from opgen.schedule.templating import Template

# As in _common/tiling/row_sizes.h and row_groups.h.
_LENGTHS = ("tile", "reduced", "shared", "picked", "slabs", "blocks")
_FIELDS = {
    **dict.fromkeys(["tileRows", "rowLength", "pitch", "bandLength"], Scalar.UINT16),
    **{f"{unit}Length": Scalar.UINT16 for unit in _LENGTHS},
    **dict.fromkeys(["inBuffers", "outBuffers", "pieces", "pieceRepeats"], Scalar.UINT8),
    **dict.fromkeys(["bypassesL2", "byColumns"], Scalar.BOOL),
}
ROW_TILING = Struct("opgen::rows::RowTiling", tuple(Var(*field) for field in _FIELDS.items()), size=32)
TILING = Var("tiling_", Struct(ROW_TILING.name))
_GROUP_FIELDS = {
    "tableRows": Scalar.INT64,
    "indexStride": Scalar.UINT32,
    **dict.fromkeys(["groupRows", "inRunRows", "outRunRows"], Scalar.UINT16),
    **dict.fromkeys(["hasLongIndices", "wraps"], Scalar.BOOL),
}
ROW_GROUPS = Struct("opgen::rows::Groups", tuple(Var(*field) for field in _GROUP_FIELDS.items()), size=24)
GROUPS = Var("groups_", Struct(ROW_GROUPS.name))
_SUM_FIELDS = (Var("count", Scalar.UINT32), Var("rows", Scalar.UINT32))
ROW_SUMS = Struct("opgen::rows::Sums", _SUM_FIELDS, size=8)
SUMS = Var("sums_", Struct(ROW_SUMS.name))
SUM_COUNT, SUM_ROWS = (Field(SUMS, field) for field in _SUM_FIELDS)
_CUT_FIELDS = (Var("cols", Scalar.INT64), Var("pieces", Scalar.INT64))
ROW_CUTS = Struct("opgen::rows::Cuts", _CUT_FIELDS, size=16)
CUTS = Var("cuts_", Struct(ROW_CUTS.name))
WHOLE_COLS, ROW_PIECES = (Field(CUTS, field) for field in _CUT_FIELDS)
_KEPT = (Access.SHARED_ROW, Access.SUMMED_ROW)
_SAMPLE = 1024  # at which nothing is rounded


def tiling(name: str) -> Expr:
    return Field(TILING, Var(name, _FIELDS[name]))


def groups(name: str) -> Expr:
    return Field(GROUPS, Var(name, _GROUP_FIELDS[name]))


def length_in_floats(unit: Hashable) -> Expr:
    """A mask's is twice what its bits need, which makes it whole blocks."""
    parts = {"halves": ("tile", 2), "mask": ("tile", 16), "reducedMask": ("reduced", 16)}
    whole, divisor = parts.get(str(unit), (unit, 1))
    return tiling(f"{whole}Length") // divisor


def has_fixed_queues(kernel: Kernel) -> bool:
    """On dav-3510, the library's calls on tensors may take scratch from a TPipe."""
    assert isinstance(kernel, StagedKernel)
    return kernel.arch is DAV_2201 or not any(own.routine.steps for own in kernel.row_specialisations)


class UbBytes(NamedTuple):
    """Each is so many bytes for each element of some of the tiling's lengths, and "" stands for one."""

    in_queue: dict[str, Fraction]  # of one buffer
    out_queue: dict[str, Fraction]
    work: dict[str, Fraction]
    fixed: dict[str, Fraction]  # what does not grow with a tile's rows


class RowsMemory:
    def __init__(self, kernel: Kernel, special: RowSpecialisation) -> None:
        self.kernel, self.routine, routine = kernel, special.routine, special.routine
        self.is_fixed = has_fixed_queues(kernel)
        self.access: dict[Operand, Access] = {}
        shared, picked = (
            {at for at, own in enumerate(special.accesses) if own in accesses}
            for accesses in ([Access.SHARED_ROW], FOR_GROUPS)
        )
        self.repeatable = self._repeatable(shared | picked)
        # No register takes over the room of a row that lasts, or of less than a tile.
        tiles = {at for at, plane in enumerate(routine.planes) if not plane.is_reduced}
        self.routine = with_rooms_of(routine, tiles - shared - self.repeatable)
        self._tenants = {
            at: tenant
            for at, tenant in later_tenants(self.routine).items()
            if special.accesses[self._number_of(at)] is Access.ROWS
        }
        self._sides = choose_sides([self.routine])
        inputs, outputs = operand_stems(OperatorNames(kernel.operator), special.calls[0].stage)
        stems = [*(inputs[i.argument] for i in routine.inputs), *(outputs[o.result] for o in routine.outputs)]
        self.template, namer = Template(stems, special.typings), Namer()
        for at, (stem, own, access) in enumerate(zip(stems, routine.operands, special.accesses, strict=True)):
            buffer = (Space.INPUT, at) if isinstance(own, Loaded) else _register(own)
            is_high, is_kept = self._region(buffer) is Region.HIGH, access in _KEPT
            operand = Operand(
                stem, namer.new(stem), self.template.elements[at], own.form, (buffer,), is_high, is_kept
            )
            self.access[operand] = access
        self.operands = list(self.access)
        self.operand_in = {operand.buffers[0]: operand for operand in self.operands}
        self.picked = [operand for operand in self.operands if self.access[operand] in FOR_GROUPS]
        self.in_groups, self.looks_up = special.in_groups, Access.PICKED_ROW in special.accesses
        self.cuts_rows = special.cuts_rows
        self._make_queues()
        self.layouts = {typing: self._layout(typing) for typing in special.typings}

    def _number_of(self, register: int) -> int:
        """Among the operands, of the full result that it holds."""
        buffers = [_register(output) for output in self.routine.outputs]
        return len(self.routine.inputs) + buffers.index((Space.REGISTER, register))

    def _repeatable(self, planes: set[int]) -> set[int]:
        """Those of these inputs whose one row its instructions can take for many."""
        return planes & repeatable_planes(self.routine, strided_ops(self.kernel.arch))

    def _make_queues(self) -> None:
        def length(operand: Operand) -> Expr:
            return length_in_floats("shared" if operand.is_kept else self.unit(operand))

        self.kept = [operand for operand in self.operands if self.access[operand] is Access.SHARED_ROW]
        self.summed = [operand for operand in self.operands if self.access[operand] is Access.SUMMED_ROW]
        self.sum_queues = [
            TileQueue(
                Var(f"outQueue{pascal(o.stem)}_", Storage(Position.OUT, 1, self.is_fixed)), (o,), length
            )
            for o in self.summed
        ]
        self.kept_queues = [
            TileQueue(Var(f"inQueue{pascal(o.stem)}_", Storage(Position.IN, 1, self.is_fixed)), (o,), length)
            for o in self.kept
        ]
        buffers = MOST_TRIAL_BUFFERS if self.kernel.is_tunable else self.kernel.buffers
        self.in_queues = queues_for(self.operands, Storage(Position.IN, 2, self.is_fixed), buffers, length)
        outward = queues_for(self.operands, Storage(Position.OUT, 1, self.is_fixed), buffers, length)
        # Reduced values leave first, since the next tile wants their buffer first.
        self.out_queues = sorted(outward, key=lambda q: any(self.unit(o) == "tile" for o in q.operands))

    def unit(self, operand: Operand) -> str:
        """Of its lanes. A row that serves many fills a tile, unless its instructions can repeat it."""
        if self.access[operand] is Access.PER_ROW:
            return "reduced"
        repeats = operand.is_input and operand.buffers[0][1] in self.repeatable
        return "tile" if not repeats else "shared" if operand.is_kept else "picked"

    def _region(self, buffer: tuple[Space, int]) -> Region:
        space, at = buffer
        if space is Space.INPUT and not self.routine.planes[at].is_reduced:
            is_high = self.routine.planes[at].argument in self._sides.inputs
        elif space is Space.REGISTER:
            earlier = (result for result, tenant in self._tenants.items() if tenant == at)
            is_high = next(earlier, at) in self._sides.registers[0]
        else:
            return Region.SCRATCH
        return Region.HIGH if is_high else Region.LOW

    def converted(self, typing: Typing) -> dict[Operand, Dtype]:
        """The operands that are not computed on where they lie in their queue."""
        pairs = zip(self.operands, typing, strict=True)
        return {o: dtype for o, dtype in pairs if o in self.summed or not needs_no_cast(o.form, dtype)}

    def _queues(self, typing: Typing) -> list[Queue]:
        converted = self.converted(typing)

        def queue(own: TileQueue, buffers: Expr) -> Queue:
            is_high = all(operand.is_high and operand not in converted for operand in own.operands)
            first = own.operands[0]
            if first in self.kept and first not in converted:
                own = replace(own, length_of=lambda operand: length_in_floats(self.unit(operand)))
            return Queue(own.storage, buffers, own.bytes, is_high)

        inward = [queue(each, tiling("inBuffers")) for each in self.in_queues]
        outward = [queue(each, tiling("outBuffers")) for each in self.out_queues]
        # A cast waits if its source and its result share a bank, and the low lanes lie just before.
        casts_from_high = all(o.is_high and o in converted for each in self.out_queues for o in each.operands)
        turning = [*outward, *inward] if casts_from_high else [*inward, *outward]
        return [*(queue(each, number(1)) for each in (*self.kept_queues, *self.sum_queues)), *turning]

    def taken_over(self, result: Operand) -> Operand | None:
        """The input in whose spent lanes a result is computed, unless that is done in its queue."""
        space, at = result.buffers[0]
        plane = self.routine.shared_planes[at] if space is Space.REGISTER else None
        return None if plane is None else self.operands[plane]

    def lent_rooms(self, typing: Typing) -> dict[Operand, tuple[Space, int]]:
        """The results that are converted early, each with the temporary in whose room it lies until then."""
        converted = self.converted(typing)
        results = {self.operands[self._number_of(at)]: tenant for at, tenant in self._tenants.items()}
        return {
            result: (Space.REGISTER, tenant)
            for result, tenant in results.items()
            if result in converted
            and (self.taken_over(result) or result) in converted
            and not passes_through_halves(converted[result])
        }

    def _room_of(self, operand: Operand, typing: Typing) -> tuple[Space, int]:
        """Of a converted operand's lanes."""
        first = self.taken_over(operand) or operand
        lent = {self.taken_over(result) or result: room for result, room in self.lent_rooms(typing).items()}
        return lent.get(first, first.buffers[0])

    def _layout(self, typing: Typing) -> UbLayout:
        """The routine's own temporaries come first, so that they lie alike for all dtypes."""
        routine, converted = self.routine, self.converted(typing)
        layout = UbLayout(length_in_floats, self._queues(typing), is_fixed=self.is_fixed)
        idle = row_work(routine).idle_across
        units = {Space.REDUCED_REGISTER: "reduced", Space.MASK: "mask", Space.REDUCED_MASK: "reducedMask"}
        counts = routine.reduced_registers, routine.masks, routine.reduced_masks
        own_rooms = (at for at, plane in enumerate(routine.shared_planes) if plane is None and at not in idle)
        buffers = {
            **{(Space.REGISTER, at): "tile" for at in own_rooms},
            **{(space, at): units[space] for space, n in zip(units, counts, strict=True) for at in range(n)},
        }
        for buffer in (buffer for buffer in buffers if buffer not in self.operand_in):
            layout.take(buffer, self._region(buffer), buffers[buffer])
        if routine.reduced_registers or any(load.is_reduced for load in routine.inputs):
            layout.take("slabs", Region.SCRATCH, "slabs")
            layout.take("blocks", Region.SCRATCH, "blocks")
        for operand in (operand for operand in converted if not self.taken_over(operand)):
            room = self._room_of(operand, typing)
            layout.take(room, self._region(room), self.unit(operand))
            layout.places[operand.buffers[0]] = layout.places[room]
        if any(map(passes_through_halves, converted.values())):
            if spare := self.spare_tile(typing):
                layout.places["halves"] = layout.places[spare]
            layout.take("halves", Region.SCRATCH, "halves")
        return layout

    def spare_tile(self, typing: Typing) -> tuple[Space, int] | None:
        """One that is idle while 8-bit operands pass through float16, before the formula or after it."""
        converted, early = self.converted(typing), self.lent_rooms(typing)
        of_bytes = [operand for operand, dtype in converted.items() if passes_through_halves(dtype)]
        if not of_bytes or any(operand.is_kept for operand in of_bytes):
            return None
        sides = {operand.is_input for operand in of_bytes}
        in_use = (o for o in self.operands if o in self.kept or (o.is_input in sides and o not in early))
        busy = {self._room_of(operand, typing) for operand in in_use}
        rooms = (
            self._room_of(o, typing) for o in converted if self.unit(o) == "tile" and not self.taken_over(o)
        )
        return next((room for room in rooms if room not in busy), None)

    def ub_bytes(self, typing: Typing) -> UbBytes:
        layout, types = self.layouts[typing], self.template.binding(typing)

        @cache
        def used(unit: str, inputs: int, outputs: int) -> int:
            numbers = {tiling(f"{own}Length"): _SAMPLE * (own == unit) for own in _LENGTHS}
            numbers |= {tiling("inBuffers"): inputs, tiling("outBuffers"): outputs}
            return evaluate(layout.used_bytes, numbers, types)

        def shares(units: tuple[str, ...], buffers: tuple[int, int]) -> dict[str, Fraction]:
            base = {unit: used(unit, 0, 0) if any(buffers) else used("", 0, 0) for unit in units}
            return {f"{unit}Length": Fraction(used(unit, *buffers) - base[unit], _SAMPLE) for unit in units}

        growing = tuple(unit for unit in _LENGTHS if unit != "shared")
        fixed = shares(("shared",), (0, 0)) | {"": Fraction(used("", 0, 0))}
        return UbBytes(shares(growing, (1, 0)), shares(growing, (0, 1)), shares(growing, (0, 0)), fixed)


def _register(output: Output) -> tuple[Space, int]:
    return Space.REDUCED_REGISTER if output.is_reduced else Space.REGISTER, output.registers[0]
