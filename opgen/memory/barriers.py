"""Barriers between the vector instructions that share bytes, one of them writing.

Queues order the copies with the vector unit. A helper that uses the scalar unit waits for what it reads.
"""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import NamedTuple

from opgen.ir.expressions import Expr, Not, aliases_of
from opgen.ir.instructions import ON_SCALAR_UNIT, Op
from opgen.ir.kernel import Barrier, Block, Call, Comment, Compute, If, Let, QueueOp, Return, Statement

# The scalar unit waits for these, and so for all before them.
_AWAITED = (Op.ANY, *ON_SCALAR_UNIT)
_Path = frozenset[tuple[Expr, bool]]


class _Access(NamedTuple):
    """One that may still be running, if the tile has taken this path."""

    alias: Hashable
    writes: bool
    path: _Path = frozenset()


_Running = frozenset[_Access]


def _accesses(statement: Statement) -> _Running:
    if isinstance(statement, Compute):
        reads = aliases_of(*statement.operands)
        writes = aliases_of(statement.target, *filter(None, [statement.scratch]))
    elif isinstance(statement, Call):
        reads, writes = statement.reads, statement.writes
    else:
        return frozenset()
    return frozenset(_Access(alias, alias in writes) for alias in reads | writes)


def _must_wait(own: _Running, running: _Running, path: _Path) -> bool:
    writes = {access.alias: access.writes for access in own}
    return any(
        earlier.alias in writes
        and (earlier.writes or writes[earlier.alias])
        and not any((condition, not holds) in path for condition, holds in earlier.path)
        for earlier in running
    )


def _arms(choice: If) -> Iterator[tuple[_Path, Block]]:
    """With an empty one at the end if none need run."""
    failed: _Path = frozenset()
    for test, block in choice.arms:
        if test is None:
            yield failed, block
            return
        condition, holds = (test.operand, False) if isinstance(test, Not) else (test, True)
        yield failed | {(condition, holds)}, block
        failed |= {(condition, not holds)}
    yield failed, ()


def _branched(choice: If, running: _Running, path: _Path) -> tuple[If, _Running]:
    arms = [(own, *_ordered(block, running, path | own)) for own, block in _arms(choice)]
    going_on = [(own, after) for own, block, after in arms if block[-1:] != (Return(),)]
    always = running.intersection(*(after for _, after in going_on))
    sometimes = (a._replace(path=a.path | own) for own, after in going_on for a in after - always)
    ordered = ((test, block) for (test, _), (_, block, _) in zip(choice.arms, arms, strict=False))
    return replace(choice, arms=tuple(ordered)), always.union(sometimes)


def _ordered(block: Block, running: _Running, path: _Path) -> tuple[Block, _Running]:
    ordered: list[Statement] = []
    for statement in block:
        if isinstance(statement, If):
            statement, running = _branched(statement, running, path)
        elif isinstance(statement, QueueOp):
            running = frozenset(a for a in running if a.alias not in statement.tensor.aliases)
        elif own := _accesses(statement):
            if _must_wait(own, running, path):
                at = len(ordered)
                while at and isinstance(ordered[at - 1], Let | Comment) and ordered[at - 1] != Comment():
                    at -= 1  # they belong to the statement
                ordered.insert(at, Barrier())
                running = frozenset()
            is_awaited = isinstance(statement, Compute) and statement.op in _AWAITED
            running = frozenset() if is_awaited else running | own
        ordered.append(statement)
    return tuple(ordered), running


def with_barriers(block: Block, repeats: bool = False) -> Block:
    """If it `repeats`, it follows itself. Otherwise nothing is running when it begins."""
    ordered, running = _ordered(block, frozenset(), frozenset())
    if not repeats or not running:
        return ordered
    # The next tile may take another path.
    return _ordered(block, frozenset(_Access(a.alias, a.writes) for a in running), frozenset())[0]
