"""Tensors on the device behave as they do on the CPU. Written as for a real NPU."""

import copy
import io
import pickle

import pytest
import torch
import torch.nn.functional as F
import torch_npu  # noqa: F401


def same(on_device, on_cpu):
    assert on_device.device == torch.device("npu:0")
    torch.testing.assert_close(on_device.cpu(), on_cpu, equal_nan=True)
    assert on_device.stride() == on_cpu.stride()


def grid(*shape):
    return torch.arange(torch.Size(shape).numel(), dtype=torch.float32).reshape(shape)


DTYPES = [torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
DTYPES += [torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.complex64]


@pytest.mark.parametrize("dtype", DTYPES)
def test_transfers_and_casts(dtype):
    x = grid(3, 5)
    same(x.to(dtype).npu(), x.to(dtype))
    same(x.to("npu", dtype), x.to(dtype))
    same(x.npu().to(dtype), x.to(dtype))
    assert torch.equal(x.npu().to("cpu", dtype), x.to(dtype))


FACTORIES = {
    "zeros": lambda **where: torch.zeros(2, 3, **where),
    "ones": lambda **where: torch.ones((), dtype=torch.int16, **where),
    "full": lambda **where: torch.full((4,), 2.5, **where),
    "empty": lambda **where: torch.empty(0, 3, **where),
    "tensor": lambda **where: torch.tensor([[1, 2], [3, 4]], **where),
    "arange": lambda **where: torch.arange(0.1, 0.5, 0.05, **where),
    "linspace": lambda **where: torch.linspace(0, 1, 7, **where),
    "eye": lambda **where: torch.eye(3, 4, **where),
    "tril_indices": lambda **where: torch.tril_indices(3, 3, **where),
    "hann_window": lambda **where: torch.hann_window(8, **where),
}


@pytest.mark.parametrize("name", FACTORIES)
def test_factories(name):
    same(FACTORIES[name](device="npu"), FACTORIES[name]())


VIEWS = {
    "transpose": lambda x: x.t(),
    "slice": lambda x: x[1:, ::2],
    "reshape": lambda x: x.reshape(2, -1),
    "element": lambda x: x[2, 3],
    "unfold": lambda x: x.unfold(1, 2, 3),
    "diagonal": lambda x: x.diagonal(),
    "as_strided": lambda x: x.as_strided((2, 2), (7, 2), 1),
    "other dtype": lambda x: x.view(torch.int32),
    "complex": lambda x: torch.view_as_complex(x.view(4, 3, 2)),
    "conjugate": lambda x: torch.view_as_complex(x.view(4, 3, 2)).conj(),
    "negated": lambda x: torch.view_as_complex(x.view(4, 3, 2)).conj().imag,
}


@pytest.mark.parametrize("name", VIEWS)
def test_views_share_memory(name):
    cpu, npu = grid(4, 6), grid(4, 6).npu()
    same(VIEWS[name](npu), VIEWS[name](cpu))
    VIEWS[name](cpu).add_(1)
    VIEWS[name](npu).add_(1)
    same(npu, cpu)


OPS = {
    "broadcast": lambda x: x + x[0],
    "permuted": lambda x: x.t().exp(),
    "matmul": lambda x: x @ x.t(),
    "reduction": lambda x: x.sum(0),
    "two results": lambda x: x.sort(descending=True).indices,
    "shape from data": lambda x: (x > 3).nonzero(),
    "mask": lambda x: x[x > 3],
    "cpu indices": lambda x: x[torch.tensor([2, 0])],
    "list": lambda x: torch.cat([x, x.flip(0)]),
    "foreach": lambda x: torch._foreach_add([x, x[0]], 1)[1],
    "unique": lambda x: (x // 4).unique(),
    "where": lambda x: torch.where(x > 3, x, 0),
    "layer_norm": lambda x: F.layer_norm(x, [6]),
    "convolution": lambda x: F.conv1d(x[None], x[:2, :4, None]),
    "attention": lambda x: F.scaled_dot_product_attention(x[None], x[None], x[None]),
    "cpu scalar": lambda x: x.half() + torch.tensor(3, dtype=torch.float64),
    "put": lambda x: x.index_put_((torch.tensor([1]),), x[0] * 2),
}


@pytest.mark.parametrize("name", OPS)
def test_aten_ops(name):
    same(OPS[name](grid(4, 6).npu()), OPS[name](grid(4, 6)))


def _zeros_like(x):
    return torch._efficientzerotensor(x.shape, device=x.device)


def _gradient(function, x):
    return torch.autograd.grad(function(x.requires_grad_()).sum(), x, create_graph=True)[0]


# Each meets a tensor whose values are not simply what its memory holds.
LAZY = {
    "zeros": lambda x: _zeros_like(x)[1:].exp(),
    "zeros in arithmetic": lambda x: _zeros_like(x) * x + x,
    "a copy of zeros": lambda x: x.copy_(_zeros_like(x)),
    "a list with zeros": lambda x: torch.cat([_zeros_like(x), x]),
    "the gradient of sgn": lambda x: _gradient(lambda v: v.sgn() * v, x),
    "the second derivative of abs": lambda x: _gradient(lambda v: _gradient(torch.abs, v), x) + 1,
    "jvp": lambda x: torch.func.jvp(lambda v: v * x.sin() + v.abs(), (x,), (x,))[1],
    "hessian": torch.func.hessian(lambda v: (v.abs() * v).sum()),
    "negated out": lambda x: torch.add(x, 1, out=torch._neg_view(x.clone())).resolve_neg(),
    "conjugate": lambda x: torch.complex(x, x).conj().dot(torch.complex(x, x + 1)),
    "functional": torch.func.functionalize(lambda x: x.clone().add_(1)[::2].mul_(2)),
    "batched": torch.vmap(lambda x: x.sin() * 2),
}


@pytest.mark.parametrize("name", LAZY)
def test_lazy_tensors(name):
    same(LAZY[name](grid(5).npu() - 2), LAZY[name](grid(5) - 2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: _zeros_like(x).add_(1), "ZeroTensors are immutable"),
        (lambda x: _zeros_like(x).resize_(99), "ZeroTensor's storage"),
        (lambda x: (x.untyped_storage().resize_(4), x + 1), "needs 20 bytes of storage, and has 4"),
        (lambda x: x.copy_(x.to("meta")), "meta tensor"),
        (lambda x: x.to_sparse(), "has no sparse"),
    ],
)
def test_tensors_without_plain_memory_are_refused(call, message):
    with pytest.raises(RuntimeError, match=message):
        call(grid(5).npu())


@pytest.mark.parametrize(
    "mix",
    [torch.add, torch.dot, lambda a, b: torch.cat([a, b]), lambda a, b: torch.neg(a, out=b)],
)
def test_cpu_tensors_do_not_mix_in(mix):
    with pytest.raises(RuntimeError, match="device"):
        mix(torch.ones(3).npu(), torch.ones(3))


def test_a_refused_op_leaves_its_input_alone():
    x = torch.tensor([1, 2], dtype=torch.int32).npu()
    with pytest.raises(RuntimeError, match="can't be cast"):
        x.add_(torch.tensor([0.5, 0.5]).npu())
    assert x.tolist() == [1, 2]


def test_partial_overlap_is_refused():
    x = grid(8).npu()
    with pytest.raises(RuntimeError, match="single memory location"):
        x[1:].copy_(x[:-1])


def test_out_is_resized():
    out = torch.empty(0, device="npu")
    assert torch.cumsum(grid(5).npu(), 0, out=out) is out
    assert out.tolist() == [0, 1, 3, 6, 10]
    indices = torch.empty(0, dtype=torch.int64, device="npu")
    torch.nonzero(out, out=indices)
    assert indices.tolist() == [[1], [2], [3], [4]]


def test_resize_keeps_contents_and_views():
    x = grid(4).npu()
    view = x[2:]
    x.resize_(2, 1000)[1].fill_(7)
    view.neg_()
    assert x[0, :4].tolist() == [0, 1, -2, -3]
    assert x[1, 999].item() == 7


def test_set():
    x, y = grid(6).npu(), torch.empty(0, device="npu")
    assert y.set_(x).is_set_to(x)
    assert y.set_(x.untyped_storage(), 1, (2, 2), (1, 2)).tolist() == [[1, 3], [2, 4]]
    assert y.set_(x.untyped_storage(), 4, (5,))[:2].tolist() == [4, 5]
    assert x.untyped_storage().nbytes() == 9 * 4
    assert y.set_().shape == (0,)
    assert y.is_npu


def test_scalars_and_printing():
    x = torch.tensor([1.5, -2.0]).npu()
    assert (x[0].item(), int(x[1]), bool(x.any())) == (1.5, -2, True)
    assert repr(x) == "tensor([ 1.5000, -2.0000], device='npu:0')"
    with pytest.raises(TypeError, match="npu"):
        x.numpy()


def test_saving_and_copying():
    x = grid(2, 3).npu().t()
    file = io.BytesIO()
    torch.save(x, file)
    file.seek(0)
    for restored in (torch.load(file), copy.deepcopy(x), pickle.loads(pickle.dumps(x))):
        same(restored, grid(2, 3).t())


def test_pinned_and_non_blocking_transfers():
    pinned = grid(5).pin_memory()
    assert pinned.is_pinned()
    assert not grid(5).is_pinned()
    back = pinned.npu(non_blocking=True).to("cpu", non_blocking=True)
    torch.npu.synchronize()
    assert torch.equal(back, pinned)


def test_training_matches_the_cpu():
    torch.manual_seed(0)
    layers = [torch.nn.Conv1d(2, 4, 3), torch.nn.BatchNorm1d(4), torch.nn.GELU(), torch.nn.Linear(6, 1)]
    on_cpu = torch.nn.Sequential(*layers)
    on_device = copy.deepcopy(on_cpu).npu()
    batch = torch.randn(5, 2, 8)
    for model, x in ((on_cpu, batch), (on_device, batch.npu())):
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
        for _ in range(2):
            optimizer.zero_grad()
            model(x).square().mean().backward()
            optimizer.step()
    for name, expected in on_cpu.state_dict().items():
        same(on_device.state_dict()[name], expected)


def test_beyond_2_to_the_31_elements_without_a_copy():
    count = 2**31 + 8
    before = torch.npu.memory_allocated()
    torch.npu.reset_peak_memory_stats()
    x = torch.zeros(count, dtype=torch.int8, device="npu")
    x[-4:] = 5
    x.add_(1)
    assert x[-6:].tolist() == [1, 1, 6, 6, 6, 6]
    assert torch.npu.max_memory_allocated() - before < count + 1024
