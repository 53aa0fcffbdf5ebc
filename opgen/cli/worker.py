"""What the processes that hold the device for `opgen test` have in common."""

import json
import os
import sys
import warnings
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any, NoReturn

import torch

from opgen.cli.terminal import err, out, progress_bar
from opgen.cli.test_session import Job
from opgen.errors import OpgenError
from opgen.project.project import Project
from opgen.verify.bench import Bench
from opgen.verify.judging import judged
from opgen.verify.report import Result
from opgen.verify.sample_text import from_json

_STYLES = {"passed": "green", "failed": "bold red", "skipped": "yellow"}


def _record(job: Job, result: Result) -> None:
    if job.results:
        with Path(job.results).open("a") as file:
            print(json.dumps(asdict(result)), file=file)


def run_benches(project: Project, benches: Iterable[tuple[str, Bench[Any]]], job: Job) -> bool:
    sys.path.append(str(project.root))  # for a spec's `reference`
    statuses = []
    for title, bench in benches:
        only = None if job.given is None else from_json(job.given, bench.spec)
        with progress_bar(f"Testing {title}") as progress:
            result = judged(bench, project, title, only, lambda done, total: progress(done, total, ""))
        heading, *details = result.lines()
        out.print(heading, style=_STYLES[result.status])
        for line in details:
            out.print(line)
        _record(job, result)
        statuses.append(result.status)
    out.print(f"{statuses.count('passed')} passed, {statuses.count('failed')} failed")
    return "passed" in statuses and "failed" not in statuses


def main(run: Callable[[list[str], Job], bool]) -> NoReturn:
    """The first argument is the job's file."""
    job = Job(**json.loads(Path(sys.argv[1]).read_text()))
    if job.keeps_stdout_clear:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a reference or a kernel may print too
    torch.set_num_threads(1)  # the tensors are small, and threads would only wait for each other
    warnings.filterwarnings("ignore", category=UserWarning, module="opgen")
    try:
        sys.exit(0 if run(sys.argv[2:], job) else 1)
    except OpgenError as error:
        err.print(str(error))
        _record(job, Result("opgen test", "error", str(error)))
        sys.exit(error.exit_status)
