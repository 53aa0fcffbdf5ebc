"""An explanation as one HTML page, which needs no other file and no network."""

import math
from collections import Counter
from dataclasses import dataclass

from opgen.emit.templates import fill
from opgen.speed import wording
from opgen.speed.ub_map import Record

_UB_ROW_BYTES = 64 * 1024
_WIDEST_INTENSITY = 64
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 500, 28, 262  # of the plot in its picture


@dataclass(frozen=True)
class _Box:
    left: float  # in percent of its row
    width: float
    part: Record
    starts_here: bool


def _ub_rows(ub: Record) -> list[tuple[int, list[_Box]]]:
    end = max((part["address"] + part["bytes"] for part in ub["parts"]), default=0)
    free = {"address": end, "bytes": ub["budget"] - end, "role": "free", "holds": "", "buffer": ""}
    rows = []
    for start in range(0, max(end, ub["budget"]), _UB_ROW_BYTES):
        boxes = []
        for part in (*ub["parts"], free):
            low = max(part["address"], start)
            high = min(part["address"] + part["bytes"], start + _UB_ROW_BYTES)
            if low < high:
                left, width = (100 * size / _UB_ROW_BYTES for size in (low - start, high - low))
                boxes.append(_Box(left, width, part, starts_here=low == part["address"]))
        rows.append((start // 1024, boxes))
    return rows


def _fraction(value: float) -> str:
    return f"{value:g}" if value >= 1 else f"1/{1 / value:g}"


def _roofline(launch: Record) -> Record | None:
    """Both axes are scaled to the ridge, so the roof is min(x, 1). Far points sit on the edge."""
    roofs = launch["roofline"]
    if not roofs["least_us"]:
        return None
    intensity = roofs["vector_us"] / roofs["memory_us"] if roofs["memory_us"] else math.inf
    intensity = min(max(intensity, 1 / _WIDEST_INTENSITY), _WIDEST_INTENSITY)
    roof = min(intensity, 1)
    reached = roof / roofs["distance"]
    running = max(launch["modelled_us"] - launch["launch_us"], roofs["least_us"])
    depth = max(4, math.ceil(-math.log(reached, 4) + 0.25))

    def x(value: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * (0.5 + math.log(value, _WIDEST_INTENSITY) / 2), 1)

    def y(value: float) -> float:
        return round(_TOP - (_BOTTOM - _TOP) * math.log(value, 4) / depth, 1)

    corners = [(1 / _WIDEST_INTENSITY, 1 / _WIDEST_INTENSITY), (1, 1), (_WIDEST_INTENSITY, 1)]
    return {
        "frame": {"left": _LEFT, "right": _RIGHT, "top": _TOP, "bottom": _BOTTOM},
        "x_ticks": [(x(4.0**power), _fraction(4.0**power)) for power in range(-3, 4)],
        "y_ticks": [
            (y(4.0**-power), _fraction(4.0**-power)) for power in range(0, depth + 1, 1 + depth // 8)
        ],
        "roof": " ".join(f"{x(a)},{y(b)}" for a, b in corners),
        "slope_label": (x(1 / 8), y(1 / 8)),
        "x": x(intensity),
        "y": y(reached),
        "y_roof": y(roof),
        "y_running": y(roof * roofs["least_us"] / running),
        "label_side": -1 if intensity > 24 else 1,
    }


def _timeline(launch: Record) -> Record:
    """For the page's script: a lane for each pipe of each core, with [start, duration, label] events."""
    labels = {
        label: at
        for at, label in enumerate(dict.fromkeys((e["name"], e["source"]) for e in launch["timeline"]))
    }
    counts = Counter((event["core"], event["pipe"]) for event in launch["timeline"])
    lanes = [
        {
            "core": core,
            "pipe": pipe,
            "title": title,
            "isCut": launch["timeline_truncated"] and counts[core, pipe] == max(counts.values()),
            "events": [
                [event["start_us"], event["duration_us"], labels[event["name"], event["source"]]]
                for event in launch["timeline"]
                if (event["core"], event["pipe"]) == (core, pipe)
            ],
        }
        for core in sorted({core for core, _ in counts})
        for pipe, title in wording.PIPES.items()
    ]
    return {"end": launch["modelled_us"], "labels": list(labels), "lanes": lanes}


def page(explanation: Record) -> str:
    launches = [
        {**launch, "ub_rows": _ub_rows(launch["ub"]), "plot": _roofline(launch)}
        for launch in explanation["launches"]
    ]
    holes = {
        "whole": explanation,
        "launches": launches,
        "timelines": [_timeline(launch) for launch in launches],
        "wording": wording,
    }
    return fill("speed/explanation.html.j2", holes)
