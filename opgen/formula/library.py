"""The table of functions, read from the .formulas files."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass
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
    "view": "reshape",
    "reshape_as": "view_as",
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
    "contiguous": "clone",
    **{f"arc{name}": f"a{name}" for name in "sin cos tan tan2 sinh cosh tanh".split()},
}

# PyTorch functions that no tiling policy can schedule, each with the reason and the nearest form that works.
_REFUSALS = {
    "cumsum cumprod cummax cummin logcumsumexp": (
        "each element needs those before it",
        "for short rows, sum(tril(x.unsqueeze(-2).expand(*x.shape, x.size(-1))), -1) is a cumsum",
    ),
    "matmul mm bmm mv dot linear einsum addmm conv1d conv2d": (
        "it is work for the cube cores",
        "pass its result as an argument; a small product is sum(a.unsqueeze(-1) * b, -2)",
    ),
    "sort argsort topk median kthvalue quantile mode": (
        "it has to sort",
        "amax, amin, argmax and argmin give the first and the last",
    ),
    "nonzero unique masked_select argwhere bincount repeat_interleave": (
        "its shape can depend on a tensor's values",
        "keep the shape, with where(mask, x, 0); repeat with stack((x, x), -1).flatten(-2)",
    ),
    "gather index_select take take_along_dim": (
        "only whole rows can be looked up",
        "write table[idx], or sum(where(arange(n) == idx.unsqueeze(-1), x, 0), -1)",
    ),
    "scatter scatter_add index_add index_put index_copy": (
        "where it writes depends on a tensor's values",
        "write where(arange(n) == idx.unsqueeze(-1), value, x)",
    ),
    "flip roll repeat tile pad": ("it is not a view", "join slices with cat, or broadcast with expand"),
    "item tolist": ("the host never reads a tensor's values", "use the 0-dim tensor itself"),
}
UNSCHEDULABLE = {name: refusal for names, refusal in _REFUSALS.items() for name in names.split()}


@dataclass(frozen=True, eq=False)
class Function:
    """A function of the library, or a helper that a formula defines."""

    definition: ast.FunctionDef
    scope: Mapping[str, object] | None = None  # a helper's enclosing names; the library has none
    floating: bool = False
    predicate: bool = False
    reduction: bool = False
    positional: bool = False  # a reduction that gives a position
    takes: frozenset[Dtype] = frozenset(Dtype)
    gradients: Mapping[str, ast.expr] | None = None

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


def _function(definition: ast.FunctionDef) -> Function:
    flags = {d.id for d in definition.decorator_list if isinstance(d, ast.Name)}
    calls = {ast.unparse(d.func): d for d in definition.decorator_list if isinstance(d, ast.Call)}
    kinds = [ast.literal_eval(kind) for kind in calls["takes"].args] if "takes" in calls else KINDS
    return Function(
        definition,
        floating="floating" in flags,
        predicate="predicate" in flags,
        reduction="reduction" in flags,
        positional="positional" in flags,
        takes=frozenset().union(*(KINDS[kind] for kind in kinds)),
        gradients={str(k.arg): k.value for k in calls["gradient"].keywords} if "gradient" in calls else None,
    )


@cache
def library() -> dict[str, Function]:
    trees = (ast.parse(path.read_bytes()) for path in sorted(Path(__file__).parent.glob("*.formulas")))
    return {d.name: _function(d) for tree in trees for d in tree.body if isinstance(d, ast.FunctionDef)}


def public_names() -> list[str]:
    return [name for name in (*library(), *ALIASES) if not name.startswith("_")]
