"""`torch.npu`, which `import torch` alone brings, as it does where torch_npu is installed."""

import threading

import pytest
import torch


def test_the_device():
    assert torch.npu.is_available()
    assert (torch.npu.device_count(), torch.npu.current_device()) == (1, 0)
    assert torch.npu.get_device_name(0) == "Ascend910B3"
    assert torch.npu.get_device_properties("npu:0").vector_core_num == 40
    assert torch.accelerator.current_accelerator().type == "npu"


@pytest.mark.parametrize("device", [0, "npu", "npu:0", torch.device("npu", 0)])
def test_choosing_the_device(device):
    torch.npu.set_device(device)
    with torch.npu.device(device):
        assert torch.ones(1).npu().device.index == 0


def test_there_is_no_second_device():
    with pytest.raises(RuntimeError, match="no npu:1"):
        torch.npu.set_device(1)
    with pytest.raises(RuntimeError, match="no npu:1"):
        torch.ones(1, device="npu:1")


def test_streams():
    side = torch.npu.Stream()
    side.wait_stream(torch.npu.current_stream())
    with torch.npu.stream(side):
        assert torch.npu.current_stream() == side != torch.npu.default_stream()
        x = torch.ones(3, device="npu") * 2
        x.record_stream(side)
    assert torch.npu.current_stream() == torch.npu.default_stream()
    side.synchronize()
    assert side.query()
    assert x.tolist() == [2, 2, 2]


def test_events():
    start, end = torch.npu.Event(enable_timing=True), torch.npu.Event(enable_timing=True)
    start.record()
    torch.npu.current_stream().record_event(end)
    torch.npu.Stream().wait_event(end)
    end.synchronize()
    assert end.query()
    assert start.elapsed_time(end) >= 0


@pytest.mark.parametrize("seed", [torch.manual_seed, torch.npu.manual_seed, torch.npu.manual_seed_all])
def test_seeds(seed):
    def draw():
        return torch.nn.functional.dropout(torch.randn(64, device="npu")).tolist()

    seed(3)
    first = draw()
    assert draw() != first
    seed(3)
    assert draw() == first


def test_the_device_has_its_own_random_state():
    cpu_state, npu_state = torch.get_rng_state(), torch.npu.get_rng_state()
    first = torch.rand(8, device="npu").tolist()
    assert torch.equal(torch.get_rng_state(), cpu_state)
    torch.npu.set_rng_state(npu_state)
    assert torch.rand(8, device="npu").tolist() == first


def test_generators():
    def draw(generator):
        return torch.randint(1000, (8,), device="npu", generator=generator.manual_seed(1)).tolist()

    assert draw(torch.Generator("npu")) == draw(torch.Generator("npu"))
    with pytest.raises(RuntimeError, match="Expected a 'npu' device type for generator"):
        draw(torch.Generator())


def test_running_out_of_memory_is_an_exception():
    with pytest.raises(torch.OutOfMemoryError):
        torch.empty(2**60, dtype=torch.uint8, device="npu")


def test_formats_belong_to_the_storage():
    import torch_npu

    x = torch.ones(4, 4).npu()
    fractal = torch_npu.npu_format_cast(x, 29)
    assert [torch_npu.get_npu_format(t) for t in (x, fractal, fractal[1:])] == [2, 29, 29]
    assert torch.equal(torch_npu.npu_format_cast(fractal, 2), x)


def test_the_vendors_operators_exist_by_name_only():
    import torch_npu
    from torch_npu import npu_fusion_attention

    with pytest.raises(NotImplementedError, match="npu_fusion_attention is not simulated"):
        npu_fusion_attention(torch.ones(1).npu())
    assert not hasattr(torch_npu, "no_such_thing")


def test_tied_weights_stay_tied():
    first, second = torch.nn.Linear(2, 2), torch.nn.Linear(2, 2)
    second.weight = first.weight
    torch.nn.Sequential(first, second).npu()
    assert second.weight is first.weight
    assert first.weight.is_npu


def test_no_thread_outlives_a_backward_pass():
    x, threads = torch.ones(3).npu().requires_grad_(), []
    x.register_hook(lambda grad: threads.append(threading.current_thread()))
    (x * 2).sum().backward()
    assert threads == [threading.main_thread()]
