"""Builds a generated tree for the simulator."""

import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from opgen.sim.includes import IncludeGraph
from opgen.sim.recipes import HIDDEN, INCLUDE, Recipes, kernel_flags
from opgen.sim.steps import Step, make, prune
from opgen.toolchain import request_files
from opgen.toolchain.request import BuildRequest, Progress

# What takes most of the time in a host file, and in a kernel file.
_TORCH_HEADERS = ("ATen/core/Tensor.h", "torch/library.h")
_STANDARD_HEADERS = ("algorithm", "cmath", "cstring", "functional", "vector")
# Even precompiled, torch's headers take far longer than the host file that includes them.
_OPS_PER_BATCH = 10
_ARCH_MACRO = "OPGEN_NPU_ARCH"
_MODULE_MACRO = "EXTENSION_MODULE_NAME"  # hand-written operators register under it
_FOLDER_BYTES = 256 << 20


def build(request: BuildRequest, progress: Progress, kernel_options: Sequence[str] = ()) -> Path:
    """Brings the package up to date, and returns the folder to put on PYTHONPATH."""
    request = replace(request, tree=request.tree.resolve(), folder=request.folder.resolve())
    recipes = Recipes()
    graph = IncludeGraph([INCLUDE, request.tree / "csrc"])
    store = request.folder

    host_flags = (*recipes.torch_flags, *HIDDEN)
    torch_headers = recipes.precompiled("torch", _TORCH_HEADERS, ("-O0", *host_flags))

    def module_name(sources: list[Path]) -> list[str]:
        is_read = any(_MODULE_MACRO.encode() in graph.read(path) for path in graph.closure(sources))
        return [f"-D{_MODULE_MACRO}={request.package}"] * is_read

    def host_object(store: Path, sources: list[Path]) -> Step:
        name = sources[0].stem + (f"+{len(sources) - 1}" if len(sources) > 1 else "")
        # Only the files that read it get it, so that the chips share all others.
        reads_arch = any(_ARCH_MACRO.encode() in graph.read(path) for path in graph.closure(sources))
        flags = (*host_flags, *[f"-D{_ARCH_MACRO}={request.soc.arch.number}"] * reads_arch)
        flags = (*flags, *module_name(sources))
        # Code that talks to torch is slow to compile and quick to run. Tiling is the other way round.
        if any(map(graph.uses_torch, sources)):
            return recipes.host_object(store, name, sources, graph, ("-O0", *flags), torch_headers)
        return recipes.host_object(store, name, sources, graph, ("-O1", *flags))

    common = [host_object(recipes.cache, [path]) for path in request_files.common_host_sources(request)]
    batches = [host_object(store, batch) for batch in _host_batches(request)]

    device_flags = ("-std=c++17", *HIDDEN, *kernel_flags(request.soc.arch), *kernel_options)
    standard_headers = recipes.precompiled("standard", _STANDARD_HEADERS, device_flags)

    def kernel_object(unit: list[Path]) -> Step:
        *before, last = unit
        if any(map(graph.uses_torch, unit)):
            flags = (*host_flags, *kernel_flags(request.soc.arch), *kernel_options, *module_name(unit))
            return recipes.kernel_object(store, last, graph, flags, before=before)
        return recipes.kernel_object(store, last, graph, device_flags, standard_headers, before)

    units = [[path] for path in request_files.common_kernel_sources(request)]
    units += [unit for op in sorted(request.ops) for unit in request_files.kernel_units(request, op)]
    kernels = list(map(kernel_object, units))

    library = Path(request.package, request_files.LIBRARY_NAME)
    python_files = request_files.python_files(request)
    python_files[library.with_name("torch_version.txt")] = f"{recipes.torch.version}\n".encode()
    package = recipes.extension(store, library, [*common, *batches, *kernels], python_files)
    # The slowest come first, so that no core is left waiting for them at the end.
    shared = [recipes.device_object, torch_headers, *common, recipes.device, standard_headers]
    recipes.make_shared(shared, progress)
    if make([package], store / "build.lock", progress):
        prune(store, _FOLDER_BYTES)
    return package.folder


def _host_batches(request: BuildRequest) -> list[list[Path]]:
    """Ops are dealt out by a hash of their names, so adding or removing one disturbs one batch only."""
    count = 1
    while count * _OPS_PER_BATCH < len(request.ops):
        count *= 2
    batches: dict[int, list[Path]] = defaultdict(list)
    for op in sorted(request.ops):
        batches[zlib.crc32(op.encode()) % count] += request_files.host_sources(request, op)
    own = [[path] for op in sorted(request.ops) for path in request_files.own_host_sources(request, op)]
    return [*(batch for _, batch in sorted(batches.items()) if batch), *own]
