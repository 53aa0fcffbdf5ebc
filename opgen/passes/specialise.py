"""A program for known dtypes: without the branches and roundings that other dtypes take.

The dtypes are a guess at a usual call. What follows from them is kept as conditions, which the host tests.
"""

from dataclasses import replace
from typing import NamedTuple

from opgen.graphs import in_dependency_order
from opgen.ir.graph import Query
from opgen.ir.instructions import Kind, Op
from opgen.ir.program import Check, Form, Program
from opgen.ir.values import Guard, Value, constant
from opgen.passes.if_conversion import rewritten
from opgen.passes.lowering.lanes import host_number
from opgen.passes.signatures import Signature

# Each rounds a float16 result just as it would after computing in float32.
EXACT_IN_HALVES = frozenset([Op.ADD, Op.SUB, Op.MUL, Op.MAX, Op.MIN, Op.ABS])


class Specialised(NamedTuple):
    conditions: Guard
    program: Program


def _outcome(condition: Value, signature: Signature) -> bool | None:
    if condition.op is Op.PARAMETER:
        return signature.outcome(condition.detail.node)
    if condition.op not in (Op.NOT, Op.AND, Op.OR):
        return None
    outcomes = [_outcome(operand, signature) for operand in condition.operands]
    if condition.op is Op.NOT:
        return None if outcomes[0] is None else not outcomes[0]
    decisive = condition.op is Op.OR
    return decisive if decisive in outcomes else None if None in outcomes else not decisive


def _narrows(value: Value) -> Value:
    """Whether a NARROW changes anything."""
    return host_number(Query("narrows", dtypes=value.operands[1].detail.node.detail.dtypes), Kind.MASK)


def _is_condition(value: Value) -> bool:
    return value.uniform and value.kind is Kind.MASK and value.op is not Op.CONSTANT


class Specialiser:
    """For one program, and many signatures."""

    def __init__(self, program: Program) -> None:
        self._program = program
        values = in_dependency_order(program.roots, lambda value: () if value.uniform else value.operands)
        guards = [check.guard for check in program.checks]
        guards += [((store.condition, True),) for store in program.stores if store.condition is not None]
        conditions = [
            *filter(_is_condition, values),
            *(_narrows(value) for value in values if value.op is Op.NARROW and not value.uniform),
            *(condition for guard in guards for condition, _ in guard),
        ]
        self._conditions = list(dict.fromkeys(conditions))
        self._known: dict[tuple[object, ...], Specialised] = {}

    def __call__(self, signature: Signature, in_floats: tuple[bool, ...]) -> Specialised:
        """`in_floats` is by result: a program for mixed dtypes stores each in two forms."""
        outcomes = tuple(_outcome(condition, signature) for condition in self._conditions)
        if (outcomes, in_floats) not in self._known:
            stores = (s for s in self._program.stores if (s.form is Form.FLOAT) == in_floats[s.result])
            decided = {
                c: holds for c, holds in zip(self._conditions, outcomes, strict=True) if holds is not None
            }
            self._known[outcomes, in_floats] = _assuming(
                replace(self._program, stores=tuple(stores)), decided
            )
        return self._known[outcomes, in_floats]


def _assuming(program: Program, decided: dict[Value, bool]) -> Specialised:
    relied_on: dict[Value, bool] = {}

    def holds(condition: Value) -> bool:
        return relied_on.setdefault(condition, decided[condition])

    def stand_in(value: Value) -> Value | None:
        if value.uniform:
            return constant(holds(value), Kind.MASK) if value in decided else None
        if value.op is Op.CHOOSE and value.operands[0] in decided:
            return value.operands[1 if holds(value.operands[0]) else 2]
        is_idle = (
            value.op is Op.NARROW and decided.get(_narrows(value)) is False and not holds(_narrows(value))
        )
        return value.operands[0] if is_idle else None

    def open_checks(check: Check) -> list[Check]:
        if any(condition in decided and holds(condition) != wanted for condition, wanted in check.guard):
            return []
        conditions = tuple(pair for pair in check.guard if pair[0] not in decided)
        return [replace(check, conditions=conditions, stored=None)]

    if not decided:
        return Specialised((), program)
    stores = (
        replace(s, condition=None) if s.condition in decided and holds(s.condition) else s
        for s in program.stores
        if s.condition not in decided or holds(s.condition)
    )
    checks = (each for check in program.checks for each in open_checks(check))
    program = replace(program, stores=tuple(stores), checks=tuple(checks))
    program = program.storing(rewritten(program.roots, stand_in))
    return Specialised(tuple(relied_on.items()), program)


def as_one_instruction(program: Program) -> Specialised | None:
    """Under conditions such as add's `alpha == 1`, or under none. Then float16 needs no casts."""
    if program.checks or [store.form for store in program.stores] != [Form.FLOAT]:
        return None
    pending: list[tuple[Guard, Value]] = [((), program.planes[0])]
    for guard, value in pending:
        if value.op in EXACT_IN_HALVES and all(operand.op is Op.LOAD for operand in value.operands):
            return Specialised(guard, program.storing({program.planes[0]: value}) if guard else program)
        if value.op is Op.CHOOSE and value.operands[0].uniform and not guard:
            condition, *sides = value.operands
            pending += [
                (((condition, holds),), side) for holds, side in zip((True, False), sides, strict=True)
            ]
    return None
