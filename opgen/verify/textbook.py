"""PyTorch's fused functions as their stable textbook formulas, so that noise can enter at each sum.

Reductions keep their dimensions here. PyTorch's own function has already accepted the arguments.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from opgen.verify.noise import Noise, count_along

Dims = tuple[int, ...]


def _power(noise: Noise, x: Tensor, exponent: float) -> Tensor:
    """Like PyTorch's norms, it has no gradient at 0."""
    at_zero = 0.0 if exponent > 0 else math.inf
    return torch.where(x == 0, at_zero, noise.shaken(torch.where(x == 0, 1, x) ** exponent))


def _mean(noise: Noise, input: Tensor, dims: Dims, **_: Any) -> Tensor:
    return noise.shaken(noise.total(input, dims) / count_along(input, dims))


def _centred(noise: Noise, x: Tensor, dims: Dims) -> Tensor:
    return x - noise.spread(_mean(noise, x, dims), x.shape)


def _var(noise: Noise, input: Tensor, dims: Dims, correction: float, **_: Any) -> Tensor:
    squares = noise.shaken(_centred(noise, input, dims).square())
    return noise.shaken(noise.total(squares, dims) / max(count_along(input, dims) - correction, 0))


def _shifted(x: Tensor, dims: Dims) -> Tensor:
    return x - x.detach().amax(dims, keepdim=True)


def _softmax(noise: Noise, input: Tensor, dims: Dims, **_: Any) -> Tensor:
    powers = noise.shaken(_shifted(input, dims).exp())
    return noise.shaken(powers / noise.spread(noise.total(powers, dims), input.shape))


def _log_of_total(noise: Noise, exponents: Tensor, dims: Dims) -> Tensor:
    return noise.shaken(noise.total(noise.shaken(exponents.exp()), dims).log())


def _log_softmax(noise: Noise, input: Tensor, dims: Dims, **_: Any) -> Tensor:
    shifted = _shifted(input, dims)
    return shifted - noise.spread(_log_of_total(noise, shifted, dims), input.shape)


def _logsumexp(noise: Noise, input: Tensor, dims: Dims, **_: Any) -> Tensor:
    peak = input.detach().amax(dims, keepdim=True).nan_to_num(0, 0, 0)
    result = noise.shaken(peak + _log_of_total(noise, input.detach() - peak, dims))
    if not input.requires_grad:
        return result
    # PyTorch's gradient is exp(x - result), which has the result's rounding in it.
    slope = (input - result).exp().sum(dims, keepdim=True)
    return result + (slope - slope.detach())


def _vector_norm(noise: Noise, input: Tensor, dims: Dims, ord: float, **_: Any) -> Tensor:
    if ord == 0 or math.isinf(ord):
        return torch.linalg.vector_norm(input, ord, dims or None, keepdim=True)
    return _power(noise, noise.total(_power(noise, input.abs(), ord), dims), 1 / ord)


def _normalize(noise: Noise, input: Tensor, dims: Dims, p: float, eps: float, **_: Any) -> Tensor:
    return noise.shaken(input / noise.spread(_vector_norm(noise, input, dims, p).clamp(min=eps), input.shape))


def _rms_norm(noise: Noise, input: Tensor, dims: Dims, weight: Tensor | None, eps: float, **_: Any) -> Tensor:
    scale = noise.shaken((_mean(noise, noise.shaken(input.square()), dims) + eps).rsqrt())
    scaled = noise.shaken(input * noise.spread(scale, input.shape))
    return scaled if weight is None else scaled * noise.spread(weight, input.shape)


def _layer_norm(noise: Noise, input: Tensor, dims: Dims, bias: Tensor | None, **rest: Any) -> Tensor:
    scaled = _rms_norm(noise, _centred(noise, input, dims), dims, **rest)
    return scaled if bias is None else scaled + noise.spread(bias, input.shape)


def _loss(penalty: Callable[[Tensor], Tensor]) -> Callable[..., Tensor]:
    def loss(noise: Noise, input: Tensor, target: Tensor, reduction: str, **_: Any) -> Tensor:
        shape = torch.broadcast_tensors(input, target)[0].shape
        terms = penalty(noise.spread(input, shape) - noise.spread(target, shape))
        if reduction == "none":
            return terms
        dims = tuple(range(terms.dim()))
        return noise.total(terms, dims) if reduction == "sum" else _mean(noise, terms, dims)

    return loss


FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    "sum": lambda noise, input, dims, **_: noise.total(input, dims),
    "prod": lambda noise, input, dims, **_: noise.product(input, dims),
    "mean": _mean,
    "var": _var,
    "std": lambda noise, **named: _power(noise, _var(noise, **named), 0.5),
    "softmax": _softmax,
    "log_softmax": _log_softmax,
    "logsumexp": _logsumexp,
    "vector_norm": _vector_norm,
    "norm": lambda noise, p, **named: _vector_norm(noise, ord=2 if p in (None, "fro") else p, **named),
    "normalize": _normalize,
    "rms_norm": _rms_norm,
    "layer_norm": _layer_norm,
    "mse_loss": _loss(torch.square),
    "l1_loss": _loss(torch.abs),
}
