"""Whether the tiling policy that a spec asks for can schedule its formula.

A policy steers the host's tiler, and never changes a result.

To add a policy:

1. Add it to `Policy` in `opgen/spec/model.py`. The loader and the JSON Schema take it from there.
2. Refuse the formulas that it cannot schedule in `opgen/frontend/policies.py`. If it needs a row kernel even
   for a pointwise formula, say so where `opgen/frontend/analyse.py` sets `is_staged`.
3. Map it to a `Sharing` in `opgen/emit/general_tiling.py`. A new way to divide the work is a new value of
   that enum, in `tiling/row_tiler.h`, and its rule in `host/row_tiler.cpp`, both under
   `templates/package/csrc/_common/`.
4. Assert its launches in `tests/operators/test_row_launches.py`.
"""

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
