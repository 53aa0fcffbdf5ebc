"""Timing each case and its baseline, in the process that has the device."""

import functools
from collections.abc import Callable, Mapping, Sequence

import torch

from kernel_timing.baselines import Baseline, Copy, Extension, Program, TorchNpu
from kernel_timing.cases import Case
from kernel_timing.table import Row, Table
from opgen.sim.handwritten import EXTENSION_NAME
from opgen.speed import sampling
from opgen.speed.clocks import Clock, EventClock, ModelClock, Timing, modelled
from opgen.speed.completion import Completer
from opgen.speed.request import shape_text
from opgen.speed.sample import Sample
from opgen.speed.values import in_domain, is_large, make_tensors
from opgen.speed.workbench import Workbench

_LINE_BYTES = 512
_SMALL_BYTES = 16 << 20
_SIMULATOR_FAULT = "simulator fault"
_TORCH_MODULES = (torch, torch.nn.functional, torch.special, torch.linalg)
_COMPARED_ELEMENTS = 1 << 16
# Loose, since it only has to tell one function from another: gelu's two forms differ by 5e-4.
_TOLERANCES = {torch.float32: 1e-4, torch.float16: 1e-2, torch.bfloat16: 5e-2}


class Incomparable(Exception):
    """The baseline cannot do this case."""


@functools.cache
def copy_timing(read: int, written: int, ub_bytes: int, clock: Clock) -> Timing:
    """The best of several ways to tile the copy."""
    sizes = [[-(-count // _LINE_BYTES) * _LINE_BYTES] for count in (read, written)]
    pattern = torch.ones(sampling.pattern_length(sizes[0], torch.uint8), dtype=torch.uint8)
    source, target = sampling.repeated(pattern, sizes[0]), sampling.untouched(sizes[1], torch.uint8)
    ways = [(1024, buffers, ub_bytes // buffers) for buffers in (2, 3, 4)]
    ways += [(cores, 4, size << 10) for cores in (32, 1024) for size in (16, 32)]
    if read + written < _SMALL_BYTES:
        ways += [(1 << power, 4, size << 10) for power in range(7) for size in (8, 16, 32)]
    copy = torch.ops.opgen_benchmark.copy_bytes
    timings = [clock.time(functools.partial(copy, source, target, *way)) for way in ways]
    return min(timings, key=lambda timing: timing.microseconds)


def extension_call(extension: Extension, sample: Sample, tensors: Mapping[str, torch.Tensor]) -> Callable:
    """Tensors go by their order, and other arguments by their names."""
    torch.ops.load_library(extension.library)
    op = getattr(getattr(torch.ops, EXTENSION_NAME), sample.spec.name, None)
    if op is None:
        raise Incomparable(f"{extension.name} does not define {EXTENSION_NAME}::{sample.spec.name}")
    theirs = op.default._schema.arguments
    names = [argument.name for argument in theirs if "Tensor" in str(argument.type)]
    arguments = {a.name: sample.others[a.name] for a in theirs if a.name in sample.others}
    return functools.partial(op, **arguments | dict(zip(names, tensors.values(), strict=False)))


def _torch_call(sample: Sample, tensors: Mapping[str, torch.Tensor]) -> Callable:
    """The catalog has PyTorch's names and order of arguments."""
    name, values = sample.spec.name, sample.arguments(tensors)
    function = next((getattr(module, name) for module in _TORCH_MODULES if hasattr(module, name)), None)
    if function is None:
        raise Incomparable(f"PyTorch has no {name}")
    required = [a.name for a in sample.spec.schema.arguments if not a.default or a.name in tensors]
    changed = {
        argument.name: values[argument.name]
        for argument in sample.spec.schema.arguments
        if argument.name not in required
        if values[argument.name] != argument.default.value or argument.name == "dim"
    }
    return functools.partial(function, *(values[name] for name in required), **changed)


def _check_agreement(ours: Sequence[torch.Tensor], theirs: object) -> None:
    for own, other in zip(ours, theirs if isinstance(theirs, tuple) else [theirs], strict=False):
        if other is None:
            continue
        if own.shape != other.shape:
            raise Incomparable(f"its result is {shape_text(other.shape)}, and ours {shape_text(own.shape)}")
        tolerance = _TOLERANCES.get(own.dtype, 0)
        for part in (slice(_COMPARED_ELEMENTS), slice(-_COMPARED_ELEMENTS, None)):
            a, b = (tensor.flatten()[part].cpu().double() for tensor in (own, other))
            if not torch.allclose(a, b, rtol=tolerance, atol=tolerance, equal_nan=True):
                raise Incomparable(f"its results differ from ours by up to {(a - b).abs().max():.2g}")


def timed_and_compared(call: Callable, ours: Sequence[torch.Tensor], clock: Clock) -> Timing:
    results = {}
    try:
        timing = clock.time(lambda: results.update(last=call()))
    except (RuntimeError, TypeError) as error:
        if _SIMULATOR_FAULT in str(error):
            raise
        raise Incomparable(str(error).partition("\n")[0]) from None
    _check_agreement(ours, results["last"])
    return timing


def _program_timing(program: Program, case: Case, sample: Sample) -> Timing:
    """A program shows no results, but its traffic shows whether it had the same size."""
    launches, ideal = program.launches[repr(case)], sum(sample.ideal_bytes())
    moved = sum(launch["gm_read_bytes"] + launch["gm_write_bytes"] for launch in launches)
    if not 0.99 * ideal <= moved < 2 * ideal:
        raise Incomparable(f"it moves {moved:,} bytes, and this case takes {ideal:,}")
    return modelled(launches)


def _row(bench: Workbench, case: Case, sample: Sample, baseline: Baseline | None, clock: Clock) -> Row:
    tensors, results = make_tensors(sample), {}
    ours = clock.time(lambda: results.update(sample.call(tensors)))
    theirs, note = None, f"leaves out {', '.join(ours.fallback_ops)}" if ours.fallback_ops else ""
    try:
        match baseline:
            case Copy():
                theirs = copy_timing(*sample.ideal_bytes(), bench.soc.arch.ub_budget, clock)
            case Program():
                theirs = _program_timing(baseline, case, sample)
            case Extension():
                call = extension_call(baseline, sample, tensors)
                theirs = timed_and_compared(call, [*results.values()], clock)
            case TorchNpu():
                theirs = timed_and_compared(_torch_call(sample, tensors), [*results.values()], clock)
    except Incomparable as reason:
        note = f"not compared: {reason}"
    return Row(
        op=case.label,
        dtype=case.request.dtype.value,
        shape=shape_text(case.shape),
        call=str(sample),
        ideal_bytes=sum(sample.ideal_bytes()),
        opgen_us=ours.microseconds,
        baseline=baseline.name if baseline else None,
        baseline_us=theirs.microseconds if theirs else None,
        note=note,
        launches=list(ours.launches),
    )


def time_cases(
    bench: Workbench,
    cases: Sequence[Case],
    baselines: Mapping[str, Baseline],
    by_events: bool,
    table: type[Table] | None,
) -> tuple[str, list[Row]]:
    """Returns the clock's word and the rows. With a table, it prints each row as soon as it has it."""
    clock = EventClock() if by_events else ModelClock()
    planned = bench.plan({case.op for case in cases})
    completer = functools.cache(
        lambda op: Completer(next(p for p in planned if p.operator.name == op).kernels[0])
    )
    rows = []
    if table:
        print(table.heading(clock.word, torch.npu.get_device_name()), flush=True)
    for case in cases:
        sample = in_domain(completer(case.op).complete(case.request))
        baseline = baselines.get(case.op)
        samples = (
            not by_events and is_large(sample) and not isinstance(baseline, Extension)
        )  # no results needed
        rows.append(_row(bench, case, sample, baseline, ModelClock(samples=True) if samples else clock))
        if table:
            print(table.line(rows[-1]), flush=True)
    return clock.word, rows
