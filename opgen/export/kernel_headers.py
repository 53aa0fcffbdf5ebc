"""The torch layout's kernels as headers of a registry operator, and its tiling key."""

from collections.abc import Mapping, Sequence

from opgen.emit.custom_body import body_files
from opgen.emit.file_holes import kernel_holes
from opgen.emit.templates import fill
from opgen.export.interface import Interface
from opgen.schedule.entries import KernelFile, KernelFiles


def header_name(interface: Interface, code: KernelFile) -> str:
    """The first file has the entry's name."""
    return f"{code.names.stem if code.names.part else interface.stem}.h"


def file_headers(code: KernelFile, name: str, further: Mapping[str, object]) -> dict[str, str]:
    holes = kernel_holes(code, in_registry=True) | dict(further)
    return {
        name: fill("export/NAME.h.j2", holes),
        f"{code.names.stem}_tiling_data.h": fill("kernel/NAME_tiling_data.h.j2", holes),
    }


def kernel_headers(interface: Interface, code: KernelFiles, of_first: Mapping[str, object]) -> dict[str, str]:
    """`of_first` are further holes of the first file."""
    files = {name: text for name, text in body_files(code.all[0].kernel).items() if name.endswith(".h")}
    for each in code.all:
        files |= file_headers(each, header_name(interface, each), {} if each.names.part else of_first)
    return {f"op_kernel/{name}": text for name, text in files.items()}


def key_header(interface: Interface, keys: Sequence[str], has_barriers: bool = False) -> dict[str, str]:
    """A graph may launch a node that has no elements."""
    registered = [*keys, "kEmpty", *["kSteps"] * has_barriers]
    holes = {
        "op": interface,
        "names": interface.names,
        "registered_keys": registered,
        "key_bits": (len(registered) - 1).bit_length(),
    }
    return {f"op_kernel/{interface.names.stem}_tiling_key.h": fill("export/NAME_tiling_key.h.j2", holes)}
