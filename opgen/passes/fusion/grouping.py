"""Gathering writes into stages, in an order in which each finds its inputs ready."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace

from opgen.dtypes import Category
from opgen.graphs import in_dependency_order
from opgen.ir.graph import Node, Role, Update
from opgen.ir.slots import Indexing, Slots
from opgen.ir.stages import Leaf, Output, Part, Stage, Write
from opgen.passes.fusion.dimensions import dimensions
from opgen.passes.fusion.rewriting import everywhere, rebuilt, transformed


def leaves_read(values: Iterable[Node]) -> list[Leaf]:
    nodes = in_dependency_order(values, lambda node: node.inputs)
    return list(dict.fromkeys(node.detail for node in nodes if node.role is Role.TENSOR))


def storages_read(slots: Slots, values: Iterable[Node]) -> set[int]:
    return {storage for leaf in leaves_read(values) for storage in slots.storages(leaf.slot)}


def _needed_by(slots: Slots, write: Write) -> set[int]:
    return {*storages_read(slots, [write.value]), *slots.index_storages(write.slot)}


def storages_used(slots: Slots, stages: Iterable[Stage]) -> set[int]:
    """Accumulating onto rows that were looked up needs the indices again."""
    used: set[int] = set()
    for stage in stages:
        used.update(*(slots.storages(leaf.slot) for leaf in stage.inputs))
        used.update(*(slots.index_storages(output.slot) for output in stage.outputs))
    return used


def needed_for(slots: Slots, writes: Sequence[Write], storages: Iterable[int]) -> list[Write]:
    """Those that these storages depend on. A write comes after all that it reads."""
    wanted, needed = set(storages), []
    for write in reversed(writes):
        if write.accumulates or slots.owner(write.slot) in wanted:
            needed.append(write)
            wanted |= _needed_by(slots, write)
    return needed[::-1]


def _all_needed_by(slots: Slots, write: Write) -> set[int]:
    """With what only its gradient reaches."""
    leaves = everywhere([write.value], Role.TENSOR)
    return _needed_by(slots, write).union(*(slots.storages(leaf.detail.slot) for leaf in leaves))


def _levels(slots: Slots, writes: Sequence[Write], for_gradients: bool) -> Iterator[int]:
    """For each write, the first stage that can make it. An update waits for all who use what it replaces."""
    ready: dict[int, int] = defaultdict(int)  # by storage, the first level that can read it
    free: dict[int, int] = defaultdict(int)  # ... and that can write over it
    copied: dict[int, list[int]] = defaultdict(list)  # the arguments that it may be in the place of
    earliest: dict[Update | None, int] = {None: 0}
    for write in writes:
        owner, read = slots.owner(write.slot), (_all_needed_by if for_gradients else _needed_by)(slots, write)
        if write.update not in earliest:
            earliest[write.update] = max(ready[owner], *(free[each] for each in (owner, *copied[owner])))
        level = max([earliest[write.update], *(ready[storage] for storage in read)])
        if not write.accumulates:
            ready[owner] = max(ready[owner], level + 1)
        if (leaf := copied_leaf(write.value)) and write.slot == owner:
            copied[owner].append(leaf.slot)
        for storage in read:
            free[storage] = max(free[storage], level + 1)
        yield level


def _kind(slots: Slots, write: Write, updated: Container[int]) -> object:
    """Only writes of one kind can share a stage."""
    if write.shared:
        return write
    if write.sort:
        return write.sort
    if slots.indexing(write.slot) is Indexing.FIRST_ROWS:  # a launch obeys one count of rows
        return slots[slots.root(write.slot)].operands[1]
    # In place, the host skips the copy that comes before an update.
    return "copy" if write.slot in updated and copied_leaf(write.value) else None


def _counts_over(slots: Slots, write: Write, shape: frozenset[int]) -> bool:
    """Whether it is made of positions alone, in this shape. A kernel that sorts can then make it too."""
    is_plain = slots.has_strides(write.slot) and not write.update and not write.accumulates
    has_shape = slots.sources(write.value.tensors) == slots.sources(shape)
    return is_plain and has_shape and not storages_read(slots, [write.value])


def grouped(slots: Slots, writes: Sequence[Write], for_gradients: bool = False) -> list[list[Write]]:
    """Writes share a stage if they are ready together, and reduce over the same dimensions or none."""
    groups: dict[tuple[int, object, object], list[Write]] = defaultdict(list)
    updated = {slots.owner(write.slot) for write in writes if write.update}
    for write, level in zip(writes, _levels(slots, writes, for_gradients), strict=True):
        dims = None if write.sort else write.reduced and dimensions(slots, write.reduced)
        groups[level, _kind(slots, write, updated), dims].append(write)
    for level, kind, dims in [key for key in groups if key[2]]:
        own, plain = groups[level, kind, dims], groups[level, kind, None]
        read = set(leaves_read(write.value for write in own))
        own += [write for write in plain if read.intersection(leaves_read([write.value]))]
        groups[level, kind, None] = [write for write in plain if write not in own]
    for (level, kind, _), own in list(groups.items()):
        if isinstance(kind, Node) and own[0].sort:
            plain, sorting = groups[level, None, None], own[0]
            counted = [write for write in plain if _counts_over(slots, write, kind.tensors)]
            own += [
                replace(write, domain=sorting.domain, reduced=sorting.reduced, sort=kind) for write in counted
            ]
            groups[level, None, None] = [write for write in plain if write not in counted]
    return [group for _, group in sorted(groups.items(), key=lambda item: item[0][0]) if group]


def copied_leaf(value: Node) -> Leaf | None:
    """The one that the value equals, if that turns out to be a float."""
    copied_to = set()
    while value.role in (Role.PROMOTE, Role.COPY):
        copied_to |= {value.dtype.base} if value.role is Role.COPY else set()
        (value,) = value.operands
    return value.detail if value.role is Role.TENSOR and copied_to <= {value.dtype.base} else None


def _keeps_dtype(value: Node) -> bool:
    while value.role in (Role.PROMOTE, Role.COPY) and value.dtype.base is value.operands[0].dtype.base:
        (value,) = value.operands
    return value.role is Role.TENSOR


def numbered(
    slots: Slots, writes: Sequence[Write], parts: Sequence[Part], seeds: Sequence[Leaf] = ()
) -> Stage:
    values = [write.value for write in writes]
    inputs = list(dict.fromkeys([*seeds, *leaves_read(values)]))
    place = {leaf: at for at, leaf in enumerate(inputs)}

    def renumbered(node: Node) -> Node:
        if node.role is Role.DEFINED:
            return node.operands[-1]
        return rebuilt(node, (), detail=place.get(node.detail, -1)) if node.role is Role.TENSOR else node

    outputs = []
    for write in writes:
        reads = tuple(sorted(place[leaf] for leaf in leaves_read([write.value])))
        copied = None if write.accumulates else copied_leaf(write.value)
        is_verbatim = _keeps_dtype(write.value) and write.value.dtype.lowest is not Category.FLOAT
        copy = (place[copied], is_verbatim) if copied else ()
        output = Output(write.slot, write.is_reduced, write.accumulates, reads, *copy)
        outputs.append(replace(output, is_zeros=True) if write.starts_scatter else output)
    results = tuple(transformed(values, renumbered))
    sort = writes[0].sort.detail if writes[0].sort else None
    causes = tuple(dict.fromkeys(write.cause for write in writes if write.cause))
    return Stage(tuple(inputs), tuple(outputs), tuple(parts), results, writes[0].shared, sort, causes)


def forward_stages(slots: Slots, groups: Iterable[Sequence[Write]]) -> list[Stage]:
    return [
        numbered(slots, group, [Part(write.domain, write.reduced, (at,)) for at, write in enumerate(group)])
        for group in groups
    ]
