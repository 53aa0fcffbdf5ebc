"""A formula's syntax tree, run on CPU PyTorch. That tree is all that it shares with the generator."""

import ast
import functools
import math
import operator
import warnings
from collections import ChainMap
from collections.abc import Callable, MutableMapping
from dataclasses import dataclass
from typing import Any

import torch

from opgen.formula.syntax import COMPARISONS, OPERATORS, parse_formula, room_to_recurse
from opgen.spec.source import Text
from opgen.verify import factories, reductions, views
from opgen.verify.torch_calls import Arithmetic, Dual

Scope = MutableMapping[str, Any]

_BUILTINS: dict[str, Any] = {
    **dict.fromkeys(["torch", "F", "nn", "functional", "special", "linalg", "math"], torch),
    **{name: getattr(math, name) for name in ("pi", "e", "tau", "inf", "nan")},
    **{kind.__name__: kind for kind in (float, int, bool, torch.finfo, torch.iinfo)},
    "len": lambda value: len(value.wide if isinstance(value, Dual) else value),
    "get_default_dtype": torch.get_default_dtype,
}
_CASTS = {
    **{name: getattr(torch, name) for name in "float half bfloat16 short int long bool".split()},
    "byte": torch.uint8,
    "char": torch.int8,
}
_PLAIN_COMPARISONS: dict[type[ast.AST], Callable[[Any, Any], bool]] = {
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}
_parsed = functools.lru_cache(maxsize=64)(parse_formula)


class _Return(Exception):
    def __init__(self, value: Any) -> None:
        self.value = value


@dataclass
class _Evaluator:
    arithmetic: Arithmetic
    output_shape: Callable[[], tuple[int, ...]]

    def run(self, body: list[ast.stmt], scope: Scope) -> Any:
        try:
            return self._block(body, scope)
        except _Return as returned:
            return returned.value

    def _block(self, body: list[ast.stmt], scope: Scope) -> Any:
        last = None
        for statement in body:
            last = None
            match statement:
                case ast.Return(value):
                    raise _Return(value and self.value(value, scope))
                case ast.Expr(value):
                    last = self.value(value, scope)
                case ast.Assign(targets, value):
                    result = self.value(value, scope)
                    for target in targets:
                        self._assign(target, result, scope)
                case ast.AnnAssign(target, _, ast.expr() as value):
                    self._assign(target, self.value(value, scope), scope)
                case ast.AugAssign(ast.Name(name), op, value):
                    result = self._call(OPERATORS[type(op)], scope[name], self.value(value, scope))
                    scope[name] = (
                        self._write(scope[name], result) if isinstance(scope[name], Dual) else result
                    )
                case ast.If(test, if_true, if_false):
                    self._block(if_true if self.value(test, scope) else if_false, scope)
                case ast.FunctionDef(name):
                    scope[name] = self._helper(statement, scope)
                case ast.Raise():
                    raise ValueError("the formula raises")
        return last

    def _assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        if isinstance(target, ast.Starred):
            self._assign(target.value, value, scope)
        elif isinstance(target, ast.Tuple | ast.List):
            for at in (at for at, part in enumerate(target.elts) if isinstance(part, ast.Starred)):
                end = len(value) - (len(target.elts) - at - 1)
                value = (*value[:at], tuple(value[at:end]), *value[end:])
            for part, item in zip(target.elts, value, strict=True):
                self._assign(part, item, scope)
        else:
            scope[ast.unparse(target)] = value

    def _helper(self, definition: ast.FunctionDef, outer: Scope) -> Callable[..., Any]:
        parameters = definition.args
        defaults = [
            *zip(reversed(parameters.args), reversed(parameters.defaults), strict=False),
            *zip(parameters.kwonlyargs, parameters.kw_defaults, strict=True),
        ]

        def call(*values: Any, **named: Any) -> Any:
            local = {parameter.arg: self.value(default, outer) for parameter, default in defaults if default}
            local |= dict(zip((parameter.arg for parameter in parameters.args), values, strict=False)) | named
            return self.run(definition.body, ChainMap(local, outer))

        return call

    def _call(self, name: str, /, *values: Any, **named: Any) -> Any:
        named.pop("device", None)
        if name == "index":
            return factories.index(self.arithmetic, self.output_shape(), *values, **named)
        if name in factories.FUNCTIONS:
            return factories.FUNCTIONS[name](self.arithmetic, *values, **named)
        if name in views.FUNCTIONS:
            return views.FUNCTIONS[name](self.arithmetic, *values, **named)
        if reductions.reduces(name, values, named):
            return reductions.call(self.arithmetic, name, values, named)
        return self.arithmetic.call(name, list(values), named)

    def _items(self, items: list[ast.expr], scope: Scope) -> tuple[Any, ...]:
        return tuple(
            value
            for item in items
            for value in (
                self.value(item.value, scope) if isinstance(item, ast.Starred) else [self.value(item, scope)]
            )
        )

    def _converted(self, tensor: Dual, *values: Any, **named: Any) -> Dual:
        wanted = [value for value in (*values, *named.values()) if isinstance(value, Dual | torch.dtype)]
        if not wanted:
            return tensor
        return self.arithmetic.cast(tensor, wanted[0].dtype if isinstance(wanted[0], Dual) else wanted[0])

    def _function(self, name: str) -> Any:
        return _BUILTINS.get(name) or (lambda *values, **named: self._call(name, *values, **named))

    def _write(self, target: Dual, value: Any) -> Dual:
        source = value if isinstance(value, Dual) else self._call("full_like", target, value)
        stays_wide = target.dtype.is_floating_point
        wide = (
            source.wide.to(self.arithmetic.wide)
            if stays_wide
            else self.arithmetic.cast(source, target.dtype).wide
        )
        target.wide = wide.expand(target.wide.shape)
        return target

    def _member(self, tensor: Dual, name: str) -> Any:
        cast = self.arithmetic.cast
        if name == "dtype":
            return tensor.dtype
        if name in ("shape", "ndim", "dim", "numel", "size", "is_floating_point", "device"):
            return getattr(tensor.wide, name)
        if name in _CASTS:
            return lambda: cast(tensor, _CASTS[name])
        if name in ("to", "type", "type_as"):
            return functools.partial(self._converted, tensor)
        if name == "copy_":
            return lambda value: self._write(tensor, value)
        if name.endswith("_"):
            return lambda *values, **named: self._write(
                tensor, self._call(name[:-1], tensor, *values, **named)
            )
        if name == "where":
            return lambda condition, other: self._call(name, condition, tensor, other)
        return lambda *values, **named: self._call(name, tensor, *values, **named)

    def _compare(self, op: ast.cmpop, left: Any, right: Any) -> Any:
        if type(op) in _PLAIN_COMPARISONS:
            return _PLAIN_COMPARISONS[type(op)](left, right)
        return self._call(COMPARISONS[type(op)], left, right)

    def value(self, expression: ast.expr, scope: Scope) -> Any:
        match expression:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return scope[name] if name in scope else self._function(name)
            case ast.Tuple(items) | ast.List(items):
                return self._items(items, scope)
            case ast.Attribute(owner_expression, name):
                owner = self.value(owner_expression, scope)
                if owner is torch and not isinstance(getattr(torch, name, None), torch.dtype):
                    return self._function(name)
                return self._member(owner, name) if isinstance(owner, Dual) else getattr(owner, name)
            case ast.Call(callee, arguments, keywords):
                function = self.value(callee, scope)
                if isinstance(callee, ast.Name) and not callable(function):
                    function = self._function(callee.id)
                named = {str(keyword.arg): self.value(keyword.value, scope) for keyword in keywords}
                return function(*self._items(arguments, scope), **named)
            case ast.BinOp(left, op, right):
                return self._call(OPERATORS[type(op)], self.value(left, scope), self.value(right, scope))
            case ast.UnaryOp(op, operand):
                return self._call(OPERATORS.get(type(op), "logical_not"), self.value(operand, scope))
            case ast.Compare(left, ops, rights):
                values = [self.value(item, scope) for item in (left, *rights)]
                results = [self._compare(*pair) for pair in zip(ops, values, values[1:], strict=False)]
                return results[0] if len(results) == 1 else all(results)
            case ast.BoolOp(op, items):
                for item in items:
                    if bool(result := self.value(item, scope)) == isinstance(op, ast.Or):
                        break
                return result
            case ast.IfExp(test, if_true, if_false):
                return self.value(if_true if self.value(test, scope) else if_false, scope)
            case ast.Subscript(owner_expression, index):
                owner, key = self.value(owner_expression, scope), self.value(index, scope)
                return views.subscript(self.arithmetic, owner, key) if isinstance(owner, Dual) else owner[key]
            case ast.Slice(lower, upper, step):
                return slice(*(part and self.value(part, scope) for part in (lower, upper, step)))
        raise NotImplementedError(ast.unparse(expression))


@room_to_recurse()
def evaluate_text(
    text: Text, scope: Scope, arithmetic: Arithmetic, output_shape: Callable[[], tuple[int, ...]] = tuple
) -> Any:
    with warnings.catch_warnings(action="ignore"):  # PyTorch warns of calls that are tested on purpose
        return _Evaluator(arithmetic, output_shape).run(_parsed(text).body, scope)


def evaluate_sizes(item: str, scope: Scope) -> tuple[int, ...]:
    """An item of `shape` or `shapes`. A list stands for its items, and None for nothing."""
    values = _Evaluator(Arithmetic(torch.float32), tuple).value(size_expression(item), scope)
    return tuple(
        size
        for value in values
        if value is not None
        for size in (value if isinstance(value, tuple) else (value,))
    )


@functools.lru_cache(maxsize=256)
def size_expression(item: str) -> ast.expr:
    return ast.parse(f"[{item}\n]", mode="eval").body
