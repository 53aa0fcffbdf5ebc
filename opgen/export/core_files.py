"""An AI Core operator's definition, and the registry's wrapping of the torch layout's kernel and tiling."""

import posixpath
from typing import Any

from opgen.chips import CHIP_FAMILIES, Arch
from opgen.emit.kernel_files import kernel_files, kernel_holes
from opgen.emit.stage_lists import StageLists
from opgen.emit.staged_files import staged_files, staged_holes
from opgen.emit.templates import fill
from opgen.emit.torch_file import inference
from opgen.export.host_files import default_literal, dtype_columns
from opgen.export.interface import Interface
from opgen.export.signatures import Unexportable
from opgen.ir.graph import Node
from opgen.ir.operator import Operator
from opgen.ir.stages import Leaf, Stage
from opgen.schedule.model import StagedKernel
from opgen.schedule.planner import plan_kernel
from opgen.styles import Style


def definition_file(interface: Interface, arch: Arch) -> dict[str, str]:
    holes = {
        "op": interface,
        "default": default_literal,
        "families": [family.name for family in CHIP_FAMILIES if family.arch is arch],
        **dtype_columns(interface, interface.combinations(interface.core_dtypes)),
    }
    return {f"op_host/{interface.stem}_def.cpp": fill("export/NAME_def.cpp.j2", holes)}


def _in_parts(files: dict[str, str], name: str) -> dict[str, str]:
    """The torch layout's headers, in their places here."""
    headers = {posixpath.basename(path): text for path, text in files.items() if path.endswith(".h")}
    return {
        f"op_{'host' if file == f'{name}_tiling.h' else 'kernel'}/{file}": headers[file] for file in headers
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
    files = _in_parts(staged_files(holes, name), name)
    holes |= {
        "tiling_struct": "AddressedData",
        "stages": stages,
        "listing": inference(kernel.operator, stages),
    }
    addresses = fill("export/staged/NAME_addresses.h.j2", holes | {"op": interface})
    return files | {f"op_kernel/{interface.stem}_addresses.h": addresses}, holes


def core_files(interface: Interface, arch: Arch, style: Style) -> dict[str, str]:
    kernel = plan_kernel(interface.operator, arch, style)
    name, stem = interface.operator.name, interface.stem
    if isinstance(kernel, StagedKernel):
        folder = "export/staged"
        files, holes = _staged_parts(interface, kernel)
    else:
        folder = "export"
        files = _in_parts(kernel_files(kernel, interface.package, with_dense=False), name)
        holes = kernel_holes(kernel, interface.package) | {"tiling_struct": "TilingData"}
    # A graph may launch a node that has no elements.
    keys = [*holes["keys"], "kEmpty"]
    holes |= {
        "op": interface,
        "registered_keys": keys,
        "key_bits": (len(keys) - 1).bit_length(),
        "device_pass": "",  # no host compiler reads a registry kernel
    }
    return files | {
        f"op_kernel/{name}_tiling_key.h": fill("export/NAME_tiling_key.h.j2", holes),
        f"op_kernel/{stem}.cpp": fill("export/NAME.cpp.j2", holes),
        f"op_kernel/{stem}.h": fill(f"{folder}/NAME.h.j2", holes),
        f"op_host/{stem}_tiling.cpp": fill(f"{folder}/NAME_tiling.cpp.j2", holes),
    }
