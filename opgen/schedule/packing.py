"""Which operands a register loop converts itself, so that they need no pass of their own over UB.

The loop is a template over the dtypes of two groups of operands. At a call, the host picks the instance.
"""

from dataclasses import replace
from typing import TypeVar

from opgen.dtypes import Dtype
from opgen.ir.operator import Branch, Operator
from opgen.ir.program import Form, Loaded
from opgen.ir.routine import Output, Packing, Routine

AnyRoutine = TypeVar("AnyRoutine", bound=Routine)


def with_packing(routine: AnyRoutine, operator: Operator, branch: Branch) -> AnyRoutine:
    spec = operator.spec
    halves = tuple(dtype for dtype in (Dtype.FLOAT16, Dtype.BFLOAT16) if dtype in spec.dtypes)
    packings: dict[Loaded | Output, Packing] = {}
    if halves and routine.program.assumption.floats:
        for load in routine.inputs:
            own = spec.arg_dtypes.get(operator.arguments[load.argument].name, halves)
            if load.form is Form.FLOAT and set(own).issuperset(halves):
                packings[load] = Packing.OTHERS if packings else Packing.FIRST
        for output in routine.outputs:
            if output.form is Form.FLOAT and branch.results[output.result].dtype.possible.issuperset(halves):
                packings[output] = Packing.FIRST
    halves = halves if packings else ()
    packings |= {output: Packing.TRUTH for output in routine.outputs if output.form is Form.TRUTH}
    return replace(routine, packings=packings, halves=halves)
