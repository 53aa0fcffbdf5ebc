"""vmap: one call of the operator on the whole batch, wherever its formula shows that to be the same."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import torch
from torch import Tensor
from torch._C import _functorch

from . import axes
from .aten_axes import Placement
from .bare_names import names_used
from .calls import Call, Invocation, Kind, Shape, cached, forward_program, is_accepted
from .derivatives import by_formula
from .formula import REFUSALS

_BATCHED = torch._C.DispatchKeySet(torch._C.DispatchKey.FuncTorchBatched)
_MOST_SUBSETS = 16


@dataclass(frozen=True)
class _Lift:
    """A call on the whole batch."""

    call: Call
    dims: Mapping[str, int]  # where tensors have the batch: in a new dimension, or folded into an old one
    outputs: list[Placement]


def _moved_dims(call: Call) -> list[dict[str, Any]]:
    """Guesses at the arguments that name dimensions, with their values behind a new first one."""
    rank = len(next(iter(call.tensors.values())).shape)
    moved: dict[str, Any] = {}
    for argument in call.formula.parsed_schema.arguments:
        kind, value = str(argument.real_type), call.plain.get(argument.name)
        if "List[int]" in kind:
            moved[argument.name] = tuple(dim + (dim >= 0) for dim in value or range(rank))
        elif kind in ("int", "Optional[int]"):
            moved[argument.name] = -1 if value is None else value + (value >= 0)
    by_name = {name: value for name, value in moved.items() if re.search("dim|ax[ei]s", name)}
    return [by_name, {}, *({name: value} for name, value in moved.items())]


def _candidates(
    call: Call, batched: frozenset[str], written: frozenset[str], size: int
) -> Iterator[tuple[Call, dict[str, int]]]:
    """First those that copy nothing."""
    shapes = {name: meta.shape for name, meta in call.tensors.items()}
    others = [name for name in shapes if name not in batched | written]
    subsets = (subset for count in range(len(others) + 1) for subset in itertools.combinations(others, count))
    for expanded in itertools.islice(subsets, _MOST_SUBSETS):
        for rank, plain in itertools.product((max(map(len, shapes.values())), 0), _moved_dims(call)):
            whole = {
                name: (size, *[1] * (rank - len(shapes[name])), *shapes[name])
                for name in (*batched, *expanded)
            }
            yield call.but(whole, plain), {name: -len(shape) for name, shape in whole.items()}
    for length in dict.fromkeys(shapes[min(batched)]):
        for dims in axes.matching_dims(call, [length], batched):
            if written.intersection(dims) <= batched:
                yield (
                    call.but({n: axes.resized(shapes[n], dim, size * length) for n, dim in dims.items()}),
                    dims,
                )


@cached
def find_lift(
    call: Call, batched: frozenset[str], written: frozenset[str], size: int, grads: tuple[int, ...] = ()
) -> _Lift | None:
    """The results at `grads` must hold the batch too."""
    if size < 2:
        return None
    for whole, dims in dict(_candidates(call, batched, written, size)).items():
        outputs = axes.placements(call, whole, Fraction(1, size))
        if outputs and str not in map(type, outputs) and all(outputs[at] for at in grads):
            return _Lift(whole, dims, outputs)
    return None


def _folded(batch: Tensor, dim: int, shape: Shape) -> Tensor:
    return batch.movedim(0, max(batch.dim() + dim - 1, 0)).reshape(shape)


def _unfolded(whole: Tensor, dim: int, size: int, shape: Shape) -> Tensor:
    at = max(len(shape) + dim, 0)
    return whole.reshape(*shape[:at], size, *shape[at:]).movedim(at, 0)


class _Batch:
    """An invocation on the tensors of one level of vmap."""

    def __init__(self, invocation: Invocation) -> None:
        self.invocation = invocation
        self.level = _functorch.current_level()
        parts = {name: _functorch._unwrap_batched(t, self.level) for name, t in invocation.tensors.items()}
        with torch._C._ExcludeDispatchKeyGuard(_BATCHED):
            self.batches = {name: t.movedim(dim, 0) for name, (t, dim) in parts.items() if dim is not None}
        self.size = next((int(batch.size(0)) for batch in self.batches.values()), 0)

    def _wrapped(self, batch: Tensor) -> Tensor:
        return _functorch._add_batch_dim(batch, 0, self.level)

    def _as_batch(self, name: str) -> Tensor:
        tensor = self.invocation.arguments[name]
        batch = self.batches.get(name, tensor)
        if not tensor.dim():  # it may be on the CPU
            batch = batch.to(self.invocation.device)
        return batch.expand(self.size, *tensor.shape) if name not in self.batches else batch

    def lift(self) -> _Lift | None:
        invocation, call = self.invocation, self.invocation.call
        # Each sample has a gradient of its own, even for a tensor that they all share.
        batched = frozenset(call.tensors).intersection([*self.batches, *invocation.wanted])
        grads = tuple(invocation.grads.values())
        lift = batched and find_lift(call, batched, frozenset(invocation.written), self.size, grads)
        if lift and invocation.overload.kind is Kind.INPLACE:
            first = invocation.written[0]
            shape = forward_program(lift.call).outputs[0].shape
            return (
                lift
                if (lift.outputs[0], shape) == (lift.dims.get(first), lift.call.tensors[first].shape)
                else None
            )
        return lift or None

    def in_one_call(self, lift: _Lift) -> list[Tensor]:
        invocation, call = self.invocation, self.invocation.call
        results, whole_results = forward_program(call).outputs, forward_program(lift.call).outputs
        places: dict[str, Any] = {
            name: (dim, lift.call.tensors[name].shape) for name, dim in lift.dims.items()
        }
        places |= {name: (lift.outputs[at], whole_results[at].shape) for name, at in invocation.grads.items()}
        whole = {name: _folded(self._as_batch(name), *place) for name, place in places.items()}
        assert call.formula.function
        takes_views = not names_used(call.formula.function.__code__).isdisjoint(["view", "view_as"])
        if takes_views:  # which the batch's strides may not allow
            whole = {name: tensor.contiguous() for name, tensor in whole.items()}
        outputs = invocation.but({**lift.call.plain, **whole}).outputs()
        for name in whole.keys() & invocation.written:
            shape = call.tensors[name].shape
            if takes_views or -lift.dims[name] <= len(shape):  # it may be a copy
                self.batches[name].copy_(_unfolded(whole[name], lift.dims[name], self.size, shape))
        found: list[tuple[Any, Shape]] = [(dim, value.shape) for dim, value in zip(lift.outputs, results)]
        if invocation.is_backward:
            found = [(lift.dims[name], call.tensors[name].shape) for name in invocation.wanted]
        return [
            output.reshape(shape) if dim is None else self._wrapped(_unfolded(output, dim, self.size, shape))
            for output, (dim, shape) in zip(outputs, found)
        ]

    def in_a_loop(self) -> list[Tensor]:
        samples = ({name: batch[at] for name, batch in self.batches.items()} for at in range(self.size))
        outputs = [self.invocation.but(sample).outputs() for sample in samples]
        return [self._wrapped(torch.stack(each)) for each in zip(*outputs)]


def _has_formula(invocation: Invocation) -> bool:
    """Whether ATen can stand in for the operator, and for its gradient."""
    call = invocation.call
    is_on_cpu = any(tensor.is_cpu and tensor.dim() for tensor in invocation.tensors.values())
    if is_on_cpu or not is_accepted(call):  # the operator says what is wrong
        return False
    if call.formula.gradients and (invocation.is_backward or not call.formula.has_true_gradient):
        return invocation.is_backward
    try:
        forward_program(call)
    except REFUSALS:
        return False
    return True


def _by_formula(invocation: Invocation) -> list[Tensor]:
    written = {name: invocation.arguments[name] for name in invocation.written}
    outputs = by_formula(invocation.but({name: tensor.clone() for name, tensor in written.items()}))
    if not invocation.is_backward:  # ATen's rules for vmap do not always promote as a sample would
        outputs = [output.to(own.dtype) for output, own in zip(outputs, invocation.forward_results())]
    for (name, tensor), value in zip(reversed(written.items()), reversed(outputs)):
        if not torch.can_cast(value.dtype, tensor.dtype):
            raise RuntimeError(f"{invocation.overload.op.name()}: {value.dtype} can't be cast to '{name}'")
        tensor.copy_(value)
    return outputs


def under_vmap(invocation: Invocation) -> Any:
    if invocation.overload.kind is Kind.OUT:
        return invocation.through_plain_overload()
    batch = _Batch(invocation)
    with torch._C._ExcludeDispatchKeyGuard(_BATCHED):
        if not batch.batches:
            return invocation.overload.op(**invocation.arguments)
        invocation.forward_results()  # a call on the batch might pass where one on a sample would not
        if lift := batch.lift():
            return invocation.returned(batch.in_one_call(lift))
        if batch.size == 1 or (batch.size and not _has_formula(invocation)):
            if shared := [name for name in invocation.written if name not in batch.batches]:
                name = invocation.overload.op.name()
                raise RuntimeError(f"{name}: vmap cannot write to '{shared[0]}', which is not batched")
            return invocation.returned(batch.in_a_loop())
    return invocation.returned(_by_formula(invocation))


def under_autograds_vmap(invocation: Invocation) -> Any:
    """torch.autograd has an older vmap for `is_grads_batched`, whose tensors Python cannot unwrap."""
    return invocation.returned(by_formula(invocation))
