"""A program as the chip runs it: steps over numbered UB buffers."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from opgen.ir.instructions import Kind, Op, QuickEnum
from opgen.ir.program import Form, Loaded, Program
from opgen.ir.sources import Source
from opgen.ir.values import Guard, Value


class Space(QuickEnum):
    INPUT = "input"  # a plane of a loaded tile; never written
    REGISTER = "register"  # 32 bits a lane
    MASK = "mask"  # one bit a lane
    REDUCED_REGISTER = "reduced register"
    REDUCED_MASK = "reduced mask"

    @classmethod
    def of(cls, kind: Kind, is_reduced: bool) -> "Space":
        spaces = (cls.REDUCED_REGISTER, cls.REDUCED_MASK) if is_reduced else (cls.REGISTER, cls.MASK)
        return spaces[kind is Kind.MASK]


class Move(QuickEnum):
    """Steps that no formula asks for."""

    FILL = "fill"
    COPY = "copy"
    CAST = "cast"  # to or from a dtype that tensors are stored in
    LOOP = "loop"  # steps that are fused in registers


@dataclass(frozen=True)
class Buffer:
    space: Space
    number: int
    kind: Kind  # as this step reads it
    variable: str = field(default="", compare=False)  # of the formula, if it holds one at this step


@dataclass(frozen=True)
class Step:
    op: Op | Move
    target: Buffer | Value  # a Value for the condition that ANY gives, or TRAP tests
    sources: tuple[Buffer | Value, ...]  # a Value is a scalar
    guard: Guard
    detail: Any = None
    scratch: Buffer | None = None
    is_reduced: bool = False  # it computes one lane for each reduction
    source: Source | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Output:
    result: int
    form: Form
    registers: tuple[int, ...]
    is_reduced: bool = False
    carried_from: Value | None = None  # as in Stored


@dataclass(frozen=True)
class Routine:
    program: Program
    planes: tuple[Loaded, ...]  # those of one input are neighbours
    outputs: tuple[Output, ...]
    # For each register, the input plane that nothing reads by its first write, and whose room it can have.
    shared_planes: tuple[int | None, ...]
    masks: int
    steps: tuple[Step, ...]
    reduced_registers: int = 0
    reduced_masks: int = 0

    def place_of(self, space: Space, number: int) -> int:
        """A buffer's number among all of the routine's."""
        sizes = len(self.planes), len(self.shared_planes), self.masks, self.reduced_registers
        return sum(sizes[: list(Space).index(space)]) + number

    def holds_reduced(self, operand: object) -> bool:
        if not isinstance(operand, Buffer):
            return False
        if operand.space is Space.INPUT:
            return self.planes[operand.number].is_reduced
        return operand.space is Space.REDUCED_REGISTER

    @cached_property
    def inputs(self) -> list[Loaded]:
        return [plane for plane in self.planes if plane.plane == 0]

    @property
    def carries(self) -> tuple[Output, ...]:
        """The last of its outputs, which the next tile reads."""
        return tuple(output for output in self.outputs if output.carried_from is not None)

    @property
    def results(self) -> tuple[Output, ...]:
        return self.outputs[: len(self.outputs) - len(self.carries)]

    @property
    def operands(self) -> list[Loaded | Output]:
        return [*self.inputs, *self.outputs]
