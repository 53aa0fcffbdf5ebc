"""The two places where a probe runs: an NPU, through CANN, and the simulator."""

import json
import os
import re
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Protocol

from opgen.chips import CHIP_FAMILIES, FAMILIES, SOCS, Soc
from opgen.disk import write_whole
from opgen.errors import OpgenError
from opgen.probe.processes import run_bounded
from opgen.probe.programs import SOURCE
from opgen.sim import handwritten
from opgen.sim.recipes import cache_folder
from opgen.sim.steps import step_folder
from opgen.toolchain import cann
from opgen.toolchain.cann import INSTALL_CANN, Toolkit, find_toolkit

_COMPILER_SECONDS = 600
_QUERY_SECONDS = 120
_WITHOUT_A_CHIP = "To see the simulator's answers alone, add --target sim."


class Machine(Protocol):
    @property
    def soc(self) -> Soc: ...

    @property
    def cores(self) -> int: ...

    @property
    def timing(self) -> tuple[int, int]:
        """The rounds of a timing, and the launches in each."""

    @property
    def environment(self) -> Mapping[str, str]: ...

    def build(self, files: Mapping[Path, bytes], folder: Path) -> Path:
        """Returns the program. It may use `folder`, which is empty."""


def _write(files: Mapping[Path, bytes], folder: Path) -> None:
    for name, content in files.items():
        write_whole(folder / name, content)


@dataclass(frozen=True)
class Simulator:
    soc: Soc
    timing: ClassVar[tuple[int, int]] = (1, 1)

    @property
    def cores(self) -> int:
        return self.soc.vector_cores

    @property
    def environment(self) -> Mapping[str, str]:
        """The user's settings of the simulator would change its answers."""
        kept = {name: value for name, value in os.environ.items() if not name.startswith("OPGEN_SIM_")}
        return {**kept, "OPGEN_SIM_SOC": self.soc.model, "OPGEN_SIM_STATUS_CODES": "1"}

    def build(self, files: Mapping[Path, bytes], folder: Path) -> Path:
        # The simulator's cache goes by a source's place, so the same text gets the same one.
        folder = step_folder(cache_folder(), "probe-sources", map(files.__getitem__, sorted(files)))
        _write(files, folder)
        sources = handwritten.Sources([folder / SOURCE], include_folders=[folder])
        return handwritten.build_program(sources, self.soc)


@dataclass(frozen=True)
class Chip:
    toolkit: Toolkit
    model: str  # as it calls itself
    cores: int
    soc: Soc  # the most alike of those that the simulator has
    timing: ClassVar[tuple[int, int]] = (3, 20)

    @property
    def environment(self) -> Mapping[str, str]:
        return {**os.environ, **self.toolkit.environment()}

    def build(self, files: Mapping[Path, bytes], folder: Path) -> Path:
        """By the two commands that CANN's CMake package gives, with the options of generated kernels."""
        _write(files, folder)
        source, unit, program = (str(folder / name) for name in (SOURCE, "probe.o", "probe"))
        options = [f"--npu-arch={self.soc.arch.name}", "-std=c++17", "-O3", "-fPIC", f"-I{folder}"]
        for arguments in ([*options, "-o", unit, "-c", "-x", "asc", source], [unit, "-o", program]):
            command = [str(self.toolkit.compiler), *arguments]
            ending = run_bounded(command, folder, self.environment, _COMPILER_SECONDS)
            if ending.failure:
                raise OpgenError(f"bisheng {ending.failure}:\n{ending.printed}")
        return Path(program)

    def versions(self) -> dict[str, str]:
        """Only what looks like a version, since the rest of these texts may name places."""
        command = [str(self.toolkit.compiler), "--version"]
        compiler = run_bounded(command, self.toolkit.root, self.environment, _QUERY_SECONDS).printed
        driver = ""
        with suppress(OSError):
            driver = (cann.SYSTEM_PREFIX / "driver" / "version.info").read_text("utf-8", "replace")
        return {
            "cann": self.toolkit.version or "unknown",
            "bisheng": _first(r"version (\d[\w.]*)", compiler),
            "driver": _first(r"(?mi)^version=(\d[\w.]*)", driver),
        }


def _first(pattern: str, text: str) -> str:
    found = re.search(pattern, text)
    return found[1] if found else "unknown"


def find_chip() -> Chip:
    toolkit = find_toolkit()
    if toolkit is None:
        raise OpgenError(
            f"no chip was probed, because CANN is not installed: {INSTALL_CANN}.\n{_WITHOUT_A_CHIP}"
        )
    with tempfile.TemporaryDirectory(prefix="opgen-") as scratch:
        answer, library = Path(scratch, "device.json"), toolkit.root / "lib64" / "libascendcl.so"
        command = [
            sys.executable,
            "-I",
            str(Path(__file__).with_name("ask_device.py")),
            str(library),
            str(answer),
        ]
        ending = run_bounded(command, Path(scratch), {**os.environ, **toolkit.environment()}, _QUERY_SECONDS)
        if not answer.exists():
            cause = ending.printed or f"asking it {ending.failure}"
            raise OpgenError(
                f"no chip was probed, because CANN finds no NPU: {cause}\n"
                f"Check that `npu-smi info` lists one, and source CANN's set_env.sh. {_WITHOUT_A_CHIP}"
            )
        device = json.loads(answer.read_bytes())
    soc = most_alike(device["model"], device["vector_cores"])
    toolkit.require(soc.arch.oldest_cann, soc.family)
    return Chip(toolkit, device["model"], device["vector_cores"] or soc.vector_cores, soc)


def most_alike(model: str, cores: int) -> Soc:
    # With nothing after it, Ascend910B is a chip of the first generation.
    families = [f.name for f in CHIP_FAMILIES if model.startswith(f.model_prefix) and model != "Ascend910B"]
    if not families:
        raise OpgenError(f"the chip is an {model}, and opgen has kernels only for {', '.join(FAMILIES)}")
    related = (soc for soc in SOCS if soc.family in families)
    return min(related, key=lambda soc: (soc.model != model, soc.vector_cores != cores))
