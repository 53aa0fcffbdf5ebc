"""One pointwise PyTorch function, called as the formula language means it.

A value is computed wide, in float32 or float64. Beside it goes a tiny tensor in the dtype that PyTorch itself
would have, so that PyTorch, and no table of ours, does the promotion.
"""

import math
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import torch

from opgen.verify.noise import Noise

_COMPARISONS = frozenset("eq ne lt le gt ge not_equal less less_equal greater greater_equal".split())
_DIVISIONS = frozenset("div divide floor_divide remainder fmod".split())
# IEEE arithmetic or no arithmetic: every correct implementation gives the same bits.
_EXACT = frozenset(
    "add sub mul neg abs sign maximum minimum max min fmax fmin clamp clip clamp_min clamp_max where "
    "masked_fill floor ceil trunc round frac fmod remainder copysign relu relu6 hardtanh threshold "
    "nan_to_num heaviside clone contiguous detach positive zeros_like ones_like full_like".split()
)
# These multiply and add, with one rounding or with two.
_MAY_FUSE = frozenset("addcmul addcdiv lerp".split())
_ON_NUMBERS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(["max", "maximum"], max),
    **dict.fromkeys(["min", "minimum"], min),
    **{f"bitwise_{name}": getattr(operator, f"__{name}__") for name in ("and", "or", "xor")},
    "bitwise_not": operator.invert,
    "bitwise_left_shift": operator.lshift,
    "bitwise_right_shift": operator.rshift,
    "div": operator.truediv,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "positive": operator.pos,
    "round": round,
    **{function.__name__: function for function in (len, sum, any, all, tuple)},
    "list": tuple,
    "rsqrt": lambda x: 1 / math.sqrt(x),
    "logical_not": operator.not_,
    "logical_and": lambda a, b: bool(a and b),
    "logical_or": lambda a, b: bool(a or b),
}


@dataclass(eq=False)
class Dual:
    wide: torch.Tensor
    nominal: torch.Tensor

    @classmethod
    def of(cls, wide: torch.Tensor, dtype: torch.dtype) -> "Dual":
        return cls(wide, torch.ones((1,) * min(wide.dim(), 1), dtype=dtype))

    @property
    def dtype(self) -> torch.dtype:
        return self.nominal.dtype


def _function(name: str) -> Any:
    if name == "contiguous":
        return torch.clone
    if name in ("max", "min"):
        return _function(name + "imum")
    if name in ("relu", "threshold", "celu", "selu", "hardshrink") or not hasattr(torch, name):
        module = torch.nn.functional if hasattr(torch.nn.functional, name) else torch.special
        return getattr(module, name)
    return getattr(torch, name)


def apply_function(name: str, arguments: list[Any], keywords: dict[str, Any]) -> torch.Tensor:
    """A formula may pass a number where PyTorch wants a tensor."""
    function = _function(name)
    if name == "round" and keywords == {"decimals": 0}:  # only the overload without it takes integers
        keywords = {}
    try:
        return function(*arguments, **keywords)
    except TypeError:
        like = next(
            value for value in reversed([*keywords.values(), *arguments]) if isinstance(value, torch.Tensor)
        )
        as_tensors = [
            torch.tensor(
                value, dtype=torch.bool if name == "where" and at == 0 else torch.result_type(like, value)
            )
            if isinstance(value, int | float)
            else value
            for at, value in enumerate(arguments)
        ]
        return function(*as_tensors, **keywords)


def _with_gelu_tail(result: torch.Tensor, input: torch.Tensor, approximate: str = "none") -> torch.Tensor:
    """Below -8, PyTorch's 1 + erf cancels to 0 even in float64, which shows once the result is scaled up."""
    in_tail = (input < -4) & (input > -40)
    x = torch.where(in_tail, input, 0)
    if approximate == "tanh":
        return torch.where(in_tail, x * torch.sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)), result)
    return torch.where(in_tail, x * torch.erfc(-x / math.sqrt(2)) / 2, result)


def saturating_cast(value: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """PyTorch leaves floats outside an integer's range open. A formula saturates them, and NaN gives 0."""
    if not value.is_floating_point() or dtype.is_floating_point or dtype is torch.bool:
        return value.to(dtype)
    limits, real = torch.iinfo(dtype), value.detach().double().nan_to_num(0)
    inside = real.clamp(limits.min, math.nextafter(limits.max + 1, 0)).to(dtype)
    return inside.masked_fill(real >= limits.max, limits.max)


class TooLarge(Exception):
    """A value would have more elements than there is room for."""


def shape_together(tensors: Iterable[torch.Tensor]) -> torch.Size:
    return torch.broadcast_tensors(torch.empty(()), *tensors)[0].shape


def _exactly(number: float) -> torch.Tensor:
    return torch.tensor(number, dtype=torch.float64 if isinstance(number, float) else None)


def _nominal(value: Any) -> Any:
    return value.nominal if isinstance(value, Dual) else value


def _with_limits_of(dtype: torch.dtype, values: list[Any], named: dict[str, Any]) -> dict[str, Any]:
    """nan_to_num's keywords. Left to itself, it would take the limits of the wide dtype."""
    named = named | dict(zip(("nan", "posinf", "neginf"), values, strict=False))
    limits = {"posinf": torch.finfo(dtype).max, "neginf": torch.finfo(dtype).min}
    return named | {key: end for key, end in limits.items() if named.get(key) is None}


@dataclass
class Arithmetic:
    """With `noise`, each inexact result is moved as far as another correct library might have it."""

    wide: torch.dtype
    noise: Noise | None = None
    shakes_everything: bool = False  # a gradient's own steps are ordered freely
    unspecified: list[torch.Tensor] = field(default_factory=list)  # lanes that divide an integer by zero
    lookups: list[tuple[torch.Tensor, int]] = field(default_factory=list)  # indices, and their table's rows
    room: float = math.inf  # the most elements of any value

    def claim(self, elements: float) -> None:
        if elements > self.room:
            raise TooLarge

    def widened(self, value: torch.Tensor) -> torch.Tensor:
        return value.to(self.wide) if value.is_floating_point() else value

    def shaken(self, value: Any) -> Any:
        return self.noise.shaken(value) if self.noise else value

    def spread(self, value: Any, shape: torch.Size) -> Any:
        return self.noise.spread(value, shape) if self.noise and isinstance(value, torch.Tensor) else value

    def number(self, value: float, dtype: torch.dtype) -> Dual:
        exact = _exactly(value)
        return Dual.of(
            exact.to(self.wide) if dtype.is_floating_point else saturating_cast(exact, dtype), dtype
        )

    def cast(self, value: Dual, dtype: torch.dtype) -> Dual:
        wide = value.wide
        if not dtype.is_floating_point or not wide.is_floating_point():
            return Dual.of(self.widened(saturating_cast(wide, dtype)), dtype)
        # Only the value is rounded. Its gradient is an intermediate like any other.
        rounded = wide.clone()
        rounded.data = wide.detach().to(dtype).to(self.wide)
        return Dual.of(rounded, dtype)

    def _comparable(self, value: Any, common: torch.dtype) -> Any:
        if isinstance(value, Dual):
            return value.wide if value.dtype is common else self.cast(value, common).wide
        return _exactly(value).to(common).to(self.wide)

    def _safe_divisor(self, dividend: Any, divisor: Any, dtype: torch.dtype) -> list[torch.Tensor]:
        """The processor traps on a zero divisor, and on the lowest integer over -1, which wraps to itself."""
        dividend, divisor = (torch.as_tensor(value).to(dtype) for value in (dividend, divisor))
        self.unspecified.append(divisor == 0)
        overflows = (divisor == -1) & (dividend == torch.iinfo(dtype).min) & dtype.is_signed
        return [dividend, torch.where((divisor == 0) | overflows, 1, divisor)]

    def _operand(self, value: Any, result: torch.dtype) -> Any:
        if isinstance(value, torch.dtype):
            return self.wide if value.is_floating_point else value
        if not isinstance(value, Dual):
            return value
        # PyTorch would turn integers into float32, also where float64 is wanted.
        converts = self.wide is torch.float64 and result.is_floating_point and value.dtype is not torch.bool
        return value.wide.double() if converts else value.wide

    def call(self, name: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        if not any(isinstance(value, Dual) for value in (*arguments, *keywords.values())):
            function = _ON_NUMBERS.get(name) or getattr(operator, name, None) or getattr(math, name)
            return function(*arguments)
        nominal = [*map(_nominal, arguments)]
        dtype = apply_function(name, nominal, {key: _nominal(value) for key, value in keywords.items()}).dtype
        values = [self._operand(value, dtype) for value in arguments]
        named = {key: self._operand(value, dtype) for key, value in keywords.items()}
        shape = shape_together(v for v in (*values, *named.values()) if isinstance(v, torch.Tensor))
        self.claim(shape.numel())
        if name != "masked_fill" and not name.endswith("_like"):  # their operands keep their shapes
            values = [self.spread(value, shape) for value in values]
        if name in _COMPARISONS and (common := torch.result_type(*nominal)).is_floating_point:
            values = [self._comparable(value, common) for value in arguments]
        elif name in _DIVISIONS and not dtype.is_floating_point:
            values = self._safe_divisor(values[0], values[1], dtype)
        elif name == "nan_to_num" and dtype.is_floating_point:
            values, named = values[:1], _with_limits_of(dtype, values[1:], named)
        elif name in _MAY_FUSE or named.get("alpha", 1) != 1:
            values = [*map(self.shaken, values)]
        result = self.widened(apply_function(name, values, named))
        if name == "gelu" and self.wide is torch.float64:
            result = _with_gelu_tail(result, *values, **named)
        is_exact = name in _EXACT and not (self.shakes_everything and name in ("add", "sub", "mul"))
        return Dual.of(result if is_exact else self.shaken(result), dtype)
