"""Where a kernel's queues and temporaries lie in UB. Sizes are expressions in the size of a tile.

UB holds, in order: the low temporaries, the low queues, the scratch, the high queues and the high
temporaries. If anything is high, the scratch grows until that lies at the end of UB, half a row of banks out
of step with what is low. banks.py says why.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property

from opgen.ir.expressions import ZERO, Expr, Position, Scalar, SizeOf, Storage, Var
from opgen.ir.kernel import Alloc, Block, Let, Statement

HALF_BANK_ROW = 256
_BANK_BYTES = 64 << 10  # each bank of a group serves a stretch of this length

Length = Counter[Hashable]  # in floats: so many of each unit, such as a tile or a mask
LengthOf = Callable[[Hashable], Expr]
Evaluate = Callable[[Expr], int]


class Region(Enum):
    """The values begin the names of their buffers."""

    LOW = "tmp"
    SCRATCH = "scratch"
    HIGH = "highTmp"

    @property
    def storage(self) -> Var:
        return Var(f"{self.value}Buf_", Storage(Position.TEMPORARY, 0))


@dataclass(frozen=True)
class Place:
    region: Region
    offset: Length


@dataclass(frozen=True)
class Queue:
    storage: Var
    buffers: Expr
    bytes: Expr  # of one buffer
    is_high: bool = False


def total(length: Length, length_of: LengthOf) -> Expr:
    return sum((count * length_of(unit) for unit, count in length.items()), start=ZERO)


@dataclass
class UbLayout:
    length_of: LengthOf
    queues: list[Queue] = field(default_factory=list)
    lengths: dict[Region, Length] = field(default_factory=dict)
    places: dict[Hashable, Place] = field(default_factory=dict)
    scratch_takes_copies: bool = False  # from GM, which dav-2201's pages do not allow into VECCALC
    is_fixed: bool = False  # as in Storage

    def storage(self, region: Region) -> Var:
        if self.is_fixed:
            return Var(region.storage.name, Storage(Position.TEMPORARY, 0, is_fixed=True))
        is_input = region is Region.SCRATCH and self.scratch_takes_copies
        return Var(region.storage.name, Storage(Position.IN, 0)) if is_input else region.storage

    def take(self, what: Hashable, region: Region, unit: Hashable, count: int = 1) -> None:
        if what not in self.places:
            used = self.lengths.setdefault(region, Counter())
            self.places[what] = Place(region, used.copy())
            used[unit] += count

    def _bytes(self, region: Region) -> Expr:
        return total(self.lengths.get(region, Counter()), self.length_of) * SizeOf(Scalar.FLOAT)

    def _queues(self, is_high: bool) -> list[Queue]:
        return [queue for queue in self.queues if queue.is_high == is_high]

    def _side(self, is_high: bool) -> Expr:
        queues = (queue.buffers * queue.bytes for queue in self._queues(is_high))
        return sum(queues, start=self._bytes(Region.HIGH if is_high else Region.LOW))

    @property
    def has_high_side(self) -> bool:
        return Region.HIGH in self.lengths or bool(self._queues(True))

    @property
    def regions(self) -> list[Region]:
        return [r for r in Region if r in self.lengths or (r is Region.SCRATCH and self.has_high_side)]

    @cached_property
    def used_bytes(self) -> Expr:
        """Once everything has its place."""
        sides = self._side(False) + self._side(True)
        return sides + self._bytes(Region.SCRATCH) + 2 * HALF_BANK_ROW * self.has_high_side

    def room_apart(self, evaluate: Evaluate, budget: int) -> float:
        """By what factor a tile could grow before the two sides share a bank.

        Two double queues that face each other turn in step, so the sides may meet at the first border for one
        tile, and at the second for the next.
        """
        low, high = evaluate(self._side(False)), evaluate(self._side(True))

        def room(low: int, high: int, border: int) -> float:
            return min(border / max(low, 1), (budget - HALF_BANK_ROW - border) / max(high, 1))

        rooms = [room(low, high, _BANK_BYTES), room(low, high, 2 * _BANK_BYTES)]
        facing = [*self._queues(False)[-1:], *self._queues(True)[:1]]
        if len(facing) == 2 and all(evaluate(queue.buffers) == 2 for queue in facing):
            last, first = (evaluate(queue.bytes) for queue in facing)
            rooms.append(min(room(low - last, high, _BANK_BYTES), room(low, high - first, 2 * _BANK_BYTES)))
        return max(rooms)

    def allocations(self, pipe: Var, high_end: Var) -> Block:
        def temporaries(region: Region) -> list[Statement]:
            return [Alloc(pipe, self.storage(region), self._bytes(region))] * (region in self.lengths)

        def queues(is_high: bool) -> list[Statement]:
            return [Alloc(pipe, queue.storage, queue.bytes, queue.buffers) for queue in self._queues(is_high)]

        scratch: Sequence[Statement] = temporaries(Region.SCRATCH)
        if self.has_high_side:
            others = Var("otherBytes", Scalar.UINT32)
            sizes = [
                self._bytes(Region.LOW),
                *(q.buffers * q.bytes for q in self.queues),
                self._bytes(Region.HIGH),
            ]
            sides = sum((n * size for size, n in Counter(sizes).items() if size != ZERO), start=ZERO)
            scratch = [Let(others, sides), Alloc(pipe, self.storage(Region.SCRATCH), high_end - others)]
        return (*temporaries(Region.LOW), *queues(False), *scratch, *queues(True), *temporaries(Region.HIGH))
