"""For chips whose square root and logarithm have no mode that keeps every subnormal float32."""

from opgen.graphs import in_dependency_order
from opgen.lowering.instructions import Op
from opgen.lowering.program import Program
from opgen.lowering.values import Value, equal, instruction, log, maximum, minimum, sqrt, where

_ROOT_OF_SMALLEST_NORMAL = 2.0**-63
_SMALLEST_NORMAL = 2.0**-126
_LARGEST_SUBNORMAL = _SMALLEST_NORMAL - 2.0**-149


def _sqrt(x: Value) -> Value:
    """The scaled root is right until it overflows, and the plain one from the smallest normal number up."""
    return minimum(sqrt(x * 2.0**24) * 2.0**-12, maximum(sqrt(x), _ROOT_OF_SMALLEST_NORMAL))


def _log(x: Value) -> Value:
    """The library scales up every subnormal but the largest, whose neighbour has the same logarithm."""
    return log(where(equal(x, _LARGEST_SUBNORMAL), _SMALLEST_NORMAL, x))


def keep_subnormals(program: Program) -> Program:
    new: dict[Value, Value] = {}
    for value in in_dependency_order(program.planes, lambda value: value.operands):
        operands = [new[operand] for operand in value.operands]
        if value.uniform or not operands:
            new[value] = value
        elif value.op is Op.SQRT:
            new[value] = _sqrt(*operands)
        elif value.op is Op.LOG:
            new[value] = _log(*operands)
        else:
            new[value] = instruction(value.op, value.kind, *operands, detail=value.detail)
    return program.storing(new)


keep_subnormal_roots = keep_subnormals  # a released name
