"""The generated tree that a build reads, rendered again only when something has changed."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from opgen.chips import Soc
from opgen.project.project import SETTINGS_FILE, Project, spec_files
from opgen.resources import TEMPLATES
from opgen.styles import Style

_OPGEN = Path(__file__).parent.parent


def _fingerprint(project: Project, tree: Path) -> str:
    """Specs count by content. For the rest, a change of content cannot keep the inode's change time."""
    hasher = hashlib.sha256()
    for path in (project.root / SETTINGS_FILE, *spec_files(project.specs)):
        hasher.update(repr((str(path), path.read_bytes())).encode())
    generator: Iterable[Path] = (*_OPGEN.rglob("*.py"), *_OPGEN.glob("*/*.formulas"), *TEMPLATES.rglob("*"))
    for path in sorted((*generator, *tree.glob("*"), *tree.glob("*/*"), *tree.glob("csrc/*/**/*")), key=str):
        status = path.lstat()
        hasher.update(repr((str(path), status.st_size, status.st_ctime_ns)).encode())
    return hasher.hexdigest()


def build_folder(project: Project, soc: Soc, asked: Style | None = None) -> Path:
    return project.build / (f"{soc.arch.name}-{asked.name}" if asked else soc.arch.name)


def fresh_tree(project: Project, soc: Soc, asked: Style | None = None) -> Path:
    """A chip that opgen.yaml does not list, or a style that is asked for, gets a tree in the build folder."""
    is_kept = project.keeps(soc) and asked is None
    tree = project.generated if is_kept else build_folder(project, soc, asked) / "generated"
    stamp = build_folder(project, soc, asked) / "generated.stamp"
    if stamp.is_file() and stamp.read_text() == _fingerprint(project, tree):
        return tree

    from opgen.project.compile import render_project
    from opgen.project.sync import synchronise, write_whole

    sources = [path.read_bytes() for path in spec_files(project.specs)]
    synchronise(tree, render_project(project, project.archs if is_kept else [soc.arch], asked))
    fingerprint = _fingerprint(project, tree)
    if sources == [path.read_bytes() for path in spec_files(project.specs)]:  # none was edited meanwhile
        write_whole(stamp, fingerprint.encode())
    return tree


def operators_in(tree: Path) -> list[str]:
    return sorted(path.parent.name for path in tree.glob("csrc/*/*_torch.cpp"))
