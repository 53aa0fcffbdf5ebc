"""How far another correct library might have a result from PyTorch's."""

import math
from dataclasses import dataclass
from typing import Any

import torch

_ULPS = 2
_EPS = 2.0**-23


def count_along(x: torch.Tensor, dims: tuple[int, ...]) -> int:
    return math.prod(x.shape[dim] for dim in dims)


def product_along(x: torch.Tensor, dims: tuple[int, ...], dtype: torch.dtype | None = None) -> torch.Tensor:
    """With keepdim. torch.prod takes one dimension."""
    for dim in dims:
        x = x.prod(dim, keepdim=True, dtype=dtype)
    return x


def _with_gradient_error(x: torch.Tensor, share: torch.Tensor) -> torch.Tensor:
    x.register_hook(lambda grad: grad + (share * grad.abs()).nan_to_num(0, 0, 0).to(grad.dtype))
    return x


@dataclass
class Noise:
    """One run's errors. Where a reduction's order decides whether it overflows, `turn` picks the order."""

    generator: torch.Generator
    turn: int = 0

    def _steps(self, shape: torch.Size) -> torch.Tensor:
        return torch.randint(-_ULPS, _ULPS + 1, shape, generator=self.generator)

    def _share_of_magnitudes(self, shape: torch.Size, terms: float) -> torch.Tensor:
        """Up to half of log2(n) * eps, since a result may be twice as far off as a run is."""
        return self._steps(shape) * (math.log2(max(terms, 1)) * _EPS / 2 / _ULPS)

    def shaken(self, value: Any) -> Any:
        if not isinstance(value, torch.Tensor) or not value.is_floating_point():
            return value
        return value * (1 + self._steps(value.shape).to(value.dtype) * _EPS)

    def total(self, x: torch.Tensor, dims: tuple[int, ...]) -> torch.Tensor:
        """A sum, with keepdim."""
        terms = x.detach()
        magnitudes = terms.abs().sum(dims, keepdim=True, dtype=torch.float64)
        error = self._share_of_magnitudes(magnitudes.shape, count_along(x, dims)) * magnitudes
        total = (x.sum(dims, keepdim=True, dtype=torch.float64) + error.nan_to_num(0, 0, 0)).to(x.dtype)
        if (magnitudes > torch.finfo(x.dtype).max).any():
            for bit, side in ((1, terms.clamp(min=0)), (2, terms.clamp(max=0))):
                part = side.sum(dims, keepdim=True)
                total = total + torch.where(part.isinf() & bool(self.turn & bit), part, 0)
        return total

    def product(self, x: torch.Tensor, dims: tuple[int, ...]) -> torch.Tensor:
        """With keepdim. Each factor brings one rounding, and the large or the small ones may come first."""
        factors = torch.where(x.abs() == 1, x, self.shaken(x))
        product = product_along(factors.double(), dims).to(x.dtype)
        if x.requires_grad:
            return product
        large, small = (product_along(x.abs().clamp(**{end: 1}), dims) for end in ("min", "max"))
        sign = product_along(torch.ones_like(x).copysign(x), dims)
        overflows, underflows = large.isinf(), small < torch.finfo(x.dtype).tiny
        match self.turn % 4:
            case 1:
                return torch.where(overflows | underflows, sign * large * small, product)
            case 2:
                return torch.where(overflows & ~(x == 0).any(dims, keepdim=True), sign * large, product)
            case 3:
                return torch.where((small == 0) & x.isfinite().all(dims, keepdim=True), 0, product)
        return product

    def spread(self, x: torch.Tensor, shape: torch.Size) -> torch.Tensor:
        """x, ready to be broadcast to a shape. Its gradient is then a sum, and has a sum's error."""
        if not x.requires_grad or x.numel() >= shape.numel():
            return x
        return _with_gradient_error(
            x.expand(shape), self._share_of_magnitudes(x.shape, shape.numel() / x.numel())
        )

    def rows(self, table: torch.Tensor, indices: torch.Tensor) -> torch.Tensor:
        """table[indices]. The gradient of a row that is taken many times is a sum too."""
        if not table.requires_grad or not indices.numel():
            return table[indices]
        share = self._share_of_magnitudes(table.shape, indices.flatten().bincount().max().item())
        return _with_gradient_error(table[indices], share[indices])
