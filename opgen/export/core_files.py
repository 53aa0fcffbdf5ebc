"""An AI Core operator's definition, and the registry's wrapping of the torch layout's kernel and tiling."""

from dataclasses import replace
from typing import Any

from opgen.chips import CHIP_FAMILIES, Arch
from opgen.emit.custom_body import body_files, body_headers
from opgen.emit.general_files import pointwise_holes
from opgen.emit.specialised_files import specialised_holes
from opgen.emit.stage_lists import StageLists
from opgen.emit.staged_files import staged_files, staged_holes
from opgen.emit.templates import fill
from opgen.emit.torch_file import inference
from opgen.errors import Unexportable
from opgen.export.host_files import default_literal, dtype_columns
from opgen.export.interface import Interface
from opgen.export.unary_host import unary_host_files
from opgen.ir.graph import Node
from opgen.ir.operator import Operator
from opgen.ir.stages import Leaf, Stage
from opgen.schedule.entries import Specialised
from opgen.schedule.model import Kernel, StagedKernel
from opgen.schedule.names import GENERAL
from opgen.schedule.planner import plan_kernel
from opgen.spec.schema import ArgumentType
from opgen.styles import Style


def definition_file(interface: Interface, arch: Arch) -> dict[str, str]:
    holes = {
        "op": interface,
        "default": default_literal,
        "families": [family.name for family in CHIP_FAMILIES if family.arch is arch],
        **dtype_columns(interface, interface.combinations(interface.core_dtypes)),
    }
    return {f"op_host/{interface.stem}_def.cpp": fill("export/NAME_def.cpp.j2", holes)}


def _in_parts(files: dict[str, str], host_header: str) -> dict[str, str]:
    """The torch layout's headers, in their places here."""
    headers = {name: text for name, text in files.items() if name.endswith(".h")}
    return {
        f"op_{'host' if name == host_header else 'kernel'}/{name}": text for name, text in headers.items()
    }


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
            if reads and (output.slot != result or reads != {Leaf(written[at], output.narrow)}):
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


def _staged_parts(interface: Interface, kernel: StagedKernel) -> tuple[dict[str, str], dict[str, Any]]:
    """The files that only such a kernel has, and the holes for the others."""
    _check_one_launch(kernel)
    name, stages = interface.operator.name, StageLists(kernel)
    # Cores that share a reduction need a second launch.
    holes = staged_holes(kernel, interface.package) | {"sharing": "kNever"}
    files = _in_parts(staged_files(holes, name), f"{name}_tiling.h")
    holes |= {
        "tiling_struct": "AddressedData",
        "stages": stages,
        "listing": inference(kernel.operator, stages).lines,
    }
    addresses = fill("export/staged/NAME_addresses.h.j2", holes | {"op": interface})
    return files | {f"op_kernel/{interface.stem}_addresses.h": addresses}, holes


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


def _pointwise_parts(interface: Interface, kernel: Kernel) -> tuple[dict[str, str], dict[str, Any]]:
    """The files that only such a kernel has, and the holes for the others."""
    names, files = interface.names, body_files(kernel)
    general = replace(names, part=GENERAL * bool(kernel.specialisations))
    holes = pointwise_holes(kernel, general) | {"device_pass": ""} if _needs_general_kernel(kernel) else {}
    if holes:
        files |= {
            general.stem + end: fill(f"op/NAME{end}.j2", holes) for end in ("_tiling_data.h", "_tiling.h")
        }
    if not kernel.specialisations:
        return _in_parts(files, f"{general.stem}_tiling.h"), holes | {"tiling_struct": "TilingData"}
    if holes:
        files[f"{general.stem}.h"] = fill("export/NAME.h.j2", holes)
    code = Specialised(kernel, names)
    own = specialised_holes(code, in_registry=True)
    own |= {
        "general": holes and general,
        "first_general_key": holes and holes["keys"][0],
        "body_headers": body_headers(kernel),
        "keys": [*own["keys"], *holes.get("keys", ())],
        "tiling_struct": "Plan",
    }
    files[f"{names.stem}_tiling_data.h"] = fill("kernel/NAME_tiling_data.h.j2", own)
    host = {} if holes else unary_host_files(interface, code)
    return _in_parts(files, f"{general.stem}_tiling.h") | host, own


def core_files(interface: Interface, arch: Arch, style: Style) -> dict[str, str]:
    kernel = plan_kernel(interface.operator, arch, style)
    name, stem = interface.operator.name, interface.stem
    if isinstance(kernel, StagedKernel):
        folder, (files, holes) = "export/staged", _staged_parts(interface, kernel)
    else:
        folder = "export/specialised" if kernel.specialisations else "export"
        files, holes = _pointwise_parts(interface, kernel)
    # No host compiler reads a registry kernel.
    holes |= {"op": interface, "device_pass": "", **_key_holes(holes["keys"])}
    return (
        {f"op_host/{stem}_tiling.cpp": fill(f"{folder}/NAME_tiling.cpp.j2", holes)}
        | files
        | {
            f"op_kernel/{name}_tiling_key.h": fill("export/NAME_tiling_key.h.j2", holes),
            f"op_kernel/{stem}.cpp": fill("export/NAME.cpp.j2", holes),
            f"op_kernel/{stem}.h": fill(f"{folder}/NAME.h.j2", holes),
        }
    )
