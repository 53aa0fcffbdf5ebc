"""Measures the float library's error and cost, and prints the table in docs/accuracy.md.

    python tools/measure_accuracy.py [NAME...] [--stride N | --all] [--sizes LOW HIGH] [--worst]

It exits 1 if a function is over the bound that the tests hold it to.
"""

import argparse
import math
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT), str(ROOT / "tests")]

from support import float_accuracy as accuracy  # type: ignore[import-not-found]  # noqa: E402
from support.float_cases import CASES, Case  # type: ignore[import-not-found]  # noqa: E402

BATCH = 2**15
RANDOM_BATCHES = 32

Inputs = list[NDArray[np.float32]]


def float32_batches(case: Case, stride: int, sizes: list[float]) -> Iterator[Inputs]:
    rng = np.random.default_rng(0)
    yield accuracy.special_inputs(case)
    for _ in range(RANDOM_BATCHES if case.tensors == 1 else RANDOM_BATCHES * 4):
        yield accuracy.random_inputs(case, rng, BATCH)
    if case.tensors == 1:
        first, last = np.array(sizes, np.float32).view(np.int32).tolist()
        for start in range(first, last + 1, BATCH * stride):
            patterns = np.arange(start, min(start + BATCH * stride, last + 1), stride).astype(np.int32)
            yield [patterns.view(np.float32)]
            yield [-patterns.view(np.float32)]


def worst_of(case: Case, inputs: Inputs, dtype: torch.dtype) -> tuple[float, list[float]]:
    errors = accuracy.ulp_errors(case, inputs, dtype)
    lane = int(errors.argmax())
    return float(errors[lane]), [float(x[lane]) for x in inputs]


def rounded_up(error: float) -> str:
    return f"{math.ceil(error * 100) / 100:.2f}" if 0 < error < 1000 else f"{error:.3g}"


def main() -> int:
    parser = argparse.ArgumentParser(description="Measure the float library's error and cost.")
    parser.add_argument("names", nargs="*", metavar="NAME", help="functions to measure (default: all)")
    parser.add_argument("--stride", type=int, default=1021, help="take every Nth float32 bit pattern")
    parser.add_argument("--all", dest="stride", action="store_const", const=1, help="take every one")
    parser.add_argument(
        "--sizes", type=float, nargs=2, default=[0, math.inf], metavar=("LOW", "HIGH"), help="limits on |x|"
    )
    parser.add_argument("--worst", action="store_true", help="also print the worst float32 input")
    options = parser.parse_args()
    if unknown := set(options.names) - {case.name for case in CASES}:
        parser.error(f"unknown function: {', '.join(sorted(unknown))}")

    print("| function | float32 | float16 | bfloat16 | instructions |\n|---|--:|--:|--:|--:|")
    failed = False
    for case in CASES:
        if options.names and case.name not in options.names:
            continue
        batches = float32_batches(case, options.stride, options.sizes)
        error, arguments = max(
            (worst_of(case, batch, torch.float32) for batch in batches), key=lambda w: w[0]
        )
        halves = [
            worst_of(case, accuracy.half_inputs(case, dtype, np.random.default_rng(0)), dtype)[0]
            for dtype in accuracy.HALVES
        ]
        failed |= error > case.bound or max(halves) > 1
        label = f"`{case.label}`" + (" †" if case.floor else "")
        cells = [label, *map(rounded_up, [error, *halves]), str(accuracy.usual_cost(case))]
        print(f"| {' | '.join(cells)} |" + (f" at {arguments}" if options.worst else ""), flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
