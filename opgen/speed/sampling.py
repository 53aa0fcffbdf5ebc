"""What it takes to time a call on the simulator while computing only a sample of it.

Every core still runs its kernel's C++ and records each instruction and copy, so no time is extrapolated.
Where a value outside the sample steers the kernel:

- Indices, counts and other signed integers are never assumed. The call is timed again at the next level.
- A mask that the scalar unit reads is empty if all masks in the sample are. Otherwise all is computed.
- A float that the scalar unit reads repeats the sample's values for that line of the kernel. With none, it is
  infinity, which takes the slow path.
- A register gather or scatter meets the banks of the function's first call with the same arguments.
"""

import ctypes
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch

# From the least computed to the most.
LEVELS = ("sample", "indices", "all")
# Up to here a call is quick to compute, and is then also checked for faults.
MOST_ELEMENTS_COMPUTED = 4 << 20
PATTERN_BYTES = 17 << 16  # whole pages of any size, and a prime number of them, so that rows seldom repeat
_SETTING = "OPGEN_SIM_COMPUTE"


@contextmanager
def computing(level: str) -> Iterator[None]:
    """For all that is queued meanwhile."""
    torch.npu.synchronize()
    before = os.environ.get(_SETTING, "")
    os.environ[_SETTING] = level
    try:
        yield
    finally:
        try:
            torch.npu.synchronize()
        finally:
            os.environ[_SETTING] = before


def untouched(shape: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
    """An empty tensor on the device, which takes no memory until it is written."""
    with computing(LEVELS[0]):
        return torch.empty(tuple(shape), dtype=dtype, device="npu")


def pattern_length(shape: Sequence[int], dtype: torch.dtype) -> int:
    return min(math.prod(shape), PATTERN_BYTES // dtype.itemsize)


def repeated(pattern: torch.Tensor, shape: Sequence[int]) -> torch.Tensor:
    """A tensor on the device that repeats a pattern of `pattern_length`.

    The simulator keeps the pattern once, and computes on such a tensor only for the sample.
    """
    count, pattern = math.prod(shape), pattern.flatten().contiguous()
    if count > len(pattern) and (runtime := os.environ.get("OPGEN_SIM_RUNTIME")):
        tensor, repeat = untouched(shape, pattern.dtype), ctypes.CDLL(runtime).opgen_sim_repeat
        repeat.argtypes, repeat.restype = (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64), ctypes.c_bool
        if repeat(tensor.data_ptr(), pattern.data_ptr(), pattern.nbytes):
            return tensor
    return pattern.repeat(-(-count // max(len(pattern), 1)))[:count].view(tuple(shape)).to("npu")
