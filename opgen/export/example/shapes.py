"""One call's checks and result shapes, as _common/host/slots.cpp works them out at run time."""

import itertools
import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any

from opgen.ir.graph import FIRST_SLOT, Node, Role
from opgen.ir.host_functions import HOST_FUNCTIONS
from opgen.ir.operator import Branch
from opgen.ir.slots import PAD_MODES, Indexing, ShapeOp, ShapeValue
from opgen.passes.signatures import Signature

Shape = tuple[int, ...]
# For an example's small numbers and separate, contiguous tensors.
_FIXED_ANSWERS = {
    **dict.fromkeys(["is_contiguous", "argument_allows_view", "steps_allow_view"], True),
    **dict.fromkeys(["fits", "fits_widened"], True),
    "overlap": False,
    "eps": 2.0**-23,
    "tiny": 2.0**-126,
    "min": -128,
    "max": 127,
}


class InvalidCall(Exception):
    """The operator would refuse it."""


def _require(holds: object) -> None:
    if not holds:
        raise InvalidCall


def _wrapped(dim: int, rank: int) -> int:
    _require(-max(rank, 1) <= dim < max(rank, 1))
    return dim % max(rank, 1)


def _dims(listed: Shape, rank: int) -> list[int]:
    dims = [_wrapped(dim, rank) for dim in listed]
    _require(len(set(dims)) == len(dims))
    return dims if rank else []


def _spliced(shape: Shape, dim: int, sizes: Iterable[int]) -> Shape:
    at = _wrapped(dim, len(shape))
    return (*shape[:at], *sizes, *shape[at + 1 :])


def _broadcast(shapes: Iterable[Shape]) -> Shape:
    columns = [set(sizes) - {1} for sizes in itertools.zip_longest(*map(reversed, shapes), fillvalue=1)]
    _require(all(len(sizes) < 2 for sizes in columns))
    return tuple(max(sizes, default=1) for sizes in reversed(columns))


def _inferred(sizes: Shape, elements: int) -> Shape:
    known = math.prod(size for size in sizes if size != -1)
    whole = tuple(elements // known if size == -1 else size for size in sizes)
    _require(sizes.count(-1) < 2 and min(whole, default=0) >= 0 and math.prod(whole) == elements)
    return whole


def _viewed(op: ShapeOp, own: Shape, rest: Sequence[Any]) -> Shape:
    rank = len(own)
    view: list[Any] = [op, *rest]
    match view:
        case ShapeOp.EXPAND, target:
            _require(rank <= len(target))
            padded = (-1,) * (len(target) - rank) + own
            sizes = tuple(old if new == -1 else new for old, new in zip(padded, target, strict=True))
            _require(min(sizes, default=0) >= 0 and _broadcast([own, sizes]) == sizes)
            return sizes
        case ShapeOp.SLICE, dim, start, stop, step:
            _require(step > 0)
            return _spliced(own, dim, [len(range(own[dim])[start:stop:step])])
        case ShapeOp.NARROW, dim, start, length:
            first = start + own[dim] * (start < 0)
            _require(0 <= first <= first + length <= own[dim])
            return _spliced(own, dim, [length])
        case ShapeOp.PERMUTE, order:
            _require(len(order) == rank)
            return tuple(own[dim] for dim in _dims(order, rank))
        case ShapeOp.TRANSPOSE, first, second:
            return _spliced(_spliced(own, first, [own[second]]), second, [own[first]])
        case ShapeOp.UNFOLD, dim, size, step:
            _require(0 <= size <= own[dim] and step > 0)
            return (*_spliced(own, dim, [(own[dim] - size) // step + 1]), size)
        case ShapeOp.DIAGONAL, offset, *listed:
            row, column = dims = _dims(tuple(listed), rank)
            length = max(min(own[row] + min(offset, 0), own[column] - max(offset, 0)), 0)
            return (*(size for dim, size in enumerate(own) if dim not in dims), length)
        case ShapeOp.PAD, amounts, mode, _:
            for dim, pair in zip(
                range(-1, -rank - 1, -1), zip(amounts[::2], amounts[1::2], strict=True), strict=False
            ):
                _require(
                    min(pair) >= 0 and (max(pair) < own[dim] or PAD_MODES[mode] in ("constant", "replicate"))
                )
                own = _spliced(own, dim, [own[dim] + sum(pair)])
        case ShapeOp.FLIP | ShapeOp.ROLL, *_, listed:
            _dims(listed, rank)
        case ShapeOp.UNSQUEEZE, dim:
            at = _wrapped(dim, rank + 1)
            return (*own[:at], 1, *own[at:])
        case ShapeOp.SQUEEZE, dims:
            return tuple(size for dim, size in enumerate(own) if size != 1 or dim not in _dims(dims, rank))
        case ShapeOp.UNFLATTEN, dim, inner:
            return _spliced(own, dim, _inferred(inner, own[dim]))
        case ShapeOp.FLATTEN, first, last:
            start, stop = _wrapped(first, rank), _wrapped(last, rank) + 1
            _require(start < stop)
            return (*own[:start], math.prod(own[start:stop]), *own[stop:])
        case ShapeOp.RESHAPE | ShapeOp.SPLIT_DIMS, target:
            return _inferred(target, math.prod(own))
        case ShapeOp.CROP, sizes:
            _require(len(sizes) == rank and all(map(operator.le, sizes, own)))
            return tuple(sizes)
        case ShapeOp.LOOKUP, indices, dim, indexing:
            _require(own[dim] > 1)  # an example's indices are 1
            if indexing is Indexing.ALONG:
                return _viewed(ShapeOp.CROP, _spliced(own, dim, [indices[dim]]), [indices])
            return own if indexing is Indexing.FIRST_ROWS else _spliced(own, dim, indices)
        case ShapeOp.INDEX, dim:
            _require(-rank <= dim < rank)
    return own


class CallShapes:
    """`arguments` has a tensor's shape in its place."""

    def __init__(self, signature: Signature, arguments: Sequence[Any]) -> None:
        self._signature, self._arguments = signature, arguments
        self._slots = signature.operator.slots
        self._known: dict[int | Node, Any] = {}

    def results(self) -> tuple[Branch, list[Shape]]:
        """Raises InvalidCall."""
        try:
            for branch in filter(self._signature.can_take, self._signature.operator.branches):
                if all(bool(self._value(node)) is holds for node, holds in branch.conditions):
                    _require(all(self._value(check.condition) for check in branch.checks))
                    for slot in branch.slots:
                        self._value(slot)
                    return branch, [_broadcast(map(self._value, each.tensors)) for each in branch.results]
        except (ArithmeticError, ValueError, IndexError, TypeError) as error:
            raise InvalidCall from error
        raise InvalidCall

    def _value(self, subject: object) -> Any:
        """A node's number, or a slot's sizes."""
        if not isinstance(subject, int | Node):
            return subject
        if subject not in self._known:
            self._known[subject] = self._sizes(subject) if isinstance(subject, int) else self._number(subject)
        return self._known[subject]

    def _number(self, node: Node) -> Any:
        if node.role is Role.HOST and node.detail == "select":
            return self._value(node.operands[1 if self._value(node.operands[0]) else 2])
        if node.role is Role.HOST and node.detail in ("logical_and", "logical_or"):
            return (all if node.detail == "logical_and" else any)(map(self._value, node.operands))
        if node.role is Role.HOST:
            return HOST_FUNCTIONS[node.detail].fold(*map(self._value, node.operands))
        return node.detail if node.role is Role.CONSTANT else self._answer(node)

    def _answer(self, node: Node) -> Any:
        query, at = node.detail, node.detail.position
        match query.what:
            case "number":
                return self._arguments[at] or 0
            case "present":
                return self._arguments[at] is not None
            case "is_number":
                return at < FIRST_SLOT and not self._signature.operator.arguments[at].is_tensor
            case "text_is":
                return self._arguments[at] == query.operand
            case "dim":
                return len(self._value(at))
            case "numel":
                return math.prod(self._value(at))
            case "size" | "size_at":
                return self._value(at)[self._value(*node.operands) if node.operands else query.operand]
            case "reduced_count":
                return math.prod(self._value(self._slots[at].parent)[dim] for dim in self._reduced_dims(at))
            case "same_shape":
                return self._value(at) == self._value(query.operand)
        answer = _FIXED_ANSWERS.get(query.what, self._signature.outcome(node))
        _require(answer is not None)
        return answer

    def _reduced_dims(self, slot: int) -> list[int]:
        parent, listed, none_is_all = map(self._value, self._slots[slot].operands)
        return _dims(listed, len(parent)) or list(range(len(parent) if none_is_all else 0))

    def _sizes(self, slot: int) -> Shape:
        if slot < FIRST_SLOT:
            given = self._arguments[slot]
            return given if isinstance(given, tuple) else ()
        value: ShapeValue = self._slots[slot]
        operands = list(map(self._value, value.operands))
        derivation: list[Any] = [value.op, *operands]
        match derivation:
            case ShapeOp.LIST, *items:
                return tuple(n for item in items for n in (item if isinstance(item, tuple) else [int(item)]))
            case ShapeOp.SUBLIST, listed, start, stop:
                return tuple(listed[start:stop])
            case ShapeOp.LAST_DIMS, listed:
                return tuple(range(-len(listed), 0))
            case ShapeOp.REVERSED, listed:
                return tuple(listed[::-1])
            case ShapeOp.INTERLEAVED | ShapeOp.PRODUCTS, first, second:
                pairs = [*itertools.zip_longest(first[::-1], second[::-1], fillvalue=1)][::-1]
                return tuple(map(math.prod, pairs)) if value.op is ShapeOp.PRODUCTS else sum(pairs, ())
            case ShapeOp.TOTALS, listed, are_sizes:
                _require(not are_sizes or min(listed, default=0) >= 0)
                return tuple(sum(listed[:count]) for count in range(len(listed) + 1))
            case ShapeOp.UNIT_DIMS, own, joint:
                return tuple(dim for dim in range(-len(joint), 0) if dim < -len(own) or own[dim] == 1)
            case ShapeOp.SHAPE, listed:
                _require(min(listed, default=0) >= 0)
            case ShapeOp.RANGE, start, end, step, _:
                _require((end - start) / step >= 0)
                return (math.ceil((end - start) / step),)
            case ShapeOp.BROADCAST, *shapes:
                return _broadcast(shapes)
            case ShapeOp.CONCATENATION, dim, *shapes:
                _require(len({_spliced(shape, dim, [0]) for shape in shapes}) == 1)
                return _spliced(shapes[0], dim, [sum(shape[dim] for shape in shapes)])
            case ShapeOp.REDUCED, own, _, _:
                dims = self._reduced_dims(slot)  # which are checked for a 0-dim tensor too
                return tuple(1 if dim in dims else size for dim, size in enumerate(own))
            case ShapeOp.RANKS, own, first, count:
                dims, key = self._reduced_dims(value.parent), self._value(self._slots[value.parent].parent)
                _require(0 <= first <= first + count <= math.prod(key[dim] for dim in dims))
                return tuple(count if dim in dims else size for dim, size in enumerate(own))
            case ShapeOp.WINDOWS, own, _, dim, count, _, _:
                return _spliced(own, dim, [count])
            case ShapeOp.DROP_REDUCED, own, _, keepdim:
                dropped = [] if keepdim else self._reduced_dims(value.slot(1))
                return tuple(size for dim, size in enumerate(own) if dim not in dropped)
            case ShapeOp.POSITION, _:
                return tuple(self._value(self._slots[value.parent].parent))
        return _viewed(value.op, operands[0], operands[1:])
