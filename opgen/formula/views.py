"""The parts of a formula that give a value another shape: views, subscripts, lookups and reductions."""

import itertools
from collections.abc import Callable, Sequence
from functools import partial

from opgen.dtypes import Category, Dtype
from opgen.formula import graph
from opgen.formula.context import Context
from opgen.formula.dtype_rules import PYTHON_INT, Typed
from opgen.formula.graph import Node, Query, Role
from opgen.formula.objects import Dims, IntegerList, as_node, as_number, as_tensor, describe
from opgen.formula.slots import Derive, Operand
from opgen.formula.syntax import FormulaFault

_MOST_PIECES = 64
_END = graph.constant(2**63 - 1)


def as_integer(value: object) -> Node:
    if describe(value) == "a tensor":
        raise FormulaFault("a shape or a dimension cannot depend on a tensor's values", "pass it as an int")
    if (number := as_number(value)).dtype.lowest is Category.FLOAT:
        raise FormulaFault("expected an integer, not a float", "divide with //, or use int(...)")
    return number


def shape_slot(context: Context, value: object) -> int:
    return context.slots.shape(as_tensor(value).tensors)


def list_items(value: object) -> list[Operand]:
    """One integer is a list of one, lists within a list are spliced, and None is empty."""
    if isinstance(value, tuple):
        return [item for part in value for item in list_items(part)]
    return [] if value is None else [value.slot if isinstance(value, IntegerList) else as_integer(value)]


def list_slot(context: Context, value: object) -> int:
    match list_items(value):
        case [int(slot)]:
            return slot
        case found:
            return context.slots.add(Derive.LIST, *found)


def size(slot: int, dimension: object) -> Node:
    if type(index := as_integer(dimension).constant) is int and abs(index) <= 64:
        return graph.query(Query("size", slot, operand=index), PYTHON_INT)
    return graph.node(Role.QUERY, Query("size_at", slot), [as_integer(dimension)], PYTHON_INT)


def view(context: Context, op: Derive, value: object, *operands: Operand) -> Node:
    slot = context.slots.add(op, shape_slot(context, value), *operands)
    return graph.shaped(Role.VIEW, slot, [as_tensor(value)], Typed(as_tensor(value).dtype, frozenset([slot])))


def _named_view(context: Context, name: str, value: object, *operands: object) -> Node:
    """An operand in a tuple of its own is a list."""
    converted = (list_slot(context, o) if isinstance(o, tuple) else as_integer(o) for o in operands)
    return view(context, Derive(name), value, *converted)


def _view_as(context: Context, name: str, value: object, other: object) -> Node:
    """It has the very shape of the other, which lets the planner see that the two agree."""
    node = view(context, Derive(name), value, shape_slot(context, other))
    return graph.shaped(Role.VIEW, node.detail, node.operands, Typed(node.dtype, as_tensor(other).tensors))


def _count_of_pieces(count: object) -> int:
    if type(number := as_number(count).constant) is not int or not 1 <= number <= _MOST_PIECES:
        raise FormulaFault(
            f"the number of pieces must be a constant from 1 to {_MOST_PIECES}", "such as x.chunk(2, -1)"
        )
    return number


def _chunk(context: Context, value: object, chunks: object, dim: object) -> tuple[Node, ...]:
    count, whole = _count_of_pieces(chunks), size(shape_slot(context, value), dim)
    length = graph.on_host(
        "floor_divide", graph.on_host("add", whole, graph.constant(count - 1)), as_node(chunks)
    )
    starts = [
        graph.constant(0),
        *(graph.on_host("mul", length, graph.constant(at)) for at in range(1, count)),
    ]
    has_last = graph.on_host("lt", starts[-1], graph.on_host("maximum", whole, graph.constant(1)))
    context.check(has_last, f"chunk would give fewer than {count} pieces")
    return tuple(
        view(context, Derive.SLICE, value, as_integer(dim), start, end, graph.constant(1))
        for start, end in zip(starts, [*starts[1:], _END], strict=True)
    )


def _split(context: Context, value: object, sizes: object, dim: object) -> tuple[Node, ...]:
    if not isinstance(sizes, tuple):
        raise FormulaFault(
            "the number of pieces must be known when the code is generated",
            "list their sizes, as in x.split([a, b], -1), or use x.chunk(2, -1)",
        )
    _count_of_pieces(graph.constant(len(sizes)))
    lengths = [as_integer(length) for length in sizes]
    *starts, total = itertools.accumulate(lengths, partial(graph.on_host, "add"), initial=graph.constant(0))
    is_whole = graph.on_host("eq", total, size(shape_slot(context, value), dim))
    context.check(is_whole, "the sizes of split must add up to that of the dimension")
    return tuple(
        view(context, Derive.NARROW, value, as_integer(dim), start, length)
        for start, length in zip(starts, lengths, strict=True)
    )


def _pieces(tensors: object) -> list[Node]:
    if not isinstance(tensors, tuple) or not tensors:
        raise FormulaFault(f"expected a tuple of tensors, not {describe(tensors)}", "such as cat((a, b), -1)")
    _count_of_pieces(graph.constant(len(tensors)))
    return [as_tensor(piece) for piece in tensors]


def _cat(context: Context, tensors: object, dim: object) -> Node:
    pieces = _pieces(tensors)
    dtype = context.promoted(*pieces).dtype
    slot = context.slots.add(Derive.CONCATENATION, as_integer(dim), *(shape_slot(context, p) for p in pieces))
    promoted = [graph.converted(Role.PROMOTE, piece, Typed(dtype, frozenset())) for piece in pieces]
    return graph.shaped(Role.CAT, slot, promoted, Typed(dtype, frozenset([slot])))


def _stack(context: Context, tensors: object, dim: object) -> Node:
    pieces = tuple(view(context, Derive.UNSQUEEZE, piece, as_integer(dim)) for piece in _pieces(tensors))
    return _cat(context, pieces, dim)


def _lookup(context: Context, table: object, indices: object) -> Node:
    rows, index = as_tensor(table), as_tensor(indices)
    if index.dtype.highest is Category.BOOL:
        message = "indexing with a mask gives a shape that depends on a tensor's values"
        raise FormulaFault(message, "keep the shape, with where(mask, x, 0)")
    hint = "give it dtypes of its own in 'arg_dtypes', or use .long()"
    context.require(index.typed, frozenset([Dtype.INT32, Dtype.INT64]), "indices are int32 or int64", hint)
    slot = context.slots.add(Derive.LOOKUP, shape_slot(context, rows), shape_slot(context, index))
    return graph.shaped(Role.LOOKUP, slot, [rows, index], Typed(rows.dtype, frozenset([slot])))


def _bounds(part: slice) -> list[Node]:
    ends = ((part.start, graph.constant(0)), (part.stop, _END), (part.step, graph.constant(1)))
    bounds = [default if given is None else as_integer(given) for given, default in ends]
    if (step := bounds[-1].constant) is not None and step < 1:
        raise FormulaFault("the step of a slice must be above zero", "as in PyTorch")
    return bounds


def _subscripted(context: Context, value: Node, part: object, dim: int) -> Node:
    at = graph.constant(dim)
    if part is None:
        return view(context, Derive.UNSQUEEZE, value, at)
    if isinstance(part, slice):
        return value if part == slice(None) else view(context, Derive.SLICE, value, at, *_bounds(part))
    if describe(part) == "a tensor":
        raise FormulaFault(
            "a tensor can index only the first dimension, and alone",
            "write table[idx][..., a:b], or select with sum(where(arange(n) == idx.unsqueeze(-1), x, 0), -1)",
        )
    one = view(context, Derive.NARROW, value, at, as_integer(part), graph.constant(1))
    return view(context, Derive.SQUEEZE, one, list_slot(context, at))


def subscript(context: Context, owner: object, index: object) -> object:
    if isinstance(owner, tuple):
        return _item(owner, index)
    if isinstance(owner, IntegerList):
        if not isinstance(index, slice):
            return size(owner.slot, index)
        if index.step is not None:
            raise FormulaFault("a slice of a shape takes no step", "list the sizes one by one")
        return IntegerList(context.slots.add(Derive.SUBLIST, owner.slot, *_bounds(index)[:2]))
    value, parts = as_tensor(owner), list(index) if isinstance(index, tuple) else [index]
    if parts and describe(parts[0]) == "a tensor" and all(p in (..., slice(None)) for p in parts[1:]):
        return _lookup(context, value, parts[0])
    if parts.count(...) > 1:
        raise FormulaFault("a subscript has one ... at most", "remove the others")
    cut = parts.index(...) if ... in parts else len(parts)

    def consumed(parts: Sequence[object]) -> int:
        return sum(part is not None for part in parts)

    # In this order, no step moves a dimension that a later one counts.
    for at in range(cut + 1, len(parts)):
        value = _subscripted(context, value, parts[at], -1 - consumed(parts[at + 1 :]))
    for at in reversed(range(cut)):
        value = _subscripted(context, value, parts[at], consumed(parts[:at]))
    return value


def _item(items: tuple[object, ...], index: object) -> object:
    def known(number: object) -> int | None:
        if number is not None and type(as_number(number).constant) is not int:
            raise FormulaFault("the place in a tuple must be a constant", "choose with 'if'")
        return None if number is None else int(as_number(number).detail)

    if any(isinstance(item, IntegerList) for item in items):
        raise FormulaFault("the length of this list is known only at the call", "index the shape itself")
    if isinstance(index, slice) and known(index.step) != 0:
        return items[known(index.start) : known(index.stop) : known(index.step)]
    if (at := known(index)) is None or not -len(items) <= at < len(items):
        raise FormulaFault(f"there are only {len(items)} values", "count from 0")
    return items[at]


def counter(context: Context, op: Derive, shape: int, *operands: Operand) -> Node:
    slot = context.slots.add(op, shape, *operands)
    whole = context.slots[shape].parent if op is Derive.POSITION else shape
    return graph.shaped(Role.TENSOR, slot, [], Typed(PYTHON_INT, frozenset([whole])))


def _index(context: Context, dim: object) -> Node:
    if context.frame is None:
        raise FormulaFault("index() needs the output's shape", "give the spec a 'shape', or use arange(n)")
    context.uses_frame = True
    return counter(context, Derive.INDEX, context.frame(), as_integer(dim))


def _reduced_dims(context: Context, value: object, dims: object, empty_is_all: object = None) -> Dims:
    """No dimensions stand for all, unless the last argument is false."""
    is_all = graph.constant(True) if empty_is_all is None or dims is None else as_number(empty_is_all)
    return Dims(
        context.slots.add(Derive.REDUCED, shape_slot(context, value), list_slot(context, dims), is_all)
    )


def _drop_reduced(context: Context, value: Node, dims: Dims, keepdim: object) -> Node:
    if as_number(keepdim).constant:
        return value
    slot = context.slots.add(Derive.DROP_REDUCED, dims.slot, dims.slot, as_number(keepdim))
    return graph.shaped(Role.VIEW, slot, [value], Typed(value.dtype, frozenset([slot])))


def _filled(context: Context, sizes: object, value: object) -> Node:
    shape = context.slots.add(Derive.SHAPE, list_slot(context, sizes))
    return graph.converted(Role.COPY, as_number(value), Typed(as_number(value).dtype, frozenset([shape])))


def builtins(context: Context) -> dict[str, Callable[..., object]]:
    def range_of(*numbers: object) -> Node:
        shape = context.slots.add(Derive.RANGE, *map(as_number, numbers))
        return counter(context, Derive.INDEX, shape, graph.constant(0))

    return {
        "index": partial(_index, context),
        "_view": partial(_named_view, context),
        "_view_as": partial(_view_as, context),
        "_chunk": partial(_chunk, context),
        "_split": partial(_split, context),
        "_cat": partial(_cat, context),
        "_stack": partial(_stack, context),
        "_filled": partial(_filled, context),
        "_range": range_of,
        "_index_of": lambda like, dim: counter(context, Derive.INDEX, shape_slot(context, like), dim),
        "_list": lambda items: IntegerList(list_slot(context, items)),
        "_last_dims": lambda sizes: IntegerList(context.slots.add(Derive.LAST_DIMS, sizes.slot)),
        "_dims": partial(_reduced_dims, context),
        "_drop": partial(_drop_reduced, context),
        "_count": lambda dims: graph.query(Query("reduced_count", dims.slot), PYTHON_INT),
        "_position": lambda dims: counter(context, Derive.POSITION, dims.slot),
    }
