"""Statements inside the `if` blocks that their guards call for."""

from collections.abc import Callable

from opgen.ir.values import Guard, Value


class GuardedLines:
    def __init__(self, name: Callable[[Value], str]) -> None:
        self._name = name
        self._lines: list[str] = []
        self._inside: Guard = ()

    def add(self, line: str) -> None:
        self._lines.append("    " * len(self._inside) + line)

    def enter(self, guard: Guard) -> None:
        while self._inside != guard[: len(self._inside)]:
            self._inside = self._inside[:-1]
            self.add("}")
        for condition, holds in guard[len(self._inside) :]:
            self.add(f"if ({'' if holds else '!'}{self._name(condition)}) {{")
            self._inside = (*self._inside, (condition, holds))

    def closed(self) -> list[str]:
        self.enter(())
        return self._lines
