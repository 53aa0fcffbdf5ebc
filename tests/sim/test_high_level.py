"""What the high-level functions compute, against PyTorch and the examples on the vendor's pages."""

from functools import partial

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

INF, NAN = np.inf, np.nan
floats = pytest.mark.parametrize("dtype", ["float16", "float32"])
WITHIN_ONE = "Asin Acos Atanh".split()
OTHERS = "Sin Cos Tan Atan Sinh Cosh Tanh Asinh Acosh Erf Erfc Log Log2 Log10 Exp Sigmoid Silu Sign".split()
ROUNDINGS = "Floor Ceil Round Trunc Frac".split()


@pytest.fixture
def call(instruction):
    return partial(instruction, source="high_level.asc")


@floats
@pytest.mark.parametrize("name", [*WITHIN_ONE, *OTHERS, *ROUNDINGS])
def test_functions_of_one_tensor(call, name, dtype):
    a = (np.arange(-500, 501) / (500 if name in WITHIN_ONE else 50)).astype(dtype)
    function = getattr(torch, name.lower(), None) or torch.nn.functional.silu
    expected = function(torch.from_numpy(a).double()).numpy().astype(dtype)
    dst = call(name, a, len(a))
    assert_allclose(dst[: len(a)], expected, rtol=np.finfo(dtype).eps)
    assert not dst[len(a) :].any()


@pytest.mark.parametrize(
    ("name", "a", "b", "expected"),
    [
        ("Asin", [0.252, -1, 1], [], [0.254746, -1.570796, 1.570796]),
        ("Acosh", [-1, 0, 1, 2], [], [NAN, NAN, 0, 1.316958]),
        ("Atanh", [0, 0.99, 1, 1.01], [], [0, 2.646650, INF, NAN]),
        ("Erfc", [0, 1, 2, 3], [], [1, 1.5729921e-01, 4.6777348e-03, 2.2090497e-05]),
        ("Sign", [-INF, -2, -0.0, 0, NAN, 2, INF], [], [-1, -1, 0, 0, 0, 1, 1]),
        ("Frac", [-258.41888, 5592.625], [], [-0.41888428, 0.625]),
        ("Fmod", [2, -3, -2.56], [1.5, 1.1, 2], [0.5, -0.8, -0.56]),
        ("Power", [2, 3, 4, 5], [4, 3, 2, 1], [16, 27, 16, 5]),
        ("PowerOfScalar", [2], [4, 3, 2, 1], [16, 8, 4, 2]),
        ("PowerToScalar", [2, 3, 4, 5], [4], [16, 81, 256, 625]),
    ],
)
def test_the_examples_on_the_pages(call, name, a, b, expected):
    dst = call(name, np.float32(a), len(expected), b=np.float32(b))
    assert_allclose(dst[: len(expected)], expected, rtol=2e-6)


def test_exp_takes_a_series_for_the_fraction(call):
    assert_allclose(call("ExpOfTwoTerms", np.float32([2.5]), 1)[0], np.exp(2) * 1.625, rtol=1e-7)


def test_integers(call):
    a, b = np.int32([2, -3, 7, -1, 5]), np.int32([10, 3, 15, -3, -1])
    assert_array_equal(call("Power", a, 5, b=b)[:5], torch.from_numpy(a) ** torch.from_numpy(b))
    assert_array_equal(call("Xor", np.int16([2, 3, 5, -7]), 4, b=np.int16([1, 2, 3, 4]))[:4], [3, 1, 6, -3])


@pytest.mark.parametrize("dtype", ["float16", "float32", "int32"])
def test_arange(call, dtype):
    assert_array_equal(call("Arange", np.array([-5, 3], dtype), 301)[:302], [*range(-5, 896, 3), 0])


def test_arange_adds_a_repeat_at_a_time(call):
    dst = call("Arange", np.float32([0, 0.1]), 4096)[:4096]
    assert_array_equal(dst[64:], dst[:-64] + np.float32(0.1) * np.float32(64))
    assert (dst != np.arange(4096, dtype="float32") * np.float32(0.1)).any()


@floats
@pytest.mark.parametrize(("to", "source"), [((16, 16), (16, 1)), ((5, 7), (5, 1)), ((3, 32), (1, 32))])
def test_broadcast(call, dtype, to, source):
    a = np.arange(1, np.prod(source) + 1, dtype=dtype)
    expected = np.broadcast_to(a.reshape(source), to).flatten()
    assert_array_equal(call("Broadcast", a, *to, *source)[: len(expected) + 1], [*expected, 0])


def test_axpy_from_half_into_float(call):
    a, before = np.float16(np.arange(200) * 300 + 1), np.float32(np.arange(200) / 7)
    dst = call("AxpyOfHalves/float32", a, 200, dst=before, result="float32")
    assert_array_equal(dst[:201], [*(a.astype("float32") * 3 + before), 0])
