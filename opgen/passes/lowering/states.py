"""The states of a stage's reductions and scans over several tiles, and the passes that make them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

from opgen.graphs import in_dependency_order
from opgen.ir.instructions import Kind, Op
from opgen.ir.program import Form, Loaded, Origin, Stored
from opgen.ir.values import Value, load
from opgen.mathlib.reductions import Merge, State
from opgen.mathlib.scans import Running


@dataclass(eq=False)
class Accumulation:
    partial: State
    merge: Merge
    first_word: int
    depth: int  # the longest chain of others that must end before it
    running: Running | None  # of a scan, whose state is that of the parts before a core's own

    def loaded(self, origin: Origin) -> State:
        return tuple(
            load(Loaded(word, _form(value), 0, True, origin), value.kind)
            for word, value in enumerate(self.partial, self.first_word)
        )

    def stores(self, values: State, starts: State | None = None) -> Iterator[Stored]:
        for at, value in enumerate(values):
            start = starts[at] if starts else None
            yield Stored(self.first_word + at, _form(value), (value,), is_reduced=True, carried_from=start)


def loads_in(values: Iterable[Value]) -> list[Loaded]:
    return [v.detail for v in in_dependency_order(values, lambda v: v.operands) if v.op is Op.LOAD]


def _form(value: Value) -> Form:
    return Form.FLOAT if value.kind is Kind.FLOAT else Form.INT32


def state_stores(accumulations: list[Accumulation], merged: bool) -> tuple[Stored, ...]:
    """Of one tile's states, or of those merged into the states so far."""

    def values(own: Accumulation) -> State:
        return own.merge(own.loaded(Origin.STATE), own.loaded(Origin.PARTIAL)) if merged else own.partial

    return tuple(store for own in accumulations for store in own.stores(values(own)))


@dataclass
class States:
    _found: dict[tuple[State, Merge, Running | None], Accumulation] = field(default_factory=dict)
    _owners: list[Accumulation] = field(default_factory=list)  # of each word

    def _accumulation(self, partial: State, merge: Merge, running: Running | None) -> Accumulation:
        if (key := (partial, merge, running)) not in self._found:
            depth = max((earlier.depth + 1 for earlier in self.read_by(partial)), default=0)
            self._found[key] = Accumulation(partial, merge, len(self._owners), depth, running)
            self._owners += [self._found[key]] * len(partial)
        return self._found[key]

    def accumulated(self, partial: State, merge: Merge) -> State:
        return self._accumulation(partial, merge, None).loaded(Origin.STATE)

    def carried(self, running: Running) -> State:
        return self._accumulation(running.totals or running.ends, running.merge, running).loaded(Origin.CARRY)

    def read_by(self, values: Iterable[Value]) -> list[Accumulation]:
        return [
            self._owners[source.argument] for source in loads_in(values) if source.origin is not Origin.TENSOR
        ]

    def passes_for(self, values: Iterable[Value]) -> list[list[Accumulation]]:
        """Scans have passes of their own, since they need one only where cores share a row."""

        def turn(own: Accumulation) -> tuple[int, bool]:
            return own.depth, own.running is not None

        wanted = set(in_dependency_order(self.read_by(values), lambda own: self.read_by(own.partial)))
        needed = sorted((own for own in self._found.values() if own in wanted), key=turn)
        return [list(group) for _, group in groupby(needed, turn)]

    def next_carries(self, values: Iterable[Value]) -> Iterator[Stored]:
        """What a tile that computes these values must leave for the next."""

        def scans_in(roots: Iterable[Value]) -> list[Accumulation]:
            return [own for own in self.read_by(roots) if own.running]

        for own in in_dependency_order(scans_in(values), lambda own: scans_in(own.partial)):
            assert own.running
            yield from own.stores(own.merge(own.loaded(Origin.CARRY), own.running.ends), own.running.identity)
