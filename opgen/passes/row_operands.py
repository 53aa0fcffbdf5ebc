"""Steps that need no plane for an operand: they take a reduced value as it is, or square as they sum."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from opgen.chips import Arch
from opgen.graphs import in_dependency_order
from opgen.ir.instructions import Kind, Op
from opgen.ir.program import Program
from opgen.ir.values import Value

# In place of a reduction's operation.
SQUARES = "squares"
TAKES_REDUCED = frozenset([Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.MAX, Op.MIN])


def strided_ops(arch: Arch) -> frozenset[Op]:
    """The division that keeps subnormals takes no strides."""
    return TAKES_REDUCED - {Op.DIV} if arch.flushes_subnormals else TAKES_REDUCED


def _could_take_reduced(value: Value, ops: Collection[Op]) -> bool:
    others = [operand for operand in value.operands if operand.op is not Op.BROADCAST]
    return value.op in ops and len(others) == 1 and not others[0].uniform


def _reduces_squares(value: Value) -> bool:
    if value.op is not Op.REDUCE or value.detail is not Op.ADD or value.kind is not Kind.FLOAT:
        return False
    (product,) = value.operands
    return product.op is Op.MUL and product.operands[0] is product.operands[1] and not product.uniform


def with_fewer_planes(program: Program, ops: Collection[Op]) -> Program:
    """A broadcast that anything else needs stays, and then serves all its readers."""
    order = in_dependency_order(program.roots, lambda value: value.operands)
    needed = {*program.roots, *(o for v in order if not _could_take_reduced(v, ops) for o in v.operands)}
    reads = Counter([*program.roots, *(operand for value in order for operand in value.operands)])
    new: dict[Value, Value] = {}
    for value in order:
        operands = tuple(new[operand] for operand in value.operands)
        if value.op is Op.BROADCAST and value not in needed:
            new[value] = operands[0]
        elif _reduces_squares(value) and reads[value.operands[0]] == 1:
            new[value] = replace(value, operands=operands[0].operands[:1], detail=SQUARES)
        else:
            new[value] = value.reading(operands)
    return program.storing(new)
