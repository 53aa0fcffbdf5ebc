"""`opgen fuse`: which operators a model would gain most from."""

import contextlib
import os
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from opgen.chips import Soc
from opgen.cli.authoring import add_operators
from opgen.cli.options import ForceOption, JsonOption, SocOption
from opgen.cli.terminal import out, print_json
from opgen.cli.text_table import table
from opgen.disk import locked
from opgen.project.project import Project, find_root, open_project
from opgen.spec.settings import Settings
from opgen.toolchain.installed import require_package

if TYPE_CHECKING:
    from opgen.fuse.findings import Finding


def _findings(target: str, project: Project, soc: Soc) -> "list[Finding]":
    # Capturing needs no NPU, and loading torch_npu fails on a machine with no driver.
    os.environ.setdefault("TORCH_DEVICE_BACKEND_AUTOLOAD", "0")
    from opgen.fuse.capture import capture
    from opgen.fuse.findings import findings
    from opgen.project.compile import plan_project
    from opgen.runtime.fusing import graphs_in
    from opgen.runtime.graph_terms import quiet_refusals

    known = plan_project(project, [soc.arch]) if project.specs.is_dir() else []
    with quiet_refusals():
        return findings(list(graphs_in(capture(target, project.root))), soc, known)


def _as_json(finding: "Finding", is_written: bool) -> dict[str, Any]:
    return {
        "name": finding.spec.name,
        "schema": str(finding.spec.schema),
        "compute": finding.spec.formula,
        "is_new": finding.new is not None,
        "path": finding.spec.path if is_written or finding.new is None else None,
        "places": finding.places,
        "sources": finding.sources,
        "launches_apart": finding.apart.launches,
        "launches_fused": finding.fused.launches,
        "modelled_us_apart": finding.apart.microseconds,
        "modelled_us_fused": finding.fused.microseconds,
        "modelled_us_saved": finding.saved_microseconds,
    }


def _show(found: "Sequence[Finding]", soc: Soc) -> None:
    rows = [
        [
            each.spec.name + " (in the project)" * (each.new is None),
            str(each.places),
            f"{each.apart.launches} -> {each.fused.launches}",
            f"{each.apart.microseconds:,.1f} -> {each.fused.microseconds:,.1f}",
            f"{each.saved_microseconds:,.1f}",
        ]
        for each in found
    ]
    out.print(
        f"One forward pass on the {soc.model}, modelled, against one operator for each step", style="bold"
    )
    out.print(table(["operator", "places", "launches", "us", "us saved"], rows, right=range(1, 5)))
    for each in found:
        if each.new:
            out.print(f"\n{each.spec.schema}", style="bold")
            out.print(textwrap.indent(each.spec.formula, "    "))


def fuse(
    target: Annotated[
        str,
        typer.Argument(
            metavar="MODULE:FUNCTION",
            help="It returns a model and a tuple of example inputs.",
            show_default=False,
        ),
    ],
    write: Annotated[
        bool, typer.Option("--write", help="Save the specs and their tests, and generate.")
    ] = False,
    top: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the N that save most.")] = None,
    soc: SocOption = None,
    as_json: JsonOption = False,
    force: ForceOption = False,
) -> None:
    """Find the operators that would save a model the most time.

    Outside a project, --write first makes one in the current folder.
    """
    require_package("torch", "opgen fuse")
    root = find_root(Path.cwd())
    project = open_project(root) if root else Project(Path.cwd(), Settings())
    chip = project.soc(soc)
    with contextlib.redirect_stdout(sys.stderr) if as_json else contextlib.nullcontext():
        found = _findings(target, project, chip)[:top]
        new = [each.new for each in found if each.new]
        if not found:
            out.print("No two steps of this model can be fused.")
        elif not as_json:
            _show(found, chip)
            out.print("\n--write saves them." if new and not write else "")
        if write and new:
            with locked(project.root):
                add_operators(new, force, custom=False)
    if as_json:
        print_json({"soc": chip.model, "operators": [_as_json(each, write) for each in found]})
