"""The host's time for tiling one call, in the catalog's generated code, optimised as in an NPU build.

Run: python benchmarks/host_tiling.py. Each figure is the best of 200 rounds of 2,000 calls.
"""

import subprocess
import tempfile
from pathlib import Path

from opgen.toolchain.compiler import find_compiler

SOURCES = Path(__file__).resolve().parent.parent / "generated" / "csrc"
SHARED = (
    *("number", "promotion", "ub_allocator", "strided_tiler", "strided_operands"),
    *("row_tiler", "row_operands", "general_rows", "whole_rows", "whole_row_tiler"),
)


def main(scratch: Path) -> None:
    program = scratch / "host_tiling"
    sources = [Path(__file__).with_suffix(".cpp"), *(SOURCES / f"_common/host/{name}.cpp" for name in SHARED)]
    # The linker drops what would launch a kernel.
    flags = [
        "-std=c++17",
        "-O2",
        "-fPIC",
        "-ffunction-sections",
        "-fdata-sections",
        "-Wl,--gc-sections",
        f"-I{SOURCES}",
    ]
    subprocess.run([*find_compiler().command, *flags, *sources, "-o", program], check=True)
    print("| case | ns |\n|---|--:|")
    for line in subprocess.check_output([program], text=True).splitlines():
        print("| {} | {} |".format(*line.split("\t")))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
