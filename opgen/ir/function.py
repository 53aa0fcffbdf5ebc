"""What a node of the graph applies."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from opgen.dtypes import COMPUTED, Dtype


@dataclass(frozen=True, eq=False)
class Function:
    """A function of the library, or a helper that a formula defines."""

    definition: ast.FunctionDef
    scope: Mapping[str, object] | None = None  # a helper's enclosing names; the library has none
    default_values: Mapping[ast.expr, object] = field(default_factory=dict)  # a helper's
    takes_numpy_names: bool = False
    floating: bool = False
    predicate: bool = False
    has_derivative: bool = True
    reduction: bool = False
    scan: bool = False  # a reduction that keeps its result at every element on the way
    picks: bool = False  # a reduction that takes one element, by an index of its result's shape
    positional: bool = False  # a reduction that gives a position
    takes: frozenset[Dtype] = frozenset(COMPUTED)
    gradients: Mapping[str, ast.expr] | None = None
    checked_by: str = ""  # a function of the same arguments that raises where PyTorch does

    @property
    def name(self) -> str:
        return self.definition.name

    @cached_property
    def is_primitive(self) -> bool:
        match self.definition.body:
            case [ast.Expr(ast.Constant(value))]:
                return value is Ellipsis and self.scope is None
        return False

    @cached_property
    def parameters(self) -> list[str]:
        return [p.arg for p in (*self.definition.args.args, *self.definition.args.kwonlyargs)]

    @cached_property
    def defaults(self) -> dict[str, ast.expr]:
        declared = self.definition.args
        undefaulted = [None] * (len(declared.args) - len(declared.defaults))
        defaults = zip(
            self.parameters, [*undefaulted, *declared.defaults, *declared.kw_defaults], strict=True
        )
        return {name: default for name, default in defaults if default}
