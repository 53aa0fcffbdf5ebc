"""Steps that work in place: a product and a sum as one instruction, and branches that need no copy."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import replace
from typing import TypeVar

from opgen.ir.instructions import Kind, Op
from opgen.ir.values import Guard, Value
from opgen.memory.order import excludes
from opgen.memory.virtual_steps import Virtual, VirtualRoutine, VirtualStep

_Operand = TypeVar("_Operand", Virtual, Virtual | Value)
_Access = tuple[int, Guard]


def _is_plain(step: VirtualStep) -> bool:
    holds_reduced = step.target.is_reduced
    return step.target.kind is Kind.FLOAT and all(
        source.is_reduced == holds_reduced for source in step.buffers_read
    )


def _compound(
    total: VirtualStep, product: VirtualStep, spent: set[Hashable], is_next: bool
) -> VirtualStep | None:
    """Both steps as one, which overwrites its first source. That must be among the spent."""
    assert isinstance(product.target, Virtual)
    position = [getattr(source, "name", None) for source in total.sources].index(product.target.name)
    addend, (first, second) = total.sources[1 - position], product.sources
    if not isinstance(addend, Virtual) or not isinstance(first, Virtual):
        return None
    if isinstance(second, Value):
        if addend.name not in spent or (total.op is Op.SUB and position == 0):
            return None
        return replace(total, op=Op.AXPY, sources=(addend, first, -second if total.op is Op.SUB else second))
    # Three different buffers take two cycles to read, and all of them would have to wait for the sum.
    if total.op is Op.SUB or (len({first.name, second.name, addend.name}) == 3 and not is_next):
        return None
    for overwritten, factor in ((first, second), (second, first)):
        if overwritten.name in spent:
            return replace(total, op=Op.FUSED_MUL_ADD, sources=(overwritten, factor, addend))
    return None


def _final_name(name: Hashable, names: dict[Hashable, Hashable]) -> Hashable:
    while name in names:
        name = names[name]
    return name


def _renamed(routine: VirtualRoutine, names: dict[Hashable, Hashable]) -> VirtualRoutine:
    if not names:
        return routine
    final_names = {name: _final_name(name, names) for name in names}

    def renamed(operand: _Operand) -> _Operand:
        if isinstance(operand, Virtual) and operand.name in final_names:
            return operand._replace(name=final_names[operand.name])
        return operand

    steps = [
        replace(step, target=renamed(step.target), sources=tuple(map(renamed, step.sources)))
        for step in routine.steps
    ]
    return VirtualRoutine(steps, list(map(renamed, routine.finals)))


def with_compounds(routine: VirtualRoutine, keeps_inputs_apart: bool = False) -> VirtualRoutine:
    """dav-3510 leaves the product unrounded. The vendor says that dav-2201 gains no precision."""
    steps: list[VirtualStep | None] = list(routine.steps)
    reads = Counter(source.name for step in routine.steps for source in step.buffers_read)
    reads.update(final.name for final in routine.finals)
    last_reads = routine.last_reads()
    products: dict[Hashable, int] = {}
    names: dict[Hashable, Hashable] = {}
    overwritten: set[Hashable] = set()
    for now, step in enumerate(routine.steps):
        if not isinstance(step.target, Virtual) or not _is_plain(step):
            continue
        if step.op is Op.MUL and reads[step.target.name] == 1:
            products[step.target.name] = now
        if step.op not in (Op.ADD, Op.SUB):
            continue
        for at in sorted((products[s.name] for s in step.buffers_read if s.name in products), reverse=True):
            product = routine.steps[at]
            operands = [*step.buffers_read, *product.buffers_read]
            if product.guard != step.guard or not overwritten.isdisjoint(s.name for s in operands):
                continue
            # In a row kernel an input may be one row for many, and a compound takes whole planes only.
            if keeps_inputs_apart and any(s.is_input and not s.is_reduced for s in operands):
                continue
            spent = {s.name for s in operands if last_reads[s.name] <= now and not s.is_input}
            if compound := _compound(step, product, spent, at == now - 1):
                steps[at], steps[now] = None, compound
                names[step.target.name] = compound.buffers_read[0].name
                overwritten.add(compound.buffers_read[0].name)
                break
    return _renamed(VirtualRoutine([step for step in steps if step], routine.finals), names)


def _accesses(routine: VirtualRoutine) -> dict[Hashable, list[_Access]]:
    """When each buffer is written or read, and under which conditions."""
    found: dict[Hashable, list[_Access]] = defaultdict(list)
    for now, step in enumerate(routine.steps):
        condition = step.sources[0] if step.op is Op.CHOOSE else None
        for position, buffer in enumerate((step.target, *step.sources)):
            if isinstance(buffer, Virtual):
                side = ((condition, position == 2),) if position > 1 and isinstance(condition, Value) else ()
                found[buffer.name].append((now, step.guard + side))
    for final in routine.finals:
        found[final.name].append((len(routine.steps), ()))
    return found


def _can_share(choice: VirtualStep, now: int, first: list[_Access], second: list[_Access]) -> bool:
    """Whether the side of a CHOOSE that is begun second may overwrite the other, and the result both."""
    if not all(excludes(choice.guard, guard) for time, guard in first + second if time > now):
        return False
    if first is second:
        return True
    taken = next(guard for time, guard in second if time == now)
    return all(taken[-1] in guard for _, guard in second) and all(
        excludes(taken, guard) for time, guard in first if time > second[0][0]
    )


def without_copies(routine: VirtualRoutine) -> VirtualRoutine:
    """Where both sides of a CHOOSE can be computed in one buffer, it has nothing to do."""
    if not any(step.op is Op.CHOOSE for step in routine.steps):
        return routine
    accesses = _accesses(routine)
    names: dict[Hashable, Hashable] = {}
    steps = []
    for now, step in enumerate(routine.steps):
        if step.op is Op.CHOOSE and not any(side.is_input for side in step.buffers_read):
            assert isinstance(step.target, Virtual)
            sides = (_final_name(side.name, names) for side in step.buffers_read)
            first, second = sorted(sides, key=lambda name: accesses[name][0][0])
            if _can_share(step, now, accesses[first], accesses[second]):
                for name in {second, step.target.name} - {first}:
                    names[name] = first
                    joined = accesses[first] + accesses[name]
                    accesses[first] = sorted(joined, key=lambda access: access[0])
                continue
        steps.append(step)
    return _renamed(VirtualRoutine(steps, routine.finals), names)
