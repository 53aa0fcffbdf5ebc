"""Where in a formula a value comes from."""

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

from opgen.ir.values import Value
from opgen.spec.source import Span

_LONGEST_QUOTE = 60


@dataclass(eq=False)
class Source:
    """The expression that first gave a node. What a library function makes has the source of its call."""

    expression: ast.expr
    locate: Callable[[ast.expr], Span]  # which is slow, and seldom needed
    variable: str = ""  # the first that it is assigned to

    @cached_property
    def span(self) -> Span:
        return self.locate(self.expression)

    @property
    def quote(self) -> str:
        """The expression, or "" if it is long."""
        node = self.expression
        is_short = (
            node.lineno == node.end_lineno and (node.end_col_offset or 0) - node.col_offset <= _LONGEST_QUOTE
        )
        return ast.unparse(node) if is_short else ""


@dataclass(frozen=True)
class Label:
    """An instruction's source. The one that ends the work of an assignment has the variable's name."""

    source: Source
    variable: str = ""


Labels = Mapping[Value, Label]


def relabelled(labels: Labels, new: Mapping[Value, Value]) -> Labels:
    """For the new form of each value. Where two become one, a variable's name stays."""
    in_order = sorted(labels.items(), key=lambda item: bool(item[1].variable))
    return {new[value]: label for value, label in in_order if value in new}
