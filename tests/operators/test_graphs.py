"""Generated operators of every kind, captured once and replayed on new values."""

import pytest
import torch
from support.specs import spec
from torch.utils._pytree import tree_leaves


def with_gradients(call):
    def run(ops, x, w, at):
        x, w = x.detach().requires_grad_(), w.detach().requires_grad_()
        y = call(ops, x, w, at)
        return y, torch.autograd.grad(y, (x, w), y, materialize_grads=True)

    return run


def cached(ops, x, w, at):
    x = x.half()
    caches = [x.new_zeros(2, 4, 2, 8) for _ in range(2)]
    key, value = x[:2, :16].unflatten(1, (2, 8)), x[2:4, :16].unflatten(1, (2, 8))
    ops.reshape_and_cache(key, value, *caches, at[:2] % 4 + torch.arange(2, device=x.device) * 4)
    return caches


# Each takes a matrix, one of its rows, and indices of its rows.
CALLS = {
    "pointwise": with_gradients(lambda ops, x, w, at: ops.add(ops.exp(x), w)),
    "strides and dtypes": lambda ops, x, w, at: ops.add(x.t()[::2], x.half().t()[1::2]),
    "a 0-dim CPU tensor": lambda ops, x, w, at: ops.add(x, torch.tensor(2.0)),
    "variants": lambda ops, x, w, at: ops.exp(ops.add_(x.clone(), w), out=x.new_empty(0)),
    "rows": with_gradients(lambda ops, x, w, at: ops.layer_norm(x, w.shape, w, w)),
    "several cores' partial sums": lambda ops, x, w, at: ops.sum(x.repeat(8, 4)),
    "a scan in passes": lambda ops, x, w, at: ops.cumsum(x.repeat(8, 2).flatten(), 0),
    "a sort": lambda ops, x, w, at: ops.topk(x.repeat(4, 1).flatten(), 3),
    "a lookup": with_gradients(lambda ops, x, w, at: ops.embedding(x, at)),
    "indexed writes": cached,
    "a generator": lambda ops, x, w, at: ops.arange(1, 50, 3, dtype=torch.float32),
}


def check_replays(call, *arguments):
    graph, (x, w, at) = torch.npu.NPUGraph(), arguments[-3:]
    with torch.npu.graph(graph):
        results = call(*arguments)
    for _ in range(2):
        x.normal_(), w.normal_(), at.random_(len(x))
        graph.replay()
        torch.testing.assert_close(tree_leaves(results), tree_leaves(call(*arguments)), rtol=0, atol=0)


@pytest.fixture
def inputs(profile_file):
    return torch.zeros(8, 1000).npu(), torch.zeros(1000).npu(), torch.zeros(5, dtype=torch.int64).npu()


@pytest.mark.parametrize("name", CALLS)
def test_a_replay_gives_what_a_call_does(ops, inputs, name):
    check_replays(CALLS[name], ops, *inputs)


def test_an_index_that_only_the_host_has(build_package, inputs):
    text = spec(
        "leading(Tensor x, Tensor n) -> Tensor",
        "out = zeros_like(x)\nout[:n] = x[:n] * 2\nreturn out",
        ["float32"],
        arg_dtypes={"n": ["int64"]},
        shapes={"x": ["M", "N"], "n": []},
        backward="none",
    )
    leading = build_package("graph_ops", [text]).ops.leading
    check_replays(lambda x, w, at: [leading(x, n) for n in (torch.tensor(3), at[0])], *inputs)


def test_a_bad_index_fails_the_replay_that_meets_it(ops, inputs):
    (x, _, at), graph = inputs, torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        y = ops.embedding(x, at)
    at[2] = len(x)
    with pytest.raises(RuntimeError, match="embedding"):
        graph.replay()
        torch.npu.synchronize()
    at[2] = 1
    x.normal_()
    graph.replay()
    assert torch.equal(y, x[at])


def test_only_replays_are_in_the_profile(ops, inputs, profiled):
    x, graph = inputs[0], torch.npu.NPUGraph()
    with profiled() as eager:
        ops.exp(x).neg()
    with profiled() as capture, torch.npu.graph(graph):
        ops.exp(x).neg()
    with profiled() as replays:
        graph.replay()
        graph.replay()
    assert (capture.launches, capture.fallbacks) == ([], [])
    assert (replays.launches, replays.fallbacks) == (eager.launches * 2, eager.fallbacks * 2)
