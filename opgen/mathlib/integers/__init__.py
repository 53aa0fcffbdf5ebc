"""Exact int32 and int64 arithmetic, as formulas over 32-bit instructions."""

from opgen.mathlib.integers.conversions import float_to_wide, wide_to_float
from opgen.mathlib.integers.either_width import Integer, is_nonzero, select
from opgen.mathlib.integers.functions import INTEGER_FUNCTIONS
from opgen.mathlib.integers.wide import Wide, wide_constant, widen

__all__ = [
    "INTEGER_FUNCTIONS",
    "Integer",
    "Wide",
    "float_to_wide",
    "is_nonzero",
    "select",
    "wide_constant",
    "wide_to_float",
    "widen",
]
