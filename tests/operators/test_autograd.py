"""Operators in training, and under torch.compile. Each operator's own gradient is in test_catalog.py."""

import pytest
import torch
import torch.nn.functional as F


def leaf(values):
    return torch.tensor(values).npu().requires_grad_()


def test_one_fused_kernel_gives_every_gradient(ops, profiled):
    x, y, grad = leaf([1.0, -2.0]), leaf([3.0, 4.0]), torch.ones(2).npu()
    result = ops.silu_mul(x, y)
    with profiled() as profile:
        found = torch.autograd.grad(result, (x, y), grad)
    assert ([launch.gm_write_bytes for launch in profile.launches], profile.fallbacks) == ([16], [])
    torch.testing.assert_close(found[1].cpu(), F.silu(x.detach().cpu()))


def test_a_gradient_that_nobody_needs_is_not_stored(ops, profiled):
    x = leaf([1.0, 2.0])
    result = ops.mul(x, torch.tensor([3.0, 4.0]).npu())
    with profiled() as profile:
        (found,) = torch.autograd.grad(result, x, torch.ones(2).npu())
    assert (found.tolist(), profile.launches[0].gm_write_bytes) == ([3, 4], 8)


@pytest.mark.parametrize(
    ("name", "arguments", "at", "expected"),
    [
        ("sigmoid", (), [-100.0, 100.0], [0, 0]),
        ("relu", (), [0.0, -0.0], [0, 0]),
        ("abs", (), [0.0, -1.0], [0, -1]),
        ("clamp", (0, 1), [0.0, 1.0], [1, 1]),
        ("hardtanh", (), [-1.0, 1.0], [0, 0]),
        ("maximum", (torch.tensor(0.0),), [0.0, 1.0], [0.5, 1]),
        ("pow", (0,), [0.0, 2.0], [0, 0]),
        ("floor", (), [0.5, 1.0], [0, 0]),
    ],
)
def test_kinks_and_tails(ops, name, arguments, at, expected):
    x = leaf(at)
    getattr(ops, name)(x, *arguments).sum().backward()
    assert x.grad.tolist() == pytest.approx(expected, abs=1e-30)


def test_broadcast_and_mixed_dtypes(ops):
    x, bias = torch.ones(5, 3, dtype=torch.float16).npu().requires_grad_(), leaf([1.0, 2.0, 3.0])
    ops.mul(x, bias).sum().backward()
    assert (x.grad.dtype, x.grad[0].tolist(), bias.grad.tolist()) == (torch.float16, [1, 2, 3], [5, 5, 5])


def test_a_cpu_scalar_gets_its_gradient(ops):
    scale = torch.tensor(2.0, dtype=torch.float64, requires_grad=True)
    ops.mul(leaf([1.0, 2.0]), scale).sum().backward()
    assert (scale.grad.device.type, scale.grad.dtype, scale.grad.item()) == ("cpu", torch.float64, 3)


def test_in_place_on_a_view_is_differentiated(ops):
    x = leaf([1.0, 2.0, 3.0])
    y = x * 2
    ops.square_(y[1:])
    y.sum().backward()
    assert x.grad.tolist() == [2, 16, 24]


def test_in_place_with_itself(ops):
    x = leaf([3.0])
    y = x.clone()
    ops.mul_(y, y).backward()
    assert x.grad.tolist() == [6]


def test_in_place_on_a_leaf_raises(ops):
    with pytest.raises(RuntimeError, match="leaf Variable"):
        ops.neg_(leaf([1.0]))


def test_overwriting_a_saved_tensor_is_noticed(ops):
    x = leaf([1.0]).clone()
    y = ops.sin(x)
    with torch.no_grad():
        ops.neg_(x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.backward()


def test_inputs_that_the_gradient_does_not_need_may_change(ops):
    x = leaf([1.0])
    copy = x.clone()
    y = ops.add(copy, copy, alpha=2)
    copy.zero_()
    y.backward()
    assert x.grad.tolist() == [3]


def test_out_refuses_gradients(ops):
    with pytest.raises(RuntimeError, match="don't support automatic differentiation"):
        ops.neg(leaf([1.0]), out=torch.empty(1).npu())


def test_missing_derivatives_raise(ops):
    x = leaf([1.0])
    param, zeros = x.clone(), [torch.zeros(1).npu() for _ in range(3)]
    ops.adamw_step(param, *zeros, 1)
    with pytest.raises(NotImplementedError, match="adamw_step has no gradient"):
        param.backward()

    with torch.autograd.forward_ad.dual_level(), pytest.raises(NotImplementedError, match="forward-mode"):
        ops.adamw_step(torch.autograd.forward_ad.make_dual(torch.ones(1).npu(), zeros[1]), *zeros, 1)


def test_inference_mode(ops):
    with torch.inference_mode():
        assert ops.neg_(ops.abs(torch.tensor([-2.0]).npu())).tolist() == [-2]


def test_functional_transforms(ops):
    x = torch.tensor([[1.0, 2.0], [3.0, 4.0]]).npu()
    assert torch.func.grad(lambda x: ops.square(x).sum())(x).tolist() == [[2, 4], [6, 8]]


@pytest.mark.parametrize("compiled", [False, True])
def test_training_follows_plain_pytorch(ops, compiled):
    def ours(x, first, bias, second):
        hidden = ops.bias_gelu(x @ first, bias)
        return ops.square(ops.sub(ops.tanh_(hidden @ second), 0.5)).mean()

    def plain(x, first, bias, second):
        return ((F.gelu(x @ first + bias) @ second).tanh() - 0.5).square().mean()

    def losses(model, device):
        generator = torch.Generator().manual_seed(0)
        weights = [
            (torch.randn(shape, generator=generator) / 3).to(device).requires_grad_()
            for shape in [(8, 16), (16,), (16, 4)]
        ]
        optimiser = torch.optim.SGD(weights, lr=0.2)
        for rows in (12, 7, 9, 12, 5):
            optimiser.zero_grad()
            loss = model(torch.randn(rows, 8, generator=generator).to(device), *weights)
            loss.backward()
            optimiser.step()
            yield loss.item()

    model = torch.compile(ours, backend="aot_eager", dynamic=True, fullgraph=True) if compiled else ours
    assert list(losses(model, "npu")) == pytest.approx(list(losses(plain, "cpu")), rel=1e-5)
