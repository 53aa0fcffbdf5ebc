"""Which style of kernel an operator gets."""

from opgen.chips import Arch
from opgen.formula.operator import Operator
from opgen.spec.source import Problem, SpecError
from opgen.styles import AICPU, VECTOR, Style


def refusal(style: Style, operator: Operator) -> str:
    """Why a style cannot serve an operator, or "". Registry styles add their own reasons at export."""
    if operator.spec.aicpu_only and style is not AICPU:
        return "the AI Core can compute in none of its dtypes"
    if style is not VECTOR and (operator.is_staged or (operator.backward and operator.backward.is_staged)):
        return "it has views, reductions or indices"
    return ""


def refused(style: Style, operator: Operator, reason: str, arch: Arch) -> Problem:
    """Points at the `kernel` key if that asked for the style, and otherwise at the formula."""
    message = f"a '{style.name}' kernel cannot serve {operator.spec.name}: {reason}"
    choice = operator.spec.styles.get(arch)
    if choice and choice.style is style:
        return Problem(choice.span, message, "choose another style, or leave it to opgen")
    return Problem(operator.spec.compute.part(0, 1), message, "leave out --kernel")


def own_style(operator: Operator, arch: Arch) -> Style:
    """What the spec asks for, or else the planner's pick."""
    choice = operator.spec.styles.get(arch)
    if choice is None:
        return _default(operator, arch)
    if reason := refusal(choice.style, operator):
        raise SpecError(refused(choice.style, operator, reason, arch))
    return choice.style


def torch_style(operator: Operator, arch: Arch, asked: Style | None = None) -> Style:
    """The style in the torch package: the one asked for where it can serve, and never a registry's."""
    style = asked if asked and not refusal(asked, operator) else own_style(operator, arch)
    return _default(operator, arch) if style.registry_only else style


def _default(operator: Operator, arch: Arch) -> Style:
    return VECTOR
