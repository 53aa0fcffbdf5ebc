"""Each reduction as folds within a tile, and a rule that merges the results of two tiles."""

import math
import operator
from collections.abc import Callable
from functools import cache, partial

from opgen.ir.instructions import Kind, Leeway, Op
from opgen.ir.values import (
    Value,
    bits,
    constant,
    equal,
    exp,
    from_bits,
    instruction,
    maximum,
    minimum,
    rarely,
    reduction,
    shift_right_unsigned,
    sqrt,
    where,
)
from opgen.mathlib import integers
from opgen.mathlib.floats.comparisons import isfinite, isnan
from opgen.mathlib.integers import INTEGER_FUNCTIONS, Integer, Wide
from opgen.mathlib.integers.either_width import constant_like, is_equal, low_word, to_wide, words_of
from opgen.mathlib.integers.words import INT32_MIN, in_signed_order, low_bits, word

State = tuple[Value, ...]
Merge = Callable[[State, State], State]
# Given a tile's state and how two states merge, it gives the state of the whole reduction.
Accumulate = Callable[[State, Merge], State]

# In place of a reduction's operation: a number near the mean, from a few lanes.
ROUGH_MEAN = "rough mean"

_ZERO = constant(0.0)
_EXTREMES = {Op.MAX: maximum, Op.MIN: minimum}
# Any float32's square, summed over 2**38 elements, is finite after this factor.
_SHRINK = 2.0**-85
# Taking this from a finite float32 cannot overflow. Beyond it, so do the squares of any deviation.
_HARMLESS = 2.0**100
_LARGEST = 2.0**128 - 2.0**104


def in_one_tile(state: State, merge: Merge) -> State:
    return state


@cache
def _merge_by(combine: Callable[[Value, Value], Value]) -> Merge:
    return lambda a, b: (combine(a[0], b[0]),)


# Sums keep their rounding errors, so that they do not drift over many tiles.


def _merge_sums(a: State, b: State) -> State:
    total = a[0] + b[0]
    share = total - a[0]
    return total, (a[0] - (total - share)) + (b[0] - share) + (a[1] + b[1])


def _corrected(total: Value, error: Value) -> Value:
    return total if error is _ZERO else where(isfinite(error), total + error, total)


def _sum(over: Accumulate, x: Value) -> Value:
    return _corrected(*over((reduction(Op.ADD, x), _ZERO), _merge_sums))


def _folded(op: Op, combine: Callable[[Value, Value], Value], over: Accumulate, x: Value) -> Value:
    return over((reduction(op, x),), _merge_by(combine))[0]


# Moments are a count, a mean in two parts, and a sum of squared deviations in two parts.


def _tile_moments(x: Value, is_rescued: bool = False) -> State:
    """With `is_rescued`, the caller mends any overflow, so the rough mean needs no bounds."""
    count = instruction(Op.REDUCED_LANES, Kind.FLOAT)
    sampled = instruction(Op.REDUCE, Kind.FLOAT, x, detail=ROUGH_MEAN)
    rough_mean = sampled if is_rescued else minimum(maximum(sampled, -_HARMLESS), _HARMLESS)
    deviation = x - rough_mean
    offset = reduction(Op.ADD, deviation) / count
    rest = deviation - offset
    return count, rough_mean, offset, reduction(Op.ADD, rest * rest), _ZERO


def _merge_moments(a: State, b: State) -> State:
    count = a[0] + b[0]
    distance = (b[1] - a[1]) + (b[2] - a[2])
    shift = distance * (b[0] / count)
    return count, a[1], a[2] + shift, *_merge_sums(a[3:], (b[3] + distance * shift * a[0], b[4]))


def _moments(over: Accumulate, x: Value) -> State:
    return over(_tile_moments(x), _merge_moments)


def _squared_deviations(over: Accumulate, x: Value) -> Value:
    return _corrected(*_moments(over, x)[3:])


def _overflowed(squares: Value) -> Value:
    """A sum of squares has no sign to drop first."""
    return ~(squares < math.inf)


def _variance(root: bool, over: Accumulate, x: Value, freedom: Value, _is_total: Value) -> Value:
    """A second state, of x shrunk, takes over where the first overflows."""
    divisor = maximum(freedom, 0)
    count, mean, offset, squares, _ = moments = _tile_moments(x, is_rescued=True)
    shrunk = mean * _SHRINK, offset * _SHRINK, squares * _SHRINK * _SHRINK
    again = _tile_moments(x * _SHRINK, is_rescued=True)[1:4]
    small = (rarely(_overflowed(squares), slow, fast) for slow, fast in zip(again, shrunk, strict=True))
    plain, rescued = (_corrected(*over(own, _merge_moments)[3:]) for own in (moments, (count, *small, _ZERO)))
    if root:
        return rarely(_overflowed(plain), sqrt(rescued / divisor) * (1 / _SHRINK), sqrt(plain / divisor))
    return rarely(_overflowed(plain), rescued / divisor * (1 / _SHRINK) * (1 / _SHRINK), plain / divisor)


def _merge_plain_moments(a: State, b: State) -> State:
    count, distance = a[0] + b[0], b[1] - a[1]
    shift = distance * (b[0] / count)
    return count, a[1] + shift, a[2] + b[2] + distance * a[0] * shift


def _fast_variance(root: bool, over: Accumulate, x: Value, freedom: Value, _is_total: Value) -> Value:
    """It takes the rounded mean for the true one, and overflows where the squares do."""
    count = instruction(Op.REDUCED_LANES, Kind.FLOAT)
    mean = reduction(Op.ADD, x) / count
    deviation = x - mean
    squares = over((count, mean, reduction(Op.ADD, deviation * deviation)), _merge_plain_moments)[2]
    variance = squares / maximum(freedom, 0)
    return sqrt(variance) if root else variance


# Exponentials are summed after the maximum is taken from their arguments.


def _shift(x: Value) -> Value:
    """The maximum, or the finite number next to it. A NaN reaches the sum either way."""
    return minimum(maximum(reduction(Op.MAX, x), -_LARGEST), _LARGEST)


def _merge_exponentials(a: State, b: State) -> State:
    shift = maximum(a[0], b[0])
    return shift, a[1] * exp(a[0] - shift) + b[1] * exp(b[0] - shift)


def _exponentials(over: Accumulate, x: Value) -> State:
    """One term is 1, so subnormal ones are lost. A softmax in one tile needs them too, and shares these."""
    terms = exp(x - _shift(x), None if over is in_one_tile else Leeway.FLUSH)
    return over((_shift(x), reduction(Op.ADD, terms)), _merge_exponentials)


def _merge_shifted_sums(a: State, b: State) -> State:
    shift = maximum(a[0], b[0])
    first, second = (total + count * (own - shift) for own, total, count in (a, b))
    return shift, first + second, a[2] + b[2]


def _shifted_sum(over: Accumulate, x: Value) -> Value:
    count = instruction(Op.REDUCED_LANES, Kind.FLOAT)
    return over((_shift(x), reduction(Op.ADD, x - _shift(x)), count), _merge_shifted_sums)[1]


# Integers


def number_of(words: State) -> Integer:
    return Wide(*words) if len(words) == 2 else words[0]


def shortest(n: Integer) -> Integer:
    return n.low if isinstance(n, Wide) and n.is_widened else n


@cache
def merge_integers(name: str) -> Merge:
    return lambda a, b: words_of(INTEGER_FUNCTIONS[name](number_of(a), number_of(b)))


def _integer_sum(over: Accumulate, n: Integer) -> Integer:
    total: Integer
    if isinstance(n, Wide):  # a tile has fewer than 2**16 lanes, so the sums of 16-bit digits fit a word
        low, middle = (
            reduction(Op.ADD, digit) for digit in (low_bits(n.low, 16), shift_right_unsigned(n.low, 16))
        )
        total = Wide(low, reduction(Op.ADD, n.high)) + (Wide(middle, word(0)) << 16)
    else:
        total = reduction(Op.ADD, n)
    return number_of(over(words_of(total), merge_integers("add")))


def _integer_product(over: Accumulate, n: Integer) -> Integer:
    if isinstance(n, Wide):
        words = tuple(
            instruction(Op.REDUCE_INT64_PRODUCT, Kind.INT, n.low, n.high, detail=at) for at in (0, 1)
        )
    else:
        words = (reduction(Op.MUL, n),)
    return number_of(over(words, merge_integers("mul")))


def _tile_extreme(op: Op, n: Integer) -> Integer:
    if not isinstance(n, Wide):
        return reduction(op, n)
    high, loser = reduction(op, n.high), INT32_MIN if op is Op.MAX else ~INT32_MIN
    return Wide(
        in_signed_order(reduction(op, where(equal(n.high, high), in_signed_order(n.low), loser))), high
    )


def _integer_extreme(op: Op, over: Accumulate, n: Integer) -> Integer:
    merge = merge_integers("maximum" if op is Op.MAX else "minimum")
    found = number_of(over(words_of(_tile_extreme(op, shortest(n))), merge))
    return to_wide(found) if isinstance(n, Wide) else found


def _picked(over: Accumulate, x: Value, index: Integer) -> Value:
    return over((instruction(Op.PICK, Kind.FLOAT, x, low_word(index)),), _merge_by(operator.add))[0]


# Positions. The first of equal elements wins, and NaN is beyond every number.


def _beats_and_ties(op: Op, a: Integer, b: Integer) -> tuple[Value, Value]:
    beats = operator.gt(a, b) if op is Op.MAX else operator.lt(a, b)
    if isinstance(a, Value) and isinstance(b, Value) and a.kind is Kind.FLOAT:
        return beats | (isnan(a) & ~isnan(b)), equal(a, b) | (isnan(a) & isnan(b))
    return beats, is_equal(a, b)  # type: ignore[type-var]


@cache
def merge_positions(op: Op, value_words: int, wins_tie: Callable[..., Value] = operator.lt) -> Merge:
    def merge(a: State, b: State) -> State:
        beats, ties = _beats_and_ties(op, number_of(b[:value_words]), number_of(a[:value_words]))
        takes_b = beats | (ties & wins_tie(number_of(b[value_words:]), number_of(a[value_words:])))
        return tuple(where(takes_b, theirs, own) for own, theirs in zip(a, b, strict=True))

    return merge


def _is_best(x: Integer, best: Integer) -> Value:
    is_same = INTEGER_FUNCTIONS["eq"](x, best)
    assert isinstance(is_same, Value)
    return is_same | isnan(x) if isinstance(x, Value) and x.kind is Kind.FLOAT else is_same


def _found(x: Integer, best: Integer) -> Value:
    if isinstance(x, Wide):
        x = where(_is_best(x, best), word(1), word(0))
        best = reduction(Op.MAX, x)
    assert isinstance(best, Value)
    return instruction(Op.FIND, Kind.INT, x, best)


def _least(is_wanted: Value, position: Integer) -> Integer:
    """The bits of a short position order as a float, which the chip reduces in far fewer steps."""
    if isinstance(position, Wide):
        return _tile_extreme(Op.MIN, integers.select(is_wanted, position, constant_like(position, 2**63 - 1)))
    return bits(reduction(Op.MIN, where(is_wanted, from_bits(position), _LARGEST)))


def _position(op: Op, over: Accumulate, x: Integer, position: Integer | None = None) -> Integer:
    """Without `position`, they count along the lines."""
    x = shortest(x)
    best = _tile_extreme(op, x)
    first = _found(x, best) if position is None else _least(_is_best(x, best), shortest(position))
    words = len(words_of(best))
    found = number_of(over((*words_of(best), *words_of(first)), merge_positions(op, words))[words:])
    return to_wide(found)


_EXTREME_NAMES = {"amax": Op.MAX, "amin": Op.MIN, "first_max": Op.MAX, "first_min": Op.MIN}
_POSITIONS: dict[str, Callable[..., Integer]] = {
    "argmax": partial(_position, Op.MAX),
    "argmin": partial(_position, Op.MIN),
}

IN_FLOATS: dict[str, Callable[..., Integer]] = {
    **_POSITIONS,
    **{name: partial(_folded, op, _EXTREMES[op]) for name, op in _EXTREME_NAMES.items()},
    "sum": _sum,
    "prod": partial(_folded, Op.MUL, operator.mul),
    "mean_high": lambda over, x: _moments(over, x)[1],
    "mean_low": lambda over, x: _moments(over, x)[2],
    "squared_deviations": _squared_deviations,
    "var": partial(_variance, False),
    "std": partial(_variance, True),
    "exp_shift": lambda over, x: _exponentials(over, x)[0],
    "picked": _picked,
    "shifted_sum": _shifted_sum,
    "exp_sum": lambda over, x: _exponentials(over, x)[1],
}
FAST_IN_FLOATS = IN_FLOATS | {
    "sum": partial(_folded, Op.ADD, operator.add),
    "var": partial(_fast_variance, False),
    "std": partial(_fast_variance, True),
}
IN_INTEGERS: dict[str, Callable[..., Integer]] = {
    **_POSITIONS,
    **{name: partial(_integer_extreme, op) for name, op in _EXTREME_NAMES.items()},
    "sum": _integer_sum,
    "prod": _integer_product,
}
# The low bits of these depend on the elements' low bits alone.
MODULAR = frozenset(["sum", "prod"])
