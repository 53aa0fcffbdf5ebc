"""The export command, and the testing of what it writes."""

import shutil
from collections.abc import Iterator, Sequence
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from opgen.chips import Soc, find_soc
from opgen.cli.options import KernelOption, Operators, Simulation, SocOption
from opgen.cli.preparing import choose
from opgen.cli.terminal import err, progress_bar, say_simulated
from opgen.cli.test_session import Session, environment_for
from opgen.errors import UsageError
from opgen.project.project import Project, current_project
from opgen.styles import AICPU, Style

if TYPE_CHECKING:
    from opgen.export.folder import Folder


class Layout(Enum):
    REGISTRY = "registry"
    SINGLE = "single"


def _render(
    project: Project,
    names: Sequence[str],
    soc: Soc,
    asked: Style | None,
    with_aicpu: bool = False,
    prefix: str = "",
    for_vllm_ascend: bool = False,
    with_gradient: bool = False,
) -> list["Folder"]:
    """With no names, it passes over the operators that cannot be exported."""
    from opgen.export.folder import Recipe, gradient_recipe, render_folder
    from opgen.project.style_survey import analysed
    from opgen.schedule.styles import own_style
    from opgen.spec.source import SpecError

    settings, folders, problems = project.settings, [], []
    for operator in analysed(project, AICPU if with_aicpu else asked, names):
        styles = dict.fromkeys([asked or own_style(operator, soc.arch), *[AICPU] * with_aicpu])
        recipe = Recipe(soc, (*styles,), prefix, for_vllm_ascend)
        try:
            for each in (recipe, *([gradient_recipe(operator, recipe)] if with_gradient else [])):
                folders.append(render_folder(operator, settings.package, each, settings.license_header))
        except SpecError as error:
            problems += error.problems
    if problems and (names or not folders):
        raise SpecError(*problems)
    for problem in problems:
        err.print(f"skipped: {problem.message}", style="yellow")
    if not folders:
        raise UsageError("this project has no operators to export. Make one with: opgen new NAME")
    return folders


def _test_folders(
    roots: Sequence[Path], soc: Soc, simulation: Simulation, options: Sequence[str], session: Session
) -> int:
    """With `options`, `opgen test` tests the same folders."""
    from opgen.export.manifest import read_manifest
    from opgen.sim import process
    from opgen.sim.cann_build import Engine, build_operators

    say_simulated(soc)
    kernels: list[tuple[Path, Engine]] = [
        (root, "aicpu" if style is AICPU else "aicore")
        for root in roots
        if (manifest := read_manifest(root))
        for style in manifest.recipe.styles
    ]
    with progress_bar("Building for the simulator") as progress:
        libraries = build_operators(kernels, soc, progress=progress)
    triples = [
        str(word) for kernel, library in zip(kernels, libraries, strict=True) for word in (*kernel, library)
    ]
    session.setting = session.setting or {"soc": soc.model, "target": "sim"}
    env = {**process.REFUSE_SLOW, **environment_for(["--soc", soc.model, *options], simulation)}
    return session.run_worker(
        "opgen.cli.export_worker",
        triples,
        len(kernels),
        lambda command: process.run(command, soc=soc, python_path=[], perturb=simulation.perturb, env=env),
    )


def test_in_build_folder(
    project: Project,
    soc: Soc,
    style: Style,
    names: Sequence[str],
    simulation: Simulation,
    session: Session | None = None,
) -> int:
    """`opgen test` of a style that only the registry has."""
    from opgen.export.writing import write_folders

    folders = _render(project, names, soc, style)
    out = project.build / soc.arch.name / f"export-{style.name}"
    try:
        roots = write_folders(out, folders)
    except UsageError:  # everything under build/ is opgen's own
        shutil.rmtree(out)
        roots = write_folders(out, folders)
    return _test_folders(roots, soc, simulation, ["--kernel", style.name], session or Session())


def test_as_exported(
    out: Path,
    names: Sequence[str],
    soc_name: str | None,
    simulation: Simulation,
    session: Session | None = None,
) -> int:
    """`opgen test --exported`: the folders as they stand, with any edits."""
    from opgen.cli.single_files import test_singles
    from opgen.export.manifest import MANIFEST, read_manifest

    patterns = [MANIFEST] if (out / MANIFEST).exists() else [f"*/{MANIFEST}", f"*/dav-*/{MANIFEST}"]
    places = sorted(path.parent for pattern in patterns for path in out.glob(pattern))
    found = {root: manifest for root in places if (manifest := read_manifest(root))}
    if missing := sorted(set(names) - {manifest.operator for manifest in found.values()}):
        raise UsageError(f"{out} holds no export of '{missing[0]}'; 'opgen export {missing[0]}' makes one")
    if not found:
        raise UsageError(
            f"{out} holds nothing that 'opgen export' wrote. A hand-written folder needs --reference"
        )
    current_project()  # the specs say what is right
    by_soc: dict[tuple[Soc, bool], list[Path]] = {}
    for root, manifest in found.items():
        if not names or manifest.operator in names:
            soc = find_soc(soc_name) if soc_name else manifest.recipe.soc
            if soc.arch is not manifest.recipe.soc.arch and manifest.recipe.styles != (AICPU,):
                raise UsageError(
                    f"{root} was exported for {manifest.recipe.soc.family}, not for {soc.family}"
                )
            by_soc.setdefault((soc, manifest.recipe.is_single), []).append(root.resolve())
    options, session = ["--exported", str(out)], session or Session()
    return max(
        (test_singles if is_single else _test_folders)(roots, soc, simulation, options, session)
        for (soc, is_single), roots in by_soc.items()
    )


def _notes(root: Path, folder: "Folder") -> Iterator[str]:
    from opgen.export.writing import users_own

    interface = folder.interface
    yield from (f"{root / name} is yours, and stays as it is" for name in users_own(root, folder))
    if not any(path.startswith("examples/") for path in folder.files):
        yield f"{interface.stem} has no example, since no call was found for it. Give the spec 'shapes'"
    if interface.cann_stem != interface.stem:
        yield (
            f"ops-math and vllm-ascend cannot build {interface.stem}, since CANN's tools call it "
            f"{interface.cann_stem}. Give the operator that name"
        )


def export(
    ops: Operators = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Each operator gets a folder in here.")] = Path(
        "ops"
    ),
    layout: Annotated[
        Layout, typer.Option(help="For CANN's registry, or one .asc file that registers itself with torch.")
    ] = Layout.REGISTRY,
    soc: SocOption = None,
    kernel: KernelOption = None,
    with_aicpu: Annotated[
        bool, typer.Option("--with-aicpu", help="Put an AI CPU kernel beside the AI Core one.")
    ] = False,
    with_gradient: Annotated[
        bool, typer.Option("--with-gradient", help="Export each gradient too, as the operator NAME_grad.")
    ] = False,
    prefix: Annotated[
        str, typer.Option(metavar="WORD", help="With 'my', sqrt is exported as my_sqrt, of op type MySqrt.")
    ] = "",
    for_vllm_ascend: Annotated[
        bool, typer.Option("--for-vllm-ascend", help="Add the CMake file that vllm-ascend's csrc/ looks for.")
    ] = False,
    test: Annotated[
        bool, typer.Option("--test", help="Then run the folders on the simulator, against PyTorch.")
    ] = False,
) -> None:
    """Write operator folders for ops-math, a CANN custom-op project or vllm-ascend."""
    from opgen.cli.single_files import export_singles, test_singles
    from opgen.export.names import is_prefix
    from opgen.export.writing import write_folders

    if prefix and not is_prefix(prefix):
        raise UsageError("a prefix is a lower-case letter, and then up to 31 more of those or digits")
    project, chip, asked = choose(soc, kernel)
    if layout is Layout.SINGLE:
        if with_aicpu or with_gradient or for_vllm_ascend:
            raise UsageError(
                "--with-aicpu, --with-gradient and --for-vllm-ascend are for the registry's layout"
            )
        places = [root.resolve() for root in export_singles(project, ops or [], chip, asked, prefix, out)]
        raise typer.Exit(
            test_singles(places, chip, Simulation(), ["--exported", str(out)], Session()) if test else 0
        )
    folders = _render(project, ops or [], chip, asked, with_aicpu, prefix, for_vllm_ascend, with_gradient)
    roots = write_folders(out, folders, project.build / "export")
    for root, folder in zip(roots, folders, strict=True):
        styles = " and ".join(style.name for style in folder.recipe.styles)
        print(f"Exported {folder.interface.op_type} ({styles}, for {chip.family}): {root}", flush=True)
        for note in _notes(root, folder):
            err.print(f"note: {note}", style="yellow")
    if test:
        places = [root.resolve() for root in roots]
        raise typer.Exit(_test_folders(places, chip, Simulation(), ["--exported", str(out)], Session()))
