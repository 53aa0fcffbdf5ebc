"""Cutting instructions into nodes: the library's where it has an exact one, and register loops elsewhere.

The library's Div, Exp, Log and Sqrt flush subnormals or lose the largest floats, so they are not used.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from opgen.graphs import in_dependency_order
from opgen.ir.instructions import Kind, Op
from opgen.ir.values import Value

# With a scalar on the right, each of these but Sub has the same name with an s.
LIBRARY = {Op.ADD: "Add", Op.SUB: "Sub", Op.MUL: "Mul", Op.MAX: "Max", Op.MIN: "Min", Op.ABS: "Abs"}
# Each node is a pass over UB, so a long chain is better in registers.
_LONGEST_CHAIN = 8


@dataclass(frozen=True)
class Piece:
    """A node, which gives one value."""

    value: Value
    inputs: tuple[Value, ...]  # the values of other nodes, and loads
    is_library: bool


def cone(root: Value, ends: Collection[Value] = ()) -> list[Value]:
    """The values in lanes that it is computed from, itself last."""
    order = in_dependency_order([root], lambda v: () if v.uniform or v in ends else v.operands)
    return [value for value in order if not value.uniform]


class _Cutter:
    def __init__(self, variable_kind: Kind) -> None:
        self.variable_kind = variable_kind

    def in_library(self, value: Value) -> bool:
        if value.op not in LIBRARY or value.operands[0].uniform:
            return False
        last = value.operands[-1]
        can_be_scalar = last.op is Op.CONSTANT or last.kind is self.variable_kind
        return not last.uniform or (value.op is not Op.SUB and can_be_scalar)

    def is_plain(self, value: Value) -> bool:
        steps = [step for step in cone(value) if step.op is not Op.LOAD]
        return len(steps) <= _LONGEST_CHAIN and all(map(self.in_library, steps))

    def entries(self, root: Value) -> tuple[Value, ...]:
        """The largest plain parts through which alone their loads reach the root."""
        found: list[Value] = []
        for value in reversed(cone(root)[:-1]):
            if value in cone(root, found) and (value.op is Op.LOAD or self.in_library(value)):
                is_gate = set(cone(value)[:-1]).isdisjoint(cone(root, [*found, value]))
                if is_gate and self.is_plain(value):
                    found.append(value)
        return tuple(reversed(found))

    def piece(self, value: Value, depth: int) -> Piece:
        inputs = tuple(dict.fromkeys(operand for operand in value.operands if not operand.uniform))
        if self.in_library(value):
            # Two nodes would each compute what they share.
            shared = set(cone(inputs[0])) & set(cone(inputs[-1])) if len(inputs) > 1 else set()
            if self.is_plain(value) or (depth < _LONGEST_CHAIN // 2 and all(map(self.is_plain, shared))):
                return Piece(value, inputs, is_library=True)
        return Piece(value, self.entries(value), is_library=False)


def partition(results: Sequence[Value], variable_kind: Kind) -> dict[Value, Piece]:
    """All of a graph's run-time scalars have one type, so only that kind can go to a library node."""
    cutter, pieces = _Cutter(variable_kind), {}
    pending = [(result, 0) for result in results]
    for value, depth in pending:
        if not (value.uniform or value.op is Op.LOAD or value in pieces):
            pieces[value] = cutter.piece(value, depth)
            pending += [(source, depth + 1) for source in pieces[value].inputs]
    return pieces
