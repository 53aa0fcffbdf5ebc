"""A product that only a sum reads, as one instruction of a register loop. It is then not rounded.

Operators with a reduction keep the two apart, since all their passes must round a value alike.
"""

from collections import Counter

from opgen.graphs import in_dependency_order
from opgen.ir.instructions import Kind, Op
from opgen.ir.program import Program
from opgen.ir.values import Value, mul_add
from opgen.passes.if_conversion import rewritten


def with_multiply_adds(program: Program) -> Program:
    order = in_dependency_order(program.roots, lambda value: value.operands)
    readers = Counter([*program.roots, *(operand for value in order for operand in value.operands)])

    def is_spare(value: Value) -> bool:
        return value.op is Op.MUL and not value.uniform and readers[value] == 1

    def fused(total: Value) -> Value | None:
        if total.op not in (Op.ADD, Op.SUB) or total.kind is not Kind.FLOAT or total.uniform:
            return None
        first, second = total.operands
        if total.op is Op.SUB:  # no instruction subtracts, but the host can negate a scalar
            has_scalar = is_spare(second) and second.operands[1].uniform
            return mul_add(second.operands[0], -second.operands[1], first) if has_scalar else None
        product, addend = (second, first) if is_spare(second) else (first, second)
        return mul_add(product.operands[0], product.operands[1], addend) if is_spare(product) else None

    return program.storing(rewritten(program.roots, fused))
