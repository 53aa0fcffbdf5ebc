"""The functions that can cancel inside, whose error is in ulps of a term and not of the result.

Each takes the result, and then the arguments of the ATen operator.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


def _reflected(mirrored: Callable[[Tensor], Tensor]) -> Callable[..., Tensor]:
    """Below zero, a gamma function is the difference of a periodic term and its value at a rounded 1 - x."""

    def term(result: Tensor, x: Tensor) -> Tensor:
        direct = mirrored(1 - x.to(result.dtype))
        return torch.where(x < 0, 2 * (direct.abs() + result.abs()) + 1, 0)

    return term


def _gelu_gate(result: Tensor, grad: Tensor, x: Tensor, approximate: str = "none") -> Tensor:
    return grad * torch.special.ndtr(x) * 2


def _sinc(result: Tensor, x: Tensor) -> Tensor:
    """pi * x is rounded, which for a huge x leaves nothing of the sine."""
    return (1 / (math.pi * torch.finfo(result.dtype).eps) / x.abs()).clamp(max=1)


def _ramp(result: Tensor, start: float = 0, end: float | None = None, *_: Any, **options: Any) -> Tensor:
    first = 0 if end is None else start
    return abs(first) + (result - first).abs()


def _spaced(result: Tensor, start: float, end: float, steps: int, **options: Any) -> Tensor:
    """Each half counts from its own end."""
    return torch.where(torch.arange(steps) < steps // 2, _ramp(result, start, end), _ramp(result, end, start))


def _log_spaced(result: Tensor, start: float, end: float, steps: int, base: float = 10, **_: Any) -> Tensor:
    exponents = _spaced(torch.linspace(start, end, steps), start, end, steps)
    return result * (1 + exponents * abs(math.log(base))) if base > 0 else result


LARGEST_TERMS: dict[str, Callable[..., Tensor]] = {
    "addcmul": lambda result, input, *_, **scale: result - input,
    "addcdiv": lambda result, input, *_, **scale: result - input,
    "lerp": lambda result, start, end, weight: torch.minimum((result - start).abs(), (result - end).abs()),
    "logaddexp": lambda result, a, b: 2 * torch.maximum(a, b).clamp(max=0),
    "logaddexp2": lambda result, a, b: 2 * torch.maximum(a, b).clamp(max=0),
    "sinc": _sinc,
    "lgamma": _reflected(torch.lgamma),
    "digamma": _reflected(torch.digamma),
    "sigmoid_backward": lambda result, grad, sigmoid: grad * sigmoid,
    "tanh_backward": lambda result, grad, tanh: grad * tanh * tanh,
    "silu_backward": lambda result, grad, x: grad * x.sigmoid() * 2,
    "mish_backward": lambda result, grad, x: grad * F.softplus(x).tanh() * 2,
    "gelu_backward": _gelu_gate,
    "hardswish_backward": lambda result, grad, x: grad * (x.abs() < 3) / 2,
    "arange": _ramp,
    "linspace": _spaced,
    "logspace": _log_spaced,
}
