"""Putting exported folders on disk, without touching a file that is anyone else's."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from opgen.errors import UsageError
from opgen.export.folder import Folder
from opgen.export.manifest import MANIFEST, digest, manifest_text, read_manifest
from opgen.project.sync import write_whole

_OBSTACLES_SHOWN = 8


def _recorded_files(root: Path) -> dict[str, bool]:
    """The files of an earlier export that are still there, and whether each is as it was written."""
    digests = manifest.digests if (manifest := read_manifest(root)) else {}
    found = {path.relative_to(root).as_posix(): path for path in root.rglob("*") if path.is_file()}
    return {
        name: digest(path.read_bytes()) == digests[name] for name, path in found.items() if name in digests
    }


def _obstacles(root: Path, folder: Folder) -> list[str]:
    recorded = _recorded_files(root)
    obstacles = []
    for name in dict.fromkeys([*folder.files, *recorded, MANIFEST]):
        path = root / name
        parents = [root / parent for parent in Path(name).parents]
        if blocked := next((p for p in parents if p.is_symlink() or (p.exists() and not p.is_dir())), None):
            obstacles.append(f"{blocked} is {'a link' if blocked.is_symlink() else 'not a folder'}")
        elif path.is_symlink() or path.is_dir():
            obstacles.append(f"{path} is a {'link' if path.is_symlink() else 'folder'}")
        elif name == MANIFEST or not path.exists() or recorded.get(name):
            continue
        elif name not in folder.files or path.read_bytes() != folder.files[name].encode():
            obstacles.append(
                f"{path} was {'edited since its export' if name in recorded else 'not written by opgen'}"
            )
    return list(dict.fromkeys(obstacles))


def _check_names(folders: Sequence[Folder]) -> None:
    owners: dict[str, str] = {}
    for interface in (folder.interface for folder in folders):
        if (owner := owners.setdefault(interface.op_type, interface.stem)) != interface.stem:
            raise UsageError(f"{owner} and {interface.stem} would both have the op type {interface.op_type}")


def _write(root: Path, folder: Folder) -> None:
    for name in _recorded_files(root).keys() - folder.files.keys():
        (root / name).unlink()
        for parent in Path(name).parents[:-1]:
            with suppress(OSError):  # it still holds something
                (root / parent).rmdir()
    for name, text in (folder.files | {MANIFEST: manifest_text(folder)}).items():
        if not (root / name).is_file() or (root / name).read_bytes() != text.encode():
            write_whole(root / name, text.encode())


def write_folders(out: Path, folders: Sequence[Folder]) -> list[Path]:
    """Writes all of them, or if anything is in the way, none."""
    _check_names(folders)
    if blocked := next((path for path in (out, *out.parents) if path.exists() and not path.is_dir()), None):
        raise UsageError(f"{blocked} is not a folder")
    roots = [out / folder.interface.stem for folder in folders]
    if obstacles := [line for pair in zip(roots, folders, strict=True) for line in _obstacles(*pair)]:
        more = [f"and {len(obstacles) - _OBSTACLES_SHOWN} more"] * (len(obstacles) > _OBSTACLES_SHOWN)
        advice = "Nothing was written. Move these away, or choose another --out or a --prefix."
        raise UsageError("\n".join([*obstacles[:_OBSTACLES_SHOWN], *more, advice]))
    for root, folder in zip(roots, folders, strict=True):
        _write(root, folder)
    return roots
