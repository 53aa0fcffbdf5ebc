"""The element types of tensors."""

from enum import Enum, IntEnum
from typing import NamedTuple


class Category(IntEnum):
    """In promotion, a higher category beats any width of a lower one."""

    BOOL = 0
    INTEGER = 1
    FLOAT = 2


class Dtype(Enum):
    BOOL = "bool"
    UINT8 = "uint8"
    INT8 = "int8"
    INT16 = "int16"
    INT32 = "int32"
    INT64 = "int64"
    FLOAT16 = "float16"
    BFLOAT16 = "bfloat16"
    FLOAT32 = "float32"
    FLOAT8_E4M3FN = "float8_e4m3fn"
    FLOAT8_E5M2 = "float8_e5m2"

    @property
    def is_float8(self) -> bool:
        """These are only stored. Kernels move their codes as they move a uint8, so they count as integers."""
        return self.value.startswith("float8")

    @property
    def in_kernels(self) -> "Dtype":
        return Dtype.UINT8 if self.is_float8 else self

    @property
    def category(self) -> Category:
        if self is Dtype.BOOL:
            return Category.BOOL
        return Category.FLOAT if "float" in self.value and not self.is_float8 else Category.INTEGER

    @property
    def size(self) -> int:
        """Bytes an element."""
        if self is Dtype.BOOL or self.is_float8:
            return 1
        return int("".join(filter(str.isdigit, self.value))) // 8


class WideDtype(Enum):
    """What only the AI CPU computes in. These stand apart from Dtype, so that no AI Core stage meets them."""

    FLOAT64 = "float64"
    COMPLEX64 = "complex64"
    COMPLEX128 = "complex128"


AnyDtype = Dtype | WideDtype

COMPUTED = tuple(dtype for dtype in Dtype if not dtype.is_float8)  # those that arithmetic takes
FLOAT8S = frozenset(Dtype).difference(COMPUTED)
FLOATS = frozenset(dtype for dtype in COMPUTED if dtype.category is Category.FLOAT)
HALVES = frozenset([Dtype.FLOAT16, Dtype.BFLOAT16])
INTEGERS = frozenset(dtype for dtype in COMPUTED if dtype.category is Category.INTEGER)
BOOLS = frozenset([Dtype.BOOL])


class FloatFormat(NamedTuple):
    exponent_bits: int
    mantissa_bits: int
    largest: float

    @property
    def bias(self) -> int:
        return (1 << self.exponent_bits - 1) - 1


FLOAT_FORMATS = {
    Dtype.FLOAT16: FloatFormat(5, 10, 65504.0),
    Dtype.BFLOAT16: FloatFormat(8, 7, float.fromhex("0x1.fep127")),
    Dtype.FLOAT32: FloatFormat(8, 23, float.fromhex("0x1.fffffep127")),
    Dtype.FLOAT8_E4M3FN: FloatFormat(4, 3, 448.0),
    Dtype.FLOAT8_E5M2: FloatFormat(5, 2, 57344.0),
}

# The attributes of torch that name a dtype.
TORCH_NAMES = {dtype.value: dtype for dtype in Dtype} | {
    "half": Dtype.FLOAT16,
    "float": Dtype.FLOAT32,
    "short": Dtype.INT16,
    "int": Dtype.INT32,
    "long": Dtype.INT64,
}
SPELLINGS = TORCH_NAMES | {
    **dict.fromkeys(["fp16", "f16"], Dtype.FLOAT16),
    **dict.fromkeys(["bf16", "bfp16"], Dtype.BFLOAT16),
    **dict.fromkeys(["fp32", "f32"], Dtype.FLOAT32),
    "u8": Dtype.UINT8,
    "i8": Dtype.INT8,
    "i16": Dtype.INT16,
    "i32": Dtype.INT32,
    "i64": Dtype.INT64,
}
WIDE_SPELLINGS = {dtype.value: dtype for dtype in WideDtype} | {
    **dict.fromkeys(["double", "fp64", "f64"], WideDtype.FLOAT64),
    "cfloat": WideDtype.COMPLEX64,
    "cdouble": WideDtype.COMPLEX128,
}
# PyTorch has these, and the AI Core cannot compute in them.
NOT_ON_AI_CORE = frozenset(["float64", "double", "fp64", "f64", "complex32", "complex64", "complex128"])


def in_order(dtypes: frozenset[Dtype]) -> list[Dtype]:
    return [dtype for dtype in Dtype if dtype in dtypes]
