"""A straight run of instructions as a hardware loop over numbered registers."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field

from opgen.ir.instructions import Kind, Op, QuickEnum
from opgen.ir.sources import Label
from opgen.ir.values import Value


class Access(QuickEnum):
    """Steps that no formula asks for."""

    FILL = "fill"
    LOAD = "load"
    STORE = "store"
    REDUCE = "reduce"  # takes a register into the reduction of its row
    WATCH = "watch"  # notes whether a mask has a lane set
    FETCH = "fetch"  # only puts a value in a register
    MASK = "mask"  # takes the lanes of the next repeat off the count
    BARRIER = "barrier"  # the loads so far end before the stores that follow


@dataclass(frozen=True)
class Register:
    declared: Kind
    number: int
    kind: Kind  # as this step reads it


@dataclass(frozen=True)
class RegisterStep:
    op: Op | Access
    target: Register | None
    sources: tuple[Register | Value, ...]  # a Value is a scalar
    detail: Hashable = None  # of a LOAD, the value; of a STORE, where it goes
    label: Label | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Loop:
    registers: Counter[Kind]
    before: tuple[RegisterStep, ...]
    body: tuple[RegisterStep, ...]
    spare: int  # vector registers; negative if the loop has too many of either sort

    @property
    def watches(self) -> bool:
        return any(step.op is Access.WATCH for step in self.body)
