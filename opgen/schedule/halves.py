"""Where float16 needs no casts: one instruction rounds just as it would after computing in float32."""

from dataclasses import replace

from opgen.dtypes import Dtype
from opgen.ir.instructions import Kind
from opgen.ir.program import Form
from opgen.ir.routine import Buffer, Packing, Routine, Space, Step
from opgen.memory.order import excludes, executed
from opgen.passes.specialise import EXACT_IN_HALVES
from opgen.schedule.model import Kernel
from opgen.styles import VECTOR


def step_in_halves(kernel: Kernel, routine: Routine) -> Step | None:
    """The instruction that takes the inputs to the result alone, when the host's conditions on it hold."""
    if kernel.style is not VECTOR or Dtype.FLOAT16 not in kernel.operator.spec.dtypes:
        return None
    if len(routine.outputs) > 1 or any(operand.form is not Form.FLOAT for operand in routine.operands):
        return None
    result = Buffer(Space.REGISTER, routine.outputs[0].registers[0], Kind.FLOAT)
    for step in routine.steps:
        if (
            step.op in EXACT_IN_HALVES
            and step.target == result
            and all(isinstance(source, Buffer) and source.space is Space.INPUT for source in step.sources)
            and all(condition.uniform for condition, _ in step.guard)
            and all(
                excludes(step.guard, guard)
                for other in routine.steps
                if other is not step
                for guard, _ in executed(other)
            )
        ):
            return step
    return None


def taking_halves(routine: Routine) -> Routine:
    return replace(routine, packings=dict.fromkeys(routine.operands, Packing.FIRST), halves=(Dtype.FLOAT16,))
