"""The time of padding, flipping, tiling and their kin, beside a copy of the bytes that each must move.

  python benchmarks/rearranging_speed.py pad flip --soc ascend950

Times are measured where CANN is installed, and elsewhere modelled.
"""

import argparse
import sys
from pathlib import Path

from serving_speed import run_on_folder

from opgen.errors import OpgenError

SPECS = Path(__file__).resolve().with_name("rearrangements")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("ops", nargs="*", metavar="OP", help="default: all")
    parser.add_argument("--soc", help="the chip (default: the catalog's first)")
    options = parser.parse_intermixed_args()
    try:
        run_on_folder(SPECS, options.ops, options.soc, "kernel_timing.rearranging:time_calls")
    except OpgenError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_status)
