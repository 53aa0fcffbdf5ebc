"""The calls for which a float-only operator has no code: those with a step in integers."""

from collections.abc import Iterator

from opgen.dtypes import FLOATS
from opgen.ir.dtype_rules import DtypeRule
from opgen.ir.operator import Branch, Requirement
from opgen.ir.slots import ShapeOp
from opgen.schedule.model import Kernel, StagedKernel
from opgen.spec.model import UNLISTED_INTEGERS


def _float_rules(kernel: Kernel, branch: Branch) -> Iterator[DtypeRule]:
    """A gradient may as well be worked out in floats, unless a temporary tensor is to hold integers."""
    operator = kernel.operator
    if not isinstance(kernel, StagedKernel):
        programs = (each.routine.program for each in kernel.instances if each.branch is branch)
        yield from (rule for program in programs for rule in program.float_rules if not operator.is_backward)
        return
    for stage in (stage for schedule in kernel.schedules.get(branch, ()) for stage in schedule.stages):
        roots = (operator.slots.op(operator.slots.root(output.slot)) for output in stage.outputs)
        stored = {
            r.dtype.base for r, root in zip(stage.results, roots, strict=True) if root is ShapeOp.TEMPORARY
        }
        rules = (
            rule for instance in kernel.stages.get(stage, ()) for rule in instance.whole.program.float_rules
        )
        yield from (rule for rule in rules if rule in stored or not operator.is_backward)


def float_requirements(kernel: Kernel, branch: Branch) -> list[Requirement]:
    """A promotion of floats is one, so only the innermost rules need a test."""
    operator, by_arguments = kernel.operator, {rule.arguments: rule for rule in _float_rules(kernel, branch)}
    requirements = []
    for arguments, rule in by_arguments.items():
        if not any(other < arguments for other in by_arguments):
            names = [operator.arguments[at].name for at in sorted(arguments & operator.float_tensors)]
            message = (
                f"a step on {' and '.join(map(repr, names))} {UNLISTED_INTEGERS}. Pass a float, or add "
                f"the dtype to 'dtypes', or to 'arg_dtypes' as in {{{names[0]}: [float32, int32]}}"
            )
            requirements.append(Requirement(rule, FLOATS, message))
    return requirements
