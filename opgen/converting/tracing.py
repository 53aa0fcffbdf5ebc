"""Running a PyTorch function on stand-ins, once for each way that its conditions can fall."""

import builtins
import contextlib
import functools
import inspect
import math
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from unittest import mock

import torch
from torch import fx

from opgen.converting.expressions import Expression, choice, expression
from opgen.converting.frames import (
    Place,
    Untraceable,
    call_traced,
    failure_of,
    instruction,
    users_frames,
    users_place,
)
from opgen.converting.spelling import (
    OPERATORS,
    Starred,
    formula_name,
    is_a_tensor,
    template,
    without_defaults,
)
from opgen.formula.paths import MAX_BRANCHES
from opgen.spec.schema import Argument

_MOST_OPERATIONS = 2000
_ABOUT_A_TENSOR = frozenset("shape ndim dtype device size dim numel is_floating_point len".split())
_MAY_ALIAS = frozenset(
    "getitem view view_as reshape flatten unflatten squeeze unsqueeze transpose permute expand narrow select "
    "contiguous detach to float half bfloat16 type type_as getattr".split()
)
_WRITE_A_TRUTH = frozenset(
    "eq_ ne_ lt_ le_ gt_ ge_ not_equal_ less_ less_equal_ greater_ greater_equal_ "
    "logical_and_ logical_or_ logical_xor_ logical_not_".split()
)


class _Undecided(BaseException):
    def __init__(self, condition: Expression) -> None:
        self.condition = condition


@dataclass
class Trace:
    result: Expression = field(init=False)
    result_count: int = 1
    checks: list[str] = field(default_factory=list)
    names: dict[Expression, str] = field(default_factory=dict)  # of the function's own variables
    places: dict[Expression, Place] = field(default_factory=dict)


class _Value(fx.Proxy):  # type: ignore[misc]
    def _in_place(self, sign: str, plain: Callable[[Any, Any], Any], other: object) -> Any:
        result = plain(self, other)
        return self.tracer.overwrite(self, result, sign, is_a_tensor(other)) if is_a_tensor(self) else result

    __iadd__ = functools.partialmethod(_in_place, "+=", operator.add)
    __isub__ = functools.partialmethod(_in_place, "-=", operator.sub)
    __imul__ = functools.partialmethod(_in_place, "*=", operator.mul)
    __itruediv__ = functools.partialmethod(_in_place, "/=", operator.truediv)
    __ifloordiv__ = functools.partialmethod(_in_place, "//=", operator.floordiv)
    __imod__ = functools.partialmethod(_in_place, "%=", operator.mod)
    __ipow__ = functools.partialmethod(_in_place, "**=", operator.pow)
    __iand__ = functools.partialmethod(_in_place, "&=", operator.and_)
    __ior__ = functools.partialmethod(_in_place, "|=", operator.or_)
    __ixor__ = functools.partialmethod(_in_place, "^=", operator.xor)
    __ilshift__ = functools.partialmethod(_in_place, "<<=", operator.lshift)
    __irshift__ = functools.partialmethod(_in_place, ">>=", operator.rshift)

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

    __int__ = __float__ = __index__


class _Attribute(fx.proxy.Attribute, _Value):  # type: ignore[misc]
    pass


class _Run(fx.proxy.GraphAppendingTracer):  # type: ignore[misc]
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
        frame = next(iter(users_frames()), None)
        is_starred = frame and instruction(frame, frame.f_lasti) in ("LIST_EXTEND", "CALL_FUNCTION_EX")
        if not is_starred or obj.node.meta["is_tensor"]:
            raise Untraceable("this loop's length is known only at the call", "use a reduction")
        return iter([Starred(obj)])

    def overwrite(self, target: fx.Proxy, result: fx.Proxy, name: str, may_change_dtype: bool) -> fx.Proxy:
        if target.node.meta["may_alias"] or target.node.meta.get("has_views"):
            message = f"'{name}' writes an argument, or a tensor that shares its memory with another"
            raise Untraceable(message, "assign the result to a name instead")
        if may_change_dtype:  # a tensor that is written keeps its own
            new, old = result.node.meta["expression"], target.node.meta["expression"]
            result = self._value(expression("{0}.type_as({1})", new, old), is_tensor=True)
        target.node = result.node
        return target

    def create_proxy(self, kind: str, target: Any, args: Any, kwargs: Any, *_: Any, **__: Any) -> fx.Proxy:
        name = formula_name(target, args)
        kwargs = without_defaults(target, kwargs)
        writes = bool(kwargs.pop("inplace", False)) or (name.endswith("_") and target not in OPERATORS)
        operands: list[fx.Node] = []
        text = template(target, name.removesuffix("_"), args, kwargs, operands)
        spelt = expression(text, *(node.meta["expression"] for node in operands))
        is_of_torch = str(getattr(target, "__module__", "")).startswith("torch") and not name.endswith("info")
        is_tensor = name not in _ABOUT_A_TENSOR and (
            is_of_torch or any(n.meta["is_tensor"] for n in operands)
        )
        may_alias = is_tensor and (name in _MAY_ALIAS or target is getattr)
        if may_alias and operands:
            operands[0].meta["has_views"] = True
        self._note(spelt)
        result = self._value(spelt, is_tensor, may_alias)
        if not writes:
            return result
        has_other_tensor = sum(node.meta["is_tensor"] for node in operands) > 1
        return self.overwrite(args[0], result, name, has_other_tensor or name in _WRITE_A_TRUTH)

    def _note(self, spelt: Expression) -> None:
        if place := users_place():
            self.trace.places.setdefault(spelt, place)
        for depth, frame in enumerate(reversed(users_frames())):
            # A helper's parameters would name every value that is passed to it.
            parameters = frame.f_code.co_varnames[: frame.f_code.co_argcount] if depth else ()
            for name, value in frame.f_locals.items():
                if type(value) is _Value and name not in parameters and name.isidentifier():
                    self.trace.names.setdefault(value.node.meta["expression"], name)

    def _recorded(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function, updated=())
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
        shadows = {each.__name__: self._recorded(each) for each in (len, float, int)}
        shadows["isinstance"] = _is_instance
        return [
            mock.patch.dict(vars(math), {name: self._recorded(value) for name, value in of_math.items()}),
            mock.patch.multiple(torch, finfo=self._recorded(torch.finfo), is_tensor=is_a_tensor),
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
            returned = call_traced(
                function,
                [value for argument, value in given.items() if not argument.keyword_only],
                {argument.name: value for argument, value in given.items() if argument.keyword_only},
            )
        results = list(returned) if isinstance(returned, tuple | list) else [returned]
        if not results or not all(isinstance(r, fx.Proxy) and r.node.meta["is_tensor"] for r in results):
            message = "the function must return a tensor, or a tuple of them, made from its arguments"
            raise Untraceable(message, f"it returns a {type(returned).__name__.replace('_Value', 'number')}")
        self.trace.result_count = len(results)
        values = [result.node.meta["expression"] for result in results]
        holes = ", ".join(f"{{{at}}}" for at in range(len(values)))
        return values[0] if len(values) == 1 else expression(f"({holes})", *values)


def _is_instance(value: object, kinds: Any) -> bool:
    kinds = tuple(map(inspect.unwrap, kinds if isinstance(kinds, tuple) else [kinds]))  # float is shadowed
    if not isinstance(value, fx.Proxy):
        return builtins.isinstance(value, kinds)
    if not is_a_tensor(value) and not issubclass(torch.Tensor, kinds):
        raise Untraceable("an operator's argument has one type", "remove the test")
    return is_a_tensor(value) and issubclass(torch.Tensor, kinds)


def trace_function(function: Callable[..., Any], arguments: tuple[Argument, ...]) -> Trace:
    """Raises Untraceable. A path on which the function raises becomes a check."""
    trace, outcomes = Trace(), list[Untraceable | None]()

    def explore(decisions: dict[Expression, bool]) -> Expression | None:
        try:
            result = _Run(trace, decisions).call(function, arguments)
        except _Undecided as fork:
            condition = fork.condition
        except Exception as error:
            failure, is_raised = failure_of(error)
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
        if_true, if_false = (explore({**decisions, condition: holds}) for holds in (True, False))
        if if_true and if_false:
            return choice(condition, if_true, if_false, trace.names)
        if if_true or if_false:
            tests = [
                *((test, not holds) for test, holds in decisions.items()),
                (condition, bool(if_true)),
            ]
            either = " or ".join(f"{'' if holds else 'not '}{{{at}}}" for at, (_, holds) in enumerate(tests))
            trace.checks.append(str(expression(either, *(test for test, _ in tests))))
        return if_true or if_false

    if (result := explore({})) is None:
        raise next(failure for failure in outcomes if failure)
    trace.result = result
    return trace
