"""The graph engine's element types."""

from dataclasses import dataclass


@dataclass(frozen=True)
class GeDtype:
    name: str
    number: int
    torch_name: str
    kernel_type: str  # what a DTYPE_ macro stands for


GE_DTYPES = {
    dtype.name: dtype
    for dtype in (
        GeDtype("DT_FLOAT", 0, "float32", "float"),
        GeDtype("DT_FLOAT16", 1, "float16", "half"),
        GeDtype("DT_INT8", 2, "int8", "int8_t"),
        GeDtype("DT_INT32", 3, "int32", "int32_t"),
        GeDtype("DT_UINT8", 4, "uint8", "uint8_t"),
        GeDtype("DT_INT16", 6, "int16", "int16_t"),
        GeDtype("DT_UINT16", 7, "uint16", "uint16_t"),
        GeDtype("DT_UINT32", 8, "uint32", "uint32_t"),
        GeDtype("DT_INT64", 9, "int64", "int64_t"),
        GeDtype("DT_UINT64", 10, "uint64", "uint64_t"),
        GeDtype("DT_DOUBLE", 11, "float64", "double"),
        GeDtype("DT_BOOL", 12, "bool", "bool"),
        GeDtype("DT_COMPLEX64", 16, "complex64", "complex64"),
        GeDtype("DT_COMPLEX128", 17, "complex128", "complex128"),
        GeDtype("DT_BF16", 27, "bfloat16", "bfloat16_t"),
        GeDtype("DT_COMPLEX32", 33, "complex32", "complex32"),
    )
}
DT_UNDEFINED = 28
