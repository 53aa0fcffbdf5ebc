"""The function or module that a spec's `reference` names."""

import ast
import functools
import importlib
import pkgutil
from typing import Any

from opgen.spec.names import parse_reference


@functools.cache
def _constructed(name: str) -> Any:
    """Once, since it may load a whole model."""
    return _evaluated(name)


def _evaluated(name: str) -> Any:
    parsed = parse_reference(name)
    assert parsed
    module, names = importlib.import_module(parsed[0]), dict[str, Any]()
    for word in (node.id for node in ast.walk(parsed[1]) if isinstance(node, ast.Name)):
        is_torch = word == "torch" and not hasattr(module, word)
        names[word] = importlib.import_module(word) if is_torch else getattr(module, word)
    return eval(compile(parsed[1], name, "eval"), names)


def resolved(name: str) -> Any:
    """Raises whatever the user's code does."""
    if not parse_reference(name):
        return pkgutil.resolve_name(name)
    return _constructed(name) if "(" in name else _evaluated(name)
