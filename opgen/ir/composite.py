"""An operator that the host runs in steps: one over lists of tensors, or with a loop that the call counts.

Each step runs a part, which is an ordinary operator over single tensors.
"""

from __future__ import annotations

import ast
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from opgen.dtypes import Dtype

if TYPE_CHECKING:
    from opgen.ir.operator import Operator

Place = tuple[int, int, int | None, int | None]  # of a statement or an expression in the formula


def place_of(node: ast.expr | ast.stmt) -> Place:
    return node.lineno, node.col_offset, node.end_lineno, node.end_col_offset


@dataclass(frozen=True, eq=False)
class Variable:
    """What passes between steps. The first are the arguments."""

    number: int
    name: str
    dtypes: tuple[Dtype, ...] = ()  # of a tensor or a list
    is_list: bool = False
    is_writable: bool = False
    is_optional: bool = False


@dataclass(frozen=True, eq=False)
class Run:
    """A part, once. One with no results only makes checks."""

    part: Operator
    inputs: tuple[Variable, ...]  # by the part's arguments. For a list, an int[] has just its length.
    outputs: tuple[Variable, ...]


@dataclass(frozen=True, eq=False)
class ForEach(Run):
    """A part, for each item of the lists among its inputs. Its outputs are lists."""

    is_strict: bool  # the lists must be equally long; otherwise the shortest decides


@dataclass(frozen=True, eq=False)
class Repeat(Run):
    """A part, for so many turns. Its results are its inputs in the next turn."""

    carried: tuple[int, ...]  # for each result, the argument that it becomes
    count: Run  # each branch of its part has the number of turns for a result


@dataclass(frozen=True, eq=False)
class Stack:
    items: Variable
    output: Variable
    broadcasts: bool  # as the terms of a sum do


@dataclass(frozen=True)
class Carried:
    """The detail of a CAST at which a loop's state is stored."""

    number: int
    ends_turn: bool


Step = Run | Stack


@dataclass(frozen=True, eq=False)
class Composite:
    variables: tuple[Variable, ...]
    steps: tuple[Step, ...]
    results: tuple[Variable, ...]
    # Where values are stored, and so rounded: these expressions, these names before a statement, and these
    # at the end of each turn of a loop.
    stored_items: frozenset[Place]
    stored_names: Mapping[Place, tuple[str, ...]]
    stored_by_turns: Mapping[Place, tuple[str, ...]]
    # The whole formula, with one turn of its only loop between `Carried` marks, for a kernel of its own.
    # Its results end with the state after the turn.
    one_turn: Operator | None = None

    @property
    def parts(self) -> list[Operator]:
        """Those that have kernels."""
        return [step.part for step in self.steps if isinstance(step, Run) and step.part.result_count]

    @property
    def has_gradient(self) -> bool:
        return any(part.backward for part in self.parts)
