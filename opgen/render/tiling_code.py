"""The body of a pointwise kernel's Tile function, which picks an instance and fills in its tiling data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from opgen.formula.graph import Node
from opgen.lowering.program import Loaded
from opgen.plan.banks import Banks
from opgen.plan.halves import step_in_halves, taking_halves
from opgen.plan.model import Kernel
from opgen.plan.schedule import Guard
from opgen.plan.steps import Output, Routine
from opgen.plan.workload import workload
from opgen.render import literals
from opgen.render.host_code import HostCode
from opgen.render.naming import OperatorNames
from opgen.render.styles import DeviceFunctions
from opgen.render.thread_code import WIDE_INDEX
from opgen.styles import SIMT

_PLACE_BITS = 64


@dataclass(frozen=True)
class Served:
    """An instance, with the kernel code that serves it."""

    conditions: tuple[tuple[Node, bool], ...]
    routine: Routine
    banks: Banks
    key: str
    code: DeviceFunctions


def braced(items: Iterable[object]) -> str:
    return "{" + ", ".join(map(str, items)) + "}"


def bits(places: Iterable[int]) -> str:
    return bin(sum(1 << place for place in places if place < _PLACE_BITS))


def shared_planes(routine: Routine) -> str:
    return braced("opgen::kOwnRoom" if plane is None else plane for plane in routine.shared_planes)


def _all_of(host: HostCode, guard: Guard) -> str:
    return " && ".join("!" * (not holds) + host.scalar(test) for test, holds in guard)


def _needs(routine: Routine, names: OperatorNames, banks: Banks) -> list[str]:
    def packing(operand: Loaded | Output) -> list[str]:
        return [f"opgen::Packing::{routine.packings[operand].value}"] if operand in routine.packings else []

    inputs = [
        braced([names.input_slot(load.argument), f"opgen::Form::{load.form.value}", *packing(load)])
        for load in routine.inputs
    ]
    outputs = [
        braced(
            [names.result_slot(o.result), f"opgen::Form::{o.form.value}", braced(o.registers), *packing(o)]
        )
        for o in routine.outputs
    ]
    rest = [f"/*masks=*/{routine.masks}"]
    if banks.far or routine.halves:
        rest += [f"/*far=*/{bits(banks.far)}", f"/*idle=*/{bits(banks.idle)}"]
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
        return bits(len(routine.planes) + register for register in registers)

    shares = workload(routine)
    always = shares.pop(())
    unused = frozenset(range(len(routine.shared_planes))) - always.registers
    host.add(
        f"opgen::Work work{{/*instructions=*/{always.instructions}, /*cycles=*/{always.cycles}, "
        f"/*unused=*/{places(unused)}}};"
    )
    for guard, work in shares.items():
        with host.when(_all_of(host, guard)):
            host.add(f"work.Add({work.instructions}, {work.cycles}, {places(work.registers & unused)});")


def _split(kernel: Kernel, key: str) -> list[str]:
    if kernel.style is not SIMT:
        return [
            f"plan.key = {key};",
            "plan.cores = opgen::Tile(plan.data.layout, problem, kNeeds, kOptions, work);",
        ]
    return [
        "const opgen::simt::Grid grid = opgen::simt::Tile(plan.data.layout, problem, kNeeds, kOptions);",
        f"plan.key = grid.isWide ? {key}{WIDE_INDEX} : {key};",
        "plan.cores = grid.cores;",
        "plan.dynamicUb = grid.ubBytes;",
    ]


def tiling_code(kernel: Kernel, instances: Sequence[Served], names: OperatorNames) -> list[str]:
    host = HostCode(kernel.operator)
    for served in instances:
        routine, code = served.routine, served.code
        in_halves = step_in_halves(kernel, routine)
        with host.when("" if served is instances[-1] else host.all_of(served.conditions)):
            host.add(*_needs(taking_halves(routine) if in_halves else routine, names, served.banks))
            for field, values in (("floats", code.floats), ("ints", code.ints)):
                for index, value in enumerate(values):
                    host.add(f"plan.data.{field}[{index}] = {host.scalar(value)};")
            if kernel.style is not SIMT:
                _add_work(host, routine)
            if in_halves and in_halves.guard:
                host.add(f"work.takesHalves = {_all_of(host, in_halves.guard)};")
            host.add(*_split(kernel, served.key), "return plan;")
    return host.lines
