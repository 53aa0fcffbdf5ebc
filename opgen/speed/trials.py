"""Timing an operator under many tilings, in the process that has the device."""

import functools
import os
from collections.abc import Collection, Sequence
from dataclasses import replace

import torch

from opgen.errors import UsageError
from opgen.project.compile import plan_operators
from opgen.spec.source import SpecError
from opgen.speed.clocks import Clock, EventClock, ModelClock
from opgen.speed.completion import Completer
from opgen.speed.request import CallRequest
from opgen.speed.sample import Sample
from opgen.speed.search import Choices, Search, Times
from opgen.speed.tuning import Outcome
from opgen.speed.values import in_domain, is_large, make_call
from opgen.speed.workbench import Workbench
from opgen.styles import STYLES

_NO_ROOM = "fit in UB"
# The model is exact about itself, while a chip's medians wander by a percent or two.
_LEAST_MODELLED_GAIN, _LEAST_MEASURED_GAIN = 0.01, 0.03


class Trials:
    def __init__(self, bench: Workbench, op: str, requests: Sequence[CallRequest], by_events: bool) -> None:
        self.bench = bench
        self.kernel = bench.plan([op])[0].kernels[0]
        completer = Completer(self.kernel)
        self.samples: list[Sample] = [in_domain(completer.complete(request)) for request in requests]
        self.calls = [make_call(sample)[1] for sample in self.samples]
        self.clock: Clock = (
            EventClock() if by_events else ModelClock(samples=any(map(is_large, self.samples)))
        )
        self.fits = functools.cache(self._fits)

    def _fits(self, choices: Choices) -> bool:
        """Whether the spec could say so, for all of its dtypes and of the project's chips."""
        spec = self.kernel.operator.spec
        spec = replace(spec, tiling=choices.as_tiling(spec))
        try:
            own, *_ = plan_operators([spec], [self.kernel.arch], [], STYLES.get(self.bench.style or ""))
            others = [
                arch for arch in self.bench.project.archs if arch != self.kernel.arch or self.bench.style
            ]
            if others:
                plan_operators([spec], others, [])
        except SpecError:
            return False
        return own.kernels[0].style is self.kernel.style

    def times(self) -> Times:
        return tuple(self.clock.time(call).microseconds for call in self.calls)

    def times_under(self, choices: Choices) -> Times | None:
        if not self.fits(Choices(buffers=choices.buffers, tile_elems=choices.tile_elems)):
            return None
        os.environ["OPGEN_TRIAL_TILING"] = " ".join(str(value or 0) for value in choices)
        try:
            return self.times()
        except RuntimeError as error:
            if _NO_ROOM not in str(error) or not choices.given:
                raise
            return None


def search(
    bench: Workbench,
    op: str,
    requests: Sequence[CallRequest],
    by_events: bool,
    current: Choices,
    kept: Collection[str],
) -> Outcome:
    trials = Trials(bench, op, requests, by_events)
    if not all(trials.times()):
        raise UsageError("one of these calls launches no kernel, so there is nothing to tune")
    least_gain = _LEAST_MEASURED_GAIN if by_events else _LEAST_MODELLED_GAIN
    elements = [sample.most_elements() for sample in trials.samples]
    searching = Search(trials.times_under, elements, bench.soc.vector_cores, least_gain)
    searching.cost(Choices())
    best = searching.best(current, kept)
    tried = {choices: times for choices, times in searching.tried.items() if times}
    if current not in tried:
        raise UsageError(f"the operands of one of these calls do not fit in UB under the spec's {current}")
    calls = [str(sample) for sample in trials.samples]
    return Outcome(trials.clock.word, torch.npu.get_device_name(), calls, least_gain, tried, best)


def time_as_built(bench: Workbench, op: str, requests: Sequence[CallRequest], by_events: bool) -> Times:
    return Trials(bench, op, requests, by_events).times()
