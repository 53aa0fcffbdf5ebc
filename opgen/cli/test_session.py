"""One run of `opgen test`: it starts the processes that hold the device, and gathers their results."""

import json
import shlex
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from opgen.cli.options import Simulation
from opgen.cli.terminal import err, print_json
from opgen.disk import write_report
from opgen.errors import OpgenError
from opgen.verify.report import REPEAT_OPTIONS, Result, as_json, as_junit

Start = Callable[[Sequence[str]], int]


@dataclass(frozen=True)
class Job:
    """What a worker is told."""

    results: str = ""  # the file that it adds a line to for each operator
    given: str | None = None  # the one input to try in place of the cases, as JSON
    keeps_stdout_clear: bool = False


def environment_for(options: Sequence[str], simulation: Simulation) -> Mapping[str, str]:
    """With the options that repeat the run, for a failure to print."""
    return {REPEAT_OPTIONS: shlex.join([*options, *simulation.words]), **simulation.environment}


@dataclass
class Session:
    given: str | None = None
    prints_json: bool = False
    junit: Path | None = None
    setting: dict[str, str] = field(default_factory=dict)  # the chip and the target
    results: list[Result] = field(default_factory=list)

    def skip(self, name: str, reason: str) -> None:
        self.results.append(Result(name, "skipped", reason))
        err.print(*self.results[-1].lines(), style="yellow")

    def run_worker(self, module: str, words: Sequence[str], count: int, start: Start) -> int:
        """Returns 0, 1 or 2. The worker is to test `count` operators."""
        with tempfile.TemporaryDirectory(prefix="opgen-") as scratch:
            job, records = Path(scratch, "job"), Path(scratch, "results")
            records.touch()
            job.write_text(json.dumps(asdict(Job(str(records), self.given, self.prints_json))))
            status = start([sys.executable, "-P", "-m", module, str(job), *words])
            results = [Result(**json.loads(line)) for line in records.read_text().splitlines()]
        statuses = {result.status for result in results}
        if "error" not in statuses and (len(results) < count or (status and "failed" not in statuses)):
            message = f"the tests ended with status {status}, after {len(results)} of {count} operators"
            results.append(Result("opgen test", "error", message))
            err.print(message)
            status = status or 1
        self.results += results
        return status if status in (0, 2) else 1

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """A bad spec or a failed build is reported too, or CI would show the last run's file."""
        try:
            yield
        except (OpgenError, OSError) as error:
            self.results.append(Result("opgen test", "error", str(error)))
            self._report()
            raise
        self._report()

    def _report(self) -> None:
        if self.prints_json:
            print_json(as_json(self.results, self.setting))
        if self.junit:
            write_report(self.junit, as_junit(self.results, self.setting))
