"""The tables and the means of a run on one chip."""

import itertools
import statistics
from collections.abc import Iterable, Sequence
from typing import Any

from cann_tasks.cases import Row

_WORST = 10
_ERROR_CHARACTERS = 300
_CASE_TITLES = (
    "| task | case | call | vendor | opgen | ratio | bound | launches | cores | check | notes |\n"
    "|---|--:|---|--:|--:|--:|---|--:|---|---|---|"
)
_GROUPS = {"all": "all", "one_kernel": "one kernel", "several_kernels": "several kernels"}


def _cells(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def _number(value: float | None, places: int = 2) -> str:
    return "" if value is None else f"{value:,.{places}f}"


def heading(chip: str, word: str) -> str:
    units = f"Microseconds, opgen's {word}. A ratio is the vendor's time over opgen's."
    return f"## {chip}\n\n{units}\n\n{_CASE_TITLES}"


def line(row: Row) -> str:
    notes = [
        "capped" if row.is_capped else "",
        f"the vendor has {row.vendor_kernels} kernels" if (row.vendor_kernels or 0) > 1 else "",
        f"FALLS BACK on {', '.join(dict.fromkeys(row.fallback_ops))}, not timed" if row.fallback_ops else "",
        " ".join(row.error.replace("|", ";").split())[:_ERROR_CHARACTERS],
    ]
    return _cells(
        row.task,
        row.case,
        row.call,
        _number(row.vendor_us, 1),
        _number(row.opgen_us, 1),
        _number(row.ratio),
        row.bound,
        len(row.launches) or "",
        "+".join(str(launch["cores"]) for launch in row.launches),
        "FAILED" if row.error else "passed" if row.passed else "",
        "; ".join(filter(None, notes)),
    )


def _mean(rows: Iterable[Row]) -> dict[str, Any]:
    ratios = [row.ratio for row in rows if row.ratio]
    return {
        "cases": len(ratios),
        "geometric_mean": statistics.geometric_mean(ratios) if ratios else None,
        "least": min(ratios, default=None),
    }


def _means(rows: Sequence[Row]) -> dict[str, Any]:
    return {
        "all": _mean(rows),
        "one_kernel": _mean(row for row in rows if row.vendor_kernels == 1),
        "several_kernels": _mean(row for row in rows if (row.vendor_kernels or 0) > 1),
    }


def _worst(rows: Sequence[Row]) -> list[Row]:
    return sorted((row for row in rows if row.ratio), key=lambda row: row.ratio or 0)[:_WORST]


def _labels(rows: Iterable[Row]) -> list[str]:
    return [f"{row.task}:{row.case}" for row in rows]


def summary(rows: Sequence[Row]) -> dict[str, Any]:
    tasks = dict.fromkeys(row.task for row in rows)
    return {
        "overall": _means(rows),
        "tasks": {task: _means([row for row in rows if row.task == task]) for task in tasks},
        "worst": _labels(_worst(rows)),
        "failed": _labels(row for row in rows if row.error),
        "fall_back": _labels(row for row in rows if row.fallback_ops),
    }


def _means_line(name: str, means: dict[str, Any]) -> str:
    pairs = ((means[group]["cases"], _number(means[group]["geometric_mean"])) for group in _GROUPS)
    return _cells(name, *itertools.chain(*pairs), _number(means["all"]["least"]))


def footing(rows: Sequence[Row]) -> str:
    found = summary(rows)
    checked = [row for row in rows if row.passed is not None]
    lines = [
        "\nGeometric means, by what the vendor's baseline launches. Capped baselines are left out.\n",
        _cells("task", *itertools.chain(*((title, "mean") for title in _GROUPS.values())), "least"),
        "|---|" + "--:|" * (2 * len(_GROUPS) + 1),
        *itertools.starmap(_means_line, [*found["tasks"].items(), ("**overall**", found["overall"])]),
        f"\nThe worst cases:\n\n{_CASE_TITLES}",
        *map(line, _worst(rows)),
        f"\n{sum(bool(row.passed) for row in checked)} of {len(checked)} checked cases passed, "
        f"and {len(rows) - len(checked)} were not checked.",
    ]
    for key, what in (("failed", "Failed"), ("fall_back", "Fall back on ATen")):
        if found[key]:
            lines.append(f"{what}, and so left out of the means: {', '.join(found[key])}")
    return "\n".join(lines) + "\n"
