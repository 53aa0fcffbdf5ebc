"""Builds an operator folder in CANN's registry layout for the simulator.

As in CANN there are three rounds, each of which reads what the last one made: the host code gives the
definition, the preprocessed kernel gives the instances, and those are compiled. Each engine builds:

- `aicore`: `op_host/*.cpp`, with `arch35/` for the 950 or `arch22/` and `arch32/` for the others, or the only
  `arch*/` if no tiling file is found so; `op_graph/*_infer.cpp`; the kernel file that `opFile.value` names,
  in `op_kernel/` or the same subfolders of it. A kernel that uses `DTYPE_` macros is built for each position
  of the dtype lists. Positions with a format other than ND, or a dtype such as `DT_INT4` that torch lacks,
  are left out.
- `aicpu`: `op_kernel_aicpu/*.cpp` with its one JSON file, and the host files other than `*_tiling*`. Eigen is
  found through `EIGEN3_INCLUDE_DIR`, pkg-config or `/usr/include/eigen3`.
"""

import json
import re
from collections.abc import Collection, Generator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Literal

from opgen.chips import Soc
from opgen.errors import UsageError
from opgen.sim.cann_definition import BrokenRule, Definition, Record, aicore_definition, read_records
from opgen.sim.cann_descriptor import aicpu_definition
from opgen.sim.cann_eigen import TENSOR_HEADER, find_eigen
from opgen.sim.cann_entry import KernelFile, macro_names, snake_case
from opgen.sim.cann_macros import PreprocessedText
from opgen.sim.handwritten import GENERATED, kernel_language, mentions
from opgen.sim.high_level_headers import GraphWithHighLevelHeaders
from opgen.sim.includes import IncludeGraph
from opgen.sim.recipes import HIDDEN, INCLUDE, SIM, Recipes, kernel_flags
from opgen.sim.steps import Step, make, prune, step_folder
from opgen.toolchain.request import Progress, no_progress

Engine = Literal["aicore", "aicpu"]
MANIFEST_NAME = "operator.json"

_CANN = INCLUDE / "opgen_sim" / "cann"
_KERNEL_HEADERS = (INCLUDE, _CANN / "toolkit", _CANN / "toolkit" / "op_common")
HOST_HEADERS = (*_KERNEL_HEADERS, _CANN / "toolkit" / "op_common" / "op_host")
AICPU_HEADERS = (INCLUDE, _CANN / "aicpu", _CANN / "aicpu" / "utils", _CANN / "toolkit")
_COMMON_FLAGS = ("-std=c++17", *HIDDEN)
# -g1 lets a fault name the operator's line.
_HOST_FLAGS = (*_COMMON_FLAGS, "-O0", "-g1")
# op_impl_registry.h includes these, which take most of a host file's time.
_STANDARD_HEADERS = ("map", "memory", "set", "string", "vector")
_ARCH_FOLDERS = {2201: ("arch22", "arch32"), 3510: ("arch35",)}
_TILING_FILE = re.compile(r"_tiling(?!.*_(def|infer|infershape)$)")
_STORE_BYTES = 256 << 20

# Yields the steps of one round, is resumed once they are made, and returns the operator's library.
_Rounds = Generator[list[Step], None, Path]


def build_operator(
    folder: Path,
    soc: Soc,
    engine: Engine = "aicore",
    store: Path | None = None,
    progress: Progress = no_progress,
    include_folders: Sequence[Path] = (),
    defines: Sequence[str] = (),
    dtypes: Collection[str] = (),
) -> Path:
    """Returns the library for `load_operator`. By default it is kept in the user's cache.

    Each of `defines` is NAME or NAME=VALUE. With `dtypes`, such as DT_FLOAT, only the positions of the dtype
    lists whose first tensor has one of them are built.
    """
    return build_operators([(folder, engine)], soc, store, progress, include_folders, defines, dtypes)[0]


def build_operators(
    operators: Sequence[tuple[Path, Engine]],
    soc: Soc,
    store: Path | None = None,
    progress: Progress = no_progress,
    include_folders: Sequence[Path] = (),
    defines: Sequence[str] = (),
    dtypes: Collection[str] = (),
) -> list[Path]:
    """Like `build_operator`, side by side."""
    builder = _Builder(soc, store, [folder.resolve() for folder in include_folders], defines, dtypes)
    shared = [*builder.framework, builder.describer, builder.recipes.runtime, builder.standard_headers]
    if any(engine == "aicpu" for _, engine in operators):
        shared.insert(0, builder.eigen_headers())
    builder.recipes.make_shared(shared, progress)
    builds = [builder.rounds(folder.resolve(), engine) for folder, engine in operators]
    libraries: dict[int, Path] = {}
    built = False
    while len(libraries) < len(builds):
        steps: list[Step] = []
        for number, build in enumerate(builds):
            try:
                if number not in libraries:
                    steps += next(build)
            except StopIteration as finished:
                libraries[number] = finished.value
        built |= make(steps, builder.store / "build.lock", progress)
    if built and builder.store == builder.recipes.cache:
        builder.recipes.prune_cache()
    elif built:
        prune(builder.store, _STORE_BYTES)
    return [libraries[number] for number in range(len(builds))]


def recorded_definitions(folder: Path, soc: Soc) -> list[Record]:
    """What each OP_ADD in the folder's host code says, unchecked."""
    builder = _Builder(soc, None, ())
    described = builder.description(folder, builder.host_objects(builder.host_sources(folder.resolve())))
    builder.recipes.make_shared([described], no_progress)
    return read_records(described.output)


def framework_objects(recipes: Recipes) -> list[Step]:
    """What a program links, besides the runtime, to use opgen_sim/cann/call.h."""
    sources = sorted((SIM / "cann" / "framework").glob("*.cpp"))
    # One unit, since most of the time goes into reading the standard headers.
    graph, flags = IncludeGraph(HOST_HEADERS), (*_COMMON_FLAGS, "-Og")
    return [recipes.host_object(recipes.cache, "cann_framework", sources, graph, flags)]


class _GraphWithText(GraphWithHighLevelHeaders):
    """One of its files is not on the disk."""

    def __init__(self, folders: Sequence[Path], path: Path, text: str) -> None:
        super().__init__(folders)
        self._path, self._text = path, text

    def read(self, path: Path) -> bytes:
        return self._text.encode() if path == self._path else super().read(path)


class _Builder:
    def __init__(
        self,
        soc: Soc,
        store: Path | None,
        include_folders: Sequence[Path],
        defines: Sequence[str] = (),
        dtypes: Collection[str] = (),
    ) -> None:
        self.recipes = Recipes()
        self.soc = soc
        self.store = store.resolve() if store else self.recipes.cache
        self.include_folders = include_folders
        self.defines = [f"-D{define}" for define in defines]
        self.dtypes = dtypes
        self.standard_headers = self.recipes.precompiled("standard", _STANDARD_HEADERS, _HOST_FLAGS)
        self.host_graph = GraphWithHighLevelHeaders([*HOST_HEADERS, *include_folders])
        self.framework = framework_objects(self.recipes)
        self.describer = self.recipes.host_object(
            self.recipes.cache,
            "cann_describe",
            [SIM / "cann" / "describe.cpp"],
            IncludeGraph(HOST_HEADERS),
            _COMMON_FLAGS,
        )
        self._eigen_flags: tuple[str, ...] = ()

    def rounds(self, folder: Path, engine: Engine) -> _Rounds:
        needed = {"aicore": "op_host", "aicpu": "op_kernel_aicpu"}.get(engine)
        if needed is None:
            raise UsageError(f"the engine is 'aicore' or 'aicpu', not '{engine}'")
        if not (folder / needed).is_dir():
            raise UsageError(f"{folder} is no operator folder for {engine}: it has no {needed}/")
        return self._aicore_rounds(folder) if engine == "aicore" else self._aicpu_rounds(folder)

    def eigen_headers(self) -> Step:
        if not self._eigen_flags:
            eigen = find_eigen()
            # Part of every digest, in place of Eigen's hundreds of headers.
            stamp = (eigen / TENSOR_HEADER).stat().st_mtime_ns
            self._eigen_flags = (*_HOST_FLAGS, "-isystem", str(eigen), f"-DOPGEN_EIGEN_BUILD={stamp}")
        return self.recipes.precompiled("eigen", [TENSOR_HEADER], self._eigen_flags)

    def _aicore_rounds(self, folder: Path) -> _Rounds:
        objects = self.host_objects(self.host_sources(folder))
        described = self.description(folder, objects)
        yield [described]
        record = _only_record(read_records(described.output), folder)
        definition = aicore_definition(record, self.soc.family, self.dtypes)
        by_row = self._kernel_files(folder, definition)
        files = list({file.dtypes: file for file in by_row}.values())
        surveys = [self._kernel_step(file, file.survey_source(), "-E") for file in files]
        yield surveys
        binaries = {
            file.dtypes: self._kernel_library(file, survey, record)
            for file, survey in zip(files, surveys, strict=True)
        }
        library = self._library(folder, "aicore", definition, objects, [binaries[f.dtypes] for f in by_row])
        yield [library]
        return library.output

    def _aicpu_rounds(self, folder: Path) -> _Rounds:
        own = folder / "op_kernel_aicpu"
        descriptors = sorted(own.glob("*.json"))
        if len(descriptors) != 1:
            raise BrokenRule(own, "descriptor", f"there must be one JSON file, not {len(descriptors)}")
        host_sources = [path for path in self.host_sources(folder) if not _TILING_FILE.search(path.stem)]
        objects = self.host_objects(host_sources)
        graph, eigen = IncludeGraph([*AICPU_HEADERS, *self.include_folders]), self.eigen_headers()
        kernels = []
        for path in sorted(own.glob("*.cpp")):
            configures_eigen = any(b"define EIGEN_" in graph.read(file) for file in graph.closure([path]))
            header = None if configures_eigen else eigen
            kernels.append(
                self.recipes.kernel_object(
                    self.store, path, graph, (*self._eigen_flags, *self.defines), header
                )
            )
        has_definition = any(b"OP_ADD" in self.host_graph.read(path) for path in host_sources)
        described = [self.description(folder, objects)] if has_definition else []
        yield described
        definition = aicpu_definition(descriptors[0], read_records(described[0].output) if described else [])
        library = self._library(folder, "aicpu", definition, [*kernels, *objects], [])
        yield [library]
        return library.output

    def host_sources(self, folder: Path) -> list[Path]:
        host = folder / "op_host"
        folders = [host, *(host / name for name in _ARCH_FOLDERS[self.soc.arch.number])]
        sources = [path for each in folders for path in sorted(each.glob("*.cpp"))]
        # One tiling may serve every chip, from the folder of another.
        if not any(_TILING_FILE.search(path.stem) for path in sources) and len([*host.glob("arch*")]) == 1:
            sources = sorted({*sources, *host.glob("arch*/*_tiling*.cpp")})
        return [*sources, *sorted(folder.glob("op_graph/*_infer.cpp"))]

    def host_objects(self, sources: Sequence[Path]) -> list[Step]:
        # As kernels are compiled, so that a fault names the right folder and a missing call is explained.
        flags, header = (*_HOST_FLAGS, *self.defines), self.standard_headers
        return [
            self.recipes.kernel_object(self.store, path, self.host_graph, flags, header) for path in sources
        ]

    def description(self, folder: Path, objects: Sequence[Step]) -> Step:
        program = self._link(folder.name, "describe", [*objects, self.describer, *self.framework], ())
        place = step_folder(self.store, folder.name, [str(program.output)])
        label = f"reading the definition in {folder}"
        return Step(label, place, place / "definition.json", (str(program.output),), (program,))

    def _kernel_files(self, folder: Path, definition: Definition) -> list[KernelFile]:
        """One for each row of the dtype lists."""
        stem = definition.settings.get("opFile.value", snake_case(definition.name))
        places = [
            folder / "op_kernel" / name / f"{stem}.cpp" for name in ("", *_ARCH_FOLDERS[self.soc.arch.number])
        ]
        path = next((place for place in places if place.is_file()), places[0])
        if not re.fullmatch(r"[\w.-]+", stem) or not path.is_file():
            raise BrokenRule(
                path, "kernel-entry", "the definition names this kernel file, which is not there"
            )
        graph = IncludeGraph([*_KERNEL_HEADERS, *self.include_folders])
        names = "|".join(macro_names(definition))
        by_dtype = re.compile(
            rf"(?:DTYPE|FORMAT)_(?:{names})\b|DTYPE_\s*##|ASCENDC_TPL_(?:IN|OUT)PUT".encode()
        )
        sources = (file for file in graph.closure([path]) if not file.is_relative_to(INCLUDE))
        varies = any(by_dtype.search(graph.read(file)) for file in sources)
        return [KernelFile(path, definition, row if varies else ()) for row in definition.dtype_rows]

    def _kernel_step(self, file: KernelFile, source: str, *options: str) -> Step:
        wrapper = file.path.with_suffix(".entry")
        graph = _GraphWithText([*_KERNEL_HEADERS, *self.include_folders], wrapper, source)
        language = kernel_language(self.recipes, graph, wrapper)
        flags = (*language, *HIDDEN, *kernel_flags(self.soc.arch), *self.defines, *options)
        if not mentions(graph, wrapper, GENERATED):
            flags = (*flags, "-DOPGEN_SIM_REFUSES_CONSTANT_MODES=0")
        step = self.recipes.kernel_object(self.store, wrapper, graph, flags)
        return replace(step, label=" ".join(["compiling", file.path.name, *file.dtypes]))

    def _kernel_library(self, file: KernelFile, survey: Step, record: Record) -> Step:
        """A library of its own: one class may mean another thing on the host, or for other dtypes."""
        source = file.entry_source(PreprocessedText(survey.output.read_bytes(), INCLUDE), record)
        kernel = self._kernel_step(file, source)
        return self._link(file.path.stem, "kernel.so", [kernel], ("-shared",))

    def _library(
        self,
        folder: Path,
        engine: Engine,
        definition: Definition,
        objects: Sequence[Step],
        kernels: Sequence[Step],
    ) -> Step:
        manifest = {
            "engine": engine,
            "family": self.soc.family,
            "definition": asdict(definition),
            "kernels": [str(kernel.output) for kernel in kernels],
        }
        text = json.dumps(manifest).encode()
        link = self._link(folder.name, "operator.so", [*objects, *self.framework], ("-shared",), text)
        return replace(link, needs=(*kernels, *link.needs), files=lambda: {Path(MANIFEST_NAME): text})

    def _link(
        self, name: str, output: str, objects: Sequence[Step], options: Sequence[str], also: bytes = b""
    ) -> Step:
        runtime = self.recipes.runtime
        inputs = (*objects, runtime)
        command = (*self.recipes.compiler.command, *(str(step.output) for step in inputs), *options)
        command = (*command, "-Wl,--no-undefined", "-Xlinker", f"-rpath={runtime.folder}", "-pthread")
        folder = step_folder(self.store, name, [output, *command, also])
        return Step(f"linking {name}", folder, folder / output, command, inputs)


def _only_record(records: Sequence[Record], folder: Path) -> Record:
    if len(records) != 1:
        raise BrokenRule(folder / "op_host", "definition", f"there must be one OP_ADD, not {len(records)}")
    return records[0]
