"""Making a failing input as small and as plain as it can be while it still fails.

The search is limited by a count of calls and elements, not by time, so it is the same on every machine.
"""

import contextlib
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from opgen.spec.model import Spec
from opgen.spec.schema import ArgumentType
from opgen.verify.sample import Operand, Sample
from opgen.verify.sample_text import bits_of, from_parts, parts_of

# Work is counted and not timed, so that every machine finds the same input.
_WORK = 2000
_ELEMENTS_PER_WORK = 20_000  # a call costs one, and one more for so many elements
_FINEST_CUT = 8  # parts of a dimension that are left out in turn
_MOST_VALUES = 16  # that are made plain one by one

Axis = tuple[str, int]


class _OutOfWork(Exception):
    pass


def _taken(values: torch.Tensor, dim: int, size: int, kept: Sequence[int]) -> torch.Tensor:
    """A dimension that is a multiple of `size`, as 2*H is of H, keeps those elements of each part."""
    parts = values.unflatten(dim, (-1, size))
    return parts.index_select(dim + 1, torch.tensor(kept)).flatten(dim, dim + 1)


def _stored(number: float, dtype: torch.dtype) -> torch.Tensor:
    return torch.tensor(number, dtype=torch.float64).to(dtype)


def _plainer_numbers(number: float) -> list[float]:
    """The plainest first, as far as the number itself."""
    rounded = [float(f"{number:.{digits}g}") for digits in (1, 2, 3)] if math.isfinite(number) else []
    whole = [float(math.trunc(number))] if math.isfinite(number) else []
    short = [each for each in rounded if math.isfinite(each) and (each.is_integer() or type(number) is float)]
    options = [type(number)(each) for each in (0, 1, -1, 2, *short[:1], *whole, *short[1:])]
    options += [math.nan] if math.isnan(number) else []
    texts = [*map(repr, options), repr(number)]
    return options[: texts.index(repr(number))]


@dataclass
class _Search:
    spec: Spec
    fails: Callable[[Sample], bool]
    best: Sample
    work: float = _WORK
    steps: int = 0

    def _take(self, candidate: Sample) -> bool:
        self.work -= 1 + candidate.size / _ELEMENTS_PER_WORK
        if self.work < 0:
            raise _OutOfWork
        if not self.fails(candidate):
            return False
        self.best, self.steps = candidate, self.steps + 1
        return True

    def _take_first(self, candidates: Iterable[Sample]) -> bool:
        return any(map(self._take, candidates))

    def _take_least(self, limit: int, candidate: Callable[[int], Sample]) -> None:
        """Of 1 up to `limit`, which fails. Doubling first finds faults that only some sizes have."""
        passing, failing = 0, limit
        while failing - passing > 1:
            size = max(1, 2 * passing) if 4 * passing < failing == limit else (passing + failing) // 2
            if self._take(candidate(size)):
                failing = size
            else:
                passing = size

    def _is_in_range(self, name: str, numbers: torch.Tensor) -> bool:
        low, high = self.spec.test.ranges.get(name, (-math.inf, math.inf))
        return not ((numbers.double() < low) | (numbers.double() > high)).any()

    def _plain_call(self) -> None:
        if self.best.mode in ("out", "inplace"):
            self._take(replace(self.best, mode="call", result_layout="dense"))
        if self.best.result_layout != "dense":
            self._take(replace(self.best, result_layout="dense"))
        for name, operand in list(self.best.operands()):
            if operand.layout != "dense":
                self._take(self.best.but({name: replace(operand, layout="dense")}))
            if name.startswith("@") and operand.values.dim():
                self._take(self.best.but({name: Operand(operand.values.new_ones(()))}))
        for argument in self.spec.schema.arguments:
            usual = argument.default.value if argument.default else None
            value = self.best.inputs[argument.name]
            has_usual = (argument.default or argument.optional) and argument.type is not ArgumentType.DEVICE
            if has_usual and value != usual:
                self._take(self.best.but({argument.name: usual}))

    def _sizes(self) -> dict[Axis, int]:
        return {
            (name, dim): size
            for name, operand in self.best.operands()
            for dim, size in enumerate(operand.values.shape)
        }

    def _groups(self, axis: Axis) -> Iterator[tuple[list[Axis], bool]]:
        """The axes that may have to shrink with this one, and whether integer arguments do too."""
        sizes, name = self._sizes(), axis[0]
        ranks = {name: operand.values.dim() for name, operand in self.best.operands()}
        equal = [other for other, size in sizes.items() if size == sizes[axis]]
        aligned = [other for other in equal if other[1] - ranks[other[0]] == axis[1] - ranks[name]]
        multiples = [other for other, size in sizes.items() if size and size % sizes[axis] == 0]
        for group in dict.fromkeys(map(tuple, (aligned, equal, multiples, [axis]))):
            yield list(group), False
            if self._renumbered(self.best, sizes[axis], 1):
                yield list(group), True

    @staticmethod
    def _renumbered(sample: Sample, size: int, new_size: int) -> dict[str, Any]:
        changed: dict[str, Any] = {}
        for name, value in sample.inputs.items():
            if type(value) is int and value == size:
                changed[name] = new_size
            elif isinstance(value, tuple) and size in value:
                changed[name] = tuple(new_size if item == size else item for item in value)
        return changed

    def _cut(self, axis: Axis, group: list[Axis], with_numbers: bool) -> None:
        def cutter() -> tuple[int, Callable[[Sequence[int]], Sample]]:
            whole, size = self.best, self._sizes()[axis]

            def keeping(kept: Sequence[int]) -> Sample:
                inputs = self._renumbered(whole, size, len(kept)) if with_numbers else {}
                for name, dim in group:
                    operand = inputs.get(name, whole.inputs[name])
                    inputs[name] = operand.holding(_taken(operand.values, dim, size, kept))
                return whole.but(inputs)

            return size, keeping

        size, keeping = cutter()
        self._take_least(size, lambda count: keeping(range(count)))
        size, keeping = cutter()
        self._take_least(size, lambda count: keeping(range(size - count, size)))
        while True:
            size, keeping = cutter()
            step = math.ceil(size / _FINEST_CUT)
            middles = range(step, size - step, step)
            if not self._take_first(keeping([*range(at), *range(at + step, size)]) for at in middles):
                return

    def _cut_dimensions(self) -> None:
        settled: set[tuple[frozenset[Axis], bool]] = set()
        for axis in sorted(self._sizes(), key=self._sizes().__getitem__, reverse=True):
            size = self._sizes()[axis]
            for group, with_numbers in self._groups(axis) if size > 1 else ():
                if (frozenset(group), with_numbers) not in settled:
                    settled.add((frozenset(group), with_numbers))
                    self._cut(axis, group, with_numbers)
                if self._sizes()[axis] != size:
                    break

    def _squeezed(self) -> Iterator[Sample]:
        """Without a dimension of size 1: in all tensors at one place from the end, or in one of them."""
        operands = dict(self.best.operands())
        for dim in range(-max((operand.values.dim() for operand in operands.values()), default=0), 0):
            without = {
                name: operand.holding(operand.values.squeeze(dim))
                for name, operand in operands.items()
                if operand.values.dim() >= -dim and operand.values.shape[dim] == 1
            }
            if len(without) > 1:
                yield self.best.but(without)
            yield from (self.best.but({name: operand}) for name, operand in without.items())

    def _flattened(self) -> Iterator[Sample]:
        """With all dimensions merged into one, or all but the last."""
        for last in (-1, -2):
            merged = {
                name: operand.holding(operand.values.flatten(0, last))
                for name, operand in self.best.operands()
                if operand.values.dim() > -last
            }
            if merged:
                yield self.best.but(merged)

    def _plain_numbers(self) -> None:
        for name, value in list(self.best.inputs.items()):
            if type(value) not in (int, float):
                continue

            def having(number: float, name: str = name) -> Sample:
                return self.best.but({name: number})

            plainer = [
                n for n in _plainer_numbers(value) if self._is_in_range(name, _stored(n, torch.float64))
            ]
            is_plain = self._take_first(map(having, plainer))
            if not is_plain and type(value) is int and name not in self.spec.test.ranges:
                self._take_least(value, having)

    def _set(self, name: str, places: torch.Tensor, number: float) -> bool:
        operand = self.best.inputs[name]
        before = parts_of(operand.values)
        after = before.clone()
        try:
            after[places] = number
        except (RuntimeError, ValueError):  # the dtype cannot hold it
            return False
        if torch.equal(bits_of(after), bits_of(before)) or not self._is_in_range(name, after[places]):
            return False
        return self._take(self.best.but({name: operand.holding(from_parts(after, operand.values))}))

    def _unusual(self, name: str, filler: float) -> torch.Tensor:
        parts = parts_of(self.best.inputs[name].values)
        return (bits_of(parts) != bits_of(_stored(filler, parts.dtype))).nonzero().flatten()

    def _fillers(self, name: str, dtype: torch.dtype) -> list[float]:
        """The plainest first. A range's ends may round to outside it, so its middle comes after them."""
        ends = self.spec.test.ranges.get(name, ())
        numbers = [0, 1, -1, *ends, *([sum(ends) / 2] if ends else [])]
        return [number for number in numbers if self._is_in_range(name, _stored(number, dtype))]

    def _plain_values(self, name: str) -> None:
        """As many as can be become one plain number, and each of the rest loses its digits."""
        parts = parts_of(self.best.inputs[name].values)
        if not len(parts) or not (fillers := self._fillers(name, parts.dtype)):
            return
        everywhere = torch.arange(len(parts))
        for filler in fillers:
            if not len(self._unusual(name, filler)) or self._set(name, everywhere, filler):
                return
        filler, pieces = fillers[0], 2
        while pieces <= min(2 * len(rest := self._unusual(name, filler)), 2 * _MOST_VALUES):
            has_shrunk = [self._set(name, piece, filler) for piece in rest.chunk(pieces)]
            pieces = max(2, pieces // 2) if any(has_shrunk) else 2 * pieces
        for place in rest[:, None] if len(rest) <= _MOST_VALUES else ():
            number = parts_of(self.best.inputs[name].values)[place].item()
            any(self._set(name, place, plainer) for plainer in _plainer_numbers(number))

    def run(self) -> None:
        steps = -1
        while steps != self.steps:
            steps = self.steps
            self._plain_call()
            self._cut_dimensions()
            while self._take_first(self._squeezed()):
                pass
            self._take_first(self._flattened())
            self._plain_numbers()
            for name, _ in list(self.best.operands()):
                self._plain_values(name)


def shrunk(spec: Spec, sample: Sample, fails: Callable[[Sample], bool], effort: float = 1) -> Sample:
    """The last input for which `fails` was true. Values stay within the spec's `test.ranges`."""
    as_seen = {name: operand.holding(operand.tensor()) for name, operand in sample.operands()}
    search = _Search(spec, fails, sample.but(as_seen), effort * _WORK)
    with contextlib.suppress(_OutOfWork):
        search.run()
    return search.best
