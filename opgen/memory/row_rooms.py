"""Tiles that share a room in a kernel of whole rows, beyond what suits every row kernel."""

from collections.abc import Collection
from dataclasses import replace

from opgen.ir.routine import Routine, Space
from opgen.memory.row_work import AT_END, uses_of


def with_rooms_of(routine: Routine, planes: Collection[int]) -> Routine:
    """Its registers take over the rooms of these inputs alone, which are those that fill a tile."""
    uses = uses_of(routine)
    rooms = [plane if plane in planes else None for plane in routine.shared_planes]
    for register, plane in enumerate(routine.shared_planes):
        if (
            plane is not None
            and plane not in planes
            and (own := set(uses[Space.REGISTER, register]) - {AT_END})
        ):
            spent = (
                at for at in planes if at not in rooms and max(uses[Space.INPUT, at], default=0) < min(own)
            )
            rooms[register] = next(spent, None)
    return replace(routine, shared_planes=tuple(rooms))


def later_tenants(routine: Routine) -> dict[int, int]:
    """For a result's register, a temporary that is first written once nothing reads the result any more.

    If the result has been converted into its queue by then, the two can have one room.
    """
    uses, found = uses_of(routine), dict[int, int]()
    if any(step.guard for step in routine.steps):
        return found
    results = [output.registers[0] for output in routine.outputs if not output.is_reduced]
    own_rooms = (at for at, plane in enumerate(routine.shared_planes) if plane is None)
    starts = {at: min(uses[Space.REGISTER, at], default=AT_END) for at in own_rooms if at not in results}
    for result in results:
        end = max(uses[Space.REGISTER, result])
        later = [at for at, start in starts.items() if start > end >= 0 and at not in found.values()]
        if later:
            found[result] = later[0]
    return found
