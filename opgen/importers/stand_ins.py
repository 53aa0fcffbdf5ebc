"""What a traced function gets in place of tensors and numbers."""

import functools
import inspect
import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import fx

from opgen.importers.custom_functions import Application
from opgen.importers.effects import OF_AUTOGRAD
from opgen.importers.expressions import WHOLE, Expression, taken_of
from opgen.importers.frames import Untraceable

_OF_A_PROXY = ("node", "tracer", "root", "attr", "_node")


@dataclass(eq=False)
class Storage:
    """What a tensor and its sure views have in common."""

    first: "Facts | None" = None
    latest: "Facts | None" = None  # of the whole tensor, after the last write


@dataclass(frozen=True)
class Facts:
    """What tracing knows of one value."""

    expression: Expression
    is_tensor: bool = False
    is_tuple: bool = False  # of tensors
    memory: frozenset[object] = frozenset()  # a token for each storage that it may lie in
    writes_before: int = 0  # how many the function had made when it got its value
    has_gradient: bool = False
    doubt: Untraceable | None = None  # why it is unknown whether it has one
    applications: tuple[Application, ...] = ()  # the autograd.Functions that its gradient passes through
    length: int | None = None  # of a tuple, if that is sure
    storage: Storage = field(default_factory=Storage)
    view: Expression = WHOLE


def facts(value: fx.Proxy) -> Facts:
    """A view sees what has been written since it was taken."""
    found: Facts = value.node.meta["facts"]
    if not (latest := found.storage.latest):
        return found
    own = {name: getattr(found, name) for name in ("is_tuple", "length", "storage", "view", "memory")}
    return replace(latest, expression=taken_of(found.view, latest.expression), **own)


def is_a_tensor(value: object) -> bool:
    return facts(value).is_tensor if isinstance(value, fx.Proxy) else isinstance(value, torch.Tensor)


def _refuse_autograd(name: str) -> None:
    if name in OF_AUTOGRAD:
        message = f"an operator cannot keep what '{name}' does to gradients"
        raise Untraceable(message, "use detach(), torch.no_grad() or an autograd.Function")


class StandIn(fx.Proxy):  # type: ignore[misc]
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

    # These have no form that does not write.
    def zero_(self) -> Any:
        return self.tracer.overwrite(self, torch.zeros_like(self), "zero_", may_change_dtype=False)

    def fill_(self, value: Any) -> Any:
        return self.tracer.overwrite(self, torch.full_like(self, value), "fill_", may_change_dtype=False)

    def copy_(self, other: Any, non_blocking: bool = False) -> Any:
        if not is_a_tensor(other):
            return self.fill_(other)
        return self.tracer.overwrite(self, other.expand_as(self).clone(), "copy_", may_change_dtype=True)

    def __setitem__(self, index: object, value: object) -> None:
        self.tracer.assign(self, index, value)

    def __setattr__(self, name: str, value: object) -> None:
        _refuse_autograd(name)
        if name not in _OF_A_PROXY:
            raise Untraceable(
                f"a formula cannot set a tensor's '{name}'", "assign the value to a name instead"
            )
        super().__setattr__(name, value)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__array"):
            raise Untraceable("NumPy cannot be traced", "use PyTorch's functions")
        _refuse_autograd(name)
        if name == "data":
            return self.detach()
        # A property is read now, under this line's grad mode. Anything else may be a method.
        is_field = name in ("values", "indices") and facts(self).is_tuple
        if is_field or inspect.isdatadescriptor(getattr(torch.Tensor, name, None)):
            return self.tracer.create_proxy("call_function", getattr, (self, name), {})
        return _Attribute(self, name)

    def __len__(self) -> int:
        if (length := facts(self).length) is not None:
            return length
        raise TypeError("this length is known only at the call")  # which Python's `*` passes over

    def __index__(self) -> int:
        message = "this needs the value of an argument, which is known only at the call"
        raise Untraceable(message, "use it in arithmetic or in an 'if'; a loop's length must be a constant")

    __int__ = __float__ = __index__


class _Attribute(fx.proxy.Attribute, StandIn):  # type: ignore[misc]
    pass
