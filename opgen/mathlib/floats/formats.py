"""The bits of floats that are shorter than their lanes. Only the low bits of a code count."""

from opgen.dtypes import FLOAT_FORMATS, Dtype
from opgen.ir.instructions import float_bits
from opgen.ir.values import Value, bits, from_bits, maximum, minimum, shift_right_unsigned, where

_SIGN, _EXPONENT = 1 << 31, 0xFF << 23
# What every greater magnitude becomes, and the number that the code of NaN would otherwise stand for.
# PyTorch 2.13 saturates float8_e4m3fn, which has no infinity.
_BEYOND_RANGE = {Dtype.FLOAT8_E4M3FN: (448.0, 480.0), Dtype.FLOAT8_E5M2: (65536.0, 1.75 * 65536)}


def decoded(code: Value, dtype: Dtype) -> Value:
    """The fields go to their places in a float32, and a product corrects the bias, of subnormals too."""
    form, on_top = FLOAT_FORMATS[dtype], code << 32 - 8 * dtype.size
    if not (spare := 8 - form.exponent_bits):
        return from_bits(on_top)
    fields = (on_top >> spare) & (_SIGN | (1 << 31 - spare) - 1)
    number = from_bits(fields) * 2.0 ** (127 - form.bias)
    if dtype is Dtype.FLOAT8_E4M3FN:  # only the code of NaN overflows here
        return number + number * (2.0**128 / (sum(_BEYOND_RANGE[dtype]) / 2)) * 0.0
    return where(abs(number) > form.largest, from_bits(fields | _EXPONENT), number)


def code_of(x: Value, dtype: Dtype) -> Value:
    """Of a number that float32, float16 or bfloat16 holds exactly."""
    if dtype is not Dtype.FLOAT16:
        return bits(x) >> 32 - 8 * dtype.size
    return ((bits(x) >> 16) & 0x8000) | ((bits(x * 2.0**-112) >> 13) & 0x7FFF)


def float8_code(x: Value, dtype: Dtype) -> Value:
    """Ties go to even. The magnitude is added to a float whose last place is the float8's, which rounds it.

    That float's low bits hold the code's exponent, so those of the sum are the code.
    """
    form, (limit, nan) = FLOAT_FORMATS[dtype], _BEYOND_RANGE[dtype]
    magnitude = minimum(bits(minimum(abs(x), limit)), float_bits(nan))
    least = 128 - form.bias  # the exponent field of the smallest normal number
    exponent = maximum(magnitude >> 23, least)
    shift = (23 - form.mantissa_bits << 23) - (least << form.mantissa_bits)
    rounder = exponent * ((1 << 23) + (1 << form.mantissa_bits)) + shift
    return bits(from_bits(magnitude) + from_bits(rounder)) + (shift_right_unsigned(bits(x), 31) << 7)
