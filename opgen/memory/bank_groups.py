"""Which of the free registers keeps a value on the other side of UB from those that it is read with.

It only leaves room for a good placement. banks.py makes that, once all values have their registers.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence

from opgen.ir.instructions import Kind, Op
from opgen.ir.routine import Space
from opgen.memory.virtual_steps import VirtualStep

Home = tuple[Space, int]

_MOST_PARTNERS = 4  # that have a say


class Sides:
    def __init__(self, steps: Iterable[VirtualStep], homes: Mapping[Hashable, Home]) -> None:
        self._homes = homes
        self._sides = {home: 1 if home[1] % 2 else -1 for home in homes.values()}
        self._used: set[Home] = set()
        self._partners: dict[Hashable, list[Hashable]] = defaultdict(list)
        for step in steps:
            names = {s.name: None for s in step.buffers_read if s.kind is not Kind.MASK and not s.is_reduced}
            is_rare = any(condition.op is Op.ANY for condition, _ in step.guard)
            # A division takes two cycles anyway, and a CHOOSE reads one side.
            if len(names) == 2 and step.op not in (Op.DIV, Op.CHOOSE) and not is_rare:
                first, second = names
                self._partners[first].append(second)
                self._partners[second].append(first)

    def _leaning(self, name: Hashable, depth: int = 2) -> float:
        """The side, as a sign, that its partners are on or would like to be on."""
        leaning = 0.0
        for partner in self._partners[name][:_MOST_PARTNERS]:
            if partner in self._homes:
                leaning += self._sides.get(self._homes[partner], 0)
            elif depth:
                leaning -= 0.5 * self._leaning(partner, depth - 1)
        return leaning

    def best(self, name: Hashable, registers: Iterable[int]) -> list[int]:
        """The registers, by how well they suit it. Equals keep their order."""
        leaning = self._leaning(name)
        return sorted(registers, key=lambda number: self._sides.get((Space.REGISTER, number), 0) * leaning)

    def settle(self, name: Hashable, spent_inputs: Sequence[int]) -> None:
        """A new register is likely to get a spent input's room. Others follow the first value that cares."""
        home = self._homes[name]
        if spent_inputs and home not in self._used:
            self._sides[home] = self._sides[Space.INPUT, spent_inputs[0]]
        elif leaning := self._leaning(name):
            self._sides.setdefault(home, -1 if leaning > 0 else 1)
        self._used.add(home)
