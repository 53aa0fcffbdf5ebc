"""DTensor: each rank calls the operator on its shards, along the dimensions in which the formula is parallel.

Along any other, the tensors are gathered first.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Callable, Optional

import torch
from torch import Tensor
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard

from . import axes
from .aten_axes import MEAN, SUM, Placement
from .aten_programs import Meta
from .calls import Call, Invocation, Kind, cached, forward_program
from .formula import REFUSALS

# Tensors by name, each with the dimension that one dimension of the mesh shards, counted from the end.
_Sharded = tuple[tuple[str, Optional[int]], ...]


@dataclass(frozen=True)
class _Axis:
    """What one dimension of the mesh does in a call."""

    dims: Mapping[str, int]  # of the arguments that it shards
    outputs: Sequence[Placement]


def _shard_size(size: int, count: int, rank: int) -> int:
    full = -(-size // count)
    return max(min(full, size - rank * full), 0)


def _piece(call: Call, dims: Mapping[str, int], count: int, rank: int) -> tuple[Call, Fraction]:
    shapes = {name: call.tensors[name].shape for name in dims}
    sizes = {name: _shard_size(shapes[name][dim], count, rank) for name, dim in dims.items()}
    first = next(iter(dims))
    piece = call.but({name: axes.resized(shapes[name], dim, sizes[name]) for name, dim in dims.items()})
    return piece, Fraction(sizes[first], shapes[first][dims[first]] or 1)


def _outputs(call: Call, dims: Mapping[str, int], count: int) -> list[Placement] | None:
    """None unless every rank's results are just its shards, or its share."""
    pieces = [_piece(call, dims, count, rank) for rank in range(count)]
    found = [axes.placements(piece, call, share) for piece, share in dict.fromkeys(pieces)]
    if not (outputs := found[0]) or any(other != outputs for other in found):
        return None
    results = zip(forward_program(call).outputs, outputs)
    sizes = [value.shape[dim] for value, dim in results if isinstance(dim, int)]
    shares = [share for _, share in pieces]
    fits = all(share * n == _shard_size(n, count, rank) for rank, share in enumerate(shares) for n in sizes)
    calls = [call, *(piece for piece, _ in pieces)]
    ranks = {tuple(len(value.shape) for value in forward_program(each).outputs) for each in calls}
    return outputs if fits and len(ranks) == 1 else None


def _choose(
    calls: Sequence[Call], count: int, sharded: Mapping[str, int | None], grads: Mapping[str, int]
) -> _Axis | None:
    """The axis that moves the fewest elements. `calls` are those of all ranks, so that they choose alike."""
    call = calls[0]
    if not any(sharded.values()):
        return None
    try:
        results = forward_program(call).outputs
    except REFUSALS:
        return None
    shapes = {name: meta.shape for name, meta in call.tensors.items()}
    shapes |= {name: results[at].shape for name, at in grads.items()}

    def cost(dims: Mapping[str, Placement], names: Any) -> int:
        return sum(
            math.prod(shapes[name]) for name in names if sharded[name] and dims.get(name) != sharded[name]
        )

    as_given = {name: dim for name, dim in sharded.items() if dim and name in call.tensors}
    sizes = {shapes[name][dim] for name, dim in sharded.items() if dim}
    candidates = [*filter(None, [as_given]), *axes.matching_dims(call, sizes)]
    best, least = None, cost({}, shapes)
    for dims in sorted(candidates, key=lambda dims: cost(dims, call.tensors)):
        if cost(dims, call.tensors) >= least:
            break
        # Any placement is right on a single rank, and one that would do for two is what the user expects.
        found = [_outputs(each, dims, max(count, 2)) for each in calls]
        if (outputs := found[0]) and all(other == outputs for other in found):
            total = cost({**dims, **{name: outputs[at] for name, at in grads.items()}}, shapes)
            best, least = (_Axis(dims, outputs), total) if total < least else (best, least)
    return best


@cached
def find_axes(
    call: Call, mesh: tuple[int, ...], sharded: tuple[_Sharded, ...], grads: tuple[tuple[str, int], ...] = ()
) -> list[_Axis | None]:
    """For each dimension of the mesh. None replicates."""
    calls, found = [call], []
    for count, own in zip(mesh, sharded):
        found.append(axis := _choose(calls, count, dict(own), dict(grads)))
        if axis:
            pieces = (_piece(each, axis.dims, count, rank)[0] for each in calls for rank in range(count))
            calls = list(dict.fromkeys(pieces))
    return found


def _as_dtensors(placement: Placement, rank: int) -> Any:
    return (
        Replicate()
        if placement is None
        else Shard(placement + rank)
        if isinstance(placement, int)
        else Partial()
    )


class _Sharding:
    def __init__(self, invocation: Invocation) -> None:
        self.invocation = invocation
        call, grads = invocation.call, invocation.grads
        self.tensors = {name: invocation.arguments[name] for name in (*call.tensors, *grads)}
        self.mesh = self._common_mesh()
        sharded = tuple(
            tuple((name, self._sharded_dim(tensor, at)) for name, tensor in self.tensors.items())
            for at in range(self.mesh.ndim)
        )
        self.axes = find_axes(call, tuple(self.mesh.shape), sharded, tuple(grads.items()))

    def keep_only_axes_of(self, name: str) -> None:
        """The result is written to this argument, so the two must be sharded alike."""
        if any(axis and axis.outputs[0] != axis.dims.get(name) for axis in self.axes):
            self.axes = [None] * self.mesh.ndim

    def _common_mesh(self) -> Any:
        invocation = self.invocation
        mesh, *others = {t.device_mesh for t in invocation.tensors.values() if isinstance(t, DTensor)}
        if others:
            raise RuntimeError(f"{invocation.overload.op.name()}: the arguments are on different meshes")
        # A backward operator gets a plain stand-in for an argument whose values it does not read.
        takes_plain = invocation.is_backward or DTensor._op_dispatcher._allow_implicit_replication
        for name, tensor in self.tensors.items():
            is_number = tensor.numel() == 1 or takes_plain
            if not isinstance(tensor, DTensor) and (name in invocation.written or not is_number):
                raise RuntimeError(
                    f"{invocation.overload.op.name()}: argument '{name}' must be a DTensor too"
                )
        return mesh

    @staticmethod
    def _sharded_dim(tensor: Tensor, at: int) -> int | None:
        if not isinstance(tensor, DTensor) or type(tensor.placements[at]) is not Shard:
            return None
        return range(-tensor.dim(), 0)[int(tensor.placements[at].dim)]

    def _of_argument(self, name: str) -> list[Placement]:
        return [axis.dims.get(name) if axis else None for axis in self.axes]

    def _of_result(self, at: int) -> list[Placement]:
        return [axis.outputs[at] if axis else None for axis in self.axes]

    def _local(self, tensor: Tensor, placements: Sequence[Placement]) -> Tensor:
        if isinstance(tensor, DTensor):
            wanted = tuple(_as_dtensors(placement, tensor.dim()) for placement in placements)
            return (
                tensor if tensor.placements == wanted else tensor.redistribute(placements=wanted)
            ).to_local()
        for dim, count, rank in zip(placements, self.mesh.shape, self.mesh.get_coordinate()):
            tensor = tensor if dim is None else tensor.chunk(count, dim)[rank]
        return tensor

    def _distributed(self, local: Tensor, meta: Meta, placements: Sequence[Placement]) -> Tensor:
        strides, stride = [0] * len(meta.shape), 1
        inner_first = range(len(strides) - 1, -1, -1)
        for dim in inner_first if local.is_contiguous() else sorted(inner_first, key=local.stride):
            strides[dim], stride = stride, stride * max(meta.shape[dim], 1)
        own = [_as_dtensors(placement, len(meta.shape)) for placement in placements]
        return DTensor.from_local(local, self.mesh, own, shape=torch.Size(meta.shape), stride=tuple(strides))

    def _weighted(self, tensor: Tensor, at: int) -> Tensor:
        """A result, or its gradient, as this rank's part of a sum."""
        call, weight = self.invocation.call, Fraction(1)
        for axis, count, rank in zip(self.axes, self.mesh.shape, self.mesh.get_coordinate()):
            if axis:
                call, share = _piece(call, axis.dims, count, rank)
                weight *= share if axis.outputs[at] == MEAN else 1
                # Every rank computes such a result, and the gradients that they get from it are added up.
                weight /= count if axis.outputs[at] is None and self.invocation.is_backward else 1
        return tensor if weight == 1 else tensor * float(weight)

    def _outputs(self) -> list[tuple[Meta, list[Placement]]]:
        invocation = self.invocation
        if invocation.is_backward:  # a tensor that all ranks read has a share of its gradient on each
            return [
                (
                    invocation.call.tensors[name],
                    [axis.dims.get(name, SUM) if axis else None for axis in self.axes],
                )
                for name in invocation.wanted
            ]
        results = [(meta, self._of_result(at)) for at, meta in enumerate(invocation.forward_results())]
        written = [(invocation.call.tensors[name], self._of_argument(name)) for name in invocation.written]
        return results[: len(results) - len(written)] + written

    def run(self) -> list[Tensor]:
        invocation, expected = self.invocation, self._outputs()
        if self.mesh.get_coordinate() is None:
            return [self._distributed(torch.empty(0, dtype=meta.dtype), meta, own) for meta, own in expected]
        local = {
            name: self._local(self.tensors[name], self._of_argument(name)) for name in invocation.call.tensors
        }
        for name, at in invocation.grads.items():
            pieces = [own if isinstance(own, int) else None for own in self._of_result(at)]
            local[name] = self._weighted(self._local(self.tensors[name], pieces), at)
        found = invocation.but(local).outputs()
        if not invocation.is_backward:
            found = [self._weighted(tensor, at) for at, tensor in enumerate(found)]
        outputs = [self._distributed(tensor, *own) for tensor, own in zip(found, expected)]
        for name, output in zip(reversed(invocation.written), reversed(outputs)):
            if (tensor := self.tensors[name]).placements != output.placements:
                tensor.to_local().copy_(output.redistribute(placements=tensor.placements).to_local())
        return outputs


def on_dtensors(invocation: Invocation) -> Any:
    with torch.no_grad():  # autograd has already seen the call
        if invocation.overload.kind is Kind.OUT:
            return invocation.through_plain_overload()
        sharding = _Sharding(invocation)
        if invocation.overload.kind is Kind.INPLACE:
            sharding.keep_only_axes_of(invocation.written[0])
        return invocation.returned(sharding.run())


def on_whole_tensors(
    run: Callable[[dict[str, Tensor]], list[Tensor]], tensors: dict[str, Tensor]
) -> list[Tensor]:
    """Runs ATen calls that have no sharding rule of ours: if there are DTensors, on every rank alike."""
    distributed = {name: tensor for name, tensor in tensors.items() if isinstance(tensor, DTensor)}
    if not distributed:
        return run(tensors)
    mesh = next(iter(distributed.values())).device_mesh
    outputs = run(tensors | {name: tensor.full_tensor() for name, tensor in distributed.items()})
    return [DTensor.from_local(output, mesh, [Replicate()] * mesh.ndim) for output in outputs]
