"""The private names that indexing.formulas is written with."""

from collections.abc import Callable

from opgen.frontend import lookups, subscripts, updates, views
from opgen.frontend.context import Context
from opgen.frontend.lookups import Access
from opgen.frontend.objects import Dims, as_tensor, peek
from opgen.ir import graph
from opgen.ir.graph import Node, StoreMode
from opgen.ir.slots import Indexing, ShapeOp


def builtins(context: Context) -> dict[str, Callable[..., object]]:
    def access(table: object, dim: object, index: object, indexing: str) -> Access:
        return Access(
            as_tensor(table), as_tensor(index), views.as_integer(context, dim), Indexing[indexing.upper()]
        )

    def stored(table: object, dim: object, index: object, indexing: str, values: object, mode: str) -> Node:
        given = access(table, dim, index, indexing)
        return updates.stored(context, as_tensor(table), given, values, StoreMode[mode.upper()])

    def assigned(table: object, indices: object, values: object, mode: str) -> Node:
        return subscripts.assigned(context, as_tensor(table), indices, values, StoreMode[mode.upper()])

    def cropped(value: object, like: object) -> object:
        shape = views.shape_slot(context, like)
        is_whole = views.shape_slot(context, value) == shape
        return value if is_whole else views.view(context, ShapeOp.CROP, value, shape, shaped_like=peek(like))

    def broadcast_with(value: object, dims: Dims) -> object:
        """With the shape that a reduction leaves."""
        return views.view(
            context, ShapeOp.EXPAND, value, context.slots.shape(peek(value).tensors | {dims.slot})
        )

    return {
        "_differentiating": lambda: graph.constant(context.is_differentiated),
        "_lookup": lambda *given: lookups.looked_up(context, access(*given)),
        "_stored": stored,
        "_assigned": assigned,
        "_cropped": cropped,
        "_broadcast_with": broadcast_with,
    }
