"""What each instruction computes, against NumPy, and the chip's quirks."""

import operator

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
floats = pytest.mark.parametrize("dtype", ["float16", "float32"])
numbers = pytest.mark.parametrize("dtype", ["float16", "float32", "int16", "int32"])
COUNT = 1003
COMPARISONS = [
    operator.lt,
    operator.gt,
    operator.eq,
    operator.le,
    operator.ge,
    lambda a, b: (a < b) | (a > b),
]


def wild(dtype, seed, count=COUNT):
    """Any bit pattern. Two seeds meet in every pair of special values."""
    values = np.frombuffer(np.random.default_rng(seed).bytes(count * np.dtype(dtype).itemsize), dtype).copy()
    if values.dtype.kind == "f":
        special = [1.5, 0.0, -0.0, np.inf, -np.inf, np.nan, np.finfo(dtype).smallest_subnormal, -1]
        values[:64] = np.tile(special, 8) if seed % 2 else np.repeat(special, 8)
    return values


def tame(dtype, seed, count=COUNT):
    return np.random.default_rng(seed).integers(-9, 10, count).astype(dtype)


def assert_wrote(dst, expected):
    assert_array_equal(dst[: len(expected)], expected)
    assert not dst[len(expected) :].view("uint8").any(), "wrote past the count"


@numbers
@pytest.mark.parametrize(
    ("name", "function"),
    [("Add", np.add), ("Sub", np.subtract), ("Mul", np.multiply), ("Max", np.maximum), ("Min", np.minimum)],
)
def test_basic_arithmetic_is_exact_and_wraps(instruction, name, function, dtype):
    a, b = wild(dtype, 0), wild(dtype, 1)
    assert_wrote(instruction(name, a, COUNT, b=b), function(a, b))
    if name != "Sub":
        assert_wrote(instruction(f"{name}s", a, COUNT, b=b), function(a, b[0]))


@floats
def test_exact_float_instructions(instruction, dtype):
    a, b = wild(dtype, 0), wild(dtype, 1)
    assert_wrote(instruction("Div", a, COUNT, b=b), a / b)
    assert_wrote(instruction("Sqrt", a, COUNT), np.sqrt(a))
    assert_wrote(instruction("Abs", a, COUNT), np.abs(a))
    assert_wrote(instruction("Relu", a, COUNT), np.maximum(a, 0))


@floats
def test_compound_instructions_round_after_each_operation(instruction, dtype):
    a, b, old = (wild(dtype, seed) for seed in range(3))
    for name, expected in {
        "AddRelu": np.maximum(a + b, 0),
        "SubRelu": np.maximum(a - b, 0),
        "MulAddDst": a * b + old,
        "FusedMulAdd": a * old + b,
        "MulAddRelu": np.maximum(a * old + b, 0),
        "Axpy": a * b[0] + old,
        "LeakyRelu": np.where(np.signbit(a), a * b[0], a),
    }.items():
        assert_wrote(instruction(name, a, COUNT, b=b, dst=old), expected)


@floats
def test_3510_rounds_a_product_and_its_sum_once(instruction, dtype):
    a, b, old = np.random.default_rng(0).uniform(1, 2, (3, COUNT)).astype(dtype)
    wide = a.astype("float64")
    for name, expected in {
        "MulAddDst": wide * b + old,
        "FusedMulAdd": wide * old + b,
        "MulAddRelu": wide * old + b,
        "Axpy": wide * b[0] + old,
    }.items():
        assert_wrote(instruction(name, a, COUNT, b=b, dst=old, soc="ascend950"), expected.astype(dtype))
    assert (a * b + old != (wide * b + old).astype(dtype)).any()


@floats
@pytest.mark.parametrize(("name", "function"), [("Exp", np.exp), ("Ln", np.log)])
def test_exp_and_ln_are_within_an_ulp(instruction, name, function, dtype):
    a, limits = wild(dtype, 0), np.finfo(dtype)
    expected = function(a.astype("float64")).astype(dtype)
    assert_allclose(instruction(name, a, COUNT)[:COUNT], expected, limits.eps, limits.smallest_subnormal)


def test_max_and_min_order_the_zeros(instruction):
    a, b = np.float32([0.0, -0.0]), np.float32([-0.0, 0.0])
    assert not np.signbit(instruction("Max", a, 2, b=b)[:2]).any()
    assert np.signbit(instruction("Min", a, 2, b=b)[:2]).all()


@floats
@pytest.mark.parametrize("name", ["Exp", "Ln", "Sqrt", "Div"])
def test_perturbing_moves_finite_results_by_one_ulp_either_way(instruction, name, dtype):
    a, b, bits = wild(dtype, 0), wild(dtype, 1), dtype.replace("float", "int")
    plain, moved = (instruction(name, a, COUNT, b=b, perturb=on)[:COUNT] for on in (0, 1))
    steps = moved.view(bits).astype("int64") - plain.view(bits)
    ordinary = np.isfinite(plain) & (plain != 0)
    assert set(steps[ordinary]) == {-1, 1}
    assert not steps[~ordinary].any()
    assert_array_equal(np.isfinite(moved) & (moved != 0), ordinary)


def test_reciprocal_and_rsqrt_are_estimates_on_2201(instruction):
    # The first two are the examples on the vendor's pages for these instructions.
    x = np.float16([-7.152, -7.24, 1.771, -1.339, 4.473])
    assert_wrote(instruction("Reciprocal", x, 5), np.float16([-0.1396, -0.1382, 0.5645, -0.748, 0.2231]))
    x = np.float16([0.8335, 2.2, 2.672, 2.312, 5.36])
    assert_wrote(instruction("Rsqrt", x, 5), np.float16([1.094, 0.676, 0.6113, 0.6562, 0.4316]))
    x = np.geomspace(1e-30, 1e30, COUNT, dtype="float32")
    assert 1e-3 < np.abs(instruction("Rsqrt", x, COUNT)[:COUNT] * np.sqrt(x) - 1).max() < 4e-3
    assert_wrote(instruction("Rsqrt", np.float32([0, np.inf, -1]), 3), [np.inf, 0, np.nan])


def test_3510_flushes_subnormals_and_2201_keeps_them(instruction):
    a, b = np.float32([1e-40, 1e-30, 1]), np.float32([1e-10, 1e10, 3])
    assert_wrote(instruction("Div", a, 3, b=b), a / b)
    assert_wrote(instruction("Div", a, 3, b=b, soc="ascend950"), np.float32([0, 0, 1 / 3]))


def test_saturating_mode_holds_for_half_only(instruction):
    a = np.float16([1, -1, 0])
    assert_wrote(instruction("SaturatingDiv", a, 3), [65504, -65504, 0])
    assert_wrote(instruction("SaturatingDiv", a.astype("float32"), 3), [np.inf, -np.inf, np.nan])


@pytest.mark.parametrize("dtype", ["int16", "uint16", "int32", "uint32"])
@pytest.mark.parametrize("soc", ["ascend910b", "ascend950"])
def test_32_bit_logic_does_half_of_the_count_on_2201(instruction, dtype, soc):
    a, b = wild(dtype, 0, 100), wild(dtype, 1, 100)
    done = 50 if a.itemsize == 4 and soc == "ascend910b" else 100
    assert_wrote(instruction("And", a, 100, b=b, soc=soc), (a & b)[:done])
    assert_wrote(instruction("Or", a, 100, b=b, soc=soc), (a | b)[:done])
    if a.itemsize == 2:
        assert_wrote(instruction("Not", a, 100, soc=soc), ~a)


@pytest.mark.parametrize("dtype", ["int16", "uint16", "int32", "uint32"])
def test_shifts_keep_the_sign_bit_of_signed_types(instruction, dtype):
    a, limits = wild(dtype, 0), np.iinfo(dtype)
    for shift in np.array([0, 1, 7, limits.bits], dtype):
        assert_wrote(instruction("ShiftRight", a, COUNT, b=shift), a >> shift)
        assert_wrote(instruction("ShiftLeft", a, COUNT, b=shift), (a << shift) & limits.max | a & limits.min)


@floats
@pytest.mark.parametrize("mode", range(6), ids=["LT", "GT", "EQ", "LE", "GE", "NE"])
def test_compare_is_false_beside_nan_and_skips_a_remainder(instruction, mode, dtype):
    a, b = wild(dtype, 0), wild(dtype, 1)
    whole = COUNT - COUNT % (256 // a.itemsize)
    for name, other in (("Compare", b), ("CompareScalar", b[0])):
        expected = np.packbits(COMPARISONS[mode](a, other)[:whole], bitorder="little")
        assert_wrote(instruction(name, a, COUNT, mode, b=b, result="uint8"), expected)


@floats
def test_select_in_its_three_modes(instruction, dtype):
    a, b, mask = wild(dtype, 0), wild(dtype, 1), wild("uint8", 2)
    bits, lanes = np.unpackbits(mask, bitorder="little")[:COUNT], 256 // a.itemsize
    assert_wrote(
        instruction("Select", a, COUNT, 0, b=b, c=mask), np.where(np.resize(bits[:lanes], COUNT), a, b)
    )
    assert_wrote(instruction("Select", a, COUNT, 1, b=b, c=mask), np.where(bits, a, b[0]))
    assert_wrote(instruction("Select", a, COUNT, 2, b=b, c=mask), np.where(bits, a, b))
    masked = np.where(np.arange(COUNT) % lanes < 13, np.where(bits, a, b), 0)
    assert_wrote(instruction("SelectByRepeats", a, 13, 3, b=b, c=mask), masked[: 3 * lanes])


@numbers
@pytest.mark.parametrize("seed", range(6))
def test_masks_repeats_and_strides(instruction, dtype, seed):
    random = np.random.default_rng(seed)
    a, b = tame(dtype, 0, 8192), tame(dtype, 1, 8192)
    per_block, repeats = 32 // a.itemsize, 5
    active = random.random(128) < random.choice([0.1, 0.5, 2])
    block_strides = [random.integers(1, 3), *random.integers(0, 3, 2)]
    repeat_strides = [8 * block_strides[0] + random.integers(0, 2), *random.integers(0, 12, 2)]
    expected = np.zeros(32768 // a.itemsize, dtype)
    for repeat in range(repeats):
        for lane in np.flatnonzero(active[: 8 * per_block]):
            to, x, y = (
                (repeat * outer + lane // per_block * inner) * per_block + lane % per_block
                for inner, outer in zip(block_strides, repeat_strides, strict=True)
            )
            expected[to] = a[x] + b[y]
    words = np.packbits(active, bitorder="little").view("uint64")
    assert_wrote(
        instruction("AddByRepeats", a, *words, repeats, *block_strides, *repeat_strides, b=b), expected
    )


@numbers
def test_counter_mode_follows_strides_to_an_exact_count(instruction, dtype):
    a, b = tame(dtype, 0), tame(dtype, 1)
    assert_wrote(instruction("AddByCounter", a, COUNT, b=b), a + np.resize(b[: 32 // b.itemsize], COUNT))


@numbers
def test_rearranging(instruction, dtype):
    a = tame(dtype, 0)
    per_block = 32 // a.itemsize
    assert_wrote(instruction("CreateVecIndex", a, COUNT, b=a), a[0] + np.arange(COUNT))
    assert_wrote(instruction("Brcb", a, 3, 1, 8), np.repeat(a[:24], per_block))
    places = np.random.default_rng(1).integers(0, 900, 77, "uint32")
    assert_wrote(instruction("Gather", a, 77, 5 * a.itemsize, c=places * a.itemsize), a[5 + places])


@numbers
def test_gather_mask_packs_and_counts(instruction, dtype):
    a, mask = tame(dtype, 0), wild("uint8", 1)
    two_repeats = a[: 512 // a.itemsize]
    for pattern, size, expected in [
        (0, COUNT, a[np.unpackbits(mask, bitorder="little")[:COUNT] == 1]),
        (2, 2, two_repeats[1::2]),
        (5, 2, two_repeats[2::4]),
        (7, 2, two_repeats),
    ]:
        dst = instruction("GatherMask", a, pattern, size, c=mask)
        assert dst.view("uint16")[-1] == len(expected)
        assert_wrote(dst[:-1], expected)


@floats
def test_select_by_the_compare_register(instruction, dtype):
    a, b = wild(dtype, 0), wild(dtype, 1)
    assert_wrote(instruction("SelectByRegister", a, b=b), np.where(a < b, a, b)[: 256 // a.itemsize])


def test_copy_counts_the_lanes_of_each_repeat_in_counter_mode(instruction):
    a = tame("float32", 0)
    assert_wrote(instruction("Copy", a, 0, 8, 1), np.tile(a[:8], 2))
    assert_wrote(instruction("Copy", a, 1, 80, 10), np.tile(a[:80], 2))


def test_gather_of_blocks(instruction):
    a, blocks = wild("uint32", 0, 512), np.random.default_rng(1).integers(0, 64, 16, "uint32")
    assert_wrote(instruction("Gatherb", a, 2, c=32 * blocks), a.reshape(-1, 8)[blocks].ravel())


@numbers
def test_lists_of_blocks_turn_planes_into_channels(instruction, dtype):
    blocks = 5
    planes = tame(dtype, 0, 16 * blocks * 32 // np.dtype(dtype).itemsize)
    found = instruction("TransDataTo5HD", planes, 1, blocks, blocks, 16, 1, 0, 0)
    assert_wrote(found, planes.reshape(16, -1).T.ravel())


def test_a_lone_repeat_of_a_transposition_starts_one_stride_on(instruction):
    a = wild("int32", 0, 256)
    expected = np.r_[np.zeros(24, "int32"), a[16:144].reshape(16, 8).T.ravel()]
    assert_wrote(instruction("TransDataTo5HD", a, 1, 1, 1, 3, 2, 0, 0), expected)


@pytest.mark.parametrize(("to", "of"), [(0, 1), (1, 0)])
def test_bytes_are_transposed_from_one_half_of_each_block_to_another(instruction, to, of):
    a, expected = wild("int8", 0, 512), np.zeros((16, 2, 16), "int8")
    expected[:, to] = a.reshape(16, 2, 16)[:, of].T
    assert_wrote(instruction("TransDataTo5HD", a, 1, 1, 1, 0, 0, to, of), expected.ravel())


def test_transpose(instruction):
    a = wild("int16", 0, 256)
    assert_wrote(instruction("Transpose", a), a.reshape(16, 16).T.ravel())


@numbers
def test_data_copy_drops_what_does_not_fill_a_block(instruction, dtype):
    a = wild(dtype, 0)
    assert_wrote(instruction("DataCopy", a, COUNT), a[: COUNT - COUNT % (32 // a.itemsize)])


def test_data_copy_pad_with_gaps_and_padding(instruction):
    a, nine = np.arange(1, 20, dtype="float32"), np.float32(9)
    rows = [9, 9, 1, 2, 3, 9, 9, 9, *[0] * 8, 9, 9, 6, 7, 8, 9, 9, 9]
    assert_wrote(instruction("LoadRows", a, 2, 12, 8, 1, 2, 1, b=nine), rows)


def test_hand_written_code_gets_the_filler_that_the_page_defines(instruction):
    load = ("LoadRows", np.arange(1, 20, dtype="float32"), 1, 12, 0, 0, 0, 0)
    assert_wrote(instruction(*load), [1, 2, 3, 1, 1, 1, 1, 1])
    with pytest.raises(AssertionError, match=r"\[uninitialised\]"):
        instruction(*load, trust_filler=0)


def tree_sum(lanes):
    while len(lanes) > 1:
        lanes = lanes[0::2] + lanes[1::2]
    return lanes[0]


@floats
def test_reduce_sum_adds_a_tree_in_each_repeat_and_the_repeats_in_order(instruction, dtype):
    a = np.random.default_rng(0).normal(size=COUNT).astype(dtype)
    repeats = np.pad(a, (0, 1024 - COUNT)).reshape(-1, 256 // a.itemsize)
    assert_wrote(
        instruction("ReduceSum", a, COUNT), np.add.accumulate([tree_sum(row) for row in repeats])[-1:]
    )
    assert instruction("ReduceSum", a, COUNT, soc="ascend950")[0] == tree_sum(repeats.ravel())


@floats
@pytest.mark.parametrize(("name", "find"), [("ReduceMax", np.argmax), ("ReduceMin", np.argmin)])
def test_extremes_come_with_their_first_index_and_nan_wins(instruction, name, find, dtype):
    a = tame(dtype, 0)
    a[:200] = 0
    for values in (a, np.where(np.arange(COUNT) == 777, np.nan, a).astype(dtype)):
        dst = instruction(name, values, COUNT)
        assert_array_equal(dst[0], values[find(values)])
        assert dst.view(dtype.replace("float", "uint"))[1] == find(values)


@floats
def test_reductions_by_repeat_block_and_pair(instruction, dtype):
    a = tame(dtype, 0)
    lanes, per_block = 256 // a.itemsize, 32 // a.itemsize
    rows = a[: 3 * lanes].reshape(3, lanes)
    sums = [a[start : start + 11].sum() for start in (0, 2 * per_block, 4 * per_block)]
    assert_wrote(instruction("WholeReduceSum", a, 11, 3, 2, 2), [sums[0], 0, sums[1], 0, sums[2]])
    assert_wrote(instruction("WholeReduceMax", a, 11, 3, 2), rows[:, :11].max(1))
    assert_wrote(instruction("WholeReduceMax", a, 11, 3, 3, result="uint32"), rows[:, :11].argmax(1))
    assert_array_equal(instruction("WholeReduceMax", a, 11, 3, 1)[1:6:2], rows[:, :11].max(1))
    assert_wrote(instruction("BlockReduceMin", a, lanes, 3), rows.reshape(-1, per_block).min(1))
    assert_wrote(instruction("PairReduceSum", a, lanes, 3), rows.reshape(-1, 2).sum(1))
