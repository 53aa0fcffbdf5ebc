"""Reduced dimensions, however they are spelt: which agree, and which a later view or broadcast puts back.

Where the ranks are not known, these guess, and the host checks the guess. A wrong one costs launches.
"""

from opgen.ir import graph
from opgen.ir.graph import Node, Role
from opgen.ir.slots import RESHAPES, ShapeOp, Slots
from opgen.passes.fusion.builder import ScheduleBuilder
from opgen.passes.fusion.rewriting import surface, with_ends

DROPS = (ShapeOp.SQUEEZE, ShapeOp.DROP_REDUCED)
_ONE = graph.constant(1)


def dimensions(slots: Slots, reduced: int) -> object:
    """Equal for reductions that are written with the same dimensions."""
    return slots[reduced].operands[1:]


def may_be_one(first: int, second: int) -> bool:
    """Dimension 1 may well be the last. Nobody writes 0 for it."""
    return first == second or (min(first, second) == -1 and max(first, second) > 0)


def _likely_dims(builder: ScheduleBuilder, reduced: int) -> list[int] | None:
    """A dimension that is an argument, and a normalized_shape of unknown length, are usually the last."""
    slots, listed = builder.slots, builder.slots[reduced].slot(1)
    if (dims := builder.known.listed_dims(reduced)) is not None:
        return dims
    is_one = slots.op(listed) is ShapeOp.LAST_DIMS or len(builder.known.sizes(listed) or ()) == 1
    return [-1] if is_one else None


def assume_same_dims(builder: ScheduleBuilder, first: int, second: int) -> bool:
    """Of two reductions whose operands have one shape."""
    if dimensions(builder.slots, first) == dimensions(builder.slots, second):
        return True
    own, other = (_likely_dims(builder, each) for each in (first, second))
    is_listed = any(builder.known.listed_dims(each) for each in (first, second))
    if not (is_listed and own and other and len(own) == len(other) and all(map(may_be_one, own, other))):
        return False
    return builder.assume(graph.same_shape(first, second))


def _is_drop(slots: Slots, node: Node) -> bool:
    step = slots[node.detail]
    return step.op in DROPS and slots.op(step.parent) is ShapeOp.REDUCED


def _likely_restores(builder: ScheduleBuilder, reshapes: list[Node], reduced: int) -> bool:
    """The outermost reshape comes first."""
    slots, known = builder.slots, builder.known
    own, kept = known.sizes(reshapes[0].detail), known.sizes(reduced)
    if own is not None and kept is not None:
        return [size is _ONE for size in own] == [size is _ONE for size in kept]
    steps, dims = [slots[node.detail] for node in reshapes], _likely_dims(builder, reduced) or []
    if steps[0].op is ShapeOp.RESHAPE:
        target = steps[0].slot(1)
        ends_in_one = slots.op(target) is ShapeOp.LIST and slots[target].operands[-1:] == (_ONE,)
        return ends_in_one and bool(dims) and 0 not in dims
    if len(steps) != len(dims) or any(step.op is not ShapeOp.UNSQUEEZE for step in steps):
        return False
    added = [dim.constant if isinstance(dim, Node) else None for _, dim in (step.operands for step in steps)]
    if dims[1:]:
        return 0 not in (*added, *dims)
    if added[0] is None:
        return known.sizes(slots[reduced].slot(1)) == steps[0].operands[1:]
    return may_be_one(int(added[0]), dims[0])


def restored_drops(builder: ScheduleBuilder, reshape: Node) -> tuple[Node, list[Node]]:
    """The value under a run of reshapes, and its reductions to which they give back their keepdim shape."""
    slots, reshapes, inner = builder.slots, [reshape], reshape.operands[0]
    while inner.role is Role.VIEW and slots.op(inner.detail) in RESHAPES and not _is_drop(slots, inner):
        reshapes.append(inner)
        (inner,) = inner.operands

    def is_restored(drop: Node) -> bool:
        reduced = slots[drop.detail].parent
        is_sure = reshape.tensors == {reduced}
        return (
            (is_sure or (builder.is_guarded and _likely_restores(builder, reshapes, reduced)))
            and builder.assume_same(drop.tensors, inner.tensors)
            and (is_sure or builder.assume(graph.same_shape(reshape.detail, reduced)))
        )

    return inner, [node for node in surface(inner, Role.VIEW) if _is_drop(slots, node) and is_restored(node)]


def with_kept_dims(slots: Slots, value: Node) -> Node:
    """x - x.mean(0) is x - x.mean(0, keepdim=True). But a kernel reduces over one set of dimensions."""

    def is_broadcast(end: Node) -> bool:
        is_drop = end.role is Role.VIEW and end.detail in slots.leading_drops
        return is_drop and slots.sources([slots[slots[end.detail].parent].parent]) <= slots.sources(
            value.tensors
        )

    if not (drops := list(filter(is_broadcast, surface(value, Role.VIEW)))):
        return value
    kept = with_ends(value, lambda end: end.operands[0] if end in drops else end)
    kinds = {dimensions(slots, node.detail.slot) for node in surface(kept, Role.REDUCE)}
    return kept if len(kinds) == 1 else value
