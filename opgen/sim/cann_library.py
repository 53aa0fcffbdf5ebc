"""A built operator's library, through the C functions of cann/framework/python_api.cpp."""

import ctypes
from collections.abc import Sequence
from ctypes import POINTER, c_bool, c_char_p, c_float, c_int, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from opgen.sim.cann_entry import BINARY_SYMBOL

# In the order of AttributeKind.
_KINDS: dict[str, Any] = {
    "Bool": c_bool,
    "Int": c_int64,
    "Float": c_float,
    "String": ctypes.c_char,
    "ListBool": c_bool,
    "ListInt": c_int64,
    "ListFloat": c_float,
}
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "message": (c_char_p,),
    "soc": (c_char_p,),
    "infers_shapes": (c_bool, c_char_p),
    "infers_dtypes": (c_bool, c_char_p),
    "add_tensor": (None, c_bool, c_int, POINTER(c_int64), c_size_t, c_void_p, c_bool),
    "add_attribute": (None, c_char_p, c_int, c_void_p, c_size_t),
    "output_dtype": (c_int, c_size_t),
    "output_rank": (c_size_t, c_size_t),
    "output_sizes": (POINTER(c_int64), c_size_t),
    "run_aicore": (c_int, c_void_p),
    "tiling_key": (c_uint64,),
    "blocks": (c_uint32,),
    "workspace_bytes": (c_size_t,),
    "tiling_bytes": (c_size_t,),
    "tiling_data": (c_void_p,),
    "instance": (c_char_p,),
}
_REFUSED, _FAULT = 1, 2


class CallRefused(RuntimeError):
    """The framework or the operator returned an error. That is no fault of the simulator's finding."""


@dataclass(frozen=True)
class TensorArg:
    dtype: int
    shape: Sequence[int] = ()
    address: int = 0
    value_depend: bool = False


@dataclass(frozen=True)
class AttributeArg:
    name: str
    kind: str
    value: Any


@dataclass(frozen=True)
class Call:
    inputs: Sequence[TensorArg]
    outputs: Sequence[TensorArg]
    attributes: Sequence[AttributeArg]


@dataclass(frozen=True)
class Launch:
    """What an AI Core operator's tiling function decided."""

    tiling_key: int
    block_dim: int
    workspace_bytes: int
    tiling_data: bytes
    instance: str  # such as "sqrt<1, 0>"


class Library:
    def __init__(self, path: Path, op: str) -> None:
        self._c = ctypes.CDLL(str(path))
        self._op = op.encode()
        for name, (result, *arguments) in _SIGNATURES.items():
            function = getattr(self._c, f"cann_{name}")
            function.restype, function.argtypes = result, arguments
        self._check(self._c.cann_load())
        self.soc: str = self._c.cann_soc().decode()
        self.infers_shapes: bool = self._c.cann_infers_shapes(self._op)
        self.infers_dtypes: bool = self._c.cann_infers_dtypes(self._op)
        self._kernels: dict[str, ctypes.CDLL] = {}

    def infer_shapes(self, call: Call) -> list[tuple[int, ...]]:
        self._begin(call)
        self._check(self._c.cann_infer_shapes())
        outputs = range(len(call.outputs))
        return [tuple(self._c.cann_output_sizes(i)[: self._c.cann_output_rank(i)]) for i in outputs]

    def infer_dtypes(self, call: Call) -> list[int]:
        self._begin(call)
        self._check(self._c.cann_infer_dtypes())
        return [self._c.cann_output_dtype(i) for i in range(len(call.outputs))]

    def run_aicore(self, call: Call, kernel: str) -> Launch:
        if kernel not in self._kernels:
            self._kernels[kernel] = ctypes.CDLL(kernel)
        self._begin(call)
        self._check(
            self._c.cann_run_aicore(ctypes.addressof(c_int.in_dll(self._kernels[kernel], BINARY_SYMBOL)))
        )
        return Launch(
            self._c.cann_tiling_key(),
            self._c.cann_blocks(),
            self._c.cann_workspace_bytes(),
            ctypes.string_at(self._c.cann_tiling_data(), self._c.cann_tiling_bytes()),
            self._c.cann_instance().decode(),
        )

    def run_aicpu(self, call: Call) -> None:
        self._begin(call)
        self._check(self._c.cann_run_aicpu())

    def _begin(self, call: Call) -> None:
        self._c.cann_begin(self._op)
        for is_output, tensors in ((False, call.inputs), (True, call.outputs)):
            for tensor in tensors:
                sizes = (c_int64 * len(tensor.shape))(*tensor.shape)
                self._c.cann_add_tensor(
                    is_output, tensor.dtype, sizes, len(sizes), tensor.address, tensor.value_depend
                )
        for attribute in call.attributes:
            items = attribute.value if attribute.kind.startswith("List") else [attribute.value]
            if attribute.kind == "String":
                items = attribute.value.encode()
            values = (_KINDS[attribute.kind] * len(items))(*items)
            kind = list(_KINDS).index(attribute.kind)
            self._c.cann_add_attribute(attribute.name.encode(), kind, values, len(values))

    def _check(self, outcome: int) -> None:
        if outcome in (_REFUSED, _FAULT):
            message = self._c.cann_message().decode("utf-8", "replace")
            raise CallRefused(message) if outcome == _REFUSED else RuntimeError(message)
