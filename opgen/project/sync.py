"""Comparing a rendered tree with a folder, and making the folder match without losing anyone's work."""

import difflib
import logging
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import count
from pathlib import Path

from opgen.disk import locked, obstacle, remove, remove_partials, with_unix_line_ends, write_whole
from opgen.errors import OpgenError, first_few
from opgen.project import unrecorded
from opgen.project.record import RECORD, Record, Version, read_record, record_text, version_of

__all__ = ["Change", "KeptFilesError", "Origin", "find_changes", "synchronise", "what_to_run", "write_whole"]

_CONFLICT = re.compile(rb"(?m)^<{7} ")
_log = logging.getLogger(__name__)


class Origin(Enum):
    """Where what lies in a file's place came from."""

    OPGEN = auto()  # or nothing lies there
    UNCERTAIN = auto()  # from opgen, but the record is missing, damaged or in conflict, so it may hold edits
    EDITED = auto()
    FOREIGN = auto()


class KeptFilesError(OpgenError):
    """The tree is up to date but for files that opgen may not replace."""


@dataclass(frozen=True)
class Change:
    path: str
    old: bytes | None  # None for a file that is missing
    new: bytes | None  # None for one that is left over
    origin: Origin = Origin.OPGEN

    def diff(self, folder_name: str) -> Iterator[str]:
        old, new = (
            with_unix_line_ends(text or b"").decode(errors="replace").splitlines(keepends=True)
            for text in (self.old, self.new)
        )
        name = f"{folder_name}/{self.path}"
        old_name = "/dev/null" if self.old is None else f"a/{name}"
        new_name = "/dev/null" if self.new is None else f"b/{name}"
        for line in difflib.unified_diff(old, new, old_name, new_name):
            yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def _origin(name: str, content: bytes | None, record: Record) -> Origin:
    if not content:  # an empty file is what a power cut leaves
        return Origin.OPGEN
    if name == RECORD:
        return Origin.UNCERTAIN if record.is_damaged else Origin.OPGEN
    if name not in record.versions:
        if not unrecorded.is_marked(content):
            return Origin.FOREIGN
        return Origin.UNCERTAIN if record.is_damaged else Origin.EDITED
    if version_of(name, content) in record.versions[name]:
        return Origin.OPGEN
    return Origin.UNCERTAIN if name in record.doubtful or _CONFLICT.search(content) else Origin.EDITED


def _versions(contents: Mapping[str, bytes]) -> set[tuple[str, Version]]:
    return {(name, version_of(name, content)) for name, content in contents.items()}


def _encoded(files: Mapping[str, str]) -> dict[str, bytes]:
    return {name: text.encode() for name, text in files.items()}


def _changes(folder: Path, contents: Mapping[str, bytes], record: Record) -> list[Change]:
    wanted = {**contents, RECORD: record_text(_versions(contents))}
    changes = []
    for name in sorted(
        {*wanted, *record.versions, *(unrecorded.candidates(folder) if record.is_damaged else [])}
    ):
        old = (folder / name).read_bytes() if (folder / name).is_file() else None
        new = wanted.get(name)
        if old == new or (old and new and with_unix_line_ends(old) == with_unix_line_ends(new)):
            continue
        origin = Origin.FOREIGN if obstacle(folder, name) else _origin(name, old, record)
        if new is not None or origin is not Origin.FOREIGN:
            changes.append(Change(name, old, new, origin))
    return changes


def find_changes(folder: Path, files: Mapping[str, str]) -> list[Change]:
    return _changes(folder, _encoded(files), read_record(folder))


def _save_copies(folder: Path, changes: Sequence[Change], scratch: Path) -> None:
    place = next(path for number in count(1) if not (path := scratch / "replaced" / str(number)).exists())
    for change in changes:
        write_whole(place / change.path, change.old or b"", scratch)
    is_certain = all(change.origin is Origin.EDITED for change in changes)
    which = "were edited by hand" if is_certain else f"may hold edits, since no {RECORD} vouches for them"
    _log.warning(f"{len(changes)} file(s) in {_shown(folder)}/ {which}. Copies are in {_shown(place)}/")


def _shown(path: Path) -> str:
    return os.path.relpath(path)


def _why_kept(folder: Path, change: Change) -> str:
    path = _shown(folder / change.path)
    if change.origin is not Origin.EDITED:
        return obstacle(Path(_shown(folder)), change.path) or f"{path} was not written by opgen"
    return f"{path} was edited by hand" + (", and the specs no longer give it" if change.new is None else "")


def _kept_error(folder: Path, kept: Sequence[Change]) -> KeptFilesError:
    lines = [_why_kept(folder, change) for change in kept]
    advice = {
        Origin.EDITED: "Edits are kept. 'opgen check' shows them; --force replaces them, and saves a copy.",
        Origin.FOREIGN: "opgen needs that place, and never replaces what it did not write. Move it away.",
    }
    origins = {change.origin for change in kept}
    return KeptFilesError("\n".join([*first_few(lines), *(advice[key] for key in advice if key in origins)]))


def what_to_run(folder: Path, changes: Sequence[Change]) -> str:
    """How to make the folder match."""
    in_the_way = [_why_kept(folder, change) for change in changes if change.origin is Origin.FOREIGN]
    if any(change.origin is Origin.EDITED for change in changes):
        command = "To replace what was edited by hand, and save a copy, run: opgen generate --force"
    else:
        command = "Run: opgen generate"
    return "\n".join([*first_few([f"{reason}. Move it away." for reason in in_the_way]), command])


def synchronise(
    folder: Path, files: Mapping[str, str], force: bool = False, scratch: Path | None = None
) -> list[Change]:
    """Writes all that it may, and then raises if it had to keep a file. `force` replaces edited ones.

    `scratch`, by default the build folder beside the tree, takes unfinished files and the copies of edits.
    """
    scratch = scratch or folder.parent / "build"
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        remove_partials(scratch)
        remove_partials(folder, "**/")
        record = read_record(folder)
        wanted = _encoded(files)
        found = _changes(folder, wanted, record)
        protected = {Origin.FOREIGN} if force else {Origin.FOREIGN, Origin.EDITED}
        kept = [change for change in found if change.origin in protected]
        changes = [change for change in found if change.origin not in protected and change.path != RECORD]
        if any(change.path == RECORD for change in kept):
            raise _kept_error(folder, kept)
        if doubtful := [change for change in found if change.origin not in {*protected, Origin.OPGEN}]:
            _save_copies(folder, doubtful, scratch)

        kept_names = {change.path for change in kept}
        after = _versions({name: content for name, content in wanted.items() if name not in kept_names})
        after |= {(name, old) for name in kept_names for old in record.versions.get(name, [])}
        before = _versions({change.path: change.old for change in changes if change.old is not None})
        # Meanwhile the record has both, so that wherever a kill comes, it knows each file.
        _write_record(folder, before | after, scratch)
        for change in sorted(changes, key=lambda change: change.new is not None):
            if change.new is None:
                remove(folder, change.path)
            else:
                write_whole(folder / change.path, change.new, scratch)
        _write_record(folder, after, scratch)
    if kept:
        raise _kept_error(folder, kept)
    return [change for change in found if change.origin not in protected]


def _write_record(folder: Path, entries: set[tuple[str, Version]], scratch: Path) -> None:
    path, text = folder / RECORD, record_text(entries)
    if not path.is_file() or with_unix_line_ends(path.read_bytes()) != text:
        write_whole(path, text, scratch)
