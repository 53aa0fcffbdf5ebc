"""From a file's bytes to YAML nodes, within limits, and with the likely cause of what cannot be read."""

import re
from pathlib import Path
from typing import Any

import yaml
from yaml.nodes import Node, ScalarNode
from yaml.reader import Reader, ReaderError

from opgen.errors import UsageError
from opgen.spec.source import Problem, Source, Span, SpecError

MAX_FILE_BYTES = 64 * 1024
MAX_NESTING = 32
# With each alias counted as what it stands for.
MAX_VALUES = 5000
MAX_CHARACTERS = 2 * MAX_FILE_BYTES

_QUOTE_IT = "put the whole value in quotes"
# Lines that mislead the parser, which may then stumble only on a later one.
_MISLEADING_LINES = {
    r"^()```": ("a Markdown code fence", "remove it, and the one that closes it"),
    r"^()<{7} ": ("a merge conflict", "keep one side, and remove the markers"),
    r"^\w+:?()[^\x00-\x7f\w]": ("a key must end in ': '", "write 'key: value'"),
    r"^\w+():\S": ("a key's colon needs a space after it", "write 'key: value'"),
}
# By a part of PyYAML's own message.
_CAUSES = {
    "'\\t'": ("a tab, where YAML allows only spaces", "replace it with spaces"),
    "mapping values are not allowed": (
        "a colon here starts a new key",
        "put the value in quotes, or indent this key like its neighbours",
    ),
    "expected ':'": ("this line is neither a key nor part of one", "write 'key: value', or indent it"),
    "undefined alias": ("YAML reads '*' as an alias, and no earlier '&' has this name", _QUOTE_IT),
    "scanning an alias": ("YAML reads a '*' at the start of a value as an alias", _QUOTE_IT),
    "scanning an anchor": ("YAML reads a '&' at the start of a value as an anchor", _QUOTE_IT),
    "cannot start any token": ("YAML lets no value start with this character", _QUOTE_IT),
    "sequence entries are not allowed": ("YAML reads '- ' as the start of a list item", _QUOTE_IT),
    "scanning a block scalar": ("text after '|' or '>' starts on the next line", "move it there, indented"),
    "escape": ("in double quotes, a backslash starts an escape", "use single quotes"),
}


def _refusal(source: Source, at: int, message: str, hint: str = "") -> SpecError:
    return SpecError(Problem(Span(source, at, at + 1), message, hint))


def read_source(path: Path, shown_as: str) -> Source:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{shown_as}: {error.strerror}") from error
    if len(data) > MAX_FILE_BYTES:
        message = f"the file is larger than the limit of {MAX_FILE_BYTES // 1024} KiB"
        raise _refusal(Source(shown_as, ""), 0, message)
    try:
        text = Reader(data).buffer  # YAML's own rules for encodings
    except ReaderError as error:
        source = Source(shown_as, data.decode(errors="replace"))
        if error.encoding == "unicode" and b"\0" not in data:
            raise _control_character(source, error) from error
        at = len(data[: error.position].decode(errors="replace"))
        message = "this is not UTF-8, or UTF-16 with a byte order mark"
        raise _refusal(source, at, message, "save the file as UTF-8") from error
    text = text.removesuffix("\0").removeprefix("\ufeff")
    return Source(shown_as, text.replace("\r\n", "\n").replace("\r", "\n"))


def _control_character(source: Source, error: ReaderError) -> SpecError:
    message = f"a control character (U+{error.character:04X}), which YAML forbids"
    return _refusal(source, error.position, message, "remove it")


class _LimitedLoader(yaml.SafeLoader):
    def __init__(self, source: Source) -> None:
        super().__init__(source.text)
        self.source = source
        self.values = self.characters = 0
        self.sizes: dict[Node, tuple[int, int]] = {}  # of the nodes that are complete

    def fetch_more_tokens(self) -> None:
        """Here, since the scanner reads far ahead in brackets, and slows with each that is open."""
        if self.flow_level + len(self.indents) > MAX_NESTING:
            message = f"the YAML nests deeper than the limit of {MAX_NESTING}"
            raise _refusal(self.source, self.index - 1, message, "flatten it")
        super().fetch_more_tokens()

    def compose_node(self, parent: Node | None, index: Any) -> Node:
        event: Any = self.peek_event()  # type: ignore[no-untyped-call]
        at, values, characters = event.start_mark.index, self.values, self.characters
        node = super().compose_node(parent, index)
        assert node is not None
        if not isinstance(event, yaml.AliasEvent):
            added = 1, len(node.value) if isinstance(node, ScalarNode) else 0
        elif node in self.sizes:
            added = self.sizes[node]
        else:
            raise _refusal(self.source, at, "this alias stands inside its own anchor")
        self.values, self.characters = self.values + added[0], self.characters + added[1]
        self.sizes[node] = self.values - values, self.characters - characters
        if self.values > MAX_VALUES or self.characters > MAX_CHARACTERS:
            limit = f"{MAX_VALUES} values" if self.values > MAX_VALUES else f"{MAX_CHARACTERS} characters"
            message = f"with its aliases written out, the file has more than the limit of {limit}"
            raise _refusal(self.source, at, message)
        return node

    def only_document(self) -> Node | None:
        """A `---` with nothing after it starts no other."""
        found = None
        while self.check_node():
            node = self.get_node()
            if node is not None and node.value != "":
                if found is not None:
                    at = max(0, self.source.text.rfind("---", 0, node.start_mark.index))
                    hint = "give each operator a file of its own"
                    raise _refusal(self.source, at, "a second YAML document", hint)
                found = node
        return found


def _syntax_error(source: Source, error: yaml.MarkedYAMLError) -> SpecError:
    said = ", ".join(filter(None, [error.context, error.problem]))
    # What was left open is found at its end, and is mended at its start.
    left_open = ("quoted scalar" in said and "escape" not in said) or "flow" in said
    mark = error.context_mark if left_open or "expected ':'" in said else error.problem_mark
    at = mark.index if mark else 0
    line_start, line_end = source.text.rfind("\n", 0, at) + 1, f"{source.text}\n".find("\n", at)
    for pattern, cause in _MISLEADING_LINES.items():
        if "'\\t'" not in said and (found := re.search(pattern, source.text[:line_end], re.MULTILINE)):
            return _refusal(source, found.start(1), *cause)
    for part, cause in _CAUSES.items():
        if part in said:
            return _refusal(source, at, *cause)
    if left_open:
        return _refusal(source, at, f"invalid YAML: {said}", "close the bracket or quote")
    if "expected <block end>" not in said:
        return _refusal(source, at, f"invalid YAML: {said}", "check the indentation and the quotes")
    if source.text[line_start:at].strip():
        return _refusal(source, at, "YAML ended the value at the quote or bracket before this", _QUOTE_IT)
    return _refusal(source, at, "this line is not indented like its neighbours", "line it up with them")


def compose(source: Source) -> Node | None:
    try:
        return _LimitedLoader(source).only_document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(source, error) from error
    except ReaderError as error:
        raise _control_character(source, error) from error
    except (ValueError, OverflowError) as error:
        raise _refusal(source, 0, "the YAML has a broken escape or directive") from error
