"""Finding a project and its specs."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from opgen.chips import Arch, Soc, find_soc
from opgen.errors import UsageError, did_you_mean
from opgen.spec.own_code import SPEC_FOLDER, OwnFiles
from opgen.spec.settings import Settings, load_settings
from opgen.spec.source import Problem, Source, SpecError
from opgen.spec.yaml_syntax import read_source

SETTINGS_FILE = "opgen.yaml"
SPEC_SUFFIXES = (".yaml", ".yml")


def visible_files(folder: Path) -> list[Path]:
    """Hidden files are editors' and file managers' own. Links are followed, but not round a loop."""
    files: list[Path] = []
    listed: set[Path] = set()
    links = [folder] if os.path.lexists(folder) else []

    def visit(path: Path) -> None:
        if not path.exists():
            raise UsageError(
                f"{os.path.relpath(path)} is a broken link to {path.readlink()}. Mend or remove it."
            )
        if not path.is_dir():
            files.append(path)
        elif (real := path.resolve()) not in listed:
            listed.add(real)
            for entry in sorted(entry for entry in path.iterdir() if not entry.name.startswith(".")):
                if not (entry.is_symlink() and entry.is_dir()):
                    visit(entry)
                elif not any(above.resolve().is_relative_to(entry.resolve()) for above in entry.parents):
                    links.append(entry)  # last, so that a folder that is there itself keeps its own name

    for link in links:
        visit(link)
    return sorted(files)


def spec_files(folder: Path) -> list[Path]:
    """Subfolders may group them."""
    return [path for path in visible_files(folder) if path.suffix.lower() in SPEC_SUFFIXES]


@dataclass(frozen=True)
class Project:
    root: Path
    settings: Settings

    @property
    def specs(self) -> Path:
        return self.root / SPEC_FOLDER

    @property
    def generated(self) -> Path:
        return self.root / "generated"

    @property
    def build(self) -> Path:
        return self.root / "build"

    @property
    def archs(self) -> list[Arch]:
        return sorted({soc.arch for soc in self.settings.socs}, key=lambda arch: arch.number)

    def soc(self, name: str | None) -> Soc:
        """The chip that --soc names, or else the first of the settings."""
        return self.settings.socs[0] if name is None else find_soc(name)

    def keeps(self, soc: Soc) -> bool:
        return soc.arch in self.archs

    def sources(self, problems: list[Problem]) -> Sequence[Source]:
        sources = []
        for path in spec_files(self.specs):
            # Generated files name it, and must not depend on the locale.
            name = os.fsencode(path.relative_to(self.root).as_posix()).decode(errors="surrogateescape")
            try:
                sources.append(replace(read_source(path, name), find=OwnFiles(self.root).find))
            except SpecError as error:
                problems += error.problems
        return sources


def check_names(names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            hint = did_you_mean(name, known) or f"'opgen new {name}' makes it."
            raise UsageError(f"this project has no operator '{name}'; {hint}")


def open_project(root: Path) -> Project:
    return Project(root, load_settings(read_source(root / SETTINGS_FILE, SETTINGS_FILE)))


def find_root(start: Path) -> Path | None:
    return next((folder for folder in (start, *start.parents) if (folder / SETTINGS_FILE).is_file()), None)


def current_project(inside: Path = Path()) -> Project:
    if root := find_root(inside.resolve()):
        return open_project(root)
    raise UsageError(
        f"no {SETTINGS_FILE} here or in a folder above. Start with: opgen new NAME, or opgen init"
    )
