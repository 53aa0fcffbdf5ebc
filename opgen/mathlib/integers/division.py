"""Division, as long division whose digits are estimated in float32.

An estimated quotient is right to 21 bits even when Div is 1 ulp off, and the remainder that it leaves is
worked out exactly. One estimate for an int32, or two for an int64, leave a remainder that is either so small
that floats hold it with bits to spare, or smaller than the divisor, where only its sign counts. Either way
one more float division gives the last digit exactly. A short integer, of 8 or 16 bits, needs that one alone.
"""

from collections.abc import Callable
from functools import partial
from typing import Generic, NamedTuple

from opgen.ir.instructions import Rounding
from opgen.ir.values import Value, maximum, minimum, to_float, to_int, where
from opgen.mathlib.integers.conversions import approximate_float, approximate_wide
from opgen.mathlib.integers.either_width import (
    Integer,
    SameWidth,
    constant_like,
    extend_like,
    select_rarely,
    sign_fill,
)
from opgen.mathlib.integers.wide import Wide, fits_int32, widen
from opgen.mathlib.integers.words import INT32_MIN, exact_log2

# More than a ratio's relative error, and less than the relative step between dividends below 2**17.
_NUDGE = 2.0**-18


class Division(NamedTuple, Generic[SameWidth]):
    quotient: SameWidth
    remainder: SameWidth


class _Form(NamedTuple):
    rounding: Rounding
    gives_quotient: bool


_FORMS = {
    "floor_divide": _Form(Rounding.FLOOR, True),
    "trunc_divide": _Form(Rounding.TRUNC, True),
    "remainder": _Form(Rounding.FLOOR, False),
    "fmod": _Form(Rounding.TRUNC, False),
}


def _divide(form: _Form, a: SameWidth, b: SameWidth, is_short: bool = False) -> SameWidth:
    if b.constant == -1:
        division = Division(-a, constant_like(a, 0))
    elif (exponent := exact_log2(b.constant)) is not None:
        division = _by_power_of_two(a, exponent, form.rounding)
    elif isinstance(a, Wide):
        return _in_32_bits_if_possible(form, a, b)
    else:
        division = _word_division(a, b, form.rounding, is_short)
    return division.quotient if form.gives_quotient else division.remainder


DIVISIONS: dict[str, Callable[..., Integer]] = {name: partial(_divide, form) for name, form in _FORMS.items()}


def _by_power_of_two(a: SameWidth, exponent: int, rounding: Rounding) -> Division[SameWidth]:
    fraction = 2**exponent - 1
    if rounding is Rounding.FLOOR:
        return Division(a >> exponent, a & fraction)
    # A shift rounds down, so a negative number is first raised by just under one step.
    raised = a + (extend_like(a, sign_fill(a)) & fraction)
    return Division(raised >> exponent, a - (raised & ~fraction))


def _in_32_bits_if_possible(form: _Form, a: Wide, b: Wide) -> Wide:
    short = _word_division(a.low, b.low, form.rounding, is_short=False)
    long = _wide_division(a, b, form.rounding)
    fits = fits_int32(a) & fits_int32(b)
    if not form.gives_quotient:
        return select_rarely(~fits, long.remainder, widen(short.remainder))
    # INT32_MIN / -1 is the one quotient that outgrows its operands; a constant -1 never gets here.
    fits = fits & (to_float(a.low) > INT32_MIN) if b.constant is None else fits
    return select_rarely(~fits, long.quotient, widen(short.quotient))


def _word_division(a: Value, b: Value, rounding: Rounding, is_short: bool) -> Division[Value]:
    """The nudge keeps an exact multiple from rounding wrongly."""

    def floor(ratio: Value) -> Value:
        return to_int(ratio + abs(ratio) * _NUDGE, Rounding.FLOOR)

    divisor = to_float(b)
    ratio = _ratio(to_float(a), divisor)
    if is_short:
        quotient = floor(ratio) if rounding is Rounding.FLOOR else to_int(ratio * (1 + _NUDGE))
        return Division(quotient, a - quotient * b)
    first = to_int(ratio, Rounding.NEAREST)
    rest = a - first * b
    # Truncating is rounding the magnitude down. Where the first digit is 0, so is that.
    sign = minimum(maximum(first, -1), 1) if rounding is Rounding.TRUNC else 1
    last = floor(_ratio(to_float(rest * sign), divisor)) * sign
    return Division(first + last, rest - last * b)


def _wide_division(a: Wide, b: Wide, rounding: Rounding) -> Division[Wide]:
    dividend, divisor = approximate_float(a), approximate_float(b)
    quotient, rest = constant_like(a, 0), a
    for _ in range(2):
        digit = approximate_wide(_ratio(approximate_float(rest), divisor), Rounding.NEAREST)
        quotient, rest = quotient + digit, rest - digit * b

    # Half a unit, on the side where the remainder belongs, keeps an exact multiple from rounding wrongly.
    side = divisor if rounding is Rounding.FLOOR else dividend
    ratio = _ratio(approximate_float(rest) + minimum(maximum(side, -0.5), 0.5), divisor)
    last = to_int(ratio, Rounding.FLOOR)
    if rounding is Rounding.TRUNC:
        last = where(_ratio(dividend, divisor) < 0, to_int(ratio, Rounding.CEIL), last)
    digit = widen(last)
    return Division(quotient + digit, rest - digit * b)


def _ratio(x: Value, divisor: Value) -> Value:
    # Div takes no scalar, and the host's reciprocal is no less accurate.
    return x * (1 / divisor) if divisor.uniform else x / divisor
