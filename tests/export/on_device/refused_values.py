"""Calls of the folders of test_refused_values.py. The environment names the built libraries."""

import os

import pytest
import torch
import torch_npu  # noqa: F401

from opgen.sim.cann_operator import CallRefused, load_operator


def operator(name, engine="aicore"):
    return load_operator(os.environ[f"{name}_{engine}".upper()])


@pytest.mark.parametrize("size", [3, 20_001])
@pytest.mark.parametrize("engine", ["aicore", "aicpu"])
def test_a_divisor_of_zero(engine, size):
    divide, x = operator("quotient", engine), torch.arange(size, dtype=torch.int32) - 7
    y = torch.full_like(x, 3)
    assert torch.equal(divide(x.npu(), y.npu())[0].cpu(), x // y // 2)
    with pytest.raises(CallRefused, match=r"(?s)Quotient.*integer division by zero"):
        divide(x.npu(), y.npu(), attributes={"n": 0})
    y[-1] = 0
    with pytest.raises(RuntimeError, match=r"(?is)quotient.*integer division by zero"):
        divide(x.npu(), y.npu())


def test_an_index_out_of_range():
    embedding, weight = operator("embedding"), torch.rand(3, 4)
    assert torch.equal(embedding(weight.npu(), torch.tensor([2, 0]).npu())[0].cpu(), weight[[2, 0]])
    for index in (-1, 3):
        with pytest.raises(RuntimeError, match=r"(?s)kernel embedding .*index out of range"):
            embedding(weight.npu(), torch.tensor([0, index]).npu())


@pytest.mark.parametrize("dtype", [torch.int64, torch.float32])
def test_integers_that_a_float_attribute_rounds(dtype):
    def arange(start, end):
        return operator("arange")(attributes={"start": start, "end": end, "has_end": True, "dtype": dtype})[
            0
        ].cpu()

    assert arange(16777212, 16777215).tolist() == [16777212, 16777213, 16777214]
    for start, end in [(16777217, 16777220), (16777214, 16777217), (-16777217, -16777214)]:
        with pytest.raises(CallRefused, match=r"must be below 2\^24"):
            arange(start, end)


@pytest.mark.parametrize("shape", [(3, 5), (70, 4099)])
def test_writing_beside_a_view(shape):
    x, t = torch.rand(shape), torch.rand(shape[0]) + 1
    written = x.npu()
    operator("tempered")(written, t.npu())
    assert torch.equal(written.cpu(), x / t[:, None])
