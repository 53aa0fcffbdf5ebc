"""The time of generated kernels, beside hand-written ones, a plain copy, or torch_npu's own.

  python benchmarks/kernel_speed.py sqrt gelu:approximate=tanh --baseline sqrt.asc --baseline gelu.asc
  python benchmarks/kernel_speed.py --copy

Times are measured where CANN is installed, and elsewhere modelled. docs/tuning.md has the method.
"""

import argparse
import json
import sys
from dataclasses import asdict, replace
from pathlib import Path

from kernel_timing import baselines, cases
from kernel_timing.options import common_parser
from kernel_timing.table import CopyTable, Table

from opgen.cli.terminal import progress_bar
from opgen.errors import OpgenError, UsageError
from opgen.project.project import find_root, open_project
from opgen.spec.model import Precision
from opgen.speed.workbench import open_workbench
from opgen.toolchain.cann import find_toolkit

HERE = Path(__file__).resolve().parent


def parser() -> argparse.ArgumentParser:
    parser = common_parser(__doc__, "a torch extension's source or library, or a program")
    add = parser.add_argument
    add("--sizes", help=f"counts or shapes such as 8192x4096 (default: {cases.SIZES}; with --copy, 64M)")
    add("--kernel", help="the kernel style (default: each operator's own)")
    add("--fast", action="store_true", help="as if each spec said 'precision: fast'")
    add("--copy", action="store_true", help="compare with a kernel that only moves the same bytes")
    add("-D", dest="defines", action="append", default=[], metavar="NAME[=VALUE]", help="for the baselines")
    add(
        "--program-arg",
        action="append",
        default=[],
        metavar="ARG",
        help="for a program. Here and in -D, {elements}, {rows}, {columns} and {dtype} are filled in",
    )
    add(
        "--target",
        choices=["auto", "sim", "rehearsal"],
        default="auto",
        help="sim ignores CANN; rehearsal takes an NPU's steps on the simulator's stand-in",
    )
    add("--json", action="store_true", help="print the rows, with their launches, as JSON")
    return parser


def default_labels(paths: dict[str, Path], beside_a_copy: bool) -> list[str]:
    usual = {cases.op_of(label): label for label in cases.BESIDE_BASELINES}
    return cases.BESIDE_A_COPY if beside_a_copy else [usual.get(op, op) for op in paths or usual]


def main(options: argparse.Namespace) -> int:
    paths = baselines.paths_by_operator(options.baseline)
    if options.copy and paths:
        raise UsageError("--copy is a baseline itself, so it cannot go with --baseline")
    labels = options.ops or default_labels(paths, options.copy)
    ops = {cases.op_of(label) for label in labels}
    if strays := sorted(paths.keys() - ops):
        raise UsageError(
            f"the baseline {paths[strays[0]]} is for '{strays[0]}', which is not timed; write OP=PATH"
        )
    shapes = [
        cases.shape_of(size)
        for size in (options.sizes or ("64M" if options.copy else cases.SIZES)).split(",")
    ]

    project = open_project(find_root(Path.cwd()) or HERE.parent)
    toolkit = find_toolkit() if options.target == "auto" else None
    bench = open_workbench(project, "benchmark", ops, options.soc, options.kernel, toolkit)
    bench = replace(bench, changes={"precision": Precision.FAST}) if options.fast else bench
    by_events = toolkit is not None or options.target == "rehearsal"

    planned = bench.plan(ops)
    timed = cases.all_cases(labels, planned, options.dtype, shapes)
    timed = [replace(case, label=f"{case.label} (fast)") for case in timed] if options.fast else timed
    usual = baselines.Copy() if options.copy else baselines.TorchNpu() if by_events else None
    against = dict.fromkeys(ops, usual)
    build_options = baselines.BuildOptions(options.defines, options.includes, options.program_arg)
    table = CopyTable if options.copy else Table
    with bench.hold():
        with progress_bar("Building") as progress:
            for op, path in paths.items():
                own_cases = [case for case in timed if case.op == op]
                against[op] = baselines.prepare(path, own_cases, build_options, bench, progress)
            folder = bench.build(bench.render(planned) | baselines.copy_kernel_files(), ops, progress)
        arguments = [timed, against, by_events, None if options.json else table]
        word, rows = bench.run("kernel_timing.on_device:time_cases", arguments, [folder, HERE])
    if options.json:
        print(
            json.dumps(
                {"times": word, "rows": [asdict(row) for row in rows], **table.summary(rows)}, indent=2
            )
        )
    else:
        print(f"\n{table.footing(rows)}")
    return int(any(case.op in paths and not row.speed_up for case, row in zip(timed, rows, strict=True)))


if __name__ == "__main__":
    try:
        sys.exit(main(parser().parse_args()))
    except OpgenError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_status)
