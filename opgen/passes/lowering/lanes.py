"""A formula's values in lanes, and the conversions between floats, integers and masks.

Every float is a float32. An integer narrower than its lanes is wrapped only when something reads more
than its low bits. A value whose category is known only at the call has both forms, under a host flag.
"""

import struct
from collections.abc import Mapping
from dataclasses import dataclass, field

from opgen.dtypes import FLOATS, HALVES, Category, Dtype
from opgen.ir import graph
from opgen.ir.dtype_rules import BOOL, PYTHON_INT, DtypeRule, fixed
from opgen.ir.graph import Node, Query, Role
from opgen.ir.instructions import Kind, Op, float_bits, to_float32
from opgen.ir.program import Assumption, Form, HostNumber, Loaded
from opgen.ir.values import Value, constant, equal, instruction, load, parameter, to_float, where
from opgen.mathlib import integers
from opgen.mathlib.integers import Integer, Wide
from opgen.mathlib.integers.either_width import low_word, to_wide, zero_or_one
from opgen.mathlib.reductions import Accumulate, in_one_tile
from opgen.mathlib.scans import Carry, without_carry
from opgen.passes.lowering.allowances import Allowance
from opgen.passes.lowering.promotion import rounding_condition
from opgen.spec.model import Precision

_SHORT_INTEGERS = frozenset([Dtype.UINT8, Dtype.INT8, Dtype.INT16])


@dataclass(frozen=True)
class Lanes:
    real: Value | None = None
    integer: Integer | None = None
    mask: Value | None = None  # for a value that is always bool
    unwrapped: bool = False


def _exact_in_halves(number: float) -> bool:
    if to_float32(number) != number or float_bits(number) & 0xFFFF:
        return False
    return abs(number) <= 65504 and struct.unpack("e", struct.pack("e", number))[0] == number


def host_number(query: Query, kind: Kind) -> Value:
    return parameter(HostNumber(graph.query(query, BOOL if kind is Kind.MASK else PYTHON_INT)), kind)


def has_dtype(rule: DtypeRule, dtype: Dtype) -> Value:
    if dtype not in rule.possible or len(rule.possible) == 1:
        return constant(dtype in rule.possible, Kind.MASK)
    return host_number(Query("same_dtype", dtypes=(rule.base, fixed(dtype))), Kind.MASK)


def _narrowed(value: Value, *dtypes: DtypeRule) -> Value:
    """To the last dtype. Given the value's own before it, the chip does nothing when the two are equal."""
    return instruction(Op.NARROW, value.kind, value, host_number(Query("narrowing", dtypes=dtypes), Kind.INT))


def resized(number: Integer, wide: bool) -> Integer:
    return to_wide(number) if wide else low_word(number)


@dataclass
class Converter:
    """Knows the lanes of each node so far, and notes which parts of the assumption it has relied on."""

    assumption: Assumption
    precision: Precision
    lanes: dict[Node, Lanes] = field(default_factory=dict)
    assumed_category: dict[DtypeRule, None] = field(default_factory=dict)
    float_rules: dict[DtypeRule, None] = field(default_factory=dict)
    assumed_width: dict[DtypeRule, None] = field(default_factory=dict)
    assumed_unrounded: dict[Node, None] = field(default_factory=dict)
    accumulate: Accumulate = in_one_tile
    carry: Carry = without_carry
    allowances: Mapping[Node, Allowance] = field(default_factory=dict)
    in_floats: frozenset[Node] = frozenset()  # tests of integers that are made on their floats
    # What goes into the sort, if there is one: the digits of its key, and by each payload its word.
    digits: list[Value] = field(default_factory=list)
    payloads: dict[Value, int] = field(default_factory=dict)

    def is_float(self, rule: DtypeRule) -> Value:
        if rule.lowest is Category.FLOAT or rule.highest is not Category.FLOAT:
            return constant(rule.lowest is Category.FLOAT, Kind.MASK)
        if rule.arguments & self.assumption.float_tensors:
            self.float_rules.setdefault(rule.base)
            return constant(True, Kind.MASK)
        if self.assumption.floats is None:
            return host_number(Query("is_floating", dtypes=(rule.base,)), Kind.MASK)
        self.assumed_category.setdefault(rule.base)
        return constant(self.assumption.floats, Kind.MASK)

    def may_be_float(self, rule: DtypeRule) -> bool:
        return self.is_float(rule).constant is not False

    def may_be_integer(self, rule: DtypeRule) -> bool:
        return self.is_float(rule).constant is not True

    def is_wide(self, rule: DtypeRule) -> bool:
        if Dtype.INT64 not in rule.possible or rule.possible - FLOATS == {Dtype.INT64}:
            return Dtype.INT64 in rule.possible
        self.assumed_width.setdefault(rule.base)
        return self.assumption.wide

    def _leaf(self, node: Node) -> Node:
        """The host's number, for a tensor that is given as one."""
        is_number = node.role is Role.TENSOR and node.detail in self.assumption.numbers
        return graph.query(Query("number", node.detail), node.dtype) if is_number else node

    def _load(self, node: Node, form: Form, plane: int = 0) -> Value:
        source = Loaded(node.detail, form, plane, node.detail in self.assumption.reduced)
        return load(source, Kind.FLOAT if form is Form.FLOAT else Kind.INT)

    def _iota(self, node: Node) -> Wide:
        if self.assumption.has_int64_iota:
            return Wide(self._load(node, Form.INT64), self._load(node, Form.INT64, 1))
        return integers.widen(self._load(node, Form.INT32))

    def is_int32_iota(self, node: Node) -> bool:
        """Whether it is an index from 0 to 2**31 - 1."""
        is_iota = node.role is Role.TENSOR and node.detail in self.assumption.iotas
        return is_iota and not self.assumption.has_int64_iota

    def _leaf_integer(self, node: Node, wide: bool) -> Integer:
        if (number := node.constant) is not None and abs(number) < 2**63:
            return integers.wide_constant(int(number))
        if node.on_host:
            return Wide(*(parameter(HostNumber(node, plane), Kind.INT) for plane in (0, 1)))
        if node.detail in self.assumption.iotas:
            return self._iota(node)
        if wide and Dtype.INT64 in node.dtype.possible:
            return Wide(self._load(node, Form.INT64), self._load(node, Form.INT64, 1))
        return self._load(node, Form.INT32)

    def real(self, node: Node) -> Value:
        if (node := self._leaf(node)).on_host:
            return (
                parameter(HostNumber(node), Kind.FLOAT) if node.constant is None else constant(node.constant)
            )
        if node.role is Role.TENSOR and node.detail in self.assumption.iotas:
            return integers.wide_to_float(self._iota(node))
        if node.role is Role.TENSOR:
            return self._load(node, Form.FLOAT)
        lanes = self.lanes[node]
        if lanes.mask is not None:
            return where(lanes.mask, 1.0, 0.0)
        if lanes.integer is None:
            assert lanes.real is not None
            return lanes.real
        number = self.integer(node, node.dtype, exact=True)
        converted = integers.wide_to_float(number) if isinstance(number, Wide) else to_float(number)
        return converted if lanes.real is None else where(self.is_float(node.dtype), lanes.real, converted)

    def rounded(self, node: Node, dtype: DtypeRule, unless_it_has_it: bool) -> Value:
        """A float that holds a value of the dtype."""
        value = self.real(node)
        fits = node.dtype is BOOL or (value.constant is not None and _exact_in_halves(value.constant))
        if fits or dtype.possible.isdisjoint(HALVES):
            return value
        if unless_it_has_it and not node.on_host:
            return value if node.dtype.base is dtype.base else _narrowed(value, node.dtype.base, dtype.base)
        return _narrowed(value, dtype.base)

    def promoted(self, node: Node, position: int) -> Value:
        """A node's operand as a float. Where rounding is rare and would cost, only a mixed program does."""
        operand = node.operands[position]
        value = self.real(operand)
        condition = rounding_condition(node, position, self.assumption.may_be_numbers)
        if not condition or self._leaf(operand).on_host:
            return value
        if self.assumption.is_mixed or value.is_reduced or operand.dtype.highest is not Category.FLOAT:
            return where(
                parameter(HostNumber(condition), Kind.MASK), _narrowed(value, node.common.base), value
            )
        self.assumed_unrounded.setdefault(condition)
        return value

    def integer(self, node: Node, dtype: DtypeRule, exact: bool) -> Integer:
        """The node in lanes of the dtype's width. Unless `exact`, only its low bits are right."""
        wide = self.is_wide(dtype)
        same = node.dtype.base is dtype.base and not node.on_host
        if node.on_host or node.role is Role.TENSOR:
            number = self._leaf_integer(self._leaf(node), wide)
        elif (lanes := self.lanes[node]).mask is not None:
            number = zero_or_one(lanes.mask)
        elif lanes.integer is None:  # taken for a float, as in (x * s) ^ 1: the host refuses such a call
            number = constant(0, Kind.INT)
        else:
            must_wrap = lanes.unwrapped and (exact or not same)
            number = _wrapped(lanes.integer, node.dtype) if must_wrap else lanes.integer
        number = resized(number, wide)
        if not exact or same or node.dtype is BOOL or node.constant in range(128):
            return number
        return _wrapped(number, dtype) if node.on_host else _wrapped(number, node.dtype, dtype)

    def mask(self, node: Node) -> Value:
        """Whether each lane is other than zero."""
        if node.on_host:
            number = node.constant
            return parameter(HostNumber(node), Kind.MASK) if number is None else constant(number, Kind.MASK)
        if node.role is Role.TENSOR:  # no integer but 0 turns into the float 0
            return self.real(node) > 0 if node.dtype.highest is Category.BOOL else ~equal(self.real(node), 0)
        lanes = self.lanes[node]
        if lanes.mask is not None:
            return lanes.mask
        if lanes.real is not None:
            return ~equal(self.real(node), 0)
        return integers.is_nonzero(self.integer(node, node.dtype, exact=True))


def _wrapped(number: Integer, *dtypes: DtypeRule) -> Integer:
    dtype = dtypes[-1]
    low = low_word(number)
    if not dtype.possible.isdisjoint(_SHORT_INTEGERS):
        low = _narrowed(low, *(rule.base for rule in dtypes))
    if not isinstance(number, Wide):
        return low
    if dtype.possible - FLOATS == {Dtype.INT64}:
        return number
    return Wide(low, where(has_dtype(dtype, Dtype.INT64), number.high, low >> 31))
