"""All the cases of an operator."""

import importlib
import os
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import torch

from opgen.chips import DEFAULT_SOC, Soc, find_soc
from opgen.dtypes import Dtype
from opgen.errors import UsageError
from opgen.plan.model import Kernel
from opgen.project.compile import plan_project
from opgen.project.project import current_project
from opgen.render.tree import PlannedOperator
from opgen.spec.model import Spec
from opgen.spec.source import Problem, SpecError
from opgen.verify.cases import Case, cases
from opgen.verify.geometry import NoValidCall
from opgen.verify.sketched_cases import fitted_to_shapes
from opgen.verify.staged_cases import staged_cases
from opgen.verify.trial import Mismatch, NoAnswer, Trial


@dataclass
class Outcome:
    passed: int = 0
    unanswered: int = 0
    failures: list[str] = field(default_factory=list)


def check_reference(spec: Spec) -> None:
    if reference := spec.reference:
        try:
            pkgutil.resolve_name(reference.value)
        except (ImportError, AttributeError, ValueError) as error:
            message = f"cannot import the reference: {error}"
            raise SpecError(
                Problem(reference.span, message, "modules in the project's folder are found")
            ) from error


def cases_of(kernel: Kernel, soc: Soc) -> list[Case]:
    if kernel.operator.is_staged:
        return staged_cases(kernel, soc)
    pointwise = cases(kernel, soc)
    return fitted_to_shapes(kernel, pointwise) if kernel.operator.spec.shapes else pointwise


def run_cases(
    planned: PlannedOperator,
    package: str,
    soc: Soc,
    advance: Callable[[int, int], None] = lambda done, total: None,
    stop_at_failure: bool = False,
) -> Outcome:
    importlib.import_module(package)
    check_reference(planned.operator.spec)
    try:
        all_cases = cases_of(planned.kernels[0], soc)
    except NoValidCall as reason:
        return Outcome(failures=[f"nothing was compared, because {reason}"])
    outcome = Outcome()
    reasons: dict[Dtype, str] = {}
    answered = set()
    for done, case in enumerate(all_cases):
        advance(done, len(all_cases))
        try:
            Trial(planned.operator, getattr(torch.ops, package), case).run()
            outcome.passed += 1
        except NoAnswer as reason:
            outcome.unanswered += 1
            reasons.setdefault(case.dtype, str(reason))
            continue
        except (Mismatch, RuntimeError, IndexError, ValueError) as error:
            outcome.failures.append(f"{case}: {error}")
            if stop_at_failure:
                return outcome
        answered.add(case.dtype)
    outcome.failures += [
        f"{dtype.value}: nothing was compared, because in every case {reason}"
        for dtype, reason in reasons.items()
        if dtype not in answered
    ]
    return outcome


def device_soc() -> Soc:
    """The chip that this process sees. Test sizes suit the default one if opgen does not know it."""
    importlib.import_module("torch_npu")
    try:
        return find_soc(torch.npu.get_device_name())
    except UsageError:
        return find_soc(DEFAULT_SOC)


def assert_matches_pytorch(name: str, inside: str | os.PathLike[str] = ".") -> None:
    """What `opgen test NAME` checks, as an assertion. `inside` is any path in the project."""
    project, soc = current_project(Path(inside)), device_soc()
    (planned,) = plan_project(project, [soc.arch], only=[name])
    if failures := run_cases(planned, project.settings.package, soc).failures:
        raise Mismatch("\n".join([f"{name} fails {len(failures)} case(s):", *failures[:10]]))
