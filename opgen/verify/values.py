"""Test values: tame, wild and special."""

import math
from dataclasses import dataclass
from typing import Literal

import torch

Flavour = Literal[
    "tame", "kinks", "wild", "special", "telling", "sparse", "negative", "large mean", "non-finite"
]
Bounds = tuple[float, float] | None

_BITS_OF = {torch.float32: torch.int32, torch.float16: torch.int16, torch.bfloat16: torch.int16}
_ORDINARY = [0.0, 0.1, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 6.0, 20.0, 89.0, 100.0, 257.0, 1e4]
# 10001 cancels against 1e4 only if promotion to a 16-bit float has rounded it.
_ORDINARY_INTEGERS = [0, 1, 2, 3, 7, 8, 31, 32, 63, 64, 10001, 2**24 + 1, 2**31, 2**32, 2**53 + 1]


def special_values(dtype: torch.dtype) -> torch.Tensor:
    if dtype is torch.bool:
        return torch.tensor([False, True])
    if not dtype.is_floating_point:
        limits = torch.iinfo(dtype)
        near = [*_ORDINARY_INTEGERS, limits.max - 1, limits.max]
        numbers = {limits.min, *near, *(-number for number in near)}
        return torch.tensor(sorted(n for n in numbers if limits.min <= n <= limits.max), dtype=dtype)
    real = torch.finfo(dtype)
    sizes = [*_ORDINARY, real.tiny * real.eps, real.tiny, real.eps, 1 - real.eps / 2, real.max, math.inf]
    return torch.tensor([*sizes, *(-size for size in sizes), math.nan], dtype=dtype)


MOST_SPECIALS = len(special_values(torch.float32))


@dataclass
class ValueSource:
    generator: torch.Generator

    def _integers(self, low: int, high: int, count: int) -> torch.Tensor:
        return torch.randint(low, high, (count,), generator=self.generator)

    def _wild(self, count: int, dtype: torch.dtype) -> torch.Tensor:
        """Every magnitude. A 16-bit float takes each of its values in turn."""
        if dtype in (torch.float16, torch.bfloat16):
            patterns = torch.randperm(max(count, 2**16), generator=self.generator)[:count]
            return patterns.to(torch.int16).view(dtype)
        bits = self._integers(-(2**63), 2**63 - 1, count)
        if dtype.is_floating_point:
            return bits.to(_BITS_OF[dtype]).view(dtype)
        return (bits >> self._integers(64 - 8 * dtype.itemsize, 64, count)).to(dtype)

    def draw(
        self, flavour: Flavour, count: int, dtype: torch.dtype, bounds: Bounds, turn: int = 0
    ) -> torch.Tensor:
        """Tensors of different turns meet in every pair of special values."""
        if dtype is torch.bool:
            return self._integers(0, 2, count).bool()
        if dtype.is_floating_point and dtype.itemsize == 1:
            codes = torch.randperm(max(count, 256), generator=self.generator)[:count].to(torch.uint8)
            is_any = flavour == "wild" and bounds is None
            return (
                codes.view(dtype)
                if is_any
                else self.draw(flavour, count, torch.float32, bounds, turn).to(dtype)
            )
        if flavour == "special":
            specials = special_values(dtype)
            cycle = (
                torch.arange(count) // MOST_SPECIALS**turn if turn < 2 else self._integers(0, 2**16, count)
            )
            values = specials[cycle % len(specials)]
        elif flavour == "wild":
            values = self._wild(count, dtype)
        elif flavour == "kinks":
            halves = self._integers(-14, 15, count) / 2
            values = (halves if dtype.is_floating_point else halves.to(torch.int8)).to(dtype)
        elif dtype.is_floating_point:
            sizes = torch.randn(count, generator=self.generator) * 2
            values = torch.where(self._integers(0, 3, count) == 0, sizes.abs() / 4, sizes).to(dtype)
        else:
            values = self._integers(-20 * dtype.is_signed, 21, count).to(dtype)
        return self.within(values, bounds, keeps_any=flavour != "tame")

    def within(self, values: torch.Tensor, bounds: Bounds, keeps_any: bool = True) -> torch.Tensor:
        if bounds is None or values.dtype is torch.bool:
            return values
        low, high = bounds
        spread = torch.rand(values.shape, generator=self.generator, dtype=torch.float64) * (high - low) + low
        inside = (values.double() >= low) & (values.double() <= high) & keeps_any
        spread = spread if values.is_floating_point() else spread.round()
        return torch.where(inside, values, spread.to(values.dtype))

    def indices(self, flavour: Flavour, count: int, dtype: torch.dtype, rows: int) -> torch.Tensor:
        """Into a table. Wild and special ones also count from its end."""
        rows = max(min(rows, torch.iinfo(dtype).max), 1)
        lowest = -rows if flavour in ("wild", "special") and dtype.is_signed else 0
        return self._integers(lowest, rows, count).to(dtype)
