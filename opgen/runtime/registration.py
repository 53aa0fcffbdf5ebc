"""Gives a package's operators their rules for derivatives, vmap and DTensor, which load on first use."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import re
import sys
from collections.abc import Container
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Callable

import torch

_DTENSOR = "torch.distributed.tensor"
_HELPER = re.compile(r"_(\w+)_(backward|functional|given_bits_?)")
_NONE = "neither vmap, DTensor, forward mode nor a second derivative"
_PART = re.compile(r"_+(\w+)_part\d+")  # a step of an operator over lists, or with a counted loop
# The autograd node in csrc/_common/host/autograd.cpp calls these.
_PULLBACK = "_pullback(str op, Any arguments, Tensor?[] grads, bool[] needs) -> Tensor?[]"
_PUSHFORWARD = "_pushforward(str op, Any arguments, Tensor?[] tangents) -> Tensor?[]"
_libraries: list[torch.library.Library] = []  # registrations last as long as these do


def _sibling(name: str) -> ModuleType:
    return importlib.import_module(f".{name}", __package__)


@functools.cache
def _overload(qualified: str) -> Any:
    """From a name such as package::add_.Scalar."""
    calls, formulas = _sibling("calls"), _sibling("._formulas").FORMULAS
    package, name, overload = re.split(r"::|\.", f"{qualified}.")[:3]
    if (helper := _HELPER.fullmatch(name)) and helper[2].startswith("given_bits"):
        raise NotImplementedError(f"{package}::{helper[1]} draws random numbers, so it supports {_NONE}")
    if helper:
        base, kind = helper[1], calls.Kind[helper[2].upper()]
    elif name not in formulas:
        base, kind = name[:-1], calls.Kind.INPLACE
    else:
        base, kind = name, calls.Kind.OUT if overload.endswith("out") else calls.Kind.PLAIN
    if part := _PART.match(name):
        raise NotImplementedError(
            f"{package}::{part[1]} runs in steps, so it has neither forward mode nor a second derivative"
        )
    ops = getattr(torch.ops, package)
    op = getattr(getattr(ops, name), overload or "default")
    if base not in formulas or any("List[Tensor]" in str(a.type) for a in op._schema.arguments):
        raise NotImplementedError(f"{qualified} supports {_NONE}")
    plain_op = getattr(getattr(ops, base), "Scalar" if overload.startswith("Scalar") else "default")
    return calls.Overload(op, kind, formulas[base], plain_op)


@torch._disable_dynamo  # type: ignore[untyped-decorator]
def _apply(rule: str, qualified: str, args: Any, kwargs: Any, *others: Any) -> Any:
    module, _, function = rule.partition(".")
    invocation = _sibling("calls").Invocation.of(_overload(qualified), args, kwargs)
    return getattr(_sibling(module), function)(invocation, *others)


def _kernel(rule: str, qualified: str) -> Callable[..., Any]:
    return lambda *args, **kwargs: _apply(rule, qualified, args, kwargs)


def _callback(rule: str) -> Callable[..., Any]:
    return lambda qualified, args, *others: _apply(rule, qualified, args, {}, *others)


class _AfterImport:
    """Calls a function once a module has been imported. Importing DTensor here would take a second."""

    def __init__(self, name: str, then: Callable[[ModuleType], None]) -> None:
        self.name, self.then = name, then
        self.is_searching = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != self.name or self.is_searching:
            return None
        self.is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.is_searching = False
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_call(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == name and self in sys.meta_path:
                    sys.meta_path.remove(self)
                    self.then(module)

            vars(spec.loader)["exec_module"] = execute_and_call
        return spec


def _register_for_dtensor(library: torch.library.Library, names: list[str], module: ModuleType) -> None:
    def rule(subclass: type, op: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return _apply("sharding.on_dtensors", op.name(), args, kwargs)

    for name in names:
        torch.library.register_torch_dispatch(name, module.DTensor, rule, lib=library)


def register_rules(package: str, generated: Container[str]) -> None:
    """`generated` has the names of the package's functions. Hand-written operators get no rules."""
    if _libraries:  # the package is being reloaded
        return
    _libraries.append(library := torch.library.Library(package, "FRAGMENT"))
    for schema, rule in ((_PULLBACK, "derivatives.pullback"), (_PUSHFORWARD, "derivatives.pushforward")):
        library.impl(library.define(schema), _callback(rule), "CPU")
    names = []
    for qualified in torch._C._dispatch_get_all_op_names():
        if qualified.startswith(f"{package}::"):
            name = re.split(r"::|\.", qualified)[1]
            helper = _HELPER.fullmatch(name)
            is_composite = torch._C._dispatch_has_kernel_for_dispatch_key(
                qualified, "CompositeImplicitAutograd"
            )
            if is_composite or (helper[1] if helper else name) not in generated:
                continue
            names.append(qualified)
            library.impl(qualified, _kernel("batching.under_vmap", qualified), "FuncTorchBatched")
            if helper and helper[2] == "backward":
                library.impl(qualified, _kernel("batching.under_autograds_vmap", qualified), "Batched")
    register = functools.partial(_register_for_dtensor, library, names)
    if _DTENSOR in sys.modules:
        register(sys.modules[_DTENSOR])
    else:
        sys.meta_path.insert(0, _AfterImport(_DTENSOR, register))
