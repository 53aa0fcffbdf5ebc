"""The simulator's stand-in for torch_npu: an "npu" device whose memory is the host's."""


def _autoload() -> None:
    """What `import torch` calls, which may be while the import of torch below is under way."""


import atexit  # noqa: E402
import ctypes  # noqa: E402
import os  # noqa: E402
import sys  # noqa: E402
from collections.abc import Callable  # noqa: E402
from pathlib import Path  # noqa: E402
from typing import NoReturn  # noqa: E402

import torch  # noqa: E402

__version__ = f"{torch.__version__.partition('+')[0]}+simulator"

if "OPGEN_SIM_DEVICE" not in os.environ:
    raise ImportError("this stand-in for torch_npu works only under `opgen run` or `opgen sim`")

# Operator libraries name these two without a path, and find them because they are already loaded.
ctypes.CDLL(os.environ["OPGEN_SIM_RUNTIME"])
ctypes.CDLL(os.environ["OPGEN_SIM_DEVICE"])
torch.utils.rename_privateuse1_backend("npu")

from . import _rng_prims, npu  # noqa: E402

torch._register_device_module("npu", npu)
sys.modules["torch.npu.amp"] = npu.amp
_rng_prims.register()
torch.utils.generate_methods_for_privateuse1_backend(for_storage=True)
# Autograd's device thread needs Python's lock after backward() returns, and aborts if Python is ending then.
torch.autograd.set_multithreading_enabled(False)

if torch.distributed.is_available():
    from . import _distributed

    _distributed.register()

_OTHER_OPERATORS = ("empty_with_format", "fast_gelu", "scatter_update", "scatter_update_")


def get_npu_format(tensor: torch.Tensor) -> int:
    return int(torch.ops.opgen_sim.get_npu_format(tensor))


def npu_format_cast(tensor: torch.Tensor, acl_format: int) -> torch.Tensor:
    return torch.ops.opgen_sim.npu_format_cast(tensor, int(acl_format))


def __getattr__(name: str) -> Callable[..., NoReturn]:
    """The vendor's operators, such as npu_fusion_attention. Libraries import more than they call."""
    if not name.startswith(("npu_", "_npu_")) and name not in _OTHER_OPERATORS:
        raise AttributeError(f"the simulator's torch_npu has no attribute '{name}'")

    def operator(*args: object, **kwargs: object) -> NoReturn:
        raise NotImplementedError(
            f"torch_npu.{name} is not simulated: the vendor's own operators need an NPU. "
            "Use PyTorch's operators or generated ones in its place."
        )

    operator.__name__ = operator.__qualname__ = name
    return operator


@atexit.register
def _drain_task_queue() -> None:
    try:
        npu.synchronize()
    except RuntimeError as error:
        # An exception here would not change the exit status, but the file of faults does.
        faults = Path(os.environ["OPGEN_SIM_FAULTS"])
        if not faults.parent.exists():  # this process has outlived the opgen that started it
            print(error, file=sys.stderr)
            return
        with faults.open("a+", encoding="utf-8", errors="replace") as file:
            file.seek(0)
            if str(error).strip() not in file.read():
                print(error, file=file)
