"""The commands that only tell."""

import ast
import textwrap
from collections import defaultdict
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from opgen import __version__
from opgen.chips import DEFAULT_SOC, find_soc
from opgen.cli.options import JsonOption
from opgen.cli.terminal import out, print_json
from opgen.errors import OpgenError, UsageError
from opgen.project.catalog import catalog
from opgen.project.project import Project, find_root, open_project
from opgen.spec.source import Problem, SpecError

if TYPE_CHECKING:
    from opgen.cli.machine_survey import Finding

_CHIP_REPORT = "opgen-chip-report.json"
_NEEDED_FOR = {"both": "To install it", "npu": "Only for an NPU build", "aicpu": "Only to test aicpu kernels"}


def _functions() -> list[dict[str, Any]]:
    from opgen.frontend.library import ALIASES, library

    return [
        {
            "name": name,
            "parameters": ast.unparse(function.definition.args),
            "aliases": [alias for alias, original in ALIASES.items() if original == name],
        }
        for name, function in sorted(library().items())
        if not name.startswith("_")
    ]


def _operators(project: Project) -> list[dict[str, Any]]:
    from opgen.project.compile import load_specs

    problems: list[Problem] = []
    specs = load_specs(project.sources(problems), problems)
    if problems:
        raise SpecError(*problems)
    return [
        {
            "name": spec.name,
            "schema": str(spec.schema),
            "dtypes": [dtype.value for dtype in spec.dtypes],
            "doc": spec.doc,
            "path": spec.path,
        }
        for spec in sorted(specs, key=lambda spec: spec.name)
    ]


def _show_functions() -> None:
    for function in _functions():
        aliases = f"  also {', '.join(function['aliases'])}" if function["aliases"] else ""
        out.print(f"{function['name']}({function['parameters']}){aliases}")


def _show_project(project: Project) -> None:
    from opgen.project.handwritten import handwritten_paths

    lines = [f"  {entry['schema']}  [{', '.join(entry['dtypes'])}]" for entry in _operators(project)]
    lines += [f"  {name}  [hand-written]" for name in handwritten_paths(project)]
    out.print(f"In this project, under torch.ops.{project.settings.package}:", style="bold")
    out.print("\n".join(lines or ["  none"]) + "\n")


def _show_catalog() -> None:
    out.print("In the catalog, for 'opgen new NAME':", style="bold")
    families = defaultdict(list)
    for name, path in catalog().items():
        families[path.parent.name].append(name)
    for family, names in families.items():
        text = f"{family}: {' '.join(names)}"
        out.print(textwrap.fill(text, min(out.width, 110), initial_indent="  ", subsequent_indent="      "))


def _listing(project: Project | None) -> dict[str, Any]:
    return {
        "package": project.settings.package if project else None,
        "operators": _operators(project) if project else [],
        "catalog": [{"name": name, "family": path.parent.name} for name, path in catalog().items()],
    }


def list_operators(
    functions: Annotated[
        bool, typer.Option("--functions", help="List what a formula can call instead.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """List the project's operators, and the catalog's."""
    if functions:
        if as_json:
            print_json({"functions": _functions()})
        else:
            _show_functions()
        return
    root = find_root(Path.cwd())
    project = open_project(root) if root else None
    if as_json:
        print_json(_listing(project))
        return
    if project:
        _show_project(project)
    _show_catalog()


def schema(
    project: Annotated[bool, typer.Option("--project", help="That of opgen.yaml instead.")] = False,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = False,  # it is JSON either way
) -> None:
    """Print the JSON Schema of a spec."""
    from opgen.spec.json_schema import settings_schema, spec_schema

    print_json(settings_schema() if project else spec_schema())


def _show_finding(finding: "Finding") -> None:
    is_needed = finding.needed_for == "both"
    state, style = (
        ("ok", "green") if finding.found else ("MISSING", "red") if is_needed else ("absent", "yellow")
    )
    out.print(f"{state:8}{finding.what}: {finding.detail}", style=style)
    if not finding.found:
        out.print(f"{'':8}{_NEEDED_FOR[finding.needed_for]}: {finding.install}")


class ProbeTarget(StrEnum):
    NPU = "npu"
    SIM = "sim"


def doctor(
    chip: Annotated[
        bool, typer.Option("--chip", help="Run small kernels on the NPU, and compare with the simulator.")
    ] = False,
    target: Annotated[
        ProbeTarget | None,
        typer.Option(case_sensitive=False, help="With --chip: sim runs them on the simulator alone."),
    ] = None,
    soc: Annotated[str | None, typer.Option(help="With --target sim: the chip to simulate.")] = None,
    report: Annotated[
        Path | None,
        typer.Option(dir_okay=False, help=f"With --chip: where the report goes. By default, {_CHIP_REPORT}."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Show what is installed and what is missing. Fails if nothing can be built."""
    if not chip:
        if target or soc is not None or report:
            raise UsageError("--target, --soc and --report go with --chip")
        _show_survey(as_json)
        return
    from opgen.cli.probing import probe_chip

    if soc is not None and target is not ProbeTarget.SIM:
        raise UsageError("--soc goes with --target sim. An NPU says itself which chip it is.")
    simulated_only = find_soc(DEFAULT_SOC if soc is None else soc) if target is ProbeTarget.SIM else None
    probe_chip(simulated_only, report or Path(_CHIP_REPORT), as_json)


def _show_survey(as_json: bool) -> None:
    from opgen.cli.machine_survey import survey

    findings = survey()
    missing = [finding.what for finding in findings if not finding.found and finding.needed_for == "both"]
    for_npu = all(finding.found for finding in findings if finding.needed_for != "aicpu")
    if as_json:
        ready = {"sim": not missing, "npu": for_npu}
        print_json({"version": __version__, "ready": ready, "findings": [*map(asdict, findings)]})
    else:
        for finding in findings:
            _show_finding(finding)
    if missing:
        raise OpgenError(f"new, generate and check work. To build, install: {', '.join(missing)}")
    if not as_json:
        out.print(f"Ready for {'the NPU and ' * for_npu}the simulator.", style="bold")
