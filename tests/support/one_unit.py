"""Builds many operators as one host unit and one device unit, which share the templates' instances."""

import torch

from opgen.emit.tree import render_tree
from opgen.project.sync import synchronise
from opgen.sim import build
from opgen.toolchain.request import BuildRequest, no_progress


def _including(paths):
    return "".join(f'#include "../../../{path}"\n' for path in paths)


def load_as_one_unit(package, planned, soc, folder):
    """Returns the package's namespace in torch.ops. Packages that share a folder share the common kernels."""
    files = render_tree(package, [soc.arch], list(planned))
    own = [path for path in files if path.startswith("csrc/") and "_common" not in path]
    files["csrc/all/all.cpp"] = "".join(files.pop(path) for path in own if path.endswith("_torch.cpp"))
    units = [path for path in own if path.endswith((".asc", "_tiling.cpp"))]
    files[f"csrc/all/{soc.arch.name}/all.asc"] = _including(units)
    synchronise(folder / "generated", files)
    place = build.build(
        BuildRequest(folder / "generated", package, ("all",), soc, folder / "sim"), no_progress
    )
    torch.ops.load_library(place / package / "_C.abi3.so")
    return getattr(torch.ops, package)
