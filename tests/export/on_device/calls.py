"""Calls whose right answers are written out. The environment names the built libraries."""

import math
import os
from dataclasses import replace

import pytest
import torch
import torch_npu  # noqa: F401

from opgen.sim.cann_dtypes import DT_UNDEFINED
from opgen.sim.cann_library import Call, TensorArg
from opgen.sim.cann_operator import CallRefused, load_operator

INF, NAN = math.inf, math.nan


@pytest.fixture(params=["aicore", "aicpu"])
def blend(request):
    return load_operator(os.environ[f"BLEND_{request.param.upper()}"])


def ones(*shape, dtype=torch.float32):
    return torch.ones(shape, dtype=dtype, device="npu")


@pytest.mark.parametrize("dtype", [torch.complex64, torch.complex128])
def test_the_sign_of_zero_chooses_the_side_of_the_cut(dtype):
    roots = [
        ((-4, 0.0), (0.0, 2)),
        ((-4, -0.0), (0.0, -2)),
        ((-0.0, -0.0), (0.0, -0.0)),
        ((-INF, -1), (0.0, -INF)),
        ((INF, -1), (INF, -0.0)),
        ((NAN, INF), (INF, INF)),
        ((3, -4), (2, -1)),
    ]
    x, expected = (torch.tensor(side, dtype=dtype.to_real()) for side in zip(*roots, strict=True))
    (root,) = load_operator(os.environ["SQRT_AICPU"])(torch.view_as_complex(x).npu())
    found = torch.view_as_real(root.cpu())
    assert torch.equal(found, expected) and torch.equal(found.signbit(), expected.signbit())


def test_defaults_broadcasting_and_the_written_input(blend):
    state = ones(2, 3) * 5
    mixed, above, written = blend(ones(3), state, ones(2, 1) * 4, None)
    assert mixed.cpu().tolist() == [[4 + 5 * 2 + 3] * 3] * 2 and above.dtype is torch.bool
    assert written is state and state.cpu().tolist() == [[4] * 3] * 2


def test_an_optional_attribute_counts_only_under_its_flag(blend):
    for attributes, expected in [({"limit": 0.5}, 6), ({"limit": 0.5, "has_limit": True}, 0.5)]:
        assert blend(ones(1), ones(1), ones(1), None, attributes=attributes)[0].item() == expected


def test_a_short_decimal_reaches_float64_whole():
    x, state = (ones(1, dtype=torch.float64) for _ in range(2))
    attributes = {"alpha": 0.1, "shift": 0}
    mixed, _, _ = load_operator(os.environ["BLEND_AICPU"])(x, state, ones(1) * 0, None, attributes=attributes)
    assert mixed.item() == 0.1


def test_a_zero_dim_tensor_promotes_weakly(blend):
    halves = [ones(2, dtype=torch.float16) for _ in range(2)]
    dtypes = [torch.float16, torch.bool, torch.float16]
    assert blend(*halves, ones(), None, output_dtypes=dtypes)[0].cpu().tolist() == [6, 6]
    with pytest.raises(CallRefused, match=r"output 0 is float16\[2\], and must be float32\[2\]"):
        blend(*halves, ones(2), None, output_dtypes=dtypes)


@pytest.mark.parametrize(
    ("shapes", "dtype", "attributes", "message"),
    [
        (
            [(2,), (3,), (3,)],
            torch.float32,
            {},
            r"'state' has shape \[3\], which does not broadcast with \[2\]",
        ),
        (
            [(2, 3), (3,), (3,)],
            torch.float32,
            {},
            r"'state' has shape \[3\], and cannot be written with \[2, 3\]",
        ),
        ([(3,), (3,), (2, 3)], torch.float32, {}, "one launch gives one shape"),
        ([(3,)] * 3, torch.float32, {"shift": -1}, "expected shift >= 0"),
        ([(3,)] * 3, torch.int32, {"alpha": 0.5}, "'alpha' must be a whole number"),
    ],
)
def test_refusals(blend, shapes, dtype, attributes, message):
    x, state = (ones(*shape, dtype=dtype) for shape in shapes[:2])
    with pytest.raises(CallRefused, match=message):
        blend(x, state, ones(*shapes[2]), None, attributes=attributes)


def test_the_main_tensors_share_a_dtype(blend):
    with pytest.raises(CallRefused, match=r"must have that of 'x'|no position of the dtype lists"):
        blend(ones(1), ones(1, dtype=torch.float16), ones(1), None)


def test_broadcasting_in_many_dimensions():
    x, state = torch.rand(2, 1, 2, 1, 2, 1, 2), torch.rand((2,) * 7)
    mixed, _, _ = load_operator(os.environ["BLEND_AICPU"])(x.npu(), state.npu(), ones(1), None)
    torch.testing.assert_close(mixed.cpu(), x + state * 2 + 3)
    with pytest.raises(CallRefused, match="7 separate dimensions"):
        load_operator(os.environ["BLEND_AICORE"])(x.npu(), state.npu(), ones(1), None)


def test_a_launch_with_no_elements():
    sqrt = load_operator(os.environ["SQRT_AICORE"])
    sqrt.definition = replace(sqrt.definition, launches_when_empty=True)
    assert sqrt(ones(0, 3))[0].shape == (0, 3) and sqrt.last_launch.block_dim == 1


@pytest.mark.parametrize(
    ("shapes", "expected"),
    [([(-1, 1, 4), (-1, 3, -1), (1,)], (-1, 3, 4)), ([(-2,), (2, 3), (3,)], (-2,))],
)
def test_shapes_that_are_not_known_yet(shapes, expected):
    blend = load_operator(os.environ["BLEND_AICORE"])
    inputs = [*(TensorArg(0, shape) for shape in shapes), TensorArg(DT_UNDEFINED)]
    call = Call(inputs, [TensorArg(0)] * 3, blend._attribute_args({}))
    assert blend._library.infer_shapes(call)[0] == expected
