"""Shifted slices of a padded or joined tensor, as in a causal convolution, with no copy of all of it.

Most of the result takes its windows from one piece alone. Only the edges need the join, of a few rows.
"""

from collections.abc import Iterator
from functools import partial, reduce

from opgen.frontend import views
from opgen.ir import graph
from opgen.ir.dtype_rules import PYTHON_INT, Typed
from opgen.ir.graph import Node, Query, Role
from opgen.ir.slots import Operand, ShapeOp, Slots
from opgen.passes.fusion.builder import ScheduleBuilder
from opgen.passes.fusion.cuts import joined_dim
from opgen.passes.fusion.rewriting import ENDS, everywhere, surface, with_ends

_FEWEST_ELEMENTS = 1 << 18  # below that, the edges' launches cost more than the copy
_ZERO, _ONE = graph.constant(0), graph.constant(1)
_add, _sub, _min, _max = (partial(graph.on_host, name) for name in ("add", "sub", "minimum", "maximum"))


def _view(slots: Slots, op: ShapeOp, value: Node, *operands: Operand) -> Node:
    slot = slots.add(op, slots.shape(value.tensors), *operands)
    return graph.shaped(Role.VIEW, slot, [value], Typed(value.dtype, frozenset([slot])))


def _joined(slots: Slots, dim: Node, pieces: list[Node], like: Node) -> Node:
    slot = slots.add(ShapeOp.CONCATENATION, dim, *(slots.shape(piece.tensors) for piece in pieces))
    return graph.shaped(Role.CAT, slot, pieces, Typed(like.dtype, frozenset([slot])))


def _windows(builder: ScheduleBuilder, result: Node) -> Iterator[tuple[Node, Node]]:
    """Each slice along the joined dimension of a pointwise function of a join, and that join."""
    for view in surface(result, Role.VIEW):
        step, ends = builder.slots[view.detail], surface(view.operands[0], *ENDS)
        is_run = step.op is ShapeOp.NARROW or (step.op is ShapeOp.SLICE and step.operands[-1] is _ONE)
        if (
            is_run
            and len(ends) == 1
            and ends[0].role is Role.CAT
            and ends[0].tensors == view.operands[0].tensors
        ):
            dim = step.operands[1]
            assert isinstance(dim, Node)
            if joined_dim(builder.known, ends[0]) == (builder.known.from_the_end(dim, step.parent), False):
                yield view, ends[0]


def with_interior_apart(builder: ScheduleBuilder, result: Node) -> Node:
    """The result as a join of its edges and its interior, if it is made of such windows."""
    slots, windows = builder.slots, dict(_windows(builder, result))
    if len(cats := set(windows.values())) != 1:
        return result
    (cat,), whole = cats, slots.shape(result.tensors)
    dim, _ = joined_dim(builder.known, cat)
    # A state or a margin usually comes before the sequence.
    holding = [at for at, piece in enumerate(cat.operands) if everywhere([piece], Role.TENSOR)]
    if not holding:
        return result
    front, main, back = (
        cat.operands[: holding[-1]],
        cat.operands[holding[-1]],
        cat.operands[holding[-1] + 1 :],
    )

    def length(value: Node) -> Node:
        return views.size(slots.shape(value.tensors), dim)

    def narrowed(value: Node, start: Node, count: Node) -> Node:
        return _view(slots, ShapeOp.NARROW, value, dim, start, count)

    starts = {view: start for view in windows if isinstance(start := slots[view.detail].operands[2], Node)}
    first, last = (reduce(extreme, starts.values()) for extreme in (_min, _max))
    before, rows = reduce(_add, map(length, front), _ZERO), length(result)
    low = _max(_sub(before, first), _ZERO)
    high = _min(_sub(_add(before, length(main)), last), rows)
    numel = graph.query(Query("numel", whole), PYTHON_INT)
    is_worth_it = builder.assume(graph.on_host("ge", numel, graph.constant(_FEWEST_ELEMENTS)))
    if not (
        is_worth_it
        and all(builder.assume_same(view.tensors, result.tensors) for view in windows)
        and builder.assume(graph.on_host("ge", first, _ZERO))
        and builder.assume(graph.on_host("gt", high, low))
    ):
        return result

    def zone(source: Node, begins: Node, start: Node, end: Node) -> Node:
        """Those rows of the result. `source` holds the join's rows from `begins` on."""
        count = _sub(end, start)

        def part(node: Node) -> Node:
            if node not in windows:
                return narrowed(_view(slots, ShapeOp.EXPAND, node, whole), start, count)
            window = narrowed(source, _sub(_add(starts[node], start), begins), count)
            return with_ends(node.operands[0], lambda _: window, window.tensors)

        return with_ends(result, part, frozenset([slots.add(ShapeOp.NARROW, whole, dim, start, count)]))

    zones = [zone(main, before, low, high)]
    if front:
        head = narrowed(main, _ZERO, _sub(_add(last, low), before))
        zones.insert(0, zone(_joined(slots, dim, [*front, head], cat), _ZERO, _ZERO, low))
    if back:
        begins = _add(first, high)
        tail = narrowed(main, _sub(begins, before), _sub(_add(before, length(main)), begins))
        zones.append(zone(_joined(slots, dim, [tail, *back], cat), begins, high, rows))
    return _joined(slots, dim, zones, result)
