"""A formula with a counted loop as one graph, from which a kernel that keeps the state in UB is made."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, field

from opgen.frontend.composite.syntax import parsed
from opgen.frontend.dimensions import fitting_arguments
from opgen.frontend.objects import Builtin, Scope, as_number, as_tensor
from opgen.frontend.paths import Path, explore, main_tensors
from opgen.frontend.syntax import Formula
from opgen.ir import graph
from opgen.ir.composite import Carried
from opgen.ir.graph import Node, Role
from opgen.ir.operator import Operator
from opgen.ir.slots import Slots
from opgen.spec.model import Spec
from opgen.spec.source import Problem

_MARK = "carried__"


@dataclass
class _MarkingPath(Path):
    ends: list[Node] = field(default_factory=list)

    def _mark(self, value: object, number: object, ends_turn: object) -> Node:
        node = as_tensor(value)
        carried = Carried(int(as_number(number).detail), bool(as_number(ends_turn).detail))
        marked = graph.node(Role.CAST, carried, [node], node.dtype)
        self.context.slots.shape(node.tensors)  # the host compares the two
        self.ends += [marked] * carried.ends_turn
        return marked

    def arguments(self) -> Scope:
        return {**super().arguments(), _MARK: Builtin(self._mark)}


def one_turn(spec: Spec, formula: Formula, loop: ast.For, carried: Sequence[str]) -> Operator | None:
    """None if the loop has no state."""

    def marks(ends_turn: bool) -> list[ast.stmt]:
        return [
            parsed(f"{name} = {_MARK}({name}, {at}, {ends_turn})", loop) for at, name in enumerate(carried)
        ]

    at = formula.body.index(loop)
    body = [*formula.body[:at], *marks(False), *loop.body, *marks(True), *formula.body[at + 1 :]]

    def read(plain: Path) -> tuple[Node, ...]:
        path = _MarkingPath(plain.spec, plain.context, plain.problems, plain.steps)
        return *path.results(Formula(formula.text, body)), *path.ends

    slots, problems = Slots(fitting_arguments(spec)), list[Problem]()
    branches = tuple(branch for branch, _ in explore(spec, frozenset(spec.dtypes), slots, problems, read))
    if problems or not carried:
        return None
    return Operator(spec.name, spec, spec.schema.arguments, main_tensors(spec), branches, None, slots, True)
