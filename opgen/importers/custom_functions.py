"""Running an autograd.Function's forward without autograd, which takes only real tensors."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any
from unittest import mock

from torch.autograd.function import Function, FunctionCtx, _SingleLevelFunction

from opgen.importers.expressions import Expression
from opgen.importers.frames import Place


class Context(FunctionCtx):  # type: ignore[misc]
    """The `ctx` of one call."""

    to_save: tuple[Any, ...] = ()
    non_differentiable: tuple[Any, ...] = ()

    def __init__(self, needs_input_grad: tuple[bool, ...]) -> None:
        self.needs_input_grad = needs_input_grad

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        return self.to_save


@dataclass(frozen=True, eq=False)
class Application:
    """One call of `apply`, with one of its outputs."""

    function: Any
    context: Context
    inputs: tuple[Expression | None, ...]  # those that have a gradient
    output: Expression
    is_only_output: bool
    place: Place | None

    @property
    def backward(self) -> Callable[..., Any] | None:
        own = (getattr(self.function, name) for name in ("backward", "vjp"))
        return next((each for each in own if each is not Function.backward), None)


def forward_takes_context(function: Any) -> bool:
    return function.setup_context is _SingleLevelFunction.setup_context


def run_forward(function: Any, context: Context, inputs: tuple[Any, ...]) -> Any:
    if forward_takes_context(function):
        return function.forward(context, *inputs)
    output = function.forward(*inputs)
    function.setup_context(context, inputs, output)
    return output


def applying(replacement: Callable[..., Any]) -> AbstractContextManager[Any]:
    """Function.apply ends in its base's, so this also catches a name that was bound to it earlier."""
    apply = classmethod(lambda function, *inputs: replacement(function, inputs))
    return mock.patch.object(_SingleLevelFunction, "apply", apply, create=True)
