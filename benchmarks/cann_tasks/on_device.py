"""Checking and timing each case with the checkout's own code, in the process that has the device."""

import contextlib
import functools
import importlib
import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from cann_tasks import report
from cann_tasks.cases import Case, Row
from opgen.errors import OpgenError
from opgen.spec.model import Spec
from opgen.speed import sampling
from opgen.speed.clocks import EventClock, ModelClock, Timing
from opgen.speed.workbench import PACKAGE, Workbench

_KEPT_OF_A_LAUNCH = ("kernel", "modelled_us", "cores", "bound", "busy_us", "roofline")


def _evaluator(checkout: Path, scratch: Path) -> Any:
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(checkout / "src"))
    config = importlib.import_module("kernel_eval.config").Config(
        tasks_root=str(checkout / "tasks"), reports_dir=str(scratch), enable_profiler=False
    )
    importlib.import_module("kernel_eval.benches")  # registers the tasks' loaders
    return importlib.import_module("kernel_eval.eval.evaluator").Evaluator(config)


def _is_index(spec: Spec, name: str, dtype: str | None) -> bool:
    return name in spec.arg_dtypes and dtype in ("int32", "int64")


def _unchecked_arguments(evaluator: Any, spec: Spec, case: Case) -> dict[str, Any]:
    """Indices are drawn in full. Of other large tensors only a pattern is, which is then repeated."""
    names = [argument.name for argument in spec.schema.arguments if argument.is_tensor]
    shapes = dict(zip(names, case.shapes, strict=False))
    lengths = [
        shape
        if shape is None or _is_index(spec, name, dtype)
        else [sampling.pattern_length(shape, getattr(torch, str(dtype)))]
        for (name, shape), dtype in zip(shapes.items(), case.dtypes, strict=False)
    ]
    drawn = evaluator.data_generator.generate_input_tensors_from_case(
        lengths, list(case.dtypes), case.ranges, seed=case.number
    )
    patterns = {name: each for name, each in zip(names, drawn, strict=False) if each is not None}

    def stand_in(pattern: torch.Tensor, shape: Any) -> torch.Tensor:
        is_whole = pattern.numel() == torch.Size(shape).numel()
        return pattern.view(shape) if is_whole else pattern[0].expand(shape)

    given = {name: stand_in(patterns[name], shapes[name]) if name in patterns else None for name in names}
    tensors = dict(given)
    if adjust := evaluator.golden_loader.get_input_function(case.folder):  # as for indices that must differ
        tensors |= zip(names, adjust(**given, **case.attributes), strict=False)
    arguments = {a.name: case.attributes[a.name] for a in spec.schema.arguments if a.name in case.attributes}
    for name, tensor in tensors.items():
        if tensor is not None:
            is_drawn = tensor is given[name]
            arguments[name] = sampling.repeated(patterns[name], tensor.shape) if is_drawn else tensor.npu()
    return arguments


def _unchecked_lists(evaluator: Any, spec: Spec, case: Case) -> dict[str, Any]:
    names = [argument.name for argument in spec.schema.arguments if argument.is_tensor_list]
    lengths = [
        [[sampling.pattern_length(shape, getattr(torch, str(dtype)))] for shape in shapes]
        for shapes, dtype in zip(case.shapes, case.dtypes, strict=False)
    ]
    drawn = evaluator.data_generator.generate_input_tensors_from_case(
        lengths, list(case.dtypes), case.ranges, seed=case.number
    )
    return case.attributes | {
        name: [*map(sampling.repeated, patterns, shapes)]
        for name, patterns, shapes in zip(names, drawn, case.shapes, strict=True)
    }


class Runner:
    def __init__(self, bench: Workbench, checkout: Path, scratch: Path) -> None:
        self.evaluator = _evaluator(checkout, scratch)
        self.events = EventClock() if bench.toolkit else None
        self.spec = functools.cache(lambda task: bench.plan([task])[0].operator.spec)
        self.their_cases = functools.cache(self.evaluator.case_loader.scan_by_rel_path)

    def _timed(self, op: Callable, case: Case) -> Timing:
        spec = self.spec(case.task)
        draw = _unchecked_lists if spec.schema.has_tensor_lists else _unchecked_arguments
        arguments = draw(self.evaluator, spec, case)
        return (self.events or ModelClock(samples=True)).time(functools.partial(op, **arguments))

    def _checked(self, op: Callable, case: Case) -> tuple[Timing | None, str]:
        """The time, and what is wrong. The model times the very call that is checked."""
        calls, timings, results = [], [], []

        def candidate(**arguments: Any) -> Any:
            calls.append(functools.partial(op, **arguments))
            if self.events:
                return calls[0]()
            timings.append(ModelClock().time(lambda: results.append(calls[0]())))
            return results.pop()

        (theirs,) = (each for each in self.their_cases(case.folder) if each.case_num == case.number)
        verdict = self.evaluator.evaluate_case(theirs, ai_op_func=candidate)
        if self.events and verdict.success:
            timings.append(self.events.time(calls[0]))
        return next(iter(timings), None), "" if verdict.success else verdict.error_msg or "it failed"

    def row(self, case: Case) -> Row:
        op = getattr(getattr(torch.ops, PACKAGE), case.task)
        try:
            timing, error = self._checked(op, case) if case.is_checked else (self._timed(op, case), "")
        except (RuntimeError, OpgenError) as refusal:
            timing, error = None, str(refusal)
        verdict = {"passed": not error if case.is_checked else None, "error": error}
        if timing is None:
            return Row.of(case, **verdict)
        longest = max(timing.launches, key=lambda launch: launch["modelled_us"], default={"bound": ""})
        return Row.of(
            case,
            **verdict,
            opgen_us=timing.microseconds,
            computed=timing.computed,
            bound=longest["bound"],
            launches=[{key: launch[key] for key in _KEPT_OF_A_LAUNCH} for launch in timing.launches],
            fallback_ops=list(timing.fallback_ops),
        )


def run_cases(bench: Workbench, checkout: Path, cases: Sequence[Case], rows: Path, prints: bool) -> None:
    """Appends each row to the file as soon as it has it."""
    table = sys.stdout
    with contextlib.redirect_stdout(sys.stderr), rows.open("a", encoding="utf-8") as file:
        runner = Runner(bench, checkout, rows.parent)
        for row in map(runner.row, cases):
            print(json.dumps(asdict(row)), file=file, flush=True)
            if prints:
                print(report.line(row), file=table, flush=True)
