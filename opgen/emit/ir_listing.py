"""An operator in each IR in turn, for `opgen explain --ir`."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from opgen.dtypes import Dtype
from opgen.ir.host_text import slot_text
from opgen.ir.kernel import Function, KernelClass
from opgen.ir.loops import Loop
from opgen.ir.operator import Operator
from opgen.ir.printing import indented
from opgen.ir.printing.code import loop_text, program_text, routine_text
from opgen.ir.printing.graph import conditions_text, graph_text, stage_text
from opgen.ir.printing.kernel import definition_text
from opgen.ir.routine import Routine
from opgen.memory.loops import LoopRoutine
from opgen.memory.row_loops import RowLoopRoutine
from opgen.passes.fusion.sources import stage_sources
from opgen.schedule.entries import GeneralFile, SpecialisedFile
from opgen.schedule.model import Kernel, StagedKernel, Typing
from opgen.schedule.names import OperatorNames


class Section(NamedTuple):
    ir: str
    title: str
    lines: list[str]


def _graphs(kernel: Kernel) -> Iterator[Section]:
    operator = kernel.operator
    for branch in operator.branches:
        conditions = conditions_text(operator, branch.conditions)
        yield Section("graph", conditions and f"if {conditions}", graph_text(operator, branch))
        best = kernel.schedules.get(branch, ())[:1] if isinstance(kernel, StagedKernel) else ()
        for at, stage in enumerate(best[0].stages if best else (), 1):
            lines = stage_text(operator, stage, stage_sources(stage, branch, operator.slots))
            yield Section("fused group", f"launch {at}", lines)


def _code(operator: Operator, title: str, routine: Routine) -> Iterator[Section]:
    tensor: Callable[[int], str] = "tensor{}".format if operator.is_staged else partial(slot_text, operator)
    if routine.program.stores:  # a custom body has none
        yield Section("program", title, program_text(operator, routine.program, tensor))
    if isinstance(routine, LoopRoutine):
        loops = (each for path in (*routine.paths, *filter(None, [routine.redo])) for each in path.stages)
        lines = [line for loop in loops if isinstance(loop, Loop) for line in loop_text(operator, loop)]
        yield Section("routine", title, lines)
    elif isinstance(routine, RowLoopRoutine):
        loops_text = (
            [f"over {own.span.value}:", *indented(loop_text(operator, own.loop))] for own in routine.loops
        )
        yield Section("routine", title, [line for lines in loops_text for line in lines])
    elif routine.steps:
        yield Section("routine", title, routine_text(operator, routine, tensor))


def _kernels(definitions: Collection[object]) -> Iterator[Section]:
    for definition in definitions:
        if isinstance(definition, Function | KernelClass):
            yield Section("kernel", definition.name, definition_text(definition))


def _general(kernel: Kernel) -> Iterator[Section]:
    for instance in kernel.instances:
        yield from _code(kernel.operator, instance.name, instance.routine)
    for instances in kernel.stages.values() if isinstance(kernel, StagedKernel) else ():
        for each in instances:
            if each.before_sort:
                yield from _code(kernel.operator, f"{each.name}, before the sort", each.before_sort)
            yield from _code(kernel.operator, each.name, each.whole)
    yield from _kernels(GeneralFile(kernel, OperatorNames(kernel.operator)).definitions)


def ir_sections(kernel: Kernel, dtypes: Collection[Dtype] = ()) -> list[Section]:
    """Of the specialised kernels that take any of the dtypes. Failing those, of the general one."""

    def kept(typings: tuple[Typing, ...]) -> tuple[Typing, ...]:
        return tuple(typing for typing in typings if not dtypes or typing[0] in dtypes)

    if isinstance(kernel, StagedKernel):
        rows = tuple(
            replace(s, typings=kept(s.typings)) for s in kernel.row_specialisations if kept(s.typings)
        )
        kernel, routines = replace(kernel, row_specialisations=rows), {s.name: s.routine for s in rows}
    else:
        flat = tuple(replace(s, typings=kept(s.typings)) for s in kernel.specialisations if kept(s.typings))
        kernel, routines = replace(kernel, specialisations=flat), {s.name: s.routine for s in flat}
    if not routines:
        return [*_graphs(kernel), *_general(kernel)]
    code = (
        section for name, routine in routines.items() for section in _code(kernel.operator, name, routine)
    )
    return [
        *_graphs(kernel),
        *code,
        *_kernels(SpecialisedFile(kernel, OperatorNames(kernel.operator)).definitions),
    ]
