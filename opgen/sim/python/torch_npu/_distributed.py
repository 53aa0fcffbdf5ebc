"""The "hccl" backend of torch.distributed, for processes on one machine.

It is gloo on the loopback address. A collective works on copies in host memory, and ends before it returns.
"""

import warnings
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch.utils._pytree import tree_map_only

_COLLECTIVES = """
    _allgather_base_ _reduce_scatter_base_ allgather_ allgather_coalesced_ allgather_into_tensor_coalesced_
    allreduce_ allreduce_coalesced_ alltoall_ alltoall_base_ barrier broadcast_ gather_ recv_ reduce_
    reduce_scatter_ reduce_scatter_tensor_coalesced_ scatter_ send
""".split()
_library = torch.library.Library("c10d", "IMPL")


def _through_host(op: Any) -> Callable[..., Any]:
    def collective(*args: Any, **kwargs: Any) -> Any:
        originals = {}

        def on_host(tensor: torch.Tensor) -> torch.Tensor:
            originals[copy := tensor.cpu()] = tensor
            return copy

        returned = op(*tree_map_only(torch.Tensor, on_host, args), **kwargs)
        dist.Work.unbox(returned[-1] if isinstance(returned, tuple) else returned).wait()
        for copy, tensor in originals.items():
            tensor.data.copy_(copy)
        return tree_map_only(torch.Tensor, originals.__getitem__, returned)

    return collective


def _create(store: Any, rank: int, size: int, timeout: timedelta) -> Any:
    if not _library._op_impls:
        with warnings.catch_warnings(action="ignore"):  # about replacing torch's own kernels
            for name in _COLLECTIVES:
                _library.impl(name, _through_host(getattr(torch.ops.c10d, name).default), "PrivateUse1")
    options = dist.ProcessGroupGloo._Options()
    options._devices = [dist.ProcessGroupGloo.create_device(hostname="127.0.0.1")]
    options._timeout = timeout
    return dist.ProcessGroupGloo(store, rank, size, options)


def register() -> None:
    dist.Backend.register_backend("hccl", _create, devices=["npu", "cpu"])
