"""Searching the four choices under a spec's `tiling`, one at a time."""

import itertools
import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from opgen.spec.model import Setting, Spec, Tiling

Times = tuple[float, ...]  # one for each call

_LADDERS = {
    "min_elems_per_core": tuple(1 << power for power in range(8, 21)),
    "max_cores": (64, 56, 48, 40, 32, 24, 16, 12, 8, 6, 4, 2, 1),
    "buffers": (1, 2, 3, 4),
    "tile_elems": (49152, 32768, 24576, 16384, 12288, 8192, 6144, 4096, 3072, 2048, 1024, 512, 256),
}
_MODERATE = 4096
_SWEEPS = 2
_HOPELESS = 1.1  # a ladder is left once it climbs this far above the best


class Choices(NamedTuple):
    """None is left to the planner. The order is that of templates/speed/trial.h."""

    min_elems_per_core: int | None = None
    max_cores: int | None = None
    buffers: int | None = None
    tile_elems: int | None = None

    @classmethod
    def of(cls, spec: Spec) -> "Choices":
        settings = (getattr(spec.tiling, key) for key in cls._fields)
        return cls(*(setting.value if setting else None for setting in settings))

    @property
    def given(self) -> dict[str, int]:
        return {key: value for key, value in self._asdict().items() if value}

    def but(self, key: str, value: int | None) -> "Choices":
        return self._replace(**{key: value})

    def as_tiling(self, spec: Spec) -> Tiling:
        settings = {key: Setting(value, spec.compute.span) for key, value in self.given.items()}
        return Tiling(**settings, policy=spec.tiling.policy)

    def __str__(self) -> str:
        return "{" + ", ".join(f"{key}: {value}" for key, value in self.given.items()) + "}"


def relative(times: Times, others: Times) -> float:
    """The geometric mean of the ratios, so that each call counts alike."""
    return math.exp(sum(math.log(a / b) for a, b in zip(times, others, strict=True)) / len(times))


@dataclass
class Search:
    time: Callable[[Choices], Times | None]  # None if the planner or a call refuses the choices
    elements: Sequence[int]  # in each call's largest tensor
    cores: int
    least_gain: float  # a choice must save this share of the time to be worth stating
    tried: dict[Choices, Times | None] = field(default_factory=dict)

    def cost(self, choices: Choices) -> float:
        if choices not in self.tried:
            self.tried[choices] = self.time(choices)
        times = self.tried[choices]
        return relative(times, (1.0,) * len(times)) if times else math.inf

    def _rungs(self, key: str) -> list[int]:
        """One value for each different effect that a choice can have on these calls."""

        def effect(value: int) -> tuple[int, ...]:
            if key == "min_elems_per_core":
                return tuple(min(max(count // value, 1), self.cores) for count in self.elements)
            return (min(value, max(self.elements)),) if key == "tile_elems" else (value,)

        values = [value for value in _LADDERS[key] if key != "max_cores" or value < self.cores]
        # Of those with one effect, the least extreme does least harm to other shapes.
        alike = (group for _, group in itertools.groupby(values, effect))
        return [min(group, key=lambda value: abs(math.log(value / _MODERATE))) for group in alike]

    def _along(self, key: str, start: Choices) -> Choices:
        best, before = start, math.inf
        for value in self._rungs(key):
            cost = self.cost(candidate := start.but(key, value))
            if cost < self.cost(best):
                best = candidate
            if math.inf > cost > max(before, _HOPELESS * self.cost(best)):
                break
            before = cost
        return best

    def _simplified(self, best: Choices, keys: Sequence[str]) -> Choices:
        limit = self.cost(best) * (1 + self.least_gain / 4)
        for key in keys:
            if self.cost(best.but(key, None)) <= limit:
                best = best.but(key, None)
        return best

    def best(self, current: Choices, kept: Collection[str] = ()) -> Choices:
        """`current`, unless something is clearly better; and the planner's own, unless that is too."""
        keys = [key for key in Choices._fields if key not in kept]
        planned = Choices(**{key: value for key, value in current.given.items() if key in kept})
        best = min(planned, current, key=self.cost)
        for _ in range(_SWEEPS):
            for key in keys:
                best = self._simplified(self._along(key, best), [key])
        best = self._simplified(best, keys)
        if self.cost(best) > (1 - self.least_gain) * self.cost(planned):
            best = planned
        return best if self.cost(best) <= (1 - self.least_gain) * self.cost(current) else current
