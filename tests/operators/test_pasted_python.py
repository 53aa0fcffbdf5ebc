"""Loops, writes to locals and products, compiled: `opgen test` passes them, and a product is never stored."""

import pytest
import torch
from support.specs import spec

SPECS = {
    "short_conv": spec(
        "short_conv(Tensor x, Tensor weight) -> Tensor",
        "padded = F.pad(x, (0, 0, len(weight) - 1, 0))\n"
        "sum(padded[i : i + T] * tap for i, tap in enumerate(weight))",
        ["float32"],
        shapes={"x": ["T", "D"], "weight": [2, "D"]},
        backward="none",
    ),
    # Autograd would refuse this: it saves h before the writes, and `right` is a piece of a chunk.
    "rewritten": spec(
        "rewritten(Tensor x) -> Tensor",
        "h = x.tanh()\n"
        "left, right = h.chunk(2, -1)\n"
        "same = h.to(x.dtype)\n"
        "right.mul_(3)\n"
        "with torch.no_grad():\n"
        "  same *= 2\n"
        "  half = x * 0.5\n"
        "h + half + torch.empty_like(x)",
        ["float32", "bfloat16"],
        shapes={"x": ["T", "2*H"]},
    ),
    "product": spec(
        "product(Tensor a, Tensor b) -> Tensor",
        "a @ b",
        ["float32"],
        shapes={"a": ["M", "K"], "b": ["K", "N"]},
    ),
}


@pytest.fixture(scope="module")
def built(build_package):
    return build_package("pasted_python_ops", SPECS.values())


@pytest.mark.parametrize("name", SPECS)
def test_matches_pytorch(built, name):
    outcome = built.run_cases(name)
    assert outcome.failures == []
    assert outcome.passed > 3 * (outcome.raised + outcome.unanswered)


def test_the_gradient_through_writes_is_the_derivative(built):
    x = torch.linspace(-2, 2, 12).view(2, 6)
    given = x.npu().requires_grad_()
    built.ops.rewritten(given).sum().backward()
    scales = torch.tensor([1.0, 1, 1, 3, 3, 3])
    torch.testing.assert_close(given.grad.cpu(), (1 - x.tanh() ** 2) * scales)


@pytest.mark.parametrize("is_transposed", [False, True])
def test_neither_a_product_nor_its_gradient_stores_the_terms(built, profiled, is_transposed):
    a, b, grad = torch.randn(96, 256), torch.randn(256, 64), torch.randn(96, 64)
    b = b.t().contiguous().t() if is_transposed else b
    given = [tensor.npu().requires_grad_() for tensor in (a, b)]
    with profiled() as forward:
        result = built.ops.product(*given)
    with profiled() as backward:
        result.backward(grad.npu())
    found = [result.detach(), *(tensor.grad for tensor in given)]
    torch.testing.assert_close(
        [t.cpu() for t in found], [a @ b, grad @ b.t(), a.t() @ grad], rtol=1e-4, atol=1e-4
    )
    terms = 4 * 96 * 256 * 64
    assert len(forward.launches) == 1
    for profile in (forward, backward):
        assert sum(launch.gm_write_bytes for launch in profile.launches) < terms / 2
