"""What the kernel for dense tensors knows from its source, so that the host need not pass it."""

from collections.abc import Sequence
from dataclasses import dataclass

from opgen.emit import literals
from opgen.emit.literals import braced, place_set
from opgen.emit.naming import OperatorNames
from opgen.emit.tiling_code import Served, shared_planes
from opgen.ir.program import Form
from opgen.ir.routine import Routine
from opgen.schedule.model import Kernel
from opgen.styles import SIMT

# The kernel keeps sets of places in one word.
_MOST_PLACES = 64


@dataclass(frozen=True)
class DenseKernel:
    needs: dict[str, tuple[str, list[str]]]  # by tiling key: the counts and the members of a DenseNeeds
    operands: int
    scalars: dict[str, tuple[str, int]]  # by field: its type and length


def _has_single_planes(routine: Routine) -> bool:
    is_wide = any(operand.form is Form.INT64 for operand in routine.operands)
    return not is_wide and not routine.program.is_mixed and routine.place_count <= _MOST_PLACES


def _needs(kernel: Kernel, served: Served, names: OperatorNames) -> tuple[str, list[str]]:
    routine, inputs = served.routine, served.routine.inputs
    operands = [
        *((names.input_slot(load.argument), load.form, place) for place, load in enumerate(inputs)),
        *((names.result_slot(o.result), o.form, len(inputs) + o.registers[0]) for o in routine.outputs),
    ]
    counts = f"{len(inputs)}, {len(routine.outputs)}, {len(routine.shared_planes)}, {routine.masks}"
    return counts, [
        braced(braced([slot, literals.form(form), place]) for slot, form, place in operands),
        f"/*registers=*/{shared_planes(routine)}",
        f"/*far=*/{place_set(served.banks.far)}, /*idle=*/{place_set(served.banks.idle)}, "
        f"/*ubBudget=*/{kernel.arch.ub_budget}",
    ]


def dense_kernel(kernel: Kernel, instances: Sequence[Served], names: OperatorNames) -> DenseKernel | None:
    if kernel.style is SIMT:
        return None
    needs = [
        _needs(kernel, served, names) if _has_single_planes(served.routine) else None for served in instances
    ]
    by_key = {served.key: own for served, own in zip(instances, needs, strict=True) if own}
    # Instances with one key have one compute function, but may store its results differently.
    for served, own in zip(instances, needs, strict=True):
        if by_key.get(served.key, own) != own:
            del by_key[served.key]
    dense = [served for served in instances if served.key in by_key]
    if not dense:
        return None
    scalars = {
        "floats": ("float", max(len(served.code.floats) for served in dense)),
        "ints": ("int32_t", max(len(served.code.ints) for served in dense)),
    }
    return DenseKernel(
        by_key,
        max(len(served.routine.operands) for served in dense),
        {field: shape for field, shape in scalars.items() if shape[1]},
    )
