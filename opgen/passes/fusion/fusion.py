"""Choosing the reductions that a value's own kernel does."""

from collections.abc import Callable
from dataclasses import replace

from opgen.ir.graph import FIRST_SLOT, Node, Role
from opgen.ir.stages import Leaf, Write
from opgen.passes.fusion.builder import ScheduleBuilder
from opgen.passes.fusion.dimensions import assume_same_dims
from opgen.passes.fusion.rewriting import SORTS, rebuilt, surface, with_ends


def _is_reduced(builder: ScheduleBuilder, value: Node, reductions: list[Node]) -> bool:
    """Tensors that join only afterwards, as in sum(x, -1, True) * b, are likely reduced too."""
    slots = builder.slots
    if any(reduction.is_scan for reduction in reductions):
        return False
    results = {reduction.detail.slot for reduction in reductions}
    if not (others := builder.sources(value.tensors) - results):
        return True
    reduced = builder.sources(slots[result].parent for result in results)
    are_arguments = all(leaf.detail.slot < FIRST_SLOT for leaf in surface(value, Role.TENSOR))
    return (
        are_arguments
        and not surface(value, *SORTS)
        and others.isdisjoint(reduced)
        and builder.assume_same(value.tensors, reductions[0].tensors)
    )


def _computes_scan(node: Node) -> bool:
    """One with a gradient only passes on a value that is computed without."""
    return node.is_scan and not node.detail.function.gradients


def _unconverted(value: Node) -> Node:
    return _unconverted(value.operands[0]) if value.role in (Role.PROMOTE, Role.COPY) else value


def fuse(builder: ScheduleBuilder, value: Node, slot: int, stored: Callable[[Node], Node]) -> Write:
    """Those over the same dimensions of the same shape stay. The others are `stored` by earlier kernels."""
    slots = builder.slots

    def operand_shape(reduction: Node) -> frozenset[int]:
        return frozenset([slots[reduction.detail.slot].parent])

    if not (reductions := surface(value, Role.REDUCE)):
        return Write(value, slot, slot)
    first = reductions[0]
    alike = [r for r in reductions if assume_same_dims(builder, r.detail.slot, first.detail.slot)]
    is_reduced = _is_reduced(builder, value, alike) and all(
        builder.assume_same(operand_shape(r), operand_shape(first)) for r in alike
    )
    domain = operand_shape(first) if is_reduced else value.tensors
    chosen: list[int] = []
    done: dict[Node, Node] = {}

    def joins(node: Node) -> bool:
        # A gradient scans in reverse, and one pass cannot go both ways.
        if builder.is_backward and _computes_scan(node) and node is not _unconverted(value):
            return False
        is_related = (is_reduced and node in alike) or builder.sources(operand_shape(node)) & builder.sources(
            domain
        )
        return (
            bool(is_related)
            and (not chosen or assume_same_dims(builder, node.detail.slot, chosen[0]))
            and builder.assume_same(operand_shape(node), domain)
        )

    def narrowed(node: Node) -> Node:
        if not isinstance(node.detail, Leaf):
            return node
        leaf = node if slots.has_strides(node.detail.slot) else stored(node)
        return rebuilt(leaf, (), detail=replace(leaf.detail, is_reduced=True))

    def place(node: Node) -> Node:
        if node.role is Role.REDUCE and node not in done:
            if joins(node):
                chosen.append(node.detail.slot)
                operands = [with_ends(operand, place) for operand in node.operands]
                if node.detail.function.picks:
                    operands[1] = with_ends(operands[1], narrowed)
                done[node] = rebuilt(node, operands)
            else:
                done[node] = stored(node)
        return done.get(node, node)

    fused = with_ends(value, place)
    if not chosen:
        return Write(fused, slot, slot)
    # The earliest is the one that other writes have too, and so brings them into the same stage.
    if not is_reduced:
        return Write(fused, slot, slot, min(chosen))
    return Write(with_ends(fused, narrowed), slot, slots.shape(domain), min(chosen), is_reduced=True)
