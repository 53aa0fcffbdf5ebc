"""Matching tensors' shapes against the patterns of `shapes`."""

import ast
import bisect
import functools
from collections.abc import Collection, Mapping
from typing import Any

from opgen.spec.model import Spec
from opgen.verify.formula_code import evaluate_sizes

Pattern = tuple[str, ...]
ANY = "..."


class ShapeMismatch(ValueError):
    """A tensor lacks the shape that the spec gives it."""


def declared_patterns(spec: Spec) -> dict[str, Pattern]:
    return {name: tuple(item.value.strip() for item in items) for name, items in spec.shapes.items()}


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
    for item, width in zip(pattern, widths, strict=True):
        taken = spare if item == ANY else width
        parts.append((item, shape[:taken]))
        shape = shape[taken:]
    return parts


def solve(item: str, name: str, size: int, scope: dict[str, Any]) -> int:
    """A value of a name at which an item has a size, or else first exceeds it."""
    if item == name:
        return size

    def size_at(value: int) -> int:
        return evaluate_sizes(item, scope | {name: value})[0]

    least = size_at(0)
    if_linear = (size - least) // max(size_at(1) - least, 1)
    if if_linear >= 0 and size_at(if_linear) == size:
        return if_linear
    return bisect.bisect_left(range(64 * size + 64), size, key=size_at)


def named_dimensions(
    patterns: Mapping[str, Pattern], shapes: Mapping[str, tuple[int, ...]], arguments: dict[str, Any]
) -> dict[str, int]:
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
        item, sizes = min(
            pending, key=lambda part: (len(_unknowns(part[0], scope)), not part[0].isidentifier())
        )
        pending.remove((item, sizes))
        unknowns = _unknowns(item, scope)
        if len(unknowns) == 1:
            found[unknowns[0]] = solve(item, unknowns[0], sizes[0], scope)
        if len(unknowns) <= 1 and evaluate_sizes(item, arguments | found) != sizes:
            raise ShapeMismatch(f"{item} cannot be {list(sizes)}")
    return found
