"""The host's time for one call: dispatch, checks, allocation, tiling and queueing, but no kernel.

  python benchmarks/host_time.py path/to/sqrt.asc

The hand-written sqrt and the catalog's operators are built at -O2 into one library, with a device that does
nothing. Each figure is the best of many short rounds, which all calls take in turn.
"""

import argparse
import ctypes
import json
import sys
import timeit
from collections.abc import Collection
from functools import partial
from pathlib import Path

import torch

from opgen.cli.terminal import progress_bar
from opgen.errors import OpgenError
from opgen.project.project import open_project
from opgen.project.sync import synchronise
from opgen.sim.includes import IncludeGraph
from opgen.sim.recipes import HIDDEN, INCLUDE, Recipes
from opgen.sim.steps import Step, make
from opgen.speed.workbench import PACKAGE, open_workbench
from opgen.toolchain import request_files
from opgen.toolchain.request import BuildRequest

HERE = Path(__file__).resolve().parent
BASELINE = "hand_written"
ROUNDS, REPEATS = 200, 50
_TORCH_HEADERS = ("ATen/core/Tensor.h", "ATen/core/dispatch/Dispatcher.h", "torch/library.h")
# A tuple stands for a float32 tensor of that shape.
CALLS: list[tuple[str, str, list[object]]] = [
    ("sqrt", "1 x 1024", [(1, 1024)]),
    ("sqrt", "4096 x 4096", [(4096, 4096)]),
    ("add", "1 x 1024", [(1, 1024), (1, 1024)]),
    ("add", "256 x 1024, and a row", [(256, 1024), (1024,)]),
    ("softmax", "256 x 1024", [(256, 1024), -1]),
    ("softmax", "64 x 151936", [(64, 151936), -1]),
    ("rms_norm", "1 x 4096", [(1, 4096), [4096], (4096,)]),
    ("swiglu", "1 x 8192", [(1, 8192)]),
]


def build(baseline: Path, ops: Collection[str]) -> list[Path]:
    """The libraries to load. Each file is a unit of its own, as in the NPU build."""
    bench = open_workbench(open_project(HERE.parent), "host-time", ops, None, None)
    synchronise(bench.tree, bench.render(bench.plan(ops)), force=True)
    request = BuildRequest(bench.tree.resolve(), PACKAGE, tuple(ops), bench.soc, bench.folder.resolve())
    recipes, graph, store = Recipes(), IncludeGraph([INCLUDE, request.tree / "csrc"]), request.folder
    arch = bench.soc.arch.number
    plain = ("-O2", *HIDDEN, f"-DOPGEN_NPU_ARCH={arch}")
    with_torch = (*plain, *recipes.torch_flags)
    device = (f"-D__NPU_ARCH__={arch}", "-DOPGEN_SIM_KEEPS(callee)=false")
    headers = recipes.precompiled("torch", _TORCH_HEADERS, with_torch)

    def host_object(path: Path) -> Step:
        return recipes.host_object(store, path.stem, [path], graph, with_torch, headers)

    hosts = [*request_files.common_host_sources(request), HERE / "kernel_timing/idle_device.cpp"]
    hosts += [path for op in ops for path in request_files.host_sources(request, op)]
    units = [[path] for path in request_files.common_kernel_sources(request)]
    units += [unit for op in ops for unit in request_files.kernel_units(request, op)]
    kernel_flags = ("-std=c++17", *plain, *device)
    objects = [
        recipes.kernel_object(
            store, baseline, graph, (*with_torch, *device, f"-DEXTENSION_MODULE_NAME={BASELINE}")
        ),
        *map(host_object, hosts),
        *(recipes.kernel_object(store, last, graph, kernel_flags, before=before) for *before, last in units),
    ]
    library = recipes.extension(store, Path("calls", "calls.so"), objects, {}, with_device=False)
    with progress_bar("Building") as progress:
        recipes.make_shared([recipes.runtime, headers], progress)
        make([library], store / "build.lock", progress)
    return [recipes.runtime.output, library.output]


def measure(libraries: list[Path], calls: list[tuple[str, str, str, list[object]]]) -> list[dict]:
    for library in libraries:
        ctypes.CDLL(str(library))
    device, rows, clocks = torch.ops.idle_device, [], []
    for package, op, title, given in calls:
        arguments = [device.tensor(a, torch.float32) if isinstance(a, tuple) else a for a in given]
        call = partial(getattr(getattr(torch.ops, package), op).default, *arguments)
        before = device.launches()
        call()
        rows.append({"source": package, "op": op, "call": title, "launches": device.launches() - before})
        clocks.append(
            {
                "python_us": partial(timeit.timeit, call, number=REPEATS),
                "cpp_us": partial(device.repeat, f"{package}::{op}", REPEATS, arguments),
            }
        )
    for _ in range(ROUNDS):
        for row, own in zip(rows, clocks, strict=True):
            for key, clock in own.items():
                row[key] = min(row.get(key, float("inf")), clock() / REPEATS * 1e6)
    return rows


def table(rows: list[dict]) -> str:
    lines = [
        "| operator | call | launches | from Python, us | ratio | from C++, us | ratio |",
        "|---|---|--:|--:|--:|--:|--:|",
    ]
    for row in rows:
        name = "Baseline: " * (row["source"] == BASELINE) + f"`{row['op']}`"
        times = (f"{row[key]:.2f} | {row[key] / rows[0][key]:.2f}" for key in ("python_us", "cpp_us"))
        lines.append(f"| {name} | {row['call']} | {row['launches']} | {' | '.join(times)} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add, ops = parser.add_argument, list(dict.fromkeys(op for op, _, _ in CALLS))
    add("baseline", type=Path, help="a torch extension's source, which defines sqrt in EXTENSION_MODULE_NAME")
    add("--op", action="append", choices=ops, help="time only these")
    add("--json", action="store_true", help="print the rows as JSON")
    options = parser.parse_args()
    if not options.baseline.is_file():
        parser.error(f"{options.baseline}: no such file")
    chosen = options.op or ops
    libraries = build(options.baseline.resolve(), chosen)
    rows = measure(
        libraries, [(BASELINE, *CALLS[0]), *((PACKAGE, *call) for call in CALLS if call[0] in chosen)]
    )
    print(json.dumps(rows, indent=2) if options.json else table(rows))


if __name__ == "__main__":
    try:
        main()
    except OpgenError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_status)
