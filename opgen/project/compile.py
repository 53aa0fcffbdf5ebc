"""The pipeline from spec files to planned operators, which gathers the faults of every stage."""

from collections.abc import Collection, Iterable, Sequence
from functools import partial

from opgen.chips import Arch
from opgen.emit.tree import PlannedOperator, RenderedOperator, assemble_tree, render_operator
from opgen.frontend.analyse import analyse, faults_without_schema
from opgen.project.handwritten import find_handwritten, refuse_handwritten
from opgen.project.parallel import in_parallel
from opgen.project.project import Project, check_names
from opgen.schedule.planner import plan_kernel
from opgen.schedule.styles import torch_style
from opgen.spec.load import load_spec
from opgen.spec.model import Spec
from opgen.spec.source import Problem, Source, SpecError, Text
from opgen.styles import Style


def _name_clashes(specs: Iterable[Spec]) -> list[Problem]:
    owners: dict[str, Spec] = {}
    problems = []
    for spec in specs:
        for name in spec.defined_names:
            if (owner := owners.setdefault(name, spec)) is not spec:
                start = spec.schema.text.value.index(spec.name)
                span = spec.schema.text.part(start, start + len(spec.name))
                problems.append(Problem(span, f"{owner.path} defines '{name}' too", "rename one of them"))
    return problems


def load_specs(sources: Iterable[Source], problems: list[Problem], asked: Style | None = None) -> list[Spec]:
    specs = []
    for source in sources:
        match load_spec(source, problems, asked):
            case Spec() as spec:
                specs.append(spec)
            case Text() as formula:
                problems += faults_without_schema(formula)
    problems += _name_clashes(specs)
    return specs


def plan_operators(
    specs: Iterable[Spec], archs: Sequence[Arch], problems: list[Problem], asked: Style | None = None
) -> list[PlannedOperator]:
    """Raises with these problems and its own, if there are any. What only the AI CPU can run is left out."""
    planned = []
    for spec in specs:
        try:
            operator = analyse(spec)
            if spec.aicpu_only:
                continue
            forward = operator.composite.parts if operator.composite else [operator]
            parts = [*forward, *filter(None, (each.backward for each in forward))]
            styles = {
                arch: torch_style(operator, arch, asked) if operator.composite else asked for arch in archs
            }
            kernels = tuple(plan_kernel(part, arch, styles[arch]) for part in parts for arch in archs)
            planned.append(PlannedOperator(operator, kernels))
        except SpecError as error:
            problems += error.problems
    if problems:
        raise SpecError(*problems)
    return planned


def chosen_specs(
    project: Project, only: Collection[str], problems: list[Problem], asked: Style | None = None
) -> list[Spec]:
    """Those that are named, or else all."""
    specs = load_specs(project.sources(problems), problems, asked)
    if not problems:  # a spec with a fault may be one of those named
        refuse_handwritten(project, only)
        check_names(only, [spec.name for spec in specs])
    return [spec for spec in specs if not only or spec.name in only]


def plan_project(
    project: Project, archs: Sequence[Arch], only: Collection[str] = (), asked: Style | None = None
) -> list[PlannedOperator]:
    problems: list[Problem] = []
    return plan_operators(chosen_specs(project, only, problems), archs, problems, asked)


def _render_spec(
    package: str, archs: Sequence[Arch], asked: Style | None, spec: Spec
) -> tuple[list[RenderedOperator], list[Problem]]:
    try:
        return [render_operator(package, entry) for entry in plan_operators([spec], archs, [], asked)], []
    except SpecError as error:
        return [], error.problems


def render_specs(
    project: Project,
    specs: Sequence[Spec],
    archs: Sequence[Arch],
    problems: list[Problem],
    asked: Style | None = None,
) -> dict[str, str]:
    """With the hand-written operators. Raises with these problems and its own, if there are any."""
    package = project.settings.package
    handwritten = find_handwritten(project, specs, problems)
    outcomes = in_parallel(partial(_render_spec, package, archs, asked), specs)
    if problems := problems + [problem for _, found in outcomes for problem in found]:
        raise SpecError(*problems)
    operators = [entry for rendered, _ in outcomes for entry in rendered]
    return assemble_tree(package, archs, operators, handwritten)


def render_project(project: Project, archs: Sequence[Arch], asked: Style | None = None) -> dict[str, str]:
    problems: list[Problem] = []
    return render_specs(project, load_specs(project.sources(problems), problems), archs, problems, asked)
