"""The types and expressions of the kernel IR. An expression has no effect."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum

from opgen.dtypes import Dtype
from opgen.ir.instructions import Kind, Op, QuickEnum, Rounding


class Scalar(QuickEnum):
    """The values are C++ types."""

    BOOL = "bool"
    UINT8 = "uint8_t"
    INT8 = "int8_t"
    UINT16 = "uint16_t"
    INT16 = "int16_t"
    UINT32 = "uint32_t"
    INT32 = "int32_t"
    UINT64 = "uint64_t"
    INT64 = "int64_t"
    HALF = "half"
    BFLOAT16 = "opgen::Bfloat16"
    FLOAT = "float"
    ADDRESS = "GM_ADDR"
    EVENT = "event_t"


STORED_AS = {
    Dtype.BOOL: Scalar.UINT8,
    Dtype.UINT8: Scalar.UINT8,
    Dtype.INT8: Scalar.INT8,
    Dtype.INT16: Scalar.INT16,
    Dtype.INT32: Scalar.INT32,
    Dtype.INT64: Scalar.INT64,
    Dtype.FLOAT16: Scalar.HALF,
    Dtype.BFLOAT16: Scalar.BFLOAT16,
    Dtype.FLOAT32: Scalar.FLOAT,
}
BYTES = {scalar: dtype.size for dtype, scalar in STORED_AS.items()} | {
    Scalar.BOOL: 1,
    Scalar.UINT16: 2,
    Scalar.UINT32: 4,
    Scalar.ADDRESS: 8,
}
_WORD_BYTES = 8
SCALAR_OF = {Kind.FLOAT: Scalar.FLOAT, Kind.INT: Scalar.INT32, Kind.MASK: Scalar.BOOL}
ELEMENT_OF = {Kind.FLOAT: Scalar.FLOAT, Kind.INT: Scalar.INT32, Kind.MASK: Scalar.UINT8}


@dataclass(frozen=True)
class TypeParameter:
    name: str


ElementType = Scalar | TypeParameter


class Memory(QuickEnum):
    GM = "gm"
    UB = "ub"


class Position(Enum):
    """What a buffer in UB is for."""

    IN = "VECIN"
    OUT = "VECOUT"
    TEMPORARY = "VECCALC"


@dataclass(frozen=True)
class Tensor:
    element: ElementType
    memory: Memory = Memory.UB


@dataclass(frozen=True)
class Pointer:
    """Into UB, in a vector function."""

    element: ElementType


@dataclass(frozen=True)
class VectorRegister:
    kind: Kind


@dataclass(frozen=True)
class Storage:
    """A queue, or a buffer of temporaries."""

    position: Position
    depth: int = 1  # how many of a queue's tensors may wait at once. A buffer has 0.
    is_fixed: bool = False  # it is of _common/kernel/fixed_queues.h, and not the library's


@dataclass(frozen=True)
class Struct:
    """One with a `size` is defined in a shared header, and only the fields that are read need listing."""

    name: str
    fields: tuple[Var, ...] = ()
    size: int = 0


@dataclass(frozen=True)
class Class:
    name: str
    arguments: tuple[ElementType, ...] = ()
    is_const: bool = False
    header: str = ""


@dataclass(frozen=True)
class Array:
    element: Type
    length: int


Type = ElementType | Tensor | Pointer | VectorRegister | Storage | Struct | Class | Array


@dataclass(frozen=True)
class Callee:
    """A function by name. A shared one has the stem of its header in _common/kernel/."""

    name: str
    header: str = ""
    template: tuple[ElementType | str, ...] = ()
    receiver: Var | None = None


class Expr:
    type: Type

    @property
    def operands(self) -> tuple[Expr, ...]:
        return ()

    def __add__(self, other: Expr | int) -> Expr:
        return other if self == ZERO and isinstance(other, Expr) else _arithmetic("+", self, other, 0)

    def __sub__(self, other: Expr | int) -> Expr:
        return _arithmetic("-", self, other, 0)

    def __mul__(self, other: Expr | int) -> Expr:
        if self == number(1) and isinstance(other, Expr):
            return other
        return self if self == ZERO else _arithmetic("*", self, other, 1)

    def __rmul__(self, other: int) -> Expr:
        return self if other == 1 else Const(other, Scalar.UINT32) * self

    def __floordiv__(self, other: Expr | int) -> Expr:
        return _arithmetic("/", self, other, 1)


@dataclass(frozen=True)
class Const(Expr):
    value: bool | int | float
    type: Scalar
    spelling: str = field(init=False)  # it tells 0.0 from -0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "spelling", repr(self.value))


ZERO = Const(0, Scalar.UINT32)


@dataclass(frozen=True)
class Var(Expr):
    """Two tensors in UB may share bytes only if their `aliases` meet."""

    name: str
    type: Type
    aliases: frozenset[Hashable] = field(default=frozenset(), compare=False)
    note: str = field(default="", compare=False)

    def __hash__(self) -> int:
        return hash(self.name)


@dataclass(frozen=True)
class Field(Expr):
    base: Expr
    member: Var

    @property
    def type(self) -> Type:  # type: ignore[override]
        return self.member.type

    @property
    def operands(self) -> tuple[Expr, ...]:
        return (self.base,)


@dataclass(frozen=True)
class Index(Expr):
    """An element of an array, or a tensor from that element on."""

    base: Expr
    offset: Expr

    @property
    def type(self) -> Type:  # type: ignore[override]
        return self.base.type.element if isinstance(self.base.type, Array) else self.base.type

    @property
    def operands(self) -> tuple[Expr, ...]:
        return (self.base, self.offset)


@dataclass(frozen=True)
class View(Expr):
    """A tensor's bytes, or a buffer's, as elements of another type. Or the same of a register."""

    base: Expr
    type: Tensor | VectorRegister

    @property
    def operands(self) -> tuple[Expr, ...]:
        return (self.base,)


@dataclass(frozen=True)
class Binary(Expr):
    op: str  # as in C++, or "min" or "align_up"
    left: Expr
    right: Expr
    type: Scalar

    @property
    def operands(self) -> tuple[Expr, ...]:
        return (self.left, self.right)


@dataclass(frozen=True)
class Not(Expr):
    operand: Expr
    type = Scalar.BOOL

    @property
    def operands(self) -> tuple[Expr, ...]:
        return (self.operand,)


@dataclass(frozen=True)
class SizeOf(Expr):
    of: ElementType
    type = Scalar.UINT32


@dataclass(frozen=True)
class IsType(Expr):
    parameter: TypeParameter
    candidate: Scalar
    type = Scalar.BOOL


@dataclass(frozen=True)
class Apply(Expr):
    callee: Callee
    arguments: tuple[Expr, ...]
    type: Type

    @property
    def operands(self) -> tuple[Expr, ...]:
        return (*filter(None, [self.callee.receiver]), *self.arguments)


@dataclass(frozen=True)
class LaneOp(Expr):
    """An instruction on the one element of a SIMT thread."""

    op: Op
    arguments: tuple[Expr, ...]
    type: Scalar
    detail: Rounding | int | None = None

    @property
    def operands(self) -> tuple[Expr, ...]:
        return self.arguments


@dataclass(frozen=True)
class Record(Expr):
    """A struct or an array, from a value for each member."""

    type: Class | Array
    members: tuple[tuple[str, Expr], ...]

    @property
    def operands(self) -> tuple[Expr, ...]:
        return tuple(value for _, value in self.members)


def number(value: int) -> Const:
    return Const(value, Scalar.UINT32)


def _wider(left: Expr, right: Expr) -> Scalar:
    return Scalar.INT64 if Scalar.INT64 in (left.type, right.type) else Scalar.UINT32


def _arithmetic(op: str, left: Expr, right: Expr | int, neutral: int) -> Expr:
    right = number(right) if isinstance(right, int) else right
    return left if right == number(neutral) else Binary(op, left, right, _wider(left, right))


def smaller(left: Expr, right: Expr) -> Expr:
    return Binary("min", left, right, _wider(left, right))


def aligned_up(value: Expr, step: Expr | int) -> Expr:
    return _arithmetic("align_up", value, step, 1)


def test(op: str, left: Expr, right: Expr) -> Expr:
    return Binary(op, left, right, Scalar.BOOL)


def negated(condition: Expr) -> Expr:
    return condition.operand if isinstance(condition, Not) else Not(condition)


def size_of(struct: Struct) -> int:
    """As a kernel's argument, in whole words. Its fields fall in size, so only its end is padded."""
    sizes = (size_of(f.type) if isinstance(f.type, Struct) else BYTES[f.type] for f in struct.fields)  # type: ignore[index]
    return -(-(struct.size or sum(sizes)) // _WORD_BYTES) * _WORD_BYTES


def element_of(tensor: Expr) -> ElementType:
    assert isinstance(tensor.type, Tensor | Pointer), tensor
    return tensor.type.element


def viewed(tensor: Expr, element: ElementType) -> Expr:
    if tensor.type == Tensor(element):
        return tensor
    return View(tensor.base if isinstance(tensor, View) else tensor, Tensor(element))


def sliced(tensor: Expr, offset: Expr) -> Expr:
    return tensor if offset == ZERO else Index(tensor, offset)


def variables(expression: Expr) -> Iterator[Var]:
    if isinstance(expression, Var):
        yield expression
    for operand in expression.operands:
        yield from variables(operand)


def aliases_of(*expressions: Expr) -> frozenset[Hashable]:
    found: frozenset[Hashable] = frozenset()
    for each in expressions:
        named = each.member if isinstance(each, Field) else each
        found |= named.aliases if isinstance(named, Var) else aliases_of(*named.operands)
    return found


_SIZES: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.floordiv,
    "min": min,
    "align_up": lambda value, step: -(-value // step) * step,
}


def evaluate(size: Expr, numbers: Mapping[Expr, int], types: Mapping[TypeParameter, Scalar]) -> int:
    if size in numbers:
        return numbers[size]
    if isinstance(size, Binary):
        return _SIZES[size.op](evaluate(size.left, numbers, types), evaluate(size.right, numbers, types))
    if isinstance(size, SizeOf):
        return BYTES[types[size.of] if isinstance(size.of, TypeParameter) else size.of]
    assert isinstance(size, Const), size
    return int(size.value)
