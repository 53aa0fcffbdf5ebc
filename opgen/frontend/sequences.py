"""Tuples, lists and shapes as Python has them: holding, starring, joining and comparing."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

from opgen.errors import FormulaFault
from opgen.frontend.objects import BROKEN, Chunks, IntegerList, ListLiteral, MutableList, describe

MAX_ITEMS = 1000


def listed_items(value: object) -> object:
    """A list's items of the moment, all the chunks that were asked for, and anything else as it is."""
    if isinstance(value, Chunks):
        return value.all()
    return ListLiteral(value.items) if isinstance(value, MutableList) else value


def frozen(value: object) -> object:
    """The same, also for the lists within."""

    def inner(part: object) -> object:
        part = listed_items(part)
        if isinstance(part, tuple) and type(part) in (tuple, ListLiteral):
            return type(part)(map(inner, part))
        return part

    if isinstance(value, tuple | MutableList):
        within_limit([*value] if isinstance(value, tuple) else value.items)  # a list can hold itself
        return inner(value)
    return listed_items(value)


def within_limit(items: Iterable[object]) -> tuple[object, ...]:
    """A list that is joined to itself, or holds itself twice, doubles in one step."""
    listed = tuple(islice(items, MAX_ITEMS + 1))
    flattened = list(listed)
    for item in flattened:
        flattened += item.items if isinstance(item, MutableList) else item if isinstance(item, tuple) else ()
        if len(flattened) > MAX_ITEMS:
            raise FormulaFault(f"this list has more than the limit of {MAX_ITEMS} items", "shorten it")
    return listed


def starred(value: object) -> tuple[object, ...]:
    """A list whose length only the call knows stays one item, and the host splices it in."""
    if isinstance(value, IntegerList):
        return (replace(value, is_starred=True),)
    if isinstance(value, tuple):
        return value
    if value is BROKEN:
        return (value,)
    raise FormulaFault(f"* takes a tuple, a list or a shape here, not {describe(value)}", "name the pieces")


def _python_type(value: object) -> type | None:
    if isinstance(value, IntegerList):
        return value.python_type
    return list if isinstance(value, ListLiteral) else tuple


def common_type(left: object, right: object, refusal: str) -> type | None:
    types = {_python_type(left), _python_type(right)} - {None}
    if len(types) > 1:
        raise FormulaFault(refusal, "a shape is a tuple, so write the other in round brackets")
    return next(iter(types), None)


def joined(left: object, right: object) -> tuple[object, ...]:
    is_list = common_type(left, right, "Python cannot join a tuple and a list") is list
    items = within_limit((*starred(left), *starred(right)))
    return ListLiteral(items) if is_list else items
