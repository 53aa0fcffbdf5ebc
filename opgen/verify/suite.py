"""All the cases of an operator."""

import importlib
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch

from opgen.chips import DEFAULT_SOC, Soc, find_soc
from opgen.emit.tree import PlannedOperator
from opgen.errors import UsageError
from opgen.project.compile import plan_project
from opgen.project.project import current_project
from opgen.schedule.model import Kernel
from opgen.verify.bench import Bench
from opgen.verify.bench import Outcome as Outcome
from opgen.verify.body_row_cases import body_row_cases
from opgen.verify.cases import Case, cases
from opgen.verify.hazard_cases import hazard_cases
from opgen.verify.judging import judged
from opgen.verify.random_trial import RandomTrial
from opgen.verify.sketched_cases import fitted_to_shapes
from opgen.verify.staged_cases import staged_cases
from opgen.verify.step_cases import step_cases
from opgen.verify.step_trial import StepTrial
from opgen.verify.trial import Trial
from opgen.verify.verdicts import Mismatch


def _ordinary_cases(kernel: Kernel, soc: Soc) -> list[Case]:
    if kernel.operator.has_stages:
        return staged_cases(kernel, soc)
    plain = body_row_cases(kernel, soc) if kernel.operator.has_row_body else cases(kernel, soc)
    return fitted_to_shapes(kernel, plain) if kernel.operator.spec.shapes else plain


def cases_of(kernel: Kernel, soc: Soc) -> list[Case]:
    kernel = kernel.as_called
    ordinary = _ordinary_cases(kernel, soc)
    return [*ordinary, *hazard_cases(kernel.operator, ordinary)]


def package_bench(planned: PlannedOperator, package: str, soc: Soc) -> Bench[Any]:
    importlib.import_module(package)
    if planned.operator.composite:
        return Bench(
            planned.operator.spec,
            lambda: step_cases(planned.whole_kernel),
            lambda case: StepTrial(planned.operator, getattr(torch.ops, package), case),
            effort=0.1,
        )
    trial = partial(RandomTrial, sampled=set()) if planned.operator.given_bits else Trial
    return Bench(
        planned.operator.spec,
        lambda: cases_of(planned.kernels[0], soc),
        lambda case: trial(planned.operator, getattr(torch.ops, package), case),
    )


def run_cases(
    planned: PlannedOperator,
    package: str,
    soc: Soc,
    advance: Callable[[int, int], None] = lambda done, total: None,
    stop_at_failure: bool = False,
) -> Outcome:
    return package_bench(planned, package, soc).run(advance, stop_at_failure)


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
    if str(project.root) not in sys.path:
        sys.path.append(str(project.root))  # for a spec's `reference`
    (planned,) = plan_project(project, [soc.arch], only=[name])
    result = judged(package_bench(planned, project.settings.package, soc), project, name)
    if result.failures:
        raise Mismatch("\n".join(result.lines()))
