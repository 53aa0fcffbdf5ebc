"""An operator's formula, as PyTorch code that can run on any device."""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

import torch
from torch import Tensor

from .bare_names import Function, formula_globals, names_used, tensors_in
from .named_dimensions import ANY, Pattern, evaluate_sizes, named_dimensions, names_in

# What PyTorch, or Python in a formula, raises for a call that it does not take.
REFUSALS = (
    RuntimeError,
    TypeError,
    ValueError,
    ArithmeticError,
    LookupError,
    AttributeError,
    NameError,
    AssertionError,
)
# These make a tensor on the default device.
_FACTORIES = frozenset(
    "arange as_tensor eye full linspace logspace ones rand randint randn scalar_tensor tensor zeros".split()
)
_SAMPLE_LEADS = ((2, 3), (), (2, 3, 5), (2,))


class _Code:
    """A function of _formulas.py, which is given its globals here. Its parameters say what it needs."""

    def __init__(self, function: Function) -> None:
        code = function.__code__
        self.function = FunctionType(code, formula_globals(code))
        self.parameters = code.co_varnames[: code.co_argcount]
        self.makes_tensors = not _FACTORIES.isdisjoint(names_used(code))


_code = functools.cache(_Code)


def device_of(arguments: Mapping[str, Any]) -> torch.device | None:
    """A tensor on the CPU may stand beside those on a device."""
    devices = [tensor.device for tensor in tensors_in(list(arguments.values()))]
    devices += [value for value in arguments.values() if isinstance(value, torch.device)]
    return next((device for device in devices if device.type != "cpu"), devices[0] if devices else None)


@dataclass(frozen=True, eq=False)
class Formula:
    """Its fields are a spec's keys. Methods take arguments by name, and fill in the schema's defaults."""

    schema: str
    function: Function | None  # None for a custom body without a formula
    listed_dtypes: Sequence[str]
    arg_dtypes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    shapes: Mapping[str, Pattern] = field(default_factory=dict)
    shape: Pattern | None = None
    checks: Sequence[Function] = ()
    gradients: Mapping[str, Function] = field(default_factory=dict)  # those that the spec writes out
    has_true_gradient: bool = True  # not with `backward: none`, a written argument or a surrogate gradient
    strings: Sequence[str] = ()  # the constants in the formula and its checks

    @property
    def name(self) -> str:
        return self.schema.partition("(")[0]

    @functools.cached_property
    def parsed_schema(self) -> Any:
        return torch._C.parse_schema(self.schema)

    @functools.cached_property
    def dtypes(self) -> dict[str, tuple[torch.dtype, ...]]:
        """For each tensor argument, its own dtypes, or else the listed ones."""
        tensors = [a.name for a in self.parsed_schema.arguments if "Tensor" in str(a.type)]
        names = {tensor: self.arg_dtypes.get(tensor, self.listed_dtypes) for tensor in tensors}
        return {tensor: tuple(getattr(torch, name) for name in own) for tensor, own in names.items()}

    @property
    def compute(self) -> Function | None:
        """It returns a tuple of the new tensors, and writes the arguments that the operator writes."""
        return self._compute if self.function else None

    def accepts(self, /, **arguments: Any) -> bool:
        """Whether `shapes` and `checks` hold."""
        try:
            scope = self._bound(arguments)
            scope |= self.dimensions(scope, is_checked=True)
            return all(self.run(check, scope) for check in self.checks)
        except REFUSALS:
            return False

    def sample_shapes(self, unit: int = 2, /, **plain: Any) -> Iterator[dict[str, tuple[int, ...]]]:
        """Shapes that satisfy `shapes` and `checks`, for the tensors that `shapes` names, in some units."""
        for sample in self._samples(self._bound(plain), unit):
            if sample.keys() < self.dtypes.keys() or self.accepts(**{**plain, **sample}):
                yield {name: tuple(tensor.shape) for name, tensor in sample.items()}

    def dimensions(self, arguments: dict[str, Any], is_checked: bool = False) -> dict[str, int]:
        shapes = {name: tuple(value.shape) for name, value in arguments.items() if isinstance(value, Tensor)}
        return named_dimensions(self.shapes, shapes, arguments, is_checked)

    def run(self, function: Function, arguments: Mapping[str, Any], /, **others: Any) -> Any:
        """The value of one of its functions. `others` are further names, which arguments hide."""
        code, given = _code(function), self._bound(arguments)
        scope = {**others, **given, "_index": functools.partial(self._index, given)}
        if not scope.keys() >= set(code.parameters):
            scope |= self.dimensions(given)
        device = device_of(given) if code.makes_tensors else None
        with device or contextlib.nullcontext():
            return code.function(*map(scope.get, code.parameters))

    def _bound(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        bound = dict(arguments)
        for argument in self.parsed_schema.arguments:
            if argument.name not in bound and argument.has_default_value():
                bound[argument.name] = argument.default_value
            value = bound.get(argument.name)
            if isinstance(value, list):
                bound[argument.name] = tuple(value)
            elif argument.N and isinstance(value, (int, torch.SymInt)):
                bound[argument.name] = (value,) * argument.N
            elif isinstance(value, str) and "Device" in str(argument.real_type):
                bound[argument.name] = torch.device(value)
        return bound

    def _output_shape(self, arguments: dict[str, Any]) -> tuple[int, ...]:
        if self.shape is None:
            return tuple(torch.broadcast_shapes(*(t.shape for t in tensors_in(list(arguments.values())))))
        scope = arguments | self.dimensions(arguments)
        return tuple(size for item in self.shape for size in evaluate_sizes(item, scope))

    def _index(self, arguments: dict[str, Any], dim: int) -> Tensor:
        shape = self._output_shape(arguments)
        along = torch.arange(shape[dim], device=device_of(arguments))
        return along.view(shape[dim], *[1] * (len(shape) - 1 - dim % len(shape))).expand(shape)

    def _generated_dtype(self, arguments: dict[str, Any], own: torch.dtype) -> torch.dtype:
        asked = [value for value in arguments.values() if isinstance(value, torch.dtype)]
        listed = [getattr(torch, name) for name in self.listed_dtypes]
        usual = [dtype for dtype in (own, torch.get_default_dtype()) if dtype in listed]
        return [*asked, *usual, *listed][0]

    @functools.cached_property
    def _is_generator(self) -> bool:
        return self.dtypes.keys() <= self.arg_dtypes.keys() and (self.shape is not None or not self.dtypes)

    def _result(self, value: Any, arguments: dict[str, Any]) -> Tensor:
        if not isinstance(value, Tensor):
            value = torch.full((), value, device=device_of(arguments))
        if self._is_generator:
            value = value.to(self._generated_dtype(arguments, value.dtype))
        return value if self.shape is None else value.expand(self._output_shape(arguments))

    def _compute(self, /, **arguments: Any) -> tuple[Tensor, ...]:
        assert self.function
        arguments = self._bound(arguments)
        returned = self.run(self.function, arguments)
        values = returned if isinstance(returned, (tuple, list)) else [returned]
        results = zip(values, self.parsed_schema.returns)
        return tuple(self._result(value, arguments) for value, result in results if not result.alias_info)

    def _samples(self, plain: dict[str, Any], unit: int) -> Iterator[dict[str, Tensor]]:
        """At first the sizes differ from each other. Then one at a time holds all the others."""
        items = [item for pattern in self.shapes.values() for item in pattern if item != ANY]
        names = list(dict.fromkeys(name for item in items for name in names_in(item) if name not in plain))
        rising = [unit * (2 + at) for at in range(len(names))]
        with_one_large = ([unit * (12 if name == large else 2) for name in names] for large in names)
        choices = [rising, rising[::-1], *with_one_large, *([n] * len(names) for n in (2 * unit, 2, 1))]
        for lead, sizes in itertools.product(_SAMPLE_LEADS, dict.fromkeys(map(tuple, choices))):
            scope, tensors = dict(zip(names, sizes)) | plain, dict[str, Tensor]()
            for name, pattern in self.shapes.items():
                parts = (lead if item == ANY else evaluate_sizes(item, scope | tensors) for item in pattern)
                tensors[name] = torch.empty([max(size, 0) for part in parts for size in part], device="meta")
            yield tensors
