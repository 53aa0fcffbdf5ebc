"""The nodes of a sort as instructions. What comes out of the sort is loaded by a routine of its own."""

from opgen.ir.dtype_rules import BOOL
from opgen.ir.graph import Node
from opgen.ir.instructions import Kind
from opgen.ir.program import Form, Loaded, Origin
from opgen.ir.values import Value, load, where
from opgen.mathlib.integers import Wide
from opgen.mathlib.integers.either_width import words_of
from opgen.mathlib.sort_keys import float_digits, integer_digits
from opgen.passes.lowering.lanes import Converter, Lanes


def _sorted_word(word: int, kind: Kind) -> Value:
    return load(Loaded(word, Form.FLOAT if kind is Kind.FLOAT else Form.INT32, origin=Origin.SORTED), kind)


def digit_lanes(to: Converter, node: Node) -> Lanes:
    key, sign = node.operands[0], to.real(node.operands[1])
    forms = []
    if to.may_be_float(key.dtype):
        forms.append(float_digits(to.real(key), sign)[node.detail])
    if to.may_be_integer(key.dtype):
        forms.append(integer_digits(to.integer(key, key.dtype, exact=True), sign)[node.detail])
    return Lanes(where(to.is_float(key.dtype), forms[0], forms[-1]))


def position_lanes(to: Converter, node: Node) -> Lanes:
    to.digits = [digit for digit in map(to.real, node.operands) if digit.constant != 0] or [
        to.real(node.operands[0])
    ]
    return Lanes(integer=_sorted_word(0, Kind.INT))


def payload_lanes(to: Converter, node: Node) -> Lanes:
    def taken(value: Value) -> Value:
        return _sorted_word(to.payloads.setdefault(value, 1 + len(to.payloads)), value.kind)

    payload, dtype = node.operands[0], node.dtype
    if dtype is BOOL:
        return Lanes(mask=taken(where(to.mask(payload), 1.0, 0.0)) > 0)
    real = taken(to.real(payload)) if to.may_be_float(dtype) else None
    if not to.may_be_integer(dtype):
        return Lanes(real)
    words = [taken(word) for word in words_of(to.integer(payload, dtype, exact=True))]
    return Lanes(real, Wide(*words) if words[1:] else words[0])
