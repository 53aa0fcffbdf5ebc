"""What `shapes` settles before the call: ranks, constant sizes, and which sizes are equal."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any

from opgen.errors import FormulaFault
from opgen.ir import graph
from opgen.ir.graph import Node, Role
from opgen.ir.slots import REMAPS, Indexing, ShapeOp, Slots

Sizes = tuple[Node | None, ...]  # None for one that is not known

_ONE, _OPEN = graph.constant(1), graph.constant(-1)
_SAME_RANK = (
    *(ShapeOp.SLICE, ShapeOp.NARROW, ShapeOp.PERMUTE, ShapeOp.TRANSPOSE),
    *(ShapeOp.CONCATENATION, ShapeOp.REDUCED, ShapeOp.BROADCAST, ShapeOp.WINDOWS, *REMAPS),
)
_DECISIVE = {"logical_and": False, "bitwise_and": False, "logical_or": True, "bitwise_or": True}


class _Unknown(Exception):
    pass


def _whole(number: Node | None) -> int:
    if number is None or not isinstance(number.constant, int):
        raise _Unknown
    return number.constant


def _spliced(sizes: Sizes, dim: int, *new: Node | None) -> Sizes:
    at = range(len(sizes))[dim]
    return (*sizes[:at], *new, *sizes[at + 1 :])


def _is_never_negative(number: Node, tensors: Container[int]) -> bool:
    if number.role is Role.HOST and number.detail in ("add", "mul", "floor_divide"):
        return all(_is_never_negative(operand, tensors) for operand in number.operands)
    is_size = number.role is Role.QUERY and number.detail.what == "size"
    return (is_size and number.detail.position in tensors) or (
        number.constant is not None and number.constant >= 0
    )


def _broadcast(shapes: list[Sizes]) -> Sizes:
    def joint(dim: int) -> Node | None:
        sizes = {shape[dim] for shape in shapes if len(shape) >= -dim} - {_ONE} or {_ONE}
        constants = [size for size in sizes if size and size.constant is not None]
        return sizes.pop() if len(sizes) == 1 else max(constants, key=_whole, default=None)

    return tuple(map(joint, range(-max(map(len, shapes), default=0), 0)))


def _viewed(op: ShapeOp, sizes: Sizes, rest: list[Any], given: Callable[[Node | None], Node | None]) -> Sizes:
    derivation: list[Any] = [op, *rest]
    match derivation:
        case ShapeOp.EXPAND, target:
            own = (*[None] * len(target), *sizes)[len(sizes) :]
            return tuple(old if new is _OPEN else given(new) for old, new in zip(own, target, strict=True))
        case ShapeOp.SLICE, dim, *bounds:
            size = sizes[_whole(dim)]
            if any(number is None or number.constant is None for number in (size, *bounds)):
                return _spliced(sizes, _whole(dim), None)
            length = len(range(_whole(size))[slice(*map(_whole, bounds))])
            return _spliced(sizes, _whole(dim), graph.constant(length))
        case ShapeOp.NARROW, dim, _, length:
            return _spliced(sizes, _whole(dim), length)
        case ShapeOp.PERMUTE, dims:
            return tuple(sizes[_whole(dim)] for dim in dims)
        case ShapeOp.TRANSPOSE, first, second:
            a, b = _whole(first), _whole(second)
            return _spliced(_spliced(sizes, a, sizes[b]), b, sizes[a])
        case ShapeOp.UNFOLD, dim, size, _:
            return (*_spliced(sizes, _whole(dim), None), size)
        case ShapeOp.DIAGONAL, _, *dims:
            gone = {range(len(sizes))[_whole(dim)] for dim in dims}
            return (*(size for at, size in enumerate(sizes) if at not in gone), None)
        case ShapeOp.PAD, amounts, *_:
            return tuple(
                size if 2 * (len(sizes) - at) > len(amounts) else None for at, size in enumerate(sizes)
            )
        case ShapeOp.FLIP | ShapeOp.ROLL, *_:
            return sizes
        case ShapeOp.UNSQUEEZE, dim:
            at = range(len(sizes) + 1)[_whole(dim)]
            return (*sizes[:at], _ONE, *sizes[at:])
        case ShapeOp.SQUEEZE, dims:
            gone = {range(len(sizes))[_whole(dim)] for dim in dims if _whole(sizes[_whole(dim)]) == 1}
            return tuple(size for at, size in enumerate(sizes) if at not in gone)
        case ShapeOp.UNFLATTEN, dim, inner:
            return _spliced(sizes, _whole(dim), *map(given, inner))
        case ShapeOp.FLATTEN, first, last:
            a, b = (range(len(sizes))[_whole(dim)] for dim in (first, last))
            return sizes if a == b else (*sizes[:a], None, *sizes[b + 1 :])
        case ShapeOp.RESHAPE | ShapeOp.SPLIT_DIMS, target:
            return tuple(map(given, target))
    raise _Unknown


@dataclass
class KnownSizes:
    """It speaks of calls that pass the host's checks, so a dimension that is not there is merely unknown."""

    slots: Slots
    _sizes: dict[int, Sizes | None] = field(default_factory=dict)
    _declared: dict[int, Sizes] = field(default_factory=dict)
    _simplified: dict[Node, Node] = field(default_factory=dict)

    @property
    def declared(self) -> Mapping[int, Sizes]:
        return self._declared

    def declare(self, declared: Mapping[int, Sizes]) -> None:
        self._declared, self._sizes, self._simplified = dict(declared), {}, {}

    def from_the_end(self, dim: Node, shape: int, added: int = 0) -> Node:
        """A dimension as a negative number where the rank is known, so that its two spellings are one."""
        rank = self.settled(graph.rank(shape)).constant
        if rank is not None and type(dim.constant) is int and 0 <= dim.constant < rank + added:
            return graph.constant(dim.constant - rank - added)
        return dim

    def listed_dims(self, reduced: int) -> list[int] | None:
        """Those that a reduction is written with, if all are constants."""
        items = self.sizes(self.slots[reduced].slot(1))
        constants = [item.constant for item in items or () if item and type(item.constant) is int]
        return (
            [int(dim or 0) for dim in constants]
            if items is not None and len(constants) == len(items)
            else None
        )

    def reduces_leading(self, reduced: int) -> bool:
        """Whether no dimension that stays comes before one that is reduced."""
        if not (dims := self.listed_dims(reduced)):
            return dims is not None
        rank = self.settled(graph.rank(reduced)).constant
        return sorted(dim + int(rank or 0) * (dim < 0) for dim in dims) == list(range(len(dims)))

    def sizes(self, slot: int) -> Sizes | None:
        """Of a shape, or the items of a list."""
        if self.slots.op(slot) is None:
            return self._declared.get(slot)
        if slot not in self._sizes:
            try:
                self._sizes[slot] = self._derived(slot)
            except (_Unknown, IndexError, ValueError):
                self._sizes[slot] = None
        return self._sizes[slot]

    def settled(self, number: Node) -> Node:
        """A constant if it is known, and else the number as it came."""
        return known if (known := self.simplified(number)).constant is not None else number

    def simplified(self, number: Node) -> Node:
        """With each size under the first name that `shapes` has for it."""
        if number not in self._simplified:
            operands = [self.simplified(operand) for operand in number.operands]
            try:
                known = self._answer(number, operands) if number.role is Role.QUERY else None
                known = folded(number, operands) if number.role is Role.HOST else known
            except (_Unknown, IndexError):
                known = None
            self._simplified[number] = known or number
        return self._simplified[number]

    def _given(self, size: Node | None) -> Node | None:
        """Of a reshape or an expansion, where -1 stands for another size."""
        return size if size and _is_never_negative(size, self._declared) else None

    def _known(self, slot: int) -> Sizes:
        if (sizes := self.sizes(slot)) is None:
            raise _Unknown
        return sizes

    def _answer(self, number: Node, operands: list[Node]) -> Node | None:
        query = number.detail
        match query.what:
            case "dim" if self.slots.op(query.position) is ShapeOp.LIST:
                items = self.slots[query.position].operands
                lengths = (self.simplified(graph.rank(i)) if isinstance(i, int) else _ONE for i in items)
                return reduce(partial(graph.on_host, "add"), lengths, graph.constant(0))
            case "dim" if self.sizes(query.position) is None and self.slots.op(query.position) in _SAME_RANK:
                shapes = [o for o in self.slots[query.position].operands if isinstance(o, int)]
                is_joint = self.slots.op(query.position) is ShapeOp.BROADCAST
                ranks = {self.simplified(graph.rank(shape)) for shape in (shapes if is_joint else shapes[:1])}
                return ranks.pop() if len(ranks) == 1 else None
            case "dim":
                return graph.constant(len(self._known(query.position)))
            case "size" | "size_at":
                return self._known(query.position)[_whole(operands[0]) if operands else query.operand]
            case "same_shape" if query.position == query.operand:
                return graph.constant(True)
            case "same_shape" if None not in (sizes := self._known(query.position)):
                return graph.constant(True) if sizes == self._known(query.operand) else None
        return None

    def _reduced_dims(self, slot: int) -> set[int]:
        sizes, dims, none_is_all = self._operands(slot)
        every = range(len(sizes))
        return {every[_whole(dim)] for dim in dims} or set(every if _whole(none_is_all) else ())

    def _operands(self, slot: int) -> list[Any]:
        return [
            self._known(o) if isinstance(o, int) else self.simplified(o) if isinstance(o, Node) else o
            for o in self.slots[slot].operands
        ]

    def _derived(self, slot: int) -> Sizes:
        op, operands = self.slots[slot].op, self._operands(slot)
        derivation: list[Any] = [op, *operands]
        match derivation:
            case ShapeOp.LIST, *items:
                return tuple(n for item in items for n in (item if isinstance(item, tuple) else [item]))
            case ShapeOp.SUBLIST, items, start, stop:
                return tuple(items[_whole(start) : _whole(stop)])
            case ShapeOp.LAST_DIMS, items:
                return tuple(map(graph.constant, range(-len(items), 0)))
            case ShapeOp.REVERSED, items:
                return tuple(items[::-1])
            case ShapeOp.SHAPE | ShapeOp.INDEX, sizes, *_:
                return tuple(sizes)
            case ShapeOp.RANGE, start, end, step, _:
                return (
                    self._given(end) if start.constant == 0 and step is _ONE and _is_whole(end) else None,
                )
            case ShapeOp.BROADCAST, *shapes:
                return _broadcast(shapes)
            case ShapeOp.CONCATENATION, dim, *shapes:
                lengths = [shape[_whole(dim)] for shape in shapes]
                is_known = all(length and length.constant is not None for length in lengths)
                total = graph.constant(sum(map(_whole, lengths))) if is_known else None
                return _spliced(shapes[0], _whole(dim), total)
            case ShapeOp.REDUCED, sizes, *_:
                return tuple(_ONE if at in self._reduced_dims(slot) else n for at, n in enumerate(sizes))
            case ShapeOp.RANKS, sizes, _, count:
                dims = self._reduced_dims(self.slots[slot].parent)
                return tuple(count if at in dims else n for at, n in enumerate(sizes))
            case ShapeOp.WINDOWS, sizes, _, dim, count, *_:
                return _spliced(sizes, _whole(dim), count)
            case ShapeOp.DROP_REDUCED, sizes, _, keepdim:
                gone = () if _whole(keepdim) else self._reduced_dims(self.slots[slot].slot(1))
                return tuple(size for at, size in enumerate(sizes) if at not in gone)
            case ShapeOp.LOOKUP, table, _, _, Indexing.FIRST_ROWS:
                return tuple(table)
            case (ShapeOp.LOOKUP, _, indices, _, Indexing.ALONG) | (ShapeOp.CROP, _, indices):
                return tuple(indices)
            case ShapeOp.LOOKUP, table, indices, dim, _:
                return _spliced(table, _whole(dim), *indices)
        return _viewed(op, operands[0], operands[1:], self._given)


def _is_whole(number: Node) -> bool:
    return number.dtype is _ONE.dtype


def folded(number: Node, operands: list[Node]) -> Node | None:
    """The same host function of other operands. None if Python raises for them."""
    name, constants = number.detail, [operand.constant for operand in operands]
    if name in _DECISIVE and number.dtype is graph.constant(True).dtype:
        if any(constant is not None and bool(constant) == _DECISIVE[name] for constant in constants):
            return graph.constant(_DECISIVE[name])
    elif name == "select" and constants[0] is not None and operands[1].dtype is operands[2].dtype:
        return operands[1 if constants[0] else 2]
    elif name in ("eq", "ne", "le", "ge") and operands[0] is operands[1] and _is_whole(operands[0]):
        return graph.constant(name != "ne")
    try:
        return graph.on_host(name, *operands)
    except FormulaFault:
        return None
