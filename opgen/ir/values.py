"""Instruction graphs, written as arithmetic.

A Value is one instruction with its operands. Equal values are one object, so common work is shared,
and `==` is identity: compare lanes with `equal`. A Python number beside a Value takes its kind.
Only rewrites that keep every bit of the result are made.
"""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

from opgen.ir.instructions import FOLDS, REDUCING, SCANNING, Kind, Leeway, Op, Rounding, to_float32, to_int32

Operand: TypeAlias = "Value | float"

# Conditions that hold for a whole tile, each with the outcome under which something runs.
Guard: TypeAlias = tuple[tuple["Value", bool], ...]


@dataclass(frozen=True, eq=False, repr=False)
class Value:
    op: Op
    kind: Kind
    operands: tuple[Value, ...]
    detail: Any  # a leaf's number or source, a Rounding, a shift amount
    uniform: bool  # the same in every lane and known to the host, so it costs no instruction
    is_reduced: bool = False  # it follows from reductions alone, and has one lane for each

    @property
    def constant(self) -> float | None:
        """The number, if it is known when the code is generated."""
        return self.detail if self.op is Op.CONSTANT else None

    def reading(self, operands: tuple[Value, ...]) -> Value:
        """The same instruction on other operands, for the planner: it is neither folded nor shared."""
        if operands == self.operands:
            return self
        return Value(self.op, self.kind, operands, self.detail, self.uniform, self.is_reduced)

    def __bool__(self) -> bool:
        raise TypeError("a Value has no truth until the kernel runs; use where()")

    def __add__(self, other: Operand) -> Value:
        return _arithmetic(Op.ADD, self, other)

    def __sub__(self, other: Operand) -> Value:
        return _arithmetic(Op.SUB, self, other)

    def __rsub__(self, other: Operand) -> Value:
        return _arithmetic(Op.SUB, other, self)

    def __mul__(self, other: Operand) -> Value:
        return _arithmetic(Op.MUL, self, other)

    def __truediv__(self, other: Operand) -> Value:
        return _arithmetic(Op.DIV, self, other)

    def __rtruediv__(self, other: Operand) -> Value:
        return _arithmetic(Op.DIV, other, self)

    def __neg__(self) -> Value:
        return self * -1

    def __abs__(self) -> Value:
        if self.kind is Kind.INT:
            return maximum(self, -self)
        return self if self.op is Op.ABS else instruction(Op.ABS, Kind.FLOAT, self)

    def __and__(self, other: Operand) -> Value:
        return _logic(Op.AND, self, other)

    def __or__(self, other: Operand) -> Value:
        return _logic(Op.OR, self, other)

    def __xor__(self, other: Operand) -> Value:
        either, both = self | other, self & other
        return either & ~both if self.kind is Kind.MASK else either - both

    def __invert__(self) -> Value:
        return self.operands[0] if self.op is Op.NOT else instruction(Op.NOT, self.kind, self)

    def __lshift__(self, amount: int) -> Value:
        return _shift(Op.SHIFT_LEFT, self, amount)

    def __rshift__(self, amount: int) -> Value:
        return _shift(Op.SHIFT_RIGHT, self, amount)

    def __lt__(self, other: Operand) -> Value:
        return _less(self, other)

    def __gt__(self, other: Operand) -> Value:
        return _less(other, self)

    def __le__(self, other: Operand) -> Value:
        return _less_equal(self, other)

    def __ge__(self, other: Operand) -> Value:
        return _less_equal(other, self)

    __radd__ = __add__
    __rmul__ = __mul__
    __rand__ = __and__
    __ror__ = __or__


@cache
def _interned(op: Op, kind: Kind, operands: tuple[Value, ...], detail: Hashable) -> Value:
    in_lanes = [operand for operand in operands if not operand.uniform]
    if op is Op.LOAD:
        return Value(op, kind, operands, detail, False, getattr(detail, "is_reduced", False))
    if op in REDUCING or op in SCANNING or op is Op.BROADCAST:
        return Value(op, kind, operands, detail, False, op in REDUCING)
    return Value(op, kind, operands, detail, not in_lanes, bool(in_lanes) and in_lanes[-1].is_reduced)


@cache
def _constant(kind: Kind, number: float, spelling: str) -> Value:
    """The spelling tells 0.0 from -0.0, which Python holds equal."""
    return Value(Op.CONSTANT, kind, (), number, True)


def constant(number: float, kind: Kind = Kind.FLOAT) -> Value:
    if kind is Kind.FLOAT:
        number = math.nan if math.isnan(number) else to_float32(number)
    elif kind is Kind.INT:
        assert number == int(number), f"{number} beside an int32 value"
        number = to_int32(int(number))
    else:
        number = bool(number)
    return _constant(kind, number, repr(number))


def instruction(op: Op, kind: Kind, *operands: Value, detail: Hashable = None) -> Value:
    if op in FOLDS and None not in (numbers := [operand.constant for operand in operands]):
        try:
            folded = FOLDS[op](*numbers, *([detail] if isinstance(detail, int) else []))
        except (ArithmeticError, ValueError):
            pass
        else:
            if op is not Op.BITCAST or not math.isnan(folded):  # a constant forgets a NaN's bits
                return constant(folded, kind)
    if op in (Op.PICK, Op.FIND):  # the second operand stays reduced
        return _interned(op, kind, (broadcast(operands[0]), operands[1]), detail)
    takes_tiles = op in REDUCING or op in SCANNING
    if takes_tiles or any(not (o.uniform or o.is_reduced or o.op is Op.ANY) for o in operands):
        operands = tuple(broadcast(o) if o.is_reduced and o.op is not Op.ANY else o for o in operands)
    return _interned(op, kind, operands, detail)


def broadcast(value: Value) -> Value:
    """A reduced value in every lane that it stands for."""
    if not value.is_reduced:
        return value
    if value.kind is Kind.MASK:
        return broadcast(where(value, 1.0, 0.0)) > 0
    return _interned(Op.BROADCAST, value.kind, (value,), None)


def reduction(op: Op, value: Value) -> Value:
    return instruction(Op.REDUCE, value.kind, value, detail=op)


def load(source: Hashable, kind: Kind) -> Value:
    return instruction(Op.LOAD, kind, detail=source)


def parameter(source: Hashable, kind: Kind) -> Value:
    return instruction(Op.PARAMETER, kind, detail=source)


def _pair(a: Operand, b: Operand) -> tuple[Value, Value]:
    """Both as Values of one kind. Two Python numbers are floats."""
    kind = a.kind if isinstance(a, Value) else b.kind if isinstance(b, Value) else Kind.FLOAT
    left, right = (x if isinstance(x, Value) else constant(x, kind) for x in (a, b))
    assert left.kind is right.kind, f"{left.kind} beside {right.kind}"
    return left, right


def _is_negation(value: Value) -> bool:
    return value.op is Op.MUL and value.operands[1].constant == -1


def _arithmetic(op: Op, left: Operand, right: Operand) -> Value:
    a, b = _pair(left, right)
    assert a.kind is Kind.FLOAT or (a.kind is Kind.INT and op is not Op.DIV), f"{op} of {a.kind}"
    # The chip's instructions take a scalar on the right only, and subtract none.
    commutes = op not in (Op.SUB, Op.DIV)
    if commutes and a.uniform and (not b.uniform or a.constant is not None):
        a, b = b, a
    if op is Op.SUB and b.uniform and not a.uniform:
        return a + -b
    if op is Op.SUB and a.uniform and not b.uniform:
        return -b + a
    if op is Op.DIV and b.constant and abs(math.frexp(b.constant)[0]) == 0.5 and abs(b.constant) > 1e-30:
        return a * (1 / b.constant)
    if op is Op.MUL and b.constant == 1:
        return a
    if op is Op.MUL and b.uniform and _is_negation(a) and not a.uniform:
        return a.operands[0] * -b
    if op in (Op.ADD, Op.SUB) and _is_negation(b) and not b.uniform:
        return a - b.operands[0] if op is Op.ADD else a + b.operands[0]
    if a.kind is Kind.INT and b.constant == 0 and op in (Op.ADD, Op.SUB, Op.MUL):
        return b if op is Op.MUL else a
    return instruction(op, a.kind, a, b)


def _logic(op: Op, left: Operand, right: Operand) -> Value:
    a, b = _pair(left, right)
    assert a.kind is not Kind.FLOAT, f"{op} of floats"
    if a.constant is not None:
        a, b = b, a
    if b.constant == 0:
        return b if op is Op.AND else a
    if b.constant == (True if a.kind is Kind.MASK else -1):
        return a if op is Op.AND else b
    return a if a is b else instruction(op, a.kind, a, b)


def _shift(op: Op, value: Value, amount: int) -> Value:
    assert value.kind is Kind.INT and 0 <= amount < 32
    return instruction(op, Kind.INT, value, detail=amount) if amount else value


def shift_right_unsigned(value: Value, amount: int) -> Value:
    return _shift(Op.SHIFT_RIGHT_UNSIGNED, value, amount)


def maximum(a: Operand, b: Operand) -> Value:
    return _arithmetic(Op.MAX, a, b)


def minimum(a: Operand, b: Operand) -> Value:
    return _arithmetic(Op.MIN, a, b)


def equal(left: Operand, right: Operand) -> Value:
    """False beside a NaN. There is no not-equal: the chip's is false there too, so write ~equal()."""
    a, b = _pair(left, right)
    if a.kind is Kind.MASK:
        return ~(a ^ b)
    return instruction(Op.EQUAL, Kind.MASK, *((b, a) if a.uniform else (a, b)))


def _less_equal(left: Operand, right: Operand) -> Value:
    a, b = _pair(left, right)
    if a.kind is Kind.FLOAT:
        return instruction(Op.LESS_EQUAL, Kind.MASK, a, b)
    if a.constant is not None and b.constant is not None:
        return constant(a.constant <= b.constant, Kind.MASK)
    # The 910b compares ints for equality only.
    return equal(minimum(a, b), a) if a.uniform else equal(maximum(a, b), b)


def _less(left: Operand, right: Operand) -> Value:
    a, b = _pair(left, right)
    return instruction(Op.LESS, Kind.MASK, a, b) if a.kind is Kind.FLOAT else ~_less_equal(b, a)


def sqrt(x: Value) -> Value:
    return instruction(Op.SQRT, Kind.FLOAT, x)


def exp(x: Value, leeway: Leeway | None = None) -> Value:
    return instruction(Op.EXP, Kind.FLOAT, x, detail=leeway)


def log(x: Value, leeway: Leeway | None = None) -> Value:
    return instruction(Op.LOG, Kind.FLOAT, x, detail=leeway)


def divide(a: Operand, b: Value, leeway: Leeway) -> Value:
    return instruction(Op.DIV, Kind.FLOAT, *_pair(a, b), detail=leeway)


def mul_add(a: Value, b: Value, c: Value) -> Value:
    return instruction(Op.MUL_ADD, Kind.FLOAT, a, b, c)


def whole(x: Value, rounding: Rounding) -> Value:
    return instruction(Op.ROUND, Kind.FLOAT, x, detail=rounding)


def to_int(x: Value, rounding: Rounding = Rounding.TRUNC) -> Value:
    return instruction(Op.TO_INT, Kind.INT, x, detail=rounding)


def to_float(n: Value) -> Value:
    return instruction(Op.TO_FLOAT, Kind.FLOAT, n)


def bits(x: Value) -> Value:
    """A float's bits as an int."""
    assert x.kind is Kind.FLOAT
    return x.operands[0] if x.op is Op.BITCAST else instruction(Op.BITCAST, Kind.INT, x)


def from_bits(n: Value) -> Value:
    assert n.kind is Kind.INT
    return n.operands[0] if n.op is Op.BITCAST else instruction(Op.BITCAST, Kind.FLOAT, n)


def where(condition: Value, if_true: Operand, if_false: Operand) -> Value:
    """Lane by lane. Under a uniform condition only the side that is taken is computed."""
    assert condition.kind is Kind.MASK
    a, b = _pair(if_true, if_false)
    if condition.constant is not None:
        return a if condition.constant else b
    if a is b:
        return a
    if condition.op is Op.NOT:
        return where(~condition, b, a)
    if a.kind is Kind.MASK:
        return (condition & a) | (~condition & b)
    return instruction(Op.CHOOSE if condition.uniform else Op.SELECT, a.kind, condition, a, b)


def rarely(condition: Value, slow: Value, fast: Value) -> Value:
    """where(), for a condition that most tiles meet in no lane: those skip the work behind `slow`.

    The test costs about five instructions and stalls the pipeline once.
    """
    mixed = where(condition, slow, fast)
    if condition.uniform or fast.kind is Kind.MASK:
        return mixed
    in_this_tile = instruction(Op.ANY, Kind.MASK, where(condition, 1.0, 0.0))
    return instruction(Op.CHOOSE, fast.kind, in_this_tile, mixed, fast)
