"""Graph capture and replay, of ATen's operators and of safe and unsafe hand-written ones."""

import copy

import ascend_ops
import pytest
import torch
import torch.nn.functional as F
from torch import nn


def captured(function, *arguments, **options):
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph, **options):
        result = function(*arguments)
    return graph, result


def test_a_capture_runs_nothing_and_each_replay_runs_it_all():
    x, total = torch.full((4,), 4.0).npu(), torch.zeros(4).npu()
    graph, _ = captured(lambda: total.add_(ascend_ops.queued(x * 4)))
    assert total.tolist() == [0] * 4
    graph.replay()
    assert total.tolist() == [4] * 4
    x.fill_(25)
    graph.replay()
    assert total.tolist() == [14] * 4


@pytest.mark.parametrize("name", ["queued", "by_address"])
def test_launches_replay_on_memory_that_the_graph_keeps(name):
    x = torch.ones(8, 4).npu()
    graph, y = captured(lambda: getattr(ascend_ops, name)(x.t()) + 1)
    for _ in range(2):
        x.copy_(torch.rand(8, 4))
        graph.replay()
        torch.testing.assert_close(y.cpu(), x.cpu().t().sqrt() + 1)


def test_a_replay_does_not_run_the_host_code_again():
    graph, _ = captured(ascend_ops.queue_status, 0)
    before = ascend_ops.callables_run()
    graph.replay()
    torch.npu.synchronize()
    assert ascend_ops.callables_run() == before


def test_numbers_go_by_value_and_tensors_by_address():
    x, scale = torch.ones(2).npu(), torch.tensor(3.0)
    graph, y = captured(lambda: x * scale + 1)
    scale.fill_(5)
    old, x.data = x.data, torch.zeros(2).npu()
    graph.replay()
    assert y.tolist() == [4, 4]
    del old
    with pytest.raises(RuntimeError, match="aten::mul on a tensor that has been freed"):
        graph.replay()


ATEN = {
    "several results": lambda x, at: x.max(1),
    "indices": lambda x, at: (x[at], x.index_put((at[:1],), x[0]), F.embedding(at, x)),
    "integer division": lambda x, at: 100 // (at + 1),
    "an out that is resized": lambda x, at: torch.cat([x, x.t()], out=x.new_empty(0)),
    "a tensor that grows": lambda x, at: x.flatten().clone().resize_(20)[:16],
    "an out that grows on the way": lambda x, at: (
        F.huber_loss(x, x.t()),
        F.soft_margin_loss(x, x),
        F.mse_loss(x, -x),
    ),
    "lists": lambda x, at: torch._foreach_mul([x, x[0]], 2),
    "casts and strides": lambda x, at: F.layer_norm(x.t().bfloat16(), (4,)),
    "a known output size": lambda x, at: torch.repeat_interleave(torch.ones_like(at) * 2, output_size=6),
    "factories": lambda x, at: x + torch.arange(4, device=x.device) + torch.zeros(1, device=x.device),
}


@pytest.mark.parametrize("name", ATEN)
def test_aten_replays(name):
    x, at = torch.zeros(4, 4).npu(), torch.zeros(3, dtype=torch.int64).npu()
    graph, result = captured(ATEN[name], x, at)
    for _ in range(2):
        x.normal_()
        at.random_(4)
        graph.replay()
        torch.testing.assert_close(result, ATEN[name](x.cpu(), at.cpu()), check_device=False)


def test_a_training_step():
    def step(model, x):
        loss = F.cross_entropy(model(x), x.argmax(1))
        gradients = torch.autograd.grad(loss, model.parameters())
        with torch.no_grad():
            torch._foreach_add_(list(model.parameters()), gradients, alpha=-0.1)
        return loss

    on_cpu = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.GELU(), nn.Linear(8, 4))
    on_npu, x = copy.deepcopy(on_cpu).npu(), torch.zeros(6, 4).npu()
    graph, loss = captured(step, on_npu, x)
    for _ in range(3):
        x.normal_()
        graph.replay()
        torch.testing.assert_close(loss.cpu(), step(on_cpu, x.cpu()))
    torch.testing.assert_close(on_npu.state_dict(), on_cpu.state_dict(), check_device=False)


def test_each_replay_draws_afresh():
    def draw():
        return torch.rand(8, device="npu")

    torch.manual_seed(1)
    expected = [draw().tolist() for _ in range(2)]
    torch.manual_seed(1)
    cpu_state = torch.get_rng_state()
    graph, y = captured(draw)
    assert [graph.replay() or y.tolist() for _ in range(2)] == expected
    assert torch.equal(torch.get_rng_state(), cpu_state)


def test_pinned_transfers_replay():
    given, taken = torch.ones(3).pin_memory(), torch.ones(3).pin_memory()
    graph, _ = captured(lambda: taken.copy_(given.to("npu", non_blocking=True) * 2, non_blocking=True))
    given.fill_(4)
    graph.replay()
    torch.npu.synchronize()
    assert taken.tolist() == [8] * 3


def on_a_side_stream(x, forks=True, joins=True):
    side, main = torch.npu.Stream(), torch.npu.current_stream()
    if forks:
        side.wait_stream(main)
    with torch.npu.stream(side):
        y = ascend_ops.queued(x)
    if joins:
        main.wait_stream(side)
    return y


def test_streams_that_fork_and_join():
    x = torch.full((2,), 9.0).npu()
    graph, y = captured(on_a_side_stream, x)
    graph.replay()
    assert y.tolist() == [3, 3]


def wait_for_an_event(x):
    event = torch.npu.Event()
    event.record()
    event.synchronize()


ILLEGAL = {
    r"synchronize\(\)": lambda x: torch.npu.synchronize(),
    "Stream.query": lambda x: torch.npu.current_stream().query(),
    "Waiting for an event": wait_for_an_event,
    r"item\(\)": lambda x: bool(x.sum() > 0),
    "transfer to the CPU": lambda x: x.tolist(),
    "transfer to the NPU": lambda x: torch.tensor([1.0], device="npu"),
    "pinned memory": lambda x: x.copy_(torch.ones(4), non_blocking=True),
    "aten::nonzero": lambda x: x[x > 0],
    "aten::_index_put_impl_": lambda x: x.index_put_((x > 0,), x + 1),
    "aten::equal": lambda x: torch.equal(x, x),
    "indices from the CPU": lambda x: x.index_put_((torch.tensor([0]),), x[:1] + 1),
    "kernel sqrt_kernel .* not being captured": lambda x: on_a_side_stream(x, forks=False),
    "ends before its stream has waited": lambda x: on_a_side_stream(x, joins=False),
    "Only one": lambda x: torch.npu.NPUGraph().capture_begin(),
}


@pytest.mark.parametrize("message", ILLEGAL)
def test_what_a_capture_forbids(message):
    x = torch.ones(4).npu()
    with pytest.raises(RuntimeError, match=message):
        captured(ILLEGAL[message], x)
    assert not torch.npu.is_current_stream_capturing()
    assert ascend_ops.queued(x).tolist() == [1] * 4


@pytest.mark.parametrize(
    ("way", "message"),
    [
        ("pageable table", "aclrtMemcpyAsync .* not pinned"),
        ("default stream", "not being captured"),
        ("null stream", "not being captured"),
        *((call, f"{call} .* at once") for call in ("aclrtMemset", "aclrtMemcpy", "aclrtMalloc")),
        *(
            (call, f"{call}.* would wait")
            for call in (
                "aclrtSynchronizeStream",
                "aclrtSynchronizeDevice",
                "NPUStream::synchronize",
                "RunOpApi with sync",
                "item",
            )
        ),
    ],
)
def test_an_unsafe_operator_works_until_it_is_captured(way, message):
    x = torch.full((4,), 4.0).npu()
    assert ascend_ops.prepared(x, way)[1:].tolist() == [2] * 3
    with pytest.raises(RuntimeError, match=message):
        captured(ascend_ops.prepared, x, way)


@pytest.mark.parametrize(("way", "expected"), [("pinned table", [3, 3]), ("aclrtMemsetAsync", [0, 2])])
def test_a_safe_operator(way, expected):
    x = torch.ones(2).npu()
    graph, y = captured(ascend_ops.prepared, x, way, 9.0)
    x.fill_(4)
    graph.replay()
    assert y.tolist() == expected


def test_a_relaxed_capture_lets_a_call_take_effect_once():
    x = torch.ones(2).npu()
    graph, y = captured(ascend_ops.prepared, x, "aclrtMemset", capture_error_mode="relaxed")
    assert x.tolist() == [0, 1]
    x.fill_(4)
    graph.replay()
    assert y.tolist() == [2, 2]


def test_an_error_that_is_caught_still_spoils_the_capture():
    def swallows(x):
        with pytest.raises(RuntimeError):
            x.item()

    with pytest.raises(RuntimeError, match=r"capture has failed.*item"):
        captured(swallows, torch.ones(1).npu())


def test_the_life_of_a_graph():
    graph, x = torch.npu.NPUGraph(), torch.zeros(1).npu()
    with pytest.raises(RuntimeError, match="without a preceding successful capture"):
        graph.replay()
    with pytest.raises(RuntimeError, match="non-default stream"):
        graph.capture_begin()
    pool = torch.npu.graph_pool_handle()
    with torch.npu.graph(graph, pool):
        assert torch.npu.is_current_stream_capturing()
        x += 1
    assert graph.pool() == pool
    with pytest.raises(RuntimeError, match="already owns"), torch.npu.graph(graph):
        pass
    with pytest.raises(RuntimeError, match="cannot hold another"):
        captured(graph.replay)
    graph.reset()
    with torch.npu.graph(graph):
        x += 10
    graph.replay()
    assert x.item() == 10
