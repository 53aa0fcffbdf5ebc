"""Recording the ATen calls that a function makes, and running them again.

A rule inside the dispatcher cannot start torch.func's transforms. A list of ATen calls runs anywhere.
"""

from __future__ import annotations

import logging
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Callable, NamedTuple, TypeVar

import torch
from torch import Tensor
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

from .bare_names import tensors_in

aten = torch.ops.aten
T = TypeVar("T")
Function = Callable[[dict[str, Tensor]], Sequence[Tensor]]

_HALVES = (torch.float16, torch.bfloat16)
# What these give depends on the dtype itself, so they are not widened.
_IN_NOMINAL_DTYPES = (aten.nan_to_num.default, aten.nextafter.default, aten.view.dtype)
# Strides may differ from those that were recorded.
_RESHAPES = (aten.view.default, aten._unsafe_view.default)


def _overwritten(old: Tensor, new: Tensor, non_blocking: bool = False) -> Tensor:
    return (new if new.dtype is old.dtype else aten._to_copy(new, dtype=old.dtype)).expand(old.shape)


# These lack a derivative or a batching rule. Functionalization gives all but the first.
_DECOMPOSITIONS: dict[Any, Callable[..., Tensor]] = {
    aten.hardsigmoid.default: lambda x: aten.hardtanh(x + 3, 0, 6) / 6,
    aten.copy.default: _overwritten,
    aten.fill.Tensor: _overwritten,
    aten.fill.Scalar: torch.full_like,
    aten.zero.default: torch.zeros_like,
}
_thread = threading.local()
# Fake tensors log each error that they raise, and some recordings are only trials.
logging.getLogger(FakeTensor.__module__).addFilter(lambda _: not hasattr(_thread, "is_recording"))


class Meta(NamedTuple):
    shape: tuple[int, ...]
    dtype: torch.dtype

    @classmethod
    def of(cls, tensor: Tensor) -> Meta:
        return cls(tuple(map(int, tensor.shape)), tensor.dtype)

    def empty(self, device: str) -> Tensor:
        return torch.empty(self.shape, dtype=self.dtype, device=device)


@dataclass(eq=False)
class Value:
    shape: tuple[int, ...]
    dtype: torch.dtype
    step: Step | None = None  # None for an input or a constant
    constant: Tensor | None = None


def values_in(tree: Any) -> list[Value]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, Value)]


@dataclass(eq=False)
class Step:
    op: Any
    args: Any
    kwargs: dict[str, Any]
    outputs: list[Value] = field(default_factory=list)

    @property
    def operands(self) -> list[Value]:
        return values_in((self.args, self.kwargs))


@dataclass(eq=False)
class Program:
    inputs: dict[str, Value]
    steps: list[Step]
    outputs: list[Value]

    def __call__(self, tensors: Mapping[str, Tensor]) -> list[Tensor]:
        """Makes the same calls, for another recording."""
        found = {value: tensors[name] for name, value in self.inputs.items()}

        def given(value: Any) -> Any:
            if isinstance(value, Value) and value.constant is not None and value not in found:
                found[value] = aten.lift_fresh_copy(value.constant)
            return found[value] if isinstance(value, Value) else value

        for step in self.steps:
            args, kwargs = tree_map(given, (step.args, step.kwargs))
            op = _stop_gradient if step.op is aten.detach.default else step.op
            found.update(zip(step.outputs, tensors_in(op(*args, **kwargs))))
        return [given(value) for value in self.outputs]

    def run(self, tensors: Mapping[str, Tensor], device: torch.device) -> list[Tensor]:
        """As a kernel would: 16-bit intermediates are float32, and the results are new tensors."""
        found = {value: tensors[name] for name, value in self.inputs.items()}

        def read(value: Value) -> Tensor:
            tensor = found[value] if value.constant is None else value.constant
            if tensor.device.type != device.type:  # a number, which may be a double
                tensor = tensor.to(device, torch.float32 if tensor.dtype is torch.float64 else tensor.dtype)
            return tensor

        def given(step: Step, value: Any) -> Any:
            if isinstance(value, torch.device):
                return device
            if step.op in _IN_NOMINAL_DTYPES:
                return read(value).to(value.dtype) if isinstance(value, Value) else value
            widens = step.op is not aten._to_copy.default and step.outputs[0].dtype in _HALVES
            if isinstance(value, Value):
                return read(value).float() if widens and value.dtype in _HALVES else read(value)
            return torch.float32 if widens and value in _HALVES else value

        last_readers = {value: step for step in self.steps for value in step.operands}
        with torch._C._DisableAutocast():
            for step in self.steps:
                args, kwargs = tree_map(lambda value, step=step: given(step, value), (step.args, step.kwargs))
                op = aten.reshape.default if step.op in _RESHAPES else step.op
                found.update(zip(step.outputs, tensors_in(op(*args, **kwargs))))
                for value in step.operands:
                    if last_readers[value] is step and value not in self.outputs:
                        found.pop(value, None)
        return [
            read(value).to(value.dtype, copy=_may_alias(value) or value in self.outputs[:at])
            for at, value in enumerate(self.outputs)
        ]


def _may_alias(value: Value) -> bool:
    return value.step is None or value.step.op.is_view or value.step.op in _RESHAPES


def _stop_gradient(tensor: Tensor) -> Tensor:
    """A formula's own detach(), which must be told from those that autograd makes as it saves tensors."""
    _thread.is_stopping = True
    try:
        return tensor.detach()
    finally:
        _thread.is_stopping = False


class _Recorder(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, uses_autograd: bool) -> None:
        super().__init__()
        self.uses_autograd = uses_autograd
        self.steps: list[Step] = []
        self.seen: dict[int, tuple[Tensor, Value]] = {}  # the tensor keeps its id from being used again

    def note(self, tensor: Tensor, value: Value) -> Value:
        self.seen[id(tensor)] = tensor, value
        return value

    def value(self, given: Any) -> Any:
        if not isinstance(given, Tensor):
            return given
        if id(given) not in self.seen and not isinstance(given, FakeTensor):
            self.note(given, Value(*Meta.of(given), constant=given))
        return self.seen[id(given)][1]

    def _detached(self, value: Any) -> Any:
        if not isinstance(value, Value):
            return value
        self.steps.append(step := Step(aten.detach.default, (value,), {}))
        step.outputs.append(Value(value.shape, value.dtype, step))
        return step.outputs[0]

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if op in _DECOMPOSITIONS:
            with self:
                return _DECOMPOSITIONS[op](*args)
        returned = op(*args, **(kwargs or {}))
        if not (results := tensors_in(returned)):
            return returned
        step = Step(op, *tree_map(self.value, (args, kwargs or {})))
        is_autograds = self.uses_autograd and not getattr(_thread, "is_stopping", False)
        if op in (aten.lift_fresh.default, aten.lift_fresh_copy.default) or (
            op is aten.detach.default and is_autograds
        ):
            self.note(returned, step.args[0])
            return returned
        if not self.uses_autograd and not torch.is_grad_enabled():
            written = step.args[:1] if op._schema.is_mutable else ()
            rest, step.kwargs = tree_map(self._detached, (step.args[len(written) :], step.kwargs))
            step.args = (*written, *rest)
        step.outputs = [self.note(result, Value(*Meta.of(result), step)) for result in results]
        self.steps.append(step)
        return returned


def in_isolation(work: Callable[[], T]) -> T:
    """Modes, transforms, autocast and the dispatcher's state belong to a thread, and a new one has none."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


def _recorded(function: Function, inputs: Mapping[str, Meta], uses_autograd: bool) -> Program:
    _thread.is_recording = True
    recorder = _Recorder(uses_autograd)
    with FakeTensorMode(allow_non_fake_inputs=True):
        tensors = {name: meta.empty("cpu") for name, meta in inputs.items()}
        values = {name: recorder.note(tensors[name], Value(*meta)) for name, meta in inputs.items()}
        with recorder:
            outputs = function(tensors)
    return Program(values, recorder.steps, [recorder.value(output) for output in outputs])


def record(function: Function, inputs: Mapping[str, Meta], uses_autograd: bool = False) -> Program:
    """No step of the program writes a tensor, and its outputs need them all."""
    program = in_isolation(lambda: _recorded(function, inputs, uses_autograd))
    if any(step.op._schema.is_mutable for step in program.steps):
        functional = torch.func.functionalize(program.__call__)
        program = in_isolation(lambda: _recorded(functional, inputs, uses_autograd=False))
    needed, steps = set(program.outputs), []
    for step in reversed(program.steps):
        if not needed.isdisjoint(step.outputs):
            needed.update(step.operands)
            steps.append(step)
    return Program(program.inputs, steps[::-1], program.outputs)
