"""An AI Core operator's definition, and the registry's wrapping of the torch layout's kernel and tiling."""

import posixpath

from opgen.chips import CHIP_FAMILIES, Arch
from opgen.export.host_files import default_literal, dtype_columns
from opgen.export.interface import Interface
from opgen.plan.kernel import plan_kernel
from opgen.render.kernel_files import kernel_files, kernel_holes
from opgen.render.templates import fill
from opgen.styles import Style


def definition_file(interface: Interface, arch: Arch) -> dict[str, str]:
    holes = {
        "op": interface,
        "default": default_literal,
        "families": [family.name for family in CHIP_FAMILIES if family.arch is arch],
        **dtype_columns(interface, interface.combinations(interface.core_dtypes)),
    }
    return {f"op_host/{interface.stem}_def.cpp": fill("export/NAME_def.cpp.j2", holes)}


def core_files(interface: Interface, arch: Arch, style: Style) -> dict[str, str]:
    kernel = plan_kernel(interface.operator, arch, style)
    name, stem = interface.operator.name, interface.stem
    files = {}
    for path, text in kernel_files(kernel, interface.package).items():
        if path.endswith(".h"):
            part = "op_host" if path.endswith(f"/{name}_tiling.h") else "op_kernel"
            files[f"{part}/{posixpath.basename(path)}"] = text

    holes = kernel_holes(kernel, interface.package)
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
        f"op_kernel/{stem}.h": fill("export/NAME.h.j2", holes),
        f"op_kernel/{stem}.cpp": fill("export/NAME.cpp.j2", holes),
        f"op_host/{stem}_tiling.cpp": fill("export/NAME_tiling.cpp.j2", holes),
    }
