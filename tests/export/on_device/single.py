"""What the cases of `opgen test` do not try on single files."""

import ascend_ops as ops
import pytest
import torch
import torch_npu


def test_a_private_format_is_converted():
    x, total = (torch_npu.npu_format_cast(torch.full((16, 16), value).npu(), 29) for value in (3.0, 1.0))
    assert ops.my_blend(x, total).flatten().tolist() == [6] * 256
    assert total.flatten().tolist() == [7] * 256


def test_backward_raises():
    x = torch.ones(2, 8).half().npu().requires_grad_()
    for result in (ops.my_blend(x, torch.zeros(2, 8).half().npu()), ops.my_softmax(x, -1)):
        with pytest.raises(RuntimeError, match="not implemented"):
            result.sum().backward()


def test_autograd_sees_a_write():
    weight, total = torch.ones(8).npu().requires_grad_(), torch.ones(8).npu()
    product = weight * total
    ops.my_blend(torch.ones(8).npu(), total)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.sum().backward()


def test_refusals():
    x = torch.ones(8).npu()
    with pytest.raises(RuntimeError, match="'y' is on cpu"):
        ops.my_blend(x, x.clone(), torch.ones(8))
    with pytest.raises(RuntimeError, match="got dtype bfloat16; supported: float32, float16"):
        ops.my_blend(x.bfloat16(), x.bfloat16())
    with pytest.raises(RuntimeError, match="single memory location"):
        ops.my_blend(x[1:], x[:-1])


def test_a_launch_that_fails_raises():
    x, total = torch.ones(8).npu(), torch.ones(8).npu()
    torch.ops.opgen_sim.fail_next_launch(507011)
    ops.my_blend(x, total)
    with pytest.raises(RuntimeError, match="507011"):
        torch.npu.synchronize()


def test_compile():
    compiled = torch.compile(
        lambda x, total: torch.ops.ascend_ops.my_blend(x, total, by=3) + 1,
        backend="aot_eager",
        dynamic=True,
        fullgraph=True,
    )
    for rows in (3, 5):
        total = torch.ones(rows, 2).npu()
        assert compiled(torch.ones(rows, 2).npu(), total).tolist() == [[4, 4]] * rows
        assert total.tolist() == [[4, 4]] * rows
