"""Gathering writes into stages, in an order in which each finds its inputs ready."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from opgen.graphs import in_dependency_order
from opgen.ir.graph import Node, Role
from opgen.ir.slots import Slots
from opgen.ir.stages import Leaf, Output, Part, Stage, Write
from opgen.passes.fusion.fusion import dimensions
from opgen.passes.fusion.rewriting import rebuilt, transformed


def leaves_read(values: Iterable[Node]) -> list[Leaf]:
    nodes = in_dependency_order(values, lambda node: node.inputs)
    return list(dict.fromkeys(node.detail for node in nodes if node.role is Role.TENSOR))


def storages_read(slots: Slots, values: Iterable[Node]) -> set[int]:
    return {storage for leaf in leaves_read(values) for storage in slots.storages(leaf.slot)}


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
        if write.accumulates or slots.root(write.slot) in wanted:
            needed.append(write)
            wanted |= storages_read(slots, [write.value])
    return needed[::-1]


def grouped(slots: Slots, writes: Sequence[Write]) -> list[list[Write]]:
    """Writes share a stage if they are ready together, and reduce over the same dimensions or none."""
    ready: dict[int, int] = defaultdict(int)  # by temporary, the first level that can read it
    groups: dict[tuple[int, object], list[Write]] = defaultdict(list)
    for write in writes:
        level = max((ready[storage] for storage in storages_read(slots, [write.value])), default=0)
        if not write.accumulates:
            ready[slots.root(write.slot)] = max(ready[slots.root(write.slot)], level + 1)
        groups[level, write.reduced and dimensions(slots, write.reduced)].append(write)
    for level, dims in [key for key in groups if key[1]]:
        read = set(leaves_read(write.value for write in groups[level, dims]))
        plain = groups[level, None]
        groups[level, dims] += [write for write in plain if read.intersection(leaves_read([write.value]))]
        groups[level, None] = [write for write in plain if write not in groups[level, dims]]
    return [group for _, group in sorted(groups.items(), key=lambda item: item[0][0]) if group]


def _copied_leaf(value: Node) -> Leaf | None:
    """The one that the value equals, if that turns out to be a float."""
    copied_to = set()
    while value.role in (Role.PROMOTE, Role.COPY):
        copied_to |= {value.dtype.base} if value.role is Role.COPY else set()
        (value,) = value.operands
    return value.detail if value.role is Role.TENSOR and copied_to <= {value.dtype.base} else None


def numbered(writes: Sequence[Write], parts: Sequence[Part], seeds: Sequence[Leaf] = ()) -> Stage:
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
        copied = None if write.accumulates else _copied_leaf(write.value)
        outputs.append(
            Output(write.slot, write.is_reduced, write.accumulates, reads, place[copied] if copied else None)
        )
    return Stage(tuple(inputs), tuple(outputs), tuple(parts), tuple(transformed(values, renumbered)))


def forward_stages(slots: Slots, writes: Sequence[Write]) -> list[Stage]:
    return [
        numbered(group, [Part(write.domain, write.reduced, (at,)) for at, write in enumerate(group)])
        for group in grouped(slots, writes)
    ]
