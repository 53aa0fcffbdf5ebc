"""From a spec to its operator, or to everything that is wrong with its formulas."""

import ast
from contextlib import suppress
from dataclasses import replace

from opgen.frontend.backward import derive_backward
from opgen.frontend.checks import read_checks
from opgen.frontend.composite.analyse import analyse_composite, counted_loops
from opgen.frontend.context import Context
from opgen.frontend.custom import around_body
from opgen.frontend.dimensions import fitting_arguments
from opgen.frontend.draws import with_bits_as_arguments
from opgen.frontend.fallible import unchecked_values
from opgen.frontend.interpreter import Interpreter
from opgen.frontend.paths import Path, explore, main_tensors
from opgen.frontend.policies import check_policy
from opgen.frontend.syntax import Formula, parse_noting, room_to_recurse
from opgen.frontend.variants import check_variants
from opgen.graphs import in_dependency_order
from opgen.ir.dtype_rules import Promoter, category_when
from opgen.ir.graph import Node, Role
from opgen.ir.operator import Branch, Operator
from opgen.ir.slots import Slots
from opgen.spec.model import Custom, Policy, Spec
from opgen.spec.source import Problem, SpecError, Text


def _check_listed_dtypes(spec: Spec, context: Context, problems: list[Problem]) -> None:
    """A dtype that the spec lists must not be one that the formula always refuses."""
    for requirement, span in context.requirements.items():
        allowed = {dtype.category for dtype in requirement.allowed}
        if not requirement.dtype.arguments <= context.promoter.main_tensors:
            continue
        for dtype in (dtype for dtype in spec.dtypes if not dtype.is_float8):
            categories = dict.fromkeys(context.promoter.main_tensors, dtype.category)
            if category_when(requirement.dtype, categories) not in allowed:
                message = f"{requirement.message}, and 'dtypes' lists {dtype.value}"
                hint = requirement.hint or "change 'dtypes', or give the argument its own in 'arg_dtypes'"
                problems.append(Problem(span or spec.compute.span, message, hint))
                break


def _check_writes(spec: Spec, branches: tuple[Branch, ...], problems: list[Problem]) -> None:
    marked = [(at, argument) for at, argument in enumerate(spec.schema.arguments) if argument.alias]
    for index, (position, argument) in enumerate(marked, start=-len(marked)):
        values = [branch.results[index] for branch in branches if branch.results]
        if values and all(value.role is Role.TENSOR and value.detail == position for value in values):
            message = f"the schema marks '{argument.name}' as written, and the formula never writes it"
            problems.append(Problem(spec.compute.part(0, 1), message, f"write {argument.name}.copy_(...)"))


def _check_fits_body(body: Custom, spec: Spec, branches: tuple[Branch, ...], problems: list[Problem]) -> None:
    if any(branch.draws for branch in branches):
        hint = "take them as a tensor argument"
        problems.append(Problem(body.span, "a custom body cannot draw random numbers", hint))
    if spec.lists_float8 or any(result.dtype.is_float8 for branch in branches for result in branch.results):
        problems.append(
            Problem(body.span, "a custom body takes and gives no float8", "pass its codes as uint8")
        )


def _broadcast_unread(context: Context, results: tuple[Node, ...]) -> None:
    """The operands of a value that nothing reads must broadcast too, so the host works out its shape."""
    checked = {node.tensors for node in in_dependency_order(results, lambda node: node.operands)}
    for node in reversed(context.computed):
        if not any(node.tensors <= shape for shape in checked):
            context.slots.shape(node.tensors)
            checked.add(node.tensors)


def _forward(spec: Spec, formula: Formula, problems: list[Problem]) -> Operator:
    checks = [check for text in spec.checks if (check := parse_noting(text, problems))]

    def read(path: Path) -> tuple[Node, ...]:
        read_checks(path, checks)
        results = path.results(formula)
        _broadcast_unread(path.context, results)
        return results

    slots = Slots(fitting_arguments(spec))
    explored = explore(spec, frozenset(spec.dtypes), slots, problems, read)
    branches = tuple(
        replace(branch, unchecked=unchecked_values(context, branch.results))
        if branch.results and not spec.custom
        else branch
        for branch, context in explored
    )
    if all(branch.refusal for branch in branches):
        place = explored[0][1].refused_at or spec.compute.span
        problems.append(Problem(place, branches[0].refusal, "so every call would raise"))
    if spec.custom:
        _check_fits_body(spec.custom, spec, branches, problems)
    if not problems:
        _check_writes(spec, branches, problems)
    if len(explored) == 1:
        _check_listed_dtypes(spec, explored[0][1], problems)
    is_pointwise = all(branch.is_pointwise for branch in branches)
    if not problems:
        problems += check_policy(spec, [context for _, context in explored], is_pointwise)
    is_staged = not is_pointwise or (spec.tiling.policy is not None and spec.tiling.policy[0] is Policy.ROWS)
    return Operator(
        spec.name, spec, spec.schema.arguments, main_tensors(spec), branches, None, slots, is_staged
    )


def faults_without_schema(text: Text) -> list[Problem]:
    """Those that a formula has whatever its arguments are: its syntax, and unknown functions."""
    problems: list[Problem] = []
    if formula := parse_noting(text, problems):
        reader = Interpreter(formula, Context(Promoter(frozenset(), frozenset()), {}), problems)
        nodes = formula.nodes()
        own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
        own |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        own |= {node.arg for node in nodes if isinstance(node, ast.arg)}
        with suppress(SpecError):  # there are too many to list
            for node in nodes:
                if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id not in own:
                    reader.callee(node.func, {})
    return problems


def _analysed(spec: Spec, formula: Formula, problems: list[Problem]) -> Operator:
    try:
        forward = _forward(spec, formula, problems)
        forward = around_body(forward, problems) if spec.custom else with_bits_as_arguments(forward)
        operator = replace(
            forward, backward=derive_backward(forward, formula, problems) if forward.result_count else None
        )
    except SpecError as error:
        problems += error.problems
    except RecursionError:
        problems.append(Problem(spec.compute.part(0, 1), "the helpers nest too deeply", "flatten them"))
    if problems:
        raise SpecError(*problems)
    return operator.as_called


def _part(spec: Spec, formula: Formula) -> Operator:
    part = _analysed(spec, formula, [])
    if part.given_bits:
        message = "an operator with lists of tensors or a counted loop cannot draw random numbers"
        where = formula.span(formula.body[-1])
        raise SpecError(Problem(where, message, "draw them outside, and pass them as a tensor"))
    return part


@room_to_recurse()
def analyse(spec: Spec) -> Operator:
    """Raises a SpecError with every fault that it finds."""
    problems = [] if spec.schema.has_tensor_lists else check_variants(spec)
    if not (formula := parse_noting(spec.compute, problems)):
        raise SpecError(*problems)
    if spec.schema.has_tensor_lists:
        return analyse_composite(spec, formula, _part, set())
    try:
        return _analysed(spec, formula, problems)
    except SpecError as error:
        if not (counted := counted_loops(formula, error.problems)):
            raise
    return analyse_composite(spec, formula, _part, counted)
