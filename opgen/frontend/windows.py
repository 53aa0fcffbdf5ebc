"""The private names that windows.formulas is written with."""

from collections.abc import Callable
from functools import partial

from opgen.frontend import strides, views
from opgen.frontend.context import Context
from opgen.frontend.objects import as_number, as_tensor
from opgen.ir import graph
from opgen.ir.dtype_rules import DtypeRule, Typed
from opgen.ir.graph import Node, Role, Windows
from opgen.ir.slots import ShapeOp, Windowing


def _windows(
    context: Context, kind: str, input: object, axes: tuple[tuple[object, ...], ...], *others: object
) -> object:
    """Over the last dimensions of a float tensor. `others` are a grid, or a filter's weights and bias."""
    operands = [as_tensor(value) for value in (input, *others) if value is not None]
    slot, windowing = views.shape_slot(context, input), Windowing[kind.upper()]
    for at, (size, *geometry, factor) in enumerate(reversed(axes), 1):
        numbers = (
            views.as_integer(context, size),
            views.list_slot(context, tuple(geometry)),
            as_number(factor),
        )
        slot = context.slots.add(ShapeOp.WINDOWS, slot, windowing, graph.constant(-at), *numbers)
    node = graph.shaped(Role.WINDOWS, Windows(slot), operands, Typed(operands[0].dtype, frozenset([slot])))
    return strides.maybe_copied(context, node)  # PyTorch's may have its channels last


def builtins(context: Context) -> dict[str, Callable[..., object]]:
    def in_dtype(value: object, dtype: DtypeRule) -> Node:
        """As an intermediate, so a float is not rounded."""
        return graph.converted(Role.COPY, as_tensor(value), Typed(dtype, frozenset()))

    return {"_windows": partial(_windows, context), "_in_dtype": in_dtype}
