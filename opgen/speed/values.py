"""Everyday values for a call's tensors. Kernels skip rare cases by their data, so wild ones cost time."""

import math
import os
from collections.abc import Callable
from dataclasses import replace

import torch

from opgen.errors import UsageError
from opgen.speed import sampling
from opgen.speed.layouts import elements_spanned
from opgen.speed.request import Range, Shape
from opgen.speed.sample import Sample

# Floats take the first that gives finite results. None is the standard normal distribution.
_DOMAINS: tuple[Range | None, ...] = (None, (-0.9, 0.9), (0.1, 4.0), (0.05, 0.95), (1.1, 4.0))
_INTEGERS = (1, 99)
_PROBE_ROWS, _PROBE_COLUMNS = 4, 1024

Tensors = dict[str, torch.Tensor]


def _draw(count: int, dtype: torch.dtype, bounds: Range | None, generator: torch.Generator) -> torch.Tensor:
    if not dtype.is_floating_point:
        least, most = (0, 1) if dtype is torch.bool else (torch.iinfo(dtype).min, torch.iinfo(dtype).max - 1)
        low, high = bounds or ((0, 1) if dtype is torch.bool else _INTEGERS)
        low, high = (min(max(round(bound), least), most) for bound in (low, high))
        return torch.randint(low, high + 1, (count,), generator=generator).to(dtype)
    if bounds:
        return torch.empty(count, dtype=torch.float64).uniform_(*bounds, generator=generator).to(dtype)
    return torch.randn(count, generator=generator).to(dtype)


def drawn(count: int, dtype: torch.dtype, bounds: Range | None, generator: torch.Generator) -> torch.Tensor:
    """On the device. Only a pattern is drawn, which a larger tensor repeats."""
    return sampling.repeated(
        _draw(sampling.pattern_length([count], dtype), dtype, bounds, generator), [count]
    )


def is_large(sample: Sample) -> bool:
    """Whether the model should time it from a sample."""
    return sample.most_elements() > sampling.MOST_ELEMENTS_COMPUTED


def check_room(sample: Sample) -> None:
    """For a call that the simulator computes: its device is the host's memory."""
    needed, memory = sample.ideal_bytes()[1], os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if needed > memory:
        raise UsageError(
            f"{sample} needs {needed / 2**30:,.0f} GiB, and this machine has {memory / 2**30:,.0f}"
        )


def make_tensors(sample: Sample) -> Tensors:
    """On the device, and the same at each call."""
    generator = torch.Generator().manual_seed(0)
    tensors = {}
    for name, shape in sample.shapes.items():
        dtype, strides = sample.dtypes[name], sample.strides.get(name)
        count = math.prod(shape) if strides is None else elements_spanned(shape, strides)
        if name in sample.tables and name not in sample.ranges:  # no row twice, if there are enough
            rows = sample.shapes[sample.tables[name]][0]
            values = (torch.randperm(max(count, rows), generator=generator)[:count] % rows).to("npu", dtype)
        else:
            values = drawn(count, dtype, sample.ranges.get(name), generator)
        tensors[name] = values.view(shape) if strides is None else values.as_strided(shape, strides)
    return tensors


def make_call(sample: Sample) -> tuple[Tensors, Callable[[], Tensors]]:
    """What the call reads, and the call, which gives what it makes."""
    tensors = make_tensors(sample)
    if not sample.backward:
        return tensors, lambda: sample.call(tensors)
    floats = {name: each.requires_grad_() for name, each in tensors.items() if each.is_floating_point()}
    with sampling.computing(sampling.LEVELS[0]):  # the backward kernels read the arguments, not the results
        results = {name: each for name, each in sample.call(tensors).items() if each.requires_grad}
    if not results:
        raise UsageError(f"there is nothing to time in {sample}: no result has a gradient")
    generator = torch.Generator().manual_seed(1)
    given = {
        f"grad of {name}": drawn(each.numel(), each.dtype, None, generator).view(each.shape)
        for name, each in results.items()
    }

    def backward() -> Tensors:
        made = torch.autograd.grad(
            [*results.values()], [*floats.values()], [*given.values()], retain_graph=True, allow_unused=True
        )
        return {f"grad of {name}": each for name, each in zip(floats, made, strict=True) if each is not None}

    return tensors | given, backward


def _shrunk(sample: Sample) -> Sample:
    def cut(shape: Shape, columns: float) -> Shape:
        rows = (min(size, _PROBE_ROWS) for size in shape[:-1])
        return (*rows, int(min(shape[-1], columns))) if shape else ()

    for columns in (_PROBE_COLUMNS, math.inf):
        shapes = {name: cut(shape, columns) for name, shape in sample.shapes.items()}
        small = replace(sample, shapes=shapes, strides={})
        if small.is_valid():
            return small
    return sample


def in_domain(sample: Sample) -> Sample:
    """With a range for the floats that need one, found by running the operator on a little data."""
    declared = sample.spec.test.ranges
    finite = {n: r for n, r in declared.items() if n in sample.shapes and all(map(math.isfinite, r))}
    sample = replace(sample, ranges={**finite, **sample.ranges})
    free = [n for n, dtype in sample.dtypes.items() if dtype.is_floating_point and n not in sample.ranges]
    small = _shrunk(sample)
    for domain in _DOMAINS if free and not is_large(small) else ():
        ranges = {**sample.ranges, **{name: domain for name in free if domain}}
        results = small.call(make_tensors(replace(small, ranges=ranges)))
        if all(result.cpu().isfinite().all() for result in results.values()):
            return replace(sample, ranges=ranges)
    return sample
