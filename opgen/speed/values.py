"""Everyday values for a call's tensors. Kernels skip rare cases by their data, so wild ones cost time."""

import math
import os
from dataclasses import replace

import torch

from opgen.errors import UsageError
from opgen.speed.request import Range, Shape
from opgen.speed.sample import Sample

# Floats take the first that gives finite results. None is the standard normal distribution.
_DOMAINS: tuple[Range | None, ...] = (None, (-0.9, 0.9), (0.1, 4.0), (0.05, 0.95), (1.1, 4.0))
_INTEGERS = (1, 99)
_POOL = 262_139  # drawn once and repeated; a prime, so that neither rows nor tiles repeat
_PROBE_ROWS, _PROBE_COLUMNS = 4, 1024


def _draw(count: int, dtype: torch.dtype, bounds: Range | None, generator: torch.Generator) -> torch.Tensor:
    drawn = min(count, _POOL)
    if not dtype.is_floating_point:
        least, most = (0, 1) if dtype is torch.bool else (torch.iinfo(dtype).min, torch.iinfo(dtype).max - 1)
        low, high = bounds or ((0, 1) if dtype is torch.bool else _INTEGERS)
        low, high = (min(max(round(bound), least), most) for bound in (low, high))
        pool = torch.randint(low, high + 1, (drawn,), generator=generator)
    elif bounds:
        pool = torch.empty(drawn, dtype=torch.float64).uniform_(*bounds, generator=generator)
    else:
        pool = torch.randn(drawn, generator=generator)
    return pool.to(dtype).repeat(-(-count // max(drawn, 1)))[:count]


def _check_room(sample: Sample) -> None:
    """An input is on the host before it is on the device, and the simulator's device is the host too."""
    inputs = [math.prod(shape) * sample.dtypes[name].itemsize for name, shape in sample.shapes.items()]
    needed = sum(inputs) + max([*inputs, sample.ideal_bytes()[1]])
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if needed > memory:
        raise UsageError(
            f"{sample} needs {needed / 2**30:,.0f} GiB, and this machine has {memory / 2**30:,.0f}"
        )


def make_tensors(sample: Sample) -> dict[str, torch.Tensor]:
    """On the device, and the same at each call."""
    _check_room(sample)
    generator = torch.Generator().manual_seed(0)
    tensors = {}
    for name, shape in sample.shapes.items():
        count, dtype = math.prod(shape), sample.dtypes[name]
        if name in sample.tables and name not in sample.ranges:  # no row twice, if there are enough
            rows = sample.shapes[sample.tables[name]][0]
            values = (torch.randperm(max(count, rows), generator=generator)[:count] % rows).to(dtype)
        else:
            values = _draw(count, dtype, sample.ranges.get(name), generator)
        tensors[name] = values.view(shape).npu()
    return tensors


def _shrunk(sample: Sample) -> Sample:
    def cut(shape: Shape, columns: float) -> Shape:
        rows = (min(size, _PROBE_ROWS) for size in shape[:-1])
        return (*rows, int(min(shape[-1], columns))) if shape else ()

    for columns in (_PROBE_COLUMNS, math.inf):
        small = replace(sample, shapes={name: cut(shape, columns) for name, shape in sample.shapes.items()})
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
    for domain in _DOMAINS if free else ():
        ranges = {**sample.ranges, **{name: domain for name in free if domain}}
        results = small.call(make_tensors(replace(small, ranges=ranges)))
        if all(result.cpu().isfinite().all() for result in results.values()):
            return replace(sample, ranges=ranges)
    return sample
