"""The commands that build the package, and run things with it."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from opgen.cli import exporting, folder_testing
from opgen.cli.options import (
    AutoSyncOption,
    ForceOption,
    JsonOption,
    KernelOption,
    Operators,
    PerturbOption,
    Simulation,
    SocOption,
)
from opgen.cli.preparing import Target, TargetOption, choose, prepare
from opgen.cli.test_session import Session
from opgen.errors import UsageError
from opgen.project.project import current_project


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
    prepared = prepare(ops or [], soc, kernel, Target.NPU if wheel else target, force=force)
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
    simulation: Simulation,
    session: Session,
    force: bool,
) -> int:
    from opgen.project.handwritten import handwritten_paths
    from opgen.project.style_survey import survey

    project, chip, asked = choose(soc, kernel)
    found = survey(project, chip.arch, asked, ops)
    for name, reason in found.passed_over.items():
        session.skip(name, reason)
    for name in [] if ops else handwritten_paths(project):
        session.skip(name, "it is hand-written, and has no spec to test it by")
    if not found.in_package and not found.exported:
        raise UsageError("this project has no operators to test. Make one with: opgen new NAME")
    # An input is for the package's kernel, unless --kernel asks for one that only the registry has.
    exported = {} if session.given and found.in_package else found.exported
    if exported and target is Target.NPU:
        raise UsageError("exported kernels are tested on the simulator only, so leave out --target npu")
    statuses = []
    if found.in_package:
        prepared = prepare(found.in_package, soc, kernel, target, simulation.first_flag, force)
        session.setting, names = prepared.setting, prepared.request.ops
        words = [asked.name if asked else "own", *names]
        start = partial(prepared.run, simulation=simulation, strict=True)
        statuses.append(session.run_worker("opgen.cli.test_worker", words, len(names), start))
    for style, those in exported.items():
        statuses.append(exporting.test_in_build_folder(project, chip, style, those, simulation, session))
    return max(statuses)


def test(
    ops: Operators = None,
    soc: SocOption = None,
    kernel: KernelOption = None,
    target: TargetOption = Target.AUTO,
    perturb: PerturbOption = False,
    auto_sync: AutoSyncOption = None,
    exported: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Test what 'opgen export' wrote there, or a hand-written folder."),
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
    reference: folder_testing.ReferenceOption = None,
    shapes: folder_testing.ShapeOption = None,
    settings: folder_testing.SetOption = None,
    ranges: folder_testing.RangeOption = None,
    dtypes: folder_testing.DtypeOption = None,
    tolerance: folder_testing.ToleranceOption = None,
    include_folders: folder_testing.IncludeOption = None,
    defines: folder_testing.DefineOption = None,
) -> None:
    """Build, then compare each operator with PyTorch.

    The cases cover its dtypes, tile and core boundaries, layouts, special values, variants and gradient.
    """
    if exported and (kernel or target is Target.NPU):
        raise UsageError("--exported simulates a folder's own kernels; leave out --kernel and --target")
    if reference is None and any((shapes, settings, ranges, dtypes, tolerance, include_folders, defines)):
        raise UsageError("the options for a hand-written folder go with --exported DIR and --reference")
    if reference is not None and not exported:
        raise UsageError("--reference goes with --exported DIR; a spec has a 'reference' key")
    if given is not None and reference is None and len(ops or []) != 1:
        raise UsageError("--input is for one operator, so name exactly one")
    session = Session(None if given is None else _read_input(given), as_json, junit)
    simulation = Simulation(perturb, auto_sync)
    with session.reporting():
        if exported and reference is not None:
            from opgen.verify.exported.handwritten_request import Request

            request = Request(reference, shapes or (), settings or (), ranges or (), dtypes or (), tolerance)
            status = folder_testing.test_folder(
                exported, ops or [], request, include_folders or (), defines or (), soc, simulation, session
            )
        elif exported:
            status = exporting.test_as_exported(exported, ops or [], soc, simulation, session)
        else:
            status = _test_project(ops or [], soc, kernel, target, simulation, session, force)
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
    auto_sync: AutoSyncOption = None,
    force: ForceOption = False,
) -> None:
    """Build, then run a command with the package importable. Exits as the command does."""
    simulation = Simulation(perturb, auto_sync)
    prepared = prepare([], soc, kernel, target, "--profile" if profile else simulation.first_flag, force)
    raise typer.Exit(prepared.run(command, simulation, profile))
