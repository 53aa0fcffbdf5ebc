"""ATen's reductions and fused operators as their stable textbook formulas, so that noise enters each sum.

Each takes the arguments that its operator has already accepted. Reductions keep their dimensions here.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import torch
import torch.nn.functional as F
from torch import Tensor

from opgen.verify import window_errors

Dims = tuple[int, ...]
Dim = int | Sequence[int] | None


class Errors(Protocol):
    order: int

    def shaken(self, value: Tensor, term: Tensor | None = None) -> Tensor: ...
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


def _affine(noise: Errors, normalized: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    return noise.shaken(normalized) * (1 if weight is None else weight) + (0 if bias is None else bias)


def _normalize(
    noise: Errors, x: Tensor, dims: Sequence[int], weight: Tensor | None, bias: Tensor | None, eps: float
) -> tuple[Tensor, ...]:
    """With its mean and its scale."""
    mean = _mean(noise, x, dims)
    scale = noise.shaken((_mean(noise, noise.shaken((x - mean).square()), dims) + eps).rsqrt())
    return _affine(noise, (x - mean) * scale, weight, bias), mean, scale


def _normalize_backward(
    noise: Errors,
    grad: Tensor,
    x: Tensor,
    statistics: tuple[Tensor, Tensor],
    weight: Tensor | None,
    dims: Sequence[int] | None,
    shared: Sequence[int],
    wanted: Sequence[bool],
) -> list[Tensor]:
    """The statistics are the input's own over `dims`, if there are any. The weight repeats along `shared`."""
    mean, scale = statistics
    normalized = noise.shaken((x - mean) * scale)
    weighted = noise.shaken(grad * (1 if weight is None else weight))
    if dims is not None:
        along = noise.shaken(normalized * _mean(noise, noise.shaken(weighted * normalized), dims))
        weighted = weighted - _mean(noise, noise.shaken(weighted), dims) - along
    lead = (0, *(dim + 1 for dim in shared))
    of_weight, of_bias = (noise.total(each[None], lead) for each in (grad * normalized, grad))
    gradients = weighted * scale, of_weight, of_bias
    return [each for each, is_wanted in zip(gradients, wanted, strict=True) if is_wanted]


def _layer_norm(noise: Errors, x: Tensor, shape: Sequence[int], *rest: Any) -> tuple[Tensor, ...]:
    return _normalize(noise, x, range(-len(shape), 0), *rest)


def _layer_norm_backward(noise: Errors, grad: Tensor, x: Tensor, shape: Sequence[int], *rest: Any) -> Any:
    mean, scale, weight, _, wanted = rest
    dims, lead = range(-len(shape), 0), range(x.dim() - len(shape))
    return _normalize_backward(noise, grad, x, (mean, scale), weight, dims, lead, wanted)


def _shaped(shape: Sequence[int], *tensors: Any) -> list[Any]:
    return [None if each is None else each.reshape(shape) for each in tensors]


def _group_norm(noise: Errors, x: Tensor, weight: Any, bias: Any, *rest: Any) -> tuple[Tensor, ...]:
    batch, _, places, groups, eps = rest
    weight, bias = _shaped((groups, -1, 1), weight, bias)
    return _normalize(noise, x.reshape(batch, groups, -1, places), (2, 3), weight, bias, eps)


def _group_norm_backward(noise: Errors, grad: Tensor, x: Tensor, *rest: Any) -> list[Tensor]:
    mean, scale, weight, batch, _, places, groups, wanted = rest
    grad, x = _shaped((batch, groups, -1, places), grad, x)
    mean, scale, weight = *_shaped((batch, groups, 1, 1), mean, scale), *_shaped((groups, -1, 1), weight)
    return _normalize_backward(noise, grad, x, (mean, scale), weight, (2, 3), (0, 3), wanted)


def _batch_norm(noise: Errors, x: Tensor, *rest: Any) -> tuple[Tensor, ...]:
    (weight, bias, mean, variance), (is_training, _, eps) = _shaped((-1, 1), *rest[:4]), rest[4:]
    x = x.reshape(*x.shape[:2], -1)
    if is_training:
        return _normalize(noise, x, (0, 2), weight, bias, eps)
    return (_affine(noise, (x - mean) * noise.shaken((variance + eps).rsqrt()), weight, bias),)


def _batch_norm_backward(noise: Errors, grad: Tensor, x: Tensor, *rest: Any) -> list[Tensor]:
    weight, mean, variance, own_mean, own_scale, is_training, eps, wanted = rest
    given = (own_mean, own_scale) if is_training else (mean, noise.shaken((variance + eps).rsqrt()))
    grad, x = _shaped((*x.shape[:2], -1), grad, x)
    mean, scale, weight = _shaped((-1, 1), *given, weight)
    dims = (0, 2) if is_training else None
    return _normalize_backward(noise, grad, x, (mean, scale), weight, dims, (0, 2), wanted)


def reduced_loss(noise: Errors, losses: Tensor, reduction: int) -> Tensor:
    """`reduction` counts none, mean and sum."""
    return (_mean if reduction == 1 else _sum)(noise, losses) if reduction else losses


def _mse_loss(noise: Errors, x: Tensor, target: Tensor, reduction: int = 1) -> Tensor:
    return reduced_loss(noise, noise.shaken((x - target).square()), reduction)


def _std(noise: Errors, *values: Any, **named: Any) -> Tensor:
    return noise.shaken(_var(noise, *values, **named).sqrt())


def _with_mean(dispersion: Callable[..., Tensor]) -> Callable[..., Any]:
    return lambda noise, *values, **named: (dispersion(noise, *values, **named), _mean(noise, *values))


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
    **window_errors.FORMULAS,
    "sum": _sum,
    "mean": _mean,
    "prod": _prod,
    "cumprod": _cumprod,
    "cumsum": lambda noise, x, dim, **_: noise.running_total(x, dim),
    "logcumsumexp": _logcumsumexp,
    "var": _var,
    "std": _std,
    "var_mean": _with_mean(_var),
    "std_mean": _with_mean(_std),
    "nansum": lambda noise, x, *rest, **_: _sum(noise, x.masked_fill(x.isnan(), 0), *rest),
    "_softmax": _softmax,
    "_softmax_backward_data": _softmax_backward,
    "_log_softmax": _log_softmax,
    "_log_softmax_backward_data": _log_softmax_backward,
    "logsumexp": _logsumexp,
    "linalg_vector_norm": _vector_norm,
    "norm": _vector_norm,
    "native_layer_norm": _layer_norm,
    "native_layer_norm_backward": _layer_norm_backward,
    "native_group_norm": _group_norm,
    "native_group_norm_backward": _group_norm_backward,
    "native_batch_norm": _batch_norm,
    "native_batch_norm_backward": _batch_norm_backward,
    "mse_loss": _mse_loss,
    "nll_loss_forward": _nll_loss,
    "nll_loss2d_forward": _nll_loss,
}
