"""The order of a program's instructions, and which of them a tile may skip."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from opgen.graphs import in_dependency_order
from opgen.ir.instructions import Kind, Op
from opgen.ir.routine import Buffer, Step
from opgen.ir.values import Guard, Value

_SAMPLING = (Op.PICK, Op.SCAN_END)


@dataclass(frozen=True)
class Scheduled:
    value: Value
    guard: Guard


def excludes(first: Guard, second: Guard) -> bool:
    return any((condition, not holds) in second for condition, holds in first)


def is_rare(guard: Guard) -> bool:
    return any(condition.op is Op.ANY and holds for condition, holds in guard)


def executed(step: Step) -> Iterator[tuple[Guard, tuple[Buffer, ...]]]:
    """Each instruction that the step may be, with its condition and the buffers that it reads."""
    if step.op is Op.TRAP:  # it is the scalar unit's
        return
    if step.op is not Op.CHOOSE:
        yield step.guard, tuple(source for source in step.sources if isinstance(source, Buffer))
        return
    condition, *sides = step.sources
    for side, holds in zip(sides, (True, False), strict=True):
        if isinstance(side, Buffer) and not isinstance(condition, Buffer) and side != step.target:
            yield (*step.guard, (condition, holds)), (side,)


def in_lanes(value: Value) -> Value:
    """The instruction that put a value's bits in UB."""
    return value.operands[0] if value.op is Op.BITCAST and not value.uniform else value


def _is_step(value: Value) -> bool:
    return not value.uniform and value.op is not Op.LOAD


class _Sources(dict[Value, list[Value]]):
    """The instructions whose buffers each value reads."""

    def __missing__(self, value: Value) -> list[Value]:
        self[value] = [in_lanes(operand) for operand in value.operands if not operand.uniform]
        return self[value]


def _room(value: Value) -> tuple[bool, bool]:
    """Values that agree in this can take each other's buffers."""
    return value.kind is Kind.MASK, value.is_reduced


def _depth_first(roots: list[Value], sources: _Sources) -> list[Value]:
    """The deeper operand goes first, which keeps fewer values waiting."""
    height: dict[Value, int] = {}
    for value in in_dependency_order(roots, sources.__getitem__):
        height[value] = 1 + max(map(height.__getitem__, sources[value]), default=0)

    def operands(value: Value) -> list[Value]:
        if value.op is Op.CHOOSE and sources[value][0].op is Op.ANY:
            # The test comes first, since the scalar unit waits for it. The rare work takes the most buffers,
            # so it comes before the usual result is held.
            test, mixed, *usual = sources[value]
            return [test, *(source for source in sources[mixed] if source not in usual), *usual, mixed]
        return sorted(sources[value], key=height.__getitem__, reverse=True)

    return in_dependency_order(roots, operands)


def _guards(order: list[Value], roots: list[tuple[Value, Guard]]) -> dict[Value, Guard]:
    """A value is needed under the conditions that all its readers share."""
    guards: dict[Value, Guard] = {}
    for root, guard in roots:
        guards[root] = guard if guards.get(root, guard) == guard else ()
    for value in reversed(order):
        for position, operand in enumerate(value.operands):
            if operand.uniform:
                continue
            needed = guards[value]
            if value.op is Op.CHOOSE and position > 0 and (value.operands[0], position == 1) not in needed:
                needed = (*needed, (value.operands[0], position == 1))
            source = in_lanes(operand)
            if guards.setdefault(source, needed) != needed:
                guards[source] = tuple(condition for condition in guards[source] if condition in needed)
    return guards


def schedule(results: Sequence[tuple[Value, Guard]]) -> list[Scheduled]:
    guarded = [(in_lanes(result), guard) for result, guard in results if not result.uniform]
    roots = [root for root, _ in guarded]
    sources = _Sources()
    order = _depth_first(roots, sources)
    guards = _guards(order, guarded)
    # What takes a few lanes of a tile comes first, so that the tile can then be worked on in place. So do the
    # reduced operands of its instructions, which then follow each other and can share a loop.
    early = [value for value in order if value.op in _SAMPLING]
    applied = {
        o for v in order if not v.is_reduced and v.op is not Op.BROADCAST for o in sources[v] if o.is_reduced
    }
    early += [value for value in order if value in applied]
    if early := [value for value in early if all(test.uniform for test, _ in guards[value])]:
        order = _depth_first([*early, *roots], sources)
    readers: dict[Value, list[Value]] = defaultdict(list)
    for value in order:
        for source in dict.fromkeys(sources[value]):
            readers[source].append(value)
    reads_left = Counter(roots)
    for source, values in readers.items():
        reads_left[source] += len(values)
    done = {value for value in order if not _is_step(value)}
    steps: list[Scheduled] = []

    def frees_a_buffer(value: Value, guard: Guard) -> bool:
        is_ready = value not in done and guards[value] == guard and done.issuperset(sources[value])
        if is_ready and not value.is_reduced and not applied.isdisjoint(sources[value]):
            is_ready = done.issuperset(early)
        return is_ready and any(reads_left[s] == 1 and _room(s) == _room(value) for s in sources[value])

    for first in order:
        # What needs no further buffer follows at once. It keeps the two words of an int64 in step.
        pending = [first]
        while pending:
            if (value := pending.pop()) in done:
                continue
            done.add(value)
            guard, affected = guards[value], [value]
            steps.append(Scheduled(value, guard))
            for source in dict.fromkeys(sources[value]):
                reads_left[source] -= 1
                if reads_left[source] == 1:
                    affected.append(source)
            pending += [
                reader for each in affected for reader in readers[each] if frees_a_buffer(reader, guard)
            ]
    return steps
