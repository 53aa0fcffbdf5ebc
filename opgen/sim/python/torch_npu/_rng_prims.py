"""As torch_npu does, this lets torch.compile draw the same numbers again for a checkpointed backward pass."""

from collections.abc import Callable
from typing import Any

from torch._C import DispatchKey
from torch._prims import rng_prims

from . import npu

Function = Callable[..., Any]


def _run_and_save(op: Function, *args: Any, **kwargs: Any) -> Any:
    return npu.get_rng_state(), op(*args, **kwargs)


def _run_with(state: Any, op: Function, *args: Any, **kwargs: Any) -> Any:
    current = npu.get_rng_state()
    npu.set_rng_state(state)
    try:
        return op(*args, **kwargs)
    finally:
        npu.set_rng_state(current)


def _serve(operator: Any, on_npu: Function, own_arguments: int) -> None:
    elsewhere = operator.py_kernels[DispatchKey.BackendSelect]

    def select(*args: Any, **kwargs: Any) -> Any:
        is_npu = rng_prims.get_device(args[own_arguments:], kwargs) == "npu"
        return (on_npu if is_npu else elsewhere)(*args, **kwargs)

    operator.py_kernels[DispatchKey.BackendSelect] = select
    operator.py_impl(DispatchKey.PrivateUse1)(on_npu)


def register() -> None:
    _serve(rng_prims.run_and_save_rng_state, _run_and_save, own_arguments=1)
    _serve(rng_prims.run_with_rng_state, _run_with, own_arguments=2)
