"""Running a PyTorch function on stand-ins, once for each way that its conditions can fall."""

import builtins
import contextlib
import dis
import functools
import inspect
import math
import operator
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType
from typing import Any
from unittest import mock

import torch
from torch import fx

from opgen.converting.expressions import Expression, choice, expression
from opgen.formula.paths import MAX_BRANCHES
from opgen.spec.schema import Argument

_MOST_OPERATIONS = 2000
_NOT_THE_USERS = (str(Path(torch.__file__).parent), __file__, contextlib.__file__)
_SYMBOLS = (
    "add + sub - mul * truediv / floordiv // mod % pow ** and_ & or_ | xor ^ lshift << rshift >> matmul @"
)
_COMPARISONS = "eq == ne != lt < le <= gt > ge >="
_WORDS = f"{_SYMBOLS} {_COMPARISONS}".split()
_TEMPLATES = {
    **{
        getattr(operator, name): f"{{}} {sign} {{}}"
        for name, sign in zip(_WORDS[::2], _WORDS[1::2], strict=True)
    },
    **{operator.neg: "-{}", operator.pos: "+{}", operator.invert: "~{}", operator.getitem: "{}[{}]"},
}
_FORMULA_NAMES = {"log_sigmoid": "logsigmoid", "_threshold": "threshold"}
_ABOUT_A_TENSOR = frozenset("shape ndim dtype device size dim numel is_floating_point len".split())
_MAY_ALIAS = frozenset(
    "getitem view view_as reshape flatten unflatten squeeze unsqueeze transpose permute expand narrow select "
    "contiguous detach to float half bfloat16 type type_as getattr".split()
)

Place = tuple[str, int]  # a file and a line


class Untraceable(BaseException):
    """No `except Exception` of the function's own catches it."""

    def __init__(self, message: str, hint: str, place: Place | None = None) -> None:
        self.message, self.hint, self.place = message, hint, place or _users_place()


class _Undecided(BaseException):
    def __init__(self, condition: Expression) -> None:
        self.condition = condition


def _users_frames() -> list[FrameType]:
    """From the innermost out, as far as the traced function. None if that is not running."""
    frames: list[FrameType] = []
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if frame.f_code is _Run.call.__code__:
            return frames
        frames += [frame] * (not frame.f_code.co_filename.startswith(_NOT_THE_USERS))
    return []


def _users_place() -> Place | None:
    return next(((frame.f_code.co_filename, frame.f_lineno) for frame in _users_frames()), None)


def _instruction(frame: FrameType, offset: int) -> str:
    return [each.opname for each in dis.get_instructions(frame.f_code) if each.offset <= offset][-1]


@dataclass
class Trace:
    result: Expression = field(init=False)
    result_count: int = 1
    checks: list[str] = field(default_factory=list)
    names: dict[Expression, str] = field(default_factory=dict)  # of the function's own variables
    places: dict[Expression, Place] = field(default_factory=dict)


class _Value(fx.Proxy):
    def _in_place(self, name: str, plain: Callable[[Any, Any], Any], other: object) -> Any:
        result = plain(self, other)
        return self.tracer.overwrite(self, result, name) if self.node.meta["is_tensor"] else result  # type: ignore[attr-defined]

    __iadd__ = functools.partialmethod(_in_place, "+=", operator.add)
    __isub__ = functools.partialmethod(_in_place, "-=", operator.sub)
    __imul__ = functools.partialmethod(_in_place, "*=", operator.mul)
    __itruediv__ = functools.partialmethod(_in_place, "/=", operator.truediv)

    def __setitem__(self, index: object, value: object) -> None:
        raise Untraceable("a formula cannot assign to a part of a tensor", "use torch.where or torch.cat")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__array"):
            raise Untraceable("NumPy cannot be traced", "use PyTorch's functions")
        return _Attribute(self, name)

    def __len__(self) -> int:
        raise TypeError("this length is known only at the call")  # which Python's `*` passes over

    def __index__(self) -> int:
        message = "this needs the value of an argument, which is known only at the call"
        raise Untraceable(message, "use it in arithmetic or in an 'if'; a loop's length must be a constant")

    __int__ = __float__ = __index__  # type: ignore[assignment]


class _Attribute(fx.proxy.Attribute, _Value):
    pass


class _Run(fx.proxy.GraphAppendingTracer):
    """One path. Each node's meta has its expression, and whether it is a tensor."""

    def __init__(self, trace: Trace, decisions: Mapping[Expression, bool]) -> None:
        super().__init__(fx.Graph())
        self.trace, self.decisions = trace, decisions

    def proxy(self, node: fx.Node) -> fx.Proxy:
        return _Value(node, self)

    def _value(self, spelt: Expression, is_tensor: bool, may_alias: bool = False) -> fx.Proxy:
        if len(self.graph.nodes) > _MOST_OPERATIONS:
            raise Untraceable(f"this takes more than the limit of {_MOST_OPERATIONS} operations", "split it")
        node = self.graph.placeholder("value")
        node.meta.update(expression=spelt, is_tensor=is_tensor, may_alias=may_alias)
        return self.proxy(node)

    def decide(self, condition: Expression) -> bool:
        if condition not in self.decisions:
            raise _Undecided(condition)
        return self.decisions[condition]

    def to_bool(self, obj: fx.Proxy) -> bool:
        if obj.node.meta["is_tensor"]:
            raise Untraceable("this condition depends on a tensor's values", "use torch.where")
        return self.decide(obj.node.meta["expression"])

    def iter(self, obj: fx.Proxy) -> Iterator[Any]:
        frame = next(iter(_users_frames()), None)
        is_starred = frame and _instruction(frame, frame.f_lasti) in ("LIST_EXTEND", "CALL_FUNCTION_EX")
        if not is_starred or obj.node.meta["is_tensor"]:
            raise Untraceable("this loop's length is known only at the call", "use a reduction")
        return iter([_Starred(obj)])

    def overwrite(self, target: fx.Proxy, result: fx.Proxy, name: str) -> fx.Proxy:
        if target.node.meta["may_alias"] or target.node.meta.get("has_views"):
            message = f"'{name}' writes an argument, or a tensor that shares its memory with another"
            raise Untraceable(message, "assign the result to a name instead")
        target.node = result.node
        return target

    def _spelt(self, value: Any, operands: list[fx.Node]) -> str:
        match value:
            case fx.Proxy():
                operands.append(value.node)
                return f"{{{len(operands) - 1}}}"
            case _Starred():
                return f"*{self._spelt(value.items, operands)}"
            case tuple() | list():
                return f"({''.join(self._spelt(item, operands) + ', ' for item in value)})"
            case torch.Tensor() if value.dim() == 0 and not value.requires_grad:
                return self._spelt(value.item(), operands)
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

    def _index(self, index: Any, operands: list[fx.Node]) -> str:
        if isinstance(index, tuple) and index:
            return ", ".join(self._index(item, operands) for item in index)
        if isinstance(index, slice):
            parts = (index.start, index.stop, index.step)
            return ":".join("" if part is None else self._spelt(part, operands) for part in parts)
        return "..." if index is Ellipsis else self._spelt(index, operands)

    def _template(self, target: Any, name: str, args: Any, kwargs: Any, operands: list[fx.Node]) -> str:
        if target is getattr:
            return f"{self._spelt(args[0], operands)}.{name}"
        if target is operator.getitem:
            return f"{self._spelt(args[0], operands)}[{self._index(args[1], operands)}]"
        if name in ("max", "min") and len(args) > 1 and not _is_tensor(args[1]):
            args, kwargs = args[:1], dict(zip(("dim", "keepdim"), args[1:], strict=False)) | kwargs
        values = [self._spelt(value, operands) for value in args]
        if target in _TEMPLATES:
            return _TEMPLATES[target].format(*values)
        values += [f"{key}={self._spelt(value, operands)}" for key, value in kwargs.items()]
        if isinstance(target, str) and isinstance(args[0], fx.Proxy):
            return f"{values[0]}.{name}({', '.join(values[1:])})"
        return f"{'math.' * (getattr(target, '__module__', '') == 'math')}{name}({', '.join(values)})"

    def create_proxy(self, kind: str, target: Any, args: Any, kwargs: Any, *_: Any, **__: Any) -> fx.Proxy:
        name = args[1] if target is getattr else target if isinstance(target, str) else target.__name__
        name = (
            _FORMULA_NAMES.get(name, name).removeprefix("special_").removeprefix("linalg_").partition(".")[0]
        )
        kwargs = _without_defaults(target, kwargs)
        writes = bool(kwargs.pop("inplace", False)) or (name.endswith("_") and target not in _TEMPLATES)
        operands: list[fx.Node] = []
        template = self._template(target, name.removesuffix("_"), args, kwargs, operands)
        spelt = expression(template, *(node.meta["expression"] for node in operands))
        is_of_torch = str(getattr(target, "__module__", "")).startswith("torch") and not name.endswith("info")
        is_tensor = name not in _ABOUT_A_TENSOR and (
            is_of_torch or any(n.meta["is_tensor"] for n in operands)
        )
        may_alias = is_tensor and (name in _MAY_ALIAS or target is getattr)
        if may_alias and operands:
            operands[0].meta["has_views"] = True
        self._note(spelt)
        result = self._value(spelt, is_tensor, may_alias)
        return self.overwrite(args[0], result, name) if writes else result

    def _note(self, spelt: Expression) -> None:
        if place := _users_place():
            self.trace.places.setdefault(spelt, place)
        for depth, frame in enumerate(reversed(_users_frames())):
            # A helper's parameters would name every value that is passed to it.
            parameters = frame.f_code.co_varnames[: frame.f_code.co_argcount] if depth else ()
            for name, value in frame.f_locals.items():
                if type(value) is _Value and name not in parameters and name.isidentifier():
                    self.trace.names.setdefault(value.node.meta["expression"], name)

    def _recorded(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            if any(isinstance(value, fx.Proxy) for value in args):
                return self.create_proxy("call_function", function, args, kwargs)
            return function(*args, **kwargs)

        return call

    def _patches(self, function: Callable[..., Any]) -> list[Any]:
        """For the functions that would not tell a stand-in that they were called."""
        own = getattr(inspect.unwrap(getattr(function, "forward", function)), "__globals__", {})
        of_math = {name: value for name, value in vars(math).items() if inspect.isbuiltin(value)}
        of_math.pop("isfinite")  # which this module calls too
        imported = {name: v for name, v in own.items() if any(v is each for each in of_math.values())}
        shadows = {"len": self._recorded(len), "isinstance": _is_instance}
        return [
            mock.patch.multiple(math, **{name: self._recorded(value) for name, value in of_math.items()}),
            mock.patch.multiple(torch, finfo=self._recorded(torch.finfo), is_tensor=_is_tensor),
            mock.patch.dict(own, {name: self._recorded(value) for name, value in imported.items()}),
            mock.patch.dict(own, {name: value for name, value in shadows.items() if name not in own}),
        ]

    def call(self, function: Callable[..., Any], arguments: tuple[Argument, ...]) -> Expression:
        given: dict[Argument, object] = {}
        for argument in arguments:
            name = expression(argument.name)
            is_absent = argument.optional and self.decide(expression("{0} is None", name))
            given[argument] = None if is_absent else self._value(name, argument.is_tensor, may_alias=True)
        with contextlib.ExitStack() as patches:
            for patch in self._patches(function):
                patches.enter_context(patch)
            returned = function(
                *(value for argument, value in given.items() if not argument.keyword_only),
                **{argument.name: value for argument, value in given.items() if argument.keyword_only},
            )
        results = list(returned) if isinstance(returned, tuple | list) else [returned]
        if not results or not all(isinstance(r, fx.Proxy) and r.node.meta["is_tensor"] for r in results):
            message = "the function must return a tensor, or a tuple of them, made from its arguments"
            raise Untraceable(message, f"it returns a {type(returned).__name__.replace('_Value', 'number')}")
        self.trace.result_count = len(results)
        values = [result.node.meta["expression"] for result in results]
        holes = ", ".join(f"{{{at}}}" for at in range(len(values)))
        return values[0] if len(values) == 1 else expression(f"({holes})", *values)


@dataclass(frozen=True)
class _Starred:
    items: fx.Proxy


def _is_tensor(value: object) -> bool:
    return (
        bool(value.node.meta["is_tensor"]) if isinstance(value, fx.Proxy) else isinstance(value, torch.Tensor)
    )


def _is_instance(value: object, kinds: Any) -> bool:
    if not isinstance(value, fx.Proxy):
        return builtins.isinstance(value, kinds)
    if not _is_tensor(value) and not issubclass(torch.Tensor, kinds):
        raise Untraceable("an operator's argument has one type", "remove the test")
    return _is_tensor(value) and issubclass(torch.Tensor, kinds)


def _without_defaults(target: Any, kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """torch.nn.functional passes every keyword on."""
    declared = inspect.signature(target).parameters if inspect.isfunction(target) else {}

    def is_default(key: str, value: object) -> bool:
        return (
            key in declared and type(value) is type(declared[key].default) and value == declared[key].default
        )

    return {key: value for key, value in kwargs.items() if not is_default(key, value)}


def _failure(error: Exception) -> tuple[Untraceable, bool]:
    """With whether the function raised it itself."""
    steps = [*traceback.walk_tb(error.__traceback__)]
    own = [(frame, line) for frame, line in steps if not frame.f_code.co_filename.startswith(_NOT_THE_USERS)]
    place = (own[-1][0].f_code.co_filename, own[-1][1]) if own else None
    is_raised = own[-1:] == steps[-1:] and _instruction(own[-1][0], own[-1][0].f_lasti) in (
        "RAISE_VARARGS",
        "RERAISE",
    )
    reason = str(error).partition("\n")[0].replace("_Value", "argument")
    return Untraceable(f"tracing stops here, with {type(error).__name__}: {reason}", "", place), is_raised


def trace_function(function: Callable[..., Any], arguments: tuple[Argument, ...]) -> Trace:
    """Raises Untraceable. A path on which the function raises becomes a check."""
    trace, outcomes = Trace(), list[Untraceable | None]()

    def explore(decisions: dict[Expression, bool]) -> Expression | None:
        try:
            result = _Run(trace, decisions).call(function, arguments)
        except _Undecided as fork:
            condition = fork.condition
        except Exception as error:
            failure, is_raised = _failure(error)
            if not is_raised or not decisions:
                raise failure from error
            outcomes.append(failure)
            return None
        else:
            outcomes.append(None)
            return result
        if len(outcomes) + len(decisions) >= MAX_BRANCHES:
            message = f"the function has more than the limit of {MAX_BRANCHES} paths"
            raise Untraceable(message, "a loop's length must be a constant", trace.places.get(condition))
        sides = {holds: explore({**decisions, condition: holds}) for holds in (True, False)}
        if sides[True] and sides[False]:
            return choice(condition, sides[True], sides[False], trace.names)
        if sides[True] or sides[False]:
            tests = [
                *((test, not holds) for test, holds in decisions.items()),
                (condition, bool(sides[True])),
            ]
            either = " or ".join(f"{'' if holds else 'not '}{{{at}}}" for at, (_, holds) in enumerate(tests))
            trace.checks.append(str(expression(either, *(test for test, _ in tests))))
        return sides[True] or sides[False]

    if (result := explore({})) is None:
        raise next(failure for failure in outcomes if failure)
    trace.result = result
    return trace
