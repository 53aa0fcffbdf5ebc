"""What each part of UB holds, from the buffers, copies and writes that the simulator saw on one core."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

Record = dict[str, Any]

_BLOCK_BYTES = 32
_RECORDED = 256  # the simulator keeps this many places of each kind
_PADDING_BYTES = 256  # between rows
_MOST_PLANES = 8  # more temporaries than this from one instruction are rows
_PREPARATIONS = {"Cast": "converted", "Gather": "gathered"}  # of an input, out of its queue
_ROLES = ("input", "result", "temporary")  # of two uses of the same bytes, the earlier here names them


@dataclass(frozen=True)
class Part:
    address: int
    bytes: int
    role: str  # one of _ROLES, or "idle"
    holds: str
    buffer: str = ""
    source: str = ""  # where it is first written

    @property
    def end(self) -> int:
        return self.address + self.bytes


def _buffer_names(buffers: Sequence[Record]) -> list[str]:
    def queue(buffer: Record) -> tuple[str, str, int]:
        return buffer["position"], buffer["file"], buffer["line"]

    counts, seen = Counter(map(queue, buffers)), Counter[tuple[str, str, int]]()
    names = []
    for buffer in buffers:
        seen[queue(buffer)] += 1
        which = f" {seen[queue(buffer)]}/{counts[queue(buffer)]}" if buffer["kind"] == "queue" else ""
        names.append(f"{buffer['position']} {buffer['kind']}{which}")
    return names


def _joined(parts: Sequence[Part], belong: Callable[[Part, Part], bool]) -> list[Part]:
    joined: list[Part] = []
    for part in parts:
        if not joined or not belong(last := joined[-1], part):
            joined.append(part)
            continue
        first, second = sorted([last, part], key=lambda each: _ROLES.index(each.role))
        is_shared = second.role != "temporary" and second.holds not in first.holds.split(", ")
        holds = f"{first.holds}, {second.holds}" if is_shared else first.holds
        size = max(last.end, part.end) - last.address
        joined[-1] = replace(first, address=last.address, bytes=size, holds=holds)
    return joined


def _merged(uses: Sequence[Part]) -> list[Part]:
    """Uses that overlap are one part, and so are the rows that a loop copies or writes one by one."""
    in_order = sorted(uses, key=lambda use: (use.address, _ROLES.index(use.role), -use.bytes))
    parts = _joined(in_order, lambda last, use: use.address < last.end)
    counts = Counter(part.holds for part in parts)

    def is_next_row(last: Part, part: Part) -> bool:
        are_rows = part.role != "temporary" or counts[part.holds] > _MOST_PLANES
        return are_rows and last.holds == part.holds and part.address < last.end + _PADDING_BYTES

    return _joined(parts, is_next_row)


def _filled(parts: Sequence[Part], start: int, end: int, doubt: str = "") -> Iterator[Part]:
    for part in (*parts, Part(end, 0, "idle", "")):
        if part.address > start:
            yield Part(start, part.address - start, "idle", doubt)
        if part.bytes:
            yield part
        start = part.end


def ub_parts(
    detail: Record,
    tensor_at: Callable[[int], str],
    written_by: Callable[[Record], tuple[str, str]],
) -> list[Part]:
    """In order, and without gaps. `written_by` gives the name of an instruction's target, and its place."""

    def part(address: int, size: int, role: str, holds: str, source: str = "") -> Part:
        return Part(address, -(-size // _BLOCK_BYTES) * _BLOCK_BYTES, role, holds, source=source)

    roles = {"mte2": "input", "mte3": "result"}
    uses = [
        part(copy["ub_address"], copy["ub_bytes"], roles[copy["pipe"]], tensor_at(copy["gm_address"]))
        for copy in detail["copies"]
    ]
    inputs = [use for use in uses if use.role == "input"]
    for written in detail["written"]:
        name, place = written_by(written)
        sources = [use.holds for use in inputs if use.address <= written["source"] < use.end]
        if sources and written["name"] in _PREPARATIONS:
            name = f"{sources[0]} {_PREPARATIONS[written['name']]}"
        uses.append(part(written["address"], written["bytes"], "temporary", name, place))
    buffers = sorted(detail["buffers"], key=lambda buffer: buffer["address"])
    is_cut = max(len(detail["copies"]), len(detail["written"])) >= _RECORDED
    doubt = "or not recorded" if is_cut else ""
    parts: list[Part] = []
    for buffer, name in zip(buffers, _buffer_names(buffers), strict=True):
        start, end = (
            max(buffer["address"], parts[-1].end if parts else 0),
            buffer["address"] + buffer["bytes"],
        )
        inside = [replace(u, bytes=min(u.end, end) - u.address) for u in uses if start <= u.address < end]
        parts += [replace(each, buffer=name) for each in _filled(_merged(inside), start, end, doubt)]
    return list(_filled(parts, 0, parts[-1].end if parts else 0))
