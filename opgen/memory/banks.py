"""On which side of UB each of a routine's planes should lie, so that instructions do not wait for a bank.

On dav-2201 the 16 bank groups repeat every 512 bytes, and an instruction reads 256 bytes of each source in a
cycle. So two sources must begin on different sides: one at a multiple of 512, and one 256 further. A result
on the other side from a source must also be in another 64 KiB, for which the host keeps the sides apart.
Source: asc-devkit, examples/01_simd_cpp_api/05_best_practices/04_memory_access/bank_conflict_ub.
"""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from opgen.ir.instructions import Op
from opgen.ir.routine import Buffer, Routine, Space
from opgen.memory.order import executed, is_rare


@dataclass(frozen=True)
class Banks:
    """Sets of places: the input planes, then the registers."""

    high: frozenset[int] = frozenset()  # on the high side
    idle: frozenset[int] = frozenset()  # in no instruction of a usual tile


class _Instruction(NamedTuple):
    target: int | None
    sources: frozenset[int]

    @property
    def rooms(self) -> frozenset[int]:
        return self.sources if self.target is None else self.sources | {self.target}


def _rooms(routine: Routine) -> list[int]:
    """For each place, the one whose room it usually has. A result has its own, in the queue."""
    planes = len(routine.planes)
    results = {register for output in routine.outputs for register in output.registers}
    return [
        *range(planes),
        *(
            planes + register if plane is None or register in results else plane
            for register, plane in enumerate(routine.shared_planes)
        ),
    ]


def _instructions(routine: Routine, rooms: list[int]) -> Counter[_Instruction]:
    """Each with the weight of a wait in it."""

    def room(buffer: object) -> int | None:
        if not isinstance(buffer, Buffer) or buffer.space not in (Space.INPUT, Space.REGISTER):
            return None
        return rooms[buffer.number + len(routine.planes) * (buffer.space is Space.REGISTER)]

    usual = [
        (step, guard, sources)
        for step in routine.steps
        for guard, sources in executed(step)
        if not is_rare(guard)
    ]
    # Of two branches, the longer is the likelier to be bound by its instructions.
    lengths = Counter(guard for _, guard, _ in usual)
    weights: Counter[_Instruction] = Counter()
    for step, guard, sources in usual:
        read = frozenset(at for at in map(room, sources) if at is not None)
        # Div takes two cycles anyway.
        weight = 0 if step.op is Op.DIV else lengths[guard] if guard else len(usual)
        weights[_Instruction(room(step.target), read)] += weight
    return weights


def _waits(instruction: _Instruction, high: frozenset[int], planes: int) -> bool:
    """Inputs share a queue, so one on the high side is in the same 64 KiB as all of the low side."""
    target, sources = instruction
    high_sources, low_sources = sources & high, sources - high
    if len(high_sources) > 1 or len(low_sources) > 1:
        return True
    if target is None:
        return False
    if target in high:
        return target < planes and bool(low_sources)
    return bool(high_sources) and min(high_sources) < planes


def place_in_banks(routine: Routine) -> Banks:
    rooms, planes = _rooms(routine), len(routine.planes)
    weights = _instructions(routine, rooms)
    touching: dict[int, list[_Instruction]] = defaultdict(list)
    for instruction in weights:
        for room in sorted(instruction.rooms):
            touching[room].append(instruction)

    def waits(instructions: Collection[_Instruction], high: frozenset[int]) -> int:
        return sum(weights[one] for one in instructions if _waits(one, high, planes))

    def improved(high: frozenset[int]) -> frozenset[int]:
        """Moves one room at a time, for as long as that helps."""
        before = None
        while before != high:
            before = high
            for room, instructions in touching.items():
                high = min(high, high ^ {room}, key=lambda choice: waits(instructions, choice))
        return high

    starts = [
        frozenset[int](),
        frozenset(list(touching)[1::2]),
        frozenset(r for r in touching if r >= planes),
    ]
    high = min(map(improved, starts), key=lambda high: (waits(weights, high), len(high)))
    return Banks(
        high=frozenset(place for place, room in enumerate(rooms) if room in high),
        idle=frozenset(place for place, room in enumerate(rooms) if room not in touching),
    )
