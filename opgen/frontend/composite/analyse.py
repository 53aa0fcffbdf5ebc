"""Which specs the host runs in steps, and what such a spec cannot have."""

import ast
from collections.abc import Iterator, Sequence

from opgen.frontend.composite.names import assigned, reads
from opgen.frontend.composite.parts import Analyse
from opgen.frontend.composite.splitting import Splitter
from opgen.frontend.composite.syntax import Misuse
from opgen.frontend.iteration import UNBOUNDED
from opgen.frontend.paths import main_tensors
from opgen.frontend.syntax import Formula, parse_formula
from opgen.ir.composite import Place, Run, place_of
from opgen.ir.operator import Operator
from opgen.spec.model import Spec
from opgen.spec.source import Problem, SpecError


def counted_loops(formula: Formula, problems: Sequence[Problem]) -> set[Place]:
    """The loops like `for _ in range(n)` that a reading of the formula could not unroll."""
    failed = [problem.span for problem in problems if problem.message == UNBOUNDED]
    found = set()
    for statement in formula.body:
        match statement:
            case ast.For(ast.Name() as turn, ast.Call(ast.Name("range")), body):
                is_read = any(turn.id in reads(each) for each in body) or turn.id in assigned(body)
                if not is_read and any(span.start == formula.span(statement).start for span in failed):
                    found.add(place_of(statement))
    return found


def _unsupported_keys(spec: Spec) -> Iterator[Problem]:
    schema, tiling = spec.schema, spec.tiling
    what = "lists of tensors" if schema.has_tensor_lists else "a counted loop"
    settings = (tiling.min_elems_per_core, tiling.max_cores, tiling.buffers, tiling.tile_elems)
    keys = {
        "variants": [*spec.variants.values()],
        "backward": [text.span for text in spec.gradients.values()],
        "shape": [text.span for text in spec.shape or ()],
        "tiling": [*(each.span for each in settings if each), *(tiling.policy or ())[1:]],
        "custom": [spec.custom.span] if spec.custom else [],
        "aten": [spec.aten.span]
        if spec.aten and spec.aten.value != "none" and schema.has_tensor_lists
        else [],
        "reference": [spec.reference.span] if spec.reference and schema.has_tensor_lists else [],
    }
    for key, spans in keys.items():
        hint = "use auto or none" if key == "backward" else "leave it out"
        yield from (
            Problem(span, f"an operator with {what} cannot have this '{key}'", hint) for span in spans[:1]
        )
    if any(result.alias for result in schema.returns):
        yield Problem(schema.text.span, f"an operator with {what} cannot return what it writes", "return ()")
    if not schema.returns and not any(argument.alias for argument in schema.arguments):
        hint = "return a Tensor, or mark an argument as Tensor(a!)"
        yield Problem(schema.text.span, "the operator returns nothing and writes nothing", hint)
    if not any((a.is_tensor and not a.optional) or a.is_tensor_list for a in schema.arguments):
        yield Problem(schema.text.span, f"an operator with {what} needs a tensor argument", "add one")


def _list_checks(spec: Spec) -> Iterator[Problem]:
    lists = {argument.name for argument in spec.schema.arguments if argument.is_tensor_list}
    for check in map(parse_formula, spec.checks):
        for name, node in (item for each in check.body for item in reads(each, of_values=True).items()):
            if name in lists:
                message = "a check can ask a list of tensors only for its len()"
                yield Problem(check.span(node), message, "assert the rest in the loop over it")


def analyse_composite(spec: Spec, formula: Formula, analyse: Analyse, counted: set[Place]) -> Operator:
    if problems := [*_unsupported_keys(spec), *_list_checks(spec)]:
        raise SpecError(*problems)
    if not formula.body:
        raise SpecError(
            Problem(spec.compute.span, "the formula is empty", "write what the operator computes")
        )
    while True:
        try:
            composite = Splitter(spec, formula, analyse, counted).split()
            break
        except Misuse as fault:
            raise SpecError(Problem(formula.span(fault.where), fault.message, fault.hint)) from None
        except SpecError as error:
            if not (further := counted_loops(formula, error.problems) - counted):
                raise
            counted = counted | further
    written = {
        step.inputs[at]
        for step in composite.steps
        if isinstance(step, Run)
        for at, a in enumerate(step.part.arguments)
        if a.alias
    }
    for argument, variable in zip(spec.schema.arguments, composite.variables, strict=False):
        if argument.alias and variable not in written:
            message = f"the schema marks '{argument.name}' as written, and the formula never writes it"
            raise SpecError(
                Problem(spec.compute.part(0, 1), message, "write it with a method such as copy_()")
            )
    return Operator(spec.name, spec, spec.schema.arguments, main_tensors(spec), (), composite=composite)
