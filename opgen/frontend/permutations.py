"""Permutations that are spelt without the tensor's rank, which only the call may know."""

from functools import partial, reduce
from itertools import combinations

from opgen.frontend import views
from opgen.frontend.context import Context
from opgen.frontend.iteration import all_items, is_sequence
from opgen.ir import graph
from opgen.ir.graph import Node
from opgen.ir.slots import ShapeOp

_ZERO, _ONE = graph.constant(0), graph.constant(1)


def _permuted(context: Context, value: object, dims: int) -> object:
    return views.view(context, ShapeOp.PERMUTE, value, dims)


def reversed_dims(context: Context, value: object) -> object:
    """`x.T`."""
    shape = views.shape_slot(context, value)
    if context.known.settled(graph.rank(shape)).constant == 2:
        return views.view(context, ShapeOp.TRANSPOSE, value, _ZERO, _ONE)
    return _permuted(
        context, value, context.slots.add(ShapeOp.REVERSED, context.slots.add(ShapeOp.LAST_DIMS, shape))
    )


def _counted_from_zero(context: Context, dims: object, rank: Node) -> list[Node]:
    count = graph.on_host("maximum", rank, _ONE)
    given = [
        views.as_integer(context, dim) for dim in (all_items(context, dims) if is_sequence(dims) else [dims])
    ]
    for dim in given:
        is_inside = graph.on_host("lt", dim, count), graph.on_host("ge", dim, graph.on_host("neg", count))
        context.check(graph.on_host("logical_and", *is_inside), "Dimension out of range in movedim", True)
    places = [graph.on_host("remainder", dim, count) for dim in given]
    for first, second in combinations(places, 2):
        context.check(graph.on_host("ne", first, second), "movedim names a dimension twice", True)
    return places


def _less_those_below(place: Node, others: list[Node]) -> Node:
    below = (graph.on_host("select", graph.on_host("lt", other, place), _ONE, _ZERO) for other in others)
    return reduce(partial(graph.on_host, "sub"), below, place)


def movedim(context: Context, value: object, source: object, destination: object) -> object:
    shape, add = views.shape_slot(context, value), context.slots.add
    rank = context.known.settled(graph.rank(shape))
    sources, places = (_counted_from_zero(context, dims, rank) for dims in (source, destination))
    if len(sources) != len(places):
        raise context.failure("movedim needs as many places as dimensions", "give both one length")
    if rank.constant is not None and all(dim.constant is not None for dim in (*sources, *places)):
        moved = dict(zip(places, sources, strict=True))
        rest = (dim for dim in map(graph.constant, range(int(rank.constant))) if dim not in sources)
        order = [moved.get(graph.constant(at)) or next(rest) for at in range(int(rank.constant))]
        return _permuted(context, value, add(ShapeOp.LIST, *order))
    dims = add(ShapeOp.LAST_DIMS, shape)
    for at, dim in enumerate(sources):
        cut = _less_those_below(dim, sources[:at])
        after = add(ShapeOp.SUBLIST, dims, graph.on_host("add", cut, _ONE), views.END)
        dims = add(ShapeOp.LIST, add(ShapeOp.SUBLIST, dims, _ZERO, cut), after)
    for at, dim in enumerate(sources):
        cut = _less_those_below(places[at], places[at + 1 :])
        dims = add(
            ShapeOp.LIST,
            add(ShapeOp.SUBLIST, dims, _ZERO, cut),
            dim,
            add(ShapeOp.SUBLIST, dims, cut, views.END),
        )
    return _permuted(
        context, value, add(ShapeOp.SUBLIST, dims, _ZERO, rank)
    )  # a 0-dim tensor has a dimension 0
