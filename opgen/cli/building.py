"""The commands that build the package, and run things with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from opgen.chips import Soc, find_soc
from opgen.cli import exporting
from opgen.cli.options import ForceOption, JsonOption, KernelOption, Operators, PerturbOption, SocOption
from opgen.cli.terminal import err, progress_bar
from opgen.cli.test_session import Session, repeat_environment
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
class _Build:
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
        self, command: Sequence[str], profile: Path | None = None, perturb: bool = False, strict: bool = False
    ) -> int:
        from opgen.sim import process
        from opgen.toolchain.command import run_command

        folders = [self.make()]
        options = [word for name, value in self.setting.items() for word in (f"--{name}", value)]
        env = repeat_environment(options, perturb)
        if self.toolkit:
            return run_command(command, python_path=folders, env={**self.toolkit.environment(), **env})
        env = {**process.REFUSE_SLOW, **env} if strict else env
        return process.run(
            command, soc=self.soc, python_path=folders, profile=profile, perturb=perturb, env=env
        )


def _choose(soc_name: str | None, kernel: str | None) -> tuple[Project, Soc, Style | None]:
    project = current_project()
    soc = project.settings.socs[0] if soc_name is None else find_soc(soc_name)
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


def _prepare(
    ops: Sequence[str],
    soc_name: str | None,
    kernel: str | None,
    target: Target,
    simulator_flag: str = "",
    force: bool = False,
) -> _Build:
    """Generates, and settles the target."""
    if simulator_flag and target is Target.NPU:
        raise UsageError(f"{simulator_flag} is for the simulator, so it cannot go with --target npu")
    project, soc, asked = _choose(soc_name, kernel)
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
        reason = "CANN is not installed, so this" if target is Target.AUTO and not simulator_flag else "This"
        err.print(
            f"{reason} is for the simulator of the {soc.model}. Nothing runs on an NPU.", style="yellow"
        )
    folder = build_folder(project, soc, style) / ("npu" if toolkit else "sim")
    request = BuildRequest(tree, project.settings.package, tuple(sorted(set(ops or known))), soc, folder)
    return _Build(request, toolkit, style)


def build(
    ops: Operators = None,
    soc: SocOption = None,
    kernel: KernelOption = None,
    target: TargetOption = Target.AUTO,
    wheel: Annotated[bool, typer.Option("--wheel", help="Also put a wheel for the NPU in dist/.")] = False,
    force: ForceOption = False,
) -> None:
    """Generate, then build what has changed."""
    if wheel and target is Target.SIM:
        raise UsageError("a wheel is for the NPU, so --wheel cannot go with --target sim")
    prepared = _prepare(ops or [], soc, kernel, Target.NPU if wheel else target, force=force)
    folder = prepared.make()
    where = prepared.soc.family if prepared.toolkit else "the simulator"
    print(f"Built {len(prepared.request.ops)} operator(s) for {where}: {folder / prepared.request.package}")
    if wheel and prepared.toolkit:
        from opgen.toolchain import npu

        print(f"Wrote {npu.build_wheel(prepared.request, prepared.toolkit, current_project().root / 'dist')}")


def _read_input(given: str) -> str:
    try:
        return given if given.lstrip().startswith("{") else Path(given).read_text("utf-8-sig", "replace")
    except OSError as error:
        raise UsageError(f"--input takes a JSON object, or a file with one: {error.strerror}") from None


def _test_project(
    ops: Sequence[str],
    soc: str | None,
    kernel: str | None,
    target: Target,
    perturb: bool,
    session: Session,
    force: bool,
) -> int:
    from opgen.project.style_survey import survey

    project, chip, asked = _choose(soc, kernel)
    found = survey(project, chip.arch, asked, ops)
    for name, reason in found.passed_over.items():
        session.skip(name, reason)
    if not found.in_package and not found.exported:
        raise UsageError("this project has no operators to test. Make one with: opgen new NAME")
    # An input is for the package's kernel, unless --kernel asks for one that only the registry has.
    exported = {} if session.given and found.in_package else found.exported
    if exported and target is Target.NPU:
        raise UsageError("exported kernels are tested on the simulator only, so leave out --target npu")
    statuses = []
    if found.in_package:
        prepared = _prepare(found.in_package, soc, kernel, target, "--perturb" * perturb, force)
        session.setting, names = prepared.setting, prepared.request.ops
        words = [asked.name if asked else "own", *names]
        start = partial(prepared.run, perturb=perturb, strict=True)
        statuses.append(session.run_worker("opgen.cli.test_worker", words, len(names), start))
    for style, those in exported.items():
        statuses.append(exporting.test_in_build_folder(project, chip, style, those, perturb, session))
    return max(statuses)


def test(
    ops: Operators = None,
    soc: SocOption = None,
    kernel: KernelOption = None,
    target: TargetOption = Target.AUTO,
    perturb: PerturbOption = False,
    exported: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Test what 'opgen export' wrote there, as it stands now."),
    ] = None,
    given: Annotated[
        str | None,
        typer.Option("--input", metavar="JSON|FILE", help="Try only this input, as a failure prints it."),
    ] = None,
    junit: Annotated[
        Path | None,
        typer.Option("--junit", "--junit-xml", "--junitxml", dir_okay=False, help="Write JUnit XML here."),
    ] = None,
    as_json: JsonOption = False,
    force: ForceOption = False,
) -> None:
    """Build, then compare each operator with PyTorch.

    The cases cover its dtypes, tile and core boundaries, layouts, special values, variants and gradient.
    """
    if exported and (kernel or target is Target.NPU):
        raise UsageError("--exported simulates a folder's own kernels; leave out --kernel and --target")
    if given is not None and len(ops or []) != 1:
        raise UsageError("--input is for one operator, so name exactly one")
    session = Session(None if given is None else _read_input(given), as_json, junit)
    with session.reporting():
        if exported:
            status = exporting.test_as_exported(exported, ops or [], soc, perturb, session)
        else:
            status = _test_project(ops or [], soc, kernel, target, perturb, session, force)
    raise typer.Exit(status)


def run(
    command: Annotated[list[str], typer.Argument(metavar="-- CMD...", show_default=False)],
    soc: SocOption = None,
    kernel: KernelOption = None,
    profile: Annotated[
        Path | None,
        typer.Option(dir_okay=False, help="On the simulator, write the launches and fallback ops here."),
    ] = None,
    target: TargetOption = Target.AUTO,
    perturb: PerturbOption = False,
    force: ForceOption = False,
) -> None:
    """Build, then run a command with the package importable. Exits as the command does."""
    prepared = _prepare([], soc, kernel, target, "--profile" if profile else "--perturb" * perturb, force)
    raise typer.Exit(prepared.run(command, profile, perturb))
