"""A kernel's operands, and the queues that their tiles pass through."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from opgen.ir.expressions import (
    ZERO,
    ElementType,
    Expr,
    Memory,
    Position,
    Scalar,
    SizeOf,
    Storage,
    Tensor,
    Var,
    sliced,
    viewed,
)
from opgen.ir.kernel import Assign, Block, Let, Queueing, QueueOp
from opgen.ir.program import Form
from opgen.ir.routine import Space
from opgen.schedule.names import Namer, pascal

EVENTS = 8  # at each position, and a queue's buffer holds one
FIXED_EVENTS = 6  # a kernel that numbers them itself must leave the last two alone
# Each queue costs the scalar unit four calls a tile, which a short call notices. More operands share.
_MOST_APART = 3


@dataclass(frozen=True)
class Operand:
    tensor: str
    stem: str  # of its own names
    element: ElementType
    form: Form
    buffers: tuple[tuple[Space, int], ...]  # the routine's, for each word
    is_high: bool = False  # in the banks
    is_kept: bool = False  # in its queue, for all tiles

    @property
    def is_input(self) -> bool:
        return self.buffers[0][0] is Space.INPUT

    @property
    def address(self) -> Var:
        return Var(f"{self.tensor}Addr", Scalar.ADDRESS)

    @property
    def gm(self) -> Var:
        return Var(f"{self.stem}Gm_", Tensor(self.element, Memory.GM))

    @property
    def local(self) -> Var:
        return Var(f"{self.stem}Local{'_' * self.is_kept}", Tensor(self.element), frozenset([self.stem]))


@dataclass(frozen=True)
class TileQueue:
    """Several operands lie one after another in each of its buffers."""

    storage: Var
    operands: tuple[Operand, ...]
    length_of: Callable[[Operand], Expr]  # in elements

    def _bytes(self, operands: Sequence[Operand]) -> Expr:
        sizes = Counter(self.length_of(operand) * SizeOf(operand.element) for operand in operands)
        return sum((count * size for size, count in sizes.items()), start=ZERO)

    @property
    def bytes(self) -> Expr:
        return self._bytes(self.operands)

    @property
    def tensor(self) -> Var:
        if not self.operands[1:]:
            return self.operands[0].local
        aliases = frozenset(operand.stem for operand in self.operands)
        return Var(f"{self.storage.name[:-1]}Bytes", Tensor(Scalar.UINT8), aliases)

    def step(self, op: Queueing, is_declared: bool = False) -> Block:
        own = QueueOp(op, self.storage, self.tensor, is_declared or self.operands[0].is_kept)
        if not op.takes or not self.operands[1:]:
            return (own,)
        return own, *(
            (Assign if is_declared else Let)(
                operand.local, viewed(sliced(self.tensor, self._bytes(self.operands[:at])), operand.element)
            )
            for at, operand in enumerate(self.operands)
        )


def steps(queues: Sequence[TileQueue], op: Queueing, is_declared: bool = False) -> Block:
    return tuple(statement for queue in queues for statement in queue.step(op, is_declared))


def queues_for(
    operands: Sequence[Operand], storage: Storage, buffers: int, length_of: Callable[[Operand], Expr]
) -> list[TileQueue]:
    """For those at the storage's position: one each. Failing that, one for each side of the banks, or one."""
    prefix, namer = "in" if storage.position is Position.IN else "out", Namer()
    turning = [operand for operand in operands if not operand.is_kept]
    own = [operand for operand in turning if operand.is_input == (prefix == "in")]
    kept = sum(operand.is_kept and operand.is_input == (prefix == "in") for operand in operands)
    most = max(1, ((FIXED_EVENTS if storage.is_fixed else EVENTS) - kept) // buffers)
    groups: list[tuple[Operand, ...]] = [(operand,) for operand in own]
    if len(own) > most or len(turning) > _MOST_APART:
        sides = (tuple(o for o in own if (o.is_high and most > 1) == high) for high in (False, True))
        groups = [side for side in sides if side]

    def name(group: tuple[Operand, ...]) -> str:
        if group[1:]:
            return "High" * (group[0].is_high and group is not groups[0])
        return pascal(group[0].stem).removeprefix("Out" * (prefix == "out"))

    return [TileQueue(Var(namer.new(f"{prefix}Queue{name(g)}") + "_", storage), g, length_of) for g in groups]
