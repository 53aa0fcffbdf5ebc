"""A case of a random operator.

Its elements are judged as any others are, by a reference that draws the same bits. That would not show a bias
that both have, so the first large case of each dtype is also compared with PyTorch's own random numbers.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from opgen.emit.overloads import bits_name
from opgen.verify.expectation import Expectation
from opgen.verify.philox import KNOWN_ANSWERS, philox, random_bits
from opgen.verify.random_numbers import SEED, left_to_pytorch
from opgen.verify.trial import Trial
from opgen.verify.verdicts import Mismatch, PyTorchRaises

_RUNS = 16
_ELEMENTS = range(1000, 70000)
_STANDARD_ERRORS = 6
_SLACK = 0.01  # PyTorch's 16-bit floats have as few as 8 random bits
_QUANTILES = (0.02, 0.15, 0.35, 0.5, 0.65, 0.85, 0.98)
_LARGEST_OFFSET = 2**63 - 4


def _shares(result: Tensor, limits: Tensor) -> Tensor:
    """Below each limit: of the elements, and of the pairs of neighbours."""
    below = result.float().flatten() <= limits[:, None]
    return torch.cat([below.float().mean(1), (below[:, 1:] & below[:, :-1]).float().mean(1)])


def distribution_fault(ours: Sequence[Tensor], theirs: Sequence[Tensor]) -> str:
    """Whole runs are the samples, since the elements of one may share their random numbers."""
    finite = (pooled := theirs[0].float().flatten())[pooled.isfinite()]
    if len(pooled) < 2 or not len(finite):
        return ""
    limits = finite.sort().values[[int(share * len(finite)) for share in _QUANTILES]]
    limits += limits.abs() / 32  # clear of a value that many elements have, however it was rounded
    own, other = (torch.stack([_shares(run, limits) for run in runs]) for runs in (ours, theirs))
    error = (own.var(0) / len(own) + other.var(0) / len(other)).sqrt()
    excess = (own.mean(0) - other.mean(0)).abs() - _STANDARD_ERRORS * error - _SLACK
    if excess.max() <= 0:
        return ""
    at = int(excess.argmax())
    what = "elements" if at < len(limits) else "pairs of neighbours"
    return (
        f"is not distributed as PyTorch's: {own.mean(0)[at]:.1%} of its {what} are at most "
        f"{limits[at % len(limits)]:.4g}, and should be {other.mean(0)[at]:.1%}"
    )


def check_generator(draw_bits: Any) -> None:
    """The published answers hold for the reference, which then stands for them at any state."""
    for counter, key, answer in KNOWN_ANSWERS:
        assert tuple(philox(counter, key).tolist()) == answer
    like = torch.empty(0, dtype=torch.int32, device="npu")
    generator = torch.npu.default_generators[like.device.index]
    for seed, offset in ((0, 0), (2**64 - 1, _LARGEST_OFFSET)):
        generator.manual_seed(seed)
        generator.set_offset(offset)
        if not torch.equal(draw_bits(like, [1001]).cpu(), random_bits(seed, offset, [1001], torch.int32)):
            raise Mismatch(f"the bits of seed {seed} and offset {offset} are not those of Philox4x32-10")


@dataclass
class RandomTrial(Trial):
    sampled: set[tuple[torch.dtype, ...]]  # the results' dtypes in the cases that have had statistics

    def _call(self, arguments: Mapping[str, Any], suffix: str = "", **outs: Tensor) -> list[Tensor]:
        torch.npu.manual_seed(SEED)
        return super()._call(arguments, suffix, **outs)

    def _check_statistics(self) -> None:
        """The calls follow each other, so one that does not move the generator on shows too."""
        with left_to_pytorch(), torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            try:
                theirs = [self._expect().values for _ in range(_RUNS)]
            except PyTorchRaises:  # for some of the numbers that it may draw
                return
        torch.npu.manual_seed(SEED)
        ours = [[result.cpu() for result in Trial._call(self, self._on("npu"))] for _ in range(_RUNS)]
        for index, (own, other) in enumerate(
            zip(zip(*ours, strict=True), zip(*theirs, strict=True), strict=True)
        ):
            if fault := distribution_fault(own, other):
                raise Mismatch(f"result {index} {fault}")
            if own[0].numel() and _variety(own) == 1 and _variety(other) == _RUNS:
                raise Mismatch(f"result {index} is the same in every call")

    def _check_results(self, expected: Expectation) -> int:
        unanswered = super()._check_results(expected)
        is_large = max(value.numel() for value in expected.values) in _ELEMENTS
        if self.sample.mode == "call" and is_large and tuple(expected.dtypes) not in self.sampled:
            if not self.sampled:
                check_generator(getattr(self.namespace, bits_name(self.operator.spec)))
            self.sampled.add(tuple(expected.dtypes))
            self._check_statistics()
        return unanswered

    def run(self) -> int:
        state = torch.npu.get_rng_state()
        try:
            return super().run()
        finally:
            torch.npu.set_rng_state(state)


def _variety(runs: Sequence[Tensor]) -> int:
    return len(torch.stack([run.float().nan_to_num().flatten() for run in runs]).unique(dim=0))
