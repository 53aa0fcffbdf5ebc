"""Reading a tensor at the places that other tensors give."""

from collections.abc import Sequence
from typing import NamedTuple

from opgen.dtypes import Category, Dtype
from opgen.errors import FormulaFault
from opgen.frontend import aliases, views
from opgen.frontend.context import Context
from opgen.frontend.library import library
from opgen.frontend.objects import as_tensor, is_tensor, peek
from opgen.ir import graph
from opgen.ir.dtype_rules import PYTHON_INT, Typed
from opgen.ir.graph import Node, Role
from opgen.ir.slots import Indexing, ShapeOp

ZERO = graph.constant(0)
INDEX_DTYPES = frozenset([Dtype.INT32, Dtype.INT64])
_ALL = slice(None)


class Access(NamedTuple):
    """The places in a table that an index picks."""

    table: object
    indices: Node
    dim: Node
    indexing: Indexing

    def slot(self, context: Context) -> int:
        hint = "give it dtypes of its own in 'arg_dtypes', or use .long()"
        context.require(self.indices.typed, INDEX_DTYPES, "indices are int32 or int64", hint)
        shapes = (views.shape_slot(context, value) for value in (self.table, self.indices))
        return context.slots.add(ShapeOp.LOOKUP, *shapes, self.dim, self.indexing)

    def shape(self, context: Context) -> frozenset[int]:
        slot = self.slot(context)
        return self.indices.tensors if self.indexing is Indexing.ALONG else frozenset([slot])


def looked_up(context: Context, access: Access) -> Node:
    table = as_tensor(access.table)
    typed = Typed(table.dtype, access.shape(context))
    node = graph.shaped(Role.LOOKUP, access.slot(context), [table, access.indices], typed)
    context.computed[node] = None
    return node


def applied(context: Context, name: str, *operands: Node) -> Node:
    """A primitive of the library."""
    return context.primitive(library()[name], list(operands))


def wrapped(context: Context, index: Node, size: Node) -> Node:
    """As int64, with a negative one counted from the end."""
    index = graph.converted(Role.PROMOTE, index, Typed(PYTHON_INT, frozenset()))
    return context.where(applied(context, "lt", index, ZERO), applied(context, "_add", index, size), index)


def counting(context: Context, size: Node) -> Node:
    """arange(size)."""
    shape = context.slots.add(ShapeOp.SHAPE, views.list_slot(context, size))
    slot = context.slots.add(ShapeOp.INDEX, shape, ZERO)
    return graph.shaped(Role.TENSOR, slot, [], Typed(PYTHON_INT, frozenset([shape])))


def is_mask(part: object) -> bool:
    return is_tensor(part) and peek(part).dtype.highest is Category.BOOL


def _dims_left(parts: Sequence[object]) -> int:
    """By these parts of a subscript. An integer takes its dimension away."""
    return sum(part is None or isinstance(part, slice) or is_tensor(part) for part in parts)


def _flat_index(context: Context, table: object, first: int, parts: Sequence[object]) -> Node:
    """Into these dimensions as one. It has the shape of the tensors together, and then that of the slices."""
    shape, slices = views.shape_slot(context, table), sum(isinstance(part, slice) for part in parts)
    flat, later = ZERO, slices
    for dim, part in enumerate(parts, first):
        size = views.size(shape, graph.constant(dim))
        if isinstance(part, slice):
            index, later = views.basic_subscript(context, counting(context, size), [part]), later - 1
            index = views.basic_subscript(context, index, [..., *[None] * later])
        elif is_tensor(part):
            Access(table, as_tensor(part), graph.constant(dim), Indexing.ROWS).slot(context)  # for its errors
            if slices:
                has_dims = graph.rank(views.shape_slot(context, part))
                context.check(has_dims, "a 0-dim index cannot stand beside a slice and another index", True)
            index = applied(context, "_checked_index", wrapped(context, as_tensor(part), size), size)
            index = views.basic_subscript(context, index, [..., *[None] * slices] if slices else [])
        else:
            number = views.as_integer(context, part)
            context.slots.add(ShapeOp.NARROW, shape, graph.constant(dim), number, graph.constant(1))  # so too
            index = graph.on_host("remainder", number, size)
        assert isinstance(index, Node)
        scaled = graph.on_host("mul", flat, size) if flat.on_host else applied(context, "mul", flat, size)
        if scaled.on_host and index.on_host:
            flat = graph.on_host("add", scaled, index)
        else:
            flat = index if scaled is ZERO else applied(context, "_add", scaled, index)
    return flat


def access_of(context: Context, value: object, parts: Sequence[object]) -> Access:
    """For a subscript with tensors of integers. As in PyTorch, its other parts make a view first."""
    places = [at for at, part in enumerate(parts) if is_tensor(part)]
    start, stop = places[0], places[-1] + 1
    if any(map(is_mask, parts)):
        message = "a mask must be the only tensor of its subscript, and be the first part if that is read"
        raise FormulaFault(message, "keep the shape, with where(mask, x, 0)")
    # With a slice between two tensors, their dimensions come first, so those before them count as slices.
    start = 0 if any(isinstance(part, slice) for part in parts[start:stop]) else start
    if any(part is None or part is ... for part in parts[start:stop]):
        raise FormulaFault(
            "None and ... cannot stand between two tensors of a subscript, or before two that a slice parts",
            "write each dimension out with ':', or unsqueeze() afterwards",
        )
    whole = [_ALL] * (stop - start)
    table = views.basic_subscript(context, value, [*parts[:start], *whole, *parts[stop:]])
    is_from_end = any(part is ... for part in parts[:start])
    first = -len(whole) - _dims_left(parts[stop:]) if is_from_end else _dims_left(parts[:start])
    if len(whole) == 1:
        return Access(table, as_tensor(parts[start]), graph.constant(first), Indexing.WRAPPED_ROWS)
    index = _flat_index(context, table, first, parts[start:stop])
    ends = graph.constant(first), graph.constant(last := first + len(whole) - 1)
    flat = views.view(context, ShapeOp.FLATTEN, as_tensor(table), *ends)
    return Access(flat, index, graph.constant(last if is_from_end else first), Indexing.ROWS)


def read(context: Context, value: object, parts: Sequence[object]) -> object:
    access = access_of(context, value, parts)

    def take(table: Node) -> Node:
        return looked_up(context, access._replace(table=table))

    # PyTorch takes a 0-dim index for an integer, which gives a view.
    is_integer = graph.on_host("logical_not", graph.rank(views.shape_slot(context, access.indices)))
    return aliases.linked(access.table, aliases.Sharing.LOOKUP, take, is_integer)
