"""Times what a user waits for, each beside a baseline, with an empty cache. Run it on an idle machine.

First builds are timed once, and the rest are medians of five.
"""

import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from opgen.resources import CATALOG

OPGEN = [sys.executable, "-m", "opgen"]
REPEATS = 5


def seconds(command: Sequence[str], folder: Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def median(measure: Callable[[], float]) -> float:
    return statistics.median(measure() for _ in range(REPEATS))


def row(what: str, measured: float, baseline: str, baseline_seconds: float) -> None:
    print(f"| {what} | {measured:.2f} | {baseline} | {baseline_seconds:.2f} |", flush=True)


def main(scratch: Path) -> None:
    os.environ["OPGEN_CACHE_DIR"] = str(scratch / "cache")
    small, whole = scratch / "small", scratch / "whole"
    for folder in (small, whole):
        seconds([*OPGEN, "init", str(folder)], scratch)
    seconds([*OPGEN, "new", "gate", "--compute", "x / (1 + exp(-y))"], small)
    shutil.copytree(CATALOG, whole / "op_specs", dirs_exist_ok=True)
    build = [*OPGEN, "build", "--target", "sim"]

    def test_after_an_edit() -> float:
        spec = small / "op_specs/gate.yaml"
        spec.write_text(spec.read_text().replace("compute: ", "compute: 1.5 * "))
        return seconds([*OPGEN, "test", "gate", "--target", "sim"], small)

    start = median(lambda: seconds([*OPGEN, "--version"], scratch))
    import_torch = median(lambda: seconds([sys.executable, "-c", "import torch"], scratch))
    (scratch / "all.cpp").write_text("#include <torch/all.h>\n")
    find_headers = "import torch.utils.cpp_extension as e; print(*('-I' + p for p in e.include_paths()))"
    includes = subprocess.check_output([sys.executable, "-c", find_headers], text=True).split()
    one_file = seconds([os.environ.get("CXX", "c++"), "-std=c++20", "-c", "all.cpp", *includes], scratch)
    by_hand = "compiling `#include <torch/all.h>`"

    print("| what | seconds | baseline | seconds |\n|---|--:|---|--:|")
    row("The first build on a machine", seconds(build, small), by_hand, one_file)
    row("A build with nothing changed", median(lambda: seconds(build, small)), "`opgen --version`", start)
    row("`opgen test OP` after a formula edit", median(test_after_an_edit), "`import torch`", import_torch)
    shutil.rmtree(scratch / "cache")
    row("The whole catalog: the first build on a machine", seconds(build, whole), by_hand, one_file)
    row(
        "The whole catalog: nothing changed",
        median(lambda: seconds(build, whole)),
        "`opgen --version`",
        start,
    )
    check = median(lambda: seconds([*OPGEN, "check"], whole))
    row("The whole catalog: `opgen check`", check, "`opgen --version`", start)
    largest = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    print(f"\n{os.cpu_count()} cores. The largest process took {largest:.2f} GiB.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
