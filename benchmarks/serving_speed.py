"""The time of serving operators, beside a copy of the bytes that each must move.

  python benchmarks/serving_speed.py reshape_and_cache moe_combine --soc ascend950
  python benchmarks/serving_speed.py --specs path/to/specs qkv_norm_rope min_p

They are the catalog's indexed operators, or with --specs those of a folder, for one token and for many.
Times are measured where CANN is installed, and elsewhere modelled.
"""

import argparse
import json
import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kernel_timing import baselines

from opgen.cli.terminal import progress_bar
from opgen.emit.tree import PlannedOperator
from opgen.errors import OpgenError, UsageError, nearest_or_all
from opgen.project.compile import load_specs, plan_operators
from opgen.project.project import open_project, spec_files
from opgen.spec.source import Problem, SpecError
from opgen.spec.yaml_syntax import read_source
from opgen.speed.workbench import Workbench, open_workbench
from opgen.toolchain.cann import find_toolkit

HERE = Path(__file__).resolve().parent


def _run(bench: Workbench, planned: Sequence[PlannedOperator], job: str, *arguments: object) -> dict:
    ops = [entry.operator.name for entry in planned]
    with progress_bar("Building") as progress:
        folder = bench.build(bench.render(planned) | baselines.copy_kernel_files(), ops, progress)
    return bench.run(job, [ops, *arguments], [folder, HERE])


def time_catalog(ops: list[str], soc: str | None) -> int:
    from kernel_timing.serving import CALLS  # it imports torch

    if unknown := [op for op in ops if op not in CALLS]:
        raise UsageError(f"there are no calls of '{unknown[0]}'; {nearest_or_all(unknown[0], CALLS)}")
    ops = ops or list(CALLS)
    bench = open_workbench(open_project(HERE.parent), "serving", ops, soc, None, find_toolkit())
    planned = sorted(bench.plan(ops), key=lambda entry: ops.index(entry.operator.name))
    with bench.hold():
        _run(bench, planned, "kernel_timing.serving:time_calls")
    return 0


def _accepted(bench: Workbench, paths: Sequence[Path]) -> list[PlannedOperator]:
    """Copies each spec that opgen accepts into the workbench's project. Gradients are not built."""
    shutil.rmtree(bench.project.specs, ignore_errors=True)
    bench.project.specs.mkdir()
    planned = []
    for path in paths:
        problems: list[Problem] = []
        try:
            specs = [
                replace(s, **bench.changes) for s in load_specs([read_source(path, path.name)], problems)
            ]
            planned += plan_operators(specs, [bench.soc.arch], problems)
            shutil.copy(path, bench.project.specs)
        except SpecError as refusal:
            print("Refused:", str(refusal).partition("\n")[0], file=sys.stderr)
    return planned


def run_on_folder(folder: Path, names: list[str], soc: str | None, job: str, *arguments: object) -> dict:
    paths = {path.stem: path for path in spec_files(folder)}
    if not paths:
        raise UsageError(f"{folder} holds no specs")
    if unknown := [name for name in names if name not in paths]:
        raise UsageError(f"{folder} has no spec '{unknown[0]}'; {nearest_or_all(unknown[0], paths)}")
    catalog = open_project(HERE.parent)
    chip = catalog.soc(soc)
    project = replace(catalog, root=catalog.build / "speed" / f"folder-{chip.arch.name}")
    bench = Workbench(project, chip, "serving", None, find_toolkit(), {"differentiable": False})
    with bench.hold():
        planned = _accepted(bench, [paths[name] for name in names or paths])
        if not planned:
            raise UsageError("opgen accepts none of these specs")
        return _run(bench, planned, job, *arguments)


def time_folder(folder: Path, names: list[str], soc: str | None, as_json: bool) -> int:
    report = run_on_folder(folder, names, soc, "kernel_timing.spec_folder:time_specs", not as_json)
    if as_json:
        print(json.dumps(report, indent=2))
    return int(any("error" in row for row in report["rows"]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("ops", nargs="*", metavar="OP", help="default: all")
    parser.add_argument("--soc", help="the chip (default: the catalog's first)")
    parser.add_argument("--specs", type=Path, metavar="FOLDER", help="time these specs, and not the catalog")
    parser.add_argument("--json", action="store_true", help="with --specs, print the rows and their launches")
    options = parser.parse_intermixed_args()
    if options.json and not options.specs:
        parser.error("--json needs --specs")
    try:
        if options.specs:
            sys.exit(time_folder(options.specs, options.ops, options.soc, options.json))
        sys.exit(time_catalog(options.ops, options.soc))
    except OpgenError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_status)
