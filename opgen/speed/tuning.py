"""Tuning an operator: one build for all the candidates, and two more to confirm the best.

The first build reads the four choices at each call, which makes it a little slower. So the best candidate
and the spec's own tiling are then each built as the spec would have them, and those two times decide.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from opgen.resources import TEMPLATES
from opgen.spec.model import Spec
from opgen.speed.request import CallRequest
from opgen.speed.search import Choices, Times, relative
from opgen.speed.workbench import Workbench
from opgen.toolchain.request import Progress

_TRIAL_HEADER = "_common/tiling/trial.h"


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


def _trial_files(bench: Workbench, op: str) -> dict[str, str]:
    """A tree in which the operator's tiling obeys the environment."""
    (entry,) = bench.plan([op])
    tunable = replace(entry, kernels=tuple(replace(kernel, is_tunable=True) for kernel in entry.kernels))
    header = (TEMPLATES / "speed" / "trial.h").read_text(encoding="utf-8")
    return bench.render([tunable]) | {f"csrc/{_TRIAL_HEADER}": header}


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

    def under(choices: Choices) -> Workbench:
        return replace(bench, changes={"tiling": choices.as_tiling(spec)})

    with bench.hold():
        folder = bench.build(_trial_files(under(Choices()), op), [op], progress)
        progress(0, 1, "trying tilings")
        outcome: Outcome = bench.run("opgen.speed.trials:search", [*call, current, kept], [folder])
        if outcome.best == current:
            return outcome
        # The trial build reads its choices at run time, which costs a little, so the offer must also win
        # between real builds. That also keeps a chip's lucky median from deciding.
        built = {}
        for choices in (current, outcome.best):
            folder = bench.build(bench.render(under(choices).plan([op])), [op], progress)
            built[choices] = bench.run("opgen.speed.trials:time_as_built", call, [folder])
    holds = relative(built[outcome.best], built[current]) <= 1 - outcome.least_gain
    return replace(outcome, tried={**outcome.tried, **built}, best=outcome.best if holds else current)
