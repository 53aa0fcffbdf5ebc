"""From an operator's cases to its result, with the smallest failing input and a command that repeats it."""

import os
import shlex
import time
import zlib
from collections.abc import Callable
from typing import Any

from opgen.disk import write_whole
from opgen.project.project import Project
from opgen.verify.bench import Bench
from opgen.verify.report import REPEAT_OPTIONS, Result
from opgen.verify.sample import Sample
from opgen.verify.sample_text import in_words, to_json
from opgen.verify.verdicts import is_simulated

_LONGEST_INLINE = 600


def _repeat_command(project: Project, operator: str, sample: Sample) -> str:
    """It holds the input itself where that is short, so that a line of a CI log is enough."""
    given = to_json(sample)
    if len(given) > _LONGEST_INLINE:
        path = project.build / "failures" / f"{operator}-{zlib.crc32(given.encode()):08x}.json"
        write_whole(path, given.encode())
        given = os.path.relpath(path)
    options = shlex.split(os.environ.get(REPEAT_OPTIONS, ""))
    return shlex.join(["opgen", "test", operator, *options, "--input", given])


def judged(
    bench: Bench[Any],
    project: Project,
    title: str,
    only: Sample | None = None,
    advance: Callable[[int, int], None] = lambda done, total: None,
) -> Result:
    started = time.monotonic()
    outcome = bench.run_one(only) if only else bench.run(advance)
    if only and outcome.refused:  # the input may be for the folder's other kernel
        return Result(title, "skipped", outcome.failures[0], bench.spec.path)
    smallest = outcome.example
    # After an error, a chip may fail every call, and any input would seem to be the cause.
    if smallest and not only and (smallest.is_mismatch or is_simulated()):
        smallest = bench.smallest(smallest)
    return Result(
        title,
        "failed" if outcome.failures else "passed",
        message=smallest.message if smallest else next(iter(outcome.failures), ""),
        path=bench.spec.path,
        seconds=round(time.monotonic() - started, 3),
        passed=outcome.passed,
        raised=outcome.raised,
        unanswered=outcome.unanswered,
        unanswered_elements=outcome.unanswered_elements,
        refused=outcome.refused,
        failures=outcome.failures,
        smallest_input=in_words(smallest.sample) if smallest else [],
        repeat=_repeat_command(project, bench.spec.name, smallest.sample) if smallest else "",
    )
