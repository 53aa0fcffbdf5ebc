"""From a command's options to a package that is generated, and ready to be built and run."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from opgen.chips import Soc
from opgen.cli.options import Simulation
from opgen.cli.terminal import err, progress_bar, say_simulated
from opgen.cli.test_session import environment_for
from opgen.errors import OpgenError, UsageError
from opgen.project.fresh_tree import build_folder, fresh_tree, operators_in
from opgen.project.project import Project, check_names, current_project
from opgen.styles import Style, find_style
from opgen.toolchain.cann import INSTALL_CANN, Toolkit, find_toolkit
from opgen.toolchain.request import BuildRequest


class Target(StrEnum):
    AUTO = "auto"
    NPU = "npu"
    SIM = "sim"


TargetOption = Annotated[
    Target,
    typer.Option(
        case_sensitive=False, help="auto is the NPU where CANN is installed, and else the simulator."
    ),
]


@dataclass(frozen=True)
class Build:
    request: BuildRequest
    toolkit: Toolkit | None  # None for the simulator
    asked: Style | None = None

    @property
    def soc(self) -> Soc:
        return self.request.soc

    @property
    def setting(self) -> dict[str, str]:
        """As the options that choose it."""
        chosen = {"soc": self.soc.model, "target": "npu" if self.toolkit else "sim"}
        return chosen | ({"kernel": self.asked.name} if self.asked else {})

    def make(self) -> Path:
        """Returns the folder that the package is in."""
        if self.toolkit:
            from opgen.toolchain import npu

            with progress_bar(f"Building for {self.soc.family}") as progress:
                return npu.build(self.request, self.toolkit, progress)
        from opgen.sim import build as simulator

        with progress_bar("Building for the simulator") as progress:
            return simulator.build(self.request, progress)

    def run(
        self,
        command: Sequence[str],
        simulation: Simulation,
        profile: Path | None = None,
        strict: bool = False,
    ) -> int:
        from opgen.sim import process
        from opgen.toolchain.command import run_command

        folders = [self.make()]
        options = [word for name, value in self.setting.items() for word in (f"--{name}", value)]
        env = environment_for(options, simulation)
        if self.toolkit:
            return run_command(command, python_path=folders, env={**self.toolkit.environment(), **env})
        env = {**process.REFUSE_SLOW, **env} if strict else env
        return process.run(
            command, soc=self.soc, python_path=folders, profile=profile, perturb=simulation.perturb, env=env
        )


def choose(soc_name: str | None, kernel: str | None) -> tuple[Project, Soc, Style | None]:
    project = current_project()
    soc = project.soc(soc_name)
    return project, soc, None if kernel is None else find_style(kernel, soc.arch)


def _style_of_package(project: Project, soc: Soc, asked: Style | None, ops: Sequence[str]) -> Style | None:
    """None if the operators have that style anyway."""
    if asked is None:
        return None
    if asked.registry_only:
        raise UsageError(
            f"the torch package cannot hold '{asked.name}' kernels, since {asked.registry_only}. "
            "They are for 'opgen export' and 'opgen test'."
        )
    from opgen.project.style_survey import survey

    found = survey(project, soc.arch, asked, ops)
    for name, reason in found.passed_over.items():
        err.print(f"{name} keeps its own style: {reason}", style="yellow")
    return asked if found.changes_a_style else None


def prepare(
    ops: Sequence[str],
    soc_name: str | None,
    kernel: str | None,
    target: Target,
    simulator_flag: str = "",
    force: bool = False,
) -> Build:
    """Generates, and settles the target."""
    if simulator_flag and target is Target.NPU:
        raise UsageError(f"{simulator_flag} is for the simulator, so it cannot go with --target npu")
    project, soc, asked = choose(soc_name, kernel)
    style = _style_of_package(project, soc, asked, ops)
    tree = fresh_tree(project, soc, style, force)
    known = operators_in(tree)
    check_names(ops, known)

    toolkit = None if target is Target.SIM or simulator_flag else find_toolkit()
    if toolkit is None and target is Target.NPU:
        raise OpgenError(f"CANN is not installed, and a build for the NPU needs it. {INSTALL_CANN}")
    if toolkit and asked:
        toolkit.require(asked.oldest_cann, f"a '{asked.name}' kernel")
    if toolkit is None:
        say_simulated(soc, "CANN is not installed" if target is Target.AUTO and not simulator_flag else "")
    folder = build_folder(project, soc, style) / ("npu" if toolkit else "sim")
    request = BuildRequest(tree, project.settings.package, tuple(sorted(set(ops or known))), soc, folder)
    return Build(request, toolkit, style)
