"""The process in which `opgen test` runs its cases, with the package and its device at hand."""

import sys
import warnings

import torch

from opgen.cli.terminal import err, out, progress_bar
from opgen.errors import OpgenError
from opgen.project.compile import plan_project
from opgen.project.project import current_project
from opgen.styles import STYLES, Style
from opgen.verify.suite import device_soc, run_cases

_FAILURES_SHOWN = 5


def run(names: list[str], asked: Style | None) -> bool:
    project, soc = current_project(), device_soc()
    sys.path.append(str(project.root))  # for a spec's `reference`
    failed = []
    planned = plan_project(project, [soc.arch], only=names, asked=asked)
    for entry in planned:
        name = entry.operator.name
        with progress_bar(f"Testing {name}") as progress:
            outcome = run_cases(
                entry, project.settings.package, soc, lambda done, total: progress(done, total, "")
            )
        unanswered = f" ({outcome.unanswered} more have no answer in PyTorch)" if outcome.unanswered else ""
        if not outcome.failures:
            out.print(f"ok      {name}: {outcome.passed} cases{unanswered}", style="green")
            continue
        failed.append(name)
        total = outcome.passed + len(outcome.failures)
        out.print(f"FAILED  {name}: {len(outcome.failures)} of {total} cases{unanswered}", style="bold red")
        for failure in outcome.failures[:_FAILURES_SHOWN]:
            out.print(f"    {failure}".replace("\n", "\n    "))
    out.print(f"{len(planned) - len(failed)} passed, {len(failed)} failed")
    return not failed


if __name__ == "__main__":
    torch.set_num_threads(1)  # the tensors are small, and threads would only wait for each other
    warnings.filterwarnings("ignore", category=UserWarning, module="opgen")
    try:
        sys.exit(0 if run(sys.argv[2:], STYLES.get(sys.argv[1])) else 1)
    except OpgenError as error:
        err.print(str(error))
        sys.exit(error.exit_status)
