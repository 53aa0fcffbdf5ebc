"""What only the torch package can hold."""

from opgen.ir.operator import Operator
from opgen.schedule.styles import IN_STEPS
from opgen.spec.source import Problem, SpecError


def needs_torch_package(operator: Operator) -> str:
    """The reason, or "" if it does not."""
    if operator.composite:
        return IN_STEPS
    if operator.given_bits:
        return "it draws from torch_npu's generator, which only the torch package reaches"
    if operator.spec.lists_float8 or any(r.dtype.is_float8 for b in operator.branches for r in b.results):
        return "it takes or gives a float8, which only the torch package does; view it as uint8"
    return ""


def unexportable(operator: Operator, reason: object, is_gradient: bool = False) -> SpecError:
    """At the operator's name."""
    text = operator.spec.schema.text
    start = text.value.index(operator.name)
    subject = "the gradient of " * is_gradient + operator.name
    return SpecError(
        Problem(text.part(start, start + len(operator.name)), f"{subject} cannot be exported: {reason}")
    )
