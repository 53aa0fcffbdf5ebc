"""One traced call, in the words of the formula language."""

import inspect
import math
import operator
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import fx

from opgen.importers.frames import Untraceable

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
_NAMESPACES = {
    "math": math,
    "torch.linalg": torch.linalg,
    "torch.special": torch.special,
    "F": torch.nn.functional,
    "torch": torch,
}
# Namesakes differ, so a function is spelt with its own namespace. Of several, the last here is the usual one.
_SPELLINGS = {
    **{
        function: f"{prefix}.{name}"
        for prefix, module in _NAMESPACES.items()
        for name, function in vars(module).items()
        if inspect.isroutine(function) and not name.startswith("_")
    },
    **{each: f"torch.{each.__name__}" for each in (torch.finfo, torch.iinfo)},
    **{each: each.__name__ for each in (len, float, int, operator.abs)},
}


@dataclass(frozen=True)
class Starred:
    items: fx.Proxy


@dataclass(frozen=True)
class Callee:
    target: Any  # a function, or the name of a method
    name: str  # without its namespace, and the underscore of one that writes
    namespace: str = ""
    writes: bool = False

    @property
    def is_of_torch(self) -> bool:
        """A function that makes tensors, and no method."""
        return self.namespace not in ("", "math") and not self.name.endswith("info")


def _public_form(aten: Any, argument_count: int) -> Any:
    """The function that takes what one of ATen's operators takes. F's own code may take other things."""
    name = aten.__name__.partition(".")[0]
    prefix, _, rest = name.partition("_")
    if prefix in ("special", "linalg"):
        return getattr(getattr(torch, prefix), rest, None)
    found = (getattr(module, name, None) for module in (torch, torch.nn.functional))
    return next((each for each in found if inspect.isbuiltin(each) or (each and argument_count == 1)), None)


def callee(target: Any, args: Any, kwargs: Any) -> Callee:
    if (
        isinstance(target, str)
        and getattr(operator, target if target.startswith("__") else "", 0) in OPERATORS
    ):
        target = getattr(operator, target)  # of a constant tensor
    if target is getattr:
        return Callee(target, args[1])
    if target in OPERATORS:
        return Callee(target, target.__name__)
    spelling = target if isinstance(target, str) else _SPELLINGS.get(target)
    if getattr(target, "__module__", "") == "torch._ops.aten":
        spelling = _SPELLINGS.get(_public_form(target, len(args) + len(kwargs)))
    if spelling is None:
        message = f"a formula cannot call {getattr(target, '__module__', 'torch')}.{target.__name__}"
        raise Untraceable(message, "'opgen list --functions' shows what it can")
    namespace, _, name = spelling.rpartition(".")
    return Callee(target, name.removesuffix("_"), namespace, name.endswith("_"))


def _spelt(value: Any, operands: list[fx.Proxy]) -> str:
    match value:
        case fx.Proxy():
            operands.append(value)
            return f"{{{len(operands) - 1}}}"
        case Starred():
            return f"*{_spelt(value.items, operands)}"
        case tuple() | list():
            return f"({''.join(_spelt(item, operands) + ', ' for item in value)})"
        case torch.Tensor() if value.dim() == 0 and not value.requires_grad:
            return f"torch.full((), {_spelt(value.item(), operands)}, dtype={value.dtype})"
        case torch.Tensor() if getattr(value, "is_literal", False) and not value._version:
            return f"torch.tensor({_spelt(value.tolist(), operands)}, dtype={value.dtype})"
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


def _index_part(part: Any, operands: list[fx.Proxy]) -> str:
    if isinstance(part, tuple | list):
        return f"[{', '.join(_spelt(item, operands) for item in part)}]"
    if isinstance(part, slice):
        bounds = (part.start, part.stop, part.step)
        return ":".join("" if bound is None else _spelt(bound, operands) for bound in bounds)
    return "..." if part is Ellipsis else _spelt(part, operands)


def _index(index: Any, operands: list[fx.Proxy]) -> str:
    parts = index if isinstance(index, tuple) else [index]
    return ", ".join(_index_part(part, operands) for part in parts) or "()"


def assignment(index: Any, value: Any, operands: list[fx.Proxy]) -> tuple[str, str]:
    """The subscript of the first operand, and the statement that assigns to it."""
    part = f"{{0}}[{_index(index, operands)}]"
    return part, f"{part} = {_spelt(value, operands)}"


def template(called: Callee, args: Any, kwargs: Any, operands: list[fx.Proxy]) -> str:
    if called.target is getattr:
        return f"{_spelt(args[0], operands)}.{called.name}"
    if called.target is operator.getitem:
        return f"{_spelt(args[0], operands)}[{_index(args[1], operands)}]"
    values = [_spelt(value, operands) for value in args]
    if called.target in OPERATORS:
        return OPERATORS[called.target].format(*values)
    values += [f"{key}={_spelt(value, operands)}" for key, value in kwargs.items()]
    owner = values.pop(0) if isinstance(called.target, str) else called.namespace
    return f"{owner}{'.' * bool(owner)}{called.name}({', '.join(values)})"


def without_defaults(target: Any, kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """torch.nn.functional passes every keyword on."""
    declared = inspect.signature(target).parameters if inspect.isfunction(target) else {}

    def is_default(key: str, value: object) -> bool:
        return (
            key in declared and type(value) is type(declared[key].default) and value == declared[key].default
        )

    return {
        key: value for key, value in kwargs.items() if key != "_stacklevel" and not is_default(key, value)
    }
