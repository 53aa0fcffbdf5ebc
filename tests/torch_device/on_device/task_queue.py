"""Sound launches, and those that go wrong without breaking a rule of the chip."""

from concurrent.futures import ThreadPoolExecutor

import ascend_ops as ops
import pytest
import torch


def fours_still_in_the_queue():
    x = torch.zeros(8).npu()
    return x.add_(4)


@pytest.mark.parametrize("sqrt", [ops.queued, ops.waiting, lambda x: ops.by_reference(x, True)])
def test_an_ordered_launch_sees_earlier_work(sqrt):
    assert sqrt(fours_still_in_the_queue()).tolist() == [2] * 8


def test_a_bare_launch_overtakes_a_fallback_op():
    x = fours_still_in_the_queue()
    assert ops.overtaking(x).tolist() == [0] * 8
    assert x.tolist() == [4] * 8
    assert ops.overtaking(x).tolist() == [2] * 8


def test_later_work_waits_for_a_queued_launch():
    x = torch.full((8,), 16.0).npu()
    y = ops.queued(ops.queued(x))
    x.zero_()
    assert (y + 1).tolist() == [3] * 8


def test_callables_run_late():
    torch.npu.synchronize()
    before = ops.callables_run()
    ops.queue_status(0)
    torch.empty(8, device="npu").view(2, 4)
    assert ops.callables_run() == before
    torch.npu.synchronize()
    assert ops.callables_run() == before + 1


def test_the_queue_is_bounded():
    before = ops.callables_run()
    for _ in range(1000):
        ops.queue_status(0)
    assert ops.callables_run() - before > 900

    torch.npu.reset_peak_memory_stats()
    base = torch.npu.memory_allocated()
    for _ in range(40):
        ops.queued(torch.empty(2**24, device="npu")[:0])  # the queue holds the view, and so all 64 MiB
    assert torch.npu.max_memory_allocated() - base <= 6 * 2**26


def test_an_error_surfaces_once_at_the_next_wait():
    before = ops.callables_run()
    ops.queue_status(507015)
    ops.queue_status(0)
    with pytest.raises(RuntimeError, match=r'RunOpApi\("Status"\) returned error 507015'):
        torch.npu.synchronize()
    torch.npu.synchronize()
    assert ops.callables_run() - before >= 2


def test_waiting_inside_the_queue_is_an_error_and_not_a_hang():
    ops.wait_inside_the_queue()
    with pytest.raises(RuntimeError, match="waits for the task queue"):
        torch.npu.synchronize()


@pytest.mark.parametrize("sqrt", [lambda x: ops.by_reference(x, False), ops.output_by_reference])
def test_capturing_by_reference(sqrt):
    y = sqrt(torch.ones(8).npu())
    with pytest.raises(RuntimeError, match="captures local variables by reference"):
        y.cpu()


def test_tensors_that_the_caller_drops_outlive_the_launch():
    for _ in range(3):
        y = ops.by_address(torch.full((8,), 9.0, device="npu"))
    assert y.tolist() == [3] * 8


def test_a_temporary_outlives_a_launch_that_was_queued_before_it_died():
    """torch_npu's own operators treat their workspaces so."""
    y = ops.by_address(torch.full((4, 4), 9.0).npu().t())
    torch.zeros(16, device="npu")
    assert y.flatten().tolist() == [3] * 16


def test_threads_share_the_queue():
    def roots(n):
        return [ops.queued(torch.full((8,), float(n * n)).npu())[0].item() for _ in range(100)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(roots, range(4))) == [[n] * 100 for n in range(4)]


def test_a_custom_op_never_falls_back():
    with pytest.raises(NotImplementedError, match="ascend_ops::without_kernel"):
        ops.without_kernel(torch.ones(1).npu())


def test_opcheck():
    results = torch.library.opcheck(ops.queued.default, (torch.rand(2, 3).npu().t(),))
    assert set(results.values()) == {"SUCCESS"}


def test_compile_makes_one_graph_for_all_sizes():
    from torch._dynamo.testing import CompileCounterWithBackend

    def model(x, bias):
        return ops.queued(x.detach()) * (x + bias).sin()

    counter = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(model, backend=counter, dynamic=True, fullgraph=True)
    for rows in (4, 7):
        x, bias = torch.rand(rows, 8), torch.rand(8)
        bias_npu = bias.npu().requires_grad_()
        compiled(x.npu(), bias_npu).sum().backward()
        torch.testing.assert_close(bias_npu.grad.cpu(), (x.sqrt() * (x + bias).cos()).sum(0))
    assert counter.frame_count == 1
