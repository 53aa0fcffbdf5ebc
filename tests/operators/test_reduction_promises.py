"""What reductions, row operators and generators promise beyond matching PyTorch on one call."""

import pytest
import torch
import torch.nn.functional as F

EPS = torch.finfo(torch.float32).eps


def randn(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


@pytest.mark.parametrize("shape", [(10**8,), (10**4, 10**4)], ids=["one value", "one row"])
def test_a_sum_of_a_hundred_million_does_not_drift(ops, shape):
    """Added one by one in float32, tenths stop at 2^21."""
    stored = torch.full((1, *shape[1:]), 0.1)
    exact = stored.flatten()[0].item() * 10**8
    assert ops.sum(stored.npu().expand(shape)).item() == pytest.approx(exact, rel=27 * EPS)


def test_a_long_column_does_not_drift(ops):
    columns = torch.tensor([0.1, 0.7, 1 / 3]).expand(10**6, 3).contiguous()
    torch.testing.assert_close(ops.mean(columns.npu(), 0).cpu(), columns[0], rtol=20 * EPS, atol=0)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_halves_accumulate_in_float32(ops, dtype):
    assert ops.sum(torch.ones(3, 32768, dtype=dtype).npu(), -1).tolist() == [32768] * 3


@pytest.mark.parametrize(("shape", "dim"), [((7, 100), -1), ((300_000,), 0), ((5000, 9), 0)])
def test_variance_survives_a_large_mean(ops, shape, dim):
    x = randn(*shape) + 1e4
    torch.testing.assert_close(ops.var(x.npu(), dim).cpu(), x.double().var(dim).float(), rtol=1e-3, atol=0)


def _weight_gradient(ops, x):
    weight = torch.ones(x.shape[-1]).npu().requires_grad_()
    return torch.autograd.grad(ops.rms_norm(x, x.shape[-1:], weight), weight, x)[0]


def _table_gradient(ops, x):
    table = torch.ones(3, x.shape[-1]).npu().requires_grad_()
    return torch.autograd.grad(ops.embedding(table, (torch.arange(len(x)) % 3).npu()), table, x)[0]


@pytest.mark.parametrize(
    "call",
    [
        lambda ops, x: ops.sum(x),
        lambda ops, x: ops.sum(x, 0),
        lambda ops, x: ops.var(x),
        lambda ops, x: ops.softmax(x.view(2, -1)),
        _weight_gradient,
        _table_gradient,
    ],
    ids=["sum", "columns", "var", "softmax", "weight gradient", "table gradient"],
)
def test_the_same_values_give_the_same_bits(ops, call):
    """Wherever they lie in memory, and whatever ran before."""
    x = randn(1000, 300) * randn(1000, 300, seed=1).exp()
    first = call(ops, x.npu()).cpu()
    for offset in (0, 1, 5):
        call(ops, torch.full_like(x, torch.nan).npu())
        placed = torch.zeros(offset + x.numel()).npu()[offset:].view_as(x).copy_(x)
        assert torch.equal(call(ops, placed).cpu(), first)


def test_halves_with_float32_weights(ops):
    x, weight, bias = randn(5, 100).half(), randn(100, seed=1), randn(100, seed=2)
    got = ops.layer_norm(x.npu(), [100], weight.npu(), bias.npu()).cpu()
    torch.testing.assert_close(got, F.layer_norm(x, [100], weight, bias))


def _swiglu(x):
    gate, up = x.chunk(2, -1)
    return F.silu(gate) * up


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (lambda ops, x: ops.softmax(x), lambda x: x.softmax(-1)),
        (lambda ops, x: ops.sum(x, [0]), lambda x: x.sum(0)),
        (lambda ops, x: ops.swiglu(x), _swiglu),
        (lambda ops, x: ops.eye(*x.shape), lambda x: torch.eye(*x.shape)),
        (lambda ops, x: ops.full(x.shape, 2.5), lambda x: torch.full(x.shape, 2.5)),
        (lambda ops, x: ops.rms_norm(x, x.shape[-1:]), lambda x: F.rms_norm(x, x.shape[-1:])),
    ],
    ids=["softmax", "sum", "swiglu", "eye", "full", "rms_norm"],
)
def test_one_graph_serves_every_size(ops, ours, theirs):
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    torch._dynamo.reset()
    compiled = torch.compile(lambda x: ours(ops, x), backend=backend, dynamic=True, fullgraph=True)
    for shape in [(4, 8), (7, 8), (5, 130)]:
        x = randn(*shape)
        torch.testing.assert_close(compiled(x.npu()).cpu(), theirs(x))
    assert len(graphs) == 1
