"""Each fault reaches Python as an exception, and the device still works afterwards."""

import ascend_ops as ops
import pytest
import torch


@pytest.fixture(autouse=True)
def still_works():
    yield
    assert ops.queued(torch.full((8,), 4.0).npu()).tolist() == [2] * 8


def test_a_temporary_that_dies_before_its_launch_is_queued():
    y = ops.address_of_dead_temporary(torch.ones(4, 4).npu().t())
    torch.empty(16, device="npu")
    with pytest.raises(RuntimeError, match="free"):
        y.cpu()


def test_a_local_variable_beside_captured_values():
    y = ops.count_by_reference(torch.ones(8).npu())
    with pytest.raises(RuntimeError, match=r"probes\.asc"):
        y.cpu()


@pytest.mark.parametrize("producer", [ops.queued, torch.neg, torch.clone, lambda x: x.flip(0)])
def test_overtaking_the_producer_of_a_new_tensor(producer):
    with pytest.raises(RuntimeError, match="initialised"):
        ops.overtaking(producer(torch.ones(8).npu())).cpu()


def test_reading_past_a_view_into_the_rest_of_its_storage():
    y = ops.miscounted(torch.ones(64).npu()[:8], 1)
    with pytest.raises(RuntimeError, match=r"probes\.asc:18"):
        y.cpu()


def test_an_output_left_partly_unwritten():
    y = ops.miscounted(torch.ones(8).npu(), -1)
    assert y[:7:2].tolist() == [1] * 4
    for read in (torch.Tensor.cpu, torch.sum, lambda y: y[7].item()):
        with pytest.raises(RuntimeError, match="unwritten-output"):
            read(y)


def test_a_graph_whose_input_was_freed():
    x, graph = torch.ones(8).npu(), torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        ops.queued(x)
    del x
    with pytest.raises(RuntimeError, match="free"):
        graph.replay()


def test_a_graph_that_uploads_from_host_memory_that_was_freed():
    x, graph = torch.ones(8).npu(), torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        ops.prepared(x, "freed table")
    with pytest.raises(RuntimeError, match="host memory that was freed"):
        graph.replay()


def test_a_fault_during_backward():
    class Broken(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x.clone())
        backward = staticmethod(lambda ctx, grad: ops.miscounted(grad, 1) * 2)

    with pytest.raises(RuntimeError, match=r"probes\.asc"):
        Broken.apply(torch.ones(8).npu().requires_grad_()).sum().backward()
