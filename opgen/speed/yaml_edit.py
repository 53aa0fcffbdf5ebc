"""Setting and removing entries in YAML text, with all else left as it is spelled."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import yaml

_COMMA = re.compile(r"(?:\s|#.*)*(,) *")
_LINE_END = re.compile(r"\r\n|\r|\n")


@dataclass
class Node:
    """Unlike PyYAML's own, it keeps an alias where it stands."""

    event: yaml.NodeEvent
    start: int
    end: int  # of its last character, before any comment or line break
    children: list["Node"] = field(default_factory=list)

    @property
    def is_alias(self) -> bool:
        return isinstance(self.event, yaml.AliasEvent)

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.event, yaml.MappingStartEvent)

    @property
    def is_flow(self) -> bool:
        return bool(getattr(self.event, "flow_style", False))

    @property
    def entries(self) -> dict[str, tuple["Node", "Node"]]:
        """A mapping's own keys and values, by the key's text."""
        pairs = zip(self.children[::2], self.children[1::2], strict=True) if self.is_mapping else ()
        return {getattr(key.event, "value", ""): (key, value) for key, value in pairs}

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()


class Document:
    """A path names a mapping, by the keys that lead to it from the top."""

    def __init__(self, text: str) -> None:
        self.line_end = found[0] if (found := _LINE_END.search(text)) else "\n"
        self._read(text)

    def _read(self, text: str) -> None:
        self.text = text
        top: list[Node] = []
        open_ones: list[Node] = []
        for event in yaml.parse(text, Loader=yaml.SafeLoader):
            assert event.start_mark and event.end_mark
            start, end = event.start_mark.index, event.end_mark.index
            if isinstance(event, yaml.CollectionEndEvent):
                node = open_ones.pop()
                node.end = end if node.is_flow else node.children[-1].end
            elif isinstance(event, yaml.NodeEvent):
                node = Node(event, start, start + len(text[start:end].rstrip()))
                (open_ones[-1].children if open_ones else top).append(node)
                if isinstance(event, yaml.CollectionStartEvent):
                    open_ones.append(node)
        self.root = top[0]

    def _splice(self, *edits: tuple[int, int, str]) -> None:
        text = self.text
        for start, end, new in sorted(edits, reverse=True):
            text = text[:start] + new + text[end:]
        self._read(text)

    def at(self, *path: str) -> Node:
        node = self.root
        for key in path:
            node = node.entries[key][1]
        return node

    def _spell_out_aliases(self, *path: str) -> None:
        """Of the anchors in a value that is about to change, so that what refers to them does not."""
        nodes = [node for node in self.at(*path).walk() if node.event.anchor and not node.is_alias]
        spelled = {
            node.event.anchor: self.text[node.start : node.end]
            .replace(f"&{node.event.anchor}", "", 1)
            .strip()
            for node in nodes
        }
        aliases = [node for node in self.root.walk() if node.is_alias and node.event.anchor in spelled]
        self._splice(*((node.start, node.end, spelled[node.event.anchor]) for node in aliases))

    def _end_of_line(self, at: int) -> int:
        return found.start() if (found := _LINE_END.search(self.text, at)) else len(self.text)

    def _start_of_line(self, at: int) -> int:
        return max(self.text.rfind(mark, 0, at) for mark in "\r\n\ufeff") + 1

    def _indent(self, key: Node) -> str:
        return " " * (key.start - self._start_of_line(key.start))

    def replace(self, *path: str, value: str) -> None:
        self._spell_out_aliases(*path)
        old = self.at(*path)
        self._splice((old.start, old.end, value if old.end > old.start else f" {value}"))

    def add(self, *path: str, key: str, value: str | dict[str, str], after: str = "") -> None:
        """In the mapping's own style: after an entry, or else at the end."""
        mapping = self.at(*path)
        entries = mapping.entries
        quote = '"' * any(getattr(name.event, "style", None) == '"' for name, _ in self.root.entries.values())
        before = entries.get(after) or next(reversed(entries.values()), None)
        if before is None or mapping.is_flow:
            if isinstance(value, dict):
                value = "{" + ", ".join(f"{quote}{name}{quote}: {item}" for name, item in value.items()) + "}"
            at = before[1].end if before else self.text.index("{", mapping.start) + 1
            self._splice((at, at, f"{', ' * bool(before)}{quote}{key}{quote}: {value}"))
            return
        lines = [f"{key}: {value}"]
        if isinstance(value, dict):
            lines = [f"{key}:", *(f"  {name}: {item}" for name, item in value.items())]
        at, start = self._end_of_line(before[1].end), self.line_end + self._indent(before[0])
        self._splice((at, at, "".join(start + line for line in lines)))

    def remove(self, *path: str) -> None:
        """A comment beside the entry stays."""
        self._spell_out_aliases(*path)
        mapping = self.at(*path[:-1])
        key, value = mapping.entries[path[-1]]
        line_start, line_end = self._start_of_line(key.start), self._end_of_line(value.end)
        rest = self.text[value.end : line_end]
        if mapping.is_flow:
            index = mapping.children.index(key)
            comma = _COMMA.match(self.text, value.end)
            comma = comma or (_COMMA.match(self.text, mapping.children[index - 1].end) if index else None)
            self._splice((key.start, value.end, ""), *([(comma.start(1), comma.end(), "")] if comma else []))
        elif rest.strip():
            self._splice((key.start, line_end, rest.lstrip()))
        else:
            self._splice((line_start, min(line_end + len(self.line_end), len(self.text)), ""))
