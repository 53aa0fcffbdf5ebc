"""Timing the specs of a folder at one token and at a large size, in the process that has the device."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from kernel_timing.on_device import copy_timing
from kernel_timing.serving_calls import CALLS, Data
from opgen.errors import OpgenError
from opgen.speed.clocks import Clock, EventClock, ModelClock, Timing
from opgen.speed.completion import Completer
from opgen.speed.request import MAIN, CallRequest, usual_dtype
from opgen.speed.values import drawn, in_domain, make_call
from opgen.speed.workbench import PACKAGE, Workbench

_TITLES = (
    "| spec | large call | launches | one token | large | a copy | over a copy | over the vector roofline "
    "| bound | cores | notes |\n|---|---|--:|--:|--:|--:|--:|--:|---|---|---|"
)


class Timed(NamedTuple):
    sizes: str
    timing: Timing
    read: int  # the ideal bytes
    written: int


def _timed_as_listed(op: str, large: bool, clock: Clock) -> Timed:
    torch.manual_seed(0)
    sizes, described = CALLS[op](large)

    def on_device(each: Any) -> Any:
        if isinstance(each, Data):
            return drawn(math.prod(each.shape), each.dtype, each.bounds, torch.default_generator).view(
                each.shape
            )
        return each.npu() if torch.is_tensor(each) else each

    call, results = (
        functools.partial(getattr(getattr(torch.ops, PACKAGE), op), *map(on_device, described)),
        {},
    )
    timing = clock.time(lambda: results.update(last=call()))
    made = [results["last"]] if torch.is_tensor(results["last"]) else results["last"] or ()
    data = [each for each in described if isinstance(each, Data)]
    read = sum(e.bytes for e in data if e.is_read) + sum(e.nbytes for e in described if torch.is_tensor(e))
    return Timed(
        sizes, timing, read, sum(e.bytes for e in data if e.is_written) + sum(e.nbytes for e in made)
    )


def _timed_as_explained(bench: Workbench, op: str, large: bool, clock: Clock) -> Timed:
    """A spec with no listed call gets the one that `opgen explain` would make, and that for one row."""
    kernel = bench.plan([op])[0].kernels[0]
    request = CallRequest(usual_dtype(kernel.operator.spec), {} if large else {MAIN: (1, 1024)})
    sample = in_domain(Completer(kernel).complete(request))
    return Timed(str(sample), clock.time(make_call(sample)[1]), *sample.ideal_bytes())


def _row(op: str, timed: Callable[[bool], Timed], ub_bytes: int, clock: Clock) -> dict[str, Any]:
    try:
        one, large = timed(False), timed(True)
    except (RuntimeError, OpgenError) as error:
        return {"op": op, "error": str(error).partition("\n")[0]}
    launches = large.timing.launches
    return {
        "op": op,
        "sizes": large.sizes,
        "one_token_us": one.timing.microseconds,
        "large_us": large.timing.microseconds,
        "copy_us": copy_timing(large.read, large.written, ub_bytes, clock).microseconds,
        "vector_us": sum(launch["roofline"]["vector_us"] for launch in launches),
        "one_token_launches": list(one.timing.launches),
        "launches": list(launches),
        "fallback_ops": sorted({*one.timing.fallback_ops, *large.timing.fallback_ops}),
    }


def _line(row: dict[str, Any]) -> str:
    if "error" in row:
        return f"| {row['op']} |{' |' * 9} FAILED: {row['error']} |"
    launches, at_one = row["launches"], len(row["one_token_launches"])
    notes = [f"{at_one} launch(es) for one token"] if at_one != len(launches) else []
    notes += [f"FALLS BACK on {', '.join(row['fallback_ops'])}, not timed"] if row["fallback_ops"] else []
    cells = (
        row["op"],
        row["sizes"],
        len(launches) or "",
        *(f"{row[key]:,.1f}" for key in ("one_token_us", "large_us", "copy_us")),
        *(f"{row['large_us'] / row[key]:,.2f}" if row[key] else "" for key in ("copy_us", "vector_us")),
        max(launches, key=lambda launch: launch["modelled_us"], default={"bound": ""})["bound"],
        "+".join(str(launch["cores"]) for launch in launches),
        "; ".join(notes),
    )
    return f"| {' | '.join(map(str, cells))} |"


def time_specs(bench: Workbench, ops: Sequence[str], prints: bool) -> dict[str, Any]:
    clock = EventClock() if bench.toolkit else ModelClock(samples=True)
    chip, rows = torch.npu.get_device_name(), []
    if prints:
        print(f"Microseconds, {clock.word}, on the {chip}\n\n{_TITLES}", flush=True)
    for op in ops:
        timer = _timed_as_listed if op in CALLS else functools.partial(_timed_as_explained, bench)
        rows.append(_row(op, functools.partial(timer, op, clock=clock), bench.soc.arch.ub_budget, clock))
        if prints:
            print(_line(rows[-1]), flush=True)
    return {"times": clock.word, "soc": chip, "rows": rows}
