"""A routine as statements of the kernel IR. Each kind of kernel says where its buffers and scalars are."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from opgen.ir.expressions import (
    ELEMENT_OF,
    Apply,
    Callee,
    Const,
    Expr,
    Scalar,
    Var,
    aligned_up,
    viewed,
)
from opgen.ir.instructions import COMPARISONS, Kind, Op
from opgen.ir.kernel import Await, Block, Comment, Compute, Let, Signal, Statement, Trap, when
from opgen.ir.program import Form
from opgen.ir.routine import Buffer, Move, Routine, Space, Step
from opgen.ir.values import Guard, Value
from opgen.memory.order import executed
from opgen.schedule.names import OperatorNames, camel
from opgen.schedule.scalars import literal
from opgen.schedule.scopes import Locals, nested

COMPARE_LANES = 64  # Compare skips whatever does not fill 256 bytes
WORDS = {Form.INT64: ("Low", "High")}
_WORTH_A_COMMENT = 3  # instructions
_PREFIXES = {
    Space.REGISTER: "tmp",
    Space.MASK: "mask",
    Space.REDUCED_REGISTER: "reduced",
    Space.REDUCED_MASK: "reducedMask",
}


class Room(NamedTuple):
    """A buffer's tensor, and what its elements are."""

    tensor: Expr
    kind: Kind

    def of_kind(self, kind: Kind) -> Expr:
        return self.tensor if kind is self.kind else viewed(self.tensor, ELEMENT_OF[kind])


def lane_kind(form: Form) -> Kind:
    return Kind.FLOAT if form in (Form.FLOAT, Form.TRUTH) else Kind.INT


def word_name(stem: str, form: Form, word: int, usual: str = "Local") -> str:
    return stem + WORDS.get(form, (usual,))[word]


class FormulaCode(ABC):
    def __init__(self, names: OperatorNames, routine: Routine, local: Locals) -> None:
        self.names, self.routine, self.locals = names, routine, local
        self._rooms: dict[tuple[Space, int], Room] = {}

    @abstractmethod
    def room(self, buffer: Buffer) -> Room:
        """Called at the buffer's first use."""

    @abstractmethod
    def host_scalar(self, value: Value) -> Expr: ...

    @abstractmethod
    def count(self, is_reduced: bool = False) -> Expr: ...

    # Operands

    def input_stem(self, number: int) -> str:
        return self.names.input(self.routine.planes[number].argument)

    def result_stem(self, result: int) -> str:
        return self.names.result(result)

    def room_name(self, buffer: Buffer) -> str:
        """A routine for mixed dtypes has a tensor in floats, and again in integers."""
        usual = {Form.INT32: "Int"} if self.routine.program.is_mixed else {}
        if buffer.space is Space.INPUT:
            plane = self.routine.planes[buffer.number]
            return word_name(
                self.input_stem(buffer.number), plane.form, plane.plane, usual.get(plane.form, "Local")
            )
        for output in self.routine.outputs:
            if buffer.space is Space.of(Kind.FLOAT, output.is_reduced) and buffer.number in output.registers:
                word = output.registers.index(buffer.number)
                return word_name(
                    self.result_stem(output.result), output.form, word, usual.get(output.form, "Local")
                )
        return f"{_PREFIXES[buffer.space]}{buffer.number}"

    def aliases(self, buffer: Buffer) -> set[Hashable]:
        """If a register takes over an input's room wherever it can."""
        shared = self.routine.shared_planes[buffer.number] if buffer.space is Space.REGISTER else None
        return {(buffer.space, buffer.number), *([] if shared is None else [(Space.INPUT, shared)])}

    def room_of(self, buffer: Buffer) -> Room:
        key = buffer.space, buffer.number
        return self._rooms.get(key) or self._rooms.setdefault(key, self.room(buffer))

    def tensor(self, buffer: Buffer) -> Expr:
        room = self.room_of(buffer)
        if buffer.variable:
            name = camel(buffer.variable) + ("Mask" if buffer.kind is Kind.MASK else "Local")
            return self.locals.named((buffer, name), name, room.of_kind(buffer.kind), at_first_use=True)
        if buffer.kind is room.kind:
            return room.tensor
        if view := self.locals.find((buffer, "view")):
            return view
        name = f"{self.room_name(buffer).removesuffix('Local')}As{buffer.kind.name.title()}"
        return self.locals.named((buffer, "view"), name, room.of_kind(buffer.kind))

    def scalar(self, value: Value) -> Expr:
        if value.op is Op.CONSTANT:
            return literal(value)
        if value.op is not Op.ANY:
            return self.host_scalar(value)
        if flag := self.locals.find(value):
            return flag
        flag = Var(self.locals.namer.new("hasRareLane"), Scalar.BOOL)
        return self.locals.add(value, Let(flag, Const(False, Scalar.BOOL), is_mutable=True))

    def operand(self, operand: Buffer | Value) -> Expr:
        return self.tensor(operand) if isinstance(operand, Buffer) else self.scalar(operand)

    def compare_count(self, is_reduced: bool = False) -> Expr:
        name = "reducedCompareCount" if is_reduced else "compareCount"
        return self.locals.named(name, name, aligned_up(self.count(is_reduced), COMPARE_LANES))

    def _as_float(self, operand: Buffer | Value) -> Expr:
        """The chip selects floats only, and 0 alone is the same as an int."""
        if isinstance(operand, Buffer) and operand.kind is not Kind.FLOAT:
            return self.tensor(Buffer(operand.space, operand.number, Kind.FLOAT))
        return Const(0.0, Scalar.FLOAT) if operand.kind is Kind.INT else self.operand(operand)

    # Statements

    def compute(self, step: Step) -> Compute:
        if step.op is Op.SELECT:
            mask = self.operand(step.sources[0])
            *sides, target = map(self._as_float, (*step.sources[1:], step.target))
            return Compute(step.op, target, (mask, *sides), self.count(step.is_reduced), source=step.source)
        # A compound overwrites its first source.
        sources = step.sources[step.op in (Op.AXPY, Op.FUSED_MUL_ADD) :]
        operands = tuple(map(self.operand, (*sources, step.detail) if step.op is Op.ANY else sources))
        return Compute(
            step.op,
            self.operand(step.target),
            operands,
            self.compare_count(step.is_reduced) if step.op in COMPARISONS else self.count(step.is_reduced),
            None if step.op is Op.ANY else step.detail,
            self.tensor(step.scratch) if step.scratch else None,
            source=step.source,
        )

    def statements_of(self, step: Step) -> list[Statement]:
        return [self.compute(step)]

    def _trap(self, step: Step) -> Statement:
        test = self.operand(step.sources[0])
        if isinstance(step.sources[0], Buffer):
            test = Apply(Callee("opgen::AnyBitSet", "scalar_reads"), (test, self.count()), Scalar.BOOL)
        return when(test, Trap((step.detail,)))

    def _events(self) -> dict[int, list[Statement]]:
        """By the step that they go before. The scalar unit reads the checks' masks while later steps run."""
        steps = self.routine.steps
        traps = [at for at, s in enumerate(steps) if s.op is Op.TRAP and isinstance(s.sources[0], Buffer)]
        if not traps:
            return {}
        masks = {steps[at].sources[0] for at in traps}
        written = 1 + max(at for at, step in enumerate(steps) if step.target in masks)
        event = Var(self.locals.namer.new("masksWritten"), Scalar.EVENT)
        events: dict[int, list[Statement]] = {written: [Signal(event)]}
        events.setdefault(traps[0], []).append(Await(event))
        return events

    def _guarded(self) -> Iterator[tuple[Guard, Statement]]:
        events, sizes = self._events(), Counter(step.source for step in self.routine.steps if step.source)
        unquoted = {source for source, size in sizes.items() if size >= _WORTH_A_COMMENT and len(sizes) > 1}
        for now, step in enumerate(self.routine.steps):
            yield from (((), statement) for statement in events.get(now, ()))
            if step.source in unquoted and step.source.quote:
                unquoted.remove(step.source)
                yield step.guard, Comment(step.source.quote)
            if step.op is Op.TRAP:
                yield step.guard, self._trap(step)
            elif step.op is Op.CHOOSE:
                for guard, (side,) in executed(step):
                    copy = Step(
                        Move.COPY, step.target, (side,), guard, is_reduced=step.is_reduced, source=step.source
                    )
                    yield tuple(dict.fromkeys(guard)), self.compute(copy)
            else:
                yield from ((step.guard, statement) for statement in self.statements_of(step))

    def statements(self) -> Block:
        """Without barriers, and without the declarations of `locals`."""
        guarded = [
            (tuple((self.scalar(test), holds) for test, holds in guard), statement)
            for guard, statement in self._guarded()
        ]
        return nested(guarded)
