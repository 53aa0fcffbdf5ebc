"""The kernel file around a custom body that takes whole rows."""

from opgen.emit import literals
from opgen.emit.custom_body import body_headers
from opgen.emit.device_text import DeviceText
from opgen.emit.host_code import HostCode
from opgen.emit.styles import general_holes
from opgen.emit.templates import fill
from opgen.schedule.general import add_compute
from opgen.schedule.model import Kernel
from opgen.schedule.names import OperatorNames
from opgen.schedule.scopes import Definitions


def body_row_files(kernel: Kernel, package: str) -> dict[str, str]:
    """By bare name."""
    host, names, definitions = (
        HostCode(kernel.operator),
        OperatorNames(kernel.operator, package),
        Definitions(),
    )
    calls, float_count, int_count = {}, 0, 0
    for instance in host.in_turn(kernel.instances):
        routine = instance.routine
        in_floats = bool(routine.program.assumption.floats)
        calls[in_floats], _, scalars = add_compute(kernel, names, routine, instance.name, definitions)
        float_count, int_count = max(float_count, len(scalars.floats)), max(int_count, len(scalars.ints))
        host.pass_scalars("data", scalars)
        forms = literals.braced(literals.form(operand.form) for operand in routine.operands)
        host.add(f"return Tile<{str(in_floats).lower()}>(problem, {forms}, data);")
    text = DeviceText(kernel.arch)
    holes = {
        "functions": text.definitions(definitions.items),
        **general_holes(kernel, text, "body_rows"),
        "float_count": float_count,
        "int_count": int_count,
        "body_headers": body_headers(kernel),
        "names": names,
        "calls": calls,
        "tiling": host.lines,
        "input_count": len(routine.inputs),
        "output_count": len(routine.outputs),
        "place_count": routine.place_count,
        "masks": routine.masks,
    }
    return {f"{kernel.operator.name}.asc": fill("custom/NAME_rows.asc.j2", holes)}
