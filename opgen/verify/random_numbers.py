"""PyTorch's random functions, with the values that docs/random.md gives them for a known seed."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import _disable_current_modes

from opgen.verify.philox import random_bits

SEED = 0x299F31D0A4093822
RANDOM_FUNCTIONS = frozenset("rand rand_like randn randn_like bernoulli bernoulli_ dropout".split())
_BELOW_ONE = 1 - 2**-24
_HALVES = (torch.float16, torch.bfloat16)
_is_left_to_pytorch = ContextVar("is_left_to_pytorch", default=False)


def _uniform(bits: Tensor) -> Tensor:
    return (bits.float() / 2 ** (8 * bits.element_size()) + 0.5).clamp(max=_BELOW_ONE)


def _rounded_down(values: Tensor, dtype: torch.dtype) -> Tensor:
    nearest = values.to(dtype)
    return torch.where(nearest.float() > values, nearest.nextafter(nearest.new_zeros(())), nearest).float()


class _Drawing(TorchFunctionMode):  # type: ignore[misc]
    """PyTorch's own call gives the errors, the shape and the dtype."""

    def __init__(self) -> None:
        super().__init__()
        self._offsets = itertools.count(0, 4)

    def _drawn(self, shape: torch.Size, like: torch.dtype, convert: Callable[[Tensor], Tensor]) -> Tensor:
        """The modes that widen floats and add noise must not see these steps."""
        with torch._C.DisableTorchFunction(), _disable_current_modes():
            width = torch.int16 if like in _HALVES else torch.int32
            return convert(random_bits(SEED, next(self._offsets), shape, width))

    def _bernoulli(self, own: Tensor, input: Tensor, p: Tensor | float) -> Tensor:
        uniform = self._drawn(input.shape, input.dtype, _uniform)
        return own.detach().copy_(uniform < (p.float() if isinstance(p, Tensor) else p))

    def _dropout(
        self, input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False, train: bool = True
    ) -> Tensor:
        torch.dropout(input.detach(), p, training and train)
        if not (training and train) or p == 0:
            return input
        scale = 1 / (1 - p) if p < 1 else 0.0
        kept = self._drawn(input.shape, input.dtype, lambda bits: (_uniform(bits) >= p) * scale)
        factor = torch.zeros_like(input).copy_(kept)
        return input.mul_(factor) if inplace else input * factor

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = func.__name__, kwargs or {}
        if name == "dropout":
            return self._dropout(*args, **kwargs)
        if name not in RANDOM_FUNCTIONS:
            return func(*args, **kwargs)
        if name.startswith("bernoulli"):
            given = dict(zip(("input", "p"), args, strict=False)) | kwargs
            input = given["input"]
            p = given.get("p", 0.5 if name.endswith("_") else input)
            p = p.detach().clone() if isinstance(p, Tensor) else p
            self._bernoulli(own := func(*args, **kwargs), input, p)
            return own
        own = func(*args, **kwargs)
        if name.startswith("randn"):
            limits = -_BELOW_ONE, _BELOW_ONE
            centred = self._drawn(
                own.shape, torch.float32, lambda bits: (bits.float() / 2**31).clamp(*limits)
            )
            return own.copy_(centred.erfinv() * math.sqrt(2))
        dtype = own.dtype
        return own.copy_(self._drawn(own.shape, dtype, lambda bits: _rounded_down(_uniform(bits), dtype)))


def drawing() -> contextlib.AbstractContextManager[object]:
    """For one run of a formula. It begins as the device's generator does after manual_seed(SEED)."""
    return contextlib.nullcontext() if _is_left_to_pytorch.get() else _Drawing()


@contextlib.contextmanager
def left_to_pytorch() -> Iterator[None]:
    """Formulas then draw from PyTorch's own generator, by its own methods."""
    token = _is_left_to_pytorch.set(True)
    try:
        yield
    finally:
        _is_left_to_pytorch.reset(token)
