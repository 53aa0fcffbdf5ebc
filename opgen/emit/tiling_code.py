"""A general pointwise kernel's Tile function, which picks an instance and fills in its tiling data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from opgen.emit import literals
from opgen.emit.check_code import add_refusals, all_of
from opgen.emit.host_code import HostCode
from opgen.emit.literals import braced, place_set
from opgen.emit.styles import options
from opgen.emit.thread_code import WIDE_INDEX
from opgen.ir.graph import Node
from opgen.ir.program import Loaded
from opgen.ir.routine import Output, Routine
from opgen.memory.banks import Banks
from opgen.schedule.halves import step_in_halves, taking_halves
from opgen.schedule.model import Kernel
from opgen.schedule.names import OperatorNames
from opgen.schedule.scalars import ScalarArrays
from opgen.schedule.workload import workload
from opgen.styles import SIMT


@dataclass(frozen=True)
class Served:
    """An instance, with the kernel code that serves it."""

    conditions: tuple[tuple[Node, bool], ...]
    routine: Routine
    banks: Banks
    key: str
    scalars: ScalarArrays


def shared_planes(routine: Routine) -> str:
    return braced("opgen::kOwnRoom" if plane is None else plane for plane in routine.shared_planes)


def _needs(routine: Routine, names: OperatorNames, banks: Banks) -> list[str]:
    def packing(operand: Loaded | Output) -> list[str]:
        return [f"opgen::Packing::{routine.packings[operand].value}"] if operand in routine.packings else []

    inputs = [
        braced([f"{names.input(load.argument)}Slot", literals.form(load.form), *packing(load)])
        for load in routine.inputs
    ]
    outputs = [
        braced([f"{names.result(o.result)}Slot", literals.form(o.form), braced(o.registers), *packing(o)])
        for o in routine.outputs
    ]
    rest = [f"/*masks=*/{routine.masks}"]
    if banks.far or routine.halves:
        rest += [f"/*far=*/{place_set(banks.far)}", f"/*idle=*/{place_set(banks.idle)}"]
    if routine.halves:
        rest.append(f"/*halves=*/{braced(map(literals.dtype, routine.halves))}")
    return [
        "static const opgen::RoutineNeeds kNeeds{",
        f"    /*inputs=*/{braced(inputs)},",
        f"    /*outputs=*/{braced(outputs)},",
        f"    /*registers=*/{shared_planes(routine)},",
        f"    {', '.join(rest)}}};",
    ]


def _add_work(host: HostCode, routine: Routine) -> None:
    def places(registers: Iterable[int]) -> str:
        return place_set(len(routine.planes) + register for register in registers)

    shares = workload(routine)
    always = shares.pop(())
    unused = frozenset(range(len(routine.shared_planes))) - always.registers
    host.add(
        f"opgen::Work work{{/*instructions=*/{always.instructions}, /*cycles=*/{always.cycles}, "
        f"/*unused=*/{places(unused)}}};"
    )
    for guard, work in shares.items():
        with host.when(all_of(host, guard)):
            host.add(f"work.Add({work.instructions}, {work.cycles}, {places(work.registers & unused)});")


def _split(kernel: Kernel, key: str) -> list[str]:
    if kernel.style is not SIMT:
        return [
            f"plan.key = {key};",
            f"plan.cores = opgen::Tile(plan.data.layout, problem, kNeeds, {options(kernel)}, work);",
        ]
    return [
        f"const auto grid = opgen::simt::Tile(plan.data.layout, problem, kNeeds, {options(kernel)});",
        f"plan.key = grid.isWide ? {key}{WIDE_INDEX} : {key};",
        "plan.cores = grid.cores;",
        "plan.dynamicUb = grid.ubBytes;",
    ]


def tiling_code(kernel: Kernel, instances: Sequence[Served], names: OperatorNames) -> list[str]:
    host = HostCode(kernel.operator)
    for served in host.in_turn(instances):
        routine, in_halves = served.routine, step_in_halves(kernel, served.routine)
        add_refusals(host, routine.program)
        host.add(*_needs(taking_halves(routine) if in_halves else routine, names, served.banks))
        host.pass_scalars("plan.data", served.scalars)
        if kernel.style is not SIMT:
            _add_work(host, routine)
        if in_halves and in_halves.guard:
            host.add(f"work.takesHalves = {all_of(host, in_halves.guard)};")
        host.add(*_split(kernel, served.key), "return plan;")
    return host.lines
