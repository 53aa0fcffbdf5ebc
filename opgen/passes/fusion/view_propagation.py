"""Taking the views out of a graph, so that each costs no copy.

A view of a pointwise function is that function of views, so most sink to the tensors that are read. A cat, or
a reshape that cannot sink, rises instead: its inverse is applied to the whole value and to where that is
written. What can do neither is stored in a temporary tensor by an earlier kernel.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import count

from opgen.dtypes import Category
from opgen.frontend import views
from opgen.frontend.library import library
from opgen.ir import graph
from opgen.ir.dtype_rules import Typed
from opgen.ir.graph import FIRST_SLOT, Node, Role, StoreMode, Update
from opgen.ir.slots import REMAPS, RESHAPES, SPLITS, Indexing, ShapeOp, ShapeValue
from opgen.ir.stages import Cause, Leaf, SharedKernel, Write
from opgen.passes.fusion.builder import ScheduleBuilder
from opgen.passes.fusion.contractions import is_contraction
from opgen.passes.fusion.cuts import Cut, as_interleaving, assume_exact, joined_dim, likely_cuts
from opgen.passes.fusion.dimensions import DROPS, dimensions, restored_drops, with_kept_dims
from opgen.passes.fusion.grouping import copied_leaf, storages_read
from opgen.passes.fusion.pooling import windows_in_results, windows_write
from opgen.passes.fusion.rewriting import SORTS, everywhere, rebuilt, surface, transformed, with_ends
from opgen.passes.fusion.shared_values import stored_for_gradient
from opgen.passes.fusion.sorts import SortPlacer
from opgen.passes.fusion.viewed_reductions import ViewedReductions
from opgen.passes.fusion.windows import with_interior_apart

_OBSTACLES = (Role.VIEW, Role.CAT)
# Each view of a sum of views doubles them, so a short formula can ask for more than memory holds.
MAX_APPLIED_VIEWS = 5000


class TooManyViews(Exception):
    pass


def _leaf(slot: int, like: Node, shape: frozenset[int] | None = None) -> Node:
    return graph.shaped(Role.TENSOR, Leaf(slot), (), Typed(like.dtype, shape or like.tensors))


def _zero_or_one(value: Node) -> int | None:
    """The constants that every dtype holds."""
    while value.role in (Role.COPY, Role.CAST, Role.PROMOTE):
        (value,) = value.operands
    return {"0": 0, "0.0": 0, "False": 0, "1": 1, "1.0": 1, "True": 1}.get(str(value.constant))  # not -0.0


class ViewPropagator:
    def __init__(self, builder: ScheduleBuilder, homes: Mapping[Update, int | Update] | None = None) -> None:
        """`homes` is as shared_tensors gives it."""
        self._builder, self._slots, self._homes = builder, builder.slots, homes or {}
        self._stored: dict[Node, Node] = {}
        self._expanded: dict[Node, tuple[ShapeValue, Node]] = {}  # what each sunk broadcast was made from
        self._runs: dict[Update, int] = {}  # the temporary of each run of updates
        self._applied_views, self._temporaries = count(1), count()
        self._sorts = SortPlacer(builder, self._store, partial(self._write, accumulates=False))
        self._reader: Node | None = None  # the node that is being sunk
        self._origins: dict[
            int, list[Node]
        ] = {}  # the leaves of the temporaries that stand for shared values
        self._cuts: dict[ShapeValue, Cut] = {}
        self._cut_values: dict[Node, Cut] = {}  # once sunk
        self._reductions = ViewedReductions(builder, self._cuts, self._applied)

    def write(self, values: list[Node], slots: list[int], accumulates: bool = False) -> None:
        builder, causes = self._builder, [Cause(value) for value in values]
        if builder.is_guarded and not builder.is_backward:
            values = [with_interior_apart(builder, value) for value in values]
        if builder.is_guarded:
            self._cuts |= likely_cuts(builder.known, values)
        if any(cut.is_interleaved for cut in self._cuts.values()):
            values = transformed(values, partial(as_interleaving, builder.known))
        shared = stored_for_gradient(builder.known, values) if builder.is_backward and not accumulates else ()
        direct = {} if accumulates else windows_in_results(values, slots)
        values = [direct.get(slot, value) for value, slot in zip(values, slots, strict=True)]
        then: dict[Node, Callable[[Node], Node]] = dict.fromkeys(shared, self._store_shared)
        then |= dict.fromkeys(everywhere(values, Role.WINDOWS), self._windows)
        then |= {node: partial(self._windows, place=slot) for slot, node in direct.items()}
        sunk = transformed(values, self._sunk, then)
        self._reader = None
        for value, slot, cause in zip(sunk, slots, causes, strict=True):
            with builder.because(cause):
                self._write(value, slot, accumulates)

    # Sinking

    def _sunk(self, node: Node) -> Node:
        """Its operands are sunk already."""
        self._reader = node
        match node.role:
            case Role.TENSOR:
                return _leaf(node.detail, node)
            case Role.VIEW:
                return self._view(node)
            case Role.LOOKUP:
                operands = *map(self._in_memory, node.operands), *self._slots[node.detail].operands[2:]
                return _leaf(self._slots.add(ShapeOp.LOOKUP, *operands), node)
            case Role.UPDATE:
                with self._builder.because(Cause(node)):
                    return self._update(node)
            case Role.SORT | Role.SORTED:
                with self._builder.because(Cause(node)):
                    return self._sorts.placed(node)
            case Role.REDUCE:
                reduced = rebuilt(node, map(self._without_obstacles, node.operands))
                return self._store(reduced) if is_contraction(reduced) else reduced
            case Role.DEFINED if node.detail is library()["_tabulated"]:
                return self.in_memory(node.operands[0])
        return node

    def _windows(self, node: Node, place: int | None = None) -> Node:
        place = place or self._temporary(node)
        write = windows_write(self._slots, node, place, self.in_memory)
        with self._builder.because(Cause(node)):
            self._builder.add(write)
        return _leaf(place, node)

    def in_memory(self, value: Node) -> Node:
        """As a view of an argument or of a temporary. A broadcast is not stored."""
        if value.role is Role.TENSOR and self._slots.has_strides(value.detail.slot):
            return value
        if value in self._expanded:
            step, inner = self._expanded[value]
            return self._applied(step, self.in_memory(inner), value.tensors)
        return self._store(value)

    def _in_memory(self, value: Node) -> int:
        return int(self.in_memory(value).detail.slot)

    def _view(self, node: Node) -> Node:
        step, value = self._slots[node.detail], with_kept_dims(self._slots, node.operands[0])
        if step.op is ShapeOp.PAD and getattr(step.operands[2], "constant", None) in (0, None):
            value = self.in_memory(value)  # a function of its margins would not be the fill
        if step.op not in RESHAPES:
            if step in self._cuts:
                self._cut_values[value] = self._cuts[step]
            viewed = self._applied(step, value, node.tensors)
            if step.op is ShapeOp.EXPAND and viewed is not value:
                self._expanded[viewed] = step, value
            return viewed
        inner, drops = restored_drops(self._builder, node)
        if drops:
            kept = drops[0].operands[0].tensors
            inverse = ShapeValue(ShapeOp.SPLIT_DIMS, tuple(map(self._slots.shape, (inner.tensors, kept))))
            return self._applied(inverse, inner, kept, self._inverses(drops))
        leaves = surface(value, Role.TENSOR)
        is_plain = all(
            self._builder.are_same(n.tensors, value.tensors) and self._slots.has_strides(n.detail.slot)
            for n in leaves
        )
        if surface(value, Role.REDUCE, *SORTS, *_OBSTACLES) or not (step.op in SPLITS or is_plain):
            return node
        return self._applied(step, value, node.tensors)

    @staticmethod
    def _inverses(reshapes: list[Node]) -> dict[Node, Node]:
        return {reshape: reshape.operands[0] for reshape in reshapes}

    def _applied(
        self, step: ShapeValue, value: Node, shape: frozenset[int], known: dict[Node, Node] | None = None
    ) -> Node:
        """The view of a value, given what it makes of some of the obstacles."""

        def viewed(end: Node) -> Node:
            if next(self._applied_views) > MAX_APPLIED_VIEWS:
                raise TooManyViews
            if known and end in known:
                return known[end]
            if end.role is Role.REDUCE and (reduction := self._reductions.viewed(step, end)):
                return reduction
            if end.role is not Role.TENSOR or (
                step.op in RESHAPES - SPLITS | REMAPS and not self._slots.has_strides(end.detail.slot)
            ):
                end = self._store(end)
            slot = end.detail.slot
            if slot != step.parent:
                slot = self._slots.add(ShapeOp.EXPAND, slot, step.parent)
            return _leaf(self._slots.add(step.op, slot, *step.operands[1:]), end, shape)

        return with_ends(value, viewed, shape)

    # Storing

    def _store(self, value: Node, view: Node | None = None) -> Node:
        """`view` is the reshape for whose sake its operand is stored."""
        if value not in self._stored:
            if value.role is Role.VIEW:
                operand = self._store(value.operands[0], view or value)
                self._stored[value] = self._applied(self._slots[value.detail], operand, value.tensors)
            else:
                self._stored[value] = _leaf(slot := self._temporary(value), value)
                with self._builder.because(Cause(view or value, is_stored=True, reader=self._reader)):
                    self._write(value, slot, accumulates=False)
        return self._stored[value]

    def _store_shared(self, value: Node) -> Node:
        stored = self._store(value)
        for leaf in surface(stored, Role.TENSOR):
            self._origins.setdefault(self._slots.owner(leaf.detail.slot), everywhere([value], Role.TENSOR))
        return stored

    def _temporary(self, like: Node) -> int:
        serial = graph.constant(next(self._temporaries))
        return self._slots.add(ShapeOp.TEMPORARY, self._slots.shape(like.tensors), like.dtype, serial)

    def _without_obstacles(self, value: Node) -> Node:
        kept = with_kept_dims(self._slots, value)
        return with_ends(kept, lambda end: self._store(end) if end.role in _OBSTACLES else end)

    # Updating

    def _update(self, node: Node) -> Node:
        """The tensor goes to its place, unless it is there, and then the values go to their part of that."""
        (base, values, *indices), slots = node.operands, self._slots
        home = self._homes.get(node.detail, node.detail)
        if isinstance(home, Update):
            home = self._runs[home] = self._runs.get(home) or self._temporary(node)
        first = len(self._builder.writes)
        self._write(base, home, accumulates=False)
        starts = slice(first, len(self._builder.writes))
        # Another core may have written what this one has still to read. The host can tell for plain views.
        written = {home, *(storages_read(slots, [base]) if indices else ())}

        def apart(value: Node) -> Node:
            return self._store(value) if written & storages_read(slots, [value]) else value

        target = home
        for step in map(slots.__getitem__, node.detail.steps):
            own = [self._in_memory(apart(*indices))] if step.op is ShapeOp.LOOKUP else []
            target = slots.add(step.op, target, *own, *step.operands[1 + len(own) :])
        indexing, mode = slots.indexing(target), node.detail.mode
        if indexing is not Indexing.FIRST_ROWS or home in storages_read(slots, [values]):
            values = apart(values)
        if mode is StoreMode.SET and indexing is not Indexing.ALONG:
            whole = Typed(values.dtype, frozenset(node.detail.steps[-1:]))
            self._write(graph.converted(Role.COPY, values, whole), target, False, node.detail)
        else:
            if _zero_or_one(base) == 0:
                writes = self._builder.writes
                writes[starts] = [replace(write, starts_scatter=True) for write in writes[starts]]
            number = _zero_or_one(values)
            given = f"opgen::StoreMode::{mode.value}" + (f", {number}" if number else "")
            stored = self.in_memory(values) if number is None else values
            shared = SharedKernel("scatter", f"LaunchScatter<{given}>")
            self._builder.add(Write(stored, target, target, update=node.detail, shared=shared))
        return _leaf(home, node)

    def _can_store(self, write: Write) -> bool:
        """Rows that are picked are stored whole, and a reduction must not run over those that are skipped."""
        indexing = self._slots.indexing(write.slot)
        if indexing is not Indexing.FIRST_ROWS:
            return indexing is None or not write.is_reduced
        if write.reduced is not None and self._builder.is_guarded:
            rows = (
                views.size(at, graph.constant(0)) for at in (write.reduced, self._slots[write.reduced].parent)
            )
            self._builder.conditions.setdefault(graph.on_host("eq", *rows))
        return write.reduced is None or self._builder.is_guarded

    # Rising

    def _write(self, value: Node, slot: int, accumulates: bool, update: Update | None = None) -> None:
        if copied_leaf(value) == Leaf(slot) and not accumulates:  # an update has left it there
            return
        if self._slots.op(self._slots.owner(slot)) is ShapeOp.TEMPORARY and value.role is Role.CAST:
            # A float is kept in float32, so a cast cannot leave its rounding to the store.
            value = graph.shaped(Role.PROMOTE, None, [value], value.typed)
        # The first dimension must then stay whole.
        is_bounded = self._slots.indexing(slot) is Indexing.FIRST_ROWS
        while rising := self._rising(value):
            reshape, inner = self._slots[rising[0].detail], rising[0].operands[0].tensors
            if is_bounded and reshape.op not in DROPS:
                break
            if rising[0].role is Role.CAT:
                self._write_pieces(value, slot, accumulates, update, rising)
                return
            if reshape.op in (ShapeOp.UNFLATTEN, ShapeOp.RESHAPE) and self._slots.has_gaps(slot):
                break  # the inverse merges dimensions
            op = ShapeOp.SPLIT_DIMS if reshape.op in (ShapeOp.FLATTEN, *DROPS) else ShapeOp.RESHAPE
            step = ShapeValue(op, (self._slots.shape(value.tensors), reshape.parent))
            value = self._applied(step, value, inner, self._inverses(rising))
            slot = self._slots.add(op, slot, reshape.parent)
        write = self._sorts.fused(self._without_obstacles(value), slot)
        if not self._can_store(write):
            write = Write(self._store(value), slot, slot)
        self._builder.add(replace(write, accumulates=accumulates, update=update))

    def _write_pieces(
        self, value: Node, slot: int, accumulates: bool, update: Update | None, cats: list[Node]
    ) -> None:
        for at, (step, shape) in enumerate(self._pieces(value, cats[0])):
            own = self._applied(step, value, shape, {cat: cat.operands[at] for cat in cats})
            self._write(own, self._slots.add(step.op, slot, *step.operands[1:]), accumulates, update)

    def _pieces(self, value: Node, cat: Node) -> Iterator[tuple[ShapeValue, frozenset[int]]]:
        """For each of a join's operands, the view that takes its part of the value, and that part's shape."""
        slots, (dim, is_interleaved) = self._slots, joined_dim(self._builder.known, cat)
        if cut := self._cut_beside(value, cat):
            yield from ((slots[piece], frozenset([piece])) for piece in cut.pieces)
            return
        whole, start, count = slots.shape(value.tensors), graph.constant(0), graph.constant(len(cat.operands))
        for at, piece in enumerate(cat.operands):
            if is_interleaved:
                yield (
                    ShapeValue(ShapeOp.SLICE, (whole, dim, graph.constant(at), views.END, count)),
                    piece.tensors,
                )
            else:
                length = views.size(slots.shape(piece.tensors), dim)
                yield ShapeValue(ShapeOp.NARROW, (whole, dim, start, length)), piece.tensors
                start = graph.on_host("add", start, length)

    def _cut_beside(self, value: Node, cat: Node) -> Cut | None:
        """That of x in x * cos + cat((-b, a)) * sin. With the same views, x is read and normalised once."""
        builder, joined = self._builder, joined_dim(self._builder.known, cat)
        for cut in filter(None, map(self._cut_values.get, surface(value, *Role))):
            if (cut.dim, cut.is_interleaved) == joined and len(cut.pieces) == len(cat.operands):
                wholes = (value.tensors, frozenset([cut.whole]))
                pairs = [wholes, *((piece.tensors, frozenset(cut.pieces[:1])) for piece in cat.operands)]
                fits = assume_exact(builder, cut) and all(builder.assume_same(*pair) for pair in pairs)
                return cut if fits else None
        return None

    def _rising(self, value: Node) -> list[Node]:
        """Obstacles that have the value's shape, and that one inverse removes."""
        obstacles = surface(value, *_OBSTACLES)
        sure = [node for node in obstacles if self._builder.are_same(node.tensors, value.tensors)]
        likely = [
            node for node in obstacles if self._builder.is_guarded and self._is_likely_whole(node, value)
        ]
        if not (first := next(iter(sure + likely), None)):
            return []
        return [
            node
            for node in dict.fromkeys([first, *sure, *likely])
            if self._are_alike(node, first)
            and self._builder.assume_same(node.tensors, value.tensors)
            and all(
                self._builder.assume_same(a.tensors, b.tensors)
                for a, b in zip(node.operands, first.operands, strict=True)
            )
        ]

    def _are_alike(self, node: Node, other: Node) -> bool:
        own, theirs = self._slots[node.detail], self._slots[other.detail]
        if (
            node.role is not other.role
            or own.op is not theirs.op
            or len(node.operands) != len(other.operands)
        ):
            return False
        if node.role is Role.CAT:
            return joined_dim(self._builder.known, node) == joined_dim(self._builder.known, other)
        if own.op is ShapeOp.DROP_REDUCED:
            dims = [dimensions(self._slots, step.slot(1)) for step in (own, theirs)]
            return dims[0] == dims[1] and own.operands[-1] is theirs.operands[-1]
        return own.operands[1:] == theirs.operands[1:]

    def _is_likely_whole(self, obstacle: Node, value: Node) -> bool:
        """A guess at whether it has the value's shape. A wrong one costs launches, and nothing else."""

        def arguments(leaves: list[Node]) -> set[int]:
            leaves = [
                n for leaf in leaves for n in self._origins.get(self._slots.owner(leaf.detail.slot), [leaf])
            ]
            floats = [leaf for leaf in leaves if leaf.dtype.highest is Category.FLOAT] or leaves
            return {at for leaf in floats for at in self._slots.storages(leaf.detail.slot) if at < FIRST_SLOT}

        own = arguments(everywhere([obstacle], Role.TENSOR))
        if self._slots[obstacle.detail].op in DROPS:  # not so in x - mean(x)
            return own.isdisjoint(arguments(surface(value, Role.TENSOR)))
        return min(arguments(everywhere([value], Role.TENSOR)), default=None) in own
