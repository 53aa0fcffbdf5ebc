"""The C++ that users keep among their specs, with the files that it includes."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from opgen.errors import UsageError
from opgen.spec.source import Problem, Source, Span, SpecError

SPEC_FOLDER = "op_specs"
INCLUDE = re.compile(r'(?m)^([ \t]*#[ \t]*include[ \t]*)"([^"\n]+)"')


@dataclass(frozen=True)
class OwnFiles:
    """Those under op_specs/, by their path in the project."""

    root: Path | None = None
    unsaved: Mapping[str, str] = field(default_factory=dict)

    def find(self, path: str) -> Source | None:
        if path in self.unsaved:
            return Source(path, self.unsaved[path], self.find)
        if self.root is None or "\0" in path:
            return None
        try:
            return Source(path, (self.root / path).read_text(encoding="utf-8-sig"), self.find)
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
            return None
        except OSError as error:
            raise UsageError(f"{path}: {error.strerror}") from error
        except UnicodeDecodeError as error:
            at = len(error.object[: error.start].decode())
            span = Span(Source(path, error.object.decode(errors="replace")), at, at + 1)
            raise SpecError(Problem(span, "this is not UTF-8", "save the file as UTF-8")) from error


def beside(path: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), name))


def is_among_specs(path: str) -> bool:
    """Hidden files are editors' own, and no build looks at them."""
    folder, *parts = path.split("/")
    return folder == SPEC_FOLDER and not any(part.startswith(".") for part in parts)


def with_includes(*firsts: Source) -> tuple[Source, ...]:
    """An #include that names no file beside the including one is left to the compiler."""
    found = list(firsts)
    for source in found:
        for line in INCLUDE.finditer(source.text):
            path = beside(source.path, line[2])
            if any(path == other.path for other in found) or not (included := source.find(path)):
                continue
            if not is_among_specs(path):
                message = f"own code must lie under {SPEC_FOLDER}/, and not be hidden"
                raise SpecError(Problem(Span(source, *line.span(2)), message, "move that file there"))
            found.append(included)
    return tuple(found)
