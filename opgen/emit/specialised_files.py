"""What fills the templates under kernel/: the specialised kernels, and the host code that picks one."""

from typing import Any

from opgen.emit.device_text import DeviceText
from opgen.emit.elementwise_tiling import elementwise_tiling
from opgen.emit.rows_tiling import kernel_tiling, stage_tiling
from opgen.emit.staged_files import preparer_numbers
from opgen.emit.styles import device_pass, style_alias
from opgen.ir.expressions import Scalar, Struct, Var
from opgen.schedule.entries import Case, Specialised, plan_member
from opgen.schedule.model import StagedKernel
from opgen.schedule.rows import INDEX_ADDRESS, RowsKernel
from opgen.schedule.rows_memory import ROW_GROUPS, ROW_TILING


def _launch_holes(code: Specialised) -> dict[str, Any]:
    """The addresses that Launch declares, and those that it passes for each key."""
    declared: dict[str, str] = {}

    def address(case: Case, name: str) -> str:
        if name == INDEX_ADDRESS.name:
            own, value = "indices", "plan.indices"
        elif isinstance(case.builder, RowsKernel):  # its place differs from stage to stage
            at = next(at for operand, at in case.builder.tensors.items() if operand.address.name == name)
            own, value = f"tensor{at}", f"tensors[{at}]"
        else:
            own, value = name, f"tensors[{list(code.names.addresses).index(name)}]"
        declared[own] = value
        return own

    passed = {case: [address(case, var.name) for var in case.addresses] for case in code.distinct_cases}
    return {"addresses": passed, "declared_addresses": declared}


def _elementwise_holes(code: Specialised) -> dict[str, Any]:
    host = elementwise_tiling(code)
    return {"tiling": host.lines, "has_scalars": host.works_on_lanes}


def _rows_holes(code: Specialised, kernel: StagedKernel) -> dict[str, Any]:
    numbers = preparer_numbers(kernel)
    stages = [[stage for stage in numbers if numbers[stage] == at] for at in range(1 + max(numbers.values()))]
    hosts = [stage_tiling(code, alike) for alike in stages]
    rows = [built for built in code.kernels if isinstance(built, RowsKernel)]
    return {
        "kernel_tilings": {built.name: kernel_tiling(code, built) for built in rows},
        "tilings": [host and host.lines for host in hosts],
        "tensor_count": 1 + max(at for built in rows for at in built.tensors.values()),
    }


def specialised_holes(code: Specialised, in_registry: bool = False) -> dict[str, Any]:
    kernel = code.kernel
    guard = "" if in_registry else device_pass(kernel.style, kernel.arch)
    text = DeviceText(kernel.arch, guard)
    plan = Struct(
        "Plan", (Var("key", Scalar.UINT32), Var("cores", Scalar.UINT32), *map(plan_member, code.structs))
    )
    entries = [code.registry_entry] if in_registry else [entry.function for entry in code.entries]
    return {
        "names": code.names,
        "kernel": kernel,
        "device_pass": guard,
        "alias": style_alias(kernel.style),
        "definitions": text.definitions(code.definitions),
        "entry_functions": text.definitions(entries),
        "headers": text.headers,
        "entries": code.entries,
        **_launch_holes(code),
        "member": plan_member,
        "structs": text.definitions(
            struct for struct in code.structs if struct not in (ROW_TILING, ROW_GROUPS)
        ),
        "looks_up": ROW_GROUPS in code.structs,
        "is_staged": isinstance(kernel, StagedKernel),
        "plan_members": text.definition(plan)[1:-1],
        "keys": [case.key for case in code.distinct_cases],
        **(_rows_holes(code, kernel) if isinstance(kernel, StagedKernel) else _elementwise_holes(code)),
    }
