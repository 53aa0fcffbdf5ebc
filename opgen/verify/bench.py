"""Putting an operator through its cases, whichever way it is called."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

from opgen.dtypes import AnyDtype
from opgen.spec.model import Spec
from opgen.spec.source import SpecError
from opgen.verify.flat_specs import flat_spec
from opgen.verify.geometry import NoValidCall
from opgen.verify.reference import reference_function
from opgen.verify.sample import Sample
from opgen.verify.shrinking import shrunk
from opgen.verify.verdicts import Mismatch, NoAnswer, Raised

_FAULTS = (Mismatch, RuntimeError, IndexError, ValueError)
_TELLING_WORDS = 4


class Refused(NoAnswer):
    """The operator turns the call down, and may."""


class Runnable(Protocol):
    sample: Sample

    def run(self) -> int:
        """Counts the elements that have no answer. Raises a verdict, or what the operator raises."""


class HasDtype(Protocol):
    @property
    def dtype(self) -> AnyDtype: ...


CaseT = TypeVar("CaseT", bound=HasDtype)


@dataclass(frozen=True)
class Failure:
    sample: Sample
    message: str
    is_mismatch: bool  # or else the operator raised

    @property
    def kind(self) -> list[str]:
        """What stays the same while an input shrinks, so that it does not slip to another fault."""
        return re.findall(r"\b[^\W\d]+\b", self.message)[:_TELLING_WORDS]


@dataclass
class Outcome:
    passed: int = 0
    raised: int = 0
    unanswered: int = 0
    unanswered_elements: int = 0  # of the cases that passed
    failures: list[str] = field(default_factory=list)
    refused: int = 0  # calls of an exported operator that only the torch package serves
    example: Failure | None = None  # the simplest of the failures

    def note(self, case: object, failure: Failure) -> None:
        self.failures.append(f"{case}: {failure.message}")
        self.example = min(filter(None, [self.example, failure]), key=_complexity)


def _complexity(failure: Failure) -> tuple[int, int]:
    """A wrong result explains a wrong gradient. Of errors only the first is sure to be its input's fault."""
    if not failure.is_mismatch:
        return 2, 0
    return failure.sample.mode == "gradient", failure.sample.size


def _failure_of(trial: Runnable, outcome: Outcome) -> Failure | None:
    try:
        outcome.unanswered_elements += trial.run()
    except _FAULTS as error:
        return Failure(trial.sample, str(error), isinstance(error, Mismatch))
    outcome.passed += 1
    return None


@dataclass(frozen=True)
class Bench(Generic[CaseT]):
    spec: Spec
    cases: Callable[[], Sequence[CaseT]]
    trial: Callable[[CaseT | Sample], Runnable]
    effort: float = field(default=1, kw_only=True)  # in shrinking a failure; less where a trial is slow

    def run(
        self, advance: Callable[[int, int], None] = lambda done, total: None, stop_at_failure: bool = False
    ) -> Outcome:
        try:
            reference_function(self.spec)
            cases = self.cases()
        except SpecError as error:
            return Outcome(failures=[str(error)])
        except NoValidCall as reason:
            return Outcome(failures=[f"nothing was compared, because {reason}"])
        outcome = Outcome()
        reasons: dict[AnyDtype, str] = {}
        answered = set()
        for done, case in enumerate(cases):
            advance(done, len(cases))
            try:
                failure = _failure_of(self.trial(case), outcome)
            except (NoAnswer, Raised) as reason:
                outcome.raised += isinstance(reason, Raised)
                outcome.refused += isinstance(reason, Refused)
                outcome.unanswered += type(reason) is NoAnswer
                reasons.setdefault(case.dtype, str(reason))
                continue
            answered.add(case.dtype)
            if failure is None:
                continue
            outcome.note(case, failure)
            if stop_at_failure:
                return outcome
        outcome.failures += [
            f"{dtype.value}: nothing was compared, because in every case {reason}"
            for dtype, reason in reasons.items()
            if dtype not in answered
        ]
        return outcome

    def run_one(self, sample: Sample) -> Outcome:
        outcome = Outcome()
        try:
            reference_function(self.spec)
            failure = _failure_of(self.trial(sample), outcome)
        except SpecError as error:
            return Outcome(failures=[str(error)])
        except Raised:
            return Outcome(raised=1)
        except NoAnswer as reason:
            unanswered = [f"nothing was compared, because {reason}"]
            return Outcome(failures=unanswered, refused=int(isinstance(reason, Refused)))
        return Outcome(failures=[failure.message], example=failure) if failure else outcome

    def smallest(self, failure: Failure) -> Failure:
        last = failure

        def fails_alike(sample: Sample) -> bool:
            nonlocal last
            other = self.run_one(sample).example
            if other is None or other.kind != failure.kind:
                return False
            last = other
            return True

        shrunk(flat_spec(self.spec, failure.sample.inputs), failure.sample, fails_alike, self.effort)
        return last
