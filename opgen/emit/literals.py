"""Values and users' text as C++ source, where they stay what they are."""

import math
from collections.abc import Iterable

from opgen.dtypes import Dtype
from opgen.ir.expressions import Const, Scalar
from opgen.ir.instructions import to_float32
from opgen.ir.program import Form

_WORD_BITS = 64


def string(text: str) -> str:
    def spelt(byte: int) -> str:
        if chr(byte) == '"':
            return '\\"'
        may_be_trigraph = chr(byte) == "?" and "??" in text
        is_plain = 0x20 <= byte < 0x7F and chr(byte) != "\\" and not may_be_trigraph
        return chr(byte) if is_plain else f"\\{byte:03o}"

    return '"' + "".join(map(spelt, text.encode(errors="replace"))) + '"'


def comment_lines(text: str) -> list[str]:
    """Lines that cannot end a line comment early, or carry it on to the next line."""
    lines = ("".join(c if c.isprintable() else " " for c in line) for line in text.strip().splitlines())
    return [line.replace("??/", "?? /").rstrip("\\ ") for line in lines]


def float32(number: float, infinity: str = "opgen::kInfinity", nan: str = "opgen::kNan") -> str:
    if math.isnan(number):
        return nan
    if math.isinf(number):
        return "-" * (number < 0) + infinity
    shortest = next(n for digits in range(1, 10) if to_float32(n := float(f"{number:.{digits}g}")) == number)
    return f"{shortest!r}f"


def float64(number: float) -> str:
    if math.isfinite(number):
        return repr(number)
    return 'std::nan("")' if math.isnan(number) else "HUGE_VAL" if number > 0 else "-HUGE_VAL"


def int32(number: int) -> str:
    return "INT32_MIN" if number == -(2**31) else hex(number) if number >= 0xFFFF else str(number)


def int64(number: int) -> str:
    if abs(number) < 2**31:
        return str(number)
    return "int64_t{INT64_MIN}" if number == -(2**63) else f"int64_t{{{number}}}"


def constant(value: Const) -> str:
    if value.type is Scalar.BOOL:
        return "true" if value.value else "false"
    if value.type is Scalar.FLOAT:
        return float32(value.value)
    return int32(int(value.value)) if value.type is Scalar.INT32 else str(value.value)


def dtype(value: Dtype) -> str:
    return f"opgen::Dtype::k{''.join(map(str.capitalize, value.value.split('_')))}"


def form(value: Form) -> str:
    return f"opgen::Form::{value.value}"


def braced(items: Iterable[object]) -> str:
    return "{" + ", ".join(map(str, items)) + "}"
