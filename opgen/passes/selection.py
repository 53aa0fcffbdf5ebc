"""Cheaper forms of the tests and selects of a program, for instructions that work on whole tiles."""

from collections.abc import Sequence
from dataclasses import replace

from opgen.graphs import in_dependency_order
from opgen.ir.instructions import Kind, Op
from opgen.ir.values import Value, constant, where

_ORDERS = (Op.LESS, Op.LESS_EQUAL)


def selects_as_scalar(side: Value) -> bool:
    """The chip selects floats only, and 0 alone is the same as an int."""
    return side.uniform and (side.kind is Kind.FLOAT or side.constant == 0)


def _bounded_from_above(marks: Value) -> tuple[Value, float] | None:
    """If the marked lanes are those in which a value is not below a constant: those two."""
    if marks.op is not Op.SELECT or marks.operands[0].op not in _ORDERS:
        return None
    condition, if_true, if_false = marks.operands
    match if_true.constant, if_false.constant:
        case 1.0, 0.0:
            limit, value = condition.operands
        case 0.0, 1.0:
            value, limit = condition.operands
        case _:
            return None
    # A row's padding is cleared to 0, which must not reach the limit.
    return (value, limit.constant) if limit.constant and limit.constant > 0 else None


def _test(test: Value, new: dict[Value, Value]) -> Value:
    """It may pass a tile that needs no rare path, which then costs time only."""
    (marks,) = test.operands
    if test.detail is not None:
        return replace(test, operands=(new[marks],))
    value, limit = _bounded_from_above(marks) or (marks, 1.0)
    return replace(test, operands=(new[value],), detail=constant(limit))


def exact_test(mask: Value) -> Value:
    """An ANY that passes only a tile in which the mask has a lane. A bound in it must be above zero."""
    bound = mask.operands[0] if mask.op is Op.NOT else mask
    is_bound = mask.op is Op.NOT and bound.op is Op.LESS and bound.operands[1].uniform
    value, limit = bound.operands if is_bound else (where(mask, 1.0, 0.0), constant(1.0))
    return Value(Op.ANY, Kind.MASK, (value,), limit, uniform=False, is_reduced=value.is_reduced)


def _select(select: Value, operands: tuple[Value, ...], inverses: dict[Value, Value]) -> Value:
    """Only the false side can be a scalar, and inverting a mask is far less work than filling a tile."""
    condition, if_true, if_false = operands
    if not selects_as_scalar(if_true) or selects_as_scalar(if_false):
        return select.reading(operands)
    inverse = inverses.setdefault(
        condition, replace(condition, op=Op.NOT, operands=(condition,), detail=None)
    )
    return select.reading((inverse, if_false, if_true))


def for_tiles(results: Sequence[Value]) -> dict[Value, Value]:
    """The new form of each value. An ANY asks whether a lane is NaN or has reached its detail."""
    new: dict[Value, Value] = {}
    inverses: dict[Value, Value] = {}
    for value in in_dependency_order(results, lambda value: () if value.uniform else value.operands):
        if value.uniform or not value.operands:
            new[value] = value
        elif value.op is Op.ANY:
            new[value] = _test(value, new)
        else:
            operands = tuple(new[operand] for operand in value.operands)
            is_select = value.op is Op.SELECT
            new[value] = _select(value, operands, inverses) if is_select else value.reading(operands)
    return new
