"""Builds hand-written sources for the simulator: a program with a `main`, or a torch extension."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from opgen.chips import Soc
from opgen.sim.high_level_headers import GraphWithHighLevelHeaders
from opgen.sim.includes import IncludeGraph
from opgen.sim.launch_syntax import blank_comments_and_literals
from opgen.sim.recipes import INCLUDE, Recipes, kernel_flags
from opgen.sim.steps import Step, make
from opgen.toolchain.request import Progress, no_progress
from opgen.toolchain.request_files import LIBRARY_NAME

EXTENSION_NAME = "ascend_ops"
GENERATED = b"OPGEN_EXPLICIT_SYNC"  # every generated kernel defines it
_EXTENSION_INIT = f'''"""Hand-written operators on the simulator."""

from pathlib import Path

import torch
import torch_npu

torch.ops.load_library(Path(__file__).with_name("{LIBRARY_NAME}"))


def __getattr__(name):
    if name.startswith("_"):
        raise AttributeError(name)
    return getattr(torch.ops.{EXTENSION_NAME}, name)
'''
_MAIN = re.compile(r"\b(?:int|int32_t|auto)\s+main\s*\(")


@dataclass(frozen=True)
class Sources:
    files: Sequence[Path]
    defines: Sequence[str] = ()  # each NAME or NAME=VALUE
    include_folders: Sequence[Path] = ()
    compiler_options: Sequence[str] = ()

    def include_graph(self) -> IncludeGraph:
        return GraphWithHighLevelHeaders([INCLUDE, *(folder.resolve() for folder in self.include_folders)])

    def has_main(self) -> bool:
        graph = self.include_graph()
        texts = map(graph.read, graph.closure(path.resolve() for path in self.files))
        return any(_MAIN.search(blank_comments_and_literals(text.decode("latin-1"))) for text in texts)


def build_program(sources: Sources, soc: Soc, progress: Progress = no_progress) -> Path:
    """Returns the executable, which holds the simulator and needs no torch."""
    recipes = Recipes()
    program = recipes.program(recipes.cache, sources.files[0].stem, _objects(recipes, sources, soc))
    _make(recipes, recipes.runtime_objects, program, progress)
    return program.output


def build_extension(sources: Sources, soc: Soc, progress: Progress = no_progress) -> Path:
    """Returns the folder to put on PYTHONPATH, from which `import ascend_ops` loads the operators."""
    recipes = Recipes()
    files = {Path(EXTENSION_NAME, "__init__.py"): _EXTENSION_INIT.encode()}
    objects = _objects(recipes, sources, soc)
    extension = recipes.extension(recipes.cache, Path(EXTENSION_NAME, LIBRARY_NAME), objects, files)
    _make(recipes, [recipes.device], extension, progress)
    return extension.folder


def mentions(graph: IncludeGraph, source: Path, word: bytes) -> bool:
    """In the source or a header of its own."""
    return any(
        word in graph.read(path) for path in graph.closure([source]) if not path.is_relative_to(INCLUDE)
    )


def kernel_language(recipes: Recipes, graph: IncludeGraph, source: Path) -> tuple[str, ...]:
    """The vendor's compiler is a clang, which finds `Add<half>(...)` by its arguments. g++ does in C++20.

    But then it compiles std::string's members anew, and the runtime must not get instrumented ones.
    """
    keeps_17 = recipes.compiler.is_clang or any(
        mentions(graph, source, word) for word in (GENERATED, b"__simt_vf__")
    )
    return ("-std=c++17",) if keeps_17 else ("-std=c++2a", "-fno-char8_t")


def _objects(recipes: Recipes, sources: Sources, soc: Soc) -> list[Step]:
    graph = sources.include_graph()
    defines = [f"-D{define}" for define in (f"EXTENSION_MODULE_NAME={EXTENSION_NAME}", *sources.defines)]
    objects = []
    for source in dict.fromkeys(path.resolve() for path in sources.files):
        language = (
            recipes.torch_flags if graph.uses_torch(source) else kernel_language(recipes, graph, source)
        )
        flags = (*language, *kernel_flags(soc.arch), *defines, *sources.compiler_options)
        objects.append(recipes.kernel_object(recipes.cache, source, graph, flags))
    return objects


def _make(recipes: Recipes, shared: Sequence[Step], goal: Step, progress: Progress) -> None:
    recipes.make_shared(shared, progress)
    # A lock of the goal's own, so that unrelated programs can build side by side.
    if make([goal], goal.folder / "build.lock", progress):
        recipes.prune_cache()
