"""The private names that arranging.formulas and products.formulas are written with."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from opgen.errors import FormulaFault
from opgen.frontend import einsum, permutations, views
from opgen.frontend.context import Context
from opgen.frontend.iteration import all_items, is_sequence, iterate
from opgen.frontend.objects import IntegerList, as_number, as_tensor, is_tensor, peek
from opgen.ir import graph
from opgen.ir.graph import FIRST_SLOT, Node, Role
from opgen.ir.slots import Operand, ShapeOp

MAX_NUMBERS = 64


def _each(context: Context, value: object) -> Iterator[object]:
    """One integer is a list of one, and lists within a list are spliced."""
    if not is_sequence(value):
        yield value
        return
    for item in iterate(context, value):
        yield from _each(context, item)


def _nested_numbers(context: Context, data: object) -> tuple[object, ...]:
    """The sizes of lists within lists, and their numbers in order."""
    sizes, level = [], [data]
    while level and all(map(is_sequence, level)):
        rows = [all_items(context, row) for row in level]
        sizes.append(graph.constant(len(rows[0])))
        level = [item for row in rows for item in row]
        if len(set(map(len, rows))) > 1:
            raise FormulaFault("the lists of a tensor must have one length")
        if len(level) > MAX_NUMBERS:
            message = f"a tensor in a formula has more than the limit of {MAX_NUMBERS} numbers"
            raise FormulaFault(message, "pass it as an argument, or work it out from arange()")
    if any(map(is_tensor, level)):
        raise FormulaFault("tensor() takes numbers here", "use x.detach().clone(), or torch.stack(...)")
    return tuple(sizes), tuple(map(as_number, level))


def _is_spelt_out(context: Context, value: object) -> bool:
    """Whether the length of a list is known before the call."""
    if isinstance(value, IntegerList):
        return context.known.settled(graph.rank(value.slot)).constant is not None
    return not isinstance(value, tuple) or all(_is_spelt_out(context, item) for item in value)


def _paired(context: Context, name: str, *lists: object) -> IntegerList:
    return IntegerList(context.slots.add(ShapeOp(name), *(views.list_slot(context, each) for each in lists)))


def _remapped(
    context: Context, name: str, value: object, lists: tuple[object, ...], *numbers: object
) -> Node:
    operands: list[Operand] = [*(views.list_slot(context, each) for each in lists), *map(as_number, numbers)]
    return as_tensor(views.view(context, ShapeOp(name), as_tensor(value), *operands))


def _or_remapped(context: Context, joined: object, name: str, value: object, *operands: Any) -> Node:
    """A join fuses with the work around it. Where there is none, the remapping is quicker."""
    root = as_tensor(value)
    while root.role is Role.VIEW:
        (root,) = root.operands
    if (node := as_tensor(joined)).role is Role.CAT and root.role is Role.TENSOR and root.detail < FIRST_SLOT:
        context.unjoined[node] = partial(_remapped, context, name, value, *operands)
    return node


def builtins(context: Context) -> dict[str, Callable[..., object]]:
    return {
        "_each": lambda value: tuple(_each(context, value)),
        "_nested_numbers": partial(_nested_numbers, context),
        "_is_spelt_out": lambda *lists: graph.constant(_is_spelt_out(context, lists)),
        "_is_list": lambda value: graph.constant(is_sequence(value)),
        "_paired": partial(_paired, context),
        "_remapped": partial(_remapped, context),
        "_or_remapped": partial(_or_remapped, context),
        "_to_store": lambda value: (
            context.to_store(node) if (node := peek(value)) in context.unjoined else value
        ),
        "_value": as_tensor,
        "_movedim": partial(permutations.movedim, context),
        "_aligned": partial(einsum.aligned, context),
    }
