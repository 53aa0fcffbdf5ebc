"""`torch.npu`, which has the shape of `torch.cuda`."""

import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import NamedTuple, TypeAlias

import torch

from . import amp as amp
from .graphs import NPUGraph as NPUGraph
from .graphs import graph as graph
from .graphs import graph_pool_handle as graph_pool_handle
from .graphs import is_current_stream_capturing as is_current_stream_capturing

_Device: TypeAlias = torch.device | str | int | None

_initialized = True  # torch.utils.checkpoint saves the generator's state only then
default_generators = (torch.ops.opgen_sim.default_generator(),)


def _index(device: _Device) -> int:
    named = torch.device(device) if isinstance(device, str | torch.device) else None
    if named is not None and named.type != "npu":
        raise ValueError(f"Expected a npu device, but got: {device}")
    index = device if named is None else named.index
    if isinstance(index, int) and index > 0:
        raise RuntimeError(f"there is no npu:{index}: the simulator has one device")
    return 0


def init() -> None:
    """Importing torch_npu has done it all."""


def is_available() -> bool:
    return True


def is_initialized() -> bool:
    return True


def _is_in_bad_fork() -> bool:
    return False


def is_bf16_supported() -> bool:
    return True


def device_count() -> int:
    return 1


def current_device() -> int:
    return 0


def set_device(device: _Device) -> None:
    _index(device)


class device(nullcontext[None]):
    def __init__(self, device: _Device) -> None:
        super().__init__()
        self.idx = _index(device)


class DeviceProperties(NamedTuple):
    name: str
    total_memory: int
    cube_core_num: int
    vector_core_num: int
    L2_cache_size: int


def get_device_properties(device: _Device = None) -> DeviceProperties:
    _index(device)
    return DeviceProperties(*torch.ops.opgen_sim.soc())


def get_device_name(device: _Device = None) -> str:
    return get_device_properties(device).name


def synchronize(device: _Device = None) -> None:
    _index(device)
    # torch.accelerator's does nothing until Python has made a tensor on the device.
    torch.ops.opgen_sim.synchronize()


class Stream(torch.Stream):  # type: ignore[misc]
    def __new__(cls, device: _Device = None, priority: int = 0, **identity: int) -> "Stream":
        fresh = {"device": f"npu:{_index(device)}", "priority": priority}
        created: Stream = super().__new__(cls, **(identity or fresh))
        return created


def Event(enable_timing: bool = False, blocking: bool = False, interprocess: bool = False) -> torch.Event:
    # Not a subclass, which torch.Event's and torch.Stream's methods refuse as an argument.
    return torch.Event("npu", enable_timing=enable_timing, blocking=blocking, interprocess=interprocess)


def _stream_numbered(stream_id: int, device: _Device) -> Stream:
    device_type = int(torch._C._autograd.DeviceType.PrivateUse1)
    return Stream(stream_id=stream_id, device_index=_index(device), device_type=device_type)


def current_stream(device: _Device = None) -> Stream:
    return _stream_numbered(torch.accelerator.current_stream().stream_id, device)


def default_stream(device: _Device = None) -> Stream:
    return _stream_numbered(0, device)


def stream(stream: Stream | None) -> AbstractContextManager[object]:
    return nullcontext() if stream is None else stream


set_stream = torch.accelerator.set_stream


def empty_cache() -> None:
    synchronize()


def memory_allocated(device: _Device = None) -> int:
    _index(device)
    return int(torch.ops.opgen_sim.bytes_in_use()[0])


def max_memory_allocated(device: _Device = None) -> int:
    _index(device)
    return int(torch.ops.opgen_sim.bytes_in_use()[1])


memory_reserved = memory_allocated
max_memory_reserved = max_memory_allocated


def mem_get_info(device: _Device = None) -> tuple[int, int]:
    total = get_device_properties(device).total_memory
    return total - memory_allocated(device), total


def reset_peak_memory_stats(device: _Device = None) -> None:
    _index(device)
    torch.ops.opgen_sim.reset_peak_bytes()


def manual_seed(seed: int) -> None:
    default_generators[0].manual_seed(int(seed))


def seed() -> None:
    default_generators[0].seed()


manual_seed_all = manual_seed
seed_all = seed


def initial_seed() -> int:
    return int(default_generators[0].initial_seed())


def get_rng_state(device: _Device = "npu") -> torch.Tensor:
    return default_generators[_index(device)].get_state()


def set_rng_state(new_state: torch.Tensor, device: _Device = "npu") -> None:
    default_generators[_index(device)].set_state(new_state)


def get_rng_state_all() -> list[torch.Tensor]:
    return [get_rng_state()]


def set_rng_state_all(new_states: Iterable[torch.Tensor]) -> None:
    for index, state in enumerate(new_states):
        set_rng_state(state, index)


# Trainers save their checkpoints through torch.npu.random.
random = sys.modules[__name__]


def get_amp_supported_dtype() -> list[torch.dtype]:
    return [torch.float16, torch.bfloat16, torch.float32]


is_autocast_enabled = partial(torch.is_autocast_enabled, "npu")
set_autocast_enabled = partial(torch.set_autocast_enabled, "npu")
get_autocast_dtype = partial(torch.get_autocast_dtype, "npu")
set_autocast_dtype = partial(torch.set_autocast_dtype, "npu")


def set_compile_mode(jit_compile: bool = False) -> None:
    """Chooses how the vendor's own operators are compiled, and the simulator has none of those."""
