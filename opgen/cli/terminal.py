"""What commands print with."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console

from opgen.chips import Soc
from opgen.toolchain.request import Progress, no_progress

_IS_PLAIN = bool(os.environ.get("NO_COLOR"))  # rich would still print bold text and progress bars


def _console(stderr: bool) -> Console:
    """Messages hold users' text and paths, which must not be read as markup or folded."""
    return Console(
        markup=False,
        highlight=False,
        emoji=False,
        soft_wrap=True,
        stderr=stderr,
        color_system=None if _IS_PLAIN else "auto",
    )


out, err = _console(stderr=False), _console(stderr=True)


def say_simulated(soc: Soc, reason: str = "") -> None:
    subject = f"{reason}, so this" if reason else "This"
    err.print(f"{subject} is for the simulator of the {soc.model}. Nothing runs on an NPU.", style="yellow")


def print_json(data: object) -> None:
    print(json.dumps(data, indent=2, allow_nan=False), flush=True)


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """A bar on a terminal, gone when the work ends. Piped output gets none."""
    if _IS_PLAIN or not err.is_terminal:
        yield no_progress
        return

    from rich import progress

    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn(title, markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    with progress.Progress(*columns, console=err, transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total, step: bar.update(task, completed=done, total=total, description=step)
