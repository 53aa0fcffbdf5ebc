"""A branch's schedules: one that hopes for shapes that agree, and one for all other calls."""

from opgen.formula import graph
from opgen.formula.context import Context
from opgen.formula.dtype_rules import Typed
from opgen.formula.graph import Node, Role
from opgen.formula.interpreter import Interpreter
from opgen.formula.operator import Branch, Operator
from opgen.formula.slots import Derive
from opgen.formula.syntax import Formula, room_to_recurse
from opgen.spec.source import Problem, SpecError
from opgen.stages.draft import Draft
from opgen.stages.grouping import forward_stages, grouped, needed_for, storages_used
from opgen.stages.model import MAX_TENSORS, Schedule, Stage, Write
from opgen.stages.reverse import reversed_stage
from opgen.stages.unviewing import MAX_APPLIED_VIEWS, TooManyViews, Unviewer


def _write_results(draft: Draft, results: tuple[Node, ...]) -> list[Write]:
    slots = draft.slots
    destinations = [
        slots.add(Derive.RESULT, slots.shape(result.tensors), graph.constant(at))
        for at, result in enumerate(results)
    ]
    Unviewer(draft).write(list(results), destinations)
    return needed_for(slots, draft.writes, destinations)


def _written_gradients(draft: Draft, operator: Operator, branch: Branch) -> list[Stage]:
    slots = draft.slots
    tensors = [at for at, argument in enumerate(operator.spec.schema.arguments) if argument.is_tensor]
    given = [
        (at, result)
        for at, result in zip(tensors, branch.results, strict=True)
        if dict(branch.conditions).get(graph.presence(at), True)
    ]
    destinations = [slots.add(Derive.EXPAND, at, slots.shape(result.tensors | {at})) for at, result in given]
    values = [
        graph.converted(Role.COPY, result, Typed(result.dtype, frozenset([at]))) for at, result in given
    ]
    Unviewer(draft).write(values, destinations, deposits=True)
    return forward_stages(slots, needed_for(slots, draft.writes, ()))


def _derived_gradients(draft: Draft, operator: Operator, branch: Branch) -> list[Stage]:
    """The temporaries are computed again, and then the stages run backwards."""
    slots, spec = draft.slots, operator.spec
    writes = _write_results(draft, branch.differentiated)
    assert branch.promoter
    interpreter = Interpreter(Formula(spec.compute, []), Context(branch.promoter, {}, slots=slots), [])
    backward = [
        stage for group in grouped(slots, writes)[::-1] if (stage := reversed_stage(interpreter, group))
    ]
    return [*forward_stages(slots, needed_for(slots, writes, storages_used(slots, backward))), *backward]


def _schedule(operator: Operator, branch: Branch, is_hopeful: bool) -> Schedule:
    operator.slots.take_asked()
    draft = Draft(operator.slots, is_hopeful)
    if not operator.is_backward:
        stages = forward_stages(operator.slots, _write_results(draft, branch.results))
    elif branch.differentiated:
        stages = _derived_gradients(draft, operator, branch)
    else:
        stages = _written_gradients(draft, operator, branch)
    if any(max(len(stage.inputs), len(stage.outputs)) > MAX_TENSORS for stage in stages):
        message = f"one kernel would read or write more than the limit of {MAX_TENSORS} views"
        raise SpecError(Problem(operator.spec.compute.part(0, 1), message, "split the operator"))
    return Schedule(tuple(draft.conditions), operator.slots.take_asked(), tuple(stages))


@room_to_recurse()
def schedules(operator: Operator, branch: Branch) -> tuple[Schedule, ...]:
    try:
        hopeful = _schedule(operator, branch, is_hopeful=True)
        return (hopeful, _schedule(operator, branch, is_hopeful=False)) if hopeful.conditions else (hopeful,)
    except TooManyViews:
        message = f"views of views multiply to more than the limit of {MAX_APPLIED_VIEWS}"
        raise SpecError(Problem(operator.spec.compute.part(0, 1), message, "split the operator")) from None
