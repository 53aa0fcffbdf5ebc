"""An operator in steps, restated over single tensors, so that it is judged as any other is."""

import ast
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from opgen.ir.composite import Composite, place_of
from opgen.spec.model import Spec
from opgen.spec.schema import Argument, ArgumentType, Return, Schema
from opgen.spec.source import Text

T = TypeVar("T")

_ITEM = re.compile(r"(.+)__\d+")
_STORED = """
def _stored(_value):
    _rounded = _value.to(_value.dtype) if torch.is_tensor(_value) else _value
    _is_written = _rounded is not _value and [_each for _each in [{written}] if _each is _value]
    return _value.copy_(_rounded) if _is_written else _rounded
"""


def item_name(name: str, at: int) -> str:
    return f"{name}__{at}"


def list_of(name: str) -> str:
    """The list that it is an item of, or else itself."""
    return found[1] if (found := _ITEM.fullmatch(name)) else name


def _items(schema: Schema, names: Iterable[str]) -> dict[str, list[str]]:
    """By list: as many items as are among the names."""
    counts = Counter(found[1] for name in names if (found := _ITEM.fullmatch(name)))
    lists = [argument.name for argument in schema.arguments if argument.is_tensor_list]
    return {name: [item_name(name, at) for at in range(counts[name])] for name in lists}


def regrouped(schema: Schema, flat: Mapping[str, Any]) -> dict[str, Any]:
    """With the items in their lists again."""
    return {**flat, **{name: [flat[each] for each in items] for name, items in _items(schema, flat).items()}}


def flat_results(schema: Schema, returned: Any) -> list[Any]:
    values = returned if schema.returns[1:] else [returned]
    pairs = zip(schema.returns, values, strict=False)
    return [item for result, value in pairs for item in (value if result.is_list else [value])]


def _storing(names: Sequence[str]) -> list[ast.stmt]:
    return ast.parse("\n".join(f"{name} = _stored({name})" for name in names)).body


class _Rounding(ast.NodeTransformer):
    """Rounds what passes from one step to the next, where the reference would keep it wide."""

    def __init__(self, composite: Composite) -> None:
        self.composite = composite

    def visit(self, node: ast.AST) -> Any:
        self.generic_visit(node)
        if isinstance(node, ast.expr) and place_of(node) in self.composite.stored_items:
            return ast.Call(ast.Name("_stored"), [node], [])
        if isinstance(node, ast.For):
            node.body += _storing(self.composite.stored_by_turns.get(place_of(node), ()))
        if isinstance(node, ast.stmt):
            return [*_storing(self.composite.stored_names.get(place_of(node), ())), node]
        return node


def _flat_formula(spec: Spec, composite: Composite, arguments: Sequence[Argument]) -> str:
    body = _Rounding(composite).visit(ast.parse(spec.compute.value.lstrip())).body
    returns, ending = spec.schema.returns, "return ()"
    if returns:
        names = [f"_result{at}" for at in range(len(returns))]
        items = "".join(f"{'*' * each.is_list}{name}, " for name, each in zip(names, returns, strict=True))
        ending = f"{', '.join(names)} = {ast.unparse(body.pop().value)}\nreturn ({items})"
    written = ", ".join(argument.name for argument in arguments if argument.alias)
    return "\n".join([_STORED.format(written=written), *map(ast.unparse, body), ending])


def flat_spec(spec: Spec, names: Collection[str], composite: Composite | None = None) -> Spec:
    """For lists as long as `names` show. Without `composite`, only the schema and the keys are restated."""
    schema, lists = spec.schema, _items(spec.schema, names)
    arguments = [
        each
        for argument in schema.arguments
        for each in (
            [replace(argument, name=name, type=ArgumentType.TENSOR) for name in lists[argument.name]]
            if argument.is_tensor_list
            else [argument]
        )
    ]
    longest = max(map(len, lists.values()), default=0)
    returns = [
        each for result in schema.returns for each in ([Return()] * longest if result.is_list else [result])
    ]

    def for_items(by_name: Mapping[str, T]) -> dict[str, T]:
        return {item: value for name, value in by_name.items() for item in lists.get(name, [name])}

    def after_lists(text: Text, code: str) -> Text:
        lines = [f"{name} = [{', '.join(items)}]" for name, items in lists.items()]
        return Text("\n".join([*lines, code.strip()]), text.span)

    return replace(
        spec,
        schema=replace(schema, arguments=tuple(arguments), returns=tuple(returns)),
        compute=after_lists(spec.compute, _flat_formula(spec, composite, arguments))
        if composite
        else spec.compute,
        checks=tuple(after_lists(check, check.value) for check in spec.checks),
        arg_dtypes=for_items(spec.arg_dtypes),
        test=replace(spec.test, ranges=for_items(spec.test.ranges)),
    )
