"""Calling a function that has an operator's schema, and telling what it makes from what it writes."""

from collections.abc import Callable, Mapping
from typing import Any

from opgen.spec.schema import Schema


def call_by(
    schema: Schema, function: Callable[..., Any], arguments: Mapping[str, Any], /, **outs: Any
) -> Any:
    return function(
        *(arguments[a.name] for a in schema.arguments if not a.keyword_only),
        **{a.name: arguments[a.name] for a in schema.arguments if a.keyword_only},
        **outs,
    )


def made(schema: Schema, returned: Any) -> list[Any]:
    values = returned if isinstance(returned, tuple | list) else [returned]
    return [value for value, result in zip(values, schema.returns, strict=False) if not result.alias]


def written(schema: Schema, arguments: Mapping[str, Any]) -> list[Any]:
    return [arguments[argument.name] for argument in schema.arguments if argument.alias]
