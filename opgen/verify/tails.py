"""The negative tails of gelu and its kin: where PyTorch's float32 kernels lose digits, and how many."""

import math
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from opgen.verify.aten_mode import AtenMode


def _normal_cdf(x: Tensor) -> Tensor:
    return torch.erfc(x.double() * -math.sqrt(0.5)) / 2


def _gelu(x: Tensor, approximate: str = "none") -> Tensor:
    if approximate == "tanh":
        return x * torch.sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3))
    return x * _normal_cdf(x)


_IN_FLOAT64: dict[str, Callable[..., Tensor]] = {
    "gelu": _gelu,
    "sigmoid": torch.sigmoid,
    "silu": F.silu,
    "mish": F.mish,
}


class TrueTails(AtenMode):
    """For `precision: exact`, which PyTorch's errors do not excuse."""

    def call(self, name: str, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if name not in _IN_FLOAT64 or args[0].dtype is not torch.float32 or "out" in kwargs:
            return op(*args, **kwargs)
        x = args[0].double()
        result = op(*args, **kwargs)
        return result.copy_(torch.where(x < 0, _IN_FLOAT64[name](x, **kwargs), result))


def _gelu_term(result: Tensor, x: Tensor, approximate: str = "none") -> Tensor:
    """It allows Phi an error of 2^-24, or a quarter of that below -4, and never much more than all of it."""
    return (x * torch.minimum(_normal_cdf(x) * 2.0**22, torch.where(x < -4, 1 / 32, 1 / 8))).to(result.dtype)


# As in largest_terms.py, for the other precisions. The exponential in mish may be subnormal.
TAIL_TERMS: dict[str, Callable[..., Tensor]] = {
    "gelu": _gelu_term,
    "mish": lambda result, x: x.clamp(-104, 0) * torch.finfo(result.dtype).tiny,
}
