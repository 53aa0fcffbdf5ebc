"""The process in which single files are tested. It takes their folders."""

from pathlib import Path

from opgen.cli import worker
from opgen.cli.test_session import Job
from opgen.export.manifest import read_manifest
from opgen.export.single.file import forward_alone, single_name
from opgen.project.project import Project, current_project
from opgen.project.style_survey import analysed
from opgen.schedule.planner import plan_kernel
from opgen.verify.bench import Bench
from opgen.verify.cases import Case
from opgen.verify.single_file import single_bench
from opgen.verify.suite import device_soc


def _titled_bench(project: Project, root: Path) -> tuple[str, Bench[Case]]:
    manifest, soc = read_manifest(root), device_soc()
    assert manifest
    (style,), name = manifest.recipe.styles, single_name(manifest.operator, manifest.recipe)
    (operator,) = analysed(project, style, [manifest.operator])
    kernel = plan_kernel(forward_alone(operator), soc.arch, style)
    return f"{name} (single file, {style.name})", single_bench(kernel, name, soc)


def run(roots: list[str], job: Job) -> bool:
    project = current_project()
    return worker.run_benches(project, (_titled_bench(project, Path(root)) for root in roots), job)


if __name__ == "__main__":
    worker.main(run)
