"""Finds macro calls in a preprocessed kernel file, which is how CANN's build learns about a kernel."""

import bisect
import os
import re
from dataclasses import dataclass
from pathlib import Path

from opgen.sim.cann_definition import BrokenRule

_LINE_MARKER = re.compile(rb'# (\d+) "((?:\\.|[^"\\])*)"(.*)')
_STRING = re.compile(r"""(?<!extern )"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""")
_BRACKET_OR_COMMA = re.compile(r"[(),]")
_NUMBER = re.compile(r"\(*\s*(0|[1-9]\d*)[uUlL]*\s*\)*")


@dataclass(frozen=True)
class MacroCall:
    name: str
    arguments: list[str]
    offset: int
    end: int
    path: Path
    line: int

    def broken(self, rule: str, what: str) -> BrokenRule:
        return BrokenRule(f"{self.path}:{self.line}", rule, f"{self.name} {what}")

    def number(self, text: str) -> int:
        if not (match := _NUMBER.fullmatch(text)):
            what = "is no decimal number. CANN reads it as text, so use a number or a #define"
            raise self.broken("tiling-key", f"has '{text}', which {what}")
        return int(match[1])


class PreprocessedText:
    """The operator's own lines, without those of the compiler's headers and of `own_headers`."""

    def __init__(self, output: bytes, own_headers: Path) -> None:
        self._starts: list[int] = []
        self._places: list[tuple[Path, int]] = []
        lines = []
        path, number, wanted, length = Path(), 0, False, 0
        for line in output.split(b"\n"):
            if marker := _LINE_MARKER.match(line):
                path = Path(os.fsdecode(marker[2].decode("unicode_escape").encode("latin-1")))
                number = int(marker[1]) - 1
                wanted = b"3" not in marker[3] and not path.is_relative_to(own_headers)
                continue
            number += 1
            if wanted:
                lines.append(_STRING.sub('""', line.decode("utf-8", "replace")) + "\n")
                self._starts.append(length)
                self._places.append((path, number))
                length += len(lines[-1])
        self.text = "".join(lines)

    def calls(self, name_pattern: str, within: MacroCall | None = None) -> list[MacroCall]:
        pattern = re.compile(rf"\b({name_pattern})\s*\(")
        span = (within.offset + 1, within.end) if within else (0, len(self.text))
        return [self._call_at(match) for match in pattern.finditer(self.text, *span)]

    def _call_at(self, opening: re.Match[str]) -> MacroCall:
        arguments, start, depth = [], opening.end(), 1
        for mark in _BRACKET_OR_COMMA.finditer(self.text, start):
            depth += {"(": 1, ")": -1, ",": 0}[mark[0]]
            if depth == 0 or (depth == 1 and mark[0] == ","):
                arguments.append(" ".join(self.text[start : mark.start()].split()))
                start = mark.end()
            if depth == 0:
                break
        path, line = self._places[bisect.bisect_right(self._starts, opening.start()) - 1]
        return MacroCall(opening[1], list(filter(None, arguments)), opening.start(), start, path, line)
