"""Builds many operators as one host unit and one device unit, which share the templates' instances."""

import torch

from opgen.project.sync import synchronise
from opgen.render.tree import render_tree
from opgen.sim import build
from opgen.toolchain.request import BuildRequest, no_progress


def load_as_one_unit(package, planned, soc, folder):
    """Returns the package's namespace in torch.ops. Packages that share a folder share the common kernels."""
    files = render_tree(package, [soc.arch], list(planned))
    own = [path.removeprefix("csrc/") for path in files if path.startswith("csrc/") and "_common" not in path]
    for unit in ("all.cpp", f"{soc.arch.name}/all.asc"):
        files[f"csrc/all/{unit}"] = "".join(
            f'#include "{path}"\n' for path in own if path.endswith(unit[-4:])
        )
    synchronise(folder / "generated", files)
    place = build.build(
        BuildRequest(folder / "generated", package, ("all",), soc, folder / "sim"), no_progress
    )
    torch.ops.load_library(place / package / "_C.abi3.so")
    return getattr(torch.ops, package)
