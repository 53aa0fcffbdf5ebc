"""The losses that ATen has in one kernel, as in textbook.py: noise enters each term, and their sum."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from opgen.verify.textbook import Errors, reduced_loss

_ATEN = torch.ops.aten


def _of_one_term(name: str) -> Callable[..., Tensor]:
    def loss(noise: Errors, x: Tensor, target: Tensor, reduction: int = 1, *rest: Any) -> Tensor:
        return reduced_loss(noise, noise.shaken(getattr(_ATEN, name)(x, target, 0, *rest)), reduction)

    return loss


def _soft_margin(noise: Errors, x: Tensor, target: Tensor, reduction: int = 1) -> Tensor:
    return reduced_loss(noise, noise.shaken(noise.shaken(-x * target).exp().log1p()), reduction)


def _weighted(noise: Errors, first: Tensor, second: Tensor, weight: Tensor | None, reduction: int) -> Tensor:
    losses = noise.shaken(first) - noise.shaken(second)
    return reduced_loss(noise, losses if weight is None else noise.shaken(losses * weight), reduction)


def _binary_entropy(
    noise: Errors, x: Tensor, target: Tensor, weight: Any = None, reduction: int = 1
) -> Tensor:
    terms = (target - 1) * (-x).log1p().clamp(min=-100), target * x.log().clamp(min=-100)
    return _weighted(noise, *terms, weight, reduction)


def _logit_entropy(
    noise: Errors, x: Tensor, target: Tensor, weight: Any = None, pos_weight: Any = None, reduction: int = 1
) -> Tensor:
    factor = 1 if pos_weight is None else noise.shaken((pos_weight - 1) * target) + 1
    return _weighted(noise, (1 - target) * x, factor * F.logsigmoid(x), weight, reduction)


def _largest_hinge(x: Tensor, margin: float) -> Tensor:
    return 2 * torch.atleast_2d(x).abs().amax(-1) + abs(margin)


def _multi_margin(
    noise: Errors,
    x: Tensor,
    target: Tensor,
    p: int = 1,
    margin: float = 1,
    weight: Any = None,
    reduction: int = 1,
) -> Tensor:
    losses = _ATEN.multi_margin_loss(x, target, p, margin, weight, 0).flatten()
    term = _largest_hinge(x, margin) ** p * (1 if weight is None else weight[target.flatten()])
    return reduced_loss(noise, noise.shaken(losses, term), reduction)


def _multilabel_margin(noise: Errors, x: Tensor, target: Tensor, reduction: int) -> Tensor:
    losses, is_target = _ATEN.multilabel_margin_loss_forward(x, target, 0)
    term = _largest_hinge(x, 1) * is_target.sum(-1).flatten()
    return reduced_loss(noise, noise.shaken(losses.flatten(), term), reduction)


LOSSES: dict[str, Callable[..., Any]] = {
    **{name: _of_one_term(name) for name in ("smooth_l1_loss", "huber_loss")},
    "soft_margin_loss": _soft_margin,
    "binary_cross_entropy": _binary_entropy,
    "binary_cross_entropy_with_logits": _logit_entropy,
    "multi_margin_loss": _multi_margin,
    "multilabel_margin_loss_forward": _multilabel_margin,
}
