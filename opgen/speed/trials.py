"""Timing an operator under many tilings with one build, and the best of them with a build of its own."""

import functools
import math
import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import torch

from opgen.errors import OpgenError, UsageError
from opgen.project.compile import plan_operators
from opgen.resources import TEMPLATES
from opgen.spec.model import Spec
from opgen.spec.source import SpecError
from opgen.speed.clocks import Clock, EventClock, ModelClock
from opgen.speed.completion import Completer
from opgen.speed.request import CallRequest
from opgen.speed.sample import Sample
from opgen.speed.search import Choices, Search, Times, relative
from opgen.speed.values import in_domain, make_tensors
from opgen.speed.workbench import Workbench
from opgen.styles import STYLES
from opgen.toolchain.request import Progress

_TRIAL_HEADER = "_common/tiling/trial.h"
_USE_OF_OPTIONS = re.compile(r"(?<!TilingOptions )\bkOptions\b")
_NO_ROOM = "fit in UB"
# The model is exact about itself, while a chip's medians wander by a percent or two.
_LEAST_MODELLED_GAIN, _LEAST_MEASURED_GAIN = 0.01, 0.03


@dataclass(frozen=True)
class Outcome:
    word: str  # what the times may be called
    chip: str
    calls: Sequence[str]
    least_gain: float
    tried: Mapping[Choices, Times]
    best: Choices

    def ranked(self) -> list[tuple[Choices, Times]]:
        """The quickest first, and of equals the simplest."""
        return sorted(self.tried.items(), key=lambda item: (sum(map(math.log, item[1])), len(item[0].given)))


def with_trial_options(files: Mapping[str, str], op: str) -> dict[str, str]:
    """The tree, with an operator whose tiling obeys the environment."""
    edited = {f"csrc/{_TRIAL_HEADER}": (TEMPLATES / "speed" / "trial.h").read_text(encoding="utf-8")}
    for path, text in files.items():
        if path.startswith(f"csrc/{op}/") and path.endswith("_tiling.h") and _USE_OF_OPTIONS.search(text):
            wrapped = _USE_OF_OPTIONS.sub("opgen::OnTrial(kOptions)", text)
            edited[path] = wrapped.replace("#pragma once\n", f'#pragma once\n#include "{_TRIAL_HEADER}"\n', 1)
    if len(edited) == 1:
        raise OpgenError(f"{op} has no tiling to tune")
    return {**files, **edited}


class Trials:
    """In the process that has the device."""

    def __init__(self, bench: Workbench, op: str, requests: Sequence[CallRequest], by_events: bool) -> None:
        self.bench = bench
        self.clock: Clock = EventClock() if by_events else ModelClock()
        self.kernel = bench.plan([op])[0].kernels[0]
        completer = Completer(self.kernel)
        self.samples: list[Sample] = [in_domain(completer.complete(request)) for request in requests]
        self.calls = [functools.partial(sample.call, make_tensors(sample)) for sample in self.samples]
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


def _search(trials: Callable[[], Trials], current: Choices, kept: Collection[str]) -> Outcome:
    ready = trials()
    if not all(ready.times()):
        raise UsageError("one of these calls launches no kernel, so there is nothing to tune")
    least_gain = _LEAST_MODELLED_GAIN if isinstance(ready.clock, ModelClock) else _LEAST_MEASURED_GAIN
    elements = [sample.most_elements() for sample in ready.samples]
    search = Search(ready.times_under, elements, ready.bench.soc.vector_cores, least_gain)
    search.cost(Choices())
    best = search.best(current, kept)
    tried = {choices: times for choices, times in search.tried.items() if times}
    if current not in tried:
        raise UsageError(f"the operands of one of these calls do not fit in UB under the spec's {current}")
    calls = [str(sample) for sample in ready.samples]
    return Outcome(ready.clock.word, torch.npu.get_device_name(), calls, least_gain, tried, best)


def _time_as_built(trials: Callable[[], Trials]) -> Times:
    return trials().times()


def best_tiling(
    bench: Workbench,
    spec: Spec,
    requests: Sequence[CallRequest],
    kept: Collection[str],
    by_events: bool,
    progress: Progress,
) -> Outcome:
    op, current = spec.name, Choices.of(spec)
    trials = functools.partial(Trials, bench, op, requests, by_events)

    def files_under(choices: Choices) -> dict[str, str]:
        return bench.render(replace(bench, changes={"tiling": choices.as_tiling(spec)}).plan([op]))

    with bench.hold():
        folder = bench.build(with_trial_options(files_under(Choices()), op), [op], progress)
        progress(0, 1, "trying tilings")
        outcome = bench.run(functools.partial(_search, trials, current, kept), [folder])
        if outcome.best == current:
            return outcome
        # The offer stands only if the real thing is as quick, and a chip's lucky median does not repeat.
        folder = bench.build(files_under(outcome.best), [op], progress)
        times = bench.run(functools.partial(_time_as_built, trials), [folder])
    holds = relative(times, outcome.tried[current]) <= 1 - outcome.least_gain
    return replace(
        outcome, tried={**outcome.tried, outcome.best: times}, best=outcome.best if holds else current
    )
