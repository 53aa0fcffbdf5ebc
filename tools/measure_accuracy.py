"""Measures the float library's error and cost, by the method in docs/accuracy.md.

    python tools/measure_accuracy.py [NAME...] [--stride N | --all] [--sizes LOW HIGH] [--worst]
                                     [--torch | --fast]
    python tools/measure_accuracy.py --page > docs/reference/measured-errors.md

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

from opgen.mathlib.floats import FAST_FLOAT_FUNCTIONS, SHORT_FLOAT_FUNCTIONS, TORCH_FLOAT_FUNCTIONS  # noqa: E402
from opgen.mathlib.floats.rough import ROUGH_FORMS, RoughForm  # noqa: E402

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
    is_short = dtype is not torch.float32 and case.name in SHORT_FLOAT_FUNCTIONS
    options = {"functions": SHORT_FLOAT_FUNCTIONS} if is_short else {}
    errors = accuracy.ulp_errors(case, inputs, dtype, **options)
    lane = int(errors.argmax())
    return float(errors[lane]), [float(x[lane]) for x in inputs]


def rounded_up(error: float) -> str:
    return f"{math.ceil(error * 100) / 100:.2f}" if 0 < error < 1000 else f"{error:.3g}"


def print_exact(cases: list[Case], options: argparse.Namespace) -> bool:
    print("| function | float32 | float16 | bfloat16 | cycles |\n|---|--:|--:|--:|--:|")
    passed = True
    for case in cases:
        batches = float32_batches(case, options.stride, options.sizes)
        error, arguments = max(
            (worst_of(case, batch, torch.float32) for batch in batches), key=lambda w: w[0]
        )
        halves = [
            worst_of(case, accuracy.half_inputs(case, dtype, np.random.default_rng(0)), dtype)[0]
            for dtype in accuracy.HALVES
        ]
        passed &= error <= case.bound and max(halves) <= 1
        label = f"`{case.label}`" + (" †" if case.floor else "")
        cells = [label, *map(rounded_up, [error, *halves]), str(accuracy.usual_cost(case))]
        print(f"| {' | '.join(cells)} |" + (f" at {arguments}" if options.worst else ""), flush=True)
    return passed


def print_torch(cases: list[Case], options: argparse.Namespace) -> bool:
    print("| function | float32 | cycles | exact |\n|---|--:|--:|--:|")
    passed = True
    for case in (case for case in cases if case.name in TORCH_FLOAT_FUNCTIONS):
        error = max(
            float(
                accuracy.ulp_errors(case, batch, beyond_pytorch=True, functions=TORCH_FLOAT_FUNCTIONS).max()
            )
            for batch in float32_batches(case, options.stride, options.sizes)
        )
        passed &= error <= case.bound
        costs = accuracy.usual_cost(case, TORCH_FLOAT_FUNCTIONS), accuracy.usual_cost(case)
        print(f"| `{case.label}`{' †' * bool(case.floor)} | {rounded_up(error)} | {costs[0]} | {costs[1]} |")
    return passed


def fast_forms(case: Case) -> Iterator[tuple[str, RoughForm]]:
    """Those that save something, each with what its place in a formula must allow."""
    if case.name in FAST_FLOAT_FUNCTIONS.keys() - TORCH_FLOAT_FUNCTIONS.keys():
        yield "any", RoughForm(FAST_FLOAT_FUNCTIONS[case.name], mixed=1e-6)
    for form in ROUGH_FORMS.get(case.name, ()):
        if accuracy.usual_cost(case, {case.name: form.function}) < accuracy.usual_cost(case):
            kinds = [kind for kind in ("relative", "absolute", "mixed") if getattr(form, kind) < math.inf]
            yield " or ".join(kinds), form


def print_fast(cases: list[Case], options: argparse.Namespace) -> bool:
    print("| function | error | largest | cycles | exact |\n|---|---|--:|--:|--:|")
    passed = True
    for case in cases:
        for kind, form in fast_forms(case):
            largest: dict[str, float] = {}
            for batch in float32_batches(case, options.stride, options.sizes):
                for measure, errors in accuracy.rough_errors(case, form, batch, perturb_seed=0).items():
                    largest[measure] = max(largest.get(measure, 0), float(errors.max()))
            passed &= all(error <= getattr(form, measure) for measure, error in largest.items())
            costs = accuracy.usual_cost(case, {case.name: form.function}), accuracy.usual_cost(case)
            error = largest[kind if kind in largest else "mixed"]
            print(f"| `{case.label}` | {kind} | {error:.1e} | {costs[0]} | {costs[1]} |", flush=True)
    return passed


def print_short(cases: list[Case]) -> None:
    print("| function | cycles | in float32 |\n|---|--:|--:|")
    by_name = {case.name: case for case in cases}
    for case in (by_name[name] for name in SHORT_FLOAT_FUNCTIONS if name in by_name):
        costs = accuracy.usual_cost(case, SHORT_FLOAT_FUNCTIONS), accuracy.usual_cost(case)
        print(f"| `{case.name}` | {costs[0]} | {costs[1]} |")


def print_page(cases: list[Case], options: argparse.Namespace) -> bool:
    print("# Measured errors\n")
    print(
        "<!-- Generated by: python tools/measure_accuracy.py --page > docs/reference/measured-errors.md -->\n"
    )
    print("[Accuracy](../accuracy.md#method) has the method, and [error bounds](errors.md) the notation.")
    print("\n## Every function\n\nThe largest error of each exact form, in ulp of the dtype.\n")
    passed = print_exact(cases, options)
    print("\n## Short forms for 16-bit floats\n\nUnder `precision: exact`, 16-bit results take these.\n")
    print_short(cases)
    print("\n## `precision: torch`\n\nThe largest error in ulp, beyond what this precision may add.\n")
    passed &= print_torch(cases, options)
    print("\n## `precision: fast`\n\nThe largest error with `Div`, `Sqrt`, `Exp` and `Ln` up to 1 ulp off.\n")
    return print_fast(cases, options) and passed


def main() -> int:
    parser = argparse.ArgumentParser(description="Measure the float library's error and cost.")
    parser.add_argument("names", nargs="*", metavar="NAME", help="functions to measure (default: all)")
    parser.add_argument("--stride", type=int, default=1021, help="take every Nth float32 bit pattern")
    parser.add_argument("--all", dest="stride", action="store_const", const=1, help="take every one")
    parser.add_argument(
        "--sizes", type=float, nargs=2, default=[0, math.inf], metavar=("LOW", "HIGH"), help="limits on |x|"
    )
    parser.add_argument("--worst", action="store_true", help="also print the worst float32 input")
    parser.add_argument("--torch", action="store_true", help="measure the default's own forms")
    parser.add_argument("--fast", action="store_true", help="measure the forms of `precision: fast`")
    parser.add_argument("--page", action="store_true", help="print every table, as a page of the manual")
    options = parser.parse_args()
    if unknown := set(options.names) - {case.name for case in CASES}:
        parser.error(f"unknown function: {', '.join(sorted(unknown))}")

    cases = [case for case in CASES if case.name in options.names or not options.names]
    if options.page:
        return int(not print_page(cases, options))
    return int(
        not (print_fast if options.fast else print_torch if options.torch else print_exact)(cases, options)
    )


if __name__ == "__main__":
    sys.exit(main())
