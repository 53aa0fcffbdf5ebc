"""A branch's schedules: one for sorts that fit UB, one for shapes that agree, and one for all other calls."""

from collections.abc import Mapping

from opgen.frontend import gradient
from opgen.frontend.context import Context
from opgen.frontend.interpreter import Interpreter
from opgen.frontend.known_sizes import KnownSizes
from opgen.frontend.syntax import Formula, room_to_recurse
from opgen.ir import graph
from opgen.ir.dtype_rules import Typed
from opgen.ir.graph import Node, Role
from opgen.ir.operator import Branch, Operator
from opgen.ir.slots import ShapeOp, Slots
from opgen.ir.stages import MAX_TENSORS, Schedule, Stage
from opgen.passes.fusion.builder import ScheduleBuilder
from opgen.passes.fusion.grouping import forward_stages, grouped, needed_for, storages_used
from opgen.passes.fusion.reverse import reversed_stages
from opgen.passes.fusion.rewriting import everywhere
from opgen.passes.fusion.separation import separated
from opgen.passes.fusion.sorts import with_payloads
from opgen.passes.fusion.updates import shared_tensors
from opgen.passes.fusion.view_propagation import MAX_APPLIED_VIEWS, TooManyViews, ViewPropagator
from opgen.spec.source import Problem, SpecError


def _destinations(slots: Slots, results: tuple[Node, ...]) -> list[int]:
    return [
        slots.add(ShapeOp.RESULT, slots.shape(result.tensors), graph.constant(at))
        for at, result in enumerate(results)
    ]


def _accumulate(propagator: ViewPropagator, slots: Slots, gradients: Mapping[int, Node]) -> None:
    """Each is broadcast with its argument, and summed to that one's shape."""
    destinations = [
        slots.add(ShapeOp.EXPAND, at, slots.shape(value.tensors | {at})) for at, value in gradients.items()
    ]
    values = [
        graph.converted(Role.COPY, value, Typed(value.dtype, frozenset([at])))
        for at, value in gradients.items()
    ]
    propagator.write(values, destinations, accumulates=True)


def _gradient_stages(builder: ScheduleBuilder, operator: Operator, branch: Branch) -> list[Stage]:
    """First the temporaries again, and the gradients that have formulas. Then the stages run backwards."""
    slots, spec, propagator = builder.slots, operator.spec, ViewPropagator(builder)
    tensors = [at for at, argument in enumerate(spec.own_arguments) if argument.is_tensor]
    given = {
        at: result
        for at, result in zip(tensors, branch.results, strict=True)
        if dict(branch.conditions).get(graph.presence(at), True)
    }
    derived = {
        at for at in given if branch.differentiated and operator.arguments[at].name not in spec.gradients
    }
    assert branch.promoter
    interpreter = Interpreter(Formula(spec.compute, []), Context(branch.promoter, {}, slots=slots), [])
    results = with_payloads(builder, operator, branch.differentiated)
    propagator.write(results, _destinations(slots, branch.differentiated))
    backward = reversed_stages(interpreter, builder.writes, derived)
    known = {at: value for at, value in given.items() if not gradient.is_zero(value)}
    # The host zeroes a gradient that no stage reaches, but a kernel needs one stage.
    if not known and not backward and branch is next(b for b in operator.branches if not b.refusal):
        known = dict.fromkeys(given, graph.constant(0.0))
    _accumulate(propagator, slots, known)
    needed = needed_for(slots, builder.writes, storages_used(slots, backward))
    return [*forward_stages(slots, grouped(slots, needed)), *backward]


def _schedule(operator: Operator, branch: Branch, is_guarded: bool, fuses_sorts: bool = False) -> Schedule:
    operator.slots.take_asked()
    known = KnownSizes(operator.slots)
    known.declare(branch.declared)
    builder = ScheduleBuilder(known, is_guarded, operator.is_backward, fuses_sorts)
    if operator.is_backward:
        stages = _gradient_stages(builder, operator, branch)
    else:
        results = with_payloads(builder, operator, branch.results)
        places = _destinations(operator.slots, branch.results)
        ViewPropagator(builder, shared_tensors(results, places)).write(results, places)
        groups = grouped(operator.slots, needed_for(operator.slots, builder.writes, places))
        stages = forward_stages(operator.slots, (own for group in groups for own in separated(known, group)))
    if any(max(len(stage.inputs), len(stage.outputs)) > MAX_TENSORS for stage in stages):
        message = f"one kernel would read or write more than the limit of {MAX_TENSORS} views"
        raise SpecError(Problem(operator.spec.compute.part(0, 1), message, "split the operator"))
    return Schedule(tuple(builder.conditions), operator.slots.take_asked(), tuple(stages))


@room_to_recurse()
def schedules(operator: Operator, branch: Branch) -> tuple[Schedule, ...]:
    try:
        sorts = not operator.is_backward and bool(everywhere(branch.results, Role.SORT))
        fused = [_schedule(operator, branch, is_guarded=True, fuses_sorts=True)] if sorts else []
        guarded = _schedule(operator, branch, is_guarded=True)
        return (
            *fused,
            guarded,
            *([_schedule(operator, branch, is_guarded=False)] if guarded.conditions else []),
        )
    except TooManyViews:
        message = f"views of views multiply to more than the limit of {MAX_APPLIED_VIEWS}"
        raise SpecError(Problem(operator.spec.compute.part(0, 1), message, "split the operator")) from None
