"""A call of any of an operator's overloads, in the terms of its formula."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

import torch
from torch import Tensor

from .aten_programs import Meta, Program, in_isolation, record
from .bare_names import tensors_in
from .formula import Formula, device_of

Shape = tuple[int, ...]
# Work is done once for each Call, and this many are remembered.
cached = functools.lru_cache(maxsize=1024)
_FIXED = {torch.SymInt: int, torch.SymFloat: float, torch.SymBool: bool}
# Inputs of a program, beside the arguments. No argument's name starts with an underscore.
GRAD, RESULT = "_grad", "_result"


@dataclass(frozen=True)
class Call:
    """A formula with its arguments, but for the tensors' values."""

    formula: Formula
    tensors: Mapping[str, Meta] = field(compare=False)
    plain: Mapping[str, Any] = field(compare=False)
    text: str = field(init=False)  # unlike ==, it tells 1 from 1.0 and True

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", repr((self.tensors, self.plain, torch.get_default_dtype())))

    def but(self, shapes: Mapping[str, Shape], plain: Mapping[str, Any] | None = None) -> Call:
        tensors = {name: Meta(shapes.get(name, own.shape), own.dtype) for name, own in self.tensors.items()}
        return Call(self.formula, tensors, {**self.plain, **(plain or {})})

    def on_meta(self) -> dict[str, Any]:
        return {**self.plain, **{name: meta.empty("meta") for name, meta in self.tensors.items()}}

    def arguments(self, tensors: Mapping[str, Tensor]) -> dict[str, Any]:
        """For a recording, which is made on the CPU."""
        devices = {name: "cpu" for name, value in self.plain.items() if isinstance(value, torch.device)}
        return {**self.plain, **devices, **{name: tensors[name] for name in self.tensors}}

    @property
    def written(self) -> list[str]:
        return _written(self.formula.parsed_schema)


def _written(schema: Any) -> list[str]:
    return [argument.name for argument in schema.arguments if argument.alias_info]


@cached
def is_accepted(call: Call) -> bool:
    return in_isolation(lambda: call.formula.accepts(**call.on_meta()))


def _with_numbers_as_given(function: Any, call: Call, tensors: Mapping[str, Tensor]) -> Any:
    """A scalar variant has numbers where the formula may need tensors, as in `other.abs()`."""
    arguments = call.arguments(tensors)
    numbers = {name: value for name in call.formula.dtypes if (value := call.plain.get(name)) is not None}
    try:
        return function(arguments)
    except (AttributeError, TypeError):
        if not numbers:
            raise
    main = next(tensors[name] for name in call.tensors if name not in call.formula.arg_dtypes)
    as_tensors = {name: torch.full((), n, dtype=torch.result_type(main, n)) for name, n in numbers.items()}
    return function(arguments | as_tensors)


@cached
def forward_program(call: Call) -> Program:
    """Its outputs are the tensors that the formula makes, and then the new values of those that it writes."""
    compute = call.formula.compute
    if compute is None:
        raise NotImplementedError(f"{call.formula.name} has a custom body, and no 'compute' formula")

    def outputs(arguments: dict[str, Any]) -> list[Tensor]:
        copies = {name: arguments[name].clone() for name in call.written}
        return [*compute(**(arguments | copies)), *copies.values()]

    return record(lambda tensors: _with_numbers_as_given(outputs, call, tensors), call.tensors)


@cached
def written_gradients(call: Call, result: Meta) -> dict[str, Program]:
    """The spec's `backward` formulas, each with one output. A formula that is 0 has none."""

    def program(function: Any) -> Program:
        def outputs(tensors: dict[str, Tensor]) -> list[Tensor]:
            run = functools.partial(call.formula.run, function, grad=tensors[GRAD], result=tensors[RESULT])
            value = _with_numbers_as_given(run, call, tensors)
            return [value] if isinstance(value, Tensor) else [torch.full((), value)] if value else []

        return record(outputs, {**call.tensors, GRAD: result, RESULT: result})

    return {name: program(own) for name, own in call.formula.gradients.items() if name in call.tensors}


class Kind(Enum):
    PLAIN = auto()
    INPLACE = auto()
    OUT = auto()
    FUNCTIONAL = auto()  # it returns the new values of what the schema writes, in their place
    BACKWARD = auto()


@dataclass(frozen=True)
class Overload:
    op: Any
    kind: Kind
    formula: Formula
    plain_op: Any  # the overload that has the spec's schema, or else that with numbers


@cached
def _results(op: Any, call: Call) -> list[Meta]:
    return in_isolation(lambda: _meta_results(op, call))


def _meta_results(op: Any, call: Call) -> list[Meta]:
    arguments = call.on_meta()
    returned = zip(tensors_in(op(**arguments)), op._schema.returns)
    made = [tensor for tensor, declared in returned if not declared.alias_info]
    return [Meta.of(tensor) for tensor in (*made, *(arguments[name] for name in call.written))]


@functools.cache
def _dtype_numbered(number: int) -> torch.dtype:
    return in_isolation(lambda: torch.ops.aten.empty([], dtype=number, device="meta").dtype)


def _fixed(value: Any) -> Any:
    return _FIXED[type(value)](value) if type(value) in _FIXED else value


def _plain_value(declared: Any, value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return tuple(map(_fixed, value))
    if type(value) is int and "ScalarType" in str(declared.real_type):
        return _dtype_numbered(value)
    return (_fixed(value),) * declared.N if declared.N and value is not None else _fixed(value)


@dataclass(frozen=True)
class Invocation:
    """An overload with its arguments, by name.

    Its outputs are those of `forward_program`, or of a backward operator, the gradients that are wanted.
    """

    overload: Overload
    arguments: dict[str, Any]

    @classmethod
    def of(cls, overload: Overload, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Invocation:
        declared = overload.op._schema.arguments
        given = dict(zip((argument.name for argument in declared), args), **kwargs)
        return cls(overload, {a.name: given.get(a.name, a.default_value) for a in declared})

    def but(self, changed: Mapping[str, Any]) -> Invocation:
        return replace(self, arguments={**self.arguments, **changed})

    @functools.cached_property
    def call(self) -> Call:
        """Of the forward operator. Symbolic sizes become fixed."""
        declared = self.overload.formula.parsed_schema.arguments
        given = [(argument, self.arguments[argument.name]) for argument in declared]
        return Call(
            self.overload.formula,
            {a.name: Meta.of(value) for a, value in given if isinstance(value, Tensor)},
            {a.name: _plain_value(a, value) for a, value in given if not isinstance(value, Tensor)},
        )

    @property
    def tensors(self) -> dict[str, Tensor]:
        return {name: value for name, value in self.arguments.items() if isinstance(value, Tensor)}

    @property
    def device(self) -> torch.device:
        return device_of(self.tensors)

    @property
    def is_backward(self) -> bool:
        return self.overload.kind is Kind.BACKWARD

    @property
    def written(self) -> list[str]:
        return _written(self.overload.op._schema)

    def forward_results(self) -> list[Meta]:
        """It raises as the operator does, for a dtype or a shape."""
        return _results(self.overload.plain_op, self.call)

    def _backward_names(self) -> tuple[list[str], list[str], list[str]]:
        """Of the results' gradients; of the flags that say which are given; and of the mask and the rest."""
        schema = self.overload.formula.parsed_schema
        names, count = list(self.arguments)[len(schema.arguments) :], len(schema.returns)
        flags = count if count > 1 else 0
        return names[:count], names[count : count + flags], names[count + flags :]

    @property
    def grads(self) -> dict[str, int]:
        """The arguments of a backward operator that hold a gradient, each with its result's position."""
        grads, flags, _ = self._backward_names() if self.is_backward else ([], [], [])
        return {name: at for at, name in enumerate(grads) if not flags or self.arguments[flags[at]]}

    @property
    def wanted(self) -> list[str]:
        """The arguments whose gradients a backward operator gives."""
        if not self.is_backward:
            return []
        mask, *summed = (self.arguments[name] for name in self._backward_names()[2])
        if summed == [False]:
            raise NotImplementedError(f"{self.overload.op} can be transformed only with summed=True")
        return [name for name, is_wanted in zip(self.overload.formula.dtypes, mask) if is_wanted]

    def outputs(self) -> list[Tensor]:
        """Calls the operator."""
        op, arguments = self.overload.op, self.arguments
        if self.is_backward:  # in the place of a gradient that is absent, any other will do
            absent = set(self._backward_names()[0]).difference(self.grads) if self.grads else ()
            return list(op(**(arguments | {name: arguments[next(iter(self.grads))] for name in absent})))
        returned = zip(tensors_in(op(**arguments)), op._schema.returns)
        made = [tensor for tensor, declared in returned if not declared.alias_info]
        return [*made, *(arguments[name] for name in self.written)]

    def returned(self, outputs: Sequence[Tensor]) -> Any:
        """What the overload returns, given its outputs."""
        if self.is_backward:
            return list(outputs)
        schema, made = self.overload.op._schema, iter(outputs)
        marked = {frozenset(a.alias_info.before_set): a.name for a in schema.arguments if a.alias_info}
        values = tuple(
            self.arguments[marked[frozenset(each.alias_info.before_set)]] if each.alias_info else next(made)
            for each in schema.returns
        )
        return values if len(values) > 1 else values[0] if values else None

    def through_plain_overload(self) -> Any:
        """An `out` variant, as the plain operator and a copy."""
        outs = {name: self.arguments[name] for name in self.written}
        results = self.overload.plain_op(**{key: v for key, v in self.arguments.items() if key not in outs})
        for (name, out), result in zip(outs.items(), tensors_in(results)):
            if out.shape != result.shape or not torch.can_cast(result.dtype, out.dtype):
                raise RuntimeError(
                    f"{self.overload.op.name()}: argument '{name}' cannot be resized here, and does not take "
                    f"a {result.dtype} result of shape {list(result.shape)}"
                )
            out.copy_(result)
        return self.returned([])
