"""An operator's backward operator."""

from collections.abc import Container, Mapping
from dataclasses import replace

from opgen.dtypes import FLOATS
from opgen.frontend import gradient
from opgen.frontend.aliases import ArgumentTensor
from opgen.frontend.context import Refusal
from opgen.frontend.float8 import reached_through_float8
from opgen.frontend.objects import Alias, Scope, as_node
from opgen.frontend.paths import Path, explore
from opgen.frontend.syntax import Formula, parse_noting
from opgen.ir import graph
from opgen.ir.dtype_rules import BOOL, Typed, floating
from opgen.ir.dtype_rules import of_argument as dtype_of_argument
from opgen.ir.graph import Node, Query, Role
from opgen.ir.operator import Operator
from opgen.spec.schema import Argument, ArgumentType
from opgen.spec.source import Problem


def unused_name(name: str, arguments: tuple[Argument, ...]) -> str:
    return unused_name(name + "_", arguments) if any(a.name == name for a in arguments) else name


def _written_gradients(
    path: Path, formulas: Mapping[str, Formula], results: tuple[Node, ...], grads: list[Node]
) -> dict[int, Node]:
    found = {}
    for position, argument in enumerate(path.spec.schema.arguments):
        is_given = path.context.decisions.get(graph.presence(position), True)
        if is_given and (formula := formulas.get(argument.name)):
            own = {"grad": grads[0], "result": results[0]}
            names: Scope = {name: ArgumentTensor(own[name], path.context, -1, name, False) for name in own}
            drawn = len(path.context.draws)
            returned = path.reader(formula).run(formula.body, {**names, **path.arguments()})
            if len(path.context.draws) > drawn:
                message = "a gradient cannot draw random numbers, since they would not be the forward's"
                path.problems.append(Problem(formula.text.span, message, "leave it to 'auto'"))
            if returned and isinstance(returned.value, Node | Alias):
                found[position] = as_node(returned.value)
            elif not path.problems:
                path.problems.append(
                    Problem(formula.text.span, "a gradient is one tensor", "such as grad * 2")
                )
    return found


def _left_out(forward: Operator) -> list[int]:
    """The tensors that may be floats, and have no gradient formula."""
    spec = forward.spec
    return [
        at
        for at, argument in enumerate(forward.arguments)
        if argument.is_tensor
        and argument.name not in spec.gradients
        and FLOATS.intersection(spec.arg_dtypes.get(argument.name, spec.dtypes))
    ]


def _refuse_missing_derivatives(path: Path, result: Node, has_grad: Node, written: Container[int]) -> None:
    tensors = [at for at, argument in enumerate(path.spec.schema.arguments) if argument.is_tensor]
    missing = gradient.without_derivative(result)
    for tensor, stored in reached_through_float8([result]).items():
        missing[tensor.detail] = "float8"
        if not tensor.dtype.is_float8 and tensor.detail not in written:
            source = path.context.sources.get(stored)
            hint = "set 'backward: none', detach() it first, or write the gradient under 'backward'"
            span = source.span if source else path.spec.compute.part(0, 1)
            path.problems.append(Problem(span, "opgen derives no gradient through a float8", hint))
    for at, name in missing.items():
        if at not in written:
            is_asked = graph.query(Query("asks_for", operand=tensors.index(at)), BOOL)
            unneeded = graph.either(*(graph.on_host("logical_not", need) for need in (has_grad, is_asked)))
            path.context.check(
                unneeded, f"the derivative of {name} is not implemented; detach() its operands"
            )


def _gradients(
    path: Path, formula: Formula, written: Mapping[str, Formula], forward: Operator
) -> tuple[Node, ...]:
    """One for each tensor argument, before it is summed to that argument's shape.

    A staged formula is differentiated later, stage by stage. So it gets stand-ins, and then its results.
    """
    arguments, outputs, context = forward.arguments, forward.result_count, path.context
    context.is_differentiated = True
    # The formula is right for the listed dtypes. A fault now means that this path takes no floats.
    trial = replace(path, problems=[])
    if not (results := trial.results(formula)) or trial.problems:
        raise Refusal("this call has no gradient")
    grads = [
        graph.tensor(len(arguments) + at, dtype_of_argument(len(arguments) + at, FLOATS))
        for at in range(outputs)
    ]
    is_given = [graph.query(Query("number", len(arguments) + outputs + at), BOOL) for at in range(outputs)]
    derives = not written or bool(_left_out(forward))
    totals: dict[int, Node] = {}
    if derives and not forward.is_staged:
        found = gradient.differentiate(
            path.reader(formula), results, grads, is_given, gradient.ReducedValues()
        )
        totals = {tensor.detail: total for tensor, total in found.items()}
    # The forward call has made every check so far.
    context.requirements.clear()
    context.checks.clear()
    own = _written_gradients(path, written, results, grads)
    totals |= own
    for result, has_grad in zip(results, is_given if outputs > 1 else [graph.constant(True)], strict=True):
        _refuse_missing_derivatives(path, result, has_grad, own)

    def finished(at: int) -> Node:
        total = totals.get(at, graph.constant(0))
        # Spread over the result's shape, a formula's value would be summed once for each repeat.
        keeps_shape = forward.is_staged or (
            at in own and not gradient.is_zero(total) and not spans_result(total)
        )
        shape = frozenset([at]) if keeps_shape else graph.tensors_of(grads)
        return graph.converted(Role.COPY, total, Typed(floating(path.tensor(at).typed), shape))

    def spans_result(value: Node) -> bool:
        return grads[0].tensors <= value.tensors or results[0].tensors <= value.tensors

    gradients = tuple(
        finished(at) for at, argument in enumerate(path.spec.own_arguments) if argument.is_tensor
    )
    return gradients + results if forward.is_staged and derives else gradients


def _arguments(forward: Operator) -> tuple[Argument, ...]:
    taken, outputs = forward.arguments, forward.result_count
    suffixes = [str(index) for index in range(outputs)] if outputs > 1 else [""]
    return (
        *(replace(argument, default=None, keyword_only=False) for argument in taken),
        *(Argument(unused_name(f"grad{suffix}", taken), ArgumentType.TENSOR) for suffix in suffixes),
        *(
            Argument(unused_name(f"has_grad{suffix}", taken), ArgumentType.BOOL)
            for suffix in suffixes
            if suffix
        ),
    )


def derive_backward(forward: Operator, formula: Formula, problems: list[Problem]) -> Operator | None:
    spec, outputs = forward.spec, forward.result_count
    # A gradient is asked of a float. Unless that has dtypes of its own, the main tensors promote to a float.
    own_floats = any(
        FLOATS.intersection(spec.arg_dtypes.get(a.name, ())) for a in forward.arguments if a.is_tensor
    )
    listed = frozenset(spec.dtypes) if own_floats else FLOATS.intersection(spec.dtypes)
    results = [result for branch in forward.branches for result in branch.results]
    writes = any(argument.alias for argument in forward.arguments)
    if not forward.main_tensors and not own_floats:
        listed = frozenset()
    can_have_one = bool(listed) and not writes and any(map(gradient.may_have_gradient, results))
    if spec.gradients and not problems and (outputs > 1 or not can_have_one):
        message = "gradient formulas are for operators with one float result that write no argument"
        problems.append(Problem(next(iter(spec.gradients.values())).span, message, "use auto or none"))
    if spec.gradients and spec.custom and not spec.custom.has_formula and (missing := _left_out(forward)):
        name = forward.arguments[missing[0]].name
        message = f"'{name}' has no gradient formula, and there is no 'compute' to derive one from"
        problems.append(Problem(next(iter(spec.gradients.values())).span, message, f"add one, or {name}: 0"))
    written = {
        name: parsed for name, text in spec.gradients.items() if (parsed := parse_noting(text, problems))
    }
    if problems or not spec.differentiable or not can_have_one:
        return None
    explored = explore(
        spec.without_bits or spec,
        listed,
        forward.slots,
        problems,
        lambda p: _gradients(p, formula, written, forward),
    )
    count = sum(argument.is_tensor for argument in spec.own_arguments)
    branches = tuple(
        replace(b, results=b.results[:count], differentiated=b.results[count:]) for b, _ in explored
    )
    if all(branch.refusal for branch in branches):
        return None
    # A pointwise kernel stores every gradient in the shape of the one that comes in.
    is_staged = forward.is_staged or not all(
        branch.is_pointwise and all(len(forward.arguments) in result.tensors for result in branch.results)
        for branch in branches
    )
    name = f"{spec.name}_backward"
    return replace(forward, name=name, arguments=_arguments(forward), branches=branches, is_staged=is_staged)
