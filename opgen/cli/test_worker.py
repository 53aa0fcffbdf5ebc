"""The process in which `opgen test` runs its cases. It takes a style and the operators' names."""

from opgen.cli import worker
from opgen.cli.test_session import Job
from opgen.project.compile import plan_project
from opgen.project.project import current_project
from opgen.styles import STYLES, Style
from opgen.verify.suite import device_soc, package_bench


def run(names: list[str], asked: Style | None, job: Job | None = None) -> bool:
    project, soc = current_project(), device_soc()
    planned = plan_project(project, [soc.arch], only=names, asked=asked)
    benches = ((each.operator.name, package_bench(each, project.settings.package, soc)) for each in planned)
    return worker.run_benches(project, benches, job or Job())


if __name__ == "__main__":
    worker.main(lambda words, job: run(words[1:], STYLES.get(words[0]), job))
