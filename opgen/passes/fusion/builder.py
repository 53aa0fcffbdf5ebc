"""A schedule in the making: the writes so far, and what they assume of the call."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from opgen.frontend.known_sizes import KnownSizes
from opgen.ir import graph
from opgen.ir.graph import Node
from opgen.ir.slots import Slots
from opgen.ir.stages import Cause, Write


@dataclass
class ScheduleBuilder:
    known: KnownSizes
    is_guarded: bool  # it may assume that shapes agree, since the host can fall back on one that does not
    is_backward: bool = False
    fuses_sorts: bool = False  # and that the rows of every sort fit UB
    conditions: dict[Node, None] = field(default_factory=dict)
    writes: list[Write] = field(default_factory=list)
    first_pieces: dict[int, int] = field(default_factory=dict)  # of shapes that are cut into equal ones
    _cause: Cause | None = None

    @property
    def slots(self) -> Slots:
        return self.known.slots

    @contextmanager
    def because(self, cause: Cause) -> Iterator[None]:
        """For the writes that are added meanwhile."""
        outer, self._cause = self._cause, cause
        yield
        self._cause = outer

    def add(self, write: Write) -> None:
        self.writes.append(replace(write, cause=self._cause))

    def sources(self, shapes: Iterable[int]) -> frozenset[int]:
        """As in Slots, with one name for all the pieces of a shape."""
        return frozenset(self.first_pieces.get(slot, slot) for slot in self.slots.sources(shapes))

    def assume(self, condition: Node) -> bool:
        if (holds := self.known.settled(condition).constant) is not None:
            return bool(holds)
        if self.is_guarded:
            self.conditions.setdefault(condition)
        return self.is_guarded

    def are_same(self, first: frozenset[int], second: frozenset[int]) -> bool:
        return self.slots.sources(first) == self.slots.sources(second)

    def assume_same(self, first: frozenset[int], second: frozenset[int]) -> bool:
        if self.are_same(first, second):
            return True
        return self.is_guarded and self.assume(graph.same_shape(*map(self.slots.shape, (first, second))))
