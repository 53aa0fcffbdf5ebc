"""Drawn integers, changed until none is a divisor of zero or an index outside its table, and repeats add up.

One such element makes the whole call raise, and the others would then test nothing.
"""

import torch

from opgen.runtime.formula import REFUSALS
from opgen.spec.model import Spec
from opgen.verify.reference import Run, evaluate
from opgen.verify.sample import Operand, Sample
from opgen.verify.values import ValueSource
from opgen.verify.verdicts import PyTorchRaises, first_line
from opgen.verify.watch import Watch, expands_to

_ATTEMPTS = 12


def watched(spec: Spec, sample: Sample) -> tuple[Watch, PyTorchRaises]:
    """A run of the formula, and what it raised. That has no text if it raised nothing."""
    run = Run()
    given = run.copies(sample.arguments())
    try:
        with run.computing():
            evaluate(spec, given)
    except REFUSALS as error:
        return run.watch, PyTorchRaises(first_line(error))
    return run.watch, PyTorchRaises("")


def _lanes_in(values: torch.Tensor, lanes: torch.Tensor) -> torch.Tensor:
    """The elements that are broadcast to the lanes or, if that cannot be told, the zeros."""
    return lanes.sum_to_size(values.shape) > 0 if expands_to(values, lanes.shape) else values == 0


def _other_divisors(
    spec: Spec, integers: dict[str, torch.Tensor], lanes: torch.Tensor, source: ValueSource, attempt: int
) -> dict[str, torch.Tensor]:
    """At first, only tensors that are zero in all those lanes are suspected."""
    places = {name: _lanes_in(values, lanes) for name, values in integers.items()}
    zeros = [name for name, at in places.items() if at.any() and not integers[name][at].any()]
    changed = {}
    for name in zeros[-1:] if zeros and attempt < _ATTEMPTS // 3 else integers:
        values = integers[name]
        drawn = source.draw("tame", values.numel(), values.dtype, spec.test.ranges.get(name)).view(
            values.shape
        )
        changed[name] = torch.where(places[name], drawn.masked_fill(drawn == 0, 1), values)
    return changed


def _smaller_indices(integers: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    numbers = {name: values for name, values in integers.items() if values.dtype is not torch.bool}
    negative = {name: torch.where(v < 0, ~v, v) for name, v in numbers.items() if (v < 0).any()}
    return negative or {name: values // max(2, int(values.max()) // 64) for name, values in numbers.items()}


def _repeats_that_add_up(
    integers: dict[str, torch.Tensor], count: int, total: int, source: ValueSource
) -> dict[str, torch.Tensor]:
    repeats = source.indices("tame", total, torch.int64, count).bincount(minlength=count)
    return {name: repeats.to(v.dtype).view(v.shape) for name, v in integers.items() if v.numel() == count}


def with_valid_integers(spec: Spec, sample: Sample, source: ValueSource) -> Sample:
    """If no change helps, the sample stays as it was drawn, and the call must raise."""
    best = sample
    for attempt in range(_ATTEMPTS):
        integers = {
            name: operand.tensor()
            for name, operand in best.operands()
            if not operand.values.is_floating_point() and operand.values.numel()
        }
        if not integers:
            break
        watch, error = watched(spec, best)
        if error.is_for_divisor:
            changed = _other_divisors(spec, integers, watch.zero_divisors[-1], source, attempt)
        elif error.is_for_index:
            changed = _smaller_indices(integers)
        elif error.is_for_repeats and watch.repeats and watch.repeats[-1][1] >= 0:
            changed = _repeats_that_add_up(integers, *watch.repeats[-1], source)
        else:
            return best
        best = best.but(
            {name: Operand(v.contiguous(), best.inputs[name].layout) for name, v in changed.items()}
        )
    return sample
