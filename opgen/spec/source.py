"""Places in a user's file, and the errors that point at them."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby

from rich.cells import cell_len

from opgen.errors import UsageError

_QUOTED_WIDTH = 120
_MOST_SHOWN = 50  # of one file's problems
# Those that Unicode's own normalisation does not know.
_LOOKALIKES = {
    **dict.fromkeys("\u201c\u201d", '"'),
    **dict.fromkeys("\u2018\u2019", "'"),
    **dict.fromkeys("\u2013\u2014\u2212", "-"),
    **dict(zip("【】、。\u00d7", "[],.*", strict=True)),
    "→": "->",
}


def _nowhere(path: str) -> None:
    return None


@dataclass(frozen=True)
class Source:
    path: str  # as messages show it
    text: str = field(repr=False)
    # Reads another file of the project, by its path there.
    find: "Callable[[str], Source | None]" = field(default=_nowhere, repr=False, compare=False)


@dataclass(frozen=True)
class Span:
    source: Source
    start: int
    end: int

    @property
    def shown_start(self) -> int:
        """A span past the end is shown on the last line."""
        return min(self.start, len(self.source.text.rstrip("\n")))

    @property
    def place(self) -> str:
        before = self.source.text[: self.shown_start].split("\n")
        return f"{self.source.path}:{len(before)}:{len(before[-1]) + 1}"


@dataclass(frozen=True)
class Text:
    """A YAML string, and the stretch of the file that spells it."""

    value: str
    span: Span

    @classmethod
    def typed(cls, value: str, where: str) -> "Text":
        """Text that comes from no file, such as an option's value."""
        return cls(value, Span(Source(where, value), 0, len(value)))

    @cached_property
    def _offsets(self) -> list[int]:
        """Where each character stands, past any quotes, indentation and folded lines; and then the end."""
        raw, at = self.span.source.text, self.span.start
        offsets = []
        for character in self.value:
            found = -1 if character.isspace() else raw.find(character, at, self.span.end)
            offsets.append(max(at, found))
            at = max(at, found + 1)
        return [*offsets, at]

    def part(self, start: int, end: int) -> Span:
        """Where value[start:end] stands."""
        first = min(start, len(self.value))
        last = max(first, min(end, len(self.value)) - 1)
        return Span(self.span.source, self._offsets[first], self._offsets[last] + 1)


def _lookalike_hint(marked: str) -> str:
    """An input method or a web page gives characters that pass for ASCII, or for nothing."""
    for character in marked:
        meant = _LOOKALIKES.get(character) or unicodedata.normalize("NFKC", character)
        name = f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()
        if unicodedata.category(character) == "Cf":
            return f"this holds an invisible {name}: remove it"
        if meant != character and meant.isascii():
            return f"this holds {name}: type {'a plain space' if meant == ' ' else repr(meant)} instead"
    return ""


def _visible(text: str) -> str:
    """A file's control characters must not reach the terminal."""
    return "".join(c if c.isprintable() else " " if c.isspace() else "\ufffd" for c in text)


@dataclass(frozen=True)
class Problem:
    span: Span
    message: str
    hint: str = ""

    def __str__(self) -> str:
        text, start = self.span.source.text, self.span.shown_start
        line_start = text.rfind("\n", 0, start) + 1
        line = text[line_start:].partition("\n")[0]
        column = start - line_start
        shown_from = max(0, column - _QUOTED_WIDTH // 2) if len(line) > _QUOTED_WIDTH else 0
        shown = line[shown_from : shown_from + _QUOTED_WIDTH]
        before = shown[: column - shown_from]
        marked = shown[len(before) : len(before) + self.span.end - start]
        marker = " " * cell_len(_visible(before)) + "^" * max(1, cell_len(_visible(marked)))
        heading = f"{self.span.place}: {self.message}"
        hint = _lookalike_hint(marked.partition("#")[0]) or self.hint
        return "\n".join(map(_visible, [heading, f"  {shown}", f"  {marker} {hint}"])).rstrip()


class SpecError(UsageError):
    """Everything that is wrong with the files that were read."""

    def __init__(self, *problems: Problem) -> None:
        self.problems = sorted(dict.fromkeys(problems), key=lambda p: (p.span.source.path, p.span.start))
        super().__init__(*self.problems)

    def __str__(self) -> str:
        lines: list[str] = []
        for path, group in groupby(self.problems, key=lambda problem: problem.span.source.path):
            problems = list(group)
            lines += map(str, problems[:_MOST_SHOWN])
            if len(problems) > _MOST_SHOWN:
                lines.append(f"{_visible(path)}: and {len(problems) - _MOST_SHOWN} more")
        return "\n".join(lines)
