"""The `opgen` program: its commands, and how errors end it.

Commands import the stages that they use when they run, so that a build with nothing to do starts quickly.
"""

import gc
import io
import sys
from typing import Annotated

import typer

from opgen import __version__
from opgen.cli import authoring, building, checking, informing
from opgen.cli.explaining import explain
from opgen.cli.exporting import export
from opgen.cli.fusing import fuse
from opgen.cli.sim import sim
from opgen.cli.terminal import err
from opgen.cli.tuning import tune
from opgen.errors import OpgenError

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"opgen {__version__}")
        raise typer.Exit


@app.callback()
def opgen(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """PyTorch operators for Ascend NPUs, generated from a few lines of YAML."""


for command in (
    authoring.init,
    authoring.new,
    authoring.generate,
    checking.check,
    building.build,
    building.test,
):
    app.command()(command)
app.command(context_settings={"allow_interspersed_args": False})(building.run)
app.command()(sim)
app.command()(fuse)
app.command()(explain)
app.command()(tune)
app.command()(export)
app.command("list")(informing.list_operators)
app.command()(informing.doctor)
app.command()(informing.schema)


def main() -> None:
    gc.set_threshold(100_000)  # graphs are many small objects that all stay alive
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")  # a path or a doc may be in any script
    try:
        app(prog_name="opgen")
    except OpgenError as error:
        err.print(str(error))
        sys.exit(error.exit_status)
    except OSError as error:
        err.print(f"{error.filename or 'opgen'}: {error.strerror or error}")
        sys.exit(1)
