"""Whether a write reads other elements of what it writes. PyTorch then raises, or depends on their order."""

from functools import partial, reduce

from opgen.errors import FormulaFault
from opgen.frontend import views
from opgen.frontend.aliases import Sharing, Storage, View
from opgen.frontend.context import Context
from opgen.ir import graph
from opgen.ir.graph import Node
from opgen.ir.slots import ShapeOp

_ZERO = graph.constant(0)
_LARGE = graph.constant(10**6)


def _place(tensor: Storage | View) -> tuple[Storage, list[View]]:
    """The storage that it surely lies in, and the views that lead to it from there."""
    steps: list[View] = []
    while True:
        if isinstance(tensor, View):
            steps.append(tensor)
            tensor = tensor.base
        elif tensor.link and tensor.link.sharing is not Sharing.RESHAPED and tensor.link.condition.constant:
            tensor = tensor.link.source
        else:
            return tensor, steps[::-1]


def is_same_place(target: Storage | View, value: object) -> bool:
    return (
        isinstance(value, Storage | View)
        and value.storage is target.storage
        and value.read() is target.read()
    )


def _cut(view: View) -> tuple[Node, ...] | None:
    """The dimension and the bounds of a slice."""
    op, operands = view.step
    numbers = tuple(operand for operand in operands if isinstance(operand, Node))
    return numbers if op in (ShapeOp.SLICE, ShapeOp.NARROW) else None


def _span(bounds: tuple[Node, ...], size: Node) -> tuple[Node, Node, Node]:
    def counted(end: Node) -> Node:
        if end is views.END:
            return size
        if end.constant is not None and end.constant >= 0:
            return end
        from_end = graph.on_host("maximum", graph.on_host("add", size, end), _ZERO)
        return graph.on_host("select", graph.on_host("lt", end, _ZERO), from_end, end)

    start = counted(bounds[0])
    if len(bounds) == 2:
        return start, graph.on_host("add", start, bounds[1]), graph.constant(1)
    return start, graph.on_host("minimum", counted(bounds[1]), size), bounds[2]


def _are_apart(first: tuple[Node, ...], second: tuple[Node, ...], size: Node, may_be_equal: bool) -> Node:
    if len(first) == len(second) == 3 and (first[1] is second[0] or second[1] is first[0]):
        return graph.constant(True)  # one ends where the other starts, as in chunk()
    (a, a_end, a_step), (b, b_end, b_step) = _span(first, size), _span(second, size)
    ways = [graph.on_host("le", end, start) for end in (a_end, b_end) for start in (a, b)]
    if a_step is b_step and (a_step.constant or 0) > 1:
        ways.append(graph.on_host("ne", *(graph.on_host("remainder", start, a_step) for start in (a, b))))
    if a_step is b_step and may_be_equal:
        ways.append(
            graph.on_host("logical_and", graph.on_host("eq", a, b), graph.on_host("eq", a_end, b_end))
        )
    return reduce(graph.either, ways)


def check_overlap(
    context: Context, target: Storage | View, operand: object, spelling: str, is_pointwise: bool
) -> None:
    """A pointwise function may read the very elements that it writes."""
    if not isinstance(operand, Storage | View):
        return
    (storage, own), (other, theirs) = _place(target), _place(operand)
    differing = [(a, b) for a, b in zip(own, theirs, strict=False) if a.step != b.step]
    may_be_equal = is_pointwise and len(own) == len(theirs) and len(differing) <= 1
    if storage is not other or (may_be_equal and not differing):
        return
    message = f"'{spelling}' reads a view of what it writes, which PyTorch refuses or leaves undefined"
    first, second = map(_cut, differing[0]) if differing else (None, None)
    if not (first and second):
        raise FormulaFault(message, "clone() the view")
    shape, settled = views.shape_slot(context, differing[0][0].base), context.known.settled
    dims = [graph.on_host("remainder", cut[0], graph.rank(shape)) for cut in (first, second)]
    is_same_dim = graph.constant(True) if first[0] is second[0] else settled(graph.on_host("eq", *dims))
    are_apart = partial(_are_apart, first[1:], second[1:], may_be_equal=may_be_equal)
    size = settled(views.size(shape, first[0]))
    usually = settled(are_apart(_LARGE if size.constant is None else size))
    if False in (usually.constant, is_same_dim.constant):
        raise FormulaFault(message, "clone() the view")
    for condition in (is_same_dim, settled(are_apart(size))):
        context.check(condition, f"{message}; clone() the view")
