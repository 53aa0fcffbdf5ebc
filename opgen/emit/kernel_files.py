"""An operator's files for one architecture: kernels, tiling data and keys, and the host's tiling."""

from opgen.emit.body_rows import body_row_files
from opgen.emit.custom_body import body_files, body_headers
from opgen.emit.general_files import pointwise_holes
from opgen.emit.specialised_files import specialised_holes
from opgen.emit.staged_files import staged_files, staged_holes
from opgen.emit.templates import fill
from opgen.emit.wrapping import within_columns
from opgen.schedule.entries import Specialised
from opgen.schedule.model import Kernel, StagedKernel
from opgen.schedule.names import GENERAL, OperatorNames


def _pointwise_files(kernel: Kernel, package: str) -> dict[str, str]:
    names = OperatorNames(kernel.operator, package)
    general = OperatorNames(kernel.operator, package, GENERAL * bool(kernel.specialisations))
    holes = pointwise_holes(kernel, general)
    files = {general.stem + s: fill(f"op/NAME{s}.j2", holes) for s in (".asc", "_tiling_data.h", "_tiling.h")}
    keys = holes["keys"]
    if kernel.specialisations:
        holes = specialised_holes(Specialised(kernel, names)) | {"body_headers": body_headers(kernel)}
        files |= {
            names.stem + s: fill(f"kernel/NAME{s}.j2", holes)
            for s in (".asc", "_tiling_data.h", "_tiling.cpp")
        }
        keys = [*holes["keys"], *keys]
    return files | {
        f"{names.stem}_tiling_key.h": fill("op/NAME_tiling_key.h.j2", {"names": names, "keys": keys})
    }


def _staged_files(kernel: StagedKernel, package: str) -> dict[str, str]:
    names = OperatorNames(kernel.operator, package)
    if not kernel.row_specialisations:
        return staged_files(staged_holes(kernel, package), names.stem) if kernel.stages else {}
    general, own = staged_holes(kernel, package, GENERAL), specialised_holes(Specialised(kernel, names))
    files = staged_files(general, general["names"].stem)
    del files[f"{general['names'].stem}_tiling_key.h"]
    keys = {"names": names, "keys": [*own["keys"], *general["keys"]]}
    return files | {
        f"{names.stem}.asc": fill("kernel/NAME.asc.j2", own),
        f"{names.stem}_tiling.cpp": fill("kernel/rows_tiling.cpp.j2", own),
        f"{names.stem}_tiling_data.h": fill("kernel/NAME_tiling_data.h.j2", own),
        f"{names.stem}_tiling_key.h": fill("op/NAME_tiling_key.h.j2", keys),
    }


def kernel_files(kernel: Kernel, package: str) -> dict[str, str]:
    if kernel.operator.has_row_body:
        files = body_row_files(kernel, package)
    elif isinstance(kernel, StagedKernel):
        files = _staged_files(kernel, package)
    else:
        files = _pointwise_files(kernel, package)
    files = {name: within_columns(text) for name, text in files.items()} | body_files(kernel)
    return {
        f"csrc/{kernel.operator.spec.name}/{kernel.arch.name}/{name}": text for name, text in files.items()
    }
