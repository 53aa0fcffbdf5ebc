"""The body of a pointwise kernel's Tile function, which picks an instance and fills in its tiling data."""

from collections.abc import Iterable, Sequence

from opgen.lowering.program import Loaded
from opgen.plan.banks import Banks, place_in_banks
from opgen.plan.model import Kernel
from opgen.plan.steps import Output, Routine
from opgen.plan.workload import workload
from opgen.render import literals
from opgen.render.host_code import HostCode
from opgen.render.naming import OperatorNames
from opgen.render.styles import DeviceFunctions
from opgen.render.thread_code import WIDE_INDEX
from opgen.styles import SIMT, VECTOR

_PLACE_BITS = 64


def _braced(items: Iterable[object]) -> str:
    return "{" + ", ".join(map(str, items)) + "}"


def _bits(places: Iterable[int]) -> str:
    return bin(sum(1 << place for place in places if place < _PLACE_BITS))


def _needs(routine: Routine, names: OperatorNames, banks: Banks) -> list[str]:
    def packing(operand: Loaded | Output) -> list[str]:
        return [f"opgen::Packing::{routine.packings[operand].value}"] if operand in routine.packings else []

    inputs = [
        _braced([names.input_slot(load.argument), f"opgen::Form::{load.form.value}", *packing(load)])
        for load in routine.inputs
    ]
    outputs = [
        _braced(
            [names.result_slot(o.result), f"opgen::Form::{o.form.value}", _braced(o.registers), *packing(o)]
        )
        for o in routine.outputs
    ]
    registers = ["opgen::kOwnRoom" if plane is None else str(plane) for plane in routine.shared_planes]
    rest = [f"/*masks=*/{routine.masks}"]
    if banks.far or routine.halves:
        rest += [f"/*far=*/{_bits(banks.far)}", f"/*idle=*/{_bits(banks.idle)}"]
    if routine.halves:
        rest.append(f"/*halves=*/{_braced(map(literals.dtype, routine.halves))}")
    return [
        "static const opgen::RoutineNeeds kNeeds{",
        f"    /*inputs=*/{_braced(inputs)},",
        f"    /*outputs=*/{_braced(outputs)},",
        f"    /*registers=*/{_braced(registers)},",
        f"    {', '.join(rest)}}};",
    ]


def _add_work(host: HostCode, routine: Routine) -> None:
    def places(registers: Iterable[int]) -> str:
        return _bits(len(routine.planes) + register for register in registers)

    shares = workload(routine)
    always = shares.pop(())
    unused = frozenset(range(len(routine.shared_planes))) - always.registers
    host.add(
        f"opgen::Work work{{/*instructions=*/{always.instructions}, /*cycles=*/{always.cycles}, "
        f"/*unused=*/{places(unused)}}};"
    )
    for guard, work in shares.items():
        with host.when(" && ".join("!" * (not holds) + host.scalar(test) for test, holds in guard)):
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


def tiling_code(
    kernel: Kernel, functions: Sequence[tuple[str, DeviceFunctions]], names: OperatorNames
) -> list[str]:
    """`functions` has each instance's tiling key and code."""
    host = HostCode(kernel.operator)
    for instance, (key, code) in zip(kernel.instances, functions, strict=True):
        routine = instance.routine
        places_planes = kernel.arch.has_bank_sides and kernel.style is VECTOR
        with host.when("" if instance is kernel.instances[-1] else host.all_of(instance.conditions)):
            host.add(*_needs(routine, names, place_in_banks(routine) if places_planes else Banks()))
            for field, values in (("floats", code.floats), ("ints", code.ints)):
                for index, value in enumerate(values):
                    host.add(f"plan.data.{field}[{index}] = {host.scalar(value)};")
            if kernel.style is not SIMT:
                _add_work(host, routine)
            host.add(*_split(kernel, key), "return plan;")
    return host.lines
