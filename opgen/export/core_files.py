"""An AI Core operator's definition, and the registry's wrapping of the torch layout's kernel and tiling."""

from typing import Any

from opgen.chips import CHIP_FAMILIES, Arch
from opgen.emit.custom_body import body_files
from opgen.emit.file_holes import host_holes, kernel_holes
from opgen.emit.shape_names import shape_enum
from opgen.emit.stage_lists import StageLists
from opgen.emit.templates import fill
from opgen.emit.torch_file import inference
from opgen.errors import Unexportable
from opgen.export.host_files import default_literal, dtype_columns
from opgen.export.interface import Interface
from opgen.export.unary_host import unary_host_files
from opgen.ir.graph import Node
from opgen.ir.operator import Operator
from opgen.ir.stages import Leaf, Stage
from opgen.schedule.entries import KernelFiles
from opgen.schedule.model import Kernel, StagedKernel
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


def _writes_in_step(operator: Operator, stage: Stage) -> bool:
    """Whether each element of a written argument is read only by the tile that overwrites it."""
    slots = operator.slots
    written = [at for at, argument in enumerate(operator.arguments) if argument.alias]
    for output in stage.outputs:
        result = slots.root(output.slot)
        number = slots[result].operands[-1]
        assert isinstance(number, Node)
        if (at := number.detail - operator.result_count) >= -len(written):
            reads = {leaf for leaf in stage.inputs if written[at] in slots.storages(leaf.slot)}
            if reads and (output.slot != result or reads != {Leaf(written[at], output.is_reduced)}):
                return False
    return True


def _check_one_launch(kernel: StagedKernel) -> None:
    """A call that takes a path or a schedule of several launches is refused by itself."""
    schedules = [schedule for each in kernel.schedules.values() for schedule in each]
    if (fewest := min(len(schedule.stages) for schedule in schedules)) > 1:
        raise Unexportable(f"it takes {fewest} launches, and an operator in the registry is one")
    stages = (schedule.stages[0] for schedule in schedules if len(schedule.stages) == 1)
    if not all(_writes_in_step(kernel.operator, stage) for stage in stages):
        raise Unexportable("it writes an argument that it also reads in another order, which can need a copy")


def _key_holes(keys: list[str]) -> dict[str, Any]:
    """A graph may launch a node that has no elements."""
    return {"registered_keys": [*keys, "kEmpty"], "key_bits": len(keys).bit_length()}


def _needs_general_kernel(kernel: Kernel) -> bool:
    """The registry's tensors are contiguous, so one alone has no use for it."""
    arguments = kernel.operator.arguments
    has_open_dtypes = any(
        argument.type in (ArgumentType.SCALAR, ArgumentType.DTYPE) for argument in arguments
    )
    served = {
        typing[0]
        for special in kernel.specialisations
        if special.routine.inputs
        for typing in special.typings
    }
    is_alone = sum(argument.is_tensor for argument in arguments) == 1 and not kernel.operator.spec.arg_dtypes
    return has_open_dtypes or not is_alone or not served.issuperset(kernel.operator.spec.dtypes)


def _kernel_files(interface: Interface, code: KernelFiles, view_count: int) -> dict[str, str]:
    """The registry has one struct of tiling data, so the first file's plan holds all the rest."""
    first, *others = code.all
    enclosing = {
        "registry_headers": [
            *["_common/registry/address.h"] * bool(view_count),
            *(f"{each.names.stem}_tiling_data.h" for each in others),
        ],
        "registry_members": [
            *(f"{each.names.part}::Plan generalPlan" for each in others),
            *[f"opgen::registry::Address addresses[{view_count}]"] * bool(view_count),
        ],
    }
    files = body_files(first.kernel)
    for each in code.all:
        holes = kernel_holes(each, in_registry=True) | (enclosing if each is first else {})
        files[f"{interface.stem if each is first else each.names.stem}.h"] = fill("export/NAME.h.j2", holes)
        files[f"{each.names.stem}_tiling_data.h"] = fill("kernel/NAME_tiling_data.h.j2", holes)
    return {f"op_kernel/{name}": text for name, text in files.items() if name.endswith(".h")}


def core_files(interface: Interface, arch: Arch, style: Style) -> dict[str, str]:
    kernel, holes = plan_kernel(interface.operator, arch, style), dict[str, Any]()
    if isinstance(kernel, StagedKernel):
        _check_one_launch(kernel)
        holes["stages"] = StageLists(kernel)
        listing = inference(kernel.operator, holes["stages"])
        holes |= {"listing": listing.lines, "listed_shapes": shape_enum(kernel.operator, listing.shapes)}
    code = KernelFiles.of(kernel, interface.names, with_general=bool(holes) or _needs_general_kernel(kernel))
    view_count = max(each.slot_count for each in code.all) * bool(holes)
    holes |= host_holes(code, in_registry=True) | _key_holes(code.keys)
    holes |= {"op": interface, "view_count": view_count, "is_simt": kernel.style is SIMT}
    return (
        _kernel_files(interface, code, view_count)
        | {
            f"op_host/{interface.stem}_tiling.cpp": fill("export/NAME_tiling.cpp.j2", holes),
            f"op_kernel/{interface.operator.name}_tiling_key.h": fill("export/NAME_tiling_key.h.j2", holes),
            f"op_kernel/{interface.stem}.cpp": fill("export/NAME.cpp.j2", holes),
        }
        | (unary_host_files(interface, code.specialised) if code.specialised and not code.general else {})
    )
