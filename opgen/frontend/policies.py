"""Whether the tiling policy that a spec asks for can schedule its formula."""

from opgen.frontend.context import Context
from opgen.spec.model import Policy, Spec
from opgen.spec.source import Problem


def check_policy(spec: Spec, paths: list[Context], is_pointwise: bool) -> list[Problem]:
    if spec.tiling.policy is None:
        return []
    policy, span = spec.tiling.policy
    reduction = next((path.first_reduction for path in paths if path.first_reduction), None)
    if reduction and policy in (Policy.ELEMENTWISE, Policy.GENERATOR):
        message = f"the '{policy.value}' policy cannot schedule a reduction"
        return [Problem(reduction, message, "set the policy to 'rows' or 'reduce', or leave it out")]
    if policy is Policy.REDUCE and not reduction:
        return [Problem(span, "the formula has no reduction for the 'reduce' policy", "use 'auto'")]
    if policy is Policy.GENERATOR and is_pointwise:
        return [Problem(span, "the 'generator' policy needs a 'shape' or index()", "use 'elementwise'")]
    return []
