"""How each kind of source is compiled and linked for the simulator."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path

import platformdirs

from opgen.chips import Arch
from opgen.sim.includes import IncludeGraph
from opgen.sim.instrumentation import pointer_check_flags
from opgen.sim.source_copies import copy_of, copying_version, place_of_copy
from opgen.sim.steps import Step, make, prune, step_folder
from opgen.sim.unsupported import explain_unsupported
from opgen.toolchain.compiler import find_compiler
from opgen.toolchain.installed import InstalledPackage, require_package, torch_prefix
from opgen.toolchain.request import Progress

SIM = Path(__file__).resolve().parent
INCLUDE = SIM / "include"
_CACHE_BYTES = 2 << 30
_UNIT = Path("unity-build.cpp")

# The chip rounds after every instruction, so the compiler may not fuse a multiply with an add.
_EVERYWHERE = ("-fPIC", "-pthread", "-ffp-contract=off", "-w", f"-I{INCLUDE}")
_RUNTIME = ("-std=c++17", "-O3", "-fno-math-errno", "-fno-trapping-math")
_SYSTEM_LIBRARIES = ("-pthread", "-ldl")
# Hidden symbols let two packages share a process, although their C++ names are the same.
HIDDEN = ("-fvisibility=hidden", "-fvisibility-inlines-hidden")


def cache_folder() -> Path:
    """Where what all of a user's projects share is kept."""
    return Path(os.environ.get("OPGEN_CACHE_DIR") or platformdirs.user_cache_dir("opgen")).absolute()


def kernel_flags(arch: Arch) -> tuple[str, ...]:
    # The instructions themselves are in the optimised runtime. -g1 lets a fault name the calling line.
    return ("-O0", "-g1", f"-D__NPU_ARCH__={arch.number}")


class Recipes:
    """Steps for the compiler, torch and simulator sources that are there now."""

    def __init__(self) -> None:
        self.compiler = find_compiler()
        self.cache = cache_folder()
        self._tools = (self.compiler.version, copying_version())
        self._own_sources = IncludeGraph([INCLUDE])

    def make_shared(self, goals: Sequence[Step], progress: Progress) -> None:
        """Builds steps that live in the per-user cache."""
        if make(goals, self.cache / "build.lock", progress):
            self.prune_cache()

    def prune_cache(self) -> None:
        prune(self.cache, _CACHE_BYTES)

    @cached_property
    def torch(self) -> InstalledPackage:
        return require_package("torch", "running operators on the simulator")

    @cached_property
    def torch_flags(self) -> tuple[str, ...]:
        headers = torch_prefix(self.torch) / "include"
        # Part of every command, and so of every digest, in place of torch's thousands of headers.
        library = (self.torch.folder / "lib" / "libc10.so").stat()
        identity = f"-DOPGEN_TORCH_BUILD={self.torch.version}/{library.st_size}/{library.st_mtime_ns}"
        api_headers = headers / "torch" / "csrc" / "api" / "include"
        # NDEBUG as in torch's own build: some of its classes have other members without it.
        return ("-std=c++20", "-DNDEBUG", "-isystem", str(headers), "-isystem", str(api_headers), identity)

    @cached_property
    def runtime_objects(self) -> list[Step]:
        sources = sorted((SIM / "runtime").rglob("*.cpp"))
        return [
            self.host_object(self.cache, path.stem, [path], self._own_sources, _RUNTIME) for path in sources
        ]

    @cached_property
    def runtime(self) -> Step:
        return self._named_library("libopgen_sim.so", self.runtime_objects, ())

    @cached_property
    def device_object(self) -> Step:
        # One unit, since most of the time goes into reading torch's headers.
        sources = sorted((SIM / "torch").glob("*.cpp"))
        return self.host_object(
            self.cache, "npu_device", sources, self._own_sources, ("-O1", *self.torch_flags)
        )

    @cached_property
    def device(self) -> Step:
        return self._named_library(
            "libopgen_npu.so", [self.device_object, self.runtime], self._torch_libraries
        )

    def precompiled(self, title: str, headers: Sequence[str], flags: Sequence[str]) -> Step:
        """Precompiles headers of torch or of the compiler, for units that compile with `flags`."""
        name, text = f"{title}_headers.h", "".join(f"#include <{header}>\n" for header in headers).encode()
        # The digest already covers the headers, and clang would refuse one that was merely touched.
        untimed = ("-Xclang", "-fno-pch-timestamp") if self.compiler.is_clang else ()
        command = (*self.compiler.command, *_EVERYWHERE, *flags, *untimed, "-x", "c++-header", name)
        folder = step_folder(self.cache, name, [self.compiler.version, *command, text])
        label, output = f"precompiling the {title} headers", folder / f"{name}.gch"
        return Step(label, folder, output, command, files=lambda: {Path(name): text})

    def host_object(
        self,
        store: Path,
        name: str,
        sources: Sequence[Path],
        graph: IncludeGraph,
        flags: Sequence[str],
        header: Step | None = None,
    ) -> Step:
        """Compiles `sources` as one unit. The same text in another folder gives the same step."""
        command = self._compile_command(flags, header)
        folder = step_folder(store, name, [*self._tools, *command, *graph.digests(sources)])
        # An #include line cannot hold every path, so the part that the user chose goes in an option.
        root = Path(os.path.commonpath([path.parent for path in sources]))
        unit = b"".join(b'#include "%b"\n' % bytes(path.relative_to(root)) for path in sources)
        return Step(
            f"compiling {name}",
            folder,
            folder / f"{name}.o",
            (*command, "-iquote", str(place_of_copy(root)), *_search_options(graph), _UNIT.name),
            needs=(header,) if header else (),
            files=lambda: {_UNIT: unit, **_copies(sources, graph)},
        )

    def kernel_object(
        self,
        store: Path,
        source: Path,
        graph: IncludeGraph,
        flags: Sequence[str],
        header: Step | None = None,
        before: Sequence[Path] = (),
    ) -> Step:
        """Compiles an Ascend C source, in one unit with any before it from the same folder.

        Fault reports name them, so their places are part of the digest.
        """
        sources = [*before, source]
        search = (*_search_options(graph), "-idirafter", str(source.parent))
        texts = _users_files(sources, graph).values()
        checks = pointer_check_flags(texts, flags, self.compiler.is_clang)
        if checks and self.compiler.is_clang:  # it refuses a header that was precompiled without them
            header = None
        flags = (*flags, *checks)
        included = (word for path in before for word in ("-include", str(place_of_copy(path))))
        command = (
            *self._compile_command(flags, header),
            *search,
            *included,
            "-x",
            "c++",
            str(place_of_copy(source)),
        )
        folder = step_folder(store, sources[0].stem, [*self._tools, *command, *graph.digests(sources)])
        return Step(
            f"compiling {sources[0].name}",
            folder,
            folder / "kernel.o",
            command,
            needs=(header,) if header else (),
            files=lambda: _copies(sources, graph),
            explain=lambda output: explain_unsupported(output, _users_files(sources, graph)),
        )

    def extension(
        self,
        store: Path,
        library: Path,
        objects: Sequence[Step],
        files: Mapping[Path, bytes],
        with_device: bool = True,
    ) -> Step:
        """Links a torch extension. The step's folder, with `files` in it, is fit for PYTHONPATH."""
        options = ("-shared", "-Wl,--no-undefined", *self._torch_libraries)
        return self._link(
            store, library, [*objects, *[self.device] * with_device, self.runtime], options, files
        )

    def program(self, store: Path, name: str, objects: Sequence[Step]) -> Step:
        # The linker keeps the first copy of an inline function, and a kernel's may report its accesses.
        return self._link(store, Path(name), [*self.runtime_objects, *objects], (), {})

    @property
    def _torch_libraries(self) -> tuple[str, ...]:
        return (f"-L{self.torch.folder / 'lib'}", "-ltorch_cpu", "-lc10")

    def _compile_command(self, flags: Iterable[str], header: Step | None) -> tuple[str, ...]:
        precompiled = ("-include", str(header.output.with_suffix(""))) if header else ()
        return (*self.compiler.command, *_EVERYWHERE, *flags, *precompiled, "-c")

    def _named_library(self, name: str, inputs: Sequence[Step], libraries: Sequence[str]) -> Step:
        options = ("-shared", "-Wl,--no-undefined", f"-Wl,-soname,{name}", *libraries)
        return self._link(self.cache, Path(name), inputs, options, {})

    def _link(
        self,
        store: Path,
        output: Path,
        inputs: Sequence[Step],
        options: Sequence[str],
        files: Mapping[Path, bytes],
    ) -> Step:
        command = (
            *self.compiler.command,
            *(str(step.output) for step in inputs),
            *options,
            *_SYSTEM_LIBRARIES,
        )
        contents = [part for name, text in files.items() for part in (bytes(name), text)]
        folder = step_folder(store, output.parts[0], [str(output), *command, *contents])
        return Step(f"linking {output}", folder, folder / output, command, tuple(inputs), lambda: files)


@cache
def _is_ours(path: Path) -> bool:
    return path.is_relative_to(INCLUDE)


def _users_files(sources: Sequence[Path], graph: IncludeGraph) -> dict[Path, bytes]:
    return {path: graph.read(path) for path in graph.closure(sources) if not _is_ours(path)}


def _copies(sources: Sequence[Path], graph: IncludeGraph) -> dict[Path, bytes]:
    return {place_of_copy(path): copy_of(path, text) for path, text in _users_files(sources, graph).items()}


def _search_options(graph: IncludeGraph) -> list[str]:
    # The originals come last, for an #include that names its file through a macro.
    folders = [path for path in graph.folders if path != INCLUDE]
    return [f"-I{path}" for path in (*map(place_of_copy, folders), *folders)]
