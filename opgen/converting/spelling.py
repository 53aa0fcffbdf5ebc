"""One traced call, in the words of the formula language."""

import inspect
import math
import operator
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import fx

from opgen.converting.frames import Untraceable

_SYMBOLS = (
    "add + sub - mul * truediv / floordiv // mod % pow ** and_ & or_ | xor ^ lshift << rshift >> matmul @"
)
_COMPARISONS = "eq == ne != lt < le <= gt > ge >="
_WORDS = f"{_SYMBOLS} {_COMPARISONS}".split()
OPERATORS = {
    **{
        getattr(operator, name): f"{{}} {sign} {{}}"
        for name, sign in zip(_WORDS[::2], _WORDS[1::2], strict=True)
    },
    **{operator.neg: "-{}", operator.pos: "+{}", operator.invert: "~{}", operator.getitem: "{}[{}]"},
}
_FORMULA_NAMES = {"log_sigmoid": "logsigmoid", "_threshold": "threshold"}


@dataclass(frozen=True)
class Starred:
    items: fx.Proxy


def is_a_tensor(value: object) -> bool:
    return (
        bool(value.node.meta["is_tensor"]) if isinstance(value, fx.Proxy) else isinstance(value, torch.Tensor)
    )


def formula_name(target: Any, args: Any) -> str:
    name: str = args[1] if target is getattr else target if isinstance(target, str) else target.__name__
    return _FORMULA_NAMES.get(name, name).removeprefix("special_").removeprefix("linalg_").partition(".")[0]


def _spelt(value: Any, operands: list[fx.Node]) -> str:
    match value:
        case fx.Proxy():
            operands.append(value.node)
            return f"{{{len(operands) - 1}}}"
        case Starred():
            return f"*{_spelt(value.items, operands)}"
        case tuple() | list():
            return f"({''.join(_spelt(item, operands) + ', ' for item in value)})"
        case torch.Tensor() if value.dim() == 0 and not value.requires_grad:
            return _spelt(value.item(), operands)
        case float() if not math.isfinite(value):
            return f"({'-' * (value < 0)}math.{abs(value)})"
        case bool() | None | torch.dtype():
            return str(value)
        case int() | float():
            return f"({(float if isinstance(value, float) else int)(value)!r})"
        case str():
            return repr(value).replace("{", "{{").replace("}", "}}")
    what = "a tensor that is not an argument" if torch.is_tensor(value) else f"a {type(value).__name__}"
    raise Untraceable(f"a formula cannot hold {what}", "make it an argument of the function")


def _index_part(part: Any, operands: list[fx.Node]) -> str:
    if isinstance(part, tuple | list):
        return f"[{', '.join(_spelt(item, operands) for item in part)}]"
    if isinstance(part, slice):
        bounds = (part.start, part.stop, part.step)
        return ":".join("" if bound is None else _spelt(bound, operands) for bound in bounds)
    return "..." if part is Ellipsis else _spelt(part, operands)


def _index(index: Any, operands: list[fx.Node]) -> str:
    parts = index if isinstance(index, tuple) else [index]
    return ", ".join(_index_part(part, operands) for part in parts) or "()"


def template(target: Any, name: str, args: Any, kwargs: Any, operands: list[fx.Node]) -> str:
    if target is getattr:
        return f"{_spelt(args[0], operands)}.{name}"
    if target is operator.getitem:
        return f"{_spelt(args[0], operands)}[{_index(args[1], operands)}]"
    if name in ("max", "min") and len(args) > 1 and not is_a_tensor(args[1]):
        args, kwargs = args[:1], dict(zip(("dim", "keepdim"), args[1:], strict=False)) | kwargs
    values = [_spelt(value, operands) for value in args]
    if target in OPERATORS:
        return OPERATORS[target].format(*values)
    values += [f"{key}={_spelt(value, operands)}" for key, value in kwargs.items()]
    if isinstance(target, str) and isinstance(args[0], fx.Proxy):
        return f"{values[0]}.{name}({', '.join(values[1:])})"
    return f"{'math.' * (getattr(target, '__module__', '') == 'math')}{name}({', '.join(values)})"


def without_defaults(target: Any, kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """torch.nn.functional passes every keyword on."""
    declared = inspect.signature(target).parameters if inspect.isfunction(target) else {}

    def is_default(key: str, value: object) -> bool:
        return (
            key in declared and type(value) is type(declared[key].default) and value == declared[key].default
        )

    return {key: value for key, value in kwargs.items() if not is_default(key, value)}
