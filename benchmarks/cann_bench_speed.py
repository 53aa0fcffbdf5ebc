"""examples/cann_bench on cann-bench's cases: each is checked, and its time set beside the vendor's.

  python benchmarks/cann_bench_speed.py path/to/cann-bench
  python benchmarks/cann_bench_speed.py path/to/cann-bench gelu softmax:4,13 --soc ascend950 --no-check

Times are measured where CANN is installed, and elsewhere modelled. The project's README has the method.
"""

import argparse
import json
import math
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from cann_tasks import report
from cann_tasks.cases import CHIPS, Case, Row, chip_of, select_cases

from opgen.cli.terminal import progress_bar
from opgen.errors import OpgenError, UsageError
from opgen.project.project import open_project
from opgen.speed.request import parse_shape
from opgen.speed.workbench import Workbench, open_workbench
from opgen.toolchain.cann import find_toolkit

HERE = Path(__file__).resolve().parent


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("checkout", type=Path, help="of cann-bench")
    add("tasks", nargs="*", metavar="TASK[:CASE,...]", help="default: all that have a spec")
    add("--soc", action="append", help=f"a chip; may be repeated (default: {' and '.join(CHIPS.values())})")
    add("--no-check", action="store_true", help="only time, which on the simulator is far quicker")
    add(
        "--check-up-to",
        metavar="ELEMENTS",
        help="only time the cases with a larger tensor than this, as in 4M",
    )
    add("--up-to", metavar="ELEMENTS", help="leave out the cases with a larger tensor than this")
    add("--capped", action="store_true", help="time unchecked cases even if their baseline is capped")
    add("--project", type=Path, default=HERE.parent / "examples/cann_bench", help="other specs for the tasks")
    add("--target", choices=["auto", "sim"], default="auto", help="sim ignores CANN")
    add("--json", action="store_true", help="print the rows and the means as JSON")
    return parser


def _elements(text: str | None) -> float:
    return math.prod(parse_shape(text)) if text else math.inf


def run_cases(bench: Workbench, checkout: Path, cases: list[Case], prints: bool) -> list[Row]:
    ops = sorted({case.task for case in cases})
    with bench.hold(), tempfile.TemporaryDirectory(prefix="opgen-") as scratch:
        with progress_bar("Building") as progress:
            folder = bench.build(bench.render(bench.plan(ops)), ops, progress)
        # The rows pass through a file, so that a kernel's fault does not lose them.
        rows = Path(scratch, "rows")
        rows.touch()
        try:
            bench.run("cann_tasks.on_device:run_cases", [checkout, cases, rows, prints], [folder, HERE])
        except OpgenError as error:
            print(error, file=sys.stderr)
        done = [Row(**json.loads(line)) for line in rows.read_text(encoding="utf-8").splitlines()]
    return done + [Row.of(case, error="it did not run") for case in cases[len(done) :]]


def main(options: argparse.Namespace) -> int:
    project, checkout = open_project(options.project), options.checkout.resolve()
    toolkit = find_toolkit() if options.target == "auto" else None
    if toolkit and len(options.soc or ()) != 1:
        raise UsageError("name this machine's chip with --soc, or add --target sim")
    checked = -1 if options.no_check else _elements(options.check_up_to)
    word, chips = "measured" if toolkit else "modelled", {}
    for name in options.soc or CHIPS.values():
        soc = chip_of(name)
        cases = select_cases(project, checkout, soc, options.tasks, _elements(options.up_to), checked)
        cases = [c for c in cases if c.is_checked or c.is_named or options.capped or not c.is_capped]
        bench = open_workbench(project, "cann-bench", {case.task for case in cases}, soc.model, None, toolkit)
        if not options.json:
            print(report.heading(soc.model, word), flush=True)
        chips[soc.model] = rows = run_cases(bench, checkout, cases, not options.json) if cases else []
        if not options.json:
            print(report.footing(rows), flush=True)
    if options.json:
        each = {n: {"rows": list(map(asdict, rows)), **report.summary(rows)} for n, rows in chips.items()}
        print(json.dumps({"times": word, "chips": each}, indent=2))
    return int(any(row.error for rows in chips.values() for row in rows))


if __name__ == "__main__":
    try:
        sys.exit(main(parser().parse_intermixed_args()))
    except OpgenError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_status)
