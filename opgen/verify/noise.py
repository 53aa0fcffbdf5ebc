"""How far another correct library might have each result from PyTorch's.

A run moves each of these by up to the amount beside it:

  an inexact function, and each factor of prod       2 ulp
  a function that cancels inside, such as lerp       2 ulp of its terms
  a sum of n terms, in products and gradients too    log2(n) * eps / 2 * the sum of their magnitudes
  an element of cumsum                               the same, over the terms up to its own
  logcumsumexp                                       log2(n) * eps / 2 * (1 + its magnitude + its excess
                                                     over the largest term)
  linspace of integers                               the rounding of its doubles, away from zero
  a product that is added                            its own rounding, as in a fused multiply-add
  a sum or product of two, if an operand was moved   1 ulp, and always so in the backward pass

A sum or a product may overflow where some order of its terms does. That excuses only an infinity or NaN.
"""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from opgen.runtime.bare_names import tensors_in
from opgen.verify import textbook
from opgen.verify.accuracy import FAST_ERROR_NEAR_ZERO
from opgen.verify.aten_mode import AtenMode
from opgen.verify.largest_terms import LARGEST_TERMS
from opgen.verify.tails import TAIL_TERMS
from opgen.verify.textbook_losses import LOSSES

_FORMULAS = textbook.FORMULAS | LOSSES
_ULPS = 2
_STARTS = 2**16
# IEEE arithmetic or no arithmetic: every correct implementation gives the same bits.
_EXACT = frozenset(
    "add sub rsub mul neg abs sign sgn maximum minimum max min fmax fmin clamp clamp_min clamp_max where "
    "masked_fill floor ceil trunc round frac fmod remainder copysign relu hardtanh threshold nan_to_num "
    "heaviside clone positive threshold_backward".split()
)
# Those that PyTorch does not tag as pointwise.
_INEXACT = frozenset(
    "floor_divide hardswish log_sigmoid_forward glu elu_backward hardsigmoid_backward leaky_relu_backward "
    "log_sigmoid_backward softplus_backward mse_loss_backward glu_backward nll_loss_backward "
    "nll_loss2d_backward smooth_l1_loss_backward huber_loss_backward soft_margin_loss_backward "
    "binary_cross_entropy_backward multi_margin_loss_backward multilabel_margin_loss_backward".split()
)
_PRODUCTS = ("mm", "bmm", "mv", "dot", "addmm")
_SUMS = ("add", "sub", "rsub")
# Under `precision: fast`, on their way to 16 bits, the error of these does not shrink with their result.
_ROUGH_NEAR_ZERO = frozenset(
    "expm1 log1p logaddexp2 sin cos sinh tanh asinh elu celu softplus log_sigmoid_forward".split()
)


def _terms_in_a_sum(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> int:
    """Of an operator that adds up elements or their products, and 0 for any other."""
    match name, args:
        case "mm" | "bmm" | "mv" | "dot", (left, _):
            return int(left.size(-1))
        case "addmm", (_, left, _):
            return int(left.size(-1)) + 1
        case "index_put" | "_index_put_impl", (_, indices, _, True, *_):
            index = tensors_in(indices)[0]
        case ("embedding_dense_backward", (_, index, *_)) | ("index_add" | "scatter_add", (_, _, index, _)):
            pass
        case "scatter_reduce", (_, _, index, _, "sum" | "mean"):
            pass
        case _:
            return 0
    repeats = int(index.unique(return_counts=True)[1].max()) if index.numel() else 0
    return repeats and repeats + (kwargs.get("alpha", 1) != 1)  # the product rounds too, unless it is fused


@functools.lru_cache(maxsize=8)
def _random_shares(bits: int) -> Tensor:
    """From -1 to 1, in steps that are whole ulps. Each use reads them from another start."""
    generator = torch.Generator().manual_seed(bits)
    return torch.randint(-_ULPS, _ULPS + 1, (2**bits,), generator=generator, dtype=torch.float32) / _ULPS


def _is_inexact(value: Tensor) -> bool:
    return hasattr(value.untyped_storage(), "is_inexact")


def _finite(value: Tensor) -> Tensor:
    return value.nan_to_num(0, 0, 0)


class ProductOverFactor(TorchFunctionMode):  # type: ignore[misc]
    """The gradient of `prod` as the product over each factor, which underflows if the product does.

    PyTorch works it out so, unless some other row has a zero.
    """

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if func.__name__ != "prod" or not args or not result.requires_grad:
            return result
        x, rest = args[0], args[1:]
        factors = torch.where(x == 0, 1, x)
        has_no_zero = func((x != 0).to(x.dtype), *rest, **(kwargs or {})) != 0
        of_ones = func(factors / factors.detach(), *rest, **(kwargs or {}))
        return torch.where(has_no_zero, result.detach() * of_ones, result)


class Noise(AtenMode):
    """One run's errors. Where a reduction's order decides whether it overflows, `turn` picks the order."""

    def __init__(
        self,
        generator: torch.Generator,
        turn: int,
        dtype: torch.dtype = torch.float32,
        roughness: float = 0,
        has_true_tails: bool = False,
    ) -> None:
        super().__init__()
        self.generator, self.dtype, self.limits = generator, dtype, torch.finfo(dtype)
        self.order = turn % 4  # 0 overflows only where every order does
        self.roughness = roughness  # the tolerance of `precision: fast`
        self.terms = LARGEST_TERMS if has_true_tails else LARGEST_TERMS | TAIL_TERMS
        self.is_backward = False

    @contextlib.contextmanager
    def backward(self) -> Iterator[None]:
        """A gradient's own sums and products are ordered freely, so they are inexact too."""
        self.is_backward = True
        with self:
            yield
        self.is_backward = False

    def _shares(self, shape: torch.Size) -> Tensor:
        start = int(torch.randint(_STARTS, (), generator=self.generator))
        return _random_shares((shape.numel() + _STARTS).bit_length())[start:][: shape.numel()].view(shape)

    def _moved(self, value: Tensor, error: Tensor) -> Tensor:
        """Adding zero makes every zero positive, and taking that away leaves the sign of a zero alone."""
        return value - (error * self._shares(value.shape)).nan_to_num_(0, 0, 0).add_(0.0).to(value.dtype)

    def shaken(self, value: Tensor, term: Tensor | None = None, ulps: float = _ULPS) -> Tensor:
        """By ulps of the value, or of a larger term that it was computed from."""
        size = value.abs() if term is None else torch.maximum(value.abs(), _finite(term).abs())
        return self._moved(
            value, size.sign().mul_(size.clamp_(min=self.limits.tiny)).mul_(ulps * self.limits.eps)
        )

    def _summed(self, total: Tensor, magnitudes: Tensor, terms: int) -> Tensor:
        """Up to half of log2(n) * eps, since a result may be twice as far off as a run is."""
        return self._moved(total, magnitudes * (math.log2(max(terms, 1)) * self.limits.eps / 2))

    def _added(
        self, x: Tensor, add: Callable[..., Tensor], moved: Callable[[Tensor, Tensor], Tensor]
    ) -> Tensor:
        magnitudes = add(x.abs(), dtype=torch.float64)
        total = moved(add(x, dtype=torch.float64), magnitudes).to(x.dtype)
        if (magnitudes > self.limits.max).any():
            for bit, side in ((1, x.clamp(min=0)), (2, x.clamp(max=0))):
                part = add(side)
                total = total + torch.where(part.isinf() & bool(self.order & bit), part, 0)
        return total

    def total(self, x: Tensor, dims: tuple[int, ...]) -> Tensor:
        """A sum, with keepdim."""
        add = functools.partial(torch.sum, dim=dims, keepdim=True)
        return self._added(x, add, functools.partial(self._summed, terms=textbook.count_along(x, dims)))

    def scanned(self, totals: Tensor, magnitudes: Tensor, dim: int) -> Tensor:
        """Each is as far off as a sum of the terms up to its own."""
        terms = torch.ones_like(magnitudes).cumsum(dim)
        return self._moved(totals, magnitudes * (terms.log2() * self.limits.eps / 2))

    def running_total(self, x: Tensor, dim: int) -> Tensor:
        return self._added(
            x, functools.partial(torch.cumsum, dim=dim), functools.partial(self.scanned, dim=dim)
        )

    def _product_in_order(self, *operands: Tensor) -> Tensor:
        """Term by term. PyTorch's fused multiply-adds hide a term that overflows."""
        *bias, left, right = operands
        if right.dim() == 1:
            total = self.total(left * right, (-1,)).squeeze(-1)
        else:
            total = self.total(left.unsqueeze(-1) * right.unsqueeze(-3), (-2,)).squeeze(-2)
        return total + bias[0] if bias else total

    def factors(self, x: Tensor) -> Tensor:
        """Each brings one rounding to a product."""
        return torch.where(x.abs() == 1, x, self.shaken(x))

    def _fused(self, name: str, args: tuple[Any, ...], result: Tensor) -> Tensor:
        """A sum may take a product unrounded."""
        for at, operand in enumerate(args[:2]):
            if factors := getattr(operand, "factors", None):
                lost = _finite(factors[0].double() * factors[1] - operand).to(self.dtype)
                sign = -1 if (name, at) in (("sub", 1), ("rsub", 0)) else 1
                result = result + sign * lost * (self._shares(result.shape) > 0)
        return result

    def _pointwise(
        self, name: str, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any], result: Tensor
    ) -> Tensor:
        alpha = kwargs.get("alpha", args[2] if name in _SUMS and len(args) > 2 else 1)
        if name in _SUMS and alpha != 1:
            return self.shaken(result, torch.as_tensor(args[name != "rsub"]) * alpha)
        if name in _SUMS and self.is_backward:
            return self.shaken(result, torch.as_tensor(args[1]), 1)
        if name in _SUMS:
            result = self._fused(name, args, result)
        if name in (*_SUMS, "mul") and (self.is_backward or any(map(_is_inexact, tensors_in(args)))):
            return self.shaken(result, ulps=1)  # with other operands, it rounds otherwise
        if name in _EXACT or not (
            torch.Tag.pointwise in op.tags or name in _INEXACT or name in LARGEST_TERMS
        ):
            return result
        term = self.terms[name](result, *args, **kwargs) if name in self.terms else None
        result = self.shaken(result, term)
        if not self.roughness:
            return result
        near_zero = FAST_ERROR_NEAR_ZERO * (name in _ROUGH_NEAR_ZERO)
        return self._moved(result, (result.abs() * self.roughness + near_zero) / 2)

    def call(self, name: str, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        operands = (
            (args[0].clone(), *args[1:]) if op._schema.is_mutable and torch.is_tensor(args[0]) else args
        )
        returned = op(*args, **kwargs)
        results = tensors_in(returned)
        if name == "linspace" and not returned.is_floating_point():
            # PyTorch truncates doubles, which may fall just short of a whole number.
            start, end, steps = map(int, args)
            real = op(start, end, steps, dtype=torch.float64)
            return (real + real.sign() * max(abs(start), abs(end)) * 2.0**-50).to(returned.dtype)
        if op.is_view or not results or results[0].dtype is not self.dtype or not results[0].numel():
            return returned
        if name in _FORMULAS and args[0].numel():
            inputs = (operands[0].to(self.dtype), *operands[1:])
            noisy = tensors_in(_FORMULAS[name](self, *inputs, **kwargs))
        elif terms := _terms_in_a_sum(name, args, kwargs):
            sizes = (v.abs() if torch.is_tensor(v) and v.is_floating_point() else v for v in operands)
            scales = {key: abs(v) if key in ("alpha", "beta") else v for key, v in kwargs.items()}
            noisy = [self._summed(results[0], magnitudes := op(*sizes, **scales), terms)]
            if name in _PRODUCTS and not kwargs and not magnitudes.isfinite().all():
                noisy = [torch.where(magnitudes.isfinite(), noisy[0], self._product_in_order(*operands))]
        else:
            noisy = [self._pointwise(name, op, operands, kwargs, results[0])]
        is_exact = name in _EXACT or noisy[0] is results[0]
        if not is_exact or any(map(_is_inexact, tensors_in(args))):
            vars(results[0].untyped_storage())["is_inexact"] = True
        for result, value in zip(results, noisy, strict=False):
            if value is not result:
                result.copy_(value.reshape(result.shape))
        if op._schema.is_mutable or name == "mul":
            is_product = name == "mul" and noisy[0] is results[0]
            vars(results[0])["factors"] = (
                [torch.as_tensor(v).to(self.dtype, copy=True) for v in operands] if is_product else None
            )
        return returned
