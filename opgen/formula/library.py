"""The table of functions, read from the .formulas files."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from opgen.dtypes import BOOLS, FLOATS, INTEGERS, Dtype

KINDS = {"bool": BOOLS, "integer": INTEGERS, "float": FLOATS}

ALIASES = {
    "absolute": "abs",
    "negative": "neg",
    "subtract": "sub",
    "multiply": "mul",
    "divide": "div",
    "true_divide": "div",
    "clip": "clamp",
    "broadcast_to": "expand",
    "concat": "cat",
    "concatenate": "cat",
    "fix": "trunc",
    "sgn": "sign",
    "not_equal": "ne",
    "less": "lt",
    "less_equal": "le",
    "greater": "gt",
    "greater_equal": "ge",
    "expit": "sigmoid",
    "gammaln": "lgamma",
    "psi": "digamma",
    **{f"arc{name}": f"a{name}" for name in "sin cos tan tan2 sinh cosh tanh".split()},
}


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
    positional: bool = False  # a reduction that gives a position
    takes: frozenset[Dtype] = frozenset(Dtype)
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


def _function(definition: ast.FunctionDef) -> Function:
    flags = {d.id for d in definition.decorator_list if isinstance(d, ast.Name)}
    calls = {ast.unparse(d.func): d for d in definition.decorator_list if isinstance(d, ast.Call)}
    kinds = [ast.literal_eval(kind) for kind in calls["takes"].args] if "takes" in calls else KINDS
    return Function(
        definition,
        takes_numpy_names=True,
        floating="floating" in flags,
        predicate="predicate" in flags,
        has_derivative="no_derivative" not in flags,
        reduction="reduction" in flags,
        positional="positional" in flags,
        takes=frozenset().union(*(KINDS[kind] for kind in kinds)),
        gradients={str(k.arg): k.value for k in calls["gradient"].keywords} if "gradient" in calls else None,
        checked_by=ast.unparse(calls["checked"].args[0]) if "checked" in calls else "",
    )


@cache
def library() -> dict[str, Function]:
    trees = (ast.parse(path.read_bytes()) for path in sorted(Path(__file__).parent.glob("*.formulas")))
    return {d.name: _function(d) for tree in trees for d in tree.body if isinstance(d, ast.FunctionDef)}


def public_names() -> list[str]:
    return [name for name in (*library(), *ALIASES) if not name.startswith("_")]
