"""What fills the templates under op/: the kernel that takes a pointwise call in any layout and dtypes."""

from typing import Any

from opgen.emit.custom_body import body_headers
from opgen.emit.device_text import DeviceText
from opgen.emit.styles import general_holes
from opgen.emit.thread_code import WIDE_INDEX, ThreadFunctions
from opgen.emit.tiling_code import Served, tiling_code
from opgen.memory.banks import Banks, place_in_banks
from opgen.schedule.general import add_compute
from opgen.schedule.model import Instance, Kernel
from opgen.schedule.names import OperatorNames, pascal
from opgen.schedule.scopes import Definitions
from opgen.styles import SIMT, VECTOR


def pointwise_holes(kernel: Kernel, names: OperatorNames) -> dict[str, Any]:
    definitions, threads, text = Definitions(), ThreadFunctions(kernel), DeviceText(kernel.arch)
    calls: dict[str, tuple[str, str]] = {}  # by key: the functions before the copy out, and after it

    def served(instance: Instance) -> Served:
        routine, check = instance.routine, ""
        if kernel.style is SIMT:
            compute, scalars = threads.add_pointwise(names, routine, instance.name)
        else:
            compute, check, scalars = add_compute(kernel, names, routine, instance.name, definitions)
        key = f"k{pascal(names.part)}{compute.removeprefix('Compute')}"
        calls[key] = compute, check
        banks = place_in_banks(routine) if kernel.arch.has_bank_sides and kernel.style is VECTOR else Banks()
        return Served(instance.conditions, routine, banks, key, scalars)

    instances = list(map(served, kernel.instances))
    routines = [instance.routine for instance in instances]
    functions = threads.text or text.definitions(definitions.items)
    return {
        **general_holes(kernel, text, "pipeline"),
        "body_headers": body_headers(kernel),
        "keys": [
            key + width for key in calls for width in (("", WIDE_INDEX) if kernel.style is SIMT else ("",))
        ],
        "names": names,
        "functions": functions,
        "calls": calls,
        "tiling": tiling_code(kernel, instances, names),
        "input_count": max(1, *(len(routine.inputs) for routine in routines)),
        "output_count": max(len(routine.outputs) for routine in routines),
        "place_count": max(routine.place_count for routine in routines),
        "float_count": max(len(instance.scalars.floats) for instance in instances),
        "int_count": max(len(instance.scalars.ints) for instance in instances),
    }
