"""Checksums of a build's outputs, by which the next build notices one that was damaged."""

import json
import os
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from opgen.disk import write_whole

CHECKSUMS = ".opgen-checksums.json"
_CHUNK_BYTES = 1 << 20

# The size, the inode's change time and the CRC. A file that keeps the first two is not read again.
Entry = list[int]


def _entry(path: Path, earlier: Entry | None) -> Entry:
    status = path.stat()
    if earlier and earlier[:2] == [status.st_size, status.st_ctime_ns]:
        return earlier
    crc = 0
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            crc = zlib.crc32(chunk, crc)
    return [status.st_size, status.st_ctime_ns, crc]


def _read(folder: Path) -> dict[str, Entry] | None:
    try:
        entries = json.loads((folder / CHECKSUMS).read_bytes())
        return {name: [size, changed, crc] for name, (size, changed, crc) in entries.items()}
    except (OSError, ValueError, TypeError, AttributeError):
        return None


def record_checksums(folder: Path, files: Iterable[Path]) -> None:
    earlier = _read(folder) or {}
    names = (os.path.relpath(path, folder) for path in files)
    entries = {name: _entry(folder / name, earlier.get(name)) for name in names}
    write_whole(folder / CHECKSUMS, json.dumps(entries).encode())


def damaged_files(folder: Path) -> list[Path] | None:
    """Those that are missing or changed. None if the folder has no checksums that can be read."""
    if (recorded := _read(folder)) is None:
        return None
    found = {}
    for name, entry in recorded.items():
        with suppress(OSError):
            found[name] = _entry(folder / name, entry)
    damaged = [
        folder / name for name in recorded if name not in found or found[name][::2] != recorded[name][::2]
    ]
    if not damaged and found != recorded:  # the folder was copied, as by a CI's cache
        with suppress(OSError):  # it is another user's
            write_whole(folder / CHECKSUMS, json.dumps(found).encode())
    return damaged
