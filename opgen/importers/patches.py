"""Replacing the functions that would not tell a stand-in that they were called."""

import builtins
import functools
import inspect
import math
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any
from unittest import mock

import torch
from torch import fx
from torch.utils._pytree import tree_leaves

from opgen.importers.effects import has_backward_hooks
from opgen.importers.frames import Untraceable, is_users
from opgen.importers.stand_ins import facts, is_a_tensor

_SET_GRAD_MODE = torch._C._set_grad_enabled
_TENSOR = torch.tensor
_CALL_MODULE = torch.nn.Module._call_impl


def _recorded(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        for value in args:
            if isinstance(value, fx.Proxy):
                return value.tracer.create_proxy("call_function", function, args, kwargs)
        return function(*args, **kwargs)

    return call


def _tensor(data: Any, **options: Any) -> Any:
    """A constant that the function itself spells out may go into the formula."""
    if found := [value for value in tree_leaves((data, options)) if isinstance(value, fx.Proxy)]:
        return found[0].tracer.create_proxy("call_function", _TENSOR, (data,), options)
    made = _TENSOR(data, **options)
    made.is_literal = not made.requires_grad
    return made


def _not_for_the_user(question: Callable[[], bool]) -> Callable[[], bool]:
    def ask() -> bool:
        if is_users(sys._getframe(1)):
            message = "an operator computes the same in every grad mode of its caller"
            raise Untraceable(message, "take a flag as an argument")
        return question()

    return ask


def _call_module(module: Any, *args: Any, **kwargs: Any) -> Any:
    if has_backward_hooks(module):
        message = f"this {type(module).__name__} has a backward hook, which an operator cannot keep"
        raise Untraceable(message, "use an autograd.Function")
    return _CALL_MODULE(module, *args, **kwargs)


def _len(value: Any) -> Any:
    return (
        _recorded(len)(value) if isinstance(value, fx.Proxy) and facts(value).length is None else len(value)
    )


def _is_instance(value: object, kinds: Any) -> bool:
    kinds = tuple(map(inspect.unwrap, kinds if isinstance(kinds, tuple) else [kinds]))  # float is shadowed
    if not isinstance(value, fx.Proxy):
        return builtins.isinstance(value, kinds)
    if not is_a_tensor(value) and not issubclass(torch.Tensor, kinds):
        raise Untraceable("an operator's argument has one type", "remove the test")
    return is_a_tensor(value) and issubclass(torch.Tensor, kinds)


def patches_of_libraries() -> list[AbstractContextManager[Any]]:
    of_math = {name: _recorded(value) for name, value in vars(math).items() if inspect.isbuiltin(value)}
    of_math.pop("isfinite")  # which spelling calls too
    of_torch = {
        **{
            each.__name__: _recorded(each)
            for each in (torch.finfo, torch.iinfo, torch.ones, torch.zeros, torch.empty)
        },
        **{
            q.__name__: _not_for_the_user(q) for q in (torch.is_grad_enabled, torch.is_inference_mode_enabled)
        },
        "is_tensor": is_a_tensor,
        "tensor": _tensor,
    }
    return [
        mock.patch.dict(vars(math), of_math),
        *(mock.patch.object(torch, name, each) for name, each in of_torch.items()),
        mock.patch.object(torch._C, "_set_grad_enabled", lambda mode: _SET_GRAD_MODE(bool(mode))),
        mock.patch.object(torch.nn.Module, "_call_impl", _call_module),
    ]


def patch_of_globals(function: Callable[..., Any]) -> AbstractContextManager[Any]:
    """For Python's own functions, and those that its module took from math."""
    own = getattr(inspect.unwrap(function), "__globals__", {})
    shadows = {each.__name__: _recorded(each) for each in (float, int)} | {
        "isinstance": _is_instance,
        "len": _len,
    }
    imported = {
        name: _recorded(value)
        for name, value in own.items()
        if inspect.isbuiltin(value) and value.__module__ == "math"
    }
    return mock.patch.dict(
        own, {name: value for name, value in shadows.items() if name not in own} | imported
    )
