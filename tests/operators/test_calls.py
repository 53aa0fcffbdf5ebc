"""Calls that must raise, and the rules of out= and of in-place operators."""

import pytest
import torch


def ones(*shape, dtype=torch.float32):
    return torch.ones(shape, dtype=dtype).npu()


BAD_CALLS = {
    r"gelu: argument 'x' has dtype int32; supported: float32, float16, bfloat16": lambda ops: ops.gelu(
        ones(2, dtype=torch.int32)
    ),
    r"sqrt: argument 'x' has dtype float64": lambda ops: ops.sqrt(ones(2, dtype=torch.float64)),
    r"sqrt: argument 'x' has dtype ComplexFloat": lambda ops: ops.sqrt(ones(2, dtype=torch.complex64)),
    r"sqrt: argument 'x' is on cpu, but must be on npu": lambda ops: ops.sqrt(torch.ones(2)),
    r"exp: argument 'x' is on cpu, but must be on npu": lambda ops: ops.exp(torch.tensor(1.0)),
    r"add: argument 'other' is on cpu, but must be on npu:0": lambda ops: ops.add(ones(2), torch.ones(2)),
    r"add: argument 'other' has shape \[4\], which does not broadcast with \[2, 3\]": lambda ops: ops.add(
        ones(2, 3), ones(4)
    ),
    r"where: argument 'condition' has dtype float32; supported: bool": lambda ops: ops.where(
        ones(2), ones(2), ones(2)
    ),
    r"gelu: approximate must be 'none' or 'tanh'": lambda ops: ops.gelu(ones(2), "erf"),
    r"clamp: at least one of min and max": lambda ops: ops.clamp(ones(2)),
    r"softshrink: lambd must lie from 0": lambda ops: ops.softshrink(ones(2), -1.0),
    r"sub: subtraction takes no bool": lambda ops: ops.sub(ones(2), ones(2, dtype=torch.bool)),
    r"add: alpha must not be a float": lambda ops: ops.add(*[ones(2, dtype=torch.int32)] * 2, alpha=0.5),
    r"add_: argument 'x' is written, and its shape \[3\] doesn't match": lambda ops: ops.add_(
        ones(3), ones(2, 3)
    ),
    r"add_: .* more than one element of the written-to tensor 'x'": lambda ops: ops.add_(
        ones(1).expand(3), ones(3)
    ),
    r"add_: .* 'other' and the written-to tensor 'x'": lambda ops: ops.add_((x := ones(9))[1:], x[:-1]),
    r"sqrt: result type Float can't be cast to .* Int of argument 'out'": lambda ops: ops.sqrt(
        ones(2), out=ones(2, dtype=torch.int32)
    ),
    r"sqrt: argument 'out' is on cpu": lambda ops: ops.sqrt(ones(), out=torch.ones(())),
    r"adamw_step: 'param' and 'exp_avg' refer to a single memory location": lambda ops: ops.adamw_step(
        (x := ones(2)), ones(2), x, ones(2), 1
    ),
}


@pytest.mark.parametrize("message", BAD_CALLS)
def test_raises_before_anything_is_queued(ops, profiled, message):
    with profiled() as profile, pytest.raises(RuntimeError, match=f"ascend_ops::{message}"):
        BAD_CALLS[message](ops)
    assert (profile.launches, profile.fallbacks) == ([], [])


def test_out_is_resized_and_returned(ops):
    out = torch.empty(0).npu()
    assert ops.add(ones(2, 1), ones(3), out=out) is out
    assert out.tolist() == [[2] * 3] * 2


def test_resizing_an_out_that_holds_something_warns(ops, capfd):
    assert ops.neg(ones(3), out=ones(5)).tolist() == [-1] * 3
    assert "was resized" in capfd.readouterr().err


@pytest.mark.parametrize("dtype", [torch.float16, torch.float64, torch.int64, torch.int8, torch.uint8])
def test_out_of_another_dtype_gets_the_result_cast(ops, dtype):
    x = torch.tensor([30000, 100, -7], dtype=torch.int16)
    expected = torch.add(x, x, out=torch.empty(3, dtype=dtype))
    assert torch.equal(ops.add(x.npu(), x.npu(), out=torch.empty(3, dtype=dtype).npu()).cpu(), expected)


def test_a_wider_float_out_gets_the_rounded_result(ops):
    x = torch.tensor([2.0], dtype=torch.float16)
    assert ops.sqrt(x.npu(), out=torch.empty(1).npu()).item() == x.sqrt().item()


def test_comparing_in_place_keeps_the_dtype(ops):
    assert ops.lt_(torch.tensor([1.0, 5.0]).npu(), 3).tolist() == [1.0, 0.0]


def test_overlap_that_pytorch_cannot_see_reads_the_old_values(ops):
    x = torch.arange(200_000.0).view(400, 500)
    on_device = x.npu()
    ops.add_(on_device[1:, :100], on_device[:-1, :100])
    assert torch.equal(on_device[1:, :100].cpu(), x[1:, :100] + x[:-1, :100])


def test_in_place_on_a_row_slice_needs_no_copy(ops, profiled):
    x = ones(300, 1000)
    with profiled() as profile:
        ops.neg_(x[:, 5:506])
    assert (len(profile.launches), profile.fallbacks) == (1, [])
    assert x.cpu().sum() == 300 * (499 - 501)


def test_typed_functions(catalog):
    module, x = catalog.module, torch.tensor([1.0, 4.0]).npu()
    assert module.add(x, 2, alpha=3).tolist() == [7, 10]
    assert module.sqrt(x, out=torch.empty(2).npu()).tolist() == [1, 2]
    assert module.clamp(x, max=2).tolist() == [1, 2]
    assert module.abs_(module.neg(x)).tolist() == [1, 4]
    assert "AdamW" in module.adamw_step.__doc__


def test_adamw_follows_the_optimiser(ops, profiled):
    generator = torch.Generator().manual_seed(0)
    expected = torch.randn(5000, generator=generator).requires_grad_()
    optimiser = torch.optim.AdamW([expected], lr=0.01)
    param, mean, square = expected.detach().npu(), torch.zeros(5000).npu(), torch.zeros(5000).npu()
    for step in range(1, 6):
        expected.grad = torch.randn(5000, generator=generator)
        optimiser.step()
        with profiled() as profile:
            assert ops.adamw_step(param, expected.grad.npu(), mean, square, step, lr=0.01) is None
        assert (len(profile.launches), profile.fallbacks) == (1, [])
    torch.testing.assert_close(param.cpu(), expected.detach())
