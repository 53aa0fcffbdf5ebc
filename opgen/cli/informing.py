"""The commands that only tell."""

import ast
import textwrap
from collections import defaultdict
from pathlib import Path
from typing import Annotated

import typer

from opgen.cli.terminal import out
from opgen.errors import OpgenError
from opgen.project.project import find_root, open_project

_NEEDED_FOR = {"both": "To install it", "npu": "Only for an NPU build", "aicpu": "Only to test aicpu kernels"}


def _paragraph(heading: str, words: list[str]) -> None:
    out.print(
        textwrap.fill(
            f"{heading}: {' '.join(words)}",
            min(out.width, 110),
            initial_indent="  ",
            subsequent_indent="      ",
        )
    )


def _list_functions() -> None:
    from opgen.formula.library import ALIASES, library

    for name, function in sorted(library().items()):
        aliases = [alias for alias, original in ALIASES.items() if original == name]
        if not name.startswith("_"):
            out.print(
                f"{name}({ast.unparse(function.definition.args)})"
                + (f"  also {', '.join(aliases)}" if aliases else "")
            )


def list_operators(
    functions: Annotated[
        bool, typer.Option("--functions", help="List what a formula can call instead.")
    ] = False,
) -> None:
    """List the project's operators, and the catalog's."""
    from opgen.project.catalog import catalog
    from opgen.project.compile import load_specs
    from opgen.spec.source import Problem, SpecError

    if functions:
        _list_functions()
        return
    problems: list[Problem] = []
    if root := find_root(Path.cwd()):
        project = open_project(root)
        specs = load_specs(project.sources(problems), problems)
        if problems:
            raise SpecError(*problems)
        out.print(f"In this project, under torch.ops.{project.settings.package}:", style="bold")
        for spec in sorted(specs, key=lambda spec: spec.name):
            out.print(f"  {spec.schema}  [{', '.join(dtype.value for dtype in spec.dtypes)}]")
        out.print("" if specs else "  none\n")
    out.print("In the catalog, for 'opgen new NAME':", style="bold")
    families = defaultdict(list)
    for name, path in catalog().items():
        families[path.parent.name].append(name)
    for family, names in families.items():
        _paragraph(family, names)


def doctor() -> None:
    """Show what is installed and what is missing. Fails if nothing can be built."""
    from opgen.toolchain.survey import survey

    findings = survey()
    for finding in findings:
        is_needed = finding.needed_for == "both"
        state, style = (
            ("ok", "green") if finding.found else ("MISSING", "red") if is_needed else ("absent", "yellow")
        )
        out.print(f"{state:8}{finding.what}: {finding.detail}", style=style)
        if not finding.found:
            out.print(f"{'':8}{_NEEDED_FOR[finding.needed_for]}: {finding.install}")
    if missing := [
        finding.what for finding in findings if not finding.found and finding.needed_for == "both"
    ]:
        raise OpgenError(f"new, generate and check work. To build, install: {', '.join(missing)}")
    everything = all(finding.found for finding in findings if finding.needed_for != "aicpu")
    out.print(
        "Ready for the NPU and the simulator." if everything else "Ready for the simulator.", style="bold"
    )
