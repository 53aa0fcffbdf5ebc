"""The kernel IR: loops, buffers, copies, queue operations, instructions and barriers."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from enum import Enum

from opgen.ir.expressions import ZERO, Callee, Expr, Struct, TypeParameter, Var
from opgen.ir.instructions import Leeway, Op, Rounding
from opgen.ir.loops import Access
from opgen.ir.routine import Move
from opgen.ir.sources import Source


@dataclass(frozen=True)
class Statement:
    source: Source | None = field(default=None, kw_only=True, compare=False)

    @property
    def uses(self) -> tuple[Expr, ...]:
        """Its own expressions, without those of its blocks and the variable that it declares."""
        return ()

    @property
    def declares(self) -> Var | None:
        return None

    @property
    def blocks(self) -> tuple[Block, ...]:
        return ()


Block = tuple[Statement, ...]


@dataclass(frozen=True)
class Comment(Statement):
    text: str = ""  # or a blank line


@dataclass(frozen=True)
class Let(Statement):
    var: Var
    value: Expr | None = None
    is_mutable: bool = False

    @property
    def uses(self) -> tuple[Expr, ...]:
        return (self.value,) if self.value else ()

    @property
    def declares(self) -> Var:
        return self.var


@dataclass(frozen=True)
class Assign(Statement):
    var: Var
    value: Expr

    @property
    def uses(self) -> tuple[Expr, ...]:
        return (self.var, self.value)


# Memory


@dataclass(frozen=True)
class Alloc(Statement):
    """Takes the next bytes of UB: for a queue, `buffers` times."""

    pipe: Var
    storage: Var
    bytes: Expr
    buffers: Expr | None = None

    @property
    def uses(self) -> tuple[Expr, ...]:
        return (self.pipe, self.storage, self.bytes, *filter(None, [self.buffers]))


@dataclass(frozen=True)
class SetGlobal(Statement):
    tensor: Var
    address: Expr
    offset: Expr  # in elements

    @property
    def uses(self) -> tuple[Expr, ...]:
        return (self.tensor, self.address, self.offset)


@dataclass(frozen=True)
class BypassL2(Statement):
    tensor: Var

    @property
    def uses(self) -> tuple[Expr, ...]:
        return (self.tensor,)


class Queueing(Enum):
    """A buffer goes through these in turn. The values are the methods of TQue."""

    ALLOC = "AllocTensor"
    ENQUEUE = "EnQue"
    DEQUEUE = "DeQue"
    FREE = "FreeTensor"

    @property
    def takes(self) -> bool:
        """Whether it gives the kernel a tensor, and does not hand one over."""
        return self in (Queueing.ALLOC, Queueing.DEQUEUE)


@dataclass(frozen=True)
class QueueOp(Statement):
    op: Queueing
    queue: Var
    tensor: Var
    is_declared: bool = False  # the tensor is, elsewhere

    @property
    def uses(self) -> tuple[Expr, ...]:
        return (self.queue,) if self.declares else (self.queue, self.tensor)

    @property
    def declares(self) -> Var | None:
        return self.tensor if self.op.takes and not self.is_declared else None


@dataclass(frozen=True)
class Rows:
    """So many runs, which start a stride apart in GM and a pitch apart in UB."""

    count: Expr
    stride: Expr
    pitch: Expr


@dataclass(frozen=True)
class Copy(Statement):
    """Between GM and UB."""

    target: Expr
    origin: Expr
    length: Expr
    rows: Rows | None = None

    @property
    def uses(self) -> tuple[Expr, ...]:
        rows = (self.rows.count, self.rows.stride, self.rows.pitch) if self.rows else ()
        return (self.target, self.origin, self.length, *rows)


# The vector unit


@dataclass(frozen=True)
class Compute(Statement):
    """One step of a routine, on `count` lanes. The target of an ANY is a bool."""

    op: Op | Move
    target: Expr
    operands: tuple[Expr, ...]
    count: Expr
    detail: Rounding | Leeway | int | None = None  # an int is a shift's amount, or a power's word
    scratch: Expr | None = None

    @property
    def uses(self) -> tuple[Expr, ...]:
        return (self.target, *self.operands, self.count, *filter(None, [self.scratch]))


@dataclass(frozen=True)
class Call(Statement):
    """The callee orders its own instructions. The caller orders them with what comes before and after."""

    callee: Callee
    arguments: tuple[Expr, ...] = ()
    # Aliases, as tensors have them.
    reads: frozenset[Hashable] = field(default=frozenset(), compare=False)
    writes: frozenset[Hashable] = field(default=frozenset(), compare=False)
    is_vector_function: bool = False

    @property
    def uses(self) -> tuple[Expr, ...]:
        return (*filter(None, [self.callee.receiver]), *self.arguments)


@dataclass(frozen=True)
class RegisterOp(Statement):
    """In a vector function. A LOAD's operand and a STORE's target are pointers."""

    op: Op | Access
    target: Expr | None
    operands: tuple[Expr, ...] = ()
    detail: Rounding | Leeway | int | None = None  # as in Compute
    note: str = ""

    @property
    def uses(self) -> tuple[Expr, ...]:
        return (*filter(None, [self.target]), *self.operands)


# Order


@dataclass(frozen=True)
class Barrier(Statement):
    """The vector unit ends what it has begun."""


@dataclass(frozen=True)
class Signal(Statement):
    """Sets an event for the scalar unit once the vector unit has come this far."""

    event: Var

    @property
    def declares(self) -> Var:
        return self.event


@dataclass(frozen=True)
class Await(Statement):
    event: Var

    @property
    def uses(self) -> tuple[Expr, ...]:
        return (self.event,)


# Control


@dataclass(frozen=True)
class Trap(Statement):
    messages: tuple[str, ...]
    in_thread: bool = False


@dataclass(frozen=True)
class Return(Statement):
    pass


@dataclass(frozen=True)
class If(Statement):
    """The first arm whose condition holds runs. The last may have none."""

    arms: tuple[tuple[Expr | None, Block], ...]
    is_static: bool = False  # the compiler decides it

    @property
    def uses(self) -> tuple[Expr, ...]:
        return tuple(condition for condition, _ in self.arms if condition)

    @property
    def blocks(self) -> tuple[Block, ...]:
        return tuple(block for _, block in self.arms)


@dataclass(frozen=True)
class For(Statement):
    index: Var
    end: Expr
    step: Expr
    body: Block
    start: Expr = ZERO

    @property
    def uses(self) -> tuple[Expr, ...]:
        return (self.start, self.end, self.step)

    @property
    def blocks(self) -> tuple[Block, ...]:
        return (self.body,)


@dataclass(frozen=True)
class While(Statement):
    condition: Expr
    body: Block

    @property
    def uses(self) -> tuple[Expr, ...]:
        return (self.condition,)

    @property
    def blocks(self) -> tuple[Block, ...]:
        return (self.body,)


def when(condition: Expr, *body: Statement) -> If:
    return If(((condition, body),))


def walk(block: Block) -> Iterator[Statement]:
    for statement in block:
        yield statement
        for inner in statement.blocks:
            yield from walk(inner)


# Definitions


class Unit(Enum):
    """What runs a function."""

    SCALAR = "scalar"
    VECTOR = "vector"  # a hardware loop over registers
    THREAD = "thread"  # each of many SIMT threads
    ENTRY = "entry"  # the host launches it


@dataclass(frozen=True)
class Function:
    name: str
    parameters: tuple[Var, ...]
    body: Block
    template: tuple[TypeParameter | Var, ...] = ()
    unit: Unit = Unit.SCALAR
    threads: int = 0  # at most


@dataclass(frozen=True)
class KernelClass:
    name: str
    template: tuple[TypeParameter, ...]
    public: tuple[Function, ...]
    private: tuple[Function, ...]
    members: tuple[Var, ...]


@dataclass(frozen=True)
class Constant:
    var: Var
    value: Expr


Definition = Constant | Struct | Function | KernelClass
