"""The formula graph: PyTorch's functions on tensors, and arithmetic on the host's numbers."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from enum import Enum
from functools import cache
from typing import Any

from opgen.dtypes import Category, Dtype
from opgen.errors import FormulaFault
from opgen.ir.dtype_rules import (
    BOOL,
    PYTHON_FLOAT,
    PYTHON_INT,
    DtypeRule,
    Promoter,
    Typed,
    fixed,
    float8_fault,
)
from opgen.ir.function import Function
from opgen.ir.host_functions import HOST_FUNCTIONS

# Above any argument's position. See slots.py.
FIRST_SLOT = 128


class Role(Enum):
    # On the host
    CONSTANT = "constant"  # detail: the number
    QUERY = "query"  # detail: a Query
    HOST = "host"  # detail: a key of HOST_FUNCTIONS
    # On the device
    TENSOR = "tensor"  # detail: the argument's position, or a slot
    PRIMITIVE = "primitive"  # detail: the Function; its operands are converted to `common`
    DEFINED = "defined"  # a function with a gradient of its own; the last operand is its value
    WHERE = "where"
    PROMOTE = "promote"  # to a dtype of no lower category; floats are not rounded
    COPY = "copy"  # to any dtype; floats are not rounded
    CAST = "cast"  # to any dtype, and rounded
    FLOAT8 = "float8"  # from float32 to a float8, or back
    BITCAST = "bitcast"  # from the dtype `common` to another of its size
    SORT_DIGIT = "sort_digit"  # detail: its place; operands: a key, and 1.0 to descend or -1.0
    # On the device, and with a shape of their own. The detail is its slot.
    VIEW = "view"
    CAT = "cat"
    LOOKUP = "lookup"  # operands: the table and the indices
    UPDATE = "update"  # detail: an Update; operands: a tensor, the values for a part of it, and any indices
    REDUCE = "reduce"  # detail: a Reduction
    SORT = "sort"  # the positions of some ranks of a key; operands: its digits
    WINDOWS = (
        "windows"  # detail: Windows; operands: a tensor, and then a filter's weights and bias, or a grid
    )
    SORTED = "sorted"  # only in a stage; no detail; operands: a value, and the SORT at whose positions it is


@dataclass(frozen=True)
class Reduction:
    function: Function
    slot: int  # the result's shape, which knows the operand's and the dimensions


@dataclass(frozen=True)
class Windows:
    slot: int  # the result's shape, which knows the operand's and the windows along each dimension
    is_transposed: bool = False  # it takes the result's gradient back to the operand


class StoreMode(Enum):
    """What a store makes of the element that it finds. The values are those in _common/tiling/indexing.h."""

    SET = "kSet"
    ADD = "kAdd"
    MUL = "kMul"
    MAX = "kMax"
    MIN = "kMin"


@dataclass(frozen=True, eq=False)
class Update:
    """One write of a formula to a part of a tensor."""

    steps: tuple[int, ...]  # the slots of the views that lead to the part. The last may be a lookup.
    mode: StoreMode = StoreMode.SET


@dataclass(frozen=True)
class Query:
    """Something that the host reads off a call."""

    what: str  # such as number, present or size of an argument or a slot, or is_floating of a dtype
    position: int | None = None
    dtypes: tuple[DtypeRule, ...] = ()
    operand: int | str | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """Equal nodes are one object."""

    role: Role
    detail: Any
    operands: tuple[Node, ...]
    dtype: DtypeRule
    tensors: frozenset[int]  # the arguments and slots whose shapes broadcast to its own
    common: DtypeRule

    @property
    def on_host(self) -> bool:
        return not self.tensors

    @property
    def is_view(self) -> bool:
        """Its detail is then a slot."""
        return self.role is Role.VIEW or (self.role is Role.TENSOR and self.detail >= FIRST_SLOT)

    @property
    def is_scan(self) -> bool:
        return self.role is Role.REDUCE and self.detail.function.scan

    @property
    def typed(self) -> Typed:
        return Typed(self.dtype, self.tensors)

    @property
    def constant(self) -> bool | int | float | None:
        return self.detail if self.role is Role.CONSTANT else None

    @property
    def inputs(self) -> tuple[Node, ...]:
        """The operands that its value is computed from."""
        return self.operands[-1:] if self.role is Role.DEFINED else self.operands


@cache
def _interned(
    role: Role, detail: Hashable, operands: tuple[Node, ...], typed: Typed, common: DtypeRule, spelling: str
) -> Node:
    """The spelling tells 1 from 1.0 and 0.0 from -0.0, which Python holds equal."""
    return Node(role, detail, operands, typed.dtype, typed.tensors, common)


def tensors_of(nodes: Iterable[Node]) -> frozenset[int]:
    return frozenset().union(*(node.tensors for node in nodes))


def node(
    role: Role, detail: Hashable, operands: Iterable[Node], dtype: DtypeRule, common: DtypeRule | None = None
) -> Node:
    operands = tuple(operands)
    return _interned(role, detail, operands, Typed(dtype, tensors_of(operands)), common or dtype, "")


def shaped(
    role: Role, detail: Hashable, operands: Iterable[Node], typed: Typed, common: DtypeRule | None = None
) -> Node:
    """A node whose shape is not that of its operands."""
    return _interned(role, detail, tuple(operands), typed, common or typed.dtype, "")


def constant(number: bool | int | float) -> Node:
    if isinstance(number, int) and not -(2**63) <= number < 2**63:
        raise FormulaFault("this integer does not fit in int64", "write it as a float")
    dtype = BOOL if isinstance(number, bool) else PYTHON_INT if isinstance(number, int) else PYTHON_FLOAT
    return _interned(Role.CONSTANT, number, (), Typed(dtype, frozenset()), dtype, repr(number))


def query(question: Query, dtype: DtypeRule) -> Node:
    return node(Role.QUERY, question, (), dtype)


def presence(position: int) -> Node:
    """Whether an optional argument is given."""
    return query(Query("present", position), BOOL)


def rank(slot: int) -> Node:
    """Of a shape, or the length of a list."""
    return query(Query("dim", slot), PYTHON_INT)


def reduced_count(reduced: int) -> Node:
    """The elements that go into each result of a reduction."""
    return query(Query("reduced_count", reduced), PYTHON_INT)


def is_floating(dtype: DtypeRule) -> Node:
    if dtype.lowest is Category.FLOAT or dtype.highest is not Category.FLOAT:
        return constant(dtype.lowest is Category.FLOAT)
    return query(Query("is_floating", dtypes=(dtype,)), BOOL)


def same_dtype(first: DtypeRule, second: DtypeRule) -> Node:
    if first.base is second.base or first.possible.isdisjoint(second.possible):
        return constant(first.base is second.base)
    return query(Query("same_dtype", dtypes=(first, second)), BOOL)


def same_shape(first: int, second: int) -> Node:
    return query(Query("same_shape", first, operand=second), BOOL)


def either(first: Node, second: Node) -> Node:
    """`or` of two conditions, without the one that is constant."""
    if first.constant is not None:
        return first if first.constant else second
    if second.constant is not None:
        return second if second.constant else first
    return on_host("logical_or", first, second)


def tensor(position: int, dtype: DtypeRule) -> Node:
    return _interned(Role.TENSOR, position, (), Typed(dtype, frozenset([position])), dtype, "")


def _through_float32(role: Role, value: Node, like: Typed) -> Node:
    """To or from a float8, whose values every other float holds exactly."""
    float32 = fixed(Dtype.FLOAT32)
    if role is Role.PROMOTE and not value.on_host:
        raise float8_fault(value.dtype if value.dtype.is_float8 else like.dtype)
    if value.dtype.is_float8:
        return converted(Role.COPY, node(Role.FLOAT8, None, [value], float32), like)
    return node(Role.FLOAT8, None, [converted(Role.COPY, value, Typed(float32, like.tensors))], like.dtype)


def converted(role: Role, value: Node, like: Typed) -> Node:
    """The value in another dtype. It also takes on the shape of `like`, so a number becomes a tensor."""
    if value.dtype is not like.dtype and (value.dtype.is_float8 or like.dtype.is_float8):
        return _through_float32(role, value, like)
    target = Typed(like.dtype, like.tensors | value.tensors)
    if target == value.typed and (role is not Role.CAST or value.role in (Role.TENSOR, Role.CAST)):
        return value
    return _interned(role, None, (value,), target, like.dtype, "")


def on_host(name: str, *operands: Node) -> Node:
    function = HOST_FUNCTIONS[name]
    numbers = [operand.constant for operand in operands]
    if name.startswith("bitwise") and any(operand.dtype.lowest is Category.FLOAT for operand in operands):
        raise FormulaFault(f"{name} takes no floats", "a power is written **" if "xor" in name else "")
    if None not in numbers:
        try:
            return constant(function.fold(*numbers))
        except (ArithmeticError, ValueError) as error:
            message = (
                f"Python cannot work out {name.removeprefix('whole_')} of {' and '.join(map(repr, numbers))}"
            )
            raise FormulaFault(message, "write math.inf or math.nan if that is meant") from error
    is_neutral = name in ("add", "sub", "mul") and operands[1] is constant(int(name == "mul"))
    if is_neutral and operands[0].dtype is PYTHON_INT:
        return operands[0]
    if name == "mul" and all(o.dtype is PYTHON_INT for o in operands) and numbers[0] in (0, 1):
        return operands[1] if numbers[0] else operands[0]
    gives = function.gives
    if name == "pow" and type(numbers[1]) is int and numbers[1] >= 0:
        name, gives = "whole_power", "common"
    if gives in ("common", "bitwise"):
        at_least = Typed(PYTHON_INT if gives == "common" else BOOL, frozenset())
        dtype = Promoter(frozenset(), frozenset()).promote([at_least, *(o.typed for o in operands)])
    else:
        dtype = {"bool": BOOL, "int": PYTHON_INT, "float": PYTHON_FLOAT}[gives]
    return node(Role.HOST, name, operands, dtype)
