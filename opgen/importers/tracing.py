"""Tracing a PyTorch function: a run for each way that its conditions can fall, merged into one formula."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from opgen.frontend.paths import MAX_BRANCHES
from opgen.importers.expressions import Expression, choice, expression
from opgen.importers.frames import Untraceable, failure_of
from opgen.importers.run import Notes, Outcome, Run, Undecided
from opgen.spec.schema import Argument


@dataclass(frozen=True)
class Trace:
    outcome: Outcome
    checks: list[str]
    notes: Notes


def _merged(condition: Expression, if_true: Outcome, if_false: Outcome, notes: Notes) -> Outcome:
    application = if_true.application or if_false.application
    kinds = {(bool(side.application), bool(side.gradients)) for side in (if_true, if_false)}
    if application and len(kinds) > 1:
        message = f"the backward of {application.function.__name__} can be kept only if every path has one"
        raise Untraceable(message, f"make an operator for each side of '{condition}'", application.place)
    gradients = {**if_true.gradients, **if_false.gradients}  # an absent tensor has none
    for name in if_true.gradients.keys() & if_false.gradients.keys():
        gradients[name] = choice(condition, if_true.gradients[name], if_false.gradients[name], notes.names)
    return replace(
        if_true, result=choice(condition, if_true.result, if_false.result, notes.names), gradients=gradients
    )


def trace_function(function: Callable[..., Any], code: Any, arguments: tuple[Argument, ...]) -> Trace:
    """Raises Untraceable. A path on which the function raises becomes a check."""
    notes, checks, failures = Notes(), list[str](), list[Untraceable | None]()

    def explore(decisions: dict[Expression, bool]) -> Outcome | None:
        try:
            outcome = Run(notes, decisions).call(function, code, arguments)
        except Undecided as fork:
            condition = fork.condition
        except Exception as error:
            failure, is_raised = failure_of(error)
            if not is_raised or not decisions:
                raise failure from error
            failures.append(failure)
            return None
        else:
            failures.append(None)
            return outcome
        if len(failures) + len(decisions) >= MAX_BRANCHES:
            message = f"the function has more than the limit of {MAX_BRANCHES} paths"
            raise Untraceable(message, "a loop's length must be a constant", notes.places.get(condition))
        if_true, if_false = (explore({**decisions, condition: holds}) for holds in (True, False))
        if if_true and if_false:
            return _merged(condition, if_true, if_false, notes)
        if if_true or if_false:
            tests = [
                *((test, not holds) for test, holds in decisions.items()),
                (condition, bool(if_true)),
            ]
            either = " or ".join(f"{'' if holds else 'not '}{{{at}}}" for at, (_, holds) in enumerate(tests))
            checks.append(str(expression(either, *(test for test, _ in tests))))
        return if_true or if_false

    if (outcome := explore({})) is None:
        raise next(failure for failure in failures if failure)
    return Trace(outcome, checks, notes)
