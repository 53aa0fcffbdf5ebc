"""What each part of UB holds, from the buffers, copies and writes that the simulator saw on one core."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

Record = dict[str, Any]

_BLOCK_BYTES = 32
# Rows of one tensor lie this close, and are shown as one part.
_PADDING_BYTES = 256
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


def _merged(uses: Sequence[Part]) -> list[Part]:
    parts: list[Part] = []
    for use in sorted(uses, key=lambda use: (use.address, _ROLES.index(use.role), -use.bytes)):
        last = parts[-1] if parts else None
        is_next_row = last and last.holds == use.holds and use.address < last.end + _PADDING_BYTES
        if not last or not (use.address < last.end or is_next_row):
            parts.append(use)
            continue
        first, second = sorted([last, use], key=lambda part: _ROLES.index(part.role))
        is_shared = second.role != "temporary" and second.holds not in first.holds.split(", ")
        holds = f"{first.holds}, {second.holds}" if is_shared else first.holds
        parts[-1] = replace(
            first, address=last.address, bytes=max(last.end, use.end) - last.address, holds=holds
        )
    return parts


def _filled(parts: Sequence[Part], start: int, end: int) -> Iterator[Part]:
    for part in (*parts, Part(end, 0, "idle", "")):
        if part.address > start:
            yield Part(start, part.address - start, "idle", "")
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
    uses += [part(w["address"], w["bytes"], "temporary", *written_by(w)) for w in detail["written"]]
    buffers = sorted(detail["buffers"], key=lambda buffer: buffer["address"])
    parts: list[Part] = []
    for buffer, name in zip(buffers, _buffer_names(buffers), strict=True):
        start, end = (
            max(buffer["address"], parts[-1].end if parts else 0),
            buffer["address"] + buffer["bytes"],
        )
        inside = [replace(u, bytes=min(u.end, end) - u.address) for u in uses if start <= u.address < end]
        parts += [replace(each, buffer=name) for each in _filled(_merged(inside), start, end)]
    return list(_filled(parts, 0, parts[-1].end if parts else 0))
