"""The private name that sorts.formulas is written with."""

from collections.abc import Callable
from functools import partial

from opgen.dtypes import Dtype
from opgen.frontend.context import Context
from opgen.frontend.objects import Dims, as_number, as_tensor
from opgen.frontend.views import as_integer
from opgen.ir import graph
from opgen.ir.dtype_rules import Typed, fixed
from opgen.ir.graph import Node, Role
from opgen.ir.slots import ShapeOp


def key_digits(key: Node, sign: Node) -> list[Node]:
    places = range(3 if Dtype.INT64 in key.dtype.possible else 2)
    return [graph.node(Role.SORT_DIGIT, place, (key, sign), fixed(Dtype.FLOAT32)) for place in places]


def _order(
    context: Context, input: object, dims: Dims, descending: object, first: object, count: object
) -> Node:
    """The int32 positions of so many ranks from the first on, or with no count, of all."""
    key, slots = as_tensor(input), context.slots
    sign = graph.on_host("select", as_number(descending), graph.constant(1.0), graph.constant(-1.0))
    kept = graph.reduced_count(dims.slot) if count is None else as_integer(context, count)
    ranks = slots.add(ShapeOp.RANKS, dims.slot, as_integer(context, first), kept)
    shape = key.tensors if count is None else frozenset([ranks])
    node = graph.shaped(Role.SORT, ranks, key_digits(key, sign), Typed(fixed(Dtype.INT32), shape))
    context.count_reduction(node)
    return node


def builtins(context: Context) -> dict[str, Callable[..., object]]:
    return {"_order": partial(_order, context)}
