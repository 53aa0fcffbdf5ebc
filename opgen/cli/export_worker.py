"""The process in which exported folders are tested. It takes a folder, an engine and a library for each."""

from pathlib import Path

from opgen.cli import worker
from opgen.cli.test_session import Job
from opgen.export.folder import interface_of
from opgen.export.manifest import read_manifest
from opgen.project.project import Project, current_project
from opgen.project.style_survey import analysed
from opgen.sim.cann_operator import load_operator
from opgen.styles import AICPU
from opgen.verify.bench import Bench
from opgen.verify.exported.sample_calls import Call
from opgen.verify.exported.trial import export_bench
from opgen.verify.suite import device_soc


def _titled_bench(project: Project, root: Path, engine: str, library: Path) -> tuple[str, Bench[Call]]:
    manifest = read_manifest(root)
    assert manifest
    styles = manifest.recipe.styles
    style = AICPU if engine == "aicpu" else styles[0]
    (operator,) = analysed(project, styles[-1], [manifest.operator])
    interface = interface_of(operator, project.settings.package, manifest.recipe)
    bench = export_bench(interface, device_soc(), style, load_operator(library))
    return f"{interface.stem} (exported, {style.name})", bench


def run(words: list[str], job: Job | None = None) -> bool:
    project = current_project()
    triples = zip(words[::3], words[1::3], words[2::3], strict=True)
    benches = (_titled_bench(project, Path(root), engine, Path(library)) for root, engine, library in triples)
    return worker.run_benches(project, benches, job or Job())


if __name__ == "__main__":
    worker.main(run)
