"""What an expression can stand for while a formula is read, besides graph nodes and Python's own values."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, MutableMapping
from dataclasses import dataclass
from types import EllipsisType
from typing import NamedTuple

from opgen.errors import FormulaFault
from opgen.ir.dtype_rules import DtypeRule
from opgen.ir.graph import Node

Scope = MutableMapping[str, object]


@dataclass(frozen=True)
class Module:
    name: str


@dataclass(frozen=True)
class Builtin:
    call: Callable[..., object]
    keeps_lists: bool = False  # it is given the lists themselves, and not their items of the moment


@dataclass(frozen=True)
class Overloaded:
    """A function of one of PyTorch's namespaces, or a tensor's method."""

    namespace: str
    name: str
    tensor: object = None


@dataclass(frozen=True)
class TextArgument:
    position: int


@dataclass(frozen=True)
class OptionalArgument:
    """Until a formula looks at it. From then on it is None or its value."""

    position: int
    value: object


class Alias(ABC):
    """A tensor as a formula holds it, whose value a write may change. See aliases.py."""

    node: Node  # good for its dtype and shape only

    @abstractmethod
    def read(self) -> Node: ...


@dataclass(frozen=True)
class IntegerList:
    """A shape or a list argument. Its length is known at the call."""

    slot: int
    is_optional: bool = False  # None is like an empty list, until the formula asks
    is_starred: bool = False  # it stands for its items
    python_type: type | None = tuple  # an argument passes for a tuple and for a list


@dataclass(frozen=True)
class Dims:
    """The dimensions of a reduction."""

    slot: int


@dataclass(frozen=True)
class Pieces:
    """Views whose number is known only at the call, unless the formula unpacks them."""

    count: Node
    piece: Callable[[int], object]


@dataclass(frozen=True)
class LiveRows:
    """Which of a tensor's rows a mask or a count picks."""

    key: Hashable  # equal for those that are spelt alike
    live: Node  # a bool for each row
    count: Node | None = None  # if they are the first so many
    signed: Node | None = None  # if they are those in which this is not negative


@dataclass(frozen=True, eq=False)
class Selection:
    """Rows whose number only the device knows. See selections.py."""

    node: Node  # all the rows
    rows: LiveRows
    viewed: tuple[Alias, Node] | None = None  # the tensor that it is a view of, and that one's value then


@dataclass(frozen=True)
class Chunks(Pieces):
    """A short dimension gives fewer than were asked for."""

    asked: int
    require_all: Callable[[], None]

    def all(self) -> tuple[object, ...]:
        self.require_all()
        return tuple(map(self.piece, range(self.asked)))


class FloatList(Pieces):
    """A float[] argument, whose pieces are its numbers."""


class Range(Pieces):
    """Python's, whose pieces are integers."""


@dataclass(eq=False)
class Iteration:
    """What zip() or a generator expression gives. As in Python, it is lazy, and serves once."""

    items: Iterator[object]


@dataclass(eq=False)
class MutableList:
    """A list as a formula holds it."""

    items: list[object]


class ListLiteral(tuple[object, ...]):
    """A list's items of the moment, as a function is given them."""


class Extreme(NamedTuple):
    """What max, min and the sorts give along a dimension."""

    values: object
    indices: object


@dataclass(frozen=True)
class Device:
    """A formula passes it on, and it changes nothing."""


@dataclass(frozen=True)
class Limits:
    """torch.finfo or torch.iinfo."""

    dtype: DtypeRule
    is_iinfo: bool = False


class Broken:
    """The value of an expression whose fault is already noted."""


BROKEN = Broken()
UNBOUND = object()  # a local name, before it is assigned or after it is deleted


def describe(value: object) -> str:
    match value:
        case None:
            return "None"
        case Node():
            return "a number" if value.on_host else "a tensor"
        case Alias():
            return "a tensor"
        case str() | TextArgument():
            return "a string"
        case tuple():
            return f"{len(value)} values"
        case MutableList(items):
            return f"{len(items)} values"
        case Selection():
            return "rows whose number depends on a tensor's values"
        case Iteration():
            return "an iterator"
        case FloatList():
            return "a list of floats"
        case Range():
            return "a range"
        case DtypeRule():
            return "a dtype"
        case IntegerList():
            return "a list of integers"
        case Pieces():
            return "pieces that are not yet counted"
        case Device():
            return "a device"
        case slice() | EllipsisType():
            return "a slice"
        case Module() | Limits():
            return "a namespace"
    return "a function"


def is_tensor(value: object) -> bool:
    return isinstance(value, Alias) or (isinstance(value, Node) and not value.on_host)


def as_node(value: object) -> Node:
    if isinstance(value, Alias):
        return value.read()
    if isinstance(value, Node):
        return value
    hints = {"None": "test an optional argument first: a if name is not None else b", "a function": "call it"}
    what = describe(value)
    if isinstance(value, Selection):
        message = "the shape of this value depends on a tensor's values, so it can only be stored in a tensor"
        raise FormulaFault(
            message,
            "as in out[mask] = ... or out[:n] = ...; or keep the shape, with where(mask, x, 0)",
        )
    raise FormulaFault(f"expected a tensor or a number, not {what}", hints.get(what, "pass one of those"))


def as_tensor(value: object) -> Node:
    if (node := as_node(value)).on_host:
        raise FormulaFault("expected a tensor, not a number", "use full_like(x, number) to make one")
    return node


def peek(value: object) -> Node:
    """A tensor, for its dtype and shape alone."""
    return value.node if isinstance(value, Alias) else as_tensor(value)


def has_starred(items: tuple[object, ...] | list[object]) -> bool:
    return any(isinstance(item, IntegerList) and item.is_starred for item in items)


def as_number(value: object) -> Node:
    if not (node := as_node(value)).on_host:
        raise FormulaFault(
            "a tensor has no single truth or value here",
            "use where(c, a, b) for 'if', and &, | and ~ for 'and', 'or' and 'not'",
        )
    return node


def with_items(like: list[object] | tuple[object, ...], items: list[object]) -> object:
    """A list or a tuple of the same type, which may be a named one."""
    return getattr(like, "_make", type(like))(items)
