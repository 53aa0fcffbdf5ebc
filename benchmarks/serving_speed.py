"""The time of indexed, scanning and sorting operators, beside a copy of the bytes that each must move.

  python benchmarks/serving_speed.py reshape_and_cache moe_combine --soc ascend950

Times are measured where CANN is installed, and elsewhere modelled.
"""

import argparse
import sys
from pathlib import Path

from kernel_timing import baselines, serving

from opgen.cli.terminal import progress_bar
from opgen.errors import OpgenError
from opgen.project.project import open_project
from opgen.speed.workbench import open_workbench
from opgen.toolchain.cann import find_toolkit

HERE = Path(__file__).resolve().parent


def main(ops: list[str], soc: str | None) -> None:
    bench = open_workbench(open_project(HERE.parent), "serving", ops, soc, None, find_toolkit())
    with bench.hold():
        with progress_bar("Building") as progress:
            folder = bench.build(bench.render(bench.plan(ops)) | baselines.copy_kernel_files(), ops, progress)
        bench.run("kernel_timing.serving:time_calls", [ops], [folder, HERE])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("ops", nargs="*", metavar="OP", help=f"of {', '.join(serving.CALLS)} (default: all)")
    parser.add_argument("--soc", help="the chip (default: the project's first)")
    options = parser.parse_args()
    if unknown := set(options.ops) - set(serving.CALLS):
        parser.error(f"there are no calls of {min(unknown)}")
    try:
        main(options.ops or list(serving.CALLS), options.soc)
    except OpgenError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_status)
