"""Giving each sort a kernel: the operator's own, with the work before and after it, or the shared one.

The operator's own sorts rows that surely fit UB, with Sort32 and MrgSort. For longer rows and gradients, one
launch stores the keys. The shared kernel sorts runs of up to 4,096 and merges four into one at each launch,
and a gather takes the values. That gather is over half of a long sort, and every reader repeats it.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

from opgen.dtypes import Category
from opgen.frontend.lookups import INDEX_DTYPES
from opgen.frontend.sorts import key_digits
from opgen.graphs import in_dependency_order
from opgen.ir import graph
from opgen.ir.graph import Node, Role, StoreMode
from opgen.ir.operator import Operator
from opgen.ir.slots import IOTAS, Indexing, ShapeOp
from opgen.ir.stages import Leaf, SharedKernel, Write
from opgen.passes.fusion.builder import ScheduleBuilder
from opgen.passes.fusion.dimensions import assume_same_dims
from opgen.passes.fusion.fusion import fuse
from opgen.passes.fusion.rewriting import SORTS, everywhere, rebuilt, surface, transformed, with_ends


def _sort_of(end: Node) -> Node:
    return end if end.role is Role.SORT else end.operands[-1]


def _listed_dim(builder: ScheduleBuilder, reduced: int) -> Node | None:
    """If a reduction is written with just one."""
    dims = builder.slots[reduced].slot(1)
    items = builder.slots[dims].operands if builder.slots.op(dims) is ShapeOp.LIST else ()
    return items[0] if len(items) == 1 and isinstance(items[0], Node) else None


def _assume_along(builder: ScheduleBuilder, reduced: int, sort: Node) -> bool:
    """That a reduction of the same rows runs along the sorted dimension."""
    own = builder.slots[sort.detail].parent
    if assume_same_dims(builder, reduced, own):
        return True
    dims = [_listed_dim(builder, each) for each in (reduced, own)]
    is_open = all(dims) and any(dim and dim.constant is None for dim in dims)
    return is_open and builder.assume(graph.same_shape(reduced, own))


def _key_shape(sort: Node) -> frozenset[int]:
    return sort.operands[0].tensors


def _indexing_sort(builder: ScheduleBuilder, lookup: int, table: Node, index: Node) -> Node | None:
    """If the index is a sort's own positions, along its dimension, into a value of its key's shape."""
    slots, (shape, _, dim, indexing), sort = builder.slots, builder.slots[lookup].operands, index
    while sort.role in (Role.CAST, Role.PROMOTE) and sort.dtype.possible <= INDEX_DTYPES:
        sort = sort.operands[0]
    if indexing is not Indexing.ALONG or sort.role is not Role.SORT or sort.tensors != index.tensors:
        return None
    assert isinstance(shape, int) and isinstance(dim, Node)
    dims = slots.add(ShapeOp.LIST, builder.known.from_the_end(dim, shape))
    along = slots.add(ShapeOp.REDUCED, shape, dims, graph.constant(True))
    fits = _assume_along(builder, along, sort) and builder.assume_same(table.tensors, _key_shape(sort))
    return sort if fits else None


def _unscattered(builder: ScheduleBuilder, node: Node) -> Node:
    """A scatter by all of a sort's positions is a gather by their own order, which is much quicker."""
    if node.role is not Role.UPDATE or node.detail.mode is not StoreMode.SET or not node.operands[2:]:
        return node
    (base, values, index), (lookup, *further) = node.operands, node.detail.steps
    is_whole = builder.are_same(values.tensors, index.tensors) and not values.on_host
    keeps_all = all(sort.tensors == _key_shape(sort) for sort in surface(index, Role.SORT))
    if further or not (is_whole and keeps_all) or not (sort := _indexing_sort(builder, lookup, base, index)):
        return node
    inverse = rebuilt(sort, key_digits(sort, graph.constant(-1.0)))
    return graph.shaped(Role.LOOKUP, lookup, (values, inverse), node.typed)


def with_payloads(builder: ScheduleBuilder, operator: Operator, roots: Sequence[Node]) -> list[Node]:
    """Where sorts are fused, a gather by a sort's positions is taken in UB. A float has only two digits."""
    if not everywhere(roots, Role.SORT):
        return list(roots)
    if builder.is_guarded and not operator.is_backward:
        roots = transformed(roots, partial(_unscattered, builder))
    lookups = everywhere(roots, Role.LOOKUP) if builder.fuses_sorts else []
    payloads = {n: sort for n in lookups if (sort := _indexing_sort(builder, n.detail, *n.operands))}

    def operands(node: Node) -> tuple[Node, ...]:
        if node in payloads:
            return node.operands[0], payloads[node]
        if node.role is Role.SORT and (key := node.operands[0].operands[0].dtype).highest is Category.FLOAT:
            return node.operands[: 2 if key.arguments & operator.float_tensors else None]
        return () if node.on_host else node.operands

    new: dict[Node, Node] = {}
    for node in in_dependency_order(roots, operands):
        own = [new[operand] for operand in operands(node)]
        if node in payloads:
            new[node] = graph.shaped(Role.SORTED, None, own, node.typed)
        else:
            new[node] = node if node.on_host else rebuilt(node, own)
    return [new[root] for root in roots]


class SortPlacer:
    """`stored` gives a leaf for any value, and `write` writes one to a view."""

    def __init__(
        self, builder: ScheduleBuilder, stored: Callable[[Node], Node], write: Callable[[Node, int], None]
    ) -> None:
        self._builder, self._slots, self._stored, self._write = builder, builder.slots, stored, write
        self._temporaries = 0
        self._shared: dict[Node, Node] = {}

    def placed(self, node: Node) -> Node:
        """Of a SORT or a SORTED, whose operands have no views left but those that cannot sink."""
        if node.role is Role.SORTED:
            payload, sort = node.operands
            return rebuilt(node, (self._before(payload, sort), sort))
        if not self._builder.fuses_sorts:
            return self._shared.get(node) or self._shared.setdefault(node, self._by_shared_kernel(node))
        reduced, _, count = self._slots[node.detail].operands
        assert isinstance(reduced, int) and isinstance(count, Node)
        # Otherwise the kernel would have no columns to run along, or none to keep.
        for size, least in ((graph.reduced_count(reduced), 2), (count, 1)):
            if (holds := graph.on_host("ge", size, graph.constant(least))).constant is not True:
                self._builder.conditions.setdefault(holds)
        return rebuilt(node, (self._before(digit, node) for digit in node.operands))

    # The shared kernel

    def _in_rows(self, sort: Node, like: Node) -> Node:
        """A leaf for a new temporary, in which the sorted dimension is innermost."""
        slots, dim = self._slots, _listed_dim(self._builder, self._slots[sort.detail].parent)
        assert dim
        self._temporaries += 1

        def swapped(slot: int) -> int:
            return slot if dim.constant == -1 else slots.add(ShapeOp.TRANSPOSE, slot, dim, graph.constant(-1))

        serial = graph.constant(-self._temporaries)
        slot = slots.add(ShapeOp.TEMPORARY, swapped(slots.shape(like.tensors)), like.dtype, serial)
        return graph.shaped(Role.TENSOR, Leaf(swapped(slot)), (), like.typed)

    def _by_shared_kernel(self, sort: Node) -> Node:
        leaves = [self._in_rows(sort, digit) for digit in sort.operands]
        for digit, leaf in zip(sort.operands, leaves, strict=True):
            self._write(digit, leaf.detail.slot)
        node, positions = rebuilt(sort, map(_preceding, leaves)), self._in_rows(sort, sort)
        write = Write(node, positions.detail.slot, 0, shared=SharedKernel("sort", "LaunchSort"))
        self._builder.add(self._sorting(write, node))
        return positions

    # The operator's own kernel

    def _sorting(self, write: Write, sort: Node) -> Write:
        return replace(write, domain=sort.detail, reduced=self._slots[sort.detail].parent, sort=sort)

    def _has_rows(self, leaf: Node) -> bool:
        """The rows of a lookup may run along another dimension than the sort's."""
        slot = leaf.detail.slot
        return self._slots.has_strides(slot) or self._slots.op(self._slots.root(slot)) in IOTAS

    def _before(self, value: Node, sort: Node) -> Node:
        """Reductions along the key's rows stay, and all else that is not pointwise is stored."""
        slots, shape = self._slots, _key_shape(sort)

        def joins(reduction: Node) -> bool:
            own = frozenset([slots[reduction.detail.slot].parent])
            return (
                bool(slots.sources(own) & slots.sources(shape))
                and _assume_along(self._builder, reduction.detail.slot, sort)
                and self._builder.assume_same(own, shape)
            )

        @cache
        def place(end: Node) -> Node:
            if end.role is Role.REDUCE and joins(end):
                return rebuilt(end, (with_ends(operand, place) for operand in end.operands))
            leaf = end if end.role is Role.TENSOR else self._stored(end)
            if leaf.role is not Role.TENSOR:  # a view of a pointwise function of what is stored
                return with_ends(leaf, place)
            return _preceding(leaf if self._has_rows(leaf) else self._stored(leaf))

        return with_ends(value, place)

    def _can_follow(self, write: Write, ends: list[Node]) -> Node | None:
        """The sort whose kernel can do this write, if there is one."""
        slots, sorts = self._slots, {_sort_of(end) for end in ends if end.role in SORTS}
        if len(sorts) != 1 or not slots.has_strides(write.slot):
            return None
        if not all(self._has_rows(end) for end in ends if end.role is Role.TENSOR):
            return None
        (sort,) = sorts
        domain = frozenset([write.domain]) if write.is_reduced else write.value.tensors
        # Beside the key's own shape, as in x >= x.kthvalue(k, -1, True).values, what is kept is broadcast.
        keeps_all = sort.tensors == _key_shape(sort)
        is_broadcast = not keeps_all and slots.sources(_key_shape(sort)) & slots.sources(domain)
        if is_broadcast or (write.is_reduced and surface(write.value, *SORTS)):
            return None
        is_along = write.reduced is None or _assume_along(self._builder, write.reduced, sort)
        return sort if is_along and self._builder.assume_same(domain, sort.tensors) else None

    def fused(self, value: Node, slot: int) -> Write:
        """As `fuse`, for a value that may follow from sorts."""
        write = fuse(self._builder, value, slot, self._stored)
        if not everywhere([write.value], Role.SORT):
            return write
        if sort := self._can_follow(write, _ends_after_sorts(write.value)):
            return self._sorting(write, sort)
        if value.role in SORTS and self._slots.has_strides(slot):
            return self._sorting(write, _sort_of(value))

        @cache
        def without_sorts(end: Node) -> Node:
            if end.role is Role.REDUCE:
                return rebuilt(end, (with_ends(operand, without_sorts) for operand in end.operands))
            return self._stored(end) if end.role in SORTS else end

        return fuse(self._builder, with_ends(value, without_sorts), slot, self._stored)


def _preceding(leaf: Node) -> Node:
    return rebuilt(leaf, (), detail=replace(leaf.detail, precedes_sort=True))


def _ends_after_sorts(value: Node) -> list[Node]:
    def operands(node: Node) -> tuple[Node, ...]:
        return () if node.on_host or node.role in SORTS else node.inputs

    return [node for node in in_dependency_order([value], operands) if node.role in (Role.TENSOR, *SORTS)]
