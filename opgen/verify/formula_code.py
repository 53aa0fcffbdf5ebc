"""A formula's text, compiled and run by Python. It has already passed the generator's allow-list."""

import ast
import contextlib
import functools
import sys
import warnings
from collections.abc import Callable, Mapping
from types import CodeType
from typing import Any

from opgen.runtime.bare_names import bare_function, callee, formula_globals, names_used
from opgen.verify.open_behaviour import needs_settling, settled
from opgen.verify.random_numbers import RANDOM_FUNCTIONS, drawing

_FRAMES_TO_COMPILE = 10_000  # the deepest formula takes more than Python's usual limit


def _taken_apart(tree: ast.AST) -> set[ast.AST]:
    """The expressions that are used as a pair of values and indices."""
    found: set[ast.AST] = set()
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(value, "values" | "indices") | ast.Subscript(value, ast.Constant(0 | 1)):
                found.add(value)
            case ast.Assign([ast.Tuple() | ast.List()], value):
                found.add(value)
    return found


def _as_function(text: str, parameters: tuple[str, ...]) -> ast.Module:
    tree = ast.parse(text.lstrip())
    pairs = _taken_apart(tree)
    for node in list(ast.walk(tree)):
        match node:
            case ast.Call(ast.Name(name)):
                lookup = f"_callee(lambda: {name}, {name!r}, {node in pairs})"
                node.func = ast.parse(lookup, mode="eval").body
            case ast.arg():  # Python would evaluate annotations, which the generator does not read
                node.annotation = None
            case ast.FunctionDef():
                node.returns = None
    if isinstance(last := tree.body[-1], ast.Expr):
        tree.body[-1] = ast.copy_location(ast.Return(last.value), last)
    module = ast.parse(f"def _formula({', '.join(parameters)}): pass")
    assert isinstance(module.body[0], ast.FunctionDef)
    module.body[0].body = tree.body
    return module


@functools.lru_cache(maxsize=1024)
def _compiled(text: str, parameters: tuple[str, ...]) -> tuple[CodeType, dict[str, Any], bool, bool]:
    """The code that defines `_formula`, its global names, and whether it needs settling and may be random."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + _FRAMES_TO_COMPILE)
    try:
        module = _as_function(text, parameters)
        code = compile(module, "<formula>", "exec")
    finally:
        sys.setrecursionlimit(limit)
    return (
        code,
        formula_globals(code),
        needs_settling(module),
        not RANDOM_FUNCTIONS.isdisjoint(names_used(code)),
    )


def run_text(text: str, scope: Mapping[str, Any], **functions: Callable[..., Any]) -> Any:
    """`functions` are further bare names."""

    def called(look_up: Callable[[], Any], name: str, is_taken_apart: bool) -> Any:
        return callee(look_up, name, functions.get(name) or bare_function(name, is_taken_apart))

    with warnings.catch_warnings(action="ignore"):  # PyTorch warns of calls that are tested on purpose
        code, names, is_open, is_random = _compiled(text, tuple(scope))
        namespace = {**names, **functions, "_callee": called}
        exec(code, namespace)
        nothing = contextlib.nullcontext()
        with settled() if is_open else nothing, drawing() if is_random else nothing:
            return namespace["_formula"](*scope.values())
