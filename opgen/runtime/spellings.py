"""ATen's operators in terms of others, so that two ways to write one thing give one term.

Each holds for the value and the gradient, up to rounding. So sigmoid is not 1 / (1 + exp(-x)), whose gradient
is NaN far below zero, and softmax is not its textbook formula, which overflows. A function that returns
NotImplemented leaves the call as it is.
"""

from __future__ import annotations

import math
from typing import Any, Callable

import torch
from torch import Tensor

aten = torch.ops.aten
_NUMBERS = (int, float)


def _is_number(value: Any, number: float) -> bool:
    return isinstance(value, _NUMBERS) and value == number


def _scaled(value: Any, factor: Any) -> Any:
    return value if _is_number(factor, 1) else value * factor


def _add(x: Any, y: Any, alpha: Any = 1) -> Any:
    return NotImplemented if _is_number(alpha, 1) else x + y * alpha


def _sub(x: Any, y: Any, alpha: Any = 1) -> Any:
    if isinstance(y, _NUMBERS) and x.is_floating_point():
        return x + -y * alpha
    return NotImplemented if _is_number(alpha, 1) else x - y * alpha


def _rsub(x: Tensor, y: Any, alpha: Any = 1) -> Any:
    if isinstance(y, Tensor):
        return torch.sub(y, x, alpha=alpha)
    return -_scaled(x, alpha) + y if x.is_floating_point() else NotImplemented


def _div(x: Any, y: Any, rounding_mode: str | None = None) -> Any:
    is_float = isinstance(x, Tensor) and x.is_floating_point()
    is_usual = isinstance(y, _NUMBERS) and 2**-64 < abs(y) < 2**64
    return x * (1 / y) if is_float and is_usual and rounding_mode is None else NotImplemented


def _pow(x: Any, exponent: Any) -> Any:
    powers: dict[float, Callable[[], Tensor]] = {
        2: lambda: x * x,
        3: lambda: x * x * x,
        0.5: lambda: x.sqrt(),
        -0.5: lambda: x.rsqrt(),
        -1: lambda: x.reciprocal(),
    }
    is_known = isinstance(exponent, _NUMBERS) and exponent in powers and x.is_floating_point()
    return powers[exponent]() if is_known else NotImplemented


def _gelu(x: Tensor, approximate: str = "none") -> Tensor:
    if approximate == "tanh":
        return 0.5 * x * (1 + torch.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    return 0.5 * x * (1 + torch.erf(x / math.sqrt(2)))


def _var(x: Tensor, dim: Any = None, *older: bool, correction: Any = None, keepdim: bool = False) -> Any:
    """PyTorch turns the overloads with `unbiased` into this one."""
    if not _is_number(correction, 0) or not dim:
        return NotImplemented
    return (x - x.mean(dim, keepdim=True)).square().mean(dim, keepdim=keepdim)


def _affine(x: Tensor, weight: Tensor | None, bias: Tensor | None, dtype: torch.dtype) -> Tensor:
    x = x if weight is None else x * weight
    return (x if bias is None else x + bias).to(dtype)


def _rms_norm(x: Tensor, shape: Any, weight: Tensor | None = None, eps: float | None = None) -> Any:
    if eps is None:  # its default differs between releases
        return NotImplemented
    mean = x.square().mean(list(range(-len(shape), 0)), keepdim=True)
    return _affine(x * torch.rsqrt(mean + eps), weight, None, x.dtype)


def _native_layer_norm(
    x: Tensor, shape: Any, weight: Tensor | None, bias: Tensor | None, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    dims = list(range(-len(shape), 0))
    mean = x.mean(dims, keepdim=True)
    scale = torch.rsqrt(x.var(dims, correction=0, keepdim=True) + eps)
    return _affine((x - mean) * scale, weight, bias, x.dtype), mean, scale


def _layer_norm(
    x: Tensor, shape: Any, weight: Any = None, bias: Any = None, eps: float = 1e-5, cudnn_enable: bool = True
) -> Tensor:
    return _native_layer_norm(x, shape, weight, bias, eps)[0]


def _split_with_sizes(x: Tensor, lengths: Any, dim: int = 0) -> list[Tensor]:
    return [x.narrow(dim, sum(lengths[:at]), length) for at, length in enumerate(lengths)]


def _split(x: Tensor, length: Any, dim: int = 0) -> Any:
    if isinstance(length, (list, tuple)):
        return _split_with_sizes(x, length, dim)
    count = max(-(-x.size(dim) // length), 1)
    return [aten.slice(x, dim, at * length, (at + 1) * length) for at in range(count)]


def _transpose(x: Tensor, first: int, second: int) -> Tensor:
    order = list(range(x.dim()))
    if order:
        order[first], order[second] = order[second], order[first]
    return x.permute(order)


def _keeping_dimensions(reduce: Any) -> Callable[..., Any]:
    def spelt(x: Tensor, dim: Any = None, keepdim: bool = False, **options: Any) -> Any:
        if keepdim or not dim or not x.dim():
            return NotImplemented
        return reduce(x, dim, True, **options).squeeze(tuple(dim))

    return spelt


SPELLINGS: dict[str, Callable[..., Any]] = {
    "add": _add,
    "sub": _sub,
    "rsub": _rsub,
    "div": _div,
    "pow": _pow,
    "addcmul": lambda x, y, z, value=1: x + _scaled(y, value) * z,
    "silu": lambda x: x * x.sigmoid(),
    "gelu": _gelu,
    "var": _var,
    "rms_norm": _rms_norm,
    "layer_norm": _layer_norm,
    "native_layer_norm": _native_layer_norm,
    "split": _split,
    "split_with_sizes": _split_with_sizes,
    "select": lambda x, dim, index: x.narrow(dim, index, 1).squeeze(dim),
    "unbind": lambda x, dim=0: [x.select(dim, at) for at in range(x.size(dim))],
    "stack": lambda parts, dim=0: torch.cat([part.unsqueeze(dim) for part in parts], dim),
    "transpose": _transpose,
    "t": lambda x: _transpose(x, 0, -1),
    **{name: _keeping_dimensions(getattr(aten, name)) for name in ("sum", "mean", "amax", "amin")},
}
