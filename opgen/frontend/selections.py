"""Some of a tensor's rows, whose number only the device knows: `x[mask]`, and `x[:n]` with a tensor n."""

from opgen.errors import FormulaFault
from opgen.frontend import lookups, views
from opgen.frontend.context import Context
from opgen.frontend.lookups import ZERO, applied
from opgen.frontend.objects import Alias, LiveRows, Selection, as_tensor
from opgen.ir import graph
from opgen.ir.dtype_rules import PYTHON_INT, Typed
from opgen.ir.graph import Node, Query, Role
from opgen.ir.slots import ShapeOp

ONE = graph.constant(1)
_MIXES_ROWS = "with rows whose number only the device knows, a function must treat each row apart"


def rank_of(context: Context, value: object) -> Node:
    return context.known.settled(graph.rank(views.shape_slot(context, value)))


def require(context: Context, condition: Node, message: str = _MIXES_ROWS) -> None:
    if (known := context.known.settled(condition)).constant is False:
        raise FormulaFault(message, "keep the shape, with where(mask, x, 0)")
    context.check(known, message, is_about_shapes=True)


def spread(context: Context, mask: Node, like: object, first: Node = ZERO) -> Node:
    """With size 1 for the other tensor's later dimensions. The mask's own start at `first`."""
    slots, shape = context.slots, views.shape_slot(context, like)
    end = graph.on_host("add", rank_of(context, mask), first)
    if context.known.settled(graph.on_host("eq", end, rank_of(context, like))).constant:
        return mask
    later = slots.add(ShapeOp.SUBLIST, slots.add(ShapeOp.LAST_DIMS, shape), end, views.END)
    sizes = slots.add(ShapeOp.REDUCED, shape, later, graph.constant(False))
    return as_tensor(
        views.view(context, ShapeOp.SPLIT_DIMS, mask, slots.add(ShapeOp.SUBLIST, sizes, first, views.END))
    )


def check_mask(context: Context, mask: Node, tensor: object, first: Node = ZERO) -> None:
    end = graph.on_host("add", rank_of(context, mask), first)
    covered = context.slots.add(ShapeOp.SUBLIST, views.shape_slot(context, tensor), first, end)
    fits = graph.same_shape(views.shape_slot(context, mask), covered)
    context.check(
        context.known.settled(fits), "the mask must have the shape of the dimensions that it indexes", True
    )


def check_same_for_rows(context: Context, value: Node, row_rank: Node) -> None:
    """A value beside a selection may vary only within a row, which has so many dimensions."""
    if not value.on_host:
        before = graph.on_host("maximum", graph.on_host("sub", rank_of(context, value), row_rank), ZERO)
        if before is not ZERO:
            leading = context.slots.add(ShapeOp.SUBLIST, views.shape_slot(context, value), ZERO, before)
            is_one = graph.on_host("eq", graph.query(Query("numel", leading), PYTHON_INT), ONE)
            require(
                context,
                is_one,
                "a tensor beside masked or counted rows must be picked alike, or be the same for all rows",
            )


def check_dim(context: Context, dim: object, like: Node, is_first: bool = False) -> None:
    """That a dimension is not that of the rows, or that it is."""
    assert isinstance(dim, Node)
    place = ZERO if dim is ZERO else graph.on_host("remainder", dim, rank_of(context, like))
    require(context, graph.on_host("eq" if is_first else "ne", place, ZERO))


def as_rows(context: Context, value: Node, mask: Node) -> Node:
    """With the mask's dimensions as one."""
    if (rank := rank_of(context, mask)) is ONE:
        return value
    count = graph.query(Query("numel", views.shape_slot(context, mask)), PYTHON_INT)
    rest = context.slots.add(ShapeOp.SUBLIST, views.shape_slot(context, value), rank, views.END)
    return as_tensor(
        views.view(context, ShapeOp.RESHAPE, value, context.slots.add(ShapeOp.LIST, count, rest))
    )


def by_mask(context: Context, value: object, mask: Node) -> Selection:
    check_mask(context, mask, value)
    test = mask.detail.name if mask.role is Role.PRIMITIVE else "", mask.operands[-1:]
    is_sign = test in (("ge", (ZERO,)), ("gt", (graph.constant(-1),)))
    signed = as_rows(context, mask.operands[0], mask) if is_sign else None
    return Selection(
        as_rows(context, as_tensor(value), mask), LiveRows(mask, as_rows(context, mask, mask), signed=signed)
    )


def between(context: Context, value: object, part: slice) -> LiveRows:
    """Of a slice with a tensor for an end."""
    if part.step is not None:
        raise FormulaFault("a slice that ends at a tensor takes no step", "use a mask, made from arange()")
    size = views.size(views.shape_slot(context, value), ZERO)
    rows, ends, tests = lookups.counting(context, size), list[Node | None](), []
    for test, given in (("ge", part.start), ("lt", part.stop)):
        if given is None or (given is ZERO and test == "ge"):
            ends.append(None)
            continue
        if isinstance(given, Node) and given.on_host:
            no_dims = context.slots.add(ShapeOp.SHAPE, views.list_slot(context, ()))
            end = graph.converted(
                Role.COPY, views.as_integer(context, given), Typed(PYTHON_INT, frozenset([no_dims]))
            )
        else:
            end = as_tensor(given)
            context.require(end.typed, lookups.INDEX_DTYPES, "the end of a slice is int32 or int64")
            if rank_of(context, end) is not ZERO:
                end = as_tensor(views.view(context, ShapeOp.RESHAPE, end, views.list_slot(context, ())))
        ends.append(end)
        tests.append(applied(context, test, rows, lookups.wrapped(context, end, size)))
    live = applied(context, "bitwise_and", *tests) if tests[1:] else tests[0]
    return LiveRows(tuple(ends), live, count=None if ends[0] else ends[1])


def by_count(context: Context, value: object, part: slice) -> Selection:
    node = as_tensor(value)
    return Selection(node, between(context, value, part), (value, node) if isinstance(value, Alias) else None)


def not_writable(spelling: str) -> FormulaFault:
    message = f"'{spelling}' would write rows whose number depends on a tensor's values"
    return FormulaFault(message, "assign to them, as in out[:n] = ... or out[mask] += ...")


def contains(value: object) -> bool:
    if isinstance(value, dict | list | tuple):
        return any(map(contains, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Selection)
