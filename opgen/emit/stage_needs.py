"""A stage's instance as the host's tiler is told of it: the initialiser of a rows::Needs."""

from collections.abc import Iterable

from opgen.chips import Arch
from opgen.emit.literals import braced, place_set
from opgen.ir.program import Origin
from opgen.ir.routine import Routine
from opgen.memory.row_banks import choose_sides
from opgen.memory.row_work import AT_END, repeatable_planes, row_work
from opgen.passes.row_operands import strided_ops
from opgen.schedule.model import StageInstance


def _step(number: int) -> str:
    return "kAtEnd" if number == AT_END else str(number)


def _routine_needs(routine: Routine, far: Iterable[int], arch: Arch) -> str:
    work, repeatable = row_work(routine), repeatable_planes(routine, strided_ops(arch))
    inputs = []
    for at, plane in enumerate(routine.planes):
        if plane.plane:
            continue
        fields = [str(plane.argument), f"Form::{plane.form.value}"]
        if life := work.lifetimes.get(at):
            fields.append(braced(map(_step, (life.first, life.last, life.last_shared))))
            if at in repeatable:
                fields.append("/*mayRepeat=*/true")
        elif plane.origin is not Origin.TENSOR:
            fields += ["{}", "false", f"Origin::{plane.origin.value}"]
        inputs.append(braced(fields))
    outputs = [braced([o.result, f"Form::{o.form.value}", braced(o.registers)]) for o in routine.outputs]
    registers = ["kOwnRoom" if plane is None else plane for plane in routine.shared_planes]
    counts = (routine.masks, routine.narrow_registers, routine.narrow_masks)
    register_sets = map(place_set, (work.idle_across, work.only_for_squares, far))
    effort = f"{len(routine.steps)}, {braced([work.starts, work.cycles])}"
    return braced([braced(inputs), braced(outputs), braced(registers), *counts, effort, *register_sets])


def stage_needs(instance: StageInstance, arch: Arch) -> tuple[str, tuple[str, ...], str]:
    """Those of the whole routine, of the routines for passes, and the tensors on the second side."""
    routines = (instance.whole, *instance.in_passes)
    sides = choose_sides(routines)
    whole, *in_passes = (_routine_needs(*each, arch) for each in zip(routines, sides.registers, strict=True))
    return (
        whole,
        tuple(in_passes),
        f"/*farInputs=*/{place_set(sides.inputs)}, /*farOutputs=*/{place_set(sides.outputs)}",
    )
