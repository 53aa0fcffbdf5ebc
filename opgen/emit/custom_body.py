"""The code between the pipeline and a custom body: the struct that the body takes, and the call."""

from opgen.emit.own_code import copies
from opgen.emit.templates import fill
from opgen.ir.instructions import Kind
from opgen.ir.program import Form
from opgen.ir.values import Value
from opgen.schedule.custom import CustomRoutine, Lane, Member
from opgen.schedule.model import Kernel


def declared_type(member: Member) -> str:
    return (
        f"AscendC::LocalTensor<{member.lane.value}>" if isinstance(member.source, int) else member.lane.value
    )


def body_call(routine: CustomRoutine) -> tuple[list[str], list[Value], list[Value]]:
    """The statements, and what the host must put in the tiling data's `floats` and `ints`."""
    either = (Lane.FLOAT if routine.program.assumption.floats else Lane.INT).value
    floats: list[Value] = []
    ints: list[Value] = []

    def value(member: Member) -> str:
        if isinstance(member.source, int):
            return f"tile.Get<{either if member.lane is Lane.EITHER else member.lane.value}>({member.source})"
        if isinstance(member.source, str):
            return f"tile.{member.source}"
        field, values = ("floats", floats) if member.source.kind is Kind.FLOAT else ("ints", ints)
        values.append(member.source)
        return f"tiling.{field}[{len(values) - 1}]" + " != 0" * (member.lane is Lane.FLAG)

    lines = [
        f"::Compute(Operands<{either}>{{",
        *(f"    /*{member.name}=*/{value(member)}," for member in routine.members),
        "});",
    ]
    for output in (output for output in routine.outputs if output.form is Form.INT64):
        low, high = (f"tile.Get<int32_t>({len(routine.planes) + at})" for at in output.registers)
        lines.append(f"AscendC::ShiftRight({high}, {low}, 31, tile.Count());")
    return lines, floats, ints


def body_headers(kernel: Kernel) -> list[str]:
    """What the kernel includes: the struct, and the body."""
    stem = kernel.operator.name
    return [f"{stem}_operands.h", f"{stem}_body.h"] if kernel.operator.has_custom_body else []


def body_files(kernel: Kernel) -> dict[str, str]:
    """By bare name: those headers, and what the body includes. None without a custom body."""
    routine, custom = kernel.instances[0].routine, kernel.operator.spec.custom
    if not isinstance(routine, CustomRoutine) or not custom:
        return {}
    struct, body = body_headers(kernel)
    holes = {"members": routine.members, "declared_type": declared_type}
    return {
        struct: fill("custom/NAME_operands.h.j2", holes),
        **copies(custom.files, kernel.operator.name, {custom.files[0].path: body}),
    }
