"""What SIMT threads compute, and what they cost."""

import json
import shutil
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from opgen.chips import find_soc
from opgen.sim.instrumentation import pointer_check_flags
from opgen.sim.recipes import INCLUDE, Recipes, kernel_flags
from opgen.sim.source_copies import copy_of

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
either_order = pytest.mark.parametrize("perturb", [0, 1], ids=["forwards", "backwards"])
FUNCTIONS = [
    "/",
    "/=",
    "sqrtf",
    "expf",
    "logf",
    "fmaxf",
    "floorf",
    "__float2int_rz",
    "__float2half_rn",
    "half",
    "half sum",
]
TINY = np.float32(1e-40)


@pytest.fixture
def run(instruction):
    return partial(instruction, source="threads.asc", soc="ascend950")


@pytest.fixture
def apply(run):
    def applied(function, a, b=(), **settings):
        return run("Map", np.float32(a), len(a), FUNCTIONS.index(function), b=np.float32(b), **settings)[
            : len(a)
        ]

    return applied


@pytest.mark.parametrize("division", ["/", "/="])
def test_the_division_operator_flushes_subnormals_and_is_inexact(apply, division):
    assert_array_equal(
        apply(division, [1, TINY, 1, 1e-30], [3, 1e-9, TINY, 1e10]), np.float32([1 / 3, 0, np.inf, 0])
    )
    assert abs(apply(division, [1], [3], perturb=1).view("int32") - np.float32(1 / 3).view("int32")) == 1


def test_hardware_functions(apply):
    assert_array_equal(apply("sqrtf", [4, TINY, -1]), [2, 0, np.nan])
    assert_array_equal(apply("expf", [0, -90]), [1, 0])
    assert_array_equal(apply("logf", [1, TINY]), [0, np.float32(np.log(float(TINY)))])
    assert apply("fmaxf", [np.nan, 2, -0.0], [1, np.nan, 0.0]).tobytes() == np.float32([1, 2, 0.0]).tobytes()
    assert apply("floorf", [-0.0, -1.5]).tobytes() == np.float32([0.0, -2]).tobytes()


def test_half_arithmetic_rounds_at_each_step(apply):
    assert_array_equal(apply("half sum", [2048, 1024], [1, 1]), [0, 1])


def test_named_conversions_saturate(apply):
    values = [-1.75, 1e20, np.nan]
    assert_array_equal(apply("__float2int_rz", values).view("int32"), [-1, 2**31 - 1, 0])
    assert_array_equal(apply("__float2half_rn", values), [-1.75, 65504, 0])
    assert_array_equal(apply("half", values), [-1.75, np.inf, np.nan])


@pytest.mark.parametrize("dtype", ["uint32", "uint64"])
def test_division_by_multiplication_is_exact_below_the_top_bit(run, dtype):
    top = np.iinfo(dtype).max // 2
    a = np.r_[np.array([0, 1, top - 1, top], dtype), np.random.default_rng(0).integers(0, top, 500, dtype)]
    for divisor in np.array([1, 2, 3, 7, 641, 2**16, 2**30 + 1, top], dtype):
        assert_array_equal(run("UintDiv", a, len(a), b=divisor)[: len(a)], a // divisor)


def test_threads_have_three_coordinates(run):
    z, y, x = np.indices((2, 3, 5))
    assert_array_equal(run("Places", np.int32([]), 5, 3, 2)[:30], (x + 100 * y + 10000 * z).ravel())


@either_order
@pytest.mark.parametrize("threads", [1, 33, 2048])
def test_barriers_keep_the_threads_in_step(run, threads, perturb):
    a = np.random.default_rng(0).integers(-99, 99, threads, "int32")
    assert_array_equal(run("PrefixSums", a, threads, perturb=perturb)[:threads], np.cumsum(a))


@either_order
def test_atomics(run, perturb):
    a = np.random.default_rng(0).integers(0, 2**32, 100, "uint32")
    total = int(a.sum())
    expected = [total % 2**32, -total % 2**32, a.max(), np.bitwise_xor.reduce(a), 100 % 7, -100 % 7, 9, 1]
    assert_array_equal(run("Atomics", a, 100, perturb=perturb)[:8], expected)


@pytest.mark.parametrize(("step", "written"), [(1, 256), (32, 64 * 128)])
def test_traffic_counts_whole_sectors(run, tmp_path, step, written):
    run("Stride", np.float32([]), 64, step, profile=tmp_path / "profile")
    launch, region = json.loads((tmp_path / "profile").read_text()), 32768
    assert (launch["gm_read_bytes"] - 4 * region, launch["gm_write_bytes"] - region) == (256, written)


@pytest.mark.skipif(shutil.which("clang++") is None, reason="clang++ is not installed")
def test_clang_reports_the_same_accesses(run_program, tmp_path):
    run_program("threads.asc", soc="ascend950")  # builds the runtime
    source, soc = Path(__file__).with_name("kernels") / "thread_rules.asc", find_soc("ascend950")
    for path in (source, source.with_name("cases.h")):
        (tmp_path / path.name).write_bytes(copy_of(path, path.read_bytes()))
    flags = kernel_flags(soc.arch)
    flags += pointer_check_flags([source.read_bytes()], flags, is_clang=True)
    compiling = ["clang++", "-std=c++17", "-w", "-fPIC", f"-I{INCLUDE}", *flags, "-c", "-xc++", source.name]
    subprocess.run([*compiling, "-o", "kernel.o"], cwd=tmp_path, check=True)
    runtime = [step.output for step in Recipes().runtime_objects]
    subprocess.run(
        ["clang++", "kernel.o", *runtime, "-pthread", "-ldl", "-o", "rules"], cwd=tmp_path, check=True
    )
    for case, rule in [
        ("thread_stores_past_the_end", "gm-bounds"),
        ("thread_copies_a_half_past_the_end", "gm-bounds"),
        ("threads_count_without_atomics", "thread-race"),
        ("threads_share_ub_without_a_barrier", "thread-race"),
    ]:
        faulty, fixed = (
            subprocess.run(
                [tmp_path / "rules", case, how], env={"OPGEN_SIM_SOC": soc.model}, capture_output=True
            )
            for how in ("faulty", "fixed")
        )
        assert f"[{rule}]".encode() in faulty.stderr
        assert (fixed.returncode, fixed.stderr) == (0, b"")
