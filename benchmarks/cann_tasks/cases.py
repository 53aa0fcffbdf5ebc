"""cann-bench's cases and the vendor's times for them, read from a checkout."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from opgen.chips import Soc, find_soc
from opgen.errors import UsageError, nearest_or_all
from opgen.project.project import Project
from opgen.speed.request import shape_text

# By the name of each one's file of baselines.
CHIPS = {"910b2": "Ascend910B2", "950pr": "Ascend950PR_9589"}
_ROUNDING_US = 0.06  # of ten times a figure with two decimals


def items_of(shape: Sequence[Any]) -> Sequence[Sequence[int]]:
    """The shapes of a list of tensors, or the one shape."""
    return shape if shape and isinstance(shape[0], list) else [shape]


@dataclass(frozen=True)
class Case:
    task: str
    folder: str  # under tasks/
    number: int
    shapes: Sequence[Any]  # by argument: a shape, None, or the shapes of a list of tensors
    dtypes: Sequence[str | None]
    ranges: Any
    attributes: dict[str, Any]
    vendor_us: float | None
    is_capped: bool  # then `vendor_us` is a limit that the benchmark sets, and no measurement
    vendor_kernels: int | None
    is_checked: bool = False
    is_named: bool = False

    @property
    def elements(self) -> int:
        return max(sum(map(math.prod, items_of(shape))) for shape in self.shapes if shape is not None)


@dataclass(frozen=True)
class Row:
    task: str
    case: int
    call: str
    vendor_us: float | None
    is_capped: bool
    vendor_kernels: int | None
    opgen_us: float | None = None
    passed: bool | None = None  # None if it was not checked
    error: str = ""
    computed: str = ""
    bound: str = ""
    launches: list[dict[str, Any]] = field(default_factory=list)
    fallback_ops: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, case: Case, **outcome: Any) -> "Row":
        # Numbers that are not whole seldom change a time.
        shown = (f"{n}={v}" for n, v in case.attributes.items() if v is not None and not isinstance(v, float))
        first, *rest = items_of(case.shapes[0] or ())
        call = " ".join([shape_text(first) + f"+{len(rest)}" * bool(rest), str(case.dtypes[0]), *shown])
        return cls(
            case.task, case.number, call, case.vendor_us, case.is_capped, case.vendor_kernels, **outcome
        )

    @property
    def ratio(self) -> float | None:
        """The vendor's time over ours. A wrong result has none, nor has a time with a part left out."""
        if self.vendor_us and self.opgen_us and not (self.is_capped or self.error or self.fallback_ops):
            return self.vendor_us / self.opgen_us
        return None


def chip_of(name: str) -> Soc:
    """A family stands for its model that has baselines."""
    soc = find_soc(name)
    same = (each for each in map(find_soc, CHIPS.values()) if each.arch == soc.arch)
    return soc if soc.model.lower() == name.lower() else next(same)


def _baselines(checkout: Path, soc: Soc) -> dict[str, Any]:
    name = next(name for name, model in CHIPS.items() if find_soc(model).arch == soc.arch)
    path = checkout / "tasks" / "metadata" / f"{name}.json"
    if not path.is_file():
        raise UsageError(f"{checkout} is no checkout of cann-bench: it has no tasks/metadata/{path.name}")
    return json.loads(path.read_text(encoding="utf-8"))


def _kernel_count(note: str) -> int | None:
    return sum(map(int, re.findall(r"\u00d7(\d+)", note.partition("baseline_kernels:")[2]))) or None


def _cases_in(folder: Path, baselines: dict[str, Any]) -> Iterator[Case]:
    times = baselines.get(folder.parent.name, {}).get(folder.name, {})
    for raw in yaml.safe_load((folder / "cases.yaml").read_text(encoding="utf-8"))["cases"]:
        shapes, dtypes = raw["input_shape"], raw["dtype"]
        shapes = shapes if isinstance(shapes[0], list) else [shapes]
        dtypes = [dtypes] if isinstance(dtypes, str) else dtypes
        time = times.get(str(raw["case_id"]), {})
        vendor_us, cap = time.get("baseline_perf_us"), max(10, 10 * time.get("t_hw_us", 0))
        yield Case(
            task=folder.name,
            folder=f"{folder.parent.name}/{folder.name}",
            number=raw["case_id"],
            shapes=shapes,
            dtypes=dtypes * len(shapes) if len(dtypes) == 1 else dtypes,
            ranges=raw.get("value_range"),
            attributes=raw.get("attrs") or {},
            vendor_us=vendor_us,
            is_capped=vendor_us is None or abs(vendor_us - cap) <= _ROUNDING_US,
            vendor_kernels=_kernel_count(raw.get("note") or ""),
        )


def select_cases(
    project: Project, checkout: Path, soc: Soc, labels: Sequence[str], largest: float, largest_checked: float
) -> list[Case]:
    """A label is a task, or a task and some numbers of cases, as in softmax:4,13."""
    baselines = _baselines(checkout, soc)
    specs = {path.stem for path in (project.root / "op_specs").glob("*.yaml")}
    folders = {path.parent.name: path.parent for path in sorted(checkout.glob("tasks/*/*/cases.yaml"))}
    folders = {task: folder for task, folder in folders.items() if task in specs}
    selected = []
    for label in labels or folders:
        task, _, listed = label.partition(":")
        if task not in folders:
            raise UsageError(f"no task '{task}' has both cases and a spec; {nearest_or_all(task, folders)}")
        cases = {str(case.number): case for case in _cases_in(folders[task], baselines)}
        numbers = listed.split(",") if listed else list(cases)
        if unknown := [number for number in numbers if number not in cases]:
            raise UsageError(f"{task} has no case '{unknown[0]}'")
        selected += [
            replace(case, is_checked=case.elements <= largest_checked, is_named=bool(listed))
            for case in map(cases.__getitem__, numbers)
            if case.elements <= largest
        ]
    return selected
