"""Cutting tensors into pieces, joining them, and unpacking."""

import itertools
from functools import partial

from opgen.errors import FormulaFault
from opgen.frontend.context import Context
from opgen.frontend.objects import (
    Chunks,
    IntegerList,
    ListLiteral,
    Pieces,
    as_node,
    as_number,
    as_tensor,
    describe,
    has_starred,
)
from opgen.frontend.views import END, as_integer, list_slot, selected, shape_slot, size, view
from opgen.ir import graph
from opgen.ir.dtype_rules import Typed
from opgen.ir.graph import Node, Role
from opgen.ir.slots import ShapeOp

_MOST_PIECES = 64
_SIZES_ADD_UP = "the sizes of split must add up to that of the dimension"


def _count_of_pieces(count: object) -> int:
    if type(number := as_number(count).constant) is not int or not 1 <= number <= _MOST_PIECES:
        raise FormulaFault(
            f"the number of pieces must be a constant from 1 to {_MOST_PIECES}", "such as x.chunk(2, -1)"
        )
    return number


def _size(context: Context, value: object, dim: object) -> Node:
    return size(shape_slot(context, value), as_integer(context, dim))


def chunk(context: Context, value: object, chunks: object, dim: object) -> Chunks:
    chunks = context.known.settled(as_number(chunks))
    count, whole = _count_of_pieces(chunks), _size(context, value, dim)
    length = graph.on_host(
        "floor_divide", graph.on_host("add", whole, graph.constant(count - 1)), as_node(chunks)
    )
    starts = [
        graph.constant(0),
        *(graph.on_host("mul", length, graph.constant(at)) for at in range(1, count)),
    ]
    has_last = graph.on_host("lt", starts[-1], graph.on_host("maximum", whole, graph.constant(1)))
    ends, one = [*starts[1:], END], graph.constant(1)

    def piece(at: int) -> object:
        return view(context, ShapeOp.SLICE, value, as_integer(context, dim), starts[at], ends[at], one)

    filled = graph.on_host(
        "floor_divide", graph.on_host("sub", whole, one), graph.on_host("maximum", length, one)
    )
    given = graph.on_host("select", graph.on_host("bool", whole), graph.on_host("add", filled, one), chunks)
    require_all = partial(context.check, has_last, f"chunk would give fewer than {count} pieces")
    return Chunks(given, piece, count, require_all)


def _split_evenly(context: Context, value: object, length: Node, dim: Node) -> Pieces:
    context.check(graph.on_host("gt", length, graph.constant(0)), "split needs a size above zero")
    last = graph.on_host("maximum", _size(context, value, dim), graph.constant(1))
    count = graph.on_host("floor_divide", graph.on_host("sub", last, graph.constant(1)), length)

    def piece(at: int) -> object:
        start, end = (graph.on_host("mul", length, graph.constant(n)) for n in (at, at + 1))
        return view(context, ShapeOp.SLICE, value, dim, start, end, graph.constant(1))

    return Pieces(graph.on_host("add", count, graph.constant(1)), piece)


def _split_by_list(context: Context, value: object, sizes: int, dim: Node) -> Pieces:
    starts = context.slots.add(ShapeOp.TOTALS, sizes, graph.constant(True))
    is_whole = graph.on_host("eq", size(starts, graph.constant(-1)), _size(context, value, dim))
    context.check(is_whole, _SIZES_ADD_UP)

    def piece(at: int) -> object:
        start, length = (size(slot, graph.constant(at)) for slot in (starts, sizes))
        return view(context, ShapeOp.NARROW, value, dim, start, length)

    return Pieces(graph.rank(sizes), piece)


def unbind(context: Context, value: object, dim: object) -> Pieces:
    count = _size(context, value, dim)
    return Pieces(count, lambda at: selected(context, value, as_integer(context, dim), graph.constant(at)))


def split(context: Context, value: object, sizes: object, dim: object) -> tuple[object, ...] | Pieces:
    if isinstance(sizes, IntegerList) or (isinstance(sizes, tuple) and has_starred(sizes)):
        return _split_by_list(context, value, list_slot(context, sizes), as_integer(context, dim))
    if not isinstance(sizes, tuple):
        return _split_evenly(context, value, as_integer(context, sizes), as_integer(context, dim))
    _count_of_pieces(graph.constant(len(sizes)))
    lengths = [as_integer(context, length) for length in sizes]
    *starts, total = itertools.accumulate(lengths, partial(graph.on_host, "add"), initial=graph.constant(0))
    is_whole = graph.on_host("eq", total, _size(context, value, dim))
    context.check(is_whole, _SIZES_ADD_UP)
    return tuple(
        view(context, ShapeOp.NARROW, value, as_integer(context, dim), start, length)
        for start, length in zip(starts, lengths, strict=True)
    )


def _pieces(context: Context, tensors: object) -> list[Node]:
    if tensors == ():
        raise context.failure("expected a non-empty list of tensors", "such as cat((a, b), -1)")
    if not isinstance(tensors, tuple):
        raise FormulaFault(f"expected a tuple of tensors, not {describe(tensors)}", "such as cat((a, b), -1)")
    _count_of_pieces(graph.constant(len(tensors)))
    return [as_tensor(piece) for piece in tensors]


def cat(context: Context, tensors: object, dim: object) -> Node:
    pieces = _pieces(context, tensors)
    dtype = context.promoted(*pieces).dtype
    slot = context.slots.add(
        ShapeOp.CONCATENATION, as_integer(context, dim), *(shape_slot(context, p) for p in pieces)
    )
    promoted = [graph.converted(Role.PROMOTE, piece, Typed(dtype, frozenset())) for piece in pieces]
    return graph.shaped(Role.CAT, slot, promoted, Typed(dtype, frozenset([slot])))


def stack(context: Context, tensors: object, dim: object) -> Node:
    pieces = tuple(
        view(context, ShapeOp.UNSQUEEZE, piece, as_integer(context, dim))
        for piece in _pieces(context, tensors)
    )
    return cat(context, pieces, dim)


def unpacked(context: Context, value: object, count: int, star: int | None) -> tuple[object, ...]:
    """A value for each name of an assignment. The starred one, if any, gets those that are left over."""
    if isinstance(value, tuple) and has_starred(value):
        value = IntegerList(list_slot(context, value))
    after = 0 if star is None else count - star - 1
    if isinstance(value, tuple) and (len(value) == count if star is None else len(value) >= count - 1):
        end = len(value) - after
        return value if star is None else (*value[:star], ListLiteral(value[star:end]), *value[end:])
    message = f"expected {count if star is None else f'at least {count - 1}'} values to unpack"
    if isinstance(value, Pieces) and star is None:
        context.check(graph.on_host("eq", value.count, graph.constant(count)), message)
        return tuple(map(value.piece, range(count)))
    if not isinstance(value, IntegerList):
        raise context.failure(f"cannot unpack {describe(value)} into {count} names")
    length = graph.rank(value.slot)
    fits = (
        graph.on_host("eq", length, graph.constant(count))
        if star is None
        else graph.on_host("ge", length, graph.constant(count - 1))
    )
    context.check(fits, message, is_about_shapes=True)
    if star is None:
        return tuple(size(value.slot, graph.constant(at)) for at in range(count))
    rest = context.slots.add(
        ShapeOp.SUBLIST, value.slot, graph.constant(star), graph.constant(-after) if after else END
    )
    return tuple(
        IntegerList(rest, python_type=list)
        if at == star
        else size(value.slot, graph.constant(at if at < star else at - count))
        for at in range(count)
    )
