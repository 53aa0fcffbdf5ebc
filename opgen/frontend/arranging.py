"""The private names that arranging.formulas and products.formulas are written with."""

from collections.abc import Callable, Iterator
from functools import partial

from opgen.errors import FormulaFault
from opgen.frontend import einsum, permutations
from opgen.frontend.context import Context
from opgen.frontend.iteration import all_items, is_sequence, iterate
from opgen.frontend.objects import as_number, is_tensor
from opgen.ir import graph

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


def builtins(context: Context) -> dict[str, Callable[..., object]]:
    return {
        "_each": lambda value: tuple(_each(context, value)),
        "_nested_numbers": partial(_nested_numbers, context),
        "_movedim": partial(permutations.movedim, context),
        "_aligned": partial(einsum.aligned, context),
    }
