"""Each kernel's code, scalar instructions, arguments and source lines.

  python benchmarks/kernel_footprint.py sqrt softmax --baseline sqrt.asc

A host build stands in for the chip's: g++ at -O2 on x86-64, against the simulator's headers, with all that a
kernel calls inlined. Valgrind's Callgrind counts the instructions that run.
"""

import argparse
import json
import shutil
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kernel_timing import baselines, cases
from kernel_timing.options import common_parser

from opgen.cli.terminal import progress_bar
from opgen.errors import OpgenError, UsageError
from opgen.project.project import find_root, open_project
from opgen.sim.handwritten import Sources
from opgen.sim.includes import IncludeGraph
from opgen.speed.request import shape_text
from opgen.speed.workbench import PACKAGE, Workbench, open_workbench
from opgen.toolchain.compiler import find_compiler
from opgen.toolchain.request_files import LIBRARY_NAME

HERE = Path(__file__).resolve().parent
USUAL = ["sqrt", "add", "gelu", "softmax", "layer_norm", "rms_norm", "rotary_embedding"]
# One function for each kernel, with all that it calls inlined, as on the chip.
ONE_FUNCTION = ("-O2", "-fno-reorder-blocks-and-partition", "-D__global__=__attribute__((noipa,flatten))")
LAUNCH = "_ZN9opgen_sim9RunKernelERKNS_13LaunchRequestEPFvPvES3_"
COLUMNS = ("cores", "code_bytes", "instructions", "argument_bytes", "lines", "files")


def parser() -> argparse.ArgumentParser:
    parser = common_parser(__doc__, "a torch extension's source")
    add = parser.add_argument
    add("--sizes", default="1K", help="counts or shapes such as 8x4096 (default: 1K)")
    add("--strided", action="store_true", help="pass every other element of wider tensors")
    add("--json", action="store_true", help="print the rows as JSON")
    return parser


def callgrind(folder: Path) -> list[str]:
    """Writes launch.1, launch.2 and so on, each at the end of a launch."""
    formats = ["--demangle=no", "--compress-strings=no", "--compress-pos=no"]
    dumps = [f"--dump-after={LAUNCH}", f"--callgrind-out-file={folder / 'launch'}"]
    return ["valgrind", "--quiet", "--tool=callgrind", "--instr-atstart=no", *formats, *dumps]


def source_size(sources: Sequence[Path], folders: Sequence[Path]) -> dict[str, int]:
    """With all that they include from these folders."""
    graph = IncludeGraph(folders)
    files = graph.closure(path.resolve() for path in sources)
    return {"lines": sum(len(graph.read(path).splitlines()) for path in files), "files": len(files)}


def table(rows: Sequence[dict]) -> str:
    lines = [
        ["operator", "call", "source", "kernel", *(name.replace("_", " ") for name in COLUMNS)],
        ["---"] * 4 + ["--:"] * len(COLUMNS),
    ]
    for row in rows:
        call = f"{row['dtype']} {shape_text(row['shape'])}"
        lines.append([row["op"], call, row["source"], row["kernel"], *(f"{row[c]:,}" for c in COLUMNS)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def measure(
    bench: Workbench,
    files: dict[str, str],
    measured: list[cases.Case],
    strided: bool,
    paths: dict[str, Path],
    includes: list[Path],
) -> list[dict]:
    """A plain build shows which kernels are launched. Only those are inlined, since that is slow."""
    ops = {case.op for case in measured}
    with progress_bar("Building") as progress:
        folder = bench.build(files, ops, progress)
    launched = bench.run("kernel_timing.footprint:launched_kernels", [measured, strided], [folder, HERE])
    is_launched = (
        " || ".join(f"!__builtin_strcmp(callee, {json.dumps(name)})" for name in launched) or "false"
    )

    inlining = replace(bench, kernel_options=ONE_FUNCTION)
    options = baselines.BuildOptions([], includes, [])
    with progress_bar("Building with everything inlined") as progress:
        against = {op: baselines.prepare(path, [], options, inlining, progress) for op, path in paths.items()}
        keeping = (*ONE_FUNCTION, f"-DOPGEN_SIM_KEEPS(callee)=({is_launched})")
        folder = replace(bench, kernel_options=keeping).build(files, ops, progress)
    with tempfile.TemporaryDirectory() as scratch:
        arguments = [measured, strided, folder / PACKAGE / LIBRARY_NAME, against, Path(scratch)]
        launcher = callgrind(Path(scratch))
        return bench.run(
            "kernel_timing.footprint:measure_cases", arguments, [folder, HERE], launcher=launcher
        )


def main(options: argparse.Namespace) -> None:
    if find_compiler().is_clang or not shutil.which("valgrind"):
        raise UsageError("this benchmark needs g++ and Valgrind: apt install g++ valgrind")
    paths = baselines.paths_by_operator(options.baseline)
    if programs := [path for path in paths.values() if path.suffix == ".so" or Sources([path]).has_main()]:
        raise UsageError(f"{programs[0]}: a baseline here is the source of a torch extension")
    labels = options.ops or USUAL
    labels = [*labels, *(paths.keys() - map(cases.op_of, labels))]
    ops = {cases.op_of(label) for label in labels}
    shapes = [cases.shape_of(size) for size in options.sizes.split(",")]

    bench = open_workbench(
        open_project(find_root(Path.cwd()) or HERE.parent), "footprint", ops, options.soc, None
    )
    planned = bench.plan(ops)
    measured = cases.all_cases(labels, planned, options.dtype, shapes)
    with bench.hold():
        rows = measure(bench, bench.render(planned), measured, options.strided, paths, options.includes)
        csrc = bench.tree.resolve() / "csrc"
        for row in rows:
            op = cases.op_of(row["op"])
            if row["source"] == "opgen":
                row |= source_size([csrc / op / bench.soc.arch.name / f"{op}.asc"], [csrc])
            else:
                row |= source_size([paths[op]], options.includes)
    print(json.dumps(rows, indent=2) if options.json else table(rows))


if __name__ == "__main__":
    try:
        main(parser().parse_args())
    except OpgenError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_status)
