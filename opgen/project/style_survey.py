"""What a style that a command asks for means for each of a project's operators."""

from collections.abc import Collection
from dataclasses import dataclass, field

from opgen.chips import Arch
from opgen.frontend.analyse import analyse
from opgen.ir.operator import Operator
from opgen.project.compile import chosen_specs
from opgen.project.project import Project
from opgen.schedule.styles import own_style, refusal, refused, torch_style
from opgen.spec.source import Problem, SpecError
from opgen.styles import Style


@dataclass
class Survey:
    in_package: list[str] = field(default_factory=list)
    exported: dict[Style, list[str]] = field(default_factory=dict)  # in styles that only the registry has
    passed_over: dict[str, str] = field(default_factory=dict)  # each with the reason
    changes_a_style: bool = False


def analysed(project: Project, asked: Style | None, only: Collection[str] = ()) -> list[Operator]:
    problems: list[Problem] = []
    operators = []
    for spec in chosen_specs(project, only, problems, asked):
        try:
            operators.append(analyse(spec))
        except SpecError as error:
            problems += error.problems
    if problems:
        raise SpecError(*problems)
    return operators


def survey(project: Project, arch: Arch, asked: Style | None, only: Collection[str]) -> Survey:
    """Raises if the style cannot serve an operator that is named, or can serve none at all."""
    found, problems = Survey(), []
    for operator in analysed(project, asked, only):
        name, style = operator.name, asked or own_style(operator, arch)
        if reason := refusal(style, operator):
            found.passed_over[name] = reason
            problems.append(refused(style, operator, reason, arch))
            continue
        if style.registry_only:
            found.exported.setdefault(style, []).append(name)
        if not operator.spec.aicpu_only and not (asked and asked.registry_only):
            found.in_package.append(name)
            found.changes_a_style |= torch_style(operator, arch, asked) is not torch_style(operator, arch)
    if problems and (only or not (found.in_package or found.exported)):
        raise SpecError(*problems)
    return found
