"""The process in which exported folders are tested. It takes a folder, an engine and a library for each."""

import sys
import warnings
from pathlib import Path

import torch

from opgen.cli.terminal import err, out, progress_bar
from opgen.errors import OpgenError
from opgen.export.interface import describe
from opgen.export.manifest import read_manifest
from opgen.export.trial import run_calls
from opgen.project.project import Project, current_project
from opgen.project.style_survey import analysed
from opgen.sim.cann_operator import load_operator
from opgen.styles import AICPU
from opgen.verify.suite import check_reference, device_soc

_FAILURES_SHOWN = 5


def _passes(project: Project, root: Path, engine: str, library: Path) -> bool:
    manifest = read_manifest(root)
    assert manifest
    styles = manifest.recipe.styles
    style = AICPU if engine == "aicpu" else styles[0]
    (operator,) = analysed(project, styles[-1], [manifest.operator])
    check_reference(operator.spec)
    interface = describe(operator, project.settings.package, manifest.recipe.prefix, AICPU in styles)
    name = f"{interface.stem} (exported, {style.name})"
    with progress_bar(f"Testing {name}") as progress:
        outcome = run_calls(
            interface,
            device_soc(),
            style,
            load_operator(library),
            lambda done, total: progress(done, total, ""),
        )
    unanswered = f" ({outcome.unanswered} more have no answer in PyTorch)" if outcome.unanswered else ""
    unanswered += f" ({outcome.refused} more need several launches, and are refused)" * bool(outcome.refused)
    if not outcome.failures:
        out.print(f"ok      {name}: {outcome.passed} cases{unanswered}", style="green")
        return True
    total = outcome.passed + len(outcome.failures)
    out.print(f"FAILED  {name}: {len(outcome.failures)} of {total} cases{unanswered}", style="bold red")
    for failure in outcome.failures[:_FAILURES_SHOWN]:
        out.print(f"    {failure}".replace("\n", "\n    "))
    return False


def run(words: list[str]) -> bool:
    project = current_project()
    sys.path.append(str(project.root))  # for a spec's `reference`
    triples = zip(words[::3], words[1::3], words[2::3], strict=True)
    results = [_passes(project, Path(root), engine, Path(library)) for root, engine, library in triples]
    out.print(f"{results.count(True)} passed, {results.count(False)} failed")
    return all(results)


if __name__ == "__main__":
    torch.set_num_threads(1)  # the tensors are small, and threads would only wait for each other
    warnings.filterwarnings("ignore", category=UserWarning, module="opgen")
    try:
        sys.exit(0 if run(sys.argv[1:]) else 1)
    except OpgenError as error:
        err.print(str(error))
        sys.exit(error.exit_status)
