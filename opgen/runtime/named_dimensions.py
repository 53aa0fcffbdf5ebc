"""Matching tensors' shapes against the patterns of `shapes`."""

from __future__ import annotations

import ast
import functools
from collections.abc import Collection, Mapping
from types import CodeType
from typing import Any

from .bare_names import formula_globals

Pattern = tuple[str, ...]
ANY = "..."


class ShapeMismatch(ValueError):
    """A tensor lacks the shape that the spec gives it."""


@functools.lru_cache(maxsize=1024)
def _compiled(item: str) -> tuple[CodeType, dict[str, Any]]:
    tree = ast.parse(f"[{item}\n]", mode="eval")
    for node in list(ast.walk(tree)):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            node.func = ast.parse(f"_callee(lambda: {node.func.id}, {node.func.id!r})", mode="eval").body
    code = compile(tree, "<shape>", "eval")
    return code, formula_globals(code)


def evaluate_sizes(item: str, scope: Mapping[str, Any]) -> tuple[int, ...]:
    """An item of `shape` or `shapes`. A list stands for its items, and None for nothing."""
    code, names = _compiled(item)
    return tuple(
        size
        for value in eval(code, {**names, **scope})
        if value is not None
        for size in (value if isinstance(value, (tuple, list)) else (value,))
    )


@functools.lru_cache(maxsize=256)
def names_in(item: str) -> tuple[str, ...]:
    nodes = list(ast.walk(ast.parse(f"[{item}\n]")))
    others = [n.func for n in nodes if isinstance(n, ast.Call)]
    others += [n.value for n in nodes if isinstance(n, ast.Attribute)]
    return tuple(dict.fromkeys(n.id for n in nodes if isinstance(n, ast.Name) and n not in others))


def _unknowns(item: str, known: Collection[str]) -> list[str]:
    return [name for name in names_in(item) if name not in known]


def split_shape(
    pattern: Pattern, shape: tuple[int, ...], scope: dict[str, Any]
) -> list[tuple[str, tuple[int, ...]]]:
    """Each item with the sizes that it stands for."""
    widths = [
        0 if item == ANY else 1 if _unknowns(item, scope) else len(evaluate_sizes(item, scope))
        for item in pattern
    ]
    spare = len(shape) - sum(widths)
    if spare < 0 or (spare and ANY not in pattern):
        raise ShapeMismatch(f"{list(shape)} has not the rank of {list(pattern)}")
    parts = []
    for item, width in zip(pattern, widths):
        taken = spare if item == ANY else width
        parts.append((item, shape[:taken]))
        shape = shape[taken:]
    return parts


def _solve_linear(item: str, name: str, size: int, scope: dict[str, Any]) -> int:
    if item == name:
        return size
    least, following = (evaluate_sizes(item, scope | {name: value})[0] for value in (0, 1))
    return (size - least) // max(following - least, 1)


def solve(item: str, name: str, size: int, scope: dict[str, Any]) -> int:
    """A value of a name at which an item has a size, or else first exceeds it."""

    def size_at(value: int) -> int:
        return evaluate_sizes(item, scope | {name: value})[0]

    if_linear = _solve_linear(item, name, size, scope)
    if item == name or (if_linear >= 0 and size_at(if_linear) == size):
        return if_linear
    low, high = 0, 64 * size + 64
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if size_at(middle) < size else (low, middle)
    return low


def named_dimensions(
    patterns: Mapping[str, Pattern],
    shapes: Mapping[str, tuple[int, ...]],
    arguments: dict[str, Any],
    is_checked: bool = True,
) -> dict[str, int]:
    """Unless it is checked, it compares no size, and so puts no guard on a symbolic one."""
    pending = [
        (item, sizes)
        for name, pattern in patterns.items()
        if name in shapes
        for item, sizes in split_shape(pattern, shapes[name], arguments)
        if item != ANY
    ]
    found: dict[str, int] = {}
    while pending:
        scope = arguments | found
        pending.sort(key=lambda part: (len(_unknowns(part[0], scope)), not part[0].isidentifier()))
        item, sizes = pending.pop(0)
        unknowns = _unknowns(item, scope)
        if len(unknowns) == 1:
            found[unknowns[0]] = (solve if is_checked else _solve_linear)(item, unknowns[0], sizes[0], scope)
        if is_checked and len(unknowns) <= 1 and evaluate_sizes(item, arguments | found) != sizes:
            raise ShapeMismatch(f"{item} cannot be {list(sizes)}")
    return found
