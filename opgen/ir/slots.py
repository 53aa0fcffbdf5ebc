"""The shapes, views and lists of integers that the host derives from a call's arguments.

Each has a number, its slot. Slots carry on from the arguments' positions, and can stand wherever those can.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum

from opgen.ir.dtype_rules import DtypeRule
from opgen.ir.graph import FIRST_SLOT, Node


class ShapeOp(Enum):
    """The values are the names in _common/host/slots.h, which says what each takes."""

    # Lists and shapes
    LIST = "List"
    SUBLIST = "Sublist"
    LAST_DIMS = "LastDims"
    REVERSED = "Reversed"
    TOTALS = "Totals"
    INTERLEAVED = "Interleaved"
    PRODUCTS = "Products"
    UNIT_DIMS = "UnitDims"
    SHAPE = "Shape"
    RANGE = "Range"
    BROADCAST = "Broadcast"
    CONCATENATION = "Concatenation"
    REDUCED = "Reduced"
    RANKS = "Ranks"
    WINDOWS = "Windows"

    # Views of the first operand
    EXPAND = "Expand"
    SLICE = "Slice"
    NARROW = "Narrow"
    CROP = "Crop"
    PERMUTE = "Permute"
    TRANSPOSE = "Transpose"
    UNFOLD = "Unfold"
    DIAGONAL = "Diagonal"
    PAD = "Pad"
    FLIP = "Flip"
    ROLL = "Roll"
    UNSQUEEZE = "Unsqueeze"
    SQUEEZE = "Squeeze"
    DROP_REDUCED = "DropReduced"
    UNFLATTEN = "Unflatten"
    SPLIT_DIMS = "SplitDims"  # a reshape that merges no dimensions
    FLATTEN = "Flatten"
    RESHAPE = "Reshape"

    # What views begin from
    LOOKUP = "Lookup"
    INDEX = "Index"
    POSITION = "Position"
    TEMPORARY = "Temporary"
    RESULT = "Result"
    GRADIENT = "Gradient"


class Indexing(Enum):
    """The last operand of a lookup. The values are those in _common/tiling/indexing.h."""

    ROWS = "kRows"
    WRAPPED_ROWS = "kWrappedRows"  # a negative index counts from the end
    MASKED_ROWS = "kMaskedRows"  # a store skips a negative index
    ALONG = "kAlong"  # as in gather
    FIRST_ROWS = "kFirstRows"  # the index is a count, and a store skips the rows from there on


class Windowing(Enum):
    """The values are those in _common/tiling/indexing.h."""

    MAX = "kMax"
    MEAN = "kMean"
    ADAPTIVE_MAX = "kAdaptiveMax"
    ADAPTIVE_MEAN = "kAdaptiveMean"
    NEAREST = "kNearestOne"
    LINEAR = "kLinear"
    FILTER = "kFilter"  # a depthwise convolution
    GRID = "kGrid"  # grid_sample. Its padding is the number of a mode.


# Any strides allow these. The other reshapes merge dimensions, which must then be contiguous.
SPLITS = frozenset(
    [ShapeOp.UNSQUEEZE, ShapeOp.SQUEEZE, ShapeOp.DROP_REDUCED, ShapeOp.UNFLATTEN, ShapeOp.SPLIT_DIMS]
)
RESHAPES = SPLITS | {ShapeOp.FLATTEN, ShapeOp.RESHAPE}
PARTS = frozenset([ShapeOp.SLICE, ShapeOp.NARROW, ShapeOp.CROP])
# No strides express these, so the host copies them with a shared kernel.
REMAPS = frozenset([ShapeOp.PAD, ShapeOp.FLIP, ShapeOp.ROLL])
PAD_MODES = ("constant", "reflect", "replicate", "circular")  # a pad has its mode's place among these
REORDERS = frozenset([ShapeOp.PERMUTE, ShapeOp.TRANSPOSE, ShapeOp.UNFOLD, ShapeOp.DIAGONAL])
VIEWS = RESHAPES | PARTS | REMAPS | REORDERS | {ShapeOp.EXPAND}
IOTAS = frozenset([ShapeOp.INDEX, ShapeOp.POSITION])

Operand = int | Node | DtypeRule | Indexing | Windowing  # an int is a slot, and a Node is a number


@dataclass(frozen=True)
class ShapeValue:
    op: ShapeOp
    operands: tuple[Operand, ...]

    def slot(self, at: int) -> int:
        operand = self.operands[at]
        assert isinstance(operand, int)
        return operand

    @property
    def parent(self) -> int:
        return self.slot(0)


@dataclass
class Slots:
    """One operator's."""

    # For an argument, those whose shapes it is known to broadcast to.
    fits_into: Mapping[int, frozenset[int]] = field(default_factory=dict)
    # Reductions that lack only leading dimensions, which broadcasting puts back.
    leading_drops: set[int] = field(default_factory=set)
    _numbers: dict[ShapeValue, int] = field(default_factory=dict)
    _values: list[ShapeValue] = field(default_factory=list)
    _asked: dict[int, None] = field(default_factory=dict)

    def add(self, op: ShapeOp, *operands: Operand) -> int:
        value = ShapeValue(op, operands)
        if value not in self._numbers:
            self._numbers[value] = FIRST_SLOT + len(self._values)
            self._values.append(value)
        self._asked.setdefault(self._numbers[value])
        return self._numbers[value]

    def take_asked(self) -> tuple[int, ...]:
        """Those that were asked for since the last time."""
        asked, self._asked = tuple(self._asked), {}
        return asked

    def __getitem__(self, slot: int) -> ShapeValue:
        assert slot >= FIRST_SLOT
        return self._values[slot - FIRST_SLOT]

    def op(self, slot: int) -> ShapeOp | None:
        """None for an argument."""
        return self[slot].op if slot >= FIRST_SLOT else None

    @property
    def has_lookup(self) -> bool:
        return any(value.op is ShapeOp.LOOKUP for value in self._values)

    def root(self, slot: int) -> int:
        """What a view is a view of."""
        while self.op(slot) in VIEWS:
            slot = self[slot].parent
        return slot

    def owner(self, slot: int) -> int:
        """Its root or, behind a lookup, the table."""
        root = self.root(slot)
        return self.root(self[root].parent) if self.op(root) is ShapeOp.LOOKUP else root

    def has_strides(self, slot: int) -> bool:
        """Whether it is a plain view of memory, which ATen could copy and a kernel can read as reduced."""
        return self.op(self.root(slot)) not in (*IOTAS, ShapeOp.LOOKUP)

    def indexing(self, slot: int) -> Indexing | None:
        """Of the lookup that it is a view of, if there is one."""
        if self.op(root := self.root(slot)) is not ShapeOp.LOOKUP:
            return None
        indexing = self[root].operands[-1]
        assert isinstance(indexing, Indexing)
        return indexing

    def has_gaps(self, slot: int) -> bool:
        """Whether its dimensions may not merge, even where its root is contiguous."""
        if self.op(slot) in (*RESHAPES, ShapeOp.EXPAND):
            return self.has_gaps(self[slot].parent)
        return self.op(slot) in (*VIEWS, ShapeOp.LOOKUP)

    def steps(self, slot: int) -> Iterator[ShapeOp]:
        """The views on the way to it, with those of a lookup's table and indices."""
        if (op := self.op(slot)) is ShapeOp.LOOKUP:
            yield from self.steps(self[slot].slot(1))
        if op and op in (*VIEWS, ShapeOp.LOOKUP, ShapeOp.GRADIENT):
            yield from (op, *self.steps(self[slot].parent))

    def storages(self, slot: int) -> Iterator[int]:
        """The arguments and buffers that reading a view touches."""
        root = self.root(slot)
        if self.op(root) is ShapeOp.LOOKUP:
            yield from (*self.storages(self[root].slot(0)), *self.storages(self[root].slot(1)))
        elif self.op(root) not in IOTAS:
            yield root

    def index_storages(self, slot: int) -> Iterator[int]:
        """Those that finding a view's elements touches."""
        if self.op(root := self.root(slot)) is ShapeOp.LOOKUP:
            yield from self.storages(self[root].slot(1))

    def sources(self, shapes: Iterable[int]) -> frozenset[int]:
        """The fewest slots that are known to broadcast to the same shape as these."""
        found: set[int] = set()
        for slot in shapes:
            is_broadcast = self.op(slot) is ShapeOp.BROADCAST
            found |= {o for o in self[slot].operands if isinstance(o, int)} if is_broadcast else {slot}
        for slot in sorted(found, reverse=True):
            others = found - {slot}
            kept = self[slot].parent if slot in self.leading_drops else slot
            is_reduced = self.op(kept) is ShapeOp.REDUCED and self.sources([self[kept].parent]) <= others
            if is_reduced or others & self.fits_into.get(slot, frozenset()):
                found = others
        return frozenset(found)

    def shape(self, shapes: Iterable[int]) -> int:
        sources = sorted(self.sources(shapes))
        return sources[0] if len(sources) == 1 else self.add(ShapeOp.BROADCAST, *sources)
