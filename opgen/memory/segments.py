"""A formula with a loop as pointwise segments between its reductions, and the buffers that join them."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum

from opgen.graphs import in_dependency_order
from opgen.ir.composite import Carried
from opgen.ir.instructions import Kind, Op
from opgen.ir.program import Form, Loaded, Program, Stored
from opgen.ir.values import Value, instruction, load
from opgen.passes.lowering.cuts import CutProgram, Fold, loads_in


class Phase(IntEnum):
    BEFORE = 0
    TURN = 1
    AFTER = 2


@dataclass(frozen=True)
class Segment:
    """The arguments that its program loads, and the results that it stores, are numbers of buffers."""

    phase: Phase
    program: Program


@dataclass(frozen=True)
class Transfer:
    """From one buffer to another: a reduction, or else a copy."""

    phase: Phase
    target: int
    source: int
    fold: Fold | None = None


@dataclass(frozen=True)
class Segments:
    inputs: Mapping[int, int]  # the buffer of each argument that is read
    steps: tuple[Segment | Transfer, ...]
    results: tuple[int, ...]
    buffers: int


@dataclass
class _Step:
    """Here a buffer goes by what it holds: a value, or the number of a state."""

    phase: Phase
    stores: dict[Hashable, Value] = field(default_factory=dict)
    reads: list[Hashable] = field(default_factory=list)
    target: Hashable = None  # of a transfer
    fold: Fold | None = None


def _can_hold(value: Value) -> bool:
    return value.kind is Kind.FLOAT and not value.uniform


class _Planner:
    def __init__(self, cut: CutProgram, results: int) -> None:
        self.cut, self.results = cut, [cut.value_of(at) for at in range(results)]
        marks = {each: at for at, each in enumerate(cut.cuts) if isinstance(each, Carried)}
        self.starts, self.ends = (
            {mark.number: cut.before(at) for mark, at in marks.items() if mark.ends_turn == wanted}
            for wanted in (False, True)
        )
        roots = [*self.starts.values(), *self.ends.values(), *self.results]
        self.order = in_dependency_order(roots, self._operands)
        self.phases: dict[Value, Phase] = {}
        for value in self.order:
            own = self._cut(value)
            below = max((self.phases[each] for each in self._operands(value)), default=Phase.BEFORE)
            self.phases[value] = Phase(1 + own.ends_turn) if isinstance(own, Carried) else below
        self.owners: dict[Value, _Step] = {}  # the segment that first computes each
        self.steps: list[_Step] = []

    def _cut(self, value: Value) -> Fold | Carried | None:
        at = self.cut.cut_of(value)
        return None if at is None else self.cut.cuts[at]

    def _operands(self, value: Value) -> Sequence[Value]:
        at = self.cut.cut_of(value)
        if at is not None and isinstance(self.cut.cuts[at], Fold):
            return [self.cut.before(at)]
        return () if value.uniform else value.operands

    def _buffer(self, value: Value) -> Hashable:
        """That holds it from now on."""
        own = self._cut(value)
        if value in self.owners:
            self.owners[value].stores[value] = value
        return own.number if isinstance(own, Carried) else value

    def _is_held(self, value: Value, step: _Step) -> bool:
        return value.op is Op.LOAD or self.owners.get(value, step) is not step

    def _segment(self, phase: Phase, values: Iterable[Value]) -> _Step:
        """It computes those that no earlier one has."""
        step = _Step(phase)
        roots = list(values)
        for value in in_dependency_order(
            roots, lambda v: () if v.uniform or self._is_held(v, step) else v.operands
        ):
            if self._is_held(value, step):
                step.reads.append(self._buffer(value))
            elif _can_hold(value) or (value in roots and value.kind is Kind.FLOAT):
                self.owners[value] = step
        self.steps.append(step)
        return step

    def _folds(self, phase: Phase) -> None:
        for value in self.order:
            if isinstance(fold := self._cut(value), Fold) and self.phases[value] is phase:
                (operand,) = self._operands(value)
                self._segment(phase, [operand])
                self.steps.append(_Step(phase, reads=[self._buffer(operand)], target=value, fold=fold))

    def plan(self) -> None:
        self._folds(Phase.BEFORE)
        in_turns = [value for value in self.order if self.phases[value] is Phase.TURN]
        invariants = [
            operand
            for value in in_turns
            for operand in value.operands
            if self.phases[operand] is Phase.BEFORE and _can_hold(operand) and operand.op is not Op.LOAD
        ]
        self._segment(Phase.BEFORE, [*self.starts.values(), *invariants]).stores |= self.starts.items()
        self._folds(Phase.TURN)
        last = self._segment(Phase.TURN, self.ends.values())
        for state, value in self.ends.items():
            is_read = state in last.reads
            last.stores[("next", state) if is_read else state] = value
            self.steps += [_Step(Phase.TURN, reads=[("next", state)], target=state)] * is_read
        self._folds(Phase.AFTER)
        self._segment(Phase.AFTER, self.results)
        self.steps.append(_Step(Phase.AFTER, reads=[*map(self._buffer, self.results)]))

    def numbered(self, inputs: Sequence[Value]) -> dict[Hashable, int]:
        """What a turn reads of earlier work, it reads in every turn."""
        turn_ends = max(at for at, step in enumerate(self.steps) if step.phase is Phase.TURN)
        born: dict[Hashable, int] = dict.fromkeys(inputs, -1)
        last: dict[Hashable, int] = {}
        for at, step in enumerate(self.steps):
            for held in (*step.stores, *[step.target] * (step.target is not None)):
                born.setdefault(held, at)
                last[held] = max(at, last.get(held, at))
            for held in step.reads:
                is_older = born[held] < 0 or self.steps[born[held]].phase is Phase.BEFORE
                last[held] = max(
                    at, turn_ends if is_older and step.phase is Phase.TURN else at, last.get(held, at)
                )
        busy_until: list[int] = []
        numbers = {}
        for held, at in born.items():
            numbers[held] = next((n for n, until in enumerate(busy_until) if until < at), len(busy_until))
            busy_until[numbers[held] : numbers[held] + 1] = [last.get(held, at)]
        return numbers

    def program(self, step: _Step, numbers: Mapping[Hashable, int]) -> Program:
        def is_leaf(value: Value) -> bool:
            return value.uniform or self._is_held(value, step)

        new: dict[Value, Value] = {}
        for value in in_dependency_order(step.stores.values(), lambda v: () if is_leaf(v) else v.operands):
            if self._is_held(value, step):
                new[value] = load(Loaded(numbers[self._buffer(value)], Form.FLOAT), Kind.FLOAT)
            else:
                operands = (new[operand] for operand in value.operands)
                new[value] = (
                    value
                    if value.uniform
                    else instruction(value.op, value.kind, *operands, detail=value.detail)
                )
        stores = (Stored(numbers[held], Form.FLOAT, (value,)) for held, value in step.stores.items())
        return replace(self.cut.program, stores=tuple(stores)).storing(new)


def segments_of(cut: CutProgram, results: int) -> Segments | None:
    """Of a program whose first results are the operator's. None unless its tensors are all floats."""
    planner = _Planner(cut, results)
    loads = loads_in(planner.order)
    if any(each.detail.form is not Form.FLOAT for each in loads) or any(
        s.form is not Form.FLOAT for s in cut.program.stores
    ):
        return None
    inputs = [value for value in loads if cut.cut_of(value) is None]
    planner.plan()
    numbers = planner.numbered(inputs)
    steps: list[Segment | Transfer] = []
    for step in planner.steps:
        if step.target is not None:
            steps.append(Transfer(step.phase, numbers[step.target], numbers[step.reads[0]], step.fold))
        elif step.stores:
            steps.append(Segment(step.phase, planner.program(step, numbers)))
    return Segments(
        {value.detail.argument: numbers[value] for value in sorted(inputs, key=lambda v: v.detail.argument)},
        tuple(steps),
        tuple(numbers[held] for held in planner.steps[-1].reads),
        1 + max(numbers.values()),
    )
