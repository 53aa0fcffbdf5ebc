"""Reading typed values out of a YAML file, and noting each fault on the way."""

import math
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

import yaml
from yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from opgen.errors import nearest_or_all
from opgen.spec.source import Problem, Source, Span, SpecError, Text
from opgen.spec.yaml_syntax import MAX_FILE_BYTES, MAX_VALUES, compose, read_source

__all__ = ["MAX_FILE_BYTES", "Field", "parse_document", "read_source"]

_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"


@dataclass(frozen=True)
class Field:
    """A value in the file. Each reader notes what is wrong with it, and then gives nothing."""

    key: Text
    node: Node
    problems: list[Problem]

    @property
    def span(self) -> Span:
        start, end = self.node.start_mark.index, self.node.end_mark.index
        return Span(self.key.span.source, start, end) if end > start else self.key.span

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.node, MappingNode)

    def refuse(self, message: str, hint: str = "") -> None:
        self.problems.append(Problem(self.span, message, hint))

    def error(self, message: str, hint: str = "") -> SpecError:
        """For a fault after which there is no reading on."""
        return SpecError(Problem(self.span, message, hint))

    def keys(self) -> list[str]:
        """Of a mapping whose names the user chooses."""
        pairs = self.node.value if self.is_mapping else []
        return [key.value for key, _ in pairs if isinstance(key, ScalarNode)]

    def text(self) -> Text | None:
        if not isinstance(self.node, ScalarNode):
            self.refuse(f"'{self.key.value}' takes text", "put it in quotes if it has brackets or a colon")
            return None
        if self.node.tag == _NULL or not self.node.value.strip():
            self.refuse(f"'{self.key.value}' has no value", "give it one, or remove the line")
            return None
        if not self.node.tag.startswith("tag:yaml.org,2002:") or "python/" in self.node.tag:
            self.refuse("YAML tags are not supported", "remove the tag, or put the value in quotes")
            return None
        span = self.span
        if self.node.style in ("|", ">"):
            span = Span(span.source, span.source.text.find("\n", span.start) + 1, span.end)
        return Text(self.node.value, span)

    def choice(self, choices: Collection[str]) -> str | None:
        if (text := self.text()) is None:
            return None
        if text.value.strip().lower() in choices:
            return text.value.strip().lower()
        hint = nearest_or_all(text.value, choices)
        self.refuse(f"unknown value '{text.value}' for '{self.key.value}'", hint)
        return None

    def number(self) -> float | None:
        if (text := self.text()) is None:
            return None
        try:
            number = float(text.value)
        except ValueError:
            number = math.nan
        if math.isfinite(number):
            return number
        self.refuse(f"'{self.key.value}' takes a number, not '{text.value}'", "write it in digits")
        return None

    def integer(self, lowest: int, highest: int) -> int | None:
        if (number := self.number()) is None:
            return None
        if number.is_integer() and lowest <= number <= highest:
            return int(number)
        self.refuse(
            f"'{self.key.value}' cannot be {self.node.value}",
            f"use a whole number from {lowest} to {highest}",
        )
        return None

    def items(self, most: int = MAX_VALUES) -> list["Field"]:
        """A list's items. One value alone is a list of one."""
        nodes = self.node.value if isinstance(self.node, SequenceNode) else [self.node]
        if len(nodes) > most:
            self.refuse(f"'{self.key.value}' has more than the limit of {most} items", "list fewer")
            return []
        return [Field(self.key, node, self.problems) for node in nodes]

    def words(self) -> list[Text]:
        """A list of names, also when it is written without brackets, or holds an alias of another."""
        words, pending = [], [self]
        while pending:
            item = pending.pop()
            if isinstance(item.node, SequenceNode):
                pending += reversed(item.items())
            elif text := item.text():
                found = re.finditer(r"[^\s,]+", text.value)
                words += [Text(word[0], text.part(*word.span())) for word in found]
        return words

    def fields(
        self, known: Collection[str], what: str = "key", spelling: Callable[[str], str] = str
    ) -> dict[str, "Field"]:
        """A mapping's entries, by the `spelling` of their keys. Unknown and repeated keys are faults."""
        if isinstance(self.node, ScalarNode) and self.node.tag == _NULL:
            return {}
        found: dict[str, Field] = {}
        mappings = [self.node]
        for mapping in mappings:  # grows by those that `<<` merges in, whose entries give way
            if not isinstance(mapping, MappingNode):
                example = next(iter(known), "key")
                self.refuse(
                    f"{self.key.value} takes keys with values", f"write '{example}: ...', with a space"
                )
                continue
            own: set[str] = set()
            for key_node, value in mapping.value:
                if key_node.tag == _MERGE:
                    merged = value.value if isinstance(value, SequenceNode) else [value]
                    mappings += merged
                    continue
                key = Field(self.key, key_node, self.problems)
                name = spelling(key_node.value) if isinstance(key_node, ScalarNode) else "..."
                if name not in known:
                    key.refuse(f"unknown {what} '{name}'", nearest_or_all(name, known))
                elif name in own:
                    key.refuse(f"duplicate key '{name}'", "keep one of the two")
                else:
                    own.add(name)
                    found.setdefault(name, Field(Text(name, key.span), value, self.problems))
        return found


def parse_document(source: Source, problems: list[Problem]) -> Field:
    whole_file = Text("the file", Span(source, 0, 1))
    mark = yaml.Mark("", 0, 0, 0, None, 0)
    return Field(whole_file, compose(source) or ScalarNode(_NULL, "", mark, mark), problems)
