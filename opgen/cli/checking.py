"""`opgen check`, the gate for commits and CI. It needs neither torch nor a compiler."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from opgen.cli.options import JsonOption
from opgen.cli.terminal import err, out, print_json
from opgen.errors import OpgenError
from opgen.project.project import current_project

if TYPE_CHECKING:
    from opgen.project.sync import Change


def _entry(change: "Change", folder: str) -> dict[str, str]:
    state = "missing" if change.old is None else "left over" if change.new is None else "changed"
    return {"path": f"{folder}/{change.path}", "state": state, "diff": "".join(change.diff(folder))}


def check(
    folder: Annotated[
        Path,
        typer.Argument(
            metavar="[DIR]", exists=True, file_okay=False, show_default=False, help="The project's folder."
        ),
    ] = Path(),
    as_json: JsonOption = False,
) -> None:
    """Fail, with a diff, if generated/ is not what the specs give. Writes nothing."""
    from opgen.project.compile import render_project
    from opgen.project.sync import find_changes, what_to_run

    project = current_project(folder)
    changes = find_changes(project.generated, render_project(project, project.archs))
    entries = [_entry(change, project.generated.name) for change in changes]
    if as_json:
        print_json({"up_to_date": not entries, "files": entries})
    elif entries:
        sys.stdout.writelines(entry["diff"] for entry in entries)
        sys.stdout.flush()
        err.print("\n".join(f"{entry['state']}: {entry['path']}" for entry in entries))
    else:
        out.print("generated/ is up to date")
    if entries:
        advice = what_to_run(project.generated, changes)
        raise OpgenError(f"{len(entries)} generated file(s) do not match the specs. {advice}")
