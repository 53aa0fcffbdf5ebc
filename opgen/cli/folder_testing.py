"""`opgen test --exported FOLDER --reference ...`: a hand-written operator folder against PyTorch."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from opgen.cli.options import Simulation, check_defines
from opgen.cli.terminal import progress_bar, say_simulated
from opgen.cli.test_session import Session, environment_for
from opgen.errors import UsageError
from opgen.project.project import Project, find_root, open_project
from opgen.spec.settings import Settings

if TYPE_CHECKING:
    from opgen.verify.exported.handwritten_request import Request


def _option(*names: str, metavar: str, help: str, **checks: Any) -> Any:
    return typer.Option(
        *names, metavar=metavar, help=f"With --reference: {help}", show_default=False, **checks
    )


ReferenceOption = Annotated[
    str | None,
    typer.Option(
        metavar="WHAT",
        help="Compare a hand-written folder with torch.acos, module:function, or a formula such as 'x * y'.",
    ),
]
ShapeOption = Annotated[
    list[str] | None, _option("--shape", metavar="SIZES", help="try these inputs: 4x8, or 4x8,bias=8.")
]
SetOption = Annotated[
    list[str] | None, _option("--set", metavar="NAME=VALUE", help="an attribute, or an input's values.")
]
RangeOption = Annotated[
    list[str] | None, _option("--range", metavar="[NAME=]LOW:HIGH", help="keep the inputs' values in here.")
]
DtypeOption = Annotated[
    list[str] | None, _option("--dtype", metavar="DTYPE", help="only where the first input has this dtype.")
]
ToleranceOption = Annotated[
    str | None, _option(metavar="RTOL,ATOL", help="allow this error, in place of the usual one.")
]
IncludeOption = Annotated[
    list[Path] | None,
    _option(
        "-I", "--include", metavar="DIR", help="also look for headers here.", exists=True, file_okay=False
    ),
]
DefineOption = Annotated[
    list[str] | None, _option("-D", "--define", metavar="NAME[=VALUE]", help="define a macro.")
]


def project_or_current_folder() -> Project:
    root = find_root(Path.cwd())
    return open_project(root) if root else Project(Path.cwd(), Settings())


def test_folder(
    folder: Path,
    names: Sequence[str],
    request: "Request",
    include_folders: Sequence[Path],
    defines: Sequence[str],
    soc_name: str | None,
    simulation: Simulation,
    session: Session,
) -> int:
    from opgen.sim import process
    from opgen.sim.cann_build import Engine, build_operator

    root = folder.resolve()
    if not (root / "op_kernel").is_dir() and not (root / "op_kernel_aicpu").is_dir():
        raise UsageError(f"{folder} is no operator folder: it has no op_kernel/ or op_kernel_aicpu/")
    if others := set(names) - {root.name}:
        raise UsageError(f"{folder} holds one operator, {root.name}, and not '{min(others)}'")
    check_defines(defines)
    soc = project_or_current_folder().soc(soc_name)
    engine: Engine = "aicore" if (root / "op_kernel").is_dir() else "aicpu"
    say_simulated(soc)
    session.setting = {"soc": soc.model, "target": "sim"}
    with progress_bar("Building for the simulator") as progress:
        library = build_operator(
            root, soc, engine, None, progress, include_folders, defines, request.ge_dtypes()
        )
    build_options = [*(f"-I{path}" for path in include_folders), *(f"-D{define}" for define in defines)]
    env = environment_for(
        ["--soc", soc.model, "--exported", str(folder), *request.words, *build_options], simulation
    )
    return session.run_worker(
        "opgen.cli.folder_worker",
        [str(root), str(library), json.dumps(asdict(request))],
        1,
        lambda command: process.run(command, soc=soc, python_path=[], perturb=simulation.perturb, env=env),
    )
