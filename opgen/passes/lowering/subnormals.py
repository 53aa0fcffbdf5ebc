"""For chips whose square root, logarithm and division have no mode that keeps every subnormal float32."""

import math
from collections.abc import Sequence

from opgen.graphs import in_dependency_order
from opgen.ir.instructions import Kind, Op
from opgen.ir.program import Program
from opgen.ir.values import Value, broadcast, equal, instruction, log, maximum, minimum, sqrt, where

_ROOT_OF_SMALLEST_NORMAL = 2.0**-63
_SMALLEST_NORMAL = 2.0**-126
_LARGEST_SUBNORMAL = _SMALLEST_NORMAL - 2.0**-149
_STEP = 2.0**-100


def _sqrt(x: Value) -> Value:
    """The scaled root is right until it overflows, and the plain one from the smallest normal number up."""
    return minimum(sqrt(x * 2.0**24) * 2.0**-12, maximum(sqrt(x), _ROOT_OF_SMALLEST_NORMAL))


def _log(x: Value) -> Value:
    """The library scales up every subnormal but the largest, whose neighbour has the same logarithm."""
    return log(where(equal(x, _LARGEST_SUBNORMAL), _SMALLEST_NORMAL, x))


def _divide(a: Value, b: Value) -> Value:
    """Beside the largest subnormal, a zero gives NaN. A doubled number is never that one.

    The other operand overflows only where the quotient is infinite or zero anyway.
    """
    a, b = (x.operands[0] if x.op is Op.BROADCAST else x for x in (a, b))
    tested = a if (a.uniform, a.is_reduced) > (b.uniform, b.is_reduced) else b
    scale = where(abs(tested) < _SMALLEST_NORMAL, 2.0, 1.0)
    return (a * scale) / (b * scale)


class _Ranges:
    """What is known of floats in every lane, NaN aside."""

    def __init__(self, order: Sequence[Value]) -> None:
        self._least: dict[Value, float] = {}
        self._coarse: set[Value] = set()  # the multiples of _STEP, among which is no subnormal
        for value in (value for value in order if value.kind is Kind.FLOAT):
            self._least[value] = self._lower_bound(value)
            if self._is_coarse(value):
                self._coarse.add(value)

    def _lower_bound(self, value: Value) -> float:
        bounds = [self._least[operand] for operand in value.operands if operand.kind is Kind.FLOAT]
        match value.op:
            case Op.CONSTANT if math.isfinite(value.detail):
                return float(value.detail)
            case Op.REDUCED_LANES:
                return 1.0
            case Op.ABS | Op.EXP | Op.SQRT:
                return 0.0
            case Op.MUL if value.operands[0] is value.operands[1] or min(bounds) >= 0:
                return 0.0
            case Op.ADD if min(bounds) >= 0:
                return max(bounds)
            case Op.MAX:
                return max(bounds)
            case Op.MIN | Op.SELECT | Op.CHOOSE | Op.BROADCAST:
                return min(bounds)
        return -math.inf

    def _is_coarse(self, value: Value) -> bool:
        if value.op is Op.CONSTANT:
            return not 0 < abs(value.detail) < _STEP * 2**24
        if value.op is Op.ADD and abs(value.operands[1].constant or 0) >= _STEP * 2**25:
            return True
        if value.op is Op.MUL and value.operands[1].constant is not None:
            return value.operands[0] in self._coarse and float(value.operands[1].detail).is_integer()
        if value.op in (Op.ADD, Op.SUB, Op.ABS, Op.MAX, Op.MIN, Op.SELECT, Op.CHOOSE, Op.BROADCAST):
            return all(operand in self._coarse for operand in value.operands if operand.kind is Kind.FLOAT)
        return value.op in (Op.TO_FLOAT, Op.ROUND, Op.SQRT, Op.LOG, Op.REDUCED_LANES)

    def may_pair_zero_and_subnormal(self, pair: Sequence[Value]) -> bool:
        is_normal = (max(self._least[x], abs(x.constant or 0)) >= _SMALLEST_NORMAL for x in pair)
        return not any(is_normal) and not self._coarse.issuperset(pair)


def keep_subnormals(program: Program) -> Program:
    new: dict[Value, Value] = {}
    order = in_dependency_order(program.roots, lambda value: value.operands)
    ranges = _Ranges(order)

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
