"""ATen's reductions and fused operators as their stable textbook formulas, so that noise enters each sum.

Each takes the arguments that its operator has already accepted. Reductions keep their dimensions here.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import torch
import torch.nn.functional as F
from torch import Tensor

Dims = tuple[int, ...]
Dim = int | Sequence[int] | None


class Errors(Protocol):
    order: int

    def shaken(self, value: Tensor) -> Tensor: ...
    def total(self, x: Tensor, dims: Dims) -> Tensor: ...
    def scanned(self, totals: Tensor, magnitudes: Tensor, dim: int) -> Tensor: ...
    def running_total(self, x: Tensor, dim: int) -> Tensor: ...
    def factors(self, x: Tensor) -> Tensor: ...


def count_along(x: Tensor, dims: Dims) -> int:
    return math.prod(x.shape[dim] for dim in dims)


def _dims(x: Tensor, dim: Dim) -> Dims:
    listed = (dim,) if isinstance(dim, int) else dim or range(x.dim())
    return tuple(listed) if x.dim() else ()


def _sum(noise: Errors, x: Tensor, dim: Dim = None, *_: Any, **options: Any) -> Tensor:
    return noise.total(x, _dims(x, dim))


def _mean(noise: Errors, x: Tensor, dim: Dim = None, *_: Any, **options: Any) -> Tensor:
    return noise.shaken(_sum(noise, x, dim) / count_along(x, _dims(x, dim)))


def _prod(noise: Errors, x: Tensor, dim: int | None = None, *_: Any, **options: Any) -> Tensor:
    """The large factors may come first, or the small ones."""
    x = x.reshape(1, -1) if dim is None or not x.dim() else x.movedim(dim, -1)
    product = noise.factors(x).double().prod(-1).to(x.dtype)
    large, small = (x.abs().clamp(**{end: 1}).prod(-1) for end in ("min", "max"))
    sign = torch.ones_like(x).copysign(x).prod(-1)
    overflows, underflows = large.isinf(), small < torch.finfo(x.dtype).tiny
    match noise.order:
        case 1:
            return torch.where(overflows | underflows, sign * large * small, product)
        case 2:
            return torch.where(overflows & ~(x == 0).any(-1), sign * large, product)
        case 3:
            return torch.where((small == 0) & x.isfinite().all(-1), 0, product)
    return product


def _cumprod(noise: Errors, x: Tensor, dim: int, **options: Any) -> Tensor:
    """PyTorch's stays at zero or infinity once a double has got there. That of order 0 has no such limit."""
    factors = noise.factors(x)
    if noise.order:
        return factors.cumprod(dim)
    signs = torch.ones_like(x).copysign(x).cumprod(dim)
    return (signs * factors.double().abs().log().cumsum(dim).exp()).to(x.dtype)


def _var(
    noise: Errors, x: Tensor, dim: Dim = None, *, correction: Any = None, keepdim: bool = False
) -> Tensor:
    """PyTorch's works in float64, and so does that of order 0. Any other may overflow."""
    x = x if noise.order else x.double()
    squares = noise.shaken((x - _mean(noise, x, dim)).square())
    freedom = count_along(x, _dims(x, dim)) - (1 if correction is None else correction)
    return noise.shaken(_sum(noise, squares, dim) / max(freedom, 0))


def _shifted(x: Tensor, dim: int) -> Tensor:
    return x - x.amax(dim, keepdim=True)


def _softmax(noise: Errors, x: Tensor, dim: int, half_to_float: bool) -> Tensor:
    powers = noise.shaken(_shifted(x, dim).exp())
    return noise.shaken(powers / _sum(noise, powers, dim))


def _softmax_backward(noise: Errors, grad: Tensor, result: Tensor, dim: int, dtype: torch.dtype) -> Tensor:
    shares = noise.shaken(grad * result)
    return shares - noise.shaken(result * _sum(noise, noise.shaken(grad * result), dim))


def _log_of_total(noise: Errors, exponents: Tensor, dim: Dim) -> Tensor:
    return noise.shaken(_sum(noise, noise.shaken(exponents.exp()), dim).log())


def _log_softmax(noise: Errors, x: Tensor, dim: int, half_to_float: bool) -> Tensor:
    shifted = _shifted(x, dim)
    return shifted - _log_of_total(noise, shifted, dim)


def _log_softmax_backward(
    noise: Errors, grad: Tensor, result: Tensor, dim: int, dtype: torch.dtype
) -> Tensor:
    return grad - noise.shaken(noise.shaken(result).exp() * _sum(noise, grad, dim))


def _logsumexp(noise: Errors, x: Tensor, dim: Dim, keepdim: bool = False) -> Tensor:
    peak = x.amax(_dims(x, dim), keepdim=True).nan_to_num(0, 0, 0)
    return noise.shaken(peak + _log_of_total(noise, x - peak, dim))


def _logcumsumexp(noise: Errors, x: Tensor, dim: int) -> Tensor:
    """Each step rounds a sum, its logarithm, and that plus the largest element so far."""
    exact = x.double().logcumsumexp(dim)
    sizes = 1 + exact.abs() + (exact - x.cummax(dim).values)
    return noise.shaken(noise.scanned(exact, sizes, dim).to(x.dtype))


def _vector_norm(noise: Errors, x: Tensor, ord: Any = 2, dim: Dim = None, *_: Any, **options: Any) -> Tensor:
    ord = 2 if ord is None else ord
    if ord == 0 or math.isinf(ord):
        return torch.linalg.vector_norm(x, ord, _dims(x, dim) or None, keepdim=True)
    return noise.shaken(_sum(noise, noise.shaken(x.abs() ** ord), dim).double() ** (1 / ord))


def _layer_norm(
    noise: Errors, x: Tensor, shape: Sequence[int], weight: Tensor | None, bias: Tensor | None, eps: float
) -> tuple[Tensor, ...]:
    dims = range(-len(shape), 0)
    mean = _mean(noise, x, dims)
    scale = noise.shaken((_mean(noise, noise.shaken((x - mean).square()), dims) + eps).rsqrt())
    scaled = noise.shaken((x - mean) * scale) * (1 if weight is None else weight)
    return scaled + (0 if bias is None else bias), mean, scale


def _layer_norm_backward(
    noise: Errors,
    grad: Tensor,
    x: Tensor,
    shape: Sequence[int],
    mean: Tensor,
    scale: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    wanted: Sequence[bool],
) -> list[Tensor]:
    dims, lead = range(-len(shape), 0), tuple(range(1, x.dim() - len(shape) + 1))
    normalized = noise.shaken((x - mean) * scale)
    weighted = noise.shaken(grad * (1 if weight is None else weight))
    along = noise.shaken(normalized * _mean(noise, noise.shaken(weighted * normalized), dims))
    of_input = (weighted - _mean(noise, noise.shaken(weighted), dims) - along) * scale
    of_weight, of_bias = (noise.total(each[None], (0, *lead)) for each in (grad * normalized, grad))
    return [each for each, is_wanted in zip((of_input, of_weight, of_bias), wanted, strict=True) if is_wanted]


def _mse_loss(noise: Errors, x: Tensor, target: Tensor, reduction: int = 1) -> Tensor:
    """`reduction` counts none, mean and sum."""
    squares = noise.shaken((x - target).square())
    return (_mean if reduction == 1 else _sum)(noise, squares) if reduction else squares


def _nll_loss(
    noise: Errors, x: Tensor, target: Tensor, weight: Tensor | None, reduction: int, ignore_index: int
) -> Tensor:
    def of(values: Tensor) -> Tensor:
        return F.nll_loss(values, target, weight, ignore_index=ignore_index, reduction="none")

    losses = of(x) if weight is None else noise.shaken(of(x))
    if reduction == 1:
        return noise.shaken(_sum(noise, losses) / _sum(noise, of(torch.full_like(x, -1))))
    return _sum(noise, losses) if reduction else losses


FORMULAS: dict[str, Callable[..., Any]] = {
    "sum": _sum,
    "mean": _mean,
    "prod": _prod,
    "cumprod": _cumprod,
    "cumsum": lambda noise, x, dim, **_: noise.running_total(x, dim),
    "logcumsumexp": _logcumsumexp,
    "var": _var,
    "std": lambda noise, *values, **named: noise.shaken(_var(noise, *values, **named).sqrt()),
    "_softmax": _softmax,
    "_softmax_backward_data": _softmax_backward,
    "_log_softmax": _log_softmax,
    "_log_softmax_backward_data": _log_softmax_backward,
    "logsumexp": _logsumexp,
    "linalg_vector_norm": _vector_norm,
    "norm": _vector_norm,
    "native_layer_norm": _layer_norm,
    "native_layer_norm_backward": _layer_norm_backward,
    "mse_loss": _mse_loss,
    "nll_loss_forward": _nll_loss,
    "nll_loss2d_forward": _nll_loss,
}
