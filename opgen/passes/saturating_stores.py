"""Rounded floats on their way to int8, whose store rounds to nearest and saturates by itself."""

from collections.abc import Sequence
from dataclasses import replace

from opgen.dtypes import Dtype
from opgen.ir.graph import Node, Query
from opgen.ir.instructions import Op, Rounding
from opgen.ir.program import Form, Program, Stored
from opgen.ir.values import Value, bits, from_bits, instruction
from opgen.mathlib.integers.words import INT32_MIN

_INT8 = {Dtype.INT8}
_LOWEST, _HIGHEST = -128, 127


def _is_bound(value: Value, op: Op, end: str) -> bool:
    if value.op is not op or value.operands[1].op is not Op.PARAMETER:
        return False
    query = value.operands[1].detail.node.detail
    return isinstance(query, Query) and query.what == end and query.dtypes[0].possible == _INT8


def _rounding(value: Value) -> Value | None:
    """The instruction that made a whole number of it. The sign of a zero does not matter here."""
    if value.op is Op.ROUND:
        return value
    signed = bits(value)
    for rounded in (from_bits(part) for part in (signed.operands if signed.op is Op.OR else ())):
        if rounded.op is Op.ROUND and signed is bits(rounded) | (bits(rounded.operands[0]) & INT32_MIN):
            return rounded
    return None


def _limit(value: Value) -> float | None:
    """The constant that it is clamped to."""
    return value.operands[1].constant if value.op in (Op.MAX, Op.MIN) else None


def _clamped(clamp: Value, value: Value) -> Value:
    """The same clamp of another value, unless saturating does as much."""
    limit = clamp.operands[1].detail
    is_idle = limit <= _LOWEST if clamp.op is Op.MAX else limit >= _HIGHEST
    return value if is_idle else instruction(clamp.op, clamp.kind, value, clamp.operands[1])


def _unclamped(value: Value) -> Value:
    return value if _limit(value) is None else _clamped(value, _unclamped(value.operands[0]))


def _unrounded(value: Value) -> Value | None:
    """What the store would make this of, if it is a whole number. Whole limits commute with rounding."""
    if (limit := _limit(value)) is not None and float(limit).is_integer():
        inner = _unrounded(value.operands[0])
        return None if inner is None else _clamped(value, inner)
    rounded = _rounding(value)
    if rounded is None or rounded.detail is not Rounding.NEAREST:
        return rounded
    return _unclamped(rounded.operands[0])


def _saturated_by_store(store: Stored) -> Stored:
    number = store.planes[0]
    for op, end in ((Op.MIN, "max"), (Op.MAX, "min")):
        if not _is_bound(number, op, end):
            return store
        number = number.operands[0]
    real = _unrounded(number.operands[0]) if number.op is Op.TO_INT else None
    return store if real is None else replace(store, form=Form.TRUTH, planes=(real,))


def with_saturating_stores(program: Program, results: Sequence[Node]) -> Program:
    """Like a bool, such a result stays a float until it is stored."""
    stored = (store for store in program.stores if store.carried_from is None)
    of_int8 = [store for store in stored if results[store.result].dtype.possible == _INT8]
    changed = {store: _saturated_by_store(store) for store in of_int8}
    # Two results may be interleaved, and are then converted together.
    if not changed or any(store.form is not Form.TRUTH for store in changed.values()):
        return program
    stores = (changed.get(store, store) for store in program.stores)
    return replace(program, stores=tuple(stores))
