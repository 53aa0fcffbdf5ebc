"""The sorts of a reference, whose ties PyTorch leaves open. It breaks them stably, or as the operator did."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

SORTS = frozenset(["sort", "topk", "kthvalue", "median"])


@dataclass(frozen=True)
class Sort:
    """One call. Its tensors have the sorted dimension last."""

    key: Tensor
    positions: Tensor
    dim: int
    descending: bool
    first: int  # the rank of the first position
    is_stable: bool

    def laid_out(self, positions: Tensor) -> Tensor:
        return positions.movedim(-1, self.dim)

    def admits(self, positions: Tensor, margin: Tensor | None) -> Tensor:
        """The rows for which these are right too, if each key may be off by its margin."""
        inside = positions.clamp(0, self.key.size(-1) - 1)
        own, expected = self.key.gather(-1, inside), self.key.gather(-1, self.positions)
        is_tie = (own == expected) | (own.isnan() & expected.isnan())
        is_right = inside == self.positions if self.is_stable else is_tie
        if margin is not None:
            low, high = ((self.key.double() + side * margin).where(margin > 0, self.key) for side in (-1, 1))
            least, most = (
                end.sort(descending=self.descending).values.narrow(-1, self.first, positions.size(-1))
                for end in (low, high)
            )
            is_near = (low.gather(-1, inside) <= most) & (high.gather(-1, inside) >= least)
            is_right |= is_near & (margin.gather(-1, inside) + margin.gather(-1, self.positions) > 0)
        are_distinct = (inside.sort().values.diff() != 0).all(-1)
        return (is_right & (inside == positions)).all(-1) & are_distinct


def _ranks(name: str, named: Mapping[str, Any], length: int) -> tuple[int, int, bool]:
    """The first, their count, and whether they descend."""
    if name == "sort":
        return 0, length, named["descending"]
    if name == "topk":
        return 0, named["k"], named["largest"]
    return named["k"] - 1 if name == "kthvalue" else (length - 1) // 2, 1, False


@dataclass
class Orders:
    """Those of one run. A call in a narrower dtype than `wide` serves only for its errors."""

    wide: torch.dtype = torch.float32
    given: Mapping[int, Tensor] = field(default_factory=dict)  # positions, by the number of the sort
    sorts: list[Sort] = field(default_factory=list)

    def call(self, name: str, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        result, key = op(*args, **kwargs), args[0]
        if isinstance(result, Tensor) and not key.numel() and not key.is_floating_point():
            return result.zero_()  # PyTorch casts NaN, which gives what the CPU likes
        is_narrow = key.is_floating_point() and key.dtype is not self.wide
        if isinstance(result, Tensor) or not key.dim() or not result[1].numel() or is_narrow:
            return result
        defaults = {a.name: a.default_value for a in op._schema.arguments}
        named = defaults | dict(zip(defaults, args, strict=False)) | kwargs
        dim, rows = named["dim"], key.movedim(named["dim"], -1)
        first, count, descending = _ranks(name, named, rows.size(-1))
        positions = rows.sort(stable=True, descending=descending).indices.narrow(-1, first, count)
        if name == "median":  # of a row with NaN, it is the first NaN
            positions = torch.where(
                rows.isnan().any(-1, True), rows.isnan().int().argmax(-1, True), positions
            )
        positions = self.given.get(len(self.sorts), positions)
        sort = Sort(rows.clone(), positions, dim, descending, first, bool(named.get("stable")))
        self.sorts.append(sort)
        for tensor, value in zip(result, (rows.gather(-1, positions), positions), strict=True):
            tensor.copy_(sort.laid_out(value).reshape(tensor.shape))
        return result


def _margin(key: Tensor, others: Iterable[Tensor]) -> Tensor:
    """Twice as far as any of the other runs has moved each key."""
    margin = torch.zeros(key.shape, dtype=torch.float64)
    for other in others:
        distance = (other.double() - key.double()).abs().nan_to_num(0, 0, 0)
        margin = torch.maximum(margin, 2 * distance)
    return margin


def positions_shown(
    sorts: list[Sort], pairs: list[tuple[Tensor, Tensor]], noisy_sorts: Callable[[], list[list[Sort]]]
) -> dict[int, Tensor]:
    """Where a result is a sort's positions and differs: the operator's in the rows that they are right for.

    `pairs` has each result as it is expected and as it came.
    """
    shown = {}
    for number, sort in enumerate(sorts):
        laid_out = sort.laid_out(sort.positions)
        for expected, got in pairs:
            is_comparable = not expected.is_floating_point() and got.numel() == expected.numel()
            if not is_comparable or not torch.equal(expected.flatten().long(), laid_out.flatten()):
                continue
            own = got.long().reshape(laid_out.shape).movedim(sort.dim, -1)
            if torch.equal(own, sort.positions):
                continue
            is_right = sort.admits(own, None)
            if not is_right.all() and sort.key.is_floating_point():
                keys = (run[number].key for run in noisy_sorts() if len(run) == len(sorts))
                is_right = sort.admits(own, _margin(sort.key, keys))
            shown[number] = torch.where(is_right.unsqueeze(-1), own, sort.positions)
    return shown
