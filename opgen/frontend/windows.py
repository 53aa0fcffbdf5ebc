"""The private names that windows.formulas is written with."""

from collections.abc import Callable
from functools import partial

from opgen.frontend import strides, views
from opgen.frontend.context import Context
from opgen.frontend.objects import as_number, as_tensor
from opgen.ir import graph
from opgen.ir.dtype_rules import Typed
from opgen.ir.graph import Role, Windows
from opgen.ir.slots import ShapeOp, Windowing


def _windows(
    context: Context, kind: str, input: object, axes: tuple[tuple[object, ...], ...], *others: object
) -> object:
    """Over the last dimensions of a float tensor. `others` are a filter's weights and its bias, or None."""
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
    return {"_windows": partial(_windows, context)}
