"""The code, instructions and arguments of each launch, in a process that runs under Callgrind."""

import functools
import os
import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import torch

from kernel_timing.baselines import Extension
from kernel_timing.cases import Case
from kernel_timing.on_device import Incomparable, extension_call, timed_and_compared
from opgen.errors import OpgenError
from opgen.speed.clocks import Launch, ModelClock
from opgen.speed.completion import Completer
from opgen.speed.sample import Sample
from opgen.speed.values import in_domain, make_tensors
from opgen.speed.workbench import Workbench
from opgen.verify.cases import Form
from opgen.verify.sample import laid_out


def _instructions_by_function(dump: Path) -> dict[str, int]:
    """Each function's own, without those of its callees."""
    counts: dict[str, int] = {}
    function, is_a_call = "", False
    for line in dump.read_text(encoding="utf-8", errors="replace").splitlines():
        if line.startswith("fn="):
            function = line[3:]
        elif (cost := re.fullmatch(r"\d+ (\d+)", line)) and not is_a_call:
            counts[function] = counts.get(function, 0) + int(cost[1])
        is_a_call = line.startswith("calls=")
    return counts


@functools.cache
def _function_bytes(library: Path) -> dict[str, int]:
    table = subprocess.check_output(["nm", "--defined-only", "--format=posix", library], text=True)
    return {row[0]: int(row[3], 16) for row in map(str.split, table.splitlines()) if len(row) == 4}


def _footprint(launch: Launch, dump: Path, library: Path) -> dict[str, object]:
    name, sizes = launch["kernel"], _function_bytes(library)
    # The mangled name of a function holds its own name's length. _ZZ starts a lambda inside it.
    is_kernel = re.compile(rf"{name}$|_Z(?!Z).*?(?<!\d){len(name)}{name}").match
    ran = {f: count for f, count in _instructions_by_function(dump).items() if f in sizes and is_kernel(f)}
    if len(ran) != 1:
        raise OpgenError(f"{library} ran {len(ran)} functions named {name}, and not one")
    ((function, instructions),) = ran.items()
    return {
        "kernel": name,
        "cores": launch["blocks"],
        "code_bytes": sizes[function],
        "instructions": round(instructions / launch["blocks"]),
        "argument_bytes": launch["argument_bytes"],
    }


@dataclass
class _Call:
    case: Case
    sample: Sample
    tensors: dict[str, torch.Tensor]
    results: dict[str, torch.Tensor] = field(default_factory=dict)

    def run(self) -> Sequence[Launch]:
        return ModelClock().time(lambda: self.results.update(self.sample.call(self.tensors))).launches

    def run_baseline(self, baseline: Extension) -> Sequence[Launch]:
        """It must give the same results."""
        try:
            call = extension_call(baseline, self.sample, self.tensors)
            return timed_and_compared(call, [*self.results.values()], ModelClock()).launches
        except Incomparable as reason:
            raise OpgenError(f"{baseline.name} cannot be compared on {self.sample}: {reason}") from None


def _calls(bench: Workbench, cases: Sequence[Case], strided: bool) -> Iterator[_Call]:
    kernels = {entry.operator.name: entry.kernels[0] for entry in bench.plan({case.op for case in cases})}
    for case in cases:
        sample = in_domain(Completer(kernels[case.op]).complete(case.request))
        tensors = make_tensors(sample)
        if strided:
            tensors = {name: laid_out(t, Form(tuple(t.shape), "every other")) for name, t in tensors.items()}
        yield _Call(case, sample, tensors)


def launched_kernels(bench: Workbench, cases: Sequence[Case], strided: bool) -> list[str]:
    """As the launches spell them."""
    return sorted({launch["callee"] for call in _calls(bench, cases, strided) for launch in call.run()})


def measure_cases(
    bench: Workbench,
    cases: Sequence[Case],
    strided: bool,
    library: Path,
    baselines: Mapping[str, Extension],
    dump_folder: Path,
) -> list[dict[str, object]]:
    """A row for each launch of each case, and then of its baseline."""
    calls, rows = [*_calls(bench, cases, strided)], []
    # Importing torch under instrumentation would take minutes.
    subprocess.run(["callgrind_control", "--instr=on", str(os.getpid())], check=True, capture_output=True)

    def add(case: Case, source: str, library: Path, launches: Sequence[Launch]) -> None:
        heading = {"op": case.label, "dtype": case.request.dtype.value, "shape": case.shape, "source": source}
        dumps = sorted(dump_folder.glob("launch.*"), key=lambda path: int(path.suffix[1:]))
        for launch, dump in zip(launches, dumps, strict=True):
            rows.append(heading | _footprint(launch, dump, library))
            dump.unlink()

    for call in calls:
        add(call.case, "opgen", library, call.run())
        if baseline := baselines.get(call.case.op):
            add(call.case, baseline.name, baseline.library, call.run_baseline(baseline))
    return rows
