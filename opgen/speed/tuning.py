"""Tuning an operator: one build for all the candidates, and one more to confirm the best."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from opgen.errors import OpgenError
from opgen.resources import TEMPLATES
from opgen.spec.model import Spec
from opgen.speed.request import CallRequest
from opgen.speed.search import Choices, Times, relative
from opgen.speed.workbench import Workbench
from opgen.toolchain.request import Progress

_TRIAL_HEADER = "_common/tiling/trial.h"
_USE_OF_OPTIONS = re.compile(r"(?<!TilingOptions )\bkOptions\b")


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


def best_tiling(
    bench: Workbench,
    spec: Spec,
    requests: Sequence[CallRequest],
    kept: Collection[str],
    by_events: bool,
    progress: Progress,
) -> Outcome:
    op, current = spec.name, Choices.of(spec)
    call = [op, requests, by_events]

    def files_under(choices: Choices) -> dict[str, str]:
        return bench.render(replace(bench, changes={"tiling": choices.as_tiling(spec)}).plan([op]))

    with bench.hold():
        folder = bench.build(with_trial_options(files_under(Choices()), op), [op], progress)
        progress(0, 1, "trying tilings")
        outcome: Outcome = bench.run("opgen.speed.trials:search", [*call, current, kept], [folder])
        if outcome.best == current:
            return outcome
        # The offer stands only if the real thing is as quick, and a chip's lucky median does not repeat.
        folder = bench.build(files_under(outcome.best), [op], progress)
        times = bench.run("opgen.speed.trials:time_as_built", call, [folder])
    holds = relative(times, outcome.tried[current]) <= 1 - outcome.least_gain
    return replace(
        outcome, tried={**outcome.tried, outcome.best: times}, best=outcome.best if holds else current
    )
