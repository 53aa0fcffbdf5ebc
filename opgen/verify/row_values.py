"""Rows of values that show what goes wrong in a reduction. Each changes a row of tame values in place."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

# Rows, and a random place in each.
Kind = Callable[[Tensor, Tensor], object]

_LARGE_MEANS = {torch.float32: 1e4, torch.float16: 1e3, torch.bfloat16: 200.0}
_NEAR_ONE_COUNT = 40


def _peak_last(rows: Tensor, places: Tensor) -> None:
    """Beside it, the rest of a softmax is nothing, however long the row is."""
    rows[:, -1] = 30


def _trough_last(rows: Tensor, places: Tensor) -> None:
    rows.scatter_(1, places, 30)[:, -1] = -30


def _negative(rows: Tensor, places: Tensor) -> None:
    """Padding of zeros would be the largest."""
    rows.abs_().add_(20).neg_()


def _large_mean(rows: Tensor, places: Tensor) -> None:
    rows.add_(_LARGE_MEANS.get(rows.dtype) or torch.iinfo(rows.dtype).max // 2)


def _one_nonzero(rows: Tensor, places: Tensor) -> None:
    rows.zero_()[:, -1] = 3


def _one_zero(rows: Tensor, places: Tensor) -> None:
    rows.fill_(1)[:, -1] = 0


def _near_one(rows: Tensor, places: Tensor) -> None:
    """However long the row is, its product is neither zero nor infinite."""
    stride = max(rows.shape[1] // _NEAR_ONE_COUNT, 1)
    factors = (rows[:, ::stride] / 8).exp() if rows.is_floating_point() else rows[:, ::stride] | 1
    rows.fill_(1)[:, ::stride] = factors
    rows[:, -1] = -3


def _ties(rows: Tensor, places: Tensor) -> None:
    rows.clamp_(0, 1).scatter_(1, places, 2)[:, -1] = 2


def _all_but_the_end_masked(rows: Tensor, places: Tensor) -> None:
    rows[:, : rows.shape[1] * 15 // 16] = -math.inf


def _two_nans(rows: Tensor, places: Tensor) -> None:
    rows.scatter_(1, places, math.nan)[:, -1] = math.nan


def _both_infinities(rows: Tensor, places: Tensor) -> None:
    rows.scatter_(1, places, math.inf)[:, -1] = -math.inf


def _zeros(rows: Tensor, places: Tensor) -> Tensor:
    return rows.zero_()


def _tame(rows: Tensor, places: Tensor) -> Tensor:
    return rows


KINDS: dict[str, list[Kind]] = {
    "telling": [
        _peak_last,
        _negative,
        _near_one,
        _large_mean,
        _trough_last,
        _one_nonzero,
        _one_zero,
        _ties,
        _zeros,
        _tame,
    ],
    "sparse": [_peak_last, _near_one, _one_nonzero, _one_zero, _trough_last, _zeros, _tame],
    "negative": [_negative],
    "large mean": [_large_mean],
    "non-finite": [
        lambda rows, places: rows.fill_(-math.inf),
        _all_but_the_end_masked,
        lambda rows, places: rows[:, -1].fill_(math.nan),
        lambda rows, places: rows.scatter_(1, places, math.inf),
        _two_nans,
        lambda rows, places: rows.masked_fill_(rows < 0, -math.inf),
        _both_infinities,
        _tame,
    ],
}


def with_row_kinds(tame: Tensor, flavour: str, axis: int, first: int, generator: torch.Generator) -> Tensor:
    """The rows along an axis take the flavour's kinds in turn, from the `first` on."""
    if not tame.numel() or not tame.dim():
        return tame
    kinds = KINDS["telling" if flavour == "non-finite" and not tame.is_floating_point() else flavour]
    axis = axis if -tame.dim() <= axis < tame.dim() else -1
    # Bools and uint8 take signed values, and wrap.
    lined_up = tame.movedim(axis, -1).to(tame.dtype if tame.dtype.is_signed else torch.int8).contiguous()
    rows = lined_up.view(-1, lined_up.shape[-1])
    places = torch.randint(rows.shape[1], (len(rows), 1), generator=generator)
    for at in range(min(len(kinds), len(rows))):
        kinds[(first + at) % len(kinds)](rows[at :: len(kinds)], places[at :: len(kinds)])
    return lined_up.movedim(-1, axis).to(tame.dtype).contiguous()
