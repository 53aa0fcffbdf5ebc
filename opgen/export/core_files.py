"""An AI Core operator's definition, and the registry's wrapping of the torch layout's kernel and tiling."""

from opgen.chips import CHIP_FAMILIES, Arch
from opgen.emit.file_holes import host_holes
from opgen.emit.templates import fill
from opgen.export.host_files import default_literal, dtype_columns
from opgen.export.interface import Interface
from opgen.export.kernel_headers import kernel_headers, key_header
from opgen.export.steps import has_steps, step_files
from opgen.export.unary_host import unary_host_files
from opgen.schedule.entries import KernelFiles
from opgen.schedule.model import Kernel
from opgen.schedule.planner import plan_kernel
from opgen.spec.schema import ArgumentType
from opgen.styles import SIMT, Style


def definition_file(interface: Interface, arch: Arch) -> dict[str, str]:
    holes = {
        "op": interface,
        "default": default_literal,
        "families": [family.name for family in CHIP_FAMILIES if family.arch is arch],
        **dtype_columns(interface, interface.combinations(interface.core_dtypes)),
    }
    return {f"op_host/{interface.stem}_def.cpp": fill("export/NAME_def.cpp.j2", holes)}


def _needs_general_kernel(interface: Interface, kernel: Kernel) -> bool:
    """The registry's tensors are contiguous, so one alone has no use for it, and neither has its gradient."""
    arguments = interface.operator.arguments
    has_open_dtypes = any(
        argument.type in (ArgumentType.SCALAR, ArgumentType.DTYPE) for argument in arguments
    )
    typings = [
        each for special in kernel.specialisations if special.routine.inputs for each in special.typings
    ]
    if interface.is_gradient:
        rows = interface.combinations(interface.dtypes)
        has_open_dtypes |= len(interface.inputs) > 2 or any(len({*row.inputs}) > 1 for row in rows)
    is_alone = sum(argument.is_tensor for argument in arguments) == 1 and not kernel.operator.spec.arg_dtypes
    return (
        has_open_dtypes or not is_alone or not {each[0] for each in typings}.issuperset(interface.core_dtypes)
    )


def _pointwise_files(interface: Interface, kernel: Kernel) -> dict[str, str]:
    """The registry has one struct of tiling data, so the first file's plan holds the other's."""
    code = KernelFiles.of(kernel, interface.names, with_general=_needs_general_kernel(interface, kernel))
    others = code.all[1:]
    enclosing = {
        "registry_headers": [f"{each.names.stem}_tiling_data.h" for each in others],
        "registry_members": [f"{each.names.part}::Plan generalPlan" for each in others],
    }
    holes = host_holes(code) | {"op": interface, "is_simt": kernel.style is SIMT}
    files = kernel_headers(interface, code, enclosing) | key_header(interface, code.keys)
    files[f"op_host/{interface.stem}_tiling.cpp"] = fill("export/NAME_tiling.cpp.j2", holes)
    files[f"op_kernel/{interface.stem}.cpp"] = fill("export/NAME.cpp.j2", holes)
    is_plain = not (code.general or interface.is_gradient)
    return files | (unary_host_files(interface, code.specialised) if code.specialised and is_plain else {})


def core_files(interface: Interface, arch: Arch, style: Style) -> dict[str, str]:
    kernel = plan_kernel(interface.kernel_operator, arch, style)
    has_those = has_steps(interface.operator, interface.is_gradient)
    return step_files(interface, kernel) if has_those else _pointwise_files(interface, kernel)
