"""`opgen export --layout single`, and the testing of what it writes."""

from collections.abc import Sequence
from pathlib import Path

from opgen.chips import Soc
from opgen.cli.options import Simulation
from opgen.cli.terminal import err, progress_bar, say_simulated
from opgen.cli.test_session import Session, environment_for
from opgen.errors import UsageError
from opgen.export.folder import Recipe
from opgen.export.limits import needs_torch_package
from opgen.export.single.file import render_single
from opgen.export.writing import write_folders
from opgen.project.project import Project
from opgen.project.style_survey import analysed, survey
from opgen.schedule.styles import torch_style
from opgen.styles import Style


def export_singles(
    project: Project, names: Sequence[str], soc: Soc, asked: Style | None, prefix: str, out: Path
) -> list[Path]:
    if asked and asked.registry_only:
        raise UsageError(f"only the registry has '{asked.name}' kernels; leave out --kernel or --layout")
    found = survey(project, soc.arch, asked, names)
    operators = analysed(project, asked, names)
    for operator in (each for each in operators if each.name not in found.in_package):
        reason = found.passed_over.get(operator.name, "it has only an AI CPU kernel")
        if names:
            raise UsageError(f"{operator.name} cannot be a single file: {reason}")
        err.print(f"skipped: {operator.name}: {reason}", style="yellow")
    for operator in (each for each in operators if not names and each.name in found.in_package):
        if need := needs_torch_package(operator):
            err.print(f"skipped: {operator.name}: {need}", style="yellow")
            found.in_package.remove(operator.name)
    folders = [
        render_single(
            operator,
            project.settings.package,
            Recipe(soc, (torch_style(operator, soc.arch, asked),), prefix, is_single=True),
            project.settings.license_header,
        )
        for operator in operators
        if operator.name in found.in_package
    ]
    if not folders:
        raise UsageError("this project has no operators to export. Make one with: opgen new NAME")
    roots = write_folders(out, folders, project.build / "export")
    for root, folder in zip(roots, folders, strict=True):
        style = folder.recipe.styles[0].name
        print(
            f"Exported {root.parent.name} ({style}, for {soc.family}): {root / root.parent.name}.asc",
            flush=True,
        )
    return roots


def test_singles(
    roots: Sequence[Path], soc: Soc, simulation: Simulation, options: Sequence[str], session: Session
) -> int:
    """With `options`, `opgen test` tests the same files."""
    from opgen.sim import handwritten, process

    say_simulated(soc)
    if empty := next((root for root in roots if not any(root.glob("*.asc"))), None):
        raise UsageError(f"{empty} has lost its .asc file; export it again")
    sources = handwritten.Sources([path for root in roots for path in sorted(root.glob("*.asc"))])
    with progress_bar("Building for the simulator") as progress:
        folder = handwritten.build_extension(sources, soc, progress)
    session.setting = session.setting or {"soc": soc.model, "target": "sim"}
    env = {**process.REFUSE_SLOW, **environment_for(["--soc", soc.model, *options], simulation)}
    return session.run_worker(
        "opgen.cli.single_worker",
        list(map(str, roots)),
        len(roots),
        lambda command: process.run(
            command, soc=soc, python_path=[folder], perturb=simulation.perturb, env=env
        ),
    )
