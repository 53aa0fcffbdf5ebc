"""Each scan as basic scans within a tile, and a carry: the merged state of the tiles before that one.

The basic scans are sum, product, maximum, minimum and log-add-exp. int64 sums go by 16-bit digits, cumprod
scans its exponents apart, and the indices of cummax are a second scan, of positions. Where cores split a row,
each starts its carry from the merged totals of the parts before its own.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

from opgen.ir.instructions import Kind, Op, Rounding, Scan
from opgen.ir.values import (
    Value,
    bits,
    constant,
    exp,
    instruction,
    log,
    maximum,
    minimum,
    reduction,
    shift_right_unsigned,
    to_int,
    where,
)
from opgen.mathlib import integers
from opgen.mathlib.floats.comparisons import clamp, isfinite, isnan
from opgen.mathlib.floats.exact import EXPONENT_BIAS, MANTISSA_BITS, power_of_two
from opgen.mathlib.floats.logarithms import log1p_of_fraction, logaddexp
from opgen.mathlib.integers import Integer, Wide
from opgen.mathlib.integers.either_width import is_equal, to_wide, words_of
from opgen.mathlib.integers.wide import fits_int32, wide_constant
from opgen.mathlib.integers.words import INT32_MIN, low_bits, word
from opgen.mathlib.reductions import (
    Merge,
    State,
    merge_integers,
    merge_positions,
    number_of,
    shortest,
)

_ZERO = constant(0.0)
# A product's exponent is scanned in fixed point. Over a tile, these neither overflow nor drift out of range.
_FRACTION_BITS = 8
_SAFE_EXPONENT, _HUGE_EXPONENT = 100, 2**29


@dataclass(frozen=True)
class Running:
    """How a scan's state goes from tile to tile."""

    ends: State  # of one tile alone
    merge: Merge  # in any order
    identity: State
    totals: State = ()  # the same as `ends`, if that can be had without the scan


# It gives the state of the tiles before this one, or None if there are none.
Carry = Callable[[Running], State | None]


def without_carry(running: Running) -> None:
    return None


def _scan(op: Op, x: Value, is_reversed: bool = False) -> Value:
    return instruction(Op.SCAN, x.kind, x, detail=Scan(op, is_reversed))


def _ends(*scanned: Value, is_reversed: bool = False) -> State:
    return tuple(
        x if x.uniform else instruction(Op.SCAN_END, x.kind, x, detail=Scan(Op.ADD, is_reversed))
        for x in scanned
    )


def _merged(carry: Carry, own: State, merge: Merge, identity: State) -> State:
    before = carry(Running(_ends(*own), merge, identity))
    return own if before is None else merge(own, before)


# Floats


def _merge_sums(a: State, b: State) -> State:
    """Kahan's: what a sum loses goes into the next, so a carry does not drift."""
    term = b[0] + (a[1] if b[1] is _ZERO else a[1] + b[1])
    total = a[0] + term
    lost = term - (total - a[0])
    return total, where(isfinite(lost), lost, 0.0)


def _sums(is_reversed: bool, carry: Carry, x: Value) -> Value:
    own = _scan(Op.ADD, x, is_reversed)
    ends, totals = (*_ends(own, is_reversed=is_reversed), _ZERO), (reduction(Op.ADD, x), _ZERO)
    before = carry(Running(ends, _merge_sums, (_ZERO, _ZERO), totals))
    return own if before is None else own + before[0]


def _merge_logarithms(a: State, b: State) -> State:
    takes_a = a[0] >= b[0]
    larger, smaller = (
        [where(takes_a, own, other) for own, other in zip(*pair, strict=True)] for pair in ((a, b), (b, a))
    )
    excess = log1p_of_fraction(exp((smaller[0] - larger[0]) + (smaller[1] - larger[1]))) + larger[1]
    total = larger[0] + excess
    is_finite = isfinite(total)
    return where(is_finite, total, maximum(a[0], b[0])), where(is_finite, excess - (total - larger[0]), 0.0)


def _logarithms(is_reversed: bool, carry: Carry, x: Value) -> Value:
    own = _scan(Op.LOG, x, is_reversed)
    ends = *_ends(own, is_reversed=is_reversed), _ZERO
    before = carry(Running(ends, _merge_logarithms, (constant(-math.inf), _ZERO)))
    return own if before is None else logaddexp(own, before[0])


def _scaled(x: Value, exponent: Value, steps: int) -> Value:
    """x * 2^exponent, by so many factors that are floats."""
    for _ in range(steps):
        step = clamp(exponent, -_SAFE_EXPONENT, _SAFE_EXPONENT)
        x, exponent = x * power_of_two(step), exponent - step
    return x


def _normalised(fraction: Value, exponent: Value) -> State:
    """Zero, infinity and NaN stay what they are."""
    excess = clamp((bits(abs(fraction)) >> MANTISSA_BITS) - EXPONENT_BIAS, -_SAFE_EXPONENT, _SAFE_EXPONENT)
    return fraction * power_of_two(-excess), clamp(exponent + excess, -_HUGE_EXPONENT, _HUGE_EXPONENT)


def _merge_products(a: State, b: State) -> State:
    return _normalised(a[0] * b[0], a[1] + b[1])


def _products(carry: Carry, x: Value) -> Value:
    """A run of factors can overflow where the product from the start does not, as after a zero.

    So the exponents are summed apart, and each factor is scaled to keep the running fraction near 1.
    """
    logarithm = log(abs(x)) * (2**_FRACTION_BITS / math.log(2))
    share = to_int(where(isfinite(logarithm), logarithm, 0.0), Rounding.NEAREST)
    shares = _scan(Op.ADD, share)
    exponent = shares >> _FRACTION_BITS
    fraction = _scan(Op.MUL, _scaled(x, ((shares - share) >> _FRACTION_BITS) - exponent, steps=2))
    before = carry(
        Running(_normalised(*_ends(fraction, exponent)), _merge_products, (constant(1.0), word(0)))
    )
    if before is not None:
        fraction, exponent = fraction * before[0], exponent + before[1]
    return _scaled(fraction, exponent, steps=2)


# Integers


def _on_scalar_unit(op: Op, n: Wide) -> Wide:
    words = (instruction(Op.SCAN_INT64, Kind.INT, n.low, n.high, detail=Scan(op, word=at)) for at in (0, 1))
    return Wide(*words)


def _constant_words(like: Integer, number: int) -> State:
    return words_of(wide_constant(number) if isinstance(like, Wide) else word(number))


def _tile_sums(n: Integer) -> Integer:
    """A tile has fewer than 2**16 lanes, so the sums of 16-bit digits fit a word."""
    if not isinstance(n, Wide):
        return _scan(Op.ADD, n)
    if n.is_widened and n.low.op is Op.SELECT and {side.constant for side in n.low.operands[1:]} == {0, 1}:
        return integers.widen(_scan(Op.ADD, n.low))
    low = _scan(Op.ADD, low_bits(n.low, 16))
    if n.is_widened:
        return Wide(low, word(0)) + (integers.widen(_scan(Op.ADD, n.low >> 16)) << 16)
    middle = _scan(Op.ADD, shift_right_unsigned(n.low, 16))
    return Wide(low, _scan(Op.ADD, n.high)) + (Wide(middle, word(0)) << 16)


def _integer_sums(carry: Carry, n: Integer) -> Integer:
    return number_of(_merged(carry, words_of(_tile_sums(n)), merge_integers("add"), _constant_words(n, 0)))


def _integer_products(carry: Carry, n: Integer) -> Integer:
    own = _on_scalar_unit(Op.MUL, n) if isinstance(n, Wide) else _scan(Op.MUL, n)
    return number_of(_merged(carry, words_of(own), merge_integers("mul"), _constant_words(n, 1)))


# Extremes. The last of equal elements wins, and NaN is beyond every number.


def _is_float(x: Integer) -> bool:
    return isinstance(x, Value) and x.kind is Kind.FLOAT


def _tile_extremes(op: Op, x: Integer) -> Integer:
    """Only a tile that has a number beyond int32 needs the scalar unit."""
    if not isinstance(x, Wide):
        return _scan(op, x)
    slow, fast = _on_scalar_unit(op, x), integers.widen(_scan(op, x.low))
    if x.uniform:
        return slow
    is_long = instruction(Op.ANY, Kind.MASK, where(~fits_int32(x), 1.0, 0.0))
    pairs = zip(words_of(slow), words_of(fast), strict=True)
    return Wide(*(instruction(Op.CHOOSE, Kind.INT, is_long, *pair) for pair in pairs))


def _loser(op: Op, like: Integer) -> State:
    if _is_float(like):
        return (constant(-math.inf if op is Op.MAX else math.inf),)
    lowest = -(2**63) if isinstance(like, Wide) else INT32_MIN
    return _constant_words(like, lowest if op is Op.MAX else ~lowest)


@cache
def _merge_floats(op: Op) -> Merge:
    return lambda a, b: ((maximum if op is Op.MAX else minimum)(a[0], b[0]),)


def _extremes(op: Op, carry: Carry, x: Integer) -> Integer:
    own = _tile_extremes(op, shortest(x))
    merge = _merge_floats(op) if _is_float(x) else merge_integers("maximum" if op is Op.MAX else "minimum")
    found = number_of(_merged(carry, words_of(own), merge, _loser(op, own)))
    return to_wide(found) if isinstance(x, Wide) else found


def _positions(op: Op, carry: Carry, x: Integer, position: Integer) -> Integer:
    x, position = shortest(x), shortest(position)
    best = _tile_extremes(op, x)
    is_record = is_equal(x, best)  # type: ignore[type-var]
    if isinstance(x, Value) and x.kind is Kind.FLOAT:
        is_record |= isnan(x)
    last = _tile_extremes(Op.MAX, integers.select(is_record, position, word(0)))
    words, identity = len(words_of(best)), (*_loser(op, best), *_constant_words(last, -1))
    found = _merged(
        carry, (*words_of(best), *words_of(last)), merge_positions(op, words, operator.gt), identity
    )
    return to_wide(number_of(found[words:]))


_OF_ANY_NUMBERS: dict[str, Callable[..., Integer]] = {
    "cummax": partial(_extremes, Op.MAX),
    "cummin": partial(_extremes, Op.MIN),
    "cumargmax": partial(_positions, Op.MAX),
    "cumargmin": partial(_positions, Op.MIN),
}
IN_FLOATS: dict[str, Callable[..., Integer]] = {
    **_OF_ANY_NUMBERS,
    "cumsum": partial(_sums, False),
    "reversed_cumsum": partial(_sums, True),
    "cumprod": _products,
    "logcumsumexp": partial(_logarithms, False),
    "reversed_logcumsumexp": partial(_logarithms, True),
}
IN_INTEGERS: dict[str, Callable[..., Integer]] = {
    **_OF_ANY_NUMBERS,
    "cumsum": _integer_sums,
    "cumprod": _integer_products,
}
# The low bits of these depend on the elements' low bits alone.
MODULAR = frozenset(["cumsum", "cumprod"])
