"""The whole promotion table against PyTorch: every pair of dtypes, at every pair of ranks."""

import itertools

import pytest
import torch

from opgen.dtypes import COMPUTED

DTYPES = [getattr(torch, dtype.value) for dtype in COMPUTED]


def _operands():
    """Each on the CPU and as the operator gets it. The values tell a wrong cast from a right one."""
    for dtype in DTYPES:
        values = (
            torch.tensor([300, 44, -3, 0, 2049]).to(dtype)
            if not dtype.is_floating_point
            else torch.tensor([300, 0.1, -3, 0, 2049], dtype=dtype)
        )
        yield values, values.npu()
        yield values[0], values[0].npu()
        yield values[1], values[1]


@pytest.mark.parametrize("name", ["add", "mul", "div", "maximum", "lt", "eq"])
def test_every_pair(ops, name):
    doubles = [(torch.tensor(0.1, dtype=torch.float64),) * 2]
    numbers = [(number, number) for number in (True, 300, 0.1)] if name != "maximum" else []
    operands = list(_operands())
    compared = 0
    for (a, a_given), (b, b_given) in itertools.product(operands, operands + doubles + numbers):
        if not any(isinstance(value, torch.Tensor) and value.is_npu for value in (a_given, b_given)):
            continue
        expected = getattr(torch, name)(a, b)
        if torch.result_type(a, b) is torch.float64:
            with pytest.raises(RuntimeError, match="float64"):
                getattr(ops, name)(a_given, b_given)
            continue
        got = getattr(ops, name)(a_given, b_given).cpu()
        # PyTorch rounds an operand to a half before it computes, and a formula rounds once, at the end.
        tolerance = {"rtol": 2 * torch.finfo(got.dtype).eps, "atol": 0.1} if got.dtype in DTYPES[6:8] else {}
        if tolerance and name == "add":
            tolerance["atol"] = 2049 * torch.finfo(got.dtype).eps
        torch.testing.assert_close(
            got, expected, equal_nan=True, msg=lambda m, a=a, b=b: f"{a!r}, {b!r}: {m}", **tolerance
        )
        compared += 1
    assert compared > 600


def test_default_dtype_is_followed(ops):
    torch.set_default_dtype(torch.bfloat16)
    try:
        assert ops.exp(torch.tensor([0]).npu()).dtype is torch.bfloat16
        assert ops.mul(torch.tensor([1]).npu(), 0.5).dtype is torch.bfloat16
    finally:
        torch.set_default_dtype(torch.float32)


def test_a_wide_scalar_tensor_does_not_overflow_a_half(ops):
    product = ops.mul(torch.tensor([0.001], dtype=torch.float16).npu(), torch.tensor(1e6).npu())
    assert (product.dtype, product.item()) == (torch.float16, 1000.5)
