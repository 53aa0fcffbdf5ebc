"""Every integer function against CPU PyTorch, on loads, constants and parameters."""

import itertools
import operator

import numpy as np
import pytest
import torch
from support.evaluate import MEANINGS, evaluate, instruction_count

from opgen.graphs import in_dependency_order
from opgen.ir.instructions import Kind, Op
from opgen.ir.values import constant, load, parameter
from opgen.mathlib.integers import INTEGER_FUNCTIONS, Wide, is_nonzero, select, wide_constant, widen

UNARY = ["neg", "abs", "sign", "relu", "signbit", "bitwise_not"]
BINARY = sorted(INTEGER_FUNCTIONS.keys() - {*UNARY, "euclid"})
DIVISIONS = ["floor_divide", "trunc_divide", "remainder", "fmod"]
SHIFTS = ["bitwise_left_shift", "bitwise_right_shift"]
both_widths = pytest.mark.parametrize("dtype", [np.int32, np.int64])


def join(low, high):
    return high.astype(np.int64) << 32 | low.view(np.uint32)


def integer_power(base_low, base_high, exponent_low, exponent_high, word):
    power = expected("pow", join(base_low, base_high), join(exponent_low, exponent_high))
    return power >> 32 * word


@pytest.fixture(autouse=True)
def integer_power_has_a_meaning(monkeypatch):
    monkeypatch.setitem(MEANINGS, Op.INTEGER_POWER, integer_power)


def expected(name, *arrays):
    tensors = [torch.tensor(array) for array in np.broadcast_arrays(*arrays)]
    if name not in DIVISIONS:
        return getattr(torch, name)(*tensors).numpy()
    # The minimum over -1 traps on some CPUs, so -a is divided by 1 instead.
    a, b = tensors
    minus_one = b.long() == -1
    a, b = torch.where(minus_one, -a, a), torch.where(minus_one | (b == 0), 1, b)
    if name == "trunc_divide":
        return torch.div(a, b, rounding_mode="trunc").numpy()
    return getattr(torch, name)(a, b).numpy()


def edges(dtype):
    info = np.iinfo(dtype)
    powers = [2**exponent for exponent in (1, 3, 5, 6, 8, 15, 16, 21, 24, 30, 31, 32, 33, 42, 48, 53, 62, 63)]
    near = {sign * power + step for power in powers for sign in (1, -1) for step in (-1, 0, 1)}
    others = {0, 5, 10, -10, 1000, 10**9 + 7, -(10**12), 0x7FFFFFFF80000000, 0x180000000}
    return np.array(sorted(n for n in near | others if info.min <= n <= info.max), dtype)


def landmarks(dtype):
    """Few enough to build a graph for each, and one of every kind that has a short form."""
    info = np.iinfo(dtype)
    numbers = [0, 1, -1, 2, -2, 3, -7, 31, 32, 33, 63, 64, 1000, 2**16 + 1, -(2**16), 2**30, 2**31 - 1]
    numbers += [-(2**31), 2**31, 2**32 - 1, 2**32, 3 * 2**32, -(10**12), 2**62, 2**63 - 1, -(2**63)]
    return [np.array([n], dtype) for n in numbers if info.min <= n <= info.max]


def of_every_magnitude(dtype, count, seed):
    rng, info = np.random.default_rng(seed), np.iinfo(dtype)
    full = rng.integers(info.min, info.max, count, dtype, endpoint=True)
    return full >> rng.integers(0, info.bits, count, dtype)


def samples(dtype):
    return np.concatenate([edges(dtype), np.arange(-2, 67, dtype=dtype), of_every_magnitude(dtype, 400, 0)])


def every_pair(a, b):
    return np.repeat(a, len(b)), np.tile(b, len(a))


def operand(form, name, dtype, number=None):
    if form == "constant":
        return wide_constant(number) if dtype == np.int64 else constant(number, Kind.INT)
    if form == "widened":
        return widen(load((name, "low"), Kind.INT))
    low, high = ({"load": load, "parameter": parameter}[form]((name, w), Kind.INT) for w in ("low", "high"))
    return Wide(low, high) if dtype == np.int64 else low


def run(function, arrays, forms=("load", "load"), perturb_seed=None):
    operands, leaves = [], {}
    for name, array, form in zip("ab", arrays, forms, strict=False):
        operands.append(operand(form, name, array.dtype, int(array[0])))
        leaves[name, "low"], leaves[name, "high"] = array, array.astype(np.int64) >> 32
    result = function(*operands)
    if isinstance(result, Wide):
        lanes = join(*(evaluate(word, leaves, perturb_seed) for word in (result.low, result.high)))
    else:
        lanes = evaluate(result, leaves, perturb_seed)
    return np.broadcast_to(lanes, np.broadcast(*arrays).shape)


def assert_matches_torch(name, *arrays, forms=("load", "load"), perturb_seed=1):
    got, want = run(INTEGER_FUNCTIONS[name], arrays, forms, perturb_seed), expected(name, *arrays)
    assert got.dtype == want.dtype
    arrays = np.broadcast_arrays(*arrays)
    wrong = np.flatnonzero((got != want) & (arrays[1] != 0 if name in DIVISIONS else True))
    assert not wrong.size, [([int(a[i]) for a in arrays], int(got[i]), int(want[i])) for i in wrong[:3]]


@both_widths
@pytest.mark.parametrize("name", UNARY)
def test_unary(name, dtype):
    assert_matches_torch(name, samples(dtype))
    for number, form in itertools.product(landmarks(dtype), ["constant", "parameter"]):
        assert_matches_torch(name, number, forms=[form])


@both_widths
@pytest.mark.parametrize("name", BINARY)
def test_two_tensors(name, dtype):
    assert_matches_torch(name, *every_pair(edges(dtype), edges(dtype)))
    assert_matches_torch(name, of_every_magnitude(dtype, 20_000, 1), of_every_magnitude(dtype, 20_000, 2))


@both_widths
@pytest.mark.parametrize("form", ["constant", "parameter"])
@pytest.mark.parametrize("name", BINARY)
def test_tensor_beside_a_number(name, form, dtype):
    tensor = samples(dtype)
    for number in landmarks(dtype):
        assert_matches_torch(name, tensor, number, forms=("load", form))
        assert_matches_torch(name, number, tensor, forms=(form, "load"))


@both_widths
@pytest.mark.parametrize("name", BINARY)
def test_two_numbers(name, dtype):
    rng, numbers = np.random.default_rng(3), landmarks(dtype)
    for forms in 4 * list(itertools.product(["constant", "parameter"], repeat=2)):
        assert_matches_torch(name, *rng.choice(numbers, 2), forms=forms)


@pytest.mark.parametrize("name", BINARY)
def test_operands_widened_from_int32(name):
    narrow, wide = edges(np.int32).astype(np.int64), edges(np.int64)
    assert_matches_torch(name, *every_pair(narrow, narrow), forms=("widened", "widened"))
    assert_matches_torch(name, *every_pair(narrow, wide), forms=("widened", "load"))
    assert_matches_torch(name, *every_pair(wide, narrow), forms=("load", "widened"))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@pytest.mark.parametrize("name", BINARY)
def test_every_pair_of_bytes_once_the_result_is_wrapped(name, dtype):
    a, b = every_pair(*[np.arange(256).astype(dtype)] * 2)
    if name in DIVISIONS:
        a, b = a[b != 0], b[b != 0]
    got, want = run(INTEGER_FUNCTIONS[name], [a.astype(np.int32), b.astype(np.int32)]), expected(name, a, b)
    np.testing.assert_array_equal(got.astype(want.dtype), want)


@both_widths
@pytest.mark.parametrize("perturb_seed", [None, 1])
@pytest.mark.parametrize("name", DIVISIONS)
def test_division_beside_exact_multiples_and_halves(name, perturb_seed, dtype):
    rng, info = np.random.default_rng(4), np.iinfo(dtype)
    b = of_every_magnitude(dtype, 40_000, 5)
    b[b == 0] = 3
    largest = rng.integers(info.min + 1, info.max, 20_000, dtype)
    a = np.concatenate([largest, of_every_magnitude(dtype, 20_000, 6)])
    a = a - a % b + rng.integers(0, 2, len(a), dtype) * (b // 2) + rng.integers(-1, 2, len(a), dtype)
    assert_matches_torch(name, a, b, perturb_seed=perturb_seed)


@both_widths
@pytest.mark.parametrize("name", [*SHIFTS, "pow"])
def test_every_small_amount_or_exponent(name, dtype):
    amounts = np.arange(-3, 68, dtype=dtype)
    assert_matches_torch(name, *every_pair(samples(dtype), amounts))
    for amount, form in itertools.product(amounts[:, None], ["constant", "parameter"]):
        assert_matches_torch(name, edges(dtype), amount, forms=("load", form))


@both_widths
def test_exponents_below_the_width_never_need_the_slow_routine(dtype, monkeypatch):
    monkeypatch.setitem(MEANINGS, Op.INTEGER_POWER, lambda *_: 12345)
    assert_matches_torch("pow", *every_pair(edges(dtype), np.arange(np.iinfo(dtype).bits, dtype=dtype)))


@pytest.mark.parametrize(
    "symbol", [getattr(operator, name) for name in ("add", "sub", "mul", "and_", "or_", "xor", "lt", "ge")]
)
@pytest.mark.parametrize("number", [0, -3, 2**40 + 1])
def test_wide_beside_a_python_int(symbol, number):
    tensor = samples(np.int64)
    np.testing.assert_array_equal(run(lambda n: symbol(n, number), [tensor]), symbol(tensor, number))
    np.testing.assert_array_equal(run(lambda n: symbol(number, n), [tensor]), symbol(number, tensor))


def test_select_widens_an_int32_beside_an_int64():
    a, b = every_pair(edges(np.int64), edges(np.int32))
    got = run(lambda a, b: select(is_nonzero(a), a, b), [a, b])
    np.testing.assert_array_equal(got, np.where(a != 0, a, b))


def test_wide_has_no_truth():
    with pytest.raises(TypeError, match="select"):
        bool(wide_constant(1))


def words(result):
    return [result.low, result.high] if isinstance(result, Wide) else [result]


@pytest.mark.parametrize(
    ("name", "number", "int32_budget", "int64_budget"),
    [
        ("add", 0, 0, 0),
        ("add", 1, 1, 5),
        ("mul", 8, 1, 4),
        ("mul", 10, 1, 11),
        ("floor_divide", 8, 1, 4),
        ("remainder", 8, 1, 1),
        ("bitwise_right_shift", 40, 1, 2),
        ("ge", 0, 2, 2),
        ("eq", 0, 1, 2),
        ("pow", 2, 1, 21),
    ],
)
def test_constants_give_short_code(name, number, int32_budget, int64_budget):
    for dtype, budget in [(np.int32, int32_budget), (np.int64, int64_budget)]:
        result = INTEGER_FUNCTIONS[name](operand("load", "a", dtype), operand("constant", "b", dtype, number))
        assert instruction_count(*words(result)) <= budget


def test_both_words_of_a_wide_division_share_one_test_for_the_long_path():
    for name in DIVISIONS:
        result = INTEGER_FUNCTIONS[name](operand("load", "a", np.int64), operand("load", "b", np.int64))
        graph = in_dependency_order(words(result), lambda value: value.operands)
        assert [word.op for word in words(result)] == [Op.CHOOSE, Op.CHOOSE]
        assert sum(value.op is Op.ANY for value in graph) == 1


@pytest.mark.parametrize("form", ["load", "parameter"])
@pytest.mark.parametrize("name", DIVISIONS)
def test_short_integers_divide_in_one_step(name, form):
    every = np.arange(-(2**15), 2**15, dtype=np.int32)
    divisors = np.array([1, -1, 3, -7, 41, 255, -181, 16383, 2**15 - 1, -(2**15)], np.int32)
    for seed, divisor in enumerate(divisors[:, None]):
        got = run(
            lambda a, b: INTEGER_FUNCTIONS[name](a, b, is_short=True), (every, divisor), ("load", form), seed
        )
        np.testing.assert_array_equal(got, expected(name, every, divisor))


@both_widths
@pytest.mark.parametrize("bits", [1, 7, 15, 31, 63])
def test_only_numbers_beyond_31_bits_need_the_scalar_unit_for_their_divisor(monkeypatch, dtype, bits):
    rng, top = np.random.default_rng(bits), min(2**bits, np.iinfo(dtype).max)
    a, b = (rng.integers(0, top, 4096, dtype) >> rng.integers(0, 2, 4096, dtype) * (bits // 2) for _ in "ab")
    a[::3] = a[::3] // 6 * 6
    monkeypatch.setitem(MEANINGS, Op.INTEGER_GCD, lambda *words: np.full_like(words[0], -1))
    got = run(INTEGER_FUNCTIONS["euclid"], [a, b], ("load", "load"), 1)
    np.testing.assert_array_equal(got, np.where((a | b) < 2**31, np.gcd(a, b), -1))
