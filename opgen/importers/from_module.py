"""A new operator from an nn.Module: which of its members become arguments, and with what shapes."""

import contextlib
import inspect
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

import torch

from opgen.errors import UsageError
from opgen.graphs import in_dependency_order
from opgen.importers.frames import Untraceable
from opgen.importers.module_shapes import shapes_of
from opgen.importers.parameters import argument_for
from opgen.importers.patches import patch_of_globals
from opgen.importers.tracing import trace_function
from opgen.importers.users_code import problem_at
from opgen.project.scaffold import NewOperator
from opgen.spec.module_state import Member, ModuleFunction, members_of
from opgen.spec.references import resolved
from opgen.spec.schema import Argument, ArgumentType, parse_schema
from opgen.spec.source import SpecError, Text

Arguments = tuple[Argument, ...]
Converter = Callable[[Callable[..., Any], NewOperator, Arguments], NewOperator]

_A_SIZE = re.compile(r"size|dim|features|channels|shape|width|embd|^(d|n|c|num)(_|$)")
# Two sets of sizes for a class's constructor. What differs between the two modules depends on them.
_PLACEHOLDERS = (8, 24)


def is_module(value: object) -> bool:
    return issubclass(value if inspect.isclass(value) else type(value), torch.nn.Module)


class _TracedModule(ModuleFunction):
    def __call__(self, *values: Any, **named: Any) -> Any:
        with contextlib.ExitStack() as stack:
            for part in self.module.modules():
                if not type(part).forward.__module__.startswith("torch."):
                    stack.enter_context(patch_of_globals(type(part).forward))
            return super().__call__(*values, **named)


def _inputs(module: Any) -> Arguments:
    """Libraries pass their options around in **kwargs, which an operator does without."""
    parameters = inspect.signature(module.forward).parameters.values()
    try:
        return tuple(argument_for(each) for each in parameters if each.kind is not each.VAR_KEYWORD)
    except Untraceable as fault:
        code = inspect.unwrap(type(module).forward).__code__
        hint = "list the arguments that you need with --schema"
        raise SpecError(problem_at((code.co_filename, code.co_firstlineno), fault.message, hint)) from None


def _member_argument(name: str, member: Member) -> Argument:
    if member.is_tensor:
        return Argument(name, ArgumentType.TENSOR)
    value = list(member.value) if isinstance(member.value, tuple) else member.value
    called = member.places[0][1] if value is None else "value"  # which then gives the type
    parameter = inspect.Parameter(called, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=value)
    return replace(argument_for(parameter), name=name)


@dataclass
class _Conversion:
    module: Any
    new: NewOperator
    convert: Converter
    without_default: Collection[str] = ()

    def __post_init__(self) -> None:
        self.members = members_of(self.module)
        dtypes = {name: member.value.dtype for name, member in self.members.items() if member.is_tensor}
        own = {
            name: str(each).removeprefix("torch.")
            for name, each in dtypes.items()
            if not each.is_floating_point
        }
        self.new = replace(self.new, known_dtypes=own)

    def _arguments(self, names: Collection[str]) -> Arguments:
        own = (_member_argument(name, member) for name, member in self.members.items() if name in names)
        own = (replace(a, default=None) if a.name in self.without_default else a for a in own)
        ordered = (*_inputs(self.module), *sorted(own, key=lambda a: not a.is_tensor))
        return tuple(sorted(ordered, key=lambda a: (a.keyword_only, a.default is not None)))

    def _traced(self, arguments: Arguments, is_training: bool = False) -> NewOperator:
        return self.convert(_TracedModule(self.module, arguments, is_training), self.new, arguments)

    def _used(self, names: Collection[str]) -> Arguments:
        """With those of the members that the formula would read. With all, if tracing fails."""
        function = _TracedModule(self.module, arguments := self._arguments(names))
        try:
            trace = trace_function(function, function.forward, arguments)
        except Untraceable:
            return arguments
        results = [trace.outcome.result, *trace.outcome.gradients.values()]
        words = {value.template for value in in_dependency_order(results, lambda value: value.operands)}
        return self._arguments(set(names) & {*words, *re.findall(r"\w+", " ".join(trace.checks))})

    def _attempt(self, names: Collection[str]) -> Arguments | None:
        try:
            self._traced(arguments := self._used(names))
        except UsageError:
            return None
        return arguments

    def _chosen(self) -> tuple[Arguments, list[str]]:
        """With the attributes that must stay constants, as a loop's length must."""
        if self.new.schema:
            return parse_schema(Text.typed(self.new.named(self.new.schema), "--schema")).arguments, []
        if (arguments := self._attempt(self.members)) is not None:
            return arguments, []
        free, fixed = [name for name, member in self.members.items() if member.is_tensor], []
        self._traced(arguments := self._used(free))  # so this fault is no attribute's
        for name in [name for name in self.members if name not in free]:
            if (more := self._attempt([*free, name])) is None:
                fixed.append(name)
            else:
                arguments, free = more, [*free, name]
        return arguments, fixed

    def _notes(self, arguments: Arguments, traced: NewOperator, fixed: list[str]) -> Iterator[str]:
        if fixed:
            values = ", ".join(f"{name}={self.members[name].value!r}" for name in fixed)
            yield f"These attributes cannot be arguments, so the formula has their values: {values}."
        with contextlib.suppress(UsageError):
            if self._traced(arguments, is_training=True).compute == traced.compute:
                return
        yield "This is what the module computes after eval(). In training it does something else."

    def operator(self) -> NewOperator:
        arguments, fixed = self._chosen()
        traced = self._traced(arguments)
        taken = {*re.findall(r"\w+", traced.compute or ""), *(argument.name for argument in arguments)}
        shapes = shapes_of(ModuleFunction(self.module, arguments), taken)
        return replace(traced, shapes=shapes, notes=(*traced.notes, *self._notes(arguments, traced, fixed)))


def _call_with_sizes(kind: Any, name: str, size: int) -> str:
    """Each size is twice the one before, so that they differ and a number of groups divides the channels."""
    values: list[str] = []
    for each in inspect.signature(kind).parameters.values():
        if each.default is not each.empty or each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            continue
        if not _A_SIZE.search(each.name):
            raise _needs_arguments(name, f"its constructor needs '{each.name}'")
        values.append(f"{each.name}=" * (each.kind is each.KEYWORD_ONLY) + str(size << len(values)))
    module, _, path = name.rpartition(":") if ":" in name else name.rpartition(".")
    return f"{module}:{path}({', '.join(values)})"


def _needs_arguments(name: str, reason: str) -> UsageError:
    return UsageError(
        f"cannot make a {name}: {reason}. Give the arguments, as in 'torch.nn:RMSNorm(4096, eps=1e-6)', "
        "or name an instance, as in model:net.layers.0.norm"
    )


def _from_class(kind: Any, new: NewOperator, convert: Converter) -> NewOperator:
    name = new.reference or ""
    calls = [_call_with_sizes(kind, name, size) for size in _PLACEHOLDERS]
    try:
        modules = [resolved(call) for call in calls]
    except Exception as error:
        raise _needs_arguments(name, f"it raises {type(error).__name__}: {error}") from error
    first, second = (
        {name: member.value for name, member in members_of(each).items() if not member.is_tensor}
        for each in modules
    )
    from_sizes = [name for name, value in first.items() if second.get(name) != value]
    operators = [
        _Conversion(each, replace(new, reference=calls[0]), convert, from_sizes).operator()
        for each in modules[: len(set(calls))]
    ]
    if len({(each.schema, each.compute, each.checks) for each in operators}) > 1:
        raise _needs_arguments(name, "its formula depends on the sizes that its constructor is given")
    return operators[0]


def from_module(module: Any, new: NewOperator, convert: Converter) -> NewOperator:
    """`convert` makes an operator of a function with these arguments."""
    if inspect.isclass(module):
        return _from_class(module, new, convert)
    if isinstance(module, torch.jit.ScriptModule):
        raise UsageError(
            f"{new.reference} is TorchScript, which cannot be traced. Name the module that it came from"
        )
    return _Conversion(module, new, convert).operator()
