"""Division by one value for each row, on a chip whose exact Div is a routine of dozens of instructions."""

from opgen.graphs import in_dependency_order
from opgen.ir.instructions import Kind, Op
from opgen.ir.program import Program
from opgen.ir.values import Value, equal, instruction, where

# It gives a subnormal divisor a finite reciprocal. A dividend overflows by it only if the quotient does.
_SCALE = 2.0**32


def _fused(a: Value, b: Value, c: Value) -> Value:
    return instruction(Op.FUSED_MUL_ADD, Kind.FLOAT, a, b, c)


def _quotient(dividend: Value, divisor: Value) -> Value:
    """The product with the reciprocal, corrected by its exact residual, is the rounded quotient (Markstein).

    With a positive divisor and a negated dividend, a zero keeps its sign. An infinity leaves no residual.
    """
    scale = where(abs(divisor) < 1 / _SCALE, _SCALE, 1.0)
    scale = where(divisor < 0, scale, -scale)
    size = -(divisor * scale)
    negated, minus_reciprocal = dividend * scale, -1 / size
    rough = negated * minus_reciprocal
    corrected = _fused(_fused(rough, size, negated), minus_reciprocal, rough)
    return where(equal(corrected, corrected), corrected, rough)


def with_reciprocals(program: Program) -> Program:
    new: dict[Value, Value] = {}
    for value in in_dependency_order(program.roots, lambda value: value.operands):
        operands = tuple(new[operand] for operand in value.operands)
        if value.op is Op.DIV and operands[1].op is Op.BROADCAST and not operands[0].uniform:
            new[value] = _quotient(operands[0], operands[1].operands[0])
        elif operands == value.operands:
            new[value] = value
        else:
            new[value] = instruction(value.op, value.kind, *operands, detail=value.detail)
    return program.storing(new)
