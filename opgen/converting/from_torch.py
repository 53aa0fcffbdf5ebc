"""A new operator from a PyTorch function, which becomes its reference."""

import inspect
import linecache
import os
import pkgutil
import re
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from opgen.converting.expressions import FormulaWriter
from opgen.converting.frames import Place, Untraceable
from opgen.converting.tracing import Trace, trace_function
from opgen.errors import UsageError
from opgen.formula.analyse import analyse
from opgen.formula.infer_schema import infer_schema
from opgen.formula.syntax import parse_formula, room_to_recurse
from opgen.project.scaffold import NewOperator, loaded, spec_text
from opgen.spec.names import DOTTED_NAME
from opgen.spec.schema import Argument, ArgumentType, Default, Return, Schema, parse_schema
from opgen.spec.source import Problem, Source, Span, SpecError, Text

# By the first that an annotation mentions.
_TYPES = {
    r"\w*Tensor": ArgumentType.TENSOR,
    "dtype": ArgumentType.DTYPE,
    "device": ArgumentType.DEVICE,
    "Number|Scalar": ArgumentType.SCALAR,
    "float": ArgumentType.FLOAT,
    "int|SymInt|Size": ArgumentType.INT,
    "bool": ArgumentType.BOOL,
    "str|Literal": ArgumentType.STR,
}
# For a parameter that has neither an annotation nor a default to go by.
_TYPES_BY_NAME = {"dim": "int", "axis": "int", "keepdim": "bool", "eps": "float", "dtype": "dtype"}


def _dotted_name(target: str, root: Path) -> str:
    """As `opgen test` finds it, from the project's folder."""
    module, separator, function = target.rpartition(":") if ":" in target else target.rpartition(".")
    file = Path(module if module.endswith(".py") else module.replace(".", "/") + ".py").absolute()
    if file.is_file() and file.is_relative_to(root):
        module = ".".join(file.relative_to(root).with_suffix("").parts)
    elif module.endswith(".py"):
        raise UsageError(f"--from-torch: {module} is no file in the project, where 'opgen test' must find it")
    if not DOTTED_NAME.fullmatch(name := f"{module}{separator}{function}"):
        raise UsageError(f"--from-torch takes MODULE:FUNCTION, such as layers.gates:swiglu, not '{target}'")
    return name


def _imported(name: str, root: Path) -> Callable[..., Any]:
    sys.path.append(str(root))
    sys.dont_write_bytecode = True  # a refusal leaves nothing behind
    try:
        function = pkgutil.resolve_name(name)
    except (Exception, SystemExit) as error:
        hint = "Modules in the project's folder are found, and installed ones."
        raise UsageError(f"cannot import {name}: {type(error).__name__}: {error}. {hint}") from error
    if not callable(function) or inspect.isclass(function):
        raise UsageError(f"{name} is not a function. For a module, write one that takes its weights too.")
    return function  # type: ignore[no-any-return]


def _argument(parameter: inspect.Parameter) -> Argument:
    name, default, annotation = parameter.name, parameter.default, parameter.annotation
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        raise Untraceable(f"an operator has a fixed list of arguments, and no '{parameter}'", "name each")
    if annotation is not parameter.empty:
        words = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    elif default is parameter.empty or default is None:
        words = _TYPES_BY_NAME.get(name, "Tensor")
    else:
        words = "list[int]" if isinstance(default, tuple | list) else type(default).__name__
    kind = next((kind for word, kind in _TYPES.items() if re.search(rf"\b({word})\b", words)), None)
    is_list = re.search(r"(?i)\b(list|tuple|sequence|size)\b", words) is not None
    if kind is None or (is_list and kind is not ArgumentType.INT):
        message = f"an operator cannot take '{name}', which is a {words}"
        raise Untraceable(message, "it takes tensors, numbers, flags, strings, dtypes and lists of integers")
    if kind is ArgumentType.FLOAT and type(default) is int:
        default = float(default)
    elif type(default) is list:
        default = tuple(default)
    return Argument(
        name,
        kind,
        optional=default is None or re.search(r"\b(Optional|None)\b", words) is not None,
        default=None if default is parameter.empty else Default(default),
        keyword_only=parameter.kind is parameter.KEYWORD_ONLY,
        brackets="[]" * is_list,
    )


def _arguments(function: Callable[..., Any], new: NewOperator) -> tuple[Argument, ...]:
    if new.schema:
        return parse_schema(Text.typed(new.named(new.schema), "--schema")).arguments
    try:
        parameters = list(inspect.signature(getattr(function, "forward", function)).parameters.values())
    except ValueError:
        raise UsageError(f"{new.reference} does not tell its arguments, so give them with --schema") from None
    if parameters and parameters[-1].name == "inplace":  # an operator's in-place form is a variant
        parameters.pop()
    return tuple(map(_argument, parameters))


def _at(place: Place, message: str, hint: str) -> Problem:
    path, number = place
    lines = linecache.getlines(path) or [""] * number
    line = lines[min(number, len(lines)) - 1].rstrip()
    start = sum(map(len, lines[: number - 1]))
    source = Source(os.path.relpath(path) if Path(path).is_relative_to(Path.cwd()) else path, "".join(lines))
    return Problem(Span(source, start + len(line) - len(line.lstrip()), start + len(line)), message, hint)


def _in_function(problem: Problem, writer: FormulaWriter, trace: Trace, definition: Place) -> Problem:
    """The spec is not on disk, so a fault in it is shown at the line that was traced."""
    marked = problem.span.source.text[problem.span.start : problem.span.end]
    texts = {text: value for value, text in writer.texts.items() if marked in text and value in trace.places}
    place = trace.places[texts[min(texts, key=len)]] if texts else definition
    return _at(place, problem.message, problem.hint)


def _described(new: NewOperator, arguments: tuple[Argument, ...], trace: Trace, compute: str) -> NewOperator:
    schema = Schema(new.name, arguments, (Return(),) * trace.result_count, Text.typed("", ""))
    tensors = {argument.name for argument in arguments if argument.is_tensor}
    own = infer_schema(new.name, parse_formula(Text.typed(compute, "the traced formula"))).own_dtypes
    return replace(
        new,
        schema=new.schema or str(schema),
        compute=compute,
        own_dtypes={name: listed for name, listed in own.items() if name in tensors},
        checks=tuple(trace.checks),
    )


@room_to_recurse()
def from_torch(target: str, new: NewOperator, root: Path) -> NewOperator:
    new = replace(new, reference=_dotted_name(target, root))
    function = _imported(new.reference or "", root)
    code = getattr(inspect.unwrap(getattr(function, "forward", function)), "__code__", None)
    definition = (code.co_filename, code.co_firstlineno) if code else (target, 1)
    doc = (inspect.getdoc(function) or "") if inspect.isfunction(function) else ""
    try:
        arguments = _arguments(function, new)
        trace = trace_function(function, arguments)
    except Untraceable as fault:
        raise SpecError(_at(fault.place or definition, fault.message, fault.hint)) from None
    writer = FormulaWriter(trace.names, {argument.name for argument in arguments})
    try:
        new = _described(new, arguments, trace, writer.formula(trace.result))
        new = replace(new, doc=" ".join(doc.partition("\n\n")[0].split()))
        analyse(loaded(new.name, spec_text(new)))
    except SpecError as error:
        raise SpecError(*(_in_function(p, writer, trace, definition) for p in error.problems)) from error
    return new
