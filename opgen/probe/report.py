"""The report: each question with the chip's answers beside the simulator's, and the times."""

import platform
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any

from opgen import __version__
from opgen.chips import Soc
from opgen.probe.machines import Chip
from opgen.probe.model import Output, Probe, Question
from opgen.probe.privacy import shareable
from opgen.probe.running import NOT_RUN

FORMAT = 1
NO_CHIP = "No chip ran. These are the simulator's answers alone, and its times are modelled."
_ON_A_CHIP = "The chip's times are measured, and the simulator's are modelled."
_INTERRUPTED = Output(failure=NOT_RUN, message="interrupted")

Json = dict[str, Any]
Outputs = Mapping[str, Output]  # by probe


class Verdict(StrEnum):
    SAME = "same"
    DIFFERS = "differs"
    FAILED = "failed"  # on the chip
    NOT_RUN = "not run"
    NOT_COMPARED = "not compared"  # no chip ran, or the simulator has no answer


def _side(question: Question, output: Output, chip: Chip | None) -> Json:
    try:
        reading = question.read(output)
    except LookupError:
        message = shareable(output.message, [chip.toolkit.root] if chip else [])
        return {"failure": output.failure or "gave too little", "message": message}
    return {"answers": dict(reading.answers), "figures": dict(reading.figures)}


def _verdict(on_chip: Json | None, simulated: Json) -> Verdict:
    if on_chip is not None and "failure" in on_chip:
        return Verdict.NOT_RUN if on_chip["failure"] == NOT_RUN else Verdict.FAILED
    if on_chip is None or "failure" in simulated:
        return Verdict.NOT_COMPARED
    return Verdict.SAME if on_chip["answers"] == simulated["answers"] else Verdict.DIFFERS


def _microseconds(output: Output, note: str) -> float | None:
    return round(output.notes[note] / 1000, 2) if note in output.notes else None


def make_report(
    probes: Sequence[Probe], soc: Soc, simulated: Outputs, chip: Chip | None, on_chip: Outputs
) -> Json:
    questions, times = [], []
    for probe in probes:
        ours, theirs = (outputs.get(probe.name, _INTERRUPTED) for outputs in (simulated, on_chip))
        for question in probe.questions:
            chip_side = _side(question, theirs, chip) if chip else None
            simulator_side = _side(question, ours, chip)
            questions.append(
                {
                    "name": question.name,
                    "asks": question.asks,
                    "verdict": _verdict(chip_side, simulator_side),
                    "harmless": question.is_harmless,
                    "matters": question.matters,
                    "chip": chip_side,
                    "simulator": simulator_side,
                }
            )
        for note, what in probe.times.items():
            measured, modelled = _microseconds(theirs, note), _microseconds(ours, note)
            times.append({"name": note, "what": what, "measured_us": measured, "modelled_us": modelled})
    return {
        "format": FORMAT,
        "note": _ON_A_CHIP if chip else NO_CHIP,
        "chip": {"model": chip.model, "vector_cores": chip.cores} if chip else None,
        "simulator": {"model": soc.model, "vector_cores": soc.vector_cores},
        "arch": soc.arch.name,
        "versions": {
            "opgen": __version__,
            "python": platform.python_version(),
            "processor": platform.machine(),
            **(chip.versions() if chip else {}),
        },
        "questions": questions,
        "times": times,
    }


def needs_attention(question: Json) -> bool:
    """Generated operators may be wrong, or the question was left open."""
    if question["verdict"] in (Verdict.DIFFERS, Verdict.FAILED):
        return not question["harmless"]
    return question["verdict"] == Verdict.NOT_RUN or "failure" in question["simulator"]
