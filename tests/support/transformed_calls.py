"""Calls of the catalog's kinds of formula, each beside the same in PyTorch's own functions."""

from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.nn.functional as F


class Case(NamedTuple):
    ours: Callable  # it takes the operators first
    theirs: Callable
    shapes: list  # of the floats; an int64 tensor below n is (shape, n)

    def tensors(self, lead=()):
        def made(shape):
            is_index = shape and isinstance(shape[0], tuple)
            return torch.randint(shape[1], (*lead, *shape[0])) if is_index else torch.randn((*lead, *shape))

        return [made(shape) for shape in self.shapes]


def _add_rms_norm(x, residual, weight):
    return F.rms_norm(x + residual, [8], weight, 1e-6), x + residual


def _moe_combine(rows, index, weights):
    return (rows[index] * weights[..., None]).sum(1)


CASES = {
    "broadcast": Case(lambda ops, x, b: ops.bias_gelu(x, b), lambda x, b: F.gelu(x + b), [(4, 6), (6,)]),
    "number": Case(lambda ops, x: ops.clamp(x, -0.5, 1) * x, lambda x: x.clamp(-0.5, 1) * x, [(4, 6)]),
    "in place": Case(lambda ops, x, y: ops.mul_(x.sin(), y), lambda x, y: x.sin() * y, [(4, 6), (4, 1)]),
    "norm": Case(
        lambda ops, x, w: ops.rms_norm(x, [8], w, 0.1),
        lambda x, w: x * (x.square().mean(-1, keepdim=True) + 0.1).rsqrt() * w,
        [(2, 5, 8), (8,)],
    ),
    "two results": Case(lambda ops, *t: ops.add_rms_norm(*t), _add_rms_norm, [(6, 8), (6, 8), (8,)]),
    "one of two": Case(
        lambda ops, *t: ops.add_rms_norm(*t)[0], lambda *t: _add_rms_norm(*t)[0], [(6, 8), (6, 8), (8,)]
    ),
    "halves": Case(lambda ops, x: ops.swiglu(x), lambda x: F.silu(x[:, :4]) * x[:, 4:], [(6, 8)]),
    "dim": Case(lambda ops, x: ops.softmax(x, 0), lambda x: x.softmax(0), [(4, 6)]),
    "dims": Case(lambda ops, x: ops.mean(x.sin(), [0, -1]), lambda x: x.sin().mean((0, 2)), [(5, 4, 2)]),
    "all dims": Case(lambda ops, x: ops.sum(x.sin()), lambda x: x.sin().sum(), [(4, 6)]),
    "scan": Case(lambda ops, x: ops.logcumsumexp(x, 1), lambda x: x.exp().cumsum(1).log(), [(4, 6)]),
    "lookup": Case(lambda ops, w, i: ops.embedding(w, i), lambda w, i: w[i], [(5, 6), ((4, 2), 5)]),
    "gather": Case(lambda ops, x, i: ops.gather(x, 1, i), lambda x, i: x.gather(1, i), [(4, 6), ((4, 3), 6)]),
    "fixed ranks": Case(lambda ops, *t: ops.moe_combine(*t), _moe_combine, [(5, 8), ((4, 2), 5), (4, 2)]),
    "loss": Case(
        lambda ops, x, t: ops.cross_entropy(x, t, reduction="none"),
        lambda x, t: -x.log_softmax(1).gather(1, t[:, None])[:, 0],
        [(4, 6), ((4,), 6)],
    ),
}


def loss_of(function):
    """Not linear, so that the results' gradients have gradients."""

    def loss(*tensors):
        results = function(*tensors)
        return sum(result.sin().sum() for result in (results if isinstance(results, tuple) else [results]))

    return loss


def floats_among(tensors):
    return tuple(at for at, tensor in enumerate(tensors) if tensor.is_floating_point())
