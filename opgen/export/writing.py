"""Putting exported folders on disk, without touching a file that is anyone else's."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from opgen.disk import digest, locked, obstacle, remove, remove_partials, with_unix_line_ends, write_whole
from opgen.errors import UsageError, first_few
from opgen.export.folder import AnyFolder, Folder, is_starter
from opgen.export.manifest import MANIFEST, manifest_text, read_manifest


def _recorded_files(root: Path) -> dict[str, bool]:
    """The files of an earlier export that are still there, and whether each is as it was written."""
    digests = manifest.digests if (manifest := read_manifest(root)) else {}
    found = {path.relative_to(root).as_posix(): path for path in root.rglob("*") if path.is_file()}
    recorded = {
        name: digest(path.read_bytes()) in digests[name].split()
        for name, path in found.items()
        if name in digests and not (is_starter(name) and path.is_symlink())
    }
    return {name: is_intact for name, is_intact in recorded.items() if is_intact or not is_starter(name)}


def _holds(path: Path, text: str | None) -> bool:
    return text is not None and path.is_file() and with_unix_line_ends(path.read_bytes()) == text.encode()


def users_own(root: Path, folder: AnyFolder) -> list[str]:
    """The README and the example, where someone else's are in their place."""
    recorded = _recorded_files(root)
    return [
        name
        for name, text in folder.files.items()
        if is_starter(name)
        if obstacle(root, name)
        or ((root / name).exists() and not (name in recorded or _holds(root / name, text)))
    ]


def _without(folder: AnyFolder, names: Sequence[str]) -> AnyFolder:
    return replace(folder, files={name: text for name, text in folder.files.items() if name not in names})


def _obstacles(out: Path, folder: AnyFolder) -> list[str]:
    root = out / folder.place
    recorded = _recorded_files(root)
    obstacles = []
    for name in [*folder.files, *recorded, MANIFEST]:
        path = root / name
        if in_the_way := obstacle(out, f"{folder.place}/{name}"):
            obstacles.append(in_the_way)
        elif name == MANIFEST or not path.exists() or recorded.get(name):
            continue
        elif not _holds(path, folder.files.get(name)):
            obstacles.append(
                f"{path} was {'edited since its export' if name in recorded else 'not written by opgen'}"
            )
    return obstacles


def _check_names(folders: Sequence[AnyFolder]) -> None:
    owners: dict[str, str] = {}
    for interface in (folder.interface for folder in folders if isinstance(folder, Folder)):
        name = "the gradient of " * interface.is_gradient + interface.operator.name
        if (owner := owners.setdefault(interface.op_type, name)) != name:
            raise UsageError(f"{owner} and {name} would both have the op type {interface.op_type}")


def _write(root: Path, folder: AnyFolder, scratch: Path | None) -> None:
    def put(name: str, text: str) -> None:
        if not _holds(root / name, text):
            write_whole(root / name, text.encode(), scratch)

    remove_partials(root, "**/")
    stale = [name for name in _recorded_files(root) if not _holds(root / name, folder.files.get(name))]
    # Meanwhile the manifest has both, so that wherever a kill comes, it knows each file.
    put(MANIFEST, manifest_text(folder, {name: (root / name).read_bytes() for name in stale}))
    for name in stale - folder.files.keys():
        remove(root, name)
    for name, text in (folder.files | {MANIFEST: manifest_text(folder)}).items():
        put(name, text)


def write_folders(out: Path, folders: Sequence[AnyFolder], scratch: Path | None = None) -> list[Path]:
    """Writes all of them, or if anything is in the way, none."""
    _check_names(folders)
    if blocked := next((path for path in (out, *out.parents) if path.exists() and not path.is_dir()), None):
        raise UsageError(f"{blocked} is not a folder")
    roots = [out / folder.place for folder in folders]
    out.mkdir(parents=True, exist_ok=True)
    with locked(out):
        folders = [_without(each, users_own(root, each)) for root, each in zip(roots, folders, strict=True)]
        if obstacles := [line for folder in folders for line in _obstacles(out, folder)]:
            advice = "Nothing was written. Move these away, or choose another --out or a --prefix."
            raise UsageError("\n".join([*first_few(obstacles), advice]))
        for root, folder in zip(roots, folders, strict=True):
            _write(root, folder, scratch)
    return roots
