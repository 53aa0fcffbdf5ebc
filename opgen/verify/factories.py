"""The functions that make a tensor from numbers."""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch

from opgen.verify.torch_calls import Arithmetic, Dual


def dtype_of_numbers(number: float) -> torch.dtype:
    return torch.tensor(number).dtype


def index(arithmetic: Arithmetic, shape: tuple[int, ...], dim: int) -> Dual:
    arithmetic.claim(max([math.prod(shape), *shape]))
    along = torch.arange(torch.empty(()).expand(shape).size(dim))
    return Dual.of(along.view(-1, *[1] * (len(shape) - 1 - dim % len(shape))).expand(shape), torch.int64)


def _full(arithmetic: Arithmetic, size: Any, fill_value: float, *, dtype: torch.dtype | None = None) -> Dual:
    if any(length < 0 for length in size):
        raise ValueError(f"the shape {list(size)} has a negative dimension")
    arithmetic.claim(math.prod(size))
    value = arithmetic.number(fill_value, dtype or dtype_of_numbers(fill_value))
    return Dual.of(value.wide.expand(size), value.dtype)


def _filled(value: float, arithmetic: Arithmetic, *sizes: Any, dtype: torch.dtype | None = None) -> Dual:
    return _full(arithmetic, sizes[0] if isinstance(sizes[0], tuple) else sizes, value, dtype=dtype)


def _ramp(arithmetic: Arithmetic, start: float, step: float, counts: torch.Tensor) -> torch.Tensor:
    """Each of the two terms has an error of its own size, which shows where they cancel."""
    first = torch.tensor(float(start), dtype=torch.float64)
    return (arithmetic.shaken(first) + arithmetic.shaken(counts.double() * float(step))).to(arithmetic.wide)


def _arange(
    arithmetic: Arithmetic,
    start: float = 0,
    end: float | None = None,
    step: float = 1,
    *,
    dtype: torch.dtype | None = None,
) -> Dual:
    if end is None:
        start, end = 0, start
    if step and math.isfinite(end - start):
        arithmetic.claim((end - start) / (math.trunc(step) or step if dtype is torch.int64 else step))
    native = torch.arange(start, end, step, dtype=dtype)
    if not native.is_floating_point():
        return Dual.of(native, native.dtype)
    if arithmetic.noise:
        return Dual.of(_ramp(arithmetic, start, step, torch.arange(len(native))), native.dtype)
    return Dual.of(torch.arange(start, end, step, dtype=arithmetic.wide), native.dtype)


def _linspace(
    arithmetic: Arithmetic, start: float, end: float, steps: int, *, dtype: torch.dtype | None = None
) -> Dual:
    arithmetic.claim(steps)
    dtype = dtype or torch.get_default_dtype()
    values = torch.linspace(start, end, steps, dtype=arithmetic.wide if dtype.is_floating_point else dtype)
    if arithmetic.noise and dtype.is_floating_point and steps > 1:
        step, counts = (end - start) / (steps - 1), torch.arange(steps)
        ends = _ramp(arithmetic, start, step, counts), _ramp(arithmetic, end, -step, steps - 1 - counts)
        values = torch.where(values.isfinite(), torch.where(counts < steps // 2, *ends), values)
    return Dual.of(values, dtype)


def _logspace(
    arithmetic: Arithmetic,
    start: float,
    end: float,
    steps: int,
    base: float = 10.0,
    *,
    dtype: torch.dtype | None = None,
) -> Dual:
    exponents, dtype = _linspace(arithmetic, start, end, steps).wide, dtype or torch.get_default_dtype()
    if arithmetic.noise and dtype.is_floating_point and base > 0:
        return Dual.of(arithmetic.shaken((base ** exponents.double()).to(arithmetic.wide)), dtype)
    wide = arithmetic.wide if dtype.is_floating_point else dtype
    return Dual.of(torch.logspace(start, end, steps, base, dtype=wide), dtype)


FUNCTIONS: dict[str, Callable[..., Dual]] = {
    "arange": _arange,
    "linspace": _linspace,
    "logspace": _logspace,
    "full": _full,
    "zeros": functools.partial(_filled, 0.0),
    "ones": functools.partial(_filled, 1.0),
}
