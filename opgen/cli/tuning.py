"""`opgen tune`: the tiling that suits the user's shapes."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from opgen.cli.options import JsonOption, KernelOption, Operator, SocOption
from opgen.cli.preparing import Target, TargetOption
from opgen.cli.terminal import err, out, print_json, progress_bar
from opgen.cli.text_table import table
from opgen.cli.timing_options import Arguments, Dtypes, Layouts, Ranges, Shapes, require_backward
from opgen.disk import locked
from opgen.errors import OpgenError, UsageError, nearest_or_all
from opgen.project.project import current_project
from opgen.toolchain.cann import INSTALL_CANN, find_toolkit
from opgen.toolchain.installed import require_package

if TYPE_CHECKING:
    from opgen.spec.model import Spec
    from opgen.speed.search import Choices
    from opgen.speed.tuning import Outcome

_ROWS_SHOWN = 10


def _as_json(op: str, outcome: "Outcome", current: "Choices", is_written: bool) -> dict[str, Any]:
    from opgen.speed.search import relative

    return {
        "op": op,
        "soc": outcome.chip,
        "times": outcome.word,
        "calls": outcome.calls,
        "current": current.given,
        "offer": None if outcome.best == current else outcome.best.given,
        "written": is_written,
        "candidates": [
            {"tiling": choices.given, "us": times, "relative": relative(times, outcome.tried[current])}
            for choices, times in outcome.ranked()
        ],
    }


def _show_table(outcome: "Outcome", current: "Choices") -> None:
    from opgen.speed.search import Choices, relative

    out.print(f"{outcome.word.capitalize()} times in microseconds on the {outcome.chip}, of:")
    for number, call in enumerate(outcome.calls, 1):
        out.print(f"  {number}. {call}")
    marks = {
        "planner": Choices(),
        "spec": current,
        "offered": outcome.best if outcome.best != current else None,
    }
    rows = []
    for place, (choices, times) in enumerate(outcome.ranked()):
        if place < _ROWS_SHOWN or choices in marks.values():
            numbers = [f"{time:.2f}" for time in times] + [f"{relative(times, outcome.tried[current]):.3f}"]
            mark = ", ".join(name for name, marked in marks.items() if marked == choices)
            rows.append([*(str(value or "-") for value in choices), *numbers, mark])
    calls = [f"call {number}" for number in range(1, len(outcome.calls) + 1)]
    out.print("\n" + table([*Choices._fields, *calls, "relative", ""], rows, right=range(len(calls) + 5)))
    again = "" if outcome.best == current else ", and the spec's and the offer again as really built"
    out.print(f"\n{len(outcome.tried)} tilings were timed{again}. '-' is left to the planner.")


def show(outcome: "Outcome", spec: "Spec", is_written: bool) -> None:
    from opgen.speed.search import Choices, relative

    current = Choices.of(spec)
    _show_table(outcome, current)
    if outcome.best == current:
        whose = "spec's" if current.given else "planner's"
        out.print(f"Nothing beats the {whose} tiling by {outcome.least_gain:.0%}.", style="bold")
        return
    saved = 1 - relative(outcome.tried[outcome.best], outcome.tried[current])
    offer = f"tiling: {outcome.best}" if outcome.best.given else "The planner's own tiling"
    out.print(f"{offer} takes {saved:.1%} less {outcome.word} time.", style="bold green")
    if is_written:
        out.print(f"Wrote {spec.path}. 'opgen test {spec.name}' regenerates the operator, and tests it.")
    else:
        out.print(f"--write puts it into {spec.path}, where it holds for every shape, dtype and chip.")


def tune(
    op: Operator,
    shapes: Shapes = None,
    dtypes: Dtypes = None,
    arguments: Arguments = None,
    ranges: Ranges = None,
    layouts: Layouts = None,
    backward: Annotated[bool, typer.Option("--backward", help="Time each call's gradients too.")] = False,
    soc: SocOption = None,
    kernel: KernelOption = None,
    target: TargetOption = Target.AUTO,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="Leave this key of 'tiling' as the spec has it.")
    ] = None,
    write: Annotated[bool, typer.Option("--write", help="Put a better tiling into the spec.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Search the tiling choices for your shapes, and offer the best for the spec.

    Repeat --shape and --dtype for several calls. Times are measured on an NPU, and elsewhere modelled.
    """
    from opgen.schedule.styles import IN_STEPS
    from opgen.speed.request import parse_requests
    from opgen.speed.search import Choices
    from opgen.speed.spec_edit import write_tiling
    from opgen.speed.tuning import best_tiling
    from opgen.speed.workbench import open_workbench

    for key in keep or ():
        if key not in Choices._fields:
            raise UsageError(f"--keep {key}: no such choice; {nearest_or_all(key, Choices._fields)}")
    project = current_project()
    toolkit = None if target is Target.SIM else find_toolkit()
    if toolkit is None and target is Target.NPU:
        raise OpgenError(f"CANN is not installed, and measuring on the NPU needs it. {INSTALL_CANN}")
    bench = open_workbench(project, "tune", [op], soc, kernel, toolkit)
    operator = bench.plan([op])[0].operator
    spec = operator.spec
    if operator.composite:
        raise UsageError(f"{op} has no 'tiling' to tune: {IN_STEPS}")
    requests = parse_requests(spec, shapes or (), dtypes or (), arguments or (), ranges or (), layouts or ())
    if backward:
        require_backward(operator)
        requests += [replace(request, backward=True) for request in requests]
    require_package("torch", "opgen tune")

    if toolkit is None:
        err.print(
            f"This goes by the simulator's model of the {bench.soc.model}. Nothing runs on an NPU.",
            style="yellow",
        )
    current = Choices.of(spec)
    with progress_bar("Tuning") as progress:
        outcome = best_tiling(bench, spec, requests, keep or (), toolkit is not None, progress)
    is_written = write and outcome.best != current
    if is_written:
        with locked(project.root):
            write_tiling(project.root / spec.path, spec.path, outcome.best)
    if as_json:
        print_json(_as_json(op, outcome, current, is_written))
    else:
        show(outcome, spec, is_written)
