"""Finding a formula that is the same everywhere but where two indices are equal, as eye's is.

In the simt style, each core then fills its part of the result by copies, and its threads visit only that
part's diagonal. No core waits for another.
"""

from dataclasses import dataclass

from opgen.graphs import in_dependency_order
from opgen.ir.instructions import Kind, Op
from opgen.ir.routine import Routine
from opgen.ir.values import Value, constant
from opgen.passes.if_conversion import rewritten


@dataclass(frozen=True)
class Diagonal:
    indices: tuple[int, ...]  # the two, by their place among the routine's inputs
    elsewhere: tuple[Value, ...]  # the result's planes off the diagonal, which the host knows


def find_diagonal(routine: Routine) -> Diagonal | None:
    planes, iotas = routine.program.planes, routine.program.assumption.iotas
    if len(routine.outputs) > 1 or any(load.argument not in iotas for load in routine.inputs):
        return None
    if routine.program.assumption.has_int64_iota:  # indices that differ may then agree in their low words
        return None
    if routine.program.kernel_checks:  # these need every element
        return None
    for test in in_dependency_order(planes, lambda value: value.operands):
        if test.op is not Op.EQUAL or any(o.op is not Op.LOAD or o.detail.plane for o in test.operands):
            continue
        new = rewritten(planes, {test: constant(False, Kind.MASK)}.get)
        if all(new[plane].uniform for plane in planes):
            indices = tuple(routine.inputs.index(operand.detail) for operand in test.operands)
            return Diagonal(indices, tuple(new[plane] for plane in planes))
    return None
