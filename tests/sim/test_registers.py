"""What MicroAPI's instructions compute, against NumPy."""

import json
import operator
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
numbers = pytest.mark.parametrize("dtype", ["float16", "float32", "int32", "int64"])
floats = pytest.mark.parametrize("dtype", ["float16", "float32"])
words = pytest.mark.parametrize("dtype", ["int32", "uint32"])
TAKEN = 61  # lanes under the mask
TINY = np.float32(1e-40)
LARGEST_SUBNORMAL = np.float32(2.0**-126 - 2.0**-149)


@pytest.fixture
def run(instruction):
    return partial(instruction, source="registers.asc", soc="ascend950")


def lanes_of(dtype):
    """A 64-bit type takes two registers."""
    return 256 // min(np.dtype(dtype).itemsize, 4)


def wild(dtype, seed, count=None):
    """Any bit pattern. Two seeds meet in every pair of special values."""
    size = (count or lanes_of(dtype)) * np.dtype(dtype).itemsize
    values = np.frombuffer(np.random.default_rng(seed).bytes(size), dtype).copy()
    if values.dtype.kind == "f":
        special = [1.5, 0.0, -0.0, np.inf, -np.inf, np.nan]
        values[:36] = np.tile(special, 6) if seed % 2 else np.repeat(special, 6)
    return values


def tame(dtype, seed):
    return np.random.default_rng(seed).integers(-9, 10, lanes_of(dtype)).astype(dtype)


def assert_wrote(dst, expected):
    assert_array_equal(dst[: len(expected)], expected)
    assert not dst[len(expected) :].view("uint8").any(), "the rest is not zero"


def mask_bits(dst):
    return np.unpackbits(dst.view("uint8")[:32], bitorder="little")


@numbers
def test_arithmetic_is_exact_and_zeroes_the_lanes_left_out(run, dtype):
    a, b, old = wild(dtype, 0), wild(dtype, 1), np.ones(lanes_of(dtype), dtype)
    expected = {"Add": a + b, "Sub": a - b, "Mul": a * b, "Max": np.maximum(a, b), "Min": np.minimum(a, b)}
    expected |= {"Adds": a + b[0], "Muls": a * b[0], "Abs": abs(a), "Neg": -a, "Duplicate": a[0] * old}
    for name, values in expected.items():
        assert_wrote(run(name, a, TAKEN, b=b, dst=old), values[:TAKEN])


@numbers
def test_merging_and_select_fill_the_lanes_left_out(run, dtype):
    a, b, old = wild(dtype, 0), wild(dtype, 1), tame(dtype, 2)
    taken = np.arange(len(a)) < TAKEN
    assert_wrote(run("AddMerging", a, TAKEN, b=b, dst=old), np.where(taken, a + b, old))
    assert_wrote(run("Move", a, TAKEN, dst=old), np.where(taken, a, old))
    assert_wrote(run("Select", a, TAKEN, b=b), np.where(taken, a, b))


@numbers
def test_compare_sets_the_bit_where_a_lane_starts_and_follows_ieee(run, dtype):
    a, b = wild(dtype, 0), wild(dtype, 1)
    b[40:45] = a[40:45]
    pitch = 256 // len(a)
    for name, holds in {"LT": operator.lt, "GE": operator.ge, "EQ": operator.eq, "NE": operator.ne}.items():
        expected = np.zeros(256, bool)
        expected[: TAKEN * pitch : pitch] = holds(a, b)[:TAKEN]
        assert_array_equal(mask_bits(run(name, a, TAKEN, b=b)), expected, name)


def test_not_equal_on_tensors_is_true_beside_nan_on_the_950(instruction):
    a = np.full(64, np.nan, "float32")
    assert instruction("Compare", a, 64, 5, b=a, soc="ascend950", result="uint64")[0] == 2**64 - 1


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_integer_division_truncates(run, dtype):
    a, b = tame(dtype, 0) * 1000, tame(dtype, 1) * 2 + 1
    assert_wrote(run("Div", a, TAKEN, b=b), np.trunc(a / b).astype(dtype)[:TAKEN])


@floats
def test_multiply_add_rounds_once(run, dtype):
    step = np.finfo(dtype).eps
    above, below, one = (np.array([value], dtype) for value in (1 + step, 1 - step, 1))
    above, below = above * 64, below * 64
    assert run("MulAddDst", above, 1, b=below, dst=-4096 * one)[0] == -4096 * float(step) ** 2
    assert run("MulDstAdd", above, 1, b=-4096 * one, dst=below)[0] == -4096 * float(step) ** 2


@floats
def test_inexact_functions(run, dtype):
    a = np.linspace(0.1, 9, lanes_of(dtype)).astype(dtype)
    for name, function in {
        "Sqrt": np.sqrt,
        "Exp": np.exp,
        "Ln": np.log,
        "Log2": np.log2,
        "Log10": np.log10,
    }.items():
        assert_wrote(run(name, a, TAKEN), function(a.astype("float64")).astype(dtype)[:TAKEN])


def test_the_algorithm_decides_on_subnormals(run):
    a, b = np.float32([TINY, 1, 1e-30]), np.float32([0.5, TINY * 100, 1e10])
    for name in ("Div", "DivPRECISION_0ULP_FTZ_TRUE"):
        assert_wrote(run(name, a, 3, b=b), np.float32([0, np.inf, 0]))
    for name in ("DivPRECISION_1ULP_FTZ_FALSE", "DivPRECISION_0ULP_FTZ_FALSE"):
        assert_wrote(run(name, a, 3, b=b), a / b)
    assert run("Sqrt", a, 1)[0] == 0
    assert run("SqrtPRECISION_1ULP_FTZ_FALSE", a, 1)[0] == np.sqrt(TINY)


def test_the_routines_that_keep_subnormals_miss_the_largest(run):
    a, b = np.float32([LARGEST_SUBNORMAL, 0, TINY]), np.float32([0, -LARGEST_SUBNORMAL, 0])
    assert_wrote(run("DivPRECISION_0ULP_FTZ_FALSE", a, 3, b=b), np.float32([np.nan, np.nan, np.inf]))


def test_perturbing_spares_the_exact_algorithms(run):
    a, b = np.float32([1, 2, 5]), np.float32([3, 7, 11])
    assert_wrote(run("DivPRECISION_0ULP_FTZ_FALSE", a, 3, b=b, perturb=1), a / b)
    moved = run("Div", a, 3, b=b, perturb=1)[:3]
    assert_array_equal(abs(moved.view("int32") - (a / b).view("int32")), 1)


def test_the_exact_root_fails_on_the_largest_floats(run):
    a = np.float32([TINY, 2, 8.5e37, 8.6e37, np.inf])
    assert_wrote(
        run("SqrtPRECISION_0ULP_FTZ_FALSE", a, 5, perturb=1), np.sqrt(a) * np.float32([1, 1, 1, 0, 1])
    )


@floats
def test_truncate_loses_the_sign_of_zero(run, dtype):
    a = np.array([-0.0, 2.5, -2.5, np.inf, np.nan], dtype)
    result = run("Floor", a, 5)
    assert_wrote(result, np.floor(a))
    assert not np.signbit(result[0])


@words
def test_logic_and_shifts(run, dtype):
    a, b, limits = wild(dtype, 0), wild(dtype, 1), np.iinfo(dtype)
    for name, values in {"And": a & b, "Or": a | b, "Xor": a ^ b, "Not": ~a}.items():
        assert_wrote(run(name, a, TAKEN, b=b), values[:TAKEN])
    assert_wrote(run("ShiftLefts", a, TAKEN, 7), ((a << 7) & limits.max | a & limits.min)[:TAKEN])
    assert_wrote(run("ShiftRights", a, TAKEN, 7), (a >> 7)[:TAKEN])
    assert_wrote(run("ShiftRights", a, TAKEN, 256), (a >> 31 >> 1)[:TAKEN])
    amounts = np.arange(64, dtype=dtype)
    assert_wrote(run("ShiftRight", a, TAKEN, b=amounts), (a.astype("int64") >> amounts)[:TAKEN])


@words
def test_long_products_and_carries(run, dtype):
    a, b = wild(dtype, 0), wild(dtype, 1)
    wide = a.astype(dtype.replace("32", "64")) * b
    assert_wrote(run("Mull", a, 64, b=b), wide.view(dtype).reshape(-1, 2).T.ravel())
    low, other = a.view("uint32"), b.view("uint32")
    assert_wrote(run("AddCarry", a, 64, b=b), a + a + (low + other < low))
    assert_wrote(run("SubBorrow", a, 64, b=b), np.zeros_like(a) - (low < other))


@words
def test_pack_unpack_and_unsqueeze(run, dtype):
    a, b = wild(dtype, 0), wild(dtype, 1)
    assert_wrote(run("Pack", a, 0, result="uint16"), np.r_[np.zeros(64), a.view("uint16")[::2]])
    assert_wrote(run("UnPack", a, 0), a.view(dtype.replace("32", "16"))[64:])
    assert_wrote(run("Unsqueeze", a, 0, b=b), np.r_[0, np.cumsum(a < b)[:-1]])


@numbers
def test_arange_and_interleave(run, dtype):
    a, b = tame(dtype, 0), tame(dtype, 1)
    assert_wrote(run("Arange", a, 0, 5), np.arange(len(a)) + 5)
    assert_wrote(run("ArangeDown", a, 0, 5), np.arange(len(a))[::-1] + 5)
    assert_wrote(run("Interleave", a, 0, b=b), np.c_[a, b].ravel())
    assert_wrote(run("DeInterleave", a, 0, b=b), np.r_[a, b].reshape(-1, 2).T.ravel())


@numbers
def test_reduce_gives_the_value_and_the_first_index(run, dtype):
    a = tame(dtype, 0)
    a[TAKEN], a[TAKEN + 1] = 99, -99
    assert_wrote(run("ReduceSUM", a, TAKEN), [a[:TAKEN].sum()])
    for name, find in {"ReduceMAX": np.argmax, "ReduceMIN": np.argmin}.items():
        result, index = run(name, a, TAKEN), find(a[:TAKEN])
        assert (result[0], result.view(f"int{8 * a.itemsize}")[1]) == (a[index], index)


@floats
def test_float_sums_are_a_binary_tree(run, dtype):
    a = np.random.default_rng(0).normal(size=lanes_of(dtype)).astype(dtype)
    levels = [a]
    while len(levels[-1]) > 1:
        levels.append(levels[-1][::2] + levels[-1][1::2])
    assert_wrote(run("PairReduceElem", a, len(a)), levels[1])
    assert_wrote(run("ReduceDataBlockSUM", a, len(a)), levels[-4])
    assert_wrote(run("ReduceSUM", a, len(a)), levels[-1])
    assert_wrote(run("ReduceDataBlockMAX", a, len(a)), a.reshape(8, -1).max(1))


@floats
def test_gather_scatter_and_squeeze(run, dtype):
    a, b = tame(dtype, 0), tame(dtype, 1)
    table = np.arange(1000).astype(dtype)
    indices = np.random.default_rng(2).permutation(1000)[: len(a)].astype(f"uint{8 * a.itemsize}")
    scattered = np.zeros(1000, dtype)
    scattered[indices[:TAKEN]] = a[:TAKEN]
    assert_wrote(run("GatherFromUb", table, TAKEN, b=indices), table[indices[:TAKEN]])
    assert_wrote(run("GatherLanes", a, 0, b=indices), a[indices % len(a)])
    assert_wrote(run("Scatter", a, TAKEN, b=indices), scattered)
    assert_wrote(run("Squeeze", a, 0, b=b), a[a < b])


@numbers
@pytest.mark.parametrize(("count", "source", "target"), [(64, 1, 3), (13, 7, 0), (1, 0, 1)])
def test_runs_of_unaligned_loads_and_stores(run, dtype, count, source, target):
    a = np.arange(1, 400).astype(dtype)
    assert_wrote(run("Unaligned", a, count, source, target), np.r_[np.zeros(target), a[source:][: 3 * count]])


def test_load_distributions(run):
    a = wild("uint16", 0, 512)
    expected = {
        "BRC_B16": np.repeat(a[16], 128),
        "US_B16": np.repeat(a[16:80], 2),
        "DS_B16": a[16:272:2],
        "UNPACK_B8": a[16:80].view("uint8").astype("uint16"),
        "UNPACK_B16": a[16:80].astype("uint32"),
        "UNPACK_B32": a[16:80].view("uint32").astype("uint64"),
        "UNPACK4_B8": a[16:48].view("uint8").astype("uint32"),
        "BLK": np.tile(a[16:32], 8),
        "E2B_B16": np.repeat(a[16:24], 16),
    }
    for name, values in expected.items():
        assert_wrote(run(name, a, 0, 16), values.view("uint16"))
    assert_wrote(run("DINTLV_B16", a, 0), np.r_[a[:256:2], a[1:256:2]])
    assert_wrote(run("LoadBlocks", a, 33, 3), a.reshape(-1, 16)[:9:3].ravel())


def test_store_distributions_read_the_mask_at_the_wider_lane(run):
    a, b = wild("uint16", 0), wild("uint16", 1)
    expected = {
        "NORM": a[:40],
        "FIRST_ELEMENT_B16": a[:1],
        "PACK_B16": a.view("uint8")[:80:2],
        "PACK_B32": a[:40:2],
        "PACK_B64": a.view("uint32")[:20:2],
        "PACK4_B32": a.view("uint8")[:80:4],
        "INTLV_B16": np.c_[a, b].ravel(),
    }
    for name, values in expected.items():
        assert_wrote(run(f"Store{name}", a, 40, b=b, result=values.dtype), values)
    assert_wrote(run("StoreBlocks", a, 20, 2), np.r_[a[:16], np.zeros(16), a[16:20]])


def test_masks(run):
    a, b = wild("uint16", 0), wild("uint16", 1)
    bit = np.arange(256)
    expected = {
        "M3": bit % 6 == 0,
        "MaskXor": (mask_bits(a) ^ mask_bits(b)) & (bit % 2 == 0) & (bit < 80),
        "MaskUpsampled": np.repeat(mask_bits(a)[:128], 2),
        "MaskUnPack": np.repeat(mask_bits(a)[128:], 2) & (bit % 2 == 0),
        "MaskFromBits": np.repeat(mask_bits(a)[128:], 2),
    }
    for name, bits in expected.items():
        assert_array_equal(mask_bits(run(name, a, 40, b=b)), bits, name)


def test_cast_layouts_and_a_mask_that_picks_source_elements(run):
    a = np.linspace(-50, 50, 128).astype("float32")
    assert_wrote(
        run("ToOddHalves", a, 40, 1, result="float16"), np.c_[np.zeros(40), a[:40].astype("float16")].ravel()
    )
    halves = a.astype("float16")
    assert_wrote(run("FromOddHalves", halves, 41, 1, result="float32"), halves[1:41:2])
    assert_wrote(run("ToThirdBytes", np.arange(64, dtype="int32"), 40, 1), np.arange(40) << 16)
    longs = np.int64([5, -(2**40), 2**40, -7] * 16)
    assert_wrote(run("ToInt32", longs, TAKEN, 1, result="int32"), longs.clip(-(2**31), 2**31 - 1)[:TAKEN])


def test_a_cast_s_sat_mode_counts_only_once_ctrl_60_is_cleared(run):
    a = np.float32([-1.5, 2**32 + 512, np.inf, np.nan])
    assert_wrote(run("ToInt32", a, 4, 1, result="int32"), [-2, 2**31 - 1, 2**31 - 1, 0])
    assert_wrote(run("ToInt32", a, 4, 0, result="int32"), [-2, 512, 2**31 - 1, 0])
    assert_wrote(run("ToThirdBytes", np.int32([257, -2]), 2, 1), [255 << 16, 0])
    assert_wrote(run("ToThirdBytes", np.int32([257, -2]), 2, 0), [1 << 16, 254 << 16])
    assert_array_equal(run("ToOddHalves", a, 4, 1, result="float16")[1:8:2], [-1.5, np.inf, np.inf, np.nan])
    assert_array_equal(run("ToOddHalves", a, 4, 0, result="float16")[1:8:2], [-1.5, 65504, 65504, 0])


@pytest.mark.parametrize(("name", "cycles"), [("Add", 3), ("Exp", 4)])
def test_a_function_costs_the_cycles_of_its_busiest_unit(run, tmp_path, name, cycles):
    """Three loads, a store, and either 1 cycle of Add or 4 of Exp."""
    run(name, np.float32([1]), 1, profile=tmp_path / "profile")
    assert json.loads((tmp_path / "profile").read_text())["vector_cycles"] == cycles
