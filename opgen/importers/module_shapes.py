"""The `shapes` of a module's operator: its tensors' own, and what those ask of its inputs."""

import itertools
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import torch

from opgen.spec.module_state import ModuleFunction

Shape = tuple[int, ...]
Pattern = tuple[int | str, ...]  # sizes, and "..." or the name of a size that is free

# Unless an input shares it, a size up to this is taken for part of the design, as a window's is.
_LARGEST_FIXED = 4
_LETTERS = "HKLMPQRSTUVW"
_BATCH = "N"


def _takes(function: ModuleFunction, shapes: Mapping[str, Shape]) -> bool:
    values: dict[str, Any] = {}
    for argument in function.arguments:
        if member := function.members.get(argument.name):
            value = member.value
            if member.is_tensor:
                dtype = torch.float32 if value.is_floating_point() else value.dtype
                value = torch.empty(value.shape, dtype=dtype, device="meta")
        elif argument.is_tensor:
            value = torch.empty(shapes[argument.name], device="meta")
        else:
            value = argument.default.value if argument.default else 1
        values[argument.name] = value
    named = {a.name: values.pop(a.name) for a in function.arguments if a.keyword_only}
    try:
        with torch.device("meta"), torch.no_grad():
            function(*values.values(), **named)
    except Exception:
        return False
    return True


def _guesses(own: Collection[Shape]) -> Iterator[tuple[Pattern, Shape, int]]:
    """Each with a shape that it matches, and a dimension of that which the module should insist on."""
    sizes = dict.fromkeys(size for shape in own for size in reversed(shape) if size > 1)
    for tail in (*((size,) for size in sizes), *(shape for shape in own if len(shape) > 1)):
        yield ("...", *tail), (5, 7, *tail), 1 + len(tail)
    for size in sizes:
        for rest in ((7, 11), (7,), (7, 11, 13)):
            yield (_BATCH, size, "..."), (5, size, *rest), 1


def _of_inputs(function: ModuleFunction, own: Collection[Shape]) -> dict[str, Pattern]:
    inputs = [a.name for a in function.arguments if a.is_tensor and a.name not in function.members]
    for pattern, shape, dim in _guesses(own):
        shapes = dict.fromkeys(inputs, shape)
        if _takes(function, shapes):
            other = (*shape[:dim], 2 * shape[dim], *shape[dim + 1 :])
            return {name: pattern for name in inputs if not _takes(function, shapes | {name: other})}
    return {}


def shapes_of(function: ModuleFunction, taken: Collection[str]) -> dict[str, tuple[str, ...]]:
    """Equal sizes get one name, which is that of an attribute if one has that value."""
    members = {a.name: function.members[a.name] for a in function.arguments if a.name in function.members}
    own = {name: tuple(member.value.shape) for name, member in members.items() if member.is_tensor}
    lists = {tuple(m.value): name for name, m in members.items() if isinstance(m.value, tuple | list)}
    inputs = _of_inputs(function, [*own.values(), *lists])
    shared = {size for pattern in inputs.values() for size in pattern}
    names: dict[int | str, str] = {m.value: name for name, m in members.items() if type(m.value) is int}
    candidates = (f"{letter}{number or ''}" for number in itertools.count() for letter in _LETTERS)
    letters = (name for name in candidates if name not in taken)

    def spelt(pattern: Pattern) -> tuple[str, ...]:
        lead, tail = (pattern[:1], pattern[1:]) if pattern[:1] == ("...",) else ((), pattern)
        if tail in lists:
            return (*map(str, lead), lists[tail])
        return tuple(map(size_name, pattern))

    def size_name(size: int | str) -> str:
        if size == "..." or (size == _BATCH and size not in taken):
            return str(size)
        if isinstance(size, int) and size <= _LARGEST_FIXED and size not in shared:
            return str(size)
        return names.get(size) or names.setdefault(size, next(letters))

    patterns: dict[str, Pattern] = {**inputs, **own}
    return {a.name: spelt(patterns[a.name]) for a in function.arguments if a.name in patterns}
