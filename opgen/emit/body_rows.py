"""The kernel file around a custom body that takes whole rows."""

from opgen.emit import literals
from opgen.emit.custom_body import body_call, body_files, body_headers
from opgen.emit.host_code import HostCode
from opgen.emit.naming import OperatorNames
from opgen.emit.styles import style_holes
from opgen.emit.templates import fill
from opgen.schedule.custom import CustomRoutine
from opgen.schedule.model import Kernel


def body_row_files(kernel: Kernel, package: str) -> dict[str, str]:
    """By bare name."""
    host, calls = HostCode(kernel.operator), {}
    float_count = int_count = 0
    for instance in host.in_turn(kernel.instances):
        routine = instance.routine
        assert isinstance(routine, CustomRoutine)
        in_floats = bool(routine.program.assumption.floats)
        calls[in_floats], floats, ints = body_call(routine)
        float_count, int_count = max(float_count, len(floats)), max(int_count, len(ints))
        host.pass_scalars("data", floats, ints)
        forms = literals.braced(literals.form(operand.form) for operand in routine.operands)
        host.add(f"return Tile<{str(in_floats).lower()}>(problem, {forms}, data);")
    holes = {
        **style_holes(kernel.style, kernel.arch),
        "float_count": float_count,
        "int_count": int_count,
        "headers": ["body_rows", *["saturation"] * kernel.arch.saturates_halves],
        "body_headers": body_headers(kernel),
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
    return {f"{kernel.operator.name}.asc": fill("custom/NAME_rows.asc.j2", holes), **body_files(kernel)}
