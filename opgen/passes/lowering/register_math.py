"""Div, Sqrt, Exp and Ln for register loops, whose instructions flush subnormals.

The library has modes that keep them, but its division is then over a hundred instructions.
"""

import math
from collections import defaultdict
from dataclasses import replace

from opgen.graphs import in_dependency_order
from opgen.ir.instructions import Kind, Leeway, Op
from opgen.ir.program import Program
from opgen.ir.sources import Label
from opgen.ir.values import Value, broadcast, divide, exp, instruction, log, minimum, mul_add, sqrt, where
from opgen.mathlib.floats import torch_forms
from opgen.mathlib.floats.activations import SATURATED
from opgen.mathlib.floats.comparisons import clamp
from opgen.passes.if_conversion import rewritten
from opgen.passes.lowering.bit_formats import with_float8_casts
from opgen.passes.lowering.ranges import SMALLEST_NORMAL, Ranges

_LAST_NORMAL_EXPONENT = -87.33
_SMALL_DIVISOR = 2.0**-64


def _sqrt(x: Value) -> Value:
    is_tiny = x < SMALLEST_NORMAL
    root = sqrt(where(is_tiny, x * 2.0**24, x))
    return where(is_tiny, root * 2.0**-12, root)


def _log(x: Value) -> Value:
    is_tiny = x < SMALLEST_NORMAL
    logarithm = log(where(is_tiny, x * 2.0**24, x), Leeway.FLUSH)
    return where(is_tiny, logarithm - 24 * math.log(2), logarithm)


def _exp(x: Value) -> Value:
    is_tiny = x < _LAST_NORMAL_EXPONENT
    power = exp(where(is_tiny, x * 0.5, x), Leeway.FLUSH)
    return where(is_tiny, power * power, power)


def _reciprocal(x: Value) -> Value:
    """For a number that is not tiny. The product keeps a subnormal result, where the quotient would not."""
    return 1 / x if x.uniform else divide(4, x, Leeway.FLUSH) * 0.25


def _quotient(a: Value, b: Value, may_be_small: bool) -> Value:
    """The exact remainder corrects the product with the reciprocal.

    What depends on the divisor alone is worked out where that is: on the host, or once for each row.
    """
    if may_be_small:
        scale = where(abs(b) < _SMALL_DIVISOR, 1 / _SMALL_DIVISOR, 1.0)
        a, b = a * scale, b * scale
    inverse = _reciprocal(b)
    estimate = a * inverse
    corrected = mul_add(mul_add(estimate, -b, a), inverse, estimate)
    # The correction loses the sign of a zero, and makes NaN of an infinity.
    return where(abs(corrected) > 0, corrected, estimate)


def _sigmoid(x: Value) -> Value:
    return _reciprocal(exp(-x, Leeway.FLUSH) + 1)


def _mish(x: Value) -> Value:
    odds = exp(clamp(x, -80, SATURATED))
    n = odds * odds + odds * 2
    return minimum(divide(n, n + 2, Leeway.FLUSH), 1) * x * exp(minimum(x + 80, 0), Leeway.FLUSH)


def _with_own_forms(program: Program) -> Program:
    """These have more steps than the usual forms, but no subnormal on the way."""
    forms: dict[Value, Value] = {}
    for value in in_dependency_order(program.roots, lambda value: value.operands):
        is_bound = value.op is Op.MIN and value.kind is Kind.FLOAT and not value.uniform
        if is_bound and value.operands[1].constant == SATURATED:
            x = value.operands[0]
            forms |= {torch_forms.sigmoid(x): _sigmoid(x), torch_forms.mish(x): _mish(x)}
    return program.storing(rewritten(program.roots, forms.get)) if forms else program


def _divided(value: Value, new: dict[Value, Value], ranges: Ranges) -> Value:
    a, b = (new[x.operands[0] if x.op is Op.BROADCAST else x] for x in value.operands)
    if value.detail is not Leeway.RECIPROCAL:
        result = _quotient(a, b, ranges.least_size(value.operands[1]) < _SMALL_DIVISOR)
    else:
        result = a * _reciprocal(b)
    return result if value.is_reduced else broadcast(result)


def _with_all_labels(program: Program) -> Program:
    """A new step belongs to the expression of the step that reads it."""
    labels = dict(program.labels)
    for value in reversed(in_dependency_order(program.roots, lambda value: value.operands)):
        for operand in value.operands if value in labels else ():
            if not operand.uniform and operand.op is not Op.LOAD:
                labels.setdefault(operand, Label(labels[value].source))
    return replace(program, labels=labels)


def for_registers(program: Program) -> Program:
    program = with_float8_casts(_with_own_forms(program))
    order = in_dependency_order(program.roots, lambda value: value.operands)
    ranges, roots = Ranges(order), set(program.roots)
    readers: dict[Value, list[Value]] = defaultdict(list)
    for value in order:
        for operand in value.operands:
            readers[operand].append(value)

    def is_absorbed(value: Value) -> bool:
        """Whether it is only added to constants beside which a subnormal is lost."""
        sums = (r.op is Op.ADD and abs(r.operands[1].constant or 0) > 2.0**-100 for r in readers[value])
        return value not in roots and all(sums)

    def may_flush(value: Value) -> bool:
        argument = value.operands[0]
        if value.op is Op.EXP:
            return ranges.least(argument) >= _LAST_NORMAL_EXPONENT or is_absorbed(value)
        return ranges.is_zero_or_large(argument)

    new: dict[Value, Value] = {}
    keeping = {Op.SQRT: _sqrt, Op.EXP: _exp, Op.LOG: _log}
    for value in order:
        operands, detail = [new[operand] for operand in value.operands], value.detail
        if value.uniform or not operands:
            new[value] = value
            continue
        if value.op is Op.DIV and detail is not Leeway.FLUSH:
            new[value] = _divided(value, new, ranges)
            continue
        if value.op in keeping and detail is None:
            if not may_flush(value):
                new[value] = keeping[value.op](*operands)
                continue
            detail = None if value.op is Op.SQRT else Leeway.FLUSH
        new[value] = instruction(value.op, value.kind, *operands, detail=detail)
    return _with_all_labels(program.storing(new))
