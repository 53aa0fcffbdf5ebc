"""For chips whose square root, logarithm and division have no mode that keeps every subnormal float32."""

from opgen.graphs import in_dependency_order
from opgen.ir.instructions import Op
from opgen.ir.program import Program
from opgen.ir.values import Value, broadcast, equal, instruction, log, maximum, minimum, sqrt, where
from opgen.passes.lowering.ranges import SMALLEST_NORMAL, Ranges

_ROOT_OF_NORMAL = 2.0**-63
_LARGEST_SUBNORMAL = SMALLEST_NORMAL - 2.0**-149


def _sqrt(x: Value) -> Value:
    """The scaled root is right until it overflows, and the plain one from the smallest normal number up."""
    return minimum(sqrt(x * 2.0**24) * 2.0**-12, maximum(sqrt(x), _ROOT_OF_NORMAL))


def _log(x: Value) -> Value:
    """The library scales up every subnormal but the largest, whose neighbour has the same logarithm."""
    return log(where(equal(x, _LARGEST_SUBNORMAL), SMALLEST_NORMAL, x))


def _divide(a: Value, b: Value) -> Value:
    """Beside the largest subnormal, a zero gives NaN. A doubled number is never that one.

    The other operand overflows only where the quotient is infinite or zero anyway.
    """
    a, b = (x.operands[0] if x.op is Op.BROADCAST else x for x in (a, b))
    tested = a if (a.uniform, a.is_reduced) > (b.uniform, b.is_reduced) else b
    scale = where(abs(tested) < SMALLEST_NORMAL, 2.0, 1.0)
    return (a * scale) / (b * scale)


def keep_subnormals(program: Program) -> Program:
    new: dict[Value, Value] = {}
    order = in_dependency_order(program.roots, lambda value: value.operands)
    ranges = Ranges(order)

    def is_exposed(value: Value) -> bool:
        is_outer = value.op is Op.DIV and value not in program.inner_divisions
        return is_outer and ranges.may_pair_zero_and_subnormal(value.operands)

    for value in order:
        operands = [new[operand] for operand in value.operands]
        if value.uniform or not operands:
            new[value] = value
        elif value.op is Op.SQRT:
            new[value] = _sqrt(*operands)
        elif value.op is Op.LOG:
            new[value] = _log(*operands)
        elif is_exposed(value):
            new[value] = _divide(*operands) if value.is_reduced else broadcast(_divide(*operands))
        else:
            new[value] = instruction(value.op, value.kind, *operands, detail=value.detail)
    return program.storing(new)
