"""A program as variants without any branch, since a hardware loop may hold none.

Host-decided conditions that spare much work each get variants of their own, and the others become selects.
A variant also leaves out the rare paths, and says in which lanes it needed one. For such a tile, one general
variant then does all the work again.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import or_

from opgen.graphs import in_dependency_order
from opgen.ir.instructions import Kind, Op
from opgen.ir.sources import Labels, relabelled
from opgen.ir.values import Guard, Value, bits, constant, from_bits, instruction, where

_MOST_VARIANTS = 10
_LEAST_SAVING = 3
# The variants together may be this many times as long as the program, or as a short one.
_GROWTH, _SHORT_PROGRAM = 3, 30
# In basic instructions.
_COSTS = {Op.DIV: 4, Op.SQRT: 4, Op.EXP: 4, Op.LOG: 4, Op.CHOOSE: 2, Op.LOAD: 0, Op.BITCAST: 0}


@dataclass(frozen=True)
class Variant:
    conditions: Guard
    results: tuple[Value, ...]
    missed: Value | None  # the lanes that needed a rare path
    labels: Labels = field(default_factory=dict, compare=False)


def _lanes(roots: Sequence[Value]) -> list[Value]:
    order = in_dependency_order(roots, lambda value: () if value.uniform else value.operands)
    return [value for value in order if not value.uniform]


def _is_rare(value: Value) -> bool:
    return value.op is Op.CHOOSE and value.operands[0].op is Op.ANY and not value.uniform


def _with_operands(value: Value, operands: Sequence[Value]) -> Value:
    match value.op:
        case _ if tuple(operands) == value.operands:
            return value
        case Op.CHOOSE if operands[0].op is Op.ANY:
            return operands[1] if operands[0].uniform else instruction(Op.CHOOSE, value.kind, *operands)
        case Op.CHOOSE | Op.SELECT:
            return where(*operands)
        case Op.BITCAST:
            return bits(*operands) if value.kind is Kind.INT else from_bits(*operands)
        case Op.AND:
            return operands[0] & operands[1]
        case Op.OR:
            return operands[0] | operands[1]
    return instruction(value.op, value.kind, *operands, detail=value.detail)


def rewritten(roots: Sequence[Value], stand_in: Callable[[Value], Value | None]) -> dict[Value, Value]:
    """The new form of each value that is still reached, where some give way to a stand-in."""

    others: dict[Value, Value] = {}

    def reached(value: Value) -> Sequence[Value]:
        if (other := stand_in(value)) is None:
            return () if value.uniform else value.operands
        others[value] = other
        return (other,)

    new: dict[Value, Value] = {}
    for value in in_dependency_order(roots, reached):
        if value in others:
            new[value] = new[others[value]]
        elif value.uniform:
            new[value] = value
        else:
            new[value] = _with_operands(value, [new[operand] for operand in value.operands])
    return new


def _assuming(case: "_Case", condition: Value, holds: bool) -> "_Case":
    def stand_in(value: Value) -> Value | None:
        if value.op is Op.CHOOSE and value.operands[0] is condition:
            return value.operands[1 if holds else 2]
        return constant(holds, Kind.MASK) if value is condition else None

    new = rewritten(case.results, stand_in)
    results = tuple(new[result] for result in case.results)
    return _Case((*case.conditions, (condition, holds)), results, relabelled(case.labels, new))


def _needs_rare_path(choice: Value) -> Value:
    marks = choice.operands[0].operands[0]
    if marks.op is Op.SELECT and {side.constant for side in marks.operands[1:]} == {0.0, 1.0}:
        return marks.operands[0] if marks.operands[1].constant else ~marks.operands[0]
    return marks > 0


def usual_variant(conditions: Guard, results: Sequence[Value], labels: Labels) -> Variant:
    def operands(value: Value) -> Sequence[Value]:
        return () if value.uniform else value.operands[::2] if _is_rare(value) else value.operands

    tests = [_needs_rare_path(value) for value in in_dependency_order(results, operands) if _is_rare(value)]
    new = rewritten([*results, *tests], lambda value: value.operands[2] if _is_rare(value) else None)
    missed = reduce(or_, (new[test] for test in tests)) if tests else None
    return Variant(conditions, tuple(new[result] for result in results), missed, relabelled(labels, new))


def general_variant(results: Sequence[Value], labels: Labels) -> Variant:
    """It serves every lane of every call."""
    new = rewritten(results, lambda value: value.operands[1] if _is_rare(value) else None)
    return Variant((), tuple(new[result] for result in results), None, relabelled(labels, new))


@dataclass(frozen=True)
class _Case:
    conditions: Guard
    results: tuple[Value, ...]
    labels: Labels

    @cached_property
    def variant(self) -> Variant:
        return usual_variant(self.conditions, self.results, self.labels)

    @cached_property
    def steps(self) -> list[Value]:
        missed = self.variant.missed
        return _lanes([*self.variant.results, *([] if missed is None else [missed])])

    @cached_property
    def cost(self) -> int:
        return sum(_COSTS.get(step.op, 1) for step in self.steps)

    @cached_property
    def best_split(self) -> tuple[int, list["_Case"]]:
        """The most that a call can save by one more condition, and the two cases."""
        best: tuple[int, list[_Case]] = (0, [])
        for condition in dict.fromkeys(step.operands[0] for step in self.steps if step.op is Op.CHOOSE):
            sides = [_assuming(self, condition, holds) for holds in (True, False)]
            if (saving := 2 * self.cost - sum(side.cost for side in sides)) > best[0]:
                best = (saving, sides)
        return best


def usual_variants(results: Sequence[Value], labels: Labels) -> list[Variant]:
    """Exactly one of them has conditions that hold at a call."""
    cases = [_Case((), tuple(results), labels)]
    longest = _GROWTH * max(len(cases[0].steps), _SHORT_PROGRAM)
    while len(cases) < _MOST_VARIANTS:
        length = sum(len(case.steps) for case in cases)
        worthwhile = [
            at
            for at, case in enumerate(cases)
            if case.best_split[0] >= 2 * _LEAST_SAVING
            and length - len(case.steps) + sum(len(side.steps) for side in case.best_split[1]) <= longest
        ]
        if not worthwhile:
            break
        at = max(worthwhile, key=lambda at: cases[at].best_split[0])
        cases[at : at + 1] = cases[at].best_split[1]
    return [case.variant for case in cases]
