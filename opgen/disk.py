"""Writing files so that a kill, a full disk or a second run leaves each of them whole."""

import errno
import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PARTIAL = ".opgen-partial"


def with_unix_line_ends(content: bytes) -> bytes:
    """A checkout may have changed them, which is no edit."""
    return content.replace(b"\r\n", b"\n")


def digest(content: bytes) -> str:
    return hashlib.sha256(with_unix_line_ends(content)).hexdigest()[:16]


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Waits for other runs. The lock is on the folder itself, so it writes nothing, and a kill frees it."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def partial_in(folder: Path) -> Path:
    """Where this process keeps a file until it is whole."""
    return folder / f"{_PARTIAL}-{os.getpid()}"


def write_whole(path: Path, content: bytes, scratch: Path | None = None) -> None:
    """A reader sees the old file or the new one. It is written in `scratch`, or beside its place."""
    partial = partial_in(scratch or path.parent)
    try:
        for folder in {path.parent, partial.parent}:
            folder.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(content)
        partial.replace(path)
    except OSError as error:
        if error.errno != errno.EXDEV or scratch is None:
            raise OSError(error.errno, error.strerror, str(path)) from error
        write_whole(path, content)  # the scratch folder is on another file system
    finally:
        with suppress(OSError):
            partial.unlink()


def write_report(path: Path, content: bytes) -> None:
    """To a place that the user names. A link, a pipe or a device stays what it is."""
    if path.exists() and not path.is_file():
        path.write_bytes(content)
    else:
        write_whole(path.resolve(), content)


def remove_partials(folder: Path, pattern: str = "") -> None:
    """What killed runs left. Only for one who holds the lock that they held."""
    for path in folder.glob(f"{pattern}{_PARTIAL}-*"):
        path.unlink(missing_ok=True)


def remove(root: Path, name: str) -> None:
    """Removes a file, and the folders below `root` that held nothing else."""
    (root / name).unlink(missing_ok=True)
    for parent in Path(name).parents[:-1]:
        with suppress(OSError):  # it still holds something
            (root / parent).rmdir()


def obstacle(root: Path, name: str) -> str:
    """What keeps a plain file from lying at `name`, inside `root`, or ""."""
    for parent in (root / parent for parent in reversed(Path(name).parents[:-1])):
        if parent.is_symlink():
            return f"{parent} is a link"
        if parent.exists() and not parent.is_dir():
            return f"{parent} is not a folder"
    path = root / name
    if path.is_symlink():
        return f"{path} is a link"
    if path.is_dir():
        return f"{path} is a folder"
    return f"{path} is no plain file" if path.exists() and not path.is_file() else ""
