"""An operator's files for one architecture: kernels, tiling data and keys, and the host's tiling."""

from opgen.emit.custom_body import body_files
from opgen.emit.file_holes import host_holes, kernel_holes
from opgen.emit.templates import fill
from opgen.emit.wrapping import within_columns
from opgen.schedule.entries import KernelFiles
from opgen.schedule.model import Kernel, StagedKernel
from opgen.schedule.names import OperatorNames


def device_files(code: KernelFiles, names: OperatorNames) -> dict[str, str]:
    """The kernels, their tiling data and their keys, by bare name."""
    files = {
        f"{names.stem}_tiling_key.h": fill("kernel/NAME_tiling_key.h.j2", {"names": names, "keys": code.keys})
    }
    for each in code.all:
        holes = kernel_holes(each)
        files |= {
            each.names.stem + end: fill(f"kernel/NAME{end}.j2", holes) for end in (".asc", "_tiling_data.h")
        }
    return {name: within_columns(text) for name, text in files.items()} | body_files(code.all[0].kernel)


def _shared_only(kernel: StagedKernel) -> str:
    """A build takes an operator's file for the sign that it was generated for the architecture."""
    names = sorted({stage.shared.name for stage in kernel.all_stages if stage.shared})
    paths = " and ".join(f"_common/kernel/{name}_kernel.h" for name in names)
    return f"// It has no kernel of its own, and runs only\n// {paths}.\n"


def named_kernel_files(kernel: Kernel, names: OperatorNames) -> dict[str, str]:
    """By bare name."""
    if isinstance(kernel, StagedKernel) and not kernel.stages:
        return {} if kernel.operator.is_backward else {f"{names.stem}.asc": _shared_only(kernel)}
    code = KernelFiles.of(kernel, names)
    tiling = within_columns(fill("kernel/NAME_tiling.cpp.j2", host_holes(code)))
    return {f"{names.stem}_tiling.cpp": tiling} | device_files(code, names)


def kernel_files(kernel: Kernel, package: str) -> dict[str, str]:
    files = named_kernel_files(kernel, OperatorNames(kernel.operator, package))
    return {
        f"csrc/{kernel.operator.spec.name}/{kernel.arch.name}/{name}": text for name, text in files.items()
    }
