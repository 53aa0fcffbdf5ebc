"""The commands that write specs and sources. They need neither torch nor a compiler."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from opgen.cli.checking import check as check
from opgen.cli.options import ForceOption, NewNames
from opgen.cli.terminal import out
from opgen.disk import locked, write_whole
from opgen.errors import UsageError
from opgen.project.project import Project, current_project, find_root, open_project
from opgen.spec.settings import DEFAULT_PACKAGE, Settings

if TYPE_CHECKING:
    from opgen.project.scaffold import NewOperator
    from opgen.project.sync import Change


def _create_project(folder: Path, package: str) -> None:
    from opgen.project.scaffold import create_project

    for path in create_project(folder, package):
        out.print(f"Kept your {path}")
    out.print(f"Made a project in {folder.resolve()}, with the package {package}")


def _report(changes: "list[Change]") -> None:
    written = sum(change.new is not None for change in changes)
    if changes:
        out.print(f"generated/: wrote {written} file(s), removed {len(changes) - written}")
    else:
        out.print("generated/ is up to date")


def _generate(project: Project, force: bool = False) -> None:
    from opgen.project.compile import render_project
    from opgen.project.sync import synchronise

    with locked(project.root):
        _report(synchronise(project.generated, render_project(project, project.archs), force))


def init(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", file_okay=False, show_default=False)] = Path(),
    package: Annotated[
        str, typer.Option(help="The Python package, and the namespace under torch.ops.")
    ] = DEFAULT_PACKAGE,
) -> None:
    """Make a project: opgen.yaml, op_specs/, tests/ and a CI workflow."""
    _create_project(folder, package)
    _generate(open_project(folder.resolve()))


def new(
    names: NewNames,
    compute: Annotated[str | None, typer.Option(help="The formula. Alone, it gives the schema too.")] = None,
    schema: Annotated[str | None, typer.Option(help="A PyTorch schema.")] = None,
    dtypes: Annotated[str | None, typer.Option(metavar="A,B", help="Such as float32,float16.")] = None,
    custom: Annotated[
        bool, typer.Option("--custom", help="Also write a compute body in Ascend C, which is yours to edit.")
    ] = False,
    from_torch: Annotated[
        str | None,
        typer.Option(metavar="MODULE:THING", help="Trace this function or nn.Module, and test against it."),
    ] = None,
    from_msopgen: Annotated[
        Path | None, typer.Option(metavar="FILE.json", help="Take the schema and dtypes from this prototype.")
    ] = None,
    force: ForceOption = False,
) -> None:
    """Write a spec and a test for each operator, and generate.

    A name from the catalog gives the finished spec, and any other a starter. Outside a project, this
    first makes one in the current folder.
    """
    from opgen.project.scaffold import NewOperator

    if from_torch is not None and (compute or from_msopgen or len(names) > 1):
        raise UsageError(
            "--from-torch gives one operator its formula: no --compute, --from-msopgen or second name"
        )
    if from_msopgen and schema:
        raise UsageError("--from-msopgen gives the schema, so leave out --schema")
    root = find_root(Path.cwd()) or Path.cwd()
    operators = [NewOperator(name, compute, schema, dtypes) for name in names]
    if from_torch is not None:
        from opgen.toolchain.installed import require_package

        require_package("torch", "--from-torch")
        # Tracing needs no NPU, and loading torch_npu fails on a machine with no driver.
        os.environ.setdefault("TORCH_DEVICE_BACKEND_AUTOLOAD", "0")
        from opgen.importers.from_torch import from_torch as traced

        operators = [traced(from_torch, operators[0], root)]
    if from_msopgen:
        from opgen.importers.msopgen import from_msopgen as converted

        operators = [converted(from_msopgen, operator) for operator in operators]
    with locked(root):
        add_operators(operators, force, custom)


def _write_new(project: Project, files: Mapping[str, str]) -> None:
    for path, text in files.items():
        if os.path.lexists(project.root / path):
            out.print(f"Kept your {path}")
        else:
            write_whole(project.root / path, text.encode(), project.build)
            out.print(f"Wrote {path}")


def add_operators(operators: "list[NewOperator]", force: bool, custom: bool) -> None:
    from opgen.project.adding import plan_addition
    from opgen.project.sync import KeptFilesError, synchronise

    root = find_root(Path.cwd())  # again, since a run that held the lock may have made the project
    project = open_project(root) if root else Project(Path.cwd(), Settings())
    addition = plan_addition(project, operators, custom)
    if root is None:
        _create_project(project.root, project.settings.package)
    _write_new(project, addition.tests_and_bodies)
    # The specs come last, so that after a kill or on a full disk the same command can be given again.
    try:
        changes = synchronise(project.generated, addition.generated, force)
    except KeptFilesError:
        _write_new(project, addition.specs)
        raise
    _write_new(project, addition.specs)
    _report(changes)
    for note in addition.notes:
        out.print(note, style="yellow")


def generate(force: ForceOption = False) -> None:
    """Write generated/: only the files that changed, and remove those that are left over."""
    _generate(current_project(), force)
