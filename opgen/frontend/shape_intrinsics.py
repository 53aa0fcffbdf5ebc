"""index(), and the private names that shaped.formulas is written with."""

from collections.abc import Callable
from functools import partial

from opgen.errors import FormulaFault
from opgen.frontend.context import Context
from opgen.frontend.objects import Dims, IntegerList, as_number, peek
from opgen.frontend.pieces import cat, chunk, split, stack, unbind
from opgen.frontend.views import as_integer, list_items, list_slot, shape_slot, view
from opgen.ir import graph
from opgen.ir.dtype_rules import PYTHON_INT, Typed
from opgen.ir.graph import Node, Role
from opgen.ir.slots import Operand, ShapeOp


def _named_view(context: Context, name: str, value: object, *operands: object) -> object:
    """An operand in a tuple of its own is a list."""
    converted = (list_slot(context, o) if isinstance(o, tuple) else as_integer(context, o) for o in operands)
    return view(context, ShapeOp(name), value, *converted)


def _view_as(context: Context, name: str, value: object, other: object) -> object:
    return view(context, ShapeOp(name), value, shape_slot(context, other), shaped_like=peek(other))


def _counter(context: Context, op: ShapeOp, shape: int, *operands: Operand) -> Node:
    slot = context.slots.add(op, shape, *operands)
    whole = context.slots[shape].parent if op is ShapeOp.POSITION else shape
    return graph.shaped(Role.TENSOR, slot, [], Typed(PYTHON_INT, frozenset([whole])))


def _index(context: Context, dim: object) -> Node:
    if context.frame is None:
        raise FormulaFault("index() needs the output's shape", "give the spec a 'shape', or use arange(n)")
    context.uses_frame = True
    return _counter(context, ShapeOp.INDEX, context.frame(), as_integer(context, dim))


def _reduced_dims(context: Context, value: object, dims: object, empty_is_all: object = None) -> Dims:
    """No dimensions stand for all, unless the last argument is false."""
    is_all = graph.constant(True) if empty_is_all is None or dims is None else as_number(empty_is_all)
    shape, items = shape_slot(context, value), list_items(context, dims)
    spliced = [context.known.sizes(item) or [None] if isinstance(item, int) else [item] for item in items]
    constants = [n for each in spliced for n in each if isinstance(n, Node) and type(n.constant) is int]
    if not constants or len(constants) < sum(map(len, spliced)):
        return Dims(context.slots.add(ShapeOp.REDUCED, shape, list_slot(context, dims), is_all))
    # In one spelling, so that fusion sees which reductions agree.
    in_order = sorted(
        (context.known.from_the_end(dim, shape) for dim in constants), key=lambda dim: dim.detail
    )
    listed = context.slots.add(ShapeOp.LIST, *in_order)
    return Dims(context.slots.add(ShapeOp.REDUCED, shape, listed, graph.constant(True)))


def _drop_reduced(context: Context, value: Node, dims: Dims, keepdim: object) -> Node:
    if as_number(keepdim).constant:
        return value
    slot = context.slots.add(ShapeOp.DROP_REDUCED, dims.slot, dims.slot, as_number(keepdim))
    if context.known.reduces_leading(dims.slot):
        context.slots.leading_drops.add(slot)
    return graph.shaped(Role.VIEW, slot, [value], Typed(value.dtype, frozenset([slot])))


def _filled(context: Context, sizes: object, value: object) -> Node:
    shape = context.slots.add(ShapeOp.SHAPE, list_slot(context, sizes))
    return graph.converted(Role.COPY, as_number(value), Typed(as_number(value).dtype, frozenset([shape])))


def builtins(context: Context) -> dict[str, Callable[..., object]]:
    def range_of(*numbers: object) -> Node:
        shape = context.slots.add(ShapeOp.RANGE, *map(as_number, numbers))
        return _counter(context, ShapeOp.INDEX, shape, graph.constant(0))

    return {
        "index": partial(_index, context),
        "_view": partial(_named_view, context),
        "_view_as": partial(_view_as, context),
        "_chunk": partial(chunk, context),
        "_split": partial(split, context),
        "_unbind": partial(unbind, context),
        "_cat": partial(cat, context),
        "_stack": partial(stack, context),
        "_filled": partial(_filled, context),
        "_range": range_of,
        "_index_of": lambda like, dim: _counter(context, ShapeOp.INDEX, shape_slot(context, like), dim),
        "_list": lambda items: IntegerList(list_slot(context, items)),
        "_last_dims": lambda sizes: IntegerList(context.slots.add(ShapeOp.LAST_DIMS, sizes.slot)),
        "_dims": partial(_reduced_dims, context),
        "_drop": partial(_drop_reduced, context),
        "_count": lambda dims: graph.reduced_count(dims.slot),
        "_position": lambda dims: _counter(context, ShapeOp.POSITION, dims.slot),
    }
