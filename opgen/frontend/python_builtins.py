"""Python's own functions of sequences, and the methods of a list."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

from opgen.errors import FormulaFault
from opgen.frontend import plain_numbers, sequences, views
from opgen.frontend.context import Context
from opgen.frontend.iteration import all_items, is_sequence, iterate, turns
from opgen.frontend.objects import (
    BROKEN,
    Builtin,
    Chunks,
    IntegerList,
    Iteration,
    ListLiteral,
    Module,
    MutableList,
    Range,
    Selection,
    as_number,
    is_tensor,
)
from opgen.ir import graph
from opgen.ir.graph import Node
from opgen.ir.slots import ShapeOp

_ZERO, _ONE, _LAST = map(graph.constant, (0, 1, -1))
_NAMES = "range zip enumerate reversed map tuple list slice divmod isinstance".split()
# PyTorch's namesakes of these take tensors, and Python's take sequences.
FOLDS = ("sum", "min", "max", "any", "all")


@dataclass(frozen=True)
class PythonBuiltins:
    context: Context
    operator: Callable[..., object]  # applies one of Python's, by the name of PyTorch's function
    call: Callable[[object, list[object], dict[str, object]], object]

    def get(self, name: str) -> Builtin | None:
        return Builtin(getattr(self, f"_{name}"), keeps_lists=True) if name in _NAMES else None

    def fold(self, name: str) -> Builtin:
        functions: dict[str, Callable[..., object]] = {
            "sum": self._sum,
            **{each: partial(self._extreme, each) for each in ("min", "max")},
            **{each: partial(self._quantifier, each == "any") for each in ("any", "all")},
        }
        return Builtin(functions[name], keeps_lists=True)

    def _range(self, first: object, second: object = None, step: object = _ONE, /) -> Range:
        given = (_ZERO, first, step) if second is None else (first, second, step)
        start, stop, stride = (views.as_integer(self.context, number, True) for number in given)
        self.context.check(graph.on_host("ne", stride, _ZERO), "the step of range() must not be zero")
        length = graph.on_host("sub", stop, start)
        if stride is not _ONE:
            length = graph.on_host("neg", graph.on_host("floor_divide", graph.on_host("neg", length), stride))

        def item(at: int) -> Node:
            return graph.on_host("add", start, graph.on_host("mul", graph.constant(at), stride))

        return Range(graph.on_host("maximum", length, _ZERO), item)

    def _zip(self, *values: object, strict: object = None) -> Iteration:
        def zipped(iterators: list[Iterator[object]], is_strict: bool) -> Iterator[object]:
            try:
                yield from zip(*iterators, strict=is_strict)
            except ValueError as error:
                raise self.context.failure(str(error), "give them one length") from error

        is_strict = strict is not None and self.context.decide(as_number(strict))
        return Iteration(zipped([iterate(self.context, value) for value in values], is_strict))

    def _enumerate(self, iterable: object, start: object = _ZERO) -> Iteration:
        first, items = views.as_integer(self.context, start, True), iterate(self.context, iterable)
        return Iteration(
            (graph.on_host("add", first, graph.constant(n)), item) for n, item in enumerate(items)
        )

    def _reversed(self, sequence: object, /) -> Iteration:
        if isinstance(sequence, Iteration) or is_tensor(sequence):
            raise FormulaFault(
                "reversed() takes a tuple, a list or a range here", "write reversed(list(...))"
            )
        return Iteration(reversed(all_items(self.context, sequence)))

    def _map(self, function: object, first: object, /, *others: object) -> Iteration:
        rows = zip(*(iterate(self.context, value) for value in (first, *others)), strict=False)
        return Iteration(self.call(function, list(row), {}) for row in rows)

    def _tuple(self, iterable: object = (), /) -> object:
        if isinstance(iterable, IntegerList) and not iterable.is_optional:
            return replace(iterable, python_type=tuple)
        return (
            all_items(self.context, iterable)
            if isinstance(iterable, Chunks)
            else spread(self.context, iterable)
        )

    def _list(self, iterable: object = (), /) -> MutableList:
        return MutableList(list(spread(self.context, self._tuple(iterable))))

    def _slice(self, first: object, /, *rest: object) -> slice:
        if len(rest) > 2:
            raise FormulaFault("slice() takes 3 arguments at most")
        return slice(first, *rest)

    def _divmod(self, a: object, b: object, /) -> tuple[object, ...]:
        return tuple(
            self.operator(name, as_number(a), as_number(b)) for name in ("floor_divide", "remainder")
        )

    def _isinstance(self, value: object, kind: object, /) -> Node:
        if kind != Module("Tensor"):
            raise FormulaFault("isinstance() tests for torch.Tensor only", "the schema gives the types")
        return graph.constant(is_tensor(value) or isinstance(value, Selection))

    def _sum(self, iterable: object, /, start: object = _ZERO) -> object:
        if isinstance(iterable, IntegerList) and not iterable.is_optional:
            totals = self.context.slots.add(ShapeOp.TOTALS, iterable.slot, graph.constant(False))
            return self.operator("add", views.size(totals, _LAST), start)
        return reduce(partial(self.operator, "add"), iterate(self.context, iterable), start)

    def _extreme(self, name: str, iterable: object, /) -> object:
        if not (items := all_items(self.context, iterable)):
            raise self.context.failure(f"{name}() of an empty sequence", "give it an item")
        if BROKEN in items:
            return BROKEN
        if any(map(is_tensor, items)):
            message = f"Python's {name}() of several tensors would need their values on the host"
            raise FormulaFault(message, f"use torch.{name}imum(a, b), or torch.stack(...).a{name}(0)")
        return reduce(partial(plain_numbers.apply, self.context, f"{name}imum"), map(as_number, items))

    def _quantifier(self, is_any: bool, iterable: object, /) -> object:
        """It stays one condition, where a path for each item would multiply the kernels."""
        items, is_done = iterate(self.context, iterable), graph.constant(False)
        while not is_done.constant:
            with self.context.unless(is_done):
                if (item := next(items, items)) is items:
                    break
            if item is BROKEN:
                return BROKEN
            is_done = graph.either(
                is_done, graph.on_host("bool" if is_any else "logical_not", as_number(item))
            )
        return is_done if is_any else graph.on_host("logical_not", is_done)


def spread(context: Context, value: object) -> tuple[object, ...]:
    """What `*value` stands for. A shape stays one item, so its length need not be known."""
    value = sequences.listed_items(value)
    if isinstance(value, tuple | IntegerList) or not (is_sequence(value) or is_tensor(value)):
        return tuple(sequences.starred(value))
    return all_items(context, value)


def repeated(context: Context, sequence: object, times: object) -> tuple[object, ...]:
    """`sequence * times`."""
    count = len(list(turns(context, graph.on_host("maximum", views.as_integer(context, times), _ZERO))))
    items = sequences.within_limit(item for _ in range(count) for item in sequences.starred(sequence))
    return ListLiteral(items) if sequences.common_type(sequence, sequence, "") is list else items


def set_item(context: Context, owner: MutableList, index: object, value: object) -> None:
    context.writes += 1
    if isinstance(index, slice):
        raise FormulaFault("assignment to a slice of a list is not supported", "join lists with +")
    lists = [item.slot for item in owner.items if isinstance(item, IntegerList) and item.is_starred]
    is_constant = context.known.settled(as_number(index)).constant is not None
    if not lists or (is_constant and all(context.known.sizes(slot) is not None for slot in lists)):
        owner.items[:] = all_items(context, owner)
        place = views.place_in(context, len(owner.items), index)
        assert isinstance(place, int)
        owner.items[place] = value
        return
    slot, at = views.list_slot(context, tuple(owner.items)), views.as_integer(context, index)
    length = graph.rank(slot)
    for inside in (graph.on_host("lt", at, length), graph.on_host("ge", at, graph.on_host("neg", length))):
        context.check(inside, "list assignment index out of range", is_about_shapes=True)
    after = graph.on_host("add", graph.on_host("remainder", at, graph.on_host("maximum", length, _ONE)), _ONE)
    before, rest = (
        context.slots.add(ShapeOp.SUBLIST, slot, *ends) for ends in ((_ZERO, at), (after, views.END))
    )
    owner.items[:] = [IntegerList(before, is_starred=True), value, IntegerList(rest, is_starred=True)]


def list_method(context: Context, owner: MutableList, name: str) -> Builtin:
    def append(item: object, /) -> None:
        owner.items.append(item)

    def extend(iterable: object, /) -> None:
        owner.items[:] = sequences.within_limit([*owner.items, *spread(context, iterable)])

    def insert(index: object, item: object, /) -> None:
        owner.items[:] = all_items(context, owner)
        place = views.place_in(context, 0, slice(index, index))
        assert isinstance(place, slice)
        owner.items[place] = [item]

    def pop(index: object = _LAST, /) -> object:
        owner.items[:] = all_items(context, owner)
        place = views.place_in(context, len(owner.items), as_number(index))
        assert isinstance(place, int)
        return owner.items.pop(place)

    methods: dict[str, Any] = {method.__name__: method for method in (append, extend, insert, pop)}
    if name not in methods:
        raise FormulaFault(f"'{name}' of a list is not supported", f"it has {', '.join(methods)}")
    context.writes += 1
    return Builtin(methods[name], keeps_lists=True)
