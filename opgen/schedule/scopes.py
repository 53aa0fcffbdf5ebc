"""Gathering a function's variables and a file's definitions, and arranging statements in blocks."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, takewhile
from typing import TypeVar

from opgen.ir.check.kernel import check_function
from opgen.ir.expressions import Expr, Struct, Var, aliases_of, negated, variables
from opgen.ir.kernel import Assign, Block, Comment, Function, If, KernelClass, Let, QueueOp, Statement, walk
from opgen.schedule.names import Namer

Conditions = tuple[tuple[Expr, bool], ...]
_Named = TypeVar("_Named", Function, KernelClass)


class Locals:
    """Variables are made where they are first wanted, and declared once the statements are known."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.namer = Namer(taken)
        self._known: dict[Hashable, Var] = {}
        self._at_top: list[Let] = []
        self._at_first_use: dict[Var, Let] = {}

    def find(self, key: Hashable) -> Var | None:
        return self._known.get(key)

    def add(self, key: Hashable, let: Let, at_first_use: bool = False) -> Var:
        self._known[key] = let.var
        if at_first_use:
            self._at_first_use[let.var] = let
        else:
            self._at_top.append(let)
        return let.var

    def named(
        self,
        key: Hashable,
        name: str,
        value: Expr,
        aliases: Iterable[Hashable] | None = None,
        at_first_use: bool = False,
    ) -> Var:
        if key in self._known:
            return self._known[key]
        var = Var(
            self.namer.new(name), value.type, aliases_of(value) if aliases is None else frozenset(aliases)
        )
        return self.add(key, Let(var, value), at_first_use)

    def declared(self, body: Iterable[Statement]) -> Block:
        rest = self._declared_late(body, set()) if self._at_first_use else body
        return (*self._at_top, *[Comment()] * (len(self._at_top) > 2), *rest)

    def _declared_late(self, body: Iterable[Statement], visible: set[Var]) -> Iterator[Statement]:
        for statement in body:
            for var in statement.uses:
                if isinstance(var, Var) and var in self._at_first_use and var not in visible:
                    visible.add(var)
                    yield self._at_first_use[var]
            if isinstance(statement, If):
                arms = (
                    (test, tuple(self._declared_late(block, set(visible)))) for test, block in statement.arms
                )
                statement = replace(statement, arms=tuple(arms))
            yield statement


class Definitions:
    """In order. Those that differ in name alone are one."""

    def __init__(self) -> None:
        self.items: list[Function | KernelClass] = []
        self._names: dict[Function | KernelClass, str] = {}
        self._structs: dict[tuple[str, tuple[Var, ...]], Struct] = {}
        self._namer = Namer(["Compute", "Launch", "Plan", "Prepare", "Run", "Tile"])

    def struct(self, prefix: str, kind: str, fields: tuple[Var, ...]) -> Struct:
        """For the tiling data. The first with such fields gives it its name."""
        if (kind, fields) not in self._structs:
            self._structs[kind, fields] = Struct(self._namer.new(prefix + kind), fields)
        return self._structs[kind, fields]

    def add(self, definition: _Named) -> str:
        """Returns the name that it goes by."""
        name = self._names.setdefault(unnamed := replace(definition, name=""), "")
        if not name:
            if isinstance(definition, Function):
                check_function(definition)
            name = self._names[unnamed] = self._namer.new(definition.name)
            self.items.append(replace(definition, name=name))
        return name


def nested(guarded: Sequence[tuple[Conditions, Statement]]) -> Block:
    """Each statement inside the `if` blocks that its conditions call for."""
    block: list[Statement] = []
    for outermost, group in groupby(guarded, lambda item: item[0][:1]):
        if not outermost:
            block += [statement for _, statement in group]
            continue
        ((condition, holds),) = outermost
        test = condition if holds else negated(condition)
        body = nested([(conditions[1:], statement) for conditions, statement in group])
        match block[-1:]:
            case [If([(Expr() as earlier, other)])] if earlier == negated(test):
                block[-1] = If(((test, body), (None, other)) if holds else ((earlier, other), (None, body)))
            case _:
                block.append(If(((test, body),)))
    return tuple(block)


def chosen(arms: Sequence[tuple[Expr | None, Block]], is_static: bool = False) -> Block:
    """One of them always runs, so the last needs no test."""
    *tested, (_, last) = arms
    if len(tested) == 1 and (test := tested[0][0]) and not tested[0][1]:
        tested, last = [(negated(test), last)], ()
    return (If((*tested, *[(None, last)] * bool(last)), is_static),) if tested else last


def used_in(block: Block) -> set[Var]:
    return {var for statement in walk(block) for use in statement.uses for var in variables(use)}


def declared_at_first_write(wanted: Sequence[Var], body: Block) -> Block:
    """Those that are first written inside a branch are declared before all."""
    unseen, early, rest = set(wanted), list[Statement](), list[Statement]()
    for statement in body:
        if isinstance(statement, Assign) and statement.var in unseen:
            statement = Let(statement.var, statement.value)
        elif isinstance(statement, QueueOp) and statement.tensor in unseen:
            statement = replace(statement, is_declared=False)
        unseen -= {statement.declares}
        inside = unseen & used_in((statement,))
        early += [Let(var) for var in wanted if var in inside]
        unseen -= inside
        rest.append(statement)
    return (*early, *rest)


def factored(arms: Sequence[tuple[Expr | None, Block]]) -> Block:
    """A choice by the compiler. What all arms begin or end with stands outside it."""

    def common(blocks: Iterable[Iterable[Statement]]) -> Block:
        alike = takewhile(lambda same: all(other == same[0] for other in same), zip(*blocks, strict=False))
        return tuple(same[0] for same in alike)

    if not arms[1:]:
        return arms[0][1]
    head = common(block for _, block in arms)
    blocks = [block[len(head) :] for _, block in arms]
    inner = {statement.declares for block in blocks for statement in block}
    tail = tuple(takewhile(lambda last: inner.isdisjoint(used_in((last,))), common(map(reversed, blocks))))[
        ::-1
    ]
    middles = [(test, block[: len(block) - len(tail)]) for (test, _), block in zip(arms, blocks, strict=True)]
    return (*head, *chosen(middles, is_static=True), *tail)
