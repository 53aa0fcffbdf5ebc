"""Keeping generated C++ within its columns."""

import re
import textwrap
from collections.abc import Iterator

COLUMNS = 120
_TOKEN = re.compile(
    r'"(?:\\.|[^"\\])*"|/\*.*?\*/|//.*|<<<|>>>|'
    r"(?<=\w)<(?=[^ <=])|(?<=[^ -])>|, | (?:&&|\|\||[-+=?:]) |[][(){}]"
)
_STRING = re.compile(r'"(?:\\.|[^"\\])*"')
# Of two breaks at one depth, the one that comes first here is better.
_SEPARATORS = (", ", " ? ", " : ", " || ", " && ", " = ", " + ", " - ")
_LEAST_PROGRESS = 24  # columns


def _breaks(code: str, depth: int) -> Iterator[tuple[tuple[int, int], int, int]]:
    """Each with its cost, its column, and the depth of brackets there."""
    for token in _TOKEN.finditer(code):
        if token[0] in ("(", "{", "[", "<", "<<<"):
            depth += 1
            if token[0] in "({" and code[token.end() : token.end() + 1] not in ")}":
                yield (depth, len(_SEPARATORS)), token.end(), depth
            elif token[0] == "<":  # the last resort, for a long name
                yield (COLUMNS, 0), token.end(), depth
        elif token[0] in (")", "}", "]", ">", ">>>"):
            depth -= 1
        elif token[0] in _SEPARATORS:
            yield (depth + (token[0] == " = "), _SEPARATORS.index(token[0])), token.end(), depth


def _split_string(line: str) -> tuple[str, str] | None:
    """Neighbouring literals are one."""
    for literal in _STRING.finditer(line):
        space = line.rfind(" ", literal.start(), min(literal.end(), COLUMNS - 1))
        if literal.end() >= COLUMNS - 3 and space > literal.start():
            return f'{line[: space + 1]}"', f'"{line[space + 1 :]}'
    return None


def _wrapped_code(line: str, indent: str) -> Iterator[str]:
    depth = 0
    # A condition's or a signature's next line must not look like the body.
    continuation = indent + " " * (8 if line.endswith("{") or not line.endswith((";", ",")) else 4)
    while len(line) > COLUMNS:
        start = len(line) - len(line.lstrip())
        fitting = [each for each in _breaks(line, depth) if each[1] <= COLUMNS]
        if far := [each for each in fitting if each[1] >= start + _LEAST_PROGRESS] or (
            not _split_string(line) and fitting
        ):
            _, column, depth = min(far, key=lambda each: (each[0], -each[1]))
            head, tail = line[:column].rstrip(), line[column:]
        elif parts := _split_string(line):
            head, tail = parts
        else:
            break
        yield head
        line = continuation + tail
    yield line


def _wrapped(line: str) -> Iterator[str]:
    indent = line[: len(line) - len(line.lstrip())]
    comment = next((token for token in _TOKEN.finditer(line) if token[0].startswith("//")), None)
    if comment:
        prefix = f"{indent}// "
        parts = textwrap.wrap(
            comment[0][2:].strip(), COLUMNS, initial_indent=prefix, subsequent_indent=prefix
        )
        yield from (part.rstrip("\\ ") for part in parts)  # a backslash would carry the comment on
        line = line[: comment.start()].rstrip()
    if line:
        yield from _wrapped_code(line, indent)


def within_columns(text: str) -> str:
    lines = text.split("\n")
    is_kept = (len(line) <= COLUMNS or line.startswith("#") for line in lines)
    return "\n".join(
        line if kept else "\n".join(_wrapped(line)) for line, kept in zip(lines, is_kept, strict=True)
    )
