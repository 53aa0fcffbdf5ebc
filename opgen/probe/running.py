"""Builds and runs probes so that what goes wrong in one costs no other its answers."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from opgen.errors import OpgenError
from opgen.probe.machines import Machine
from opgen.probe.model import Output, Probe
from opgen.probe.processes import run_bounded
from opgen.probe.programs import program_files
from opgen.toolchain.request import Progress

PROBE_SECONDS = 120.0
NOT_RUN = "not run"
_MOST_COMPILERS = 8
_UNWRITTEN = 0xA5  # as in program.h


@dataclass(frozen=True)
class _Entry:
    program: Path
    key: int


def run_probes(machine: Machine, probes: Sequence[Probe], progress: Progress) -> Iterator[tuple[str, Output]]:
    """Each runs in a process of its own. The first is the control: while it fails, no other is run."""
    with tempfile.TemporaryDirectory(prefix="opgen-", ignore_cleanup_errors=True) as name:
        scratch, control = Path(name), probes[0]
        progress(0, len(probes), "compiling")
        built = _build_all(machine, probes, scratch)

        def run(probe: Probe) -> Output:
            entry = built[probe.name]
            return entry if isinstance(entry, Output) else _run(machine, probe, entry, scratch)

        obstacle = ""
        for done, probe in enumerate(probes):
            progress(done, len(probes), probe.name)
            if obstacle:
                yield probe.name, Output(failure=NOT_RUN, message=obstacle)
                continue
            output = run(probe)
            yield probe.name, output
            if output.failure and probe is control:
                obstacle = "the control failed"
            elif output.failure and isinstance(built[probe.name], _Entry) and run(control).failure:
                obstacle = f"the device no longer works after {probe.name}"


def _build_all(machine: Machine, probes: Sequence[Probe], scratch: Path) -> dict[str, _Entry | Output]:
    def build(together: Sequence[Probe]) -> dict[str, _Entry | Output]:
        folder = Path(tempfile.mkdtemp(dir=scratch))
        try:
            program = machine.build(program_files(together, machine.soc.arch), folder)
        except OpgenError as error:
            refusal = Output(failure="does not compile", message=str(error))
            return {probe.name: refusal for probe in together}
        return {probe.name: _Entry(program, key) for key, probe in enumerate(together)}

    programs = defaultdict(list)
    for probe in probes:
        programs[probe.program].append(probe)
    built: dict[str, _Entry | Output] = {}
    pool = ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), _MOST_COMPILERS))
    try:
        for entries in pool.map(build, programs.values()):
            built |= entries
        shared = (probe for probe in probes if len(programs[probe.program]) > 1)
        refused = [[probe] for probe in shared if isinstance(built[probe.name], Output)]
        if refused and refused[0][0] is probes[0]:
            built |= build(refused.pop(0))
        if isinstance(built[probes[0].name], _Entry):
            for entries in pool.map(build, refused):
                built |= entries
    finally:
        pool.shutdown(cancel_futures=True)
    return built


def _run(machine: Machine, probe: Probe, entry: _Entry, scratch: Path) -> Output:
    # CANN leaves its dumps of a stopped kernel in the current folder.
    folder = Path(tempfile.mkdtemp(dir=scratch))
    data, notes = folder / "output.bin", folder / "notes.txt"
    (folder / "input.bin").write_bytes(probe.operands)
    data.touch()
    notes.touch()
    command = [str(word) for word in (entry.program, entry.key, machine.cores, *machine.timing)]
    ending = run_bounded(command, folder, machine.environment, PROBE_SECONDS)
    pairs = map(str.split, notes.read_text(encoding="ascii").splitlines())
    output = Output(data.read_bytes(), {name: int(value) for name, value in pairs})
    if "finished" not in output.notes:
        return replace(output, failure=ending.failure or "ended early", message=ending.printed)
    if set(output.data) == {_UNWRITTEN}:  # a launch that fails may only print
        return Output(failure="wrote nothing", message=ending.printed)
    return output
