"""Host files with no shared checking, for an operator of one tensor whose dtype alone picks the kernel."""

from typing import NamedTuple

from opgen.emit.elementwise_tiling import instance_literal
from opgen.emit.plan_code import work_literal
from opgen.emit.templates import fill
from opgen.export.cann_dtypes import graph_name
from opgen.export.interface import Interface
from opgen.schedule.elementwise import ElementwiseKernel
from opgen.schedule.entries import SpecialisedFile
from opgen.schedule.names import Namer
from opgen.schedule.workload import workload


class _Call(NamedTuple):
    input: str
    output: str
    work: str
    instance: str


def _is_unary(interface: Interface) -> bool:
    operator = interface.operator
    branch, *others = operator.branches
    has_one_way = not (others or interface.on_aicpu or branch.checks or branch.slots or operator.spec.shapes)
    is_alone = len(operator.arguments) == len(interface.inputs) == len(interface.outputs) == 1
    return has_one_way and is_alone and not (operator.arguments[0].alias or operator.arguments[0].optional)


def _is_plain(built: ElementwiseKernel) -> bool:
    """Whether the host has nothing to work out for it."""
    routine = built.special.routine
    is_steady = list(workload(routine)) == [()]
    return (
        is_steady and len(routine.inputs) == 1 and not (built.scalars.fields or routine.program.host_checks)
    )


def unary_host_files(interface: Interface, code: SpecialisedFile) -> dict[str, str]:
    """Empty if the operator needs more."""
    kernels = [built for built in code.kernels if isinstance(built, ElementwiseKernel) and _is_plain(built)]
    served = [(typing, built) for built in kernels for typing in built.special.typings]
    rows = [(*row.inputs, *row.outputs) for row in interface.combinations(interface.dtypes)]
    is_covered = (
        len(kernels) == len(code.kernels) and len(served) == len(rows) and set(rows) == {*dict(served)}
    )
    if not (_is_unary(interface) and is_covered):
        return {}
    calls = []
    for typing, built in served:
        work = workload(built.special.routine)[()]
        spelt = work_literal(work.instructions, work.cycles)
        calls.append(
            _Call(graph_name(typing[0]), graph_name(typing[1]), spelt, instance_literal(code, built, typing))
        )
    listed, namer = ", ".join(row[0].value for row in rows), Namer()
    holes = {
        "op": interface,
        "names": interface.names,
        "kernel": code.kernel,
        "calls": calls,
        "works": {work: namer.new("kWork") for work in dict.fromkeys(call.work for call in calls)},
        "refusal": f"the dtype of the input is not supported; supported: {listed}",
    }
    return {
        f"op_host/{interface.stem}_{part}.cpp": fill(f"export/unary/NAME_{part}.cpp.j2", holes)
        for part in ("infershape", "tiling")
    }
