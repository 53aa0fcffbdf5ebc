"""`opgen sim`: hand-written Ascend C on the simulator."""

from itertools import takewhile
from pathlib import Path
from typing import Annotated

import typer

from opgen.chips import DEFAULT_SOC, find_soc
from opgen.cli.options import AutoSyncOption, PerturbOption, SimulatedSocOption, Simulation, check_defines
from opgen.cli.terminal import err, progress_bar
from opgen.errors import UsageError

_SOURCE_SUFFIXES = (".asc", ".cpp", ".cc", ".cxx", ".cce")


def sim(
    arguments: Annotated[list[str], typer.Argument(metavar="FILE.asc... [-- CMD...]", show_default=False)],
    soc: SimulatedSocOption = DEFAULT_SOC,
    profile: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Write the launches and fallback ops here, as JSON.")
    ] = None,
    defines: Annotated[
        list[str] | None, typer.Option("-D", "--define", metavar="NAME[=VALUE]", help="Define a macro.")
    ] = None,
    include_folders: Annotated[
        list[Path] | None,
        typer.Option("-I", "--include", exists=True, file_okay=False, help="Also look for headers here."),
    ] = None,
    perturb: PerturbOption = False,
    auto_sync: AutoSyncOption = None,
) -> None:
    """Run hand-written Ascend C sources on the simulator. Needs no project.

    A program with a main() is run in the current folder, with CMD as its arguments. A torch extension
    is built, and CMD is run where `import ascend_ops` loads it.
    """
    from opgen.sim import handwritten, process

    chip = find_soc(soc)
    files = [Path(name) for name in takewhile(lambda name: name.endswith(_SOURCE_SUFFIXES), arguments)]
    command = arguments[len(files) :]
    if not files:
        raise UsageError(f"'{arguments[0]}' is not a source file: expected {', '.join(_SOURCE_SUFFIXES)}")
    for path in files:
        if not path.is_file():
            raise UsageError(f"{path}: no such file")
    check_defines(defines or ())
    sources = handwritten.Sources(files, defines or (), include_folders or ())
    env = Simulation(perturb, auto_sync).environment

    if sources.has_main():
        with progress_bar("Building for the simulator") as progress:
            program = handwritten.build_program(sources, chip, progress)
        status = process.run_program(
            [str(program), *command], soc=chip, profile=profile, perturb=perturb, env=env
        )
        raise typer.Exit(status)

    with progress_bar("Building for the simulator") as progress:
        folder = handwritten.build_extension(sources, chip, progress)
    if not command:
        err.print("Built a torch extension, and ran nothing. To use it, add a command: -- python script.py")
        return
    raise typer.Exit(
        process.run(command, soc=chip, python_path=[folder], profile=profile, perturb=perturb, env=env)
    )
