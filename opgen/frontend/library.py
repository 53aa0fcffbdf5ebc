"""The table of functions, read from the .formulas files."""

import ast
from functools import cache
from pathlib import Path

from opgen.dtypes import BOOLS, FLOATS, INTEGERS
from opgen.ir.function import Function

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
    "moveaxis": "movedim",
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
        reduction="reduction" in flags or "scan" in flags,
        picks="picks" in flags,
        scan="scan" in flags,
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
