"""A new operator from a PyTorch function or module, which becomes its reference."""

import inspect
import itertools
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from opgen.dtypes import COMPUTED, Dtype
from opgen.errors import UsageError
from opgen.frontend.analyse import analyse
from opgen.frontend.backward import unused_name
from opgen.frontend.intrinsics import MODULES
from opgen.frontend.paths import is_generator
from opgen.frontend.syntax import room_to_recurse
from opgen.importers.custom_functions import forward_takes_context
from opgen.importers.expressions import Expression, FormulaWriter, expression
from opgen.importers.frames import Place, Untraceable
from opgen.importers.from_module import from_module, is_module
from opgen.importers.parameters import argument_for
from opgen.importers.run import Outcome
from opgen.importers.surrogates import surrogate_gradients
from opgen.importers.tracing import Trace, trace_function
from opgen.importers.users_code import dotted_name, imported, problem_at
from opgen.ir.dtype_rules import PYTHON_FLOAT, DtypeRule
from opgen.project.scaffold import NewOperator, loaded, spec_text
from opgen.spec.model import Spec
from opgen.spec.schema import Argument, ArgumentType, Return, Schema, parse_schema
from opgen.spec.source import Problem, SpecError, Text


def _imported(name: str, root: Path) -> tuple[str, Callable[..., Any]]:
    """With its name. An autograd.Function stands for its `apply`."""
    function = imported(name, root)
    if _autograd_function(apply := getattr(function, "apply", None)) is function:
        name, function = f"{name.replace(':', '.')}.apply", apply
    if not is_module(function) and (not callable(function) or inspect.isclass(function)):
        raise UsageError(f"{name} is not a function, an nn.Module or an autograd.Function")
    return name, function


def _autograd_function(function: object) -> Any:
    """The class whose `apply` this is, or None."""
    owner = getattr(function, "__self__", None)
    return owner if inspect.isclass(owner) and issubclass(owner, torch.autograd.Function) else None


def _python_code(function: Callable[..., Any]) -> Any:
    """What a module or an autograd.Function runs. A function runs itself."""
    return getattr(_autograd_function(function) or function, "forward", function)


def _arguments(function: Callable[..., Any], new: NewOperator) -> tuple[Argument, ...]:
    if new.schema:
        return parse_schema(Text.typed(new.named(new.schema), "--schema")).arguments
    try:
        parameters = list(inspect.signature(_python_code(function)).parameters.values())
    except ValueError:
        raise UsageError(f"{new.reference} does not tell its arguments, so give them with --schema") from None
    if (owner := _autograd_function(function)) and forward_takes_context(owner):
        parameters = parameters[1:]
    if parameters and parameters[-1].name == "inplace":  # an operator's in-place form is a variant
        parameters.pop()
    return tuple(map(argument_for, parameters))


class _Writer:
    """Spells a trace's formulas, and shows a fault in one at the line that was traced."""

    def __init__(self, trace: Trace, arguments: tuple[Argument, ...], definition: Place) -> None:
        self.notes, self.definition = trace.notes, definition
        self.taken = {argument.name for argument in arguments}
        self.texts: dict[Expression, str] = {}

    def formula(self, value: Expression, known: Mapping[Expression, str]) -> str:
        return FormulaWriter(self.notes.names, set(self.taken), self.texts).formula(value, known)

    def in_function(self, problem: Problem) -> Problem:
        marked, places = problem.span.source.text[problem.span.start : problem.span.end], self.notes.places
        texts = {text: value for value, text in self.texts.items() if marked in text and value in places}
        place = places[texts[min(texts, key=len)]] if texts else self.definition
        return problem_at(place, problem.message, problem.hint)


def _converts_a_result(spec: Spec) -> bool:
    """An operator without tensors converts its results to its dtype argument, or to one of its `dtypes`."""
    arguments = spec.schema.arguments
    spec = replace(spec, arg_dtypes={a.name: COMPUTED for a in arguments if a.type is ArgumentType.DTYPE})
    tensor = Argument(unused_name("tensor", arguments), ArgumentType.TENSOR, keyword_only=True)
    with_tensor = replace(
        spec, schema=replace(spec.schema, arguments=(*arguments, tensor)), differentiable=False
    )

    def is_kept(before: DtypeRule, after: DtypeRule) -> bool:
        is_default = before is PYTHON_FLOAT and Dtype.FLOAT32 in after.possible and not after.arguments
        return is_default or before.base is after.base

    return not all(
        is_kept(before.dtype, after.dtype)
        for plain, branch in itertools.product(analyse(with_tensor).branches, analyse(spec).branches)
        if set(plain.conditions) <= set(branch.conditions)
        for before, after in zip(plain.results, branch.results, strict=False)
    )


def _with_gradients(
    new: NewOperator, function: Callable[..., Any], spec: Spec, outcome: Outcome, writer: _Writer
) -> NewOperator:
    if not outcome.gradients:
        return replace(new, is_differentiable=False)
    known = {expression("grad"): "grad"}
    if outcome.result.operands and "result" not in writer.taken:
        known[outcome.result] = "result"
    arguments = spec.schema.arguments
    names = [a.name for a in arguments if a.name in outcome.gradients and a.name not in spec.arg_dtypes]
    new = replace(new, gradients={name: writer.formula(outcome.gradients[name], known) for name in names})
    analyse(loaded(new.name, spec_text(new)))
    surrogates = surrogate_gradients(function, spec, names)
    if surrogates is None:
        note = "If a gradient is not meant to be the derivative, list it in 'test.surrogate_gradients'."
    elif surrogates:
        note = (
            f"The function's backward is not the derivative for {', '.join(surrogates)}. It is kept as it is."
        )
    else:
        return new
    return replace(new, surrogate_gradients=surrogates or (), notes=(*new.notes, note))


def _traced(
    function: Callable[..., Any], new: NewOperator, given: tuple[Argument, ...] | None = None
) -> NewOperator:
    """Unless the arguments are given, they are those of `--schema` or else of the function."""
    code = getattr(inspect.unwrap(_python_code(function)), "__code__", None)
    definition = (code.co_filename, code.co_firstlineno) if code else (new.reference or "", 1)
    doc = (inspect.getdoc(function) or "") if inspect.isfunction(function) else ""
    try:
        arguments = _arguments(function, new) if given is None else given
        if hiding := [argument.name for argument in arguments if argument.name in MODULES]:
            raise Untraceable(f"an argument named '{hiding[0]}' would hide that module", "rename it")
        trace = trace_function(function, _python_code(function), arguments)
    except Untraceable as fault:
        raise SpecError(problem_at(fault.place or definition, fault.message, fault.hint)) from None
    writer, outcome = _Writer(trace, arguments, definition), trace.outcome
    new = replace(
        new,
        schema=new.schema
        or str(Schema(new.name, arguments, (Return(),) * outcome.result_count, Text.typed("", ""))),
        compute=writer.formula(outcome.result, {}),
        checks=tuple(trace.checks),
        doc=" ".join(doc.partition("\n\n")[0].split()),
    )
    try:
        operator = analyse(loaded(new.name, spec_text(new)))
        if outcome.application and operator.backward:
            new = _with_gradients(new, function, operator.spec, outcome, writer)
    except SpecError as error:
        raise SpecError(*map(writer.in_function, error.problems)) from error
    if is_generator(operator.spec) and _converts_a_result(operator.spec):
        message = "an operator without tensors would convert this result to its dtype argument or --dtypes"
        raise SpecError(
            problem_at(definition, message, "leave out --dtypes, and end with .to(dtype) if it takes one")
        )
    return new


@room_to_recurse()
def from_torch(target: str, new: NewOperator, root: Path) -> NewOperator:
    reference, function = _imported(dotted_name(target, root, "--from-torch", "layers.gates:swiglu"), root)
    new = replace(new, reference=reference)
    return from_module(function, new, _traced) if is_module(function) else _traced(function, new)
