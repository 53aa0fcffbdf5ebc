"""`opgen doctor --chip`: the probes on the NPU and on the simulator, and where they differ."""

import json
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from opgen.chips import Soc
from opgen.cli.terminal import err, out, print_json, progress_bar
from opgen.cli.text_table import table
from opgen.disk import write_report
from opgen.errors import OpgenError, UsageError
from opgen.probe.machines import Machine, Simulator, find_chip
from opgen.probe.model import Output, Probe
from opgen.probe.programs import all_probes
from opgen.probe.report import Json, Verdict, make_report, needs_attention
from opgen.probe.running import NOT_RUN, run_probes

_CASES_SHOWN = 6
_INDENT = " " * 4


def probe_chip(simulated_only: Soc | None, path: Path, as_json: bool) -> None:
    """With `simulated_only`, no chip is looked for."""
    if not path.resolve().parent.is_dir():
        raise UsageError(f"cannot write {path}: there is no folder {path.parent}")
    chip = None if simulated_only else find_chip()
    soc = chip.soc if chip else simulated_only
    assert soc is not None
    probes = all_probes(soc.arch)
    on_chip: dict[str, Output] = {}
    simulated: dict[str, Output] = {}
    with suppress(KeyboardInterrupt):  # the report keeps what there is
        if chip:
            _run(chip, f"Probing the {chip.model}", probes, on_chip)
        _run(Simulator(soc), "Probing the simulator", probes, simulated)
    report = make_report(probes, soc, simulated, chip, on_chip)
    if as_json:
        print_json(report)
    else:
        _show(report)
    write_report(path, json.dumps(report, indent=2).encode() + b"\n")
    err.print(f"Wrote {path}. It holds no names or paths, and opgen sends it nowhere.")
    if names := [question["name"] for question in report["questions"] if needs_attention(question)]:
        listed = ", ".join(names[:_CASES_SHOWN]) + f" and {len(names) - _CASES_SHOWN} more" * (
            len(names) > _CASES_SHOWN
        )
        raise OpgenError(f"not confirmed: {listed}")


def _run(machine: Machine, title: str, probes: Sequence[Probe], outputs: dict[str, Output]) -> None:
    with progress_bar(title) as progress:
        outputs.update(run_probes(machine, probes, progress))


def _show(report: Json) -> None:
    chip, questions = report["chip"], report["questions"]
    simulator = f"simulator of the {report['simulator']['model']}"
    subject = f"The {chip['model']}, with CANN {report['versions']['cann']}, against the" if chip else "The"
    out.print(f"{subject} {simulator}", style="bold")
    for question in questions:
        label, style = _label(question)
        out.print(f"{label:14}{question['name']}", style=style)
        for line in _details(question):
            out.print(textwrap.indent(line, _INDENT))
    columns = {"measured, us": "measured_us"} if chip else {}
    columns["modelled, us"] = "modelled_us"
    rows = [
        [time["what"], *("-" if time[key] is None else f"{time[key]:,.1f}" for key in columns.values())]
        for time in report["times"]
    ]
    out.print("\n" + table(["time of", *columns], rows, right=(1, 2)) + "\n")
    counts = Counter(_label(question)[0] for question in questions)
    out.print(", ".join(f"{count} {label.lower()}" for label, count in counts.items()) + ".", style="bold")
    out.print(report["note"], style=None if chip else "yellow")


def _label(question: Json) -> tuple[str, str]:
    verdict = question["verdict"]
    if question["chip"] is None and "answers" in question["simulator"]:
        return "simulated", "none"
    if verdict in (Verdict.DIFFERS, Verdict.FAILED):
        return ("harmless", "yellow") if question["harmless"] else (verdict.upper(), "red")
    return verdict, "green" if verdict == Verdict.SAME else "yellow"


def _details(question: Json) -> Iterator[str]:
    chip, simulator = question["chip"] or {}, question["simulator"]
    is_finding = question["verdict"] in (Verdict.DIFFERS, Verdict.FAILED)
    if is_finding:
        yield question["asks"]
    for place, side in (("the chip", chip), ("the simulator", simulator)):
        if side.get("failure") == NOT_RUN:
            yield f"Not run on {place}: {side['message']}."
        elif "failure" in side:
            yield f"On {place}: {side['failure']}.\n{textwrap.indent(side['message'], _INDENT)}".rstrip()
    if question["verdict"] == Verdict.DIFFERS:
        ours = simulator["answers"]
        cases = [(case, answer) for case, answer in chip["answers"].items() if answer != ours[case]]
        for case, answer in cases[:_CASES_SHOWN]:
            yield f"{_INDENT}{case}: {answer} on the chip, {ours[case]} on the simulator"
        if len(cases) > _CASES_SHOWN:
            yield f"{_INDENT}and {len(cases) - _CASES_SHOWN} more, in the report"
    if is_finding:
        yield question["matters"]
