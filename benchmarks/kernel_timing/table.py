"""The tables, in Markdown, and what they add up to."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Any

NEAR_A_COPY = 1.1
_FURTHEST = 10
_CAPTIONS = {
    "modelled": "Modelled times in microseconds, for the {chip}. Nothing ran on an NPU.",
    "measured": "Measured times in microseconds, on the {chip}: medians, each call with a cold L2.",
    "stand-in": "A rehearsal on the simulator. These are the host's times, and say nothing of a chip.",
}


@dataclass(frozen=True)
class Row:
    op: str
    dtype: str
    shape: str
    call: str
    ideal_bytes: int
    opgen_us: float
    baseline: str | None
    baseline_us: float | None
    note: str
    launches: list[dict[str, Any]]

    @property
    def speed_up(self) -> float | None:
        return self.baseline_us / self.opgen_us if self.baseline_us else None

    @property
    def bound(self) -> str:
        """Of the longest launch."""
        longest = max(self.launches, key=lambda launch: launch["modelled_us"], default={})
        return longest.get("bound", "-")

    @property
    def reason(self) -> str:
        if not self.launches:
            return "-"
        moved = sum(launch["gm_read_bytes"] + launch["gm_write_bytes"] for launch in self.launches)
        busy = [launch["busy_us"] for launch in self.launches]
        parts = [
            f"{pipe} busy {sum(each[pipe] for each in busy) / self.opgen_us:.0%}"
            for pipe in ("vector", "scalar")
        ]
        parts.append(f"{moved / self.ideal_bytes:.2f}x the bytes")
        return ", ".join(parts + [f"{len(self.launches)} launches"] * (len(self.launches) > 1))


def _line(*cells: object) -> str:
    return "| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |"


def _number(value: float | None, digits: int = 2) -> str:
    return "-" if value is None else f"{value:.{digits}f}"


def _head(*titles: str) -> str:
    """A title that ends in a colon is over numbers."""
    rules = ("--:" if title.endswith(":") else "---" for title in titles)
    return f"{_line(*(title.rstrip(':') for title in titles))}\n|{'|'.join(rules)}|"


class Table:
    """Against hand-written kernels, or torch_npu."""

    titles = ("op", "dtype", "shape:", "opgen:", "baseline:", "speed-up:", "bound", "against")

    @classmethod
    def heading(cls, word: str, chip: str) -> str:
        return f"{_CAPTIONS[word].format(chip=chip)}\n\n{_head(*cls.titles)}"

    @staticmethod
    def line(row: Row) -> str:
        times = _number(row.opgen_us), _number(row.baseline_us), _number(row.speed_up, 3)
        against = "; ".join(filter(None, [row.baseline, row.note])) or "-"
        return _line(row.op, row.dtype, row.shape, *times, row.bound, against)

    @staticmethod
    def summary(rows: Sequence[Row]) -> dict[str, Any]:
        compared = [row for row in rows if row.speed_up]
        if not compared:
            return {}
        worst = min(compared, key=lambda row: row.speed_up)
        return {
            "geometric_mean": geometric_mean(row.speed_up for row in compared),
            "geometric_mean_by_shape": {
                shape: geometric_mean(row.speed_up for row in compared if row.shape == shape)
                for shape in dict.fromkeys(row.shape for row in compared)
            },
            "least": {"op": worst.op, "dtype": worst.dtype, "shape": worst.shape, "speed_up": worst.speed_up},
        }

    @classmethod
    def footing(cls, rows: Sequence[Row]) -> str:
        if not (summary := cls.summary(rows)):
            return "Nothing was compared."
        means = {**summary["geometric_mean_by_shape"], "all": summary["geometric_mean"]}
        return "\n".join(
            [
                _head("shape:", "geometric mean of the speed-ups:"),
                *(_line(shape, _number(mean, 3)) for shape, mean in means.items()),
                "\nThe least is {speed_up:.3f}, for {op} on {shape} {dtype}.".format(**summary["least"]),
            ]
        )


class CopyTable(Table):
    """Against a copy of the same bytes."""

    titles = ("op", "dtype", "shape:", "MiB:", "opgen:", "copy:", "ratio:", "bound", "reason")

    @staticmethod
    def line(row: Row) -> str:
        times = _number(row.opgen_us), _number(row.baseline_us), _number(1 / row.speed_up, 3)
        reason = "; ".join(filter(None, [row.reason, row.note]))
        return _line(
            row.op, row.dtype, row.shape, _number(row.ideal_bytes / 2**20, 1), *times, row.bound, reason
        )

    @staticmethod
    def _furthest(rows: Sequence[Row]) -> list[Row]:
        return sorted(rows, key=lambda row: row.speed_up)[:_FURTHEST]

    @classmethod
    def summary(cls, rows: Sequence[Row]) -> dict[str, Any]:
        def share(among: Sequence[Row]) -> dict[str, int]:
            return {"near": sum(1 / row.speed_up <= NEAR_A_COPY for row in among), "of": len(among)}

        dtypes = dict.fromkeys(row.dtype for row in rows)
        return {
            **share(rows),
            "by_dtype": {dtype: share([row for row in rows if row.dtype == dtype]) for dtype in dtypes},
            "geometric_mean": geometric_mean(1 / row.speed_up for row in rows),
            "furthest": [row.op for row in cls._furthest(rows)],
        }

    @classmethod
    def footing(cls, rows: Sequence[Row]) -> str:
        def share(near: int, of: int, **_: object) -> str:
            return f"{near} of {of} ({near / of:.0%})"

        summary = cls.summary(rows)
        each = [f"{share(**counts)} in {dtype}" for dtype, counts in summary["by_dtype"].items()]
        lines = [
            f"{share(**summary)} take at most {NEAR_A_COPY}x the time of a copy of the same bytes"
            + (f": {', '.join(each)}." if len(each) > 1 else "."),
            f"The geometric mean of the ratios is {summary['geometric_mean']:.3f}.",
        ]
        if len(rows) > _FURTHEST:
            lines += ["\nThe ten furthest:\n", _head(*cls.titles), *map(cls.line, cls._furthest(rows))]
        return "\n".join(lines)
