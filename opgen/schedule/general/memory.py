"""What a general kernel keeps in UB. Its temporaries are placed here, and its operands by the host.

An operand's needs depend on the call: it is computed on in its queue if it arrives in order and in 32 bits.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from opgen.ir.expressions import Expr, Position, Scalar, SizeOf, Storage, Struct, Var, aligned_up, number
from opgen.ir.instructions import Op
from opgen.ir.program import Form, Origin
from opgen.ir.routine import Output, Routine, Space
from opgen.memory.layout import Length, Queue, Region, UbLayout
from opgen.memory.row_banks import HighSide
from opgen.memory.row_work import row_work
from opgen.schedule.general.operands import BODY_ROWS, ROWS, Key, Operand, Role, key_of, member
from opgen.schedule.general.scans import scratch_length, scratch_of

UB_SIZES = Struct("opgen::UbSizes", size=38)
UB = Var("ub_", Struct(UB_SIZES.name))
SORTING = Var("sorting_", Struct("opgen::sorts::RowTiling"))
STATES, PICKS = "states", "picks"
# The unit of the operands' own buffers in each region.
OPERANDS = {Region.LOW: "low", Region.HIGH: "high", Region.SCRATCH: "staging"}
_UNITS = {Space.REDUCED_REGISTER: "reduced", Space.MASK: "mask", Space.REDUCED_MASK: "reducedMask"}
_MASKED: dict[Hashable, str] = {"mask": "tile", "reducedMask": "reduced"}


def length_of(unit: Hashable, sizes: Expr = UB) -> Expr:
    """A mask has a bit for each lane, and is whole blocks."""
    if unit in ("batch", "sorted") and sizes is UB:
        return length_of(unit, SORTING)
    if lanes := _MASKED.get(unit):
        return aligned_up(length_of(lanes, sizes) // 32, 8)
    return scratch_length(unit, sizes) or member(sizes, f"{unit}Length")


@dataclass(frozen=True)
class Spare:
    """A temporary in lanes that their operand has no use for just then."""

    operand: Operand
    word: int


class GeneralMemory:
    def __init__(
        self,
        routines: Sequence[Routine],
        results: Sequence[Sequence[Output]],
        operands: Mapping[Key, Operand],
        sides: HighSide,
        lends_lanes: bool = True,
        is_fixed: bool = False,
    ) -> None:
        """`results` has each routine's outputs, unless they are states."""
        self._operands, self._sides, self._lends_lanes = operands, sides, lends_lanes
        self.layout = UbLayout(length_of, is_fixed=is_fixed)
        self.in_queue = Var("inQueue_", Storage(Position.IN, 2, is_fixed))
        self.kept_queue = Var("keptQueue_", Storage(Position.IN, 1, is_fixed))
        self.out_queue = Var("outQueue_", Storage(Position.OUT, 1, is_fixed))
        self.layout.scratch_takes_copies = any(o.role is Role.INDEXED_STORE for o in operands.values())
        # By routine: the result that a buffer holds, the input that it takes over, or its key in the layout.
        self.homes: list[dict[tuple[Space, int], Operand | Spare | Hashable]] = []
        self.over: dict[Operand, Operand | None] = {}  # the results with lanes of their own
        self.overwritten: dict[Operand, bool] = {}  # the inputs with a Spare, and whether every call uses it
        self.lent = set[Operand]()  # those whose lanes are temporaries of the routines that do not use them
        # From the last, which stores the results, so that it is known which of those have lanes to lend.
        for routine, own, high in reversed([*zip(routines, results, sides.registers, strict=True)]):
            self.homes.insert(0, dict(self._place(routine, own, high)))
        for unit in scratch_of(step for routine in routines for step in routine.steps):
            self.layout.take(unit, Region.SCRATCH, unit)
        if any(step.op is Op.PICK for routine in routines for step in routine.steps):
            self.layout.take(PICKS, Region.SCRATCH, "reduced", 2)

    def _place(
        self, routine: Routine, results: Sequence[Output], high: frozenset[int]
    ) -> Iterator[tuple[tuple[Space, int], Hashable]]:
        """The routines run one after another, so their temporaries lie over each other."""
        taken = Counter[tuple[Region, str]]()

        def temporary(region: Region, unit: str) -> Hashable:
            taken[region, unit] += 1
            self.layout.take(key := (region, unit, taken[region, unit]), region, unit)
            return key

        direct = {o.registers[0]: self._operands[key_of(o)] for o in results if self._has_own_lanes(o)}
        units, read = (
            self._smaller_registers(routine),
            {key_of(i) for i in routine.inputs if i.origin is Origin.TENSOR},
        )
        unread = [
            o for key, o in self._operands.items() if o.is_input and not o.is_reduced and key not in read
        ]
        unread += [result for result, spent in self.over.items() if not spent]
        for at, shared in enumerate(routine.shared_planes):
            plane = None if shared is None else routine.planes[shared]
            spent = self._operands[key_of(plane)] if plane and plane.origin is Origin.TENSOR else None
            home: Hashable
            if at in direct:
                home = direct[at]
                self.over[direct[at]] = spent if plane and plane.plane == 0 else None
            elif plane and spent:
                home = Spare(spent, plane.plane)
                self.overwritten[spent] = self.overwritten.get(spent, False) or units.get(at) != "tree"
            elif unread and at not in units and self._lends_lanes:
                home = Spare(unread.pop(), 0)
                self.lent.add(home.operand)
            else:
                home = temporary(Region.HIGH if at in high else Region.LOW, units.get(at, "tile"))
            yield (Space.REGISTER, at), home
        counts = routine.reduced_registers, routine.masks, routine.reduced_masks
        for (space, unit), count in zip(_UNITS.items(), counts, strict=True):
            yield from (((space, at), temporary(Region.SCRATCH, unit)) for at in range(count))

    def _has_own_lanes(self, output: Output) -> bool:
        """The others are never computed in their queue. A body's results are only as wide as their rows."""
        is_plain = output.form in (Form.FLOAT, Form.INT32) and not output.is_reduced
        return is_plain or self._operands[key_of(output)].geometry is BODY_ROWS

    def _smaller_registers(self, routine: Routine) -> dict[int, str]:
        if next(iter(self._operands.values())).geometry is not ROWS:
            return {}
        work = row_work(routine)
        return dict.fromkeys(work.only_for_squares, "squares") | dict.fromkeys(work.idle_across, "tree")

    def is_high(self, operand: Operand) -> bool:
        is_input, number, _ = next(key for key, own in self._operands.items() if own is operand)
        return not operand.is_reduced and number in (self._sides.inputs if is_input else self._sides.outputs)

    def region_of(self, operand: Operand) -> Region:
        """Of its own buffer."""
        owner = self.over.get(operand) or operand
        return Region.SCRATCH if owner.is_reduced else Region.HIGH if self.is_high(owner) else Region.LOW

    def finish(self, queues: Sequence[Var], state_words: int) -> dict[Region, Length]:
        """Places the operands' buffers and the queues. Returns the lengths of the temporaries."""
        if state_words:
            self.layout.take(STATES, Region.SCRATCH, "reduced", 2 * state_words)
        temporaries = {region: length.copy() for region, length in self.layout.lengths.items()}
        for region in (*map(self.region_of, self._operands.values()), Region.SCRATCH):
            self.layout.take(region, region, OPERANDS[region])
        first_result = next(operand for operand in self._operands.values() if not operand.is_input)
        for queue in queues:
            name = queue.name.removesuffix("Queue_")
            buffers = number(1) if queue is self.kept_queue else member(UB, f"{name}Buffers")
            is_high = queue is self.out_queue and self.is_high(first_result)
            self.layout.queues.append(Queue(queue, buffers, length_of(name) * SizeOf(Scalar.FLOAT), is_high))
        return temporaries
