"""The code that a custom body's kernel includes: the struct that the body takes, and a copy of the body."""

from opgen.emit.own_code import copies
from opgen.emit.templates import fill
from opgen.schedule.custom import CustomRoutine, Member
from opgen.schedule.model import Kernel


def declared_type(member: Member) -> str:
    return (
        f"AscendC::LocalTensor<{member.lane.value}>"
        if isinstance(member.source, tuple)
        else member.lane.value
    )


def body_headers(kernel: Kernel) -> list[str]:
    """What the kernel includes: the struct, and the body."""
    stem = kernel.operator.name
    return [f"{stem}_operands.h", f"{stem}_body.h"] if kernel.operator.has_custom_body else []


def body_files(kernel: Kernel) -> dict[str, str]:
    """By bare name: those headers, and what the body includes. None without a custom body."""
    if not kernel.operator.has_custom_body:
        return {}
    routine, custom = kernel.instances[0].routine, kernel.operator.spec.custom
    assert isinstance(routine, CustomRoutine) and custom
    struct, body = body_headers(kernel)
    holes = {"members": routine.members, "declared_type": declared_type}
    files = copies(custom.files, kernel.operator.name, {custom.files[0].path: body})
    # The simulator compiles an operator's kernels together. At the end, it moves none of the user's lines.
    return files | {struct: fill("custom/NAME_operands.h.j2", holes), body: f"{files[body]}\n#pragma once\n"}
