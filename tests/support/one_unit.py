"""Builds many operators as one host unit and one device unit, which share the templates' instances."""

import re
from pathlib import PurePosixPath

import torch

from opgen.emit.tree import render_tree
from opgen.project.sync import synchronise
from opgen.sim import build
from opgen.toolchain.request import BuildRequest, no_progress


def _with_own_headers(files, path):
    """Takes them out of the tree: each file costs time to write, digest and copy."""

    def header(include):
        return _with_own_headers(files, f"{PurePosixPath(path).parent}/{include[1]}")

    text = files.pop(path, "").replace("#pragma once\n", "")
    return re.sub(r'#include "(\w+_(?:tiling\w*|mixed)\.h)"', header, text)


def load_as_one_unit(package, planned, soc, folder):
    """Returns the package's namespace in torch.ops. Packages that share a folder share the common kernels."""
    files = render_tree(package, [soc.arch], list(planned))
    own = [path for path in files if path.startswith("csrc/") and "_common" not in path]
    kernels = [path for path in own if path.endswith(".asc")]
    files["csrc/all/all.cpp"] = "".join(files.pop(path) for path in own if path.endswith(".cpp"))
    files |= {path: _with_own_headers(files, path) for path in kernels}
    files[f"csrc/all/{soc.arch.name}/all.asc"] = "".join(f'#include "../../../{path}"\n' for path in kernels)
    synchronise(folder / "generated", files)
    place = build.build(
        BuildRequest(folder / "generated", package, ("all",), soc, folder / "sim"), no_progress
    )
    torch.ops.load_library(place / package / "_C.abi3.so")
    return getattr(torch.ops, package)
