"""ATen's pooling, convolution and resampling with the errors that another order or rounding would bring.

Each takes the arguments that its operator has already accepted.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol

import torch
from torch import Tensor

aten = torch.ops.aten
_OVERFLOWS = (math.inf, -math.inf, math.nan)  # what some order of the terms may give


class Errors(Protocol):
    order: int

    def shaken(self, value: Tensor, term: Tensor | None = None, ulps: float = 2) -> Tensor: ...


def _in_sequence(noise: Errors, total: Tensor, magnitudes: Tensor, terms: float, scale: float = 1) -> Tensor:
    """PyTorch adds a window's terms one by one. `scale` times the magnitudes are those of the terms added."""
    moved = noise.shaken(total, magnitudes, 1 + terms / 4)
    overflows = magnitudes * scale > torch.finfo(total.dtype).max
    return torch.where(overflows, _OVERFLOWS[noise.order - 1], moved) if noise.order else moved


def _sizes(value: Tensor) -> Tensor:
    """Of the finite elements, in a dtype in which their sums do not overflow."""
    return value.nan_to_num(0, 0, 0).abs().double()


def _most_terms(inputs: Sequence[int], outputs: Sequence[int]) -> int:
    """Of adaptive windows, either way."""
    return math.prod(max(a // max(b, 1), b // max(a, 1)) + 2 for a, b in zip(inputs, outputs, strict=True))


def _mean_of_windows(op: Any, dims: int, noise: Errors, x: Tensor, *rest: Any) -> Tensor:
    """Or its gradient. The first numbers of sliding windows are their sizes."""
    total, numbers = op(x, *rest), [each for each in rest if not torch.is_tensor(each)]
    if "adaptive" in str(op):
        terms = _most_terms(x.shape[-dims:], total.shape[-dims:])
    else:
        terms = math.prod((list(numbers[0]) * dims)[:dims])
    return _in_sequence(
        noise,
        total,
        op(_sizes(x), *(_sizes(v) if torch.is_tensor(v) else v for v in rest)),
        terms,
        scale=terms,
    )


def _convolution(noise: Errors, x: Tensor, weight: Tensor, bias: Tensor | None, *rest: Any) -> Tensor:
    magnitudes = aten.convolution(_sizes(x), _sizes(weight), bias if bias is None else _sizes(bias), *rest)
    return _in_sequence(noise, aten.convolution(x, weight, bias, *rest), magnitudes, weight[0].numel() + 1)


def _convolution_backward(noise: Errors, grad: Tensor, x: Tensor, weight: Tensor, *rest: Any) -> list[Tensor]:
    totals = aten.convolution_backward(grad, x, weight, *rest)
    magnitudes = aten.convolution_backward(_sizes(grad), _sizes(x), _sizes(weight), *rest)
    by_tree = 2 * math.log2(grad.numel() // len(weight) + 1)
    terms = weight.numel() / x.size(1), by_tree, by_tree
    return [
        _in_sequence(noise, *each)
        for each in zip(totals, magnitudes, terms, strict=True)
        if each[0] is not None
    ]


def _neighbours(
    noise: Errors, inputs: int, outputs: int, is_aligned: bool, factor: float | None, like: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """For each output, two inputs and the weight of the second. A position rounds as any product does."""
    counted = torch.arange(outputs, dtype=like.dtype)
    if inputs == outputs:
        return counted.long(), counted.long(), counted * 0
    scale = (inputs - 1) / max(outputs - 1, 1) if is_aligned else 1 / factor if factor else inputs / outputs
    offset = 0 if is_aligned else 0.5
    product = (counted + offset) * like.new_tensor(scale)
    places = ((noise.shaken(product) if noise.order else product) - offset).clamp(min=0)
    first = places.long().clamp(max=inputs - 1)
    return first, (first + 1).clamp(max=inputs - 1), (places - first).clamp(max=1)


def _linear(noise: Errors, x: Tensor, sizes: Sequence[int], is_aligned: bool, *factors: Any) -> Tensor:
    for dim, (size, factor) in enumerate(zip(sizes, (*factors, None, None, None), strict=False), 2):
        first, second, share = _neighbours(noise, x.size(dim), size, is_aligned, factor, x)
        rows = x.movedim(dim, -1)
        x = (noise.shaken(rows[..., first] * (1 - share)) + noise.shaken(rows[..., second] * share)).movedim(
            -1, dim
        )
    return x


def _linear_backward(
    noise: Errors, grad: Tensor, sizes: Sequence[int], shape: Sequence[int], is_aligned: bool, *factors: Any
) -> Tensor:
    both = torch.stack([grad, grad.abs()])
    for dim, (size, factor) in enumerate(zip(sizes, (*factors, None, None, None), strict=False), 2):
        first, second, share = _neighbours(noise, shape[dim], size, is_aligned, factor, grad)
        rows = both.movedim(dim + 1, -1)
        totals = rows.new_zeros(*rows.shape[:-1], shape[dim]).index_add(-1, first, rows * (1 - share))
        both = totals.index_add(-1, second, rows * share).movedim(-1, dim + 1)
    return _in_sequence(noise, both[0], both[1], 2 * _most_terms(shape[2:], sizes))


def _added_back(op: Any, noise: Errors, grad: Tensor, *rest: Any) -> Tensor:
    """The gradient of taking single elements, some of them several times."""
    repeats = op(torch.ones_like(grad), *rest)
    return _in_sequence(noise, op(grad, *rest), op(grad.abs(), *rest), float(repeats.max()))


def _moved_grid(noise: Errors, grid: Tensor) -> Tensor:
    """A position is computed from the coordinate plus 1."""
    return noise.shaken(grid, grid.abs() + 1)


def _sampled(op: Any, noise: Errors, x: Tensor, grid: Tensor, *modes: Any) -> Tensor:
    moved = _moved_grid(noise, grid)
    return _in_sequence(
        noise, op(x, moved, *modes), op(_sizes(x), moved.double(), *modes), 2 ** grid.size(-1)
    )


def _sampled_backward(
    op: Any, noise: Errors, grad: Tensor, x: Tensor, grid: Tensor, *rest: Any
) -> list[Tensor]:
    """A coordinate's gradient adds up differences of corners, whose terms round one by one."""
    moved, ulps = _moved_grid(noise, grid), 4 + math.log2(x.size(1) + 1)
    of_input, of_grid = op(noise.shaken(grad), noise.shaken(x, ulps=ulps), moved, *rest)
    if of_input is None:
        return [of_grid]
    magnitudes, repeats = (op(each, x, moved, *rest)[0] for each in (grad.abs(), torch.ones_like(grad)))
    return [_in_sequence(noise, of_input, magnitudes, 8 * float(repeats.nan_to_num(0).max())), of_grid]


FORMULAS: dict[str, Callable[..., Any]] = {
    "convolution": _convolution,
    "convolution_backward": _convolution_backward,
    **{
        name: partial(_mean_of_windows, getattr(aten, name), dims)
        for dims in (2, 3)
        for kind in ("avg_pool", "_adaptive_avg_pool")
        for name in (f"{kind}{dims}d", f"{kind}{dims}d_backward")
    },
    **{
        f"upsample_{mode}{end}": function
        for mode in ("linear1d", "bilinear2d", "trilinear3d")
        for end, function in (("", _linear), ("_backward", _linear_backward))
    },
    **{
        name: partial(_added_back, getattr(aten, name))
        for dims in (1, 2, 3)
        for name in (
            f"upsample_nearest{dims}d_backward",
            f"_upsample_nearest_exact{dims}d_backward",
            f"max_pool{max(dims, 2)}d_with_indices_backward",
            f"adaptive_max_pool{max(dims, 2)}d_backward",
        )
    },
    **{
        f"grid_sampler_{dims}d{end}": partial(function, getattr(aten, f"grid_sampler_{dims}d{end}"))
        for dims in (2, 3)
        for end, function in (("", _sampled), ("_backward", _sampled_backward))
    },
}
