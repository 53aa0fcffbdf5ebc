"""Results that have nothing to do with each other, such as a query and a key, as stages of their own.

One kernel for both would hold the buffers and take the arguments of both. Apart, they may have one kernel
between them, and still share a launch: see opgen/schedule/joints.py.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

from opgen.frontend.known_sizes import KnownSizes
from opgen.ir import graph
from opgen.ir.slots import VIEWS, ShapeOp
from opgen.ir.stages import Write
from opgen.passes.fusion.grouping import leaves_read


def _is_likely_broadcast(known: KnownSizes, slot: int) -> bool:
    """As a weight or a table of angles is."""
    slots = known.slots
    while slots.op(slot) in VIEWS:
        target = known.sizes(slots[slot].slot(1)) if slots.op(slot) is ShapeOp.RESHAPE else None
        if slots.op(slot) is ShapeOp.UNSQUEEZE or graph.constant(1) in (target or ()):
            return True
        slot = slots[slot].parent
    sizes = known.sizes(slot)
    return sizes is not None and (len(sizes) == 1 or graph.constant(1) in sizes)


def _are_apart(known: KnownSizes, first: Sequence[Write], second: Sequence[Write]) -> bool:
    slots = known.slots
    own, other = (
        {leaf.slot for leaf in leaves_read(write.value for write in writes) if slots.has_strides(leaf.slot)}
        for writes in (first, second)
    )
    shapes = [slots[slots.owner(writes[0].slot)].parent for writes in (first, second)]
    return (
        bool(own - other and other - own)
        and all(_is_likely_broadcast(known, slot) for slot in own & other)
        and not known.settled(graph.same_shape(*shapes)).constant
    )


def separated(known: KnownSizes, group: Sequence[Write]) -> list[Sequence[Write]]:
    slots, by_tensor = known.slots, defaultdict(list)
    for write in group:
        if write.update or write.sort or not slots.has_strides(write.slot):
            return [group]
        by_tensor[slots.root(write.slot)].append(write)
    each: list[Sequence[Write]] = list(by_tensor.values())
    return each if all(_are_apart(known, *pair) for pair in combinations(each, 2)) else [group]
