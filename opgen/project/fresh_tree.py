"""The generated tree that a build reads, rendered again only when something has changed."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from opgen.chips import Soc
from opgen.disk import locked, write_whole
from opgen.project.project import SETTINGS_FILE, Project, visible_files
from opgen.resources import TEMPLATES
from opgen.styles import Style

_OPGEN = Path(__file__).parent.parent


def _inputs(project: Project) -> str:
    """By content: the specs, and the sources that lie among them."""
    hasher = hashlib.sha256()
    for path in (project.root / SETTINGS_FILE, *filter(Path.is_file, visible_files(project.specs))):
        with path.open("rb") as file:
            hasher.update(repr((str(path), hashlib.file_digest(file, "sha256").digest())).encode())
    return hasher.hexdigest()


def _generator_and(tree: Path) -> str:
    """By the inode's change time, which a change of content cannot keep."""
    hasher = hashlib.sha256()
    generator: Iterable[Path] = (*_OPGEN.rglob("*.py"), *_OPGEN.glob("*/*.formulas"), *TEMPLATES.rglob("*"))
    for path in sorted((*generator, *tree.glob("*"), *tree.glob("*/*"), *tree.glob("csrc/*/**/*")), key=str):
        status = path.lstat()
        hasher.update(repr((str(path), status.st_size, status.st_ctime_ns)).encode())
    return hasher.hexdigest()


def build_folder(project: Project, soc: Soc, asked: Style | None = None) -> Path:
    return project.build / (f"{soc.arch.name}-{asked.name}" if asked else soc.arch.name)


def fresh_tree(project: Project, soc: Soc, asked: Style | None = None, force: bool = False) -> Path:
    """A chip that opgen.yaml does not list, or a style that is asked for, gets a tree in the build folder."""
    is_kept = project.keeps(soc) and asked is None
    tree = project.generated if is_kept else build_folder(project, soc, asked) / "generated"
    stamp = build_folder(project, soc, asked) / "generated.stamp"
    with locked(project.root):
        inputs = _inputs(project)
        if stamp.is_file() and stamp.read_bytes() == f"{inputs} {_generator_and(tree)}".encode():
            return tree

        from opgen.project.compile import render_project
        from opgen.project.sync import synchronise

        files = render_project(project, project.archs if is_kept else [soc.arch], asked)
        synchronise(tree, files, force, project.build)
        if inputs == _inputs(project):  # none was edited meanwhile
            write_whole(stamp, f"{inputs} {_generator_and(tree)}".encode(), project.build)
    return tree


def _is_operator(folder: Path) -> bool:
    """A hand-written one may have no host file."""
    return (folder / f"{folder.name}_torch.cpp").is_file() or (
        folder.name.isidentifier() and any(folder.glob(f"dav-*/{folder.name}.asc"))
    )


def operators_in(tree: Path) -> list[str]:
    folders = tree.glob("csrc/*/")
    return sorted(folder.name for folder in folders if _is_operator(folder))
