"""The values that PyTorch raises for by looking at elements, and which of them the results read only in part.

A kernel checks what it computes. So where a slice drops elements, or nothing reads them, the value must be
computed once more for its errors alone.
"""

from collections.abc import Iterator, Sequence
from enum import IntEnum

from opgen.dtypes import Category
from opgen.frontend.context import Context
from opgen.graphs import in_dependency_order
from opgen.ir.graph import Node, Role, constant
from opgen.ir.slots import PARTS, Indexing, ShapeOp, Slots

_DIVISIONS = ("floor_divide", "_floor_divide", "_trunc_divide", "remainder", "fmod")


class _Read(IntEnum):
    """How much of a value reaches the results."""

    NOTHING = 0
    PART = 1
    COLUMNS = 2  # some of its last dimension, and all of the others
    WHOLE = 3


def _may_miss(node: Node) -> bool:
    """A sort's own values are looked up at positions that are there."""
    return node.role is Role.LOOKUP and node.operands[1].role is not Role.SORT


def _enough(slots: Slots, node: Node) -> _Read:
    """For a kernel to see all that it can raise for."""
    name = node.detail.name if node.role is Role.PRIMITIVE else ""
    if node.role is Role.UPDATE:  # all of it is made, if any is
        return _Read.PART if node.operands[2:] else _Read.NOTHING
    if _may_miss(node):
        _, _, dim, indexing = slots[node.detail].operands
        return _Read.COLUMNS if dim is constant(0) and indexing is not Indexing.ALONG else _Read.WHOLE
    if name == "_checked_index":
        return _Read.COLUMNS
    if name == "_checked_value":
        return _Read.WHOLE
    if name not in _DIVISIONS or node.common.lowest is Category.FLOAT:
        return _Read.NOTHING
    divisor = node.operands[1]
    if divisor.constant is not None and divisor.constant % 256:  # no dtype wraps it to zero
        return _Read.NOTHING
    return _Read.PART if divisor.on_host else _Read.WHOLE


def harmless_operands(node: Node) -> Iterator[tuple[int, Node]]:
    """The place of each operand that can make it raise, and a value with which it cannot."""
    name = node.detail.name if node.role is Role.PRIMITIVE else ""
    if _may_miss(node) or name == "_checked_index":
        yield int(node.role is Role.LOOKUP), constant(0)
    elif name == "_checked_value":
        yield 1, constant(False)
    elif name in _DIVISIONS and node.common.lowest is not Category.FLOAT:
        yield 1, constant(1)


def _operands_read(slots: Slots, node: Node, read: _Read) -> Iterator[tuple[Node, _Read]]:
    if node.role in (Role.LOOKUP, Role.UPDATE, Role.WINDOWS):
        yield from ((operand, _Read.WHOLE) for operand in node.operands)  # a kernel stores each, if need be
        return
    if node.role is Role.VIEW:
        step = slots[node.detail]
        dim = getattr(step.operands[1], "constant", None)
        if step.op in PARTS:
            read = min(read, _Read.COLUMNS if dim == -1 else _Read.PART)
        elif step.op in (ShapeOp.UNFOLD, ShapeOp.DIAGONAL, ShapeOp.PAD):
            read = min(read, _Read.PART)
        elif read is _Read.COLUMNS and not (step.op is ShapeOp.UNSQUEEZE and dim is not None and dim < -1):
            read = _Read.PART
    for operand in () if node.on_host else node.inputs:
        yield operand, read


def unchecked_values(context: Context, results: Sequence[Node]) -> tuple[Node, ...]:
    """Those whose errors the results alone might miss."""
    fallible = [node for node in context.computed if _enough(context.slots, node)]
    reads = dict.fromkeys(results, _Read.WHOLE)
    unchecked = []
    order = in_dependency_order([*fallible, *results], lambda node: node.inputs) if fallible else []
    for node in reversed(order):
        if reads.get(node, _Read.NOTHING) < _enough(context.slots, node):
            unchecked.append(node)
            reads[node] = _Read.WHOLE
        for operand, read in _operands_read(context.slots, node, reads[node]) if node in reads else ():
            reads[operand] = max(read, reads.get(operand, _Read.NOTHING))
    return tuple(unchecked)
