"""On which side of UB a stage's planes lie, so that the two sources of an instruction share no bank group."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from opgen.ir.instructions import Kind
from opgen.ir.routine import Buffer, Routine, Space
from opgen.memory.order import is_rare

# A tensor has one place in its queue for all routines, and a register is a routine's own.
_Room = tuple[str, int]


@dataclass(frozen=True)
class HighSide:
    inputs: frozenset[int]
    outputs: frozenset[int]
    registers: tuple[frozenset[int], ...]  # by routine


def _room(routine: Routine, name: str, buffer: Buffer) -> _Room:
    """Where the buffer usually lies."""
    if buffer.space is Space.INPUT:
        return "input", routine.planes[buffer.number].argument
    for output in routine.outputs:
        if not output.is_reduced and buffer.number == output.registers[0]:
            return "output", output.result
    plane = routine.shared_planes[buffer.number]
    return (name, buffer.number) if plane is None else ("input", routine.planes[plane].argument)


def _meetings(routines: Sequence[Routine]) -> dict[_Room, Counter[_Room]]:
    """How often each room is read together with each other one."""
    met = defaultdict[_Room, Counter[_Room]](Counter)
    for at, routine in enumerate(routines):
        for step in (step for step in routine.steps if not step.is_reduced and not is_rare(step.guard)):
            rooms = [
                _room(routine, str(at), source)
                for source in step.sources
                if isinstance(source, Buffer)
                and source.space in (Space.INPUT, Space.REGISTER)
                and not routine.holds_reduced(source)
            ]
            if len(rooms) == len(set(rooms)) == 2:
                met[rooms[0]][rooms[1]] += 1
                met[rooms[1]][rooms[0]] += 1
    return met


def choose_sides(routines: Sequence[Routine]) -> HighSide:
    met = _meetings(routines)
    # Where nothing else decides, results lie opposite inputs, which suits a dav-3510 too.
    high = {
        ("output", output.result)
        for routine in routines
        for output in routine.outputs
        if not output.is_reduced
    }

    def gain(room: _Room) -> int:
        return sum(n if (other in high) == (room in high) else -n for other, n in met[room].items())

    while met and gain(room := max(met, key=gain)) > 0:
        high ^= {room}

    def numbers(kind: str) -> frozenset[int]:
        return frozenset(number for own, number in high if own == kind)

    def registers(at: int, routine: Routine) -> frozenset[int]:
        buffers = (Buffer(Space.REGISTER, n, Kind.FLOAT) for n in range(len(routine.shared_planes)))
        return frozenset(buffer.number for buffer in buffers if _room(routine, str(at), buffer) in high)

    return HighSide(
        numbers("input"), numbers("output"), tuple(registers(*each) for each in enumerate(routines))
    )
