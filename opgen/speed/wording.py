"""The sentences and tables of an explanation, which the terminal and the page share."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from opgen.speed.ub_map import Record

PIPES = {"scalar": "scalar", "mte2": "copy in", "vector": "vector", "mte3": "copy out"}
_MOST_SHARES = 8


@dataclass(frozen=True)
class Table:
    titles: Sequence[str]
    rows: Sequence[Sequence[str]]
    numbers: Sequence[int]  # the columns that hold them


def _spans(numbers: Sequence[int]) -> str:
    runs = [[n for _, n in run] for _, run in itertools.groupby(enumerate(numbers), lambda at: at[1] - at[0])]
    shown = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return ", ".join(shown) if len(shown) <= 3 else f"{shown[0]}, ... ({len(numbers)} in all)"


def values(explanation: Record) -> str:
    return ", ".join(
        f"{name} {how}" if isinstance(how, str) else f"{name} from {how[0]:g} to {how[1]:g}"
        for name, how in explanation["values"].items()
    )


def computed(explanation: Record) -> str:
    rest = {"sample": "", "indices": ", and all that follows from indices"}.get(explanation["computed"])
    return "" if rest is None else f"a sample on two cores{rest}; --compute runs it all"


def roofline(timed: Record) -> str:
    """Of a launch, or of the whole call."""
    roofs = timed["roofline"]
    distance = f"{roofs['distance']:.2f}x the least time. " if roofs["distance"] else ""
    return (
        f"{distance}Its bytes alone take {roofs['memory_us']:.2f} us, "
        f"and its vector work on all cores {roofs['vector_us']:.2f} us."
    )


def traffic(explanation: Record) -> str:
    moved, ideal = explanation["moved_bytes"], explanation["ideal_bytes"]
    return f"{moved:,} bytes, {moved / ideal:.2f}x reading each input and writing each result once"


def left_out(explanation: Record) -> str:
    counts = Counter[str](explanation["fallback_ops"])
    return ", ".join(name + (f" ({count} times)" if count > 1 else "") for name, count in counts.items())


def tiling_key(launch: Record) -> str:
    key = launch["tiling_key"]
    return f"{key['value']} ({key['name']})" if key else "none"


def causes(launch: Record) -> list[str]:
    def sentence(place: str, expression: str, reason: str) -> str:
        return f"{place}: {f'`{expression}`' if expression else 'this'} {reason}"

    return [sentence(**cause) for cause in launch["causes"]]


def l2(launch: Record) -> str:
    words = {"hit": "hit", "miss": "missed", "bypass": "bypassed", "write_back": "written back"}
    counts = {word: launch["l2"][f"{key}_bytes"] for key, word in words.items()}
    return ", ".join(f"{count:,} bytes {word}" for word, count in counts.items() if count) or "unused"


def busy(launch: Record) -> dict[str, float]:
    """The share of the launch's time for which each pipe works, on the mean core."""
    return {name: launch["busy_us"][pipe] / launch["modelled_us"] for pipe, name in PIPES.items()}


def core_split(launch: Record) -> Table:
    rows = [
        [_spans(s["cores"]), f"{s['read_bytes']:,}", f"{s['written_bytes']:,}", f"{s['end_us']:.2f}"]
        for s in launch["core_split"]
    ]
    if len(rows) > _MOST_SHARES:
        rows[_MOST_SHARES - 2 : -1] = [["...", "", "", ""]]
    return Table(["cores", "bytes read", "bytes written", "done at, us"], rows, (1, 2, 3))


def copies(launch: Record) -> Table:
    rows = [
        [
            copy["tensor"],
            copy["direction"],
            f"{copy['copies']:,}",
            f"{copy['largest_bytes']:,}",
            f"{copy['largest_elements']:,}" if copy["largest_elements"] else "",
            "bypassed" if copy["bypasses_l2"] else "used",
        ]
        for copy in launch["copies"]
    ]
    return Table(["tensor", "way", "copies", "largest, bytes", "elements", "L2"], rows, (2, 3, 4))


def holds(part: Record) -> str:
    role, name = part["role"], part["holds"]
    return name if name.split(" ")[0] == role else f"{role} {name}".strip()


def ub_map(launch: Record) -> Table:
    rows = [
        [f"{part['address']:,}", f"{part['bytes']:,}", holds(part), part["buffer"], part["source"]]
        for part in launch["ub"]["parts"]
    ]
    return Table(["address", "bytes", "holds", "buffer", "first written at"], rows, (0, 1))


def _costs(launch: Record, lines: Sequence[Record]) -> list[str]:
    calls, cycles, conflicts = (
        sum(line[key] for line in lines) / launch["cores"] for key in ("calls", "cycles", "conflict_cycles")
    )
    share = cycles / launch["clock_mhz"] / launch["modelled_us"]
    return [f"{calls:,.1f}".removesuffix(".0"), f"{cycles:,.0f}", f"{share:.1%}", f"{conflicts:,.0f}"]


_COSTS = ("calls", "cycles", "of the time", "in bank conflicts")


def instructions(launch: Record) -> Table:
    """For the mean core, by name."""
    by_name: dict[tuple[str, str], list[Record]] = {}
    for line in launch["instructions"]:
        by_name.setdefault((line["name"], PIPES[line["pipe"]]), []).append(line)
    ranked = sorted(by_name.items(), key=lambda item: -sum(line["cycles"] for line in item[1]))
    rows = [[*names, *_costs(launch, lines)] for names, lines in ranked]
    return Table(["instruction", "pipe", *_COSTS], rows, (2, 3, 4, 5))


def instructions_by_line(launch: Record) -> Table:
    rows = [[line["source"], *_costs(launch, [line]), line["code"]] for line in launch["instructions"]]
    return Table(["line", *_COSTS, "code"], rows, (1, 2, 3, 4))
