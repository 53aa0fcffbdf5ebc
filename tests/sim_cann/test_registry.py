"""Calls of AI Core operators in the registry layout."""

import struct

import pytest
import torch

from opgen.errors import UsageError
from opgen.sim.cann_operator import CallRefused

X = torch.arange(1000.0)


@pytest.fixture(scope="module")
def affine(load):
    return load("affine")


@pytest.fixture(scope="module")
def rotate(load):
    return load("rotate_blocks")


@pytest.mark.parametrize(
    ("dtype", "shape", "has_bias", "key", "instance"),
    [
        # From bit 0: the tile's index in (256, 64, 8), the flag, and the dtype's own number.
        (torch.float32, (), False, 0b0_0_01, "affine<64, 0, float>"),
        (torch.float32, (7, 1001), True, 0b0_1_00, "affine<256, 1, float>"),
        (torch.int32, (5, 3), True, 0b11_1_01, "affine<64, 1, int32_t>"),
        (torch.int32, (50001,), False, 0b11_0_00, "affine<256, 0, int32_t>"),
    ],
)
def test_the_key_selects_the_instance(affine, dtype, shape, has_bias, key, instance):
    x, bias = (torch.randint(-99, 99, shape).to(dtype) for _ in range(2))
    result = affine(bias if has_bias else None, x, attributes={"scale": 3})
    torch.testing.assert_close(result.y, x * 3 + bias * has_bias, rtol=0, atol=0)
    assert (result.launch.tiling_key, result.launch.instance) == (key, instance)


@pytest.mark.parametrize(
    ("given", "seen"),
    [({}, (4, 0.1, 1)), ({"gain": 2, "flag": False, "sizes": [1, -(2**40)]}, (-(2**40), 2.0, 0))],
)
def test_tiling_sees_attributes_and_the_chip(affine, given, seen):
    launch = affine(None, X, attributes={"scale": -5, **given}).launch
    assert launch.tiling_data == struct.pack("qqqqfi", 1000, 21, -5, *seen)
    assert (launch.block_dim, launch.workspace_bytes) == (48, 0)


def test_an_empty_output_needs_no_launch(affine):
    result = affine(None, torch.empty(3, 0), attributes={"scale": 2})
    assert (result.y.shape, result.launch) == ((3, 0), None)


def test_strided_tensors_are_copied(affine):
    x = X.view(20, 50).t()
    assert torch.equal(affine(None, x, attributes={"scale": 2}, outputs=[torch.zeros_like(x)]).y, x * 2)


def test_an_output_may_be_an_input(affine):
    assert torch.equal(affine(None, X, attributes={"scale": 2}, outputs=[X]).inputs[1], X * 2)


@pytest.mark.parametrize(
    ("inputs", "options", "message"),
    [
        ((X,), {}, r"2 inputs \(bias, x\), not 1"),
        ((X, None), {}, "input x must be a tensor"),
        ((None, X.half()), {}, "x is DT_FLOAT16, and may be DT_FLOAT, DT_INT32"),
        ((X.int(), X), {}, "no position of the dtype lists has bias DT_INT32, x DT_FLOAT"),
        ((None, X), {"output_dtypes": [torch.int32]}, "has x DT_FLOAT, y DT_INT32"),
        ((None, X), {"outputs": [torch.zeros(999)]}, r"y is \[999\] torch.float32, and must be \[1000\]"),
        ((None, X), {"attributes": {}}, "'scale' is required"),
        ((None, X), {"attributes": {"scale": 1.5}}, "must be Int, and is 1.5"),
        ((None, X), {"attributes": {"scale": 2**63}}, "must be Int"),
        ((None, X), {"attributes": {"scale": 1, "sizes": [True]}}, "must be ListInt"),
        ((None, X), {"attributes": {"scale": 1, "gian": 1.0}}, "no attribute 'gian'"),
        ((None, X), {"attributes": {"scale": 0}}, r"refuses the call\n  affine_tiling.cpp:\d+: scale is 0"),
    ],
)
def test_a_refusal_is_no_fault(affine, records, inputs, options, message):
    faults = records.faults.read_text()
    with pytest.raises(CallRefused, match=message):
        affine(*inputs, **{"attributes": {"scale": 1}, **options})
    assert records.faults.read_text() == faults


def test_a_mistake_in_affine_is_reported(affine, fault_of, affine_mark):
    affine_mark.check(fault_of(affine, None, X, attributes={"scale": 1000, "mistake": affine_mark.name}))
    assert torch.equal(affine(None, X, attributes={"scale": 1000}).y, X * 1000)


def test_workspace_and_barrier_serve_an_update_in_place(rotate):
    x = torch.randn(5, 32).half()
    result = rotate(x, torch.tensor([2]))
    assert torch.equal(result.y, x.roll(-2, 0))
    assert torch.equal(result.inputs[0], result.y)
    assert (result.launch.tiling_key, result.launch.workspace_bytes) == (10, 2**24 + 320)


def test_the_chips_config_replaces_the_common_dtypes(rotate):
    with pytest.raises(CallRefused, match="x is DT_FLOAT, and may be DT_FLOAT16"):
        rotate(torch.zeros(5, 32), torch.tensor([2]))


def test_a_strided_input_needs_auto_contiguous(rotate):
    with pytest.raises(CallRefused, match="no AutoContiguous"):
        rotate(torch.zeros(32, 5).half().t(), torch.tensor([2]))


def test_a_mistake_in_rotate_blocks_is_reported(rotate, fault_of, rotate_blocks_mark):
    inputs = torch.zeros(5, 32).half(), torch.tensor([2])
    rotate_blocks_mark.check(fault_of(rotate, *inputs, attributes={"mistake": rotate_blocks_mark.name}))


def test_an_operator_runs_only_on_the_chip_that_it_was_built_for(load):
    with pytest.raises(UsageError, match="built for ascend910b, not Ascend950"):
        load("affine", running_on="ascend950")(None, X, attributes={"scale": 1})


def test_a_folder_may_have_any_name(load, copy_of, fault_of):
    original = copy_of("rotate_blocks")
    folder = original.rename(original.with_name("a \"b\" \\ 'c', é $d"))
    inputs = torch.zeros(5, 32).half(), torch.tensor([2])
    report = fault_of(load(folder), *inputs, attributes={"mistake": "vector_only"})
    assert f"launched at: {folder}/op_kernel/rotate_blocks.cpp:" in report
