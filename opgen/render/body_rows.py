"""The kernel file around a custom body that takes whole rows."""

from opgen.plan.custom import CustomRoutine
from opgen.plan.model import Kernel
from opgen.render.custom_body import body_call, body_files
from opgen.render.host_code import HostCode
from opgen.render.naming import OperatorNames
from opgen.render.styles import style_holes
from opgen.render.templates import fill


def body_row_files(kernel: Kernel, package: str) -> dict[str, str]:
    """By bare name."""
    host, calls, own = HostCode(kernel.operator), {}, body_files(kernel)
    counts = {"float_count": 0, "int_count": 0}
    for instance in kernel.instances:
        routine = instance.routine
        assert isinstance(routine, CustomRoutine)
        in_floats = bool(routine.program.assumption.floats)
        calls[in_floats], floats, ints = body_call(routine)
        operands = [*(load.form for load in routine.inputs), *(output.form for output in routine.outputs)]
        forms = ", ".join(f"opgen::Form::{form.value}" for form in operands)
        with host.when("" if instance is kernel.instances[-1] else host.all_of(instance.conditions)):
            for field, values in (("float", floats), ("int", ints)):
                counts[f"{field}_count"] = max(counts[f"{field}_count"], len(values))
                for index, value in enumerate(values):
                    host.add(f"data.{field}s[{index}] = {host.scalar(value)};")
            host.add(f"return Tile<{str(in_floats).lower()}>(problem, {{{forms}}}, data);")
    holes = {
        **style_holes(kernel.style, kernel.arch),
        **counts,
        "headers": ["body_rows", *["saturation"] * kernel.arch.saturates_halves],
        "body_headers": list(own)[:2],
        "mixed": False,
        "names": OperatorNames(kernel.operator, package),
        "kernel": kernel,
        "calls": calls,
        "tiling": host.lines,
        "input_count": len(routine.inputs),
        "output_count": len(routine.outputs),
        "place_count": routine.place_count,
        "masks": routine.masks,
    }
    return {f"{kernel.operator.name}.asc": fill("custom/NAME_rows.asc.j2", holes), **own}
