"""A schedule in the making: the writes so far, and what they assume of the call."""

from dataclasses import dataclass, field

from opgen.ir import graph
from opgen.ir.graph import Node
from opgen.ir.slots import Slots
from opgen.ir.stages import Write


@dataclass
class ScheduleBuilder:
    slots: Slots
    is_guarded: bool  # it may assume that shapes agree, since the host can fall back on one that does not
    isolates_scans: bool = False  # a gradient scans in reverse, and one pass cannot go both ways
    fuses_sorts: bool = False  # and that the rows of every sort fit UB
    conditions: dict[Node, None] = field(default_factory=dict)
    writes: list[Write] = field(default_factory=list)

    def are_same(self, first: frozenset[int], second: frozenset[int]) -> bool:
        return self.slots.sources(first) == self.slots.sources(second)

    def assume_same(self, first: frozenset[int], second: frozenset[int]) -> bool:
        if self.are_same(first, second):
            return True
        if self.is_guarded:
            self.conditions.setdefault(graph.same_shape(self.slots.shape(first), self.slots.shape(second)))
        return self.is_guarded
