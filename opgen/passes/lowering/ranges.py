"""Bounds on a program's floats, by which steps that guard against tiny numbers are left out."""

import math
from collections.abc import Sequence

from opgen.ir.instructions import Kind, Op
from opgen.ir.values import Value

SMALLEST_NORMAL = 2.0**-126
_STEP = 2.0**-100
_ROUNDED = 1 - 2.0**-20


def _unless_tiny(bound: float) -> float:
    return bound * _ROUNDED if bound > _STEP else 0.0


class Ranges:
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
            case Op.ABS:
                return max(bounds[0], 0.0)
            case Op.SQRT:
                return math.sqrt(max(bounds[0], 0.0)) * _ROUNDED
            case Op.EXP:
                return _unless_tiny(math.exp(min(bounds[0], 0.0)))
            case Op.MUL if min(bounds) >= 0:
                return _unless_tiny(min(bounds[0] * bounds[1], 1.0))
            case Op.MUL if value.operands[0] is value.operands[1]:
                return 0.0
            case Op.DIV if min(bounds) >= 0 and (divisor := value.operands[1].constant):
                return _unless_tiny(min(bounds[0] / divisor, 1.0))
            case Op.DIV if bounds[0] >= 0 and bounds[1] > 0:
                return 0.0
            case Op.REDUCE if value.detail is Op.ADD and bounds[0] >= 0:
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

    def least(self, value: Value) -> float:
        return self._least[value]

    def least_size(self, value: Value) -> float:
        return max(self._least[value], abs(value.constant or 0))

    def is_zero_or_large(self, value: Value) -> bool:
        """Then it is no subnormal, and has a reciprocal unless it is zero."""
        return value in self._coarse or self.least_size(value) >= _STEP

    def may_pair_zero_and_subnormal(self, pair: Sequence[Value]) -> bool:
        is_normal = (self.least_size(x) >= SMALLEST_NORMAL for x in pair)
        return not any(is_normal) and not self._coarse.issuperset(pair)
