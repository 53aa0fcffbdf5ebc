"""The arguments and options that commands share, with their shell completion."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated

import typer

from opgen.chips import FAMILIES, SOCS
from opgen.errors import OpgenError, UsageError
from opgen.project.catalog import catalog
from opgen.project.project import current_project
from opgen.styles import STYLES


def check_defines(defines: Iterable[str]) -> None:
    for define in defines:
        if not re.fullmatch(r"[A-Za-z_]\w*(\([\w, .]*\))?(=.*)?", define):
            raise UsageError(f"-D takes NAME or NAME=VALUE, not '{define}'")


def _starting_with(incomplete: str, words: Iterable[str]) -> list[str]:
    return [word for word in words if word.startswith(incomplete)]


def _complete_operator(incomplete: str) -> list[str]:
    from opgen.project.compile import load_specs

    try:
        specs = load_specs(current_project().sources([]), [])
    except OpgenError:  # a message would land in the middle of the user's line
        return []
    return _starting_with(incomplete, sorted(spec.name for spec in specs))


def _complete_catalog_name(incomplete: str) -> list[str]:
    return _starting_with(incomplete, sorted(catalog()))


def _complete_soc(incomplete: str) -> list[str]:
    return _starting_with(incomplete, [*FAMILIES, *(soc.model for soc in SOCS)])


def _complete_style(incomplete: str) -> list[str]:
    return _starting_with(incomplete, STYLES)


Operator = Annotated[str, typer.Argument(metavar="OP", show_default=False, autocompletion=_complete_operator)]
Operators = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[OP...]", help="By default, all.", show_default=False, autocompletion=_complete_operator
    ),
]
NewNames = Annotated[
    list[str], typer.Argument(metavar="NAME...", show_default=False, autocompletion=_complete_catalog_name)
]
SocOption = Annotated[
    str | None,
    typer.Option(
        help="A family, or a model such as Ascend910B3. By default, the first in opgen.yaml.",
        autocompletion=_complete_soc,
    ),
]
SimulatedSocOption = Annotated[
    str, typer.Option(help="The chip to simulate: a family or a model.", autocompletion=_complete_soc)
]
KernelOption = Annotated[
    str | None,
    typer.Option(
        help=f"The kernel style: {', '.join(STYLES)}. By default, the spec's or the planner's.",
        autocompletion=_complete_style,
    ),
]
PerturbOption = Annotated[
    bool,
    typer.Option("--perturb", help="On the simulator, move the results of Exp, Ln, Sqrt and Div by 1 ulp."),
]


class Switch(StrEnum):
    ON = "on"
    OFF = "off"


AutoSyncOption = Annotated[
    Switch | None,
    typer.Option(
        case_sensitive=False,
        show_default=False,
        help="On the simulator, off wants every barrier and event in the source. It is off for generated "
        "kernels, and on for custom bodies and hand-written code.",
    ),
]


@dataclass(frozen=True)
class Simulation:
    """The options that only the simulator obeys."""

    perturb: bool = False
    auto_sync: Switch | None = None

    @property
    def words(self) -> list[str]:
        return [
            *["--perturb"] * self.perturb,
            *(["--auto-sync", self.auto_sync.value] if self.auto_sync else []),
        ]

    @property
    def first_flag(self) -> str:
        return next(iter(self.words), "")

    @property
    def environment(self) -> dict[str, str]:
        return {"OPGEN_SIM_AUTO_SYNC": self.auto_sync.value} if self.auto_sync else {}


JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on stdout.")]
ForceOption = Annotated[
    bool,
    typer.Option("--force", help="Replace generated files that were edited by hand. Copies go to build/."),
]
