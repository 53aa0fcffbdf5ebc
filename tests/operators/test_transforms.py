"""Second derivatives, forward mode and vmap, against the same transforms of PyTorch's own functions."""

from functools import partial

import pytest
import torch
import torch.nn.functional as F
from support.specs import spec
from support.transformed_calls import CASES, floats_among, loss_of
from torch.autograd import forward_ad
from torch.func import grad, hessian, jacfwd, jacrev, jvp, vmap
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map

each_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)
close = partial(torch.testing.assert_close, check_device=False, rtol=2e-4, atol=2e-4)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="module")
def own(build_package):
    unary, floats = "(Tensor x) -> Tensor", ["float32"]
    through = {"backward": {"x": "grad * x * x / len(x)"}, "test": {"surrogate_gradients": ["x"]}}
    writes = "h = x * 2\nh[:, :2] *= x[:, 2:].exp()\nreturn h * h.detach() * x.new_tensor([1, 2, 3, 4])"
    texts = [
        spec(f"through{unary}", "round(x)", floats, shapes={"x": ["N"]}, **through),
        spec(f"coarse_exp{unary}", "exp(round(x * 4096) / 4096)", floats, backward={"x": "grad * result"}),
        spec(f"writes{unary}", writes, floats, shapes={"x": ["N", 4]}),
    ]
    return build_package("transformed_ops", texts).ops


class Calls(TorchDispatchMode):
    """The calls that reach a device, but for views."""

    def __init__(self):
        super().__init__()
        self.names = []

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        self.names += [] if op.is_view else [op.name()]
        return op(*args, **(kwargs or {}))

    @property
    def ours(self):
        return [name.partition("::")[2] for name in self.names if not name.startswith("aten::")]


def alike(transform, ours, theirs, *tensors):
    close(transform(ours)(*tree_map(torch.Tensor.npu, tensors)), transform(theirs)(*tensors))


def second_gradients(function):
    def found(*tensors):
        tensors = [tensor.clone().requires_grad_(tensor.is_floating_point()) for tensor in tensors]
        leaves = [tensor for tensor in tensors if tensor.requires_grad]
        first = torch.autograd.grad(loss_of(function)(*tensors), leaves, create_graph=True)
        return torch.autograd.grad(loss_of(lambda: first)(), leaves)

    return found


def tangents(function):
    def found(*tensors):
        with forward_ad.dual_level():
            duals = [forward_ad.make_dual(t, t.cos()) if t.is_floating_point() else t for t in tensors]
            return tree_map(lambda result: tuple(forward_ad.unpack_dual(result)), function(*duals))

    return found


def looped(function, in_dims):
    def found(*tensors):
        samples = zip(
            *([t] * 3 if d is None else t.unbind(d) for t, d in zip(tensors, in_dims, strict=True)),
            strict=True,
        )
        return tree_map(lambda *each: torch.stack(each), *(function(*sample) for sample in samples))

    return found


@each_case
@pytest.mark.parametrize("transform", [second_gradients, tangents])
def test_derivatives(ops, case, transform):
    alike(transform, partial(case.ours, ops), case.theirs, *case.tensors())


@each_case
def test_hessians(ops, case):
    tensors = case.tensors()
    alike(
        lambda f: hessian(loss_of(f), floats_among(tensors)), partial(case.ours, ops), case.theirs, *tensors
    )


@each_case
def test_vmap_and_gradients_for_each_sample(ops, case):
    batches, samples, count = case.tensors([3]), case.tensors(), len(case.shapes)
    mixes = {(0,) * count, (-1, *[None] * (count - 1)), (*[None] * (count - 1), 0)}
    for in_dims in mixes:
        tensors = [
            s if d is None else b.movedim(0, d) for b, s, d in zip(batches, samples, in_dims, strict=True)
        ]
        if case is CASES["in place"] and in_dims[0] is None:
            with pytest.raises(RuntimeError, match="vmap"):
                vmap(partial(case.ours, ops), in_dims)(*(t.npu() for t in tensors))
            continue
        for transform in (lambda f: f, lambda f: grad(loss_of(f), floats_among(samples))):
            found = vmap(transform(partial(case.ours, ops)), in_dims)(*(t.npu() for t in tensors))
            close(found, looped(transform(case.theirs), in_dims)(*tensors))


@pytest.mark.parametrize(
    ("name", "in_dims", "called"),
    [
        ("broadcast", (0, 0), "bias_gelu"),
        ("broadcast", (None, 0), "bias_gelu"),
        ("number", (0,), "clamp.Scalar"),
        ("in place", (0, 0), "mul_"),
        ("norm", (0, None), "rms_norm"),
        ("two results", (0, None, None), "add_rms_norm"),
        ("halves", (0,), "swiglu"),
        ("dim", (0,), "softmax"),
        ("dims", (0,), "mean"),
        ("all dims", (0,), "sum"),
        ("scan", (0,), "logcumsumexp"),
        ("lookup", (None, 0), "embedding"),
        ("gather", (0, None), "gather"),
        ("fixed ranks", (None, 0, 0), "moe_combine"),
        ("loss", (0, 0), "cross_entropy"),
    ],
)
def test_a_batch_is_one_call_and_so_is_its_gradient(ops, name, in_dims, called):
    case = CASES[name]
    pairs = zip(case.tensors([3]), case.tensors(), in_dims, strict=True)
    tensors = [(sample if dim is None else batch).npu() for batch, sample, dim in pairs]
    wanted = tuple(at for at in floats_among(tensors) if in_dims[at] is not None)
    function = partial(case.ours, ops)
    with Calls() as calls:
        vmap(grad(loss_of(function), wanted) if wanted else function, in_dims)(*tensors)
    base, dot, overload = called.partition(".")
    assert calls.ours == [called, *[f"_{base.rstrip('_')}_backward{dot}{overload}"] * bool(wanted)]


def test_a_batch_of_weights_is_no_loop(ops):
    with Calls() as calls:
        vmap(lambda w: ops.rms_norm(torch.ones(2, 8).npu(), [8], w))(torch.ones(50, 8).npu())
    assert calls.ours == [] and len(calls.names) < 20


def test_first_gradients_and_primals_stay_with_the_kernels(ops):
    x = torch.randn(4, 6).npu()
    with Calls() as calls:
        torch.func.vjp(ops.softmax, x)[1](x)
    assert calls.names == ["ascend_ops::softmax", "ascend_ops::_softmax_backward"]
    with Calls() as calls:
        jvp(ops.softmax, (x,), (x,))
    assert calls.ours == ["softmax"]


@pytest.mark.parametrize(
    "transform",
    [
        lambda f: jacrev(jacrev(jacrev(f))),
        lambda f: jacfwd(jacfwd(f)),
        lambda f: jacrev(jacfwd(f)),
        lambda f: lambda x: vmap(vmap(jacfwd(f)))(x.expand(2, 2, 3)),
        lambda f: lambda x: grad(lambda b: vmap(f)(b).square().sum())(x * x[:, None]),
        lambda f: lambda x: torch.autograd.functional.hessian(loss_of(f), x, vectorize=True),
        lambda f: lambda x: vmap(f)(x[None]),
        lambda f: lambda x: vmap(f)(x[None][:0]),
        lambda f: torch.compile(vmap(grad(lambda s: f(s).exp())), backend="aot_eager", fullgraph=True),
    ],
)
def test_transforms_compose(ops, transform):
    alike(transform, lambda x: ops.softmax(ops.mul(x, x), -1), lambda x: (x * x).softmax(-1), torch.randn(3))


def test_an_argument_that_is_overwritten_keeps_its_history(ops):
    for transform in (second_gradients, lambda f: jacrev(jacfwd(f))):
        alike(transform, lambda x: ops.mul_(y := x.sin(), y), lambda x: x.sin().square(), torch.randn(5))


def test_16_bit_floats_round_once(ops):
    x, bias, tangent = (torch.randn(256).bfloat16() for _ in range(3))
    with torch.autocast("npu", torch.bfloat16):
        _, found = jvp(lambda x: ops.bias_gelu(x, bias.npu()), (x.npu(),), (tangent.npu(),))
    _, exact = jvp(lambda x: F.gelu(x + bias.double()), (x.double(),), (tangent.double(),))
    assert found.dtype is torch.bfloat16
    torch.testing.assert_close(found.cpu().double(), exact, rtol=2**-8, atol=1e-6)


def test_a_sample_without_dimensions_promotes_as_one(ops):
    x, scale = torch.randn(3, 4).bfloat16(), torch.randn(3)
    found = vmap(ops.mul)(x.npu(), scale.npu())
    torch.testing.assert_close(found.cpu(), looped(torch.mul, (0, 0))(x, scale))


def test_written_gradients_define_the_other_derivatives(own):
    x = torch.randn(4)
    close(jacfwd(own.through)(x.npu()), torch.diag(x * x / 4))
    close(hessian(lambda x: own.through(x).sum())(x.npu()), torch.diag(x / 2))
    close(hessian(lambda x: own.coarse_exp(x).sum())(x.npu()), torch.diag(x.exp()))
    # No one call will do, since the gradient counts its elements.
    batch = torch.randn(3, 4)
    close(grad(lambda b: vmap(own.through)(b).sum())(batch.npu()), batch * batch / 4)
    close(vmap(grad(lambda x: own.through(x).sum()))(batch.npu()), batch * batch / 4)


@pytest.mark.parametrize(
    "transform", [second_gradients, tangents, lambda f: lambda x: vmap(f)(x * x[:2, None])]
)
def test_a_formula_that_writes_and_detaches(own, transform):
    def plain(x):
        h = torch.cat([2 * x[:, :2] * x[:, 2:].exp(), 2 * x[:, 2:]], 1)
        return h * h.detach() * torch.arange(1, 5)

    alike(transform, own.writes, plain, torch.randn(3, 4) / 4)


def test_vmap_writes_arguments(ops):
    def rotated(positions, query, key, cache):
        ops.rotary_embedding(positions, query := query.clone(), key := key.clone(), 4, cache)
        return query, key

    def into_out(x, out):
        return ops.mul(x, 3, out=out.clone())

    positions, caches = torch.randint(7, (3, 5)).npu(), torch.randn(3, 7, 4).half().npu()
    query, key = torch.randn(3, 5, 8).half().npu(), torch.randn(3, 5, 4).half().npu()
    for cache, dim in (caches, 0), (caches[0], None):
        found = vmap(rotated, (0, 0, 0, dim))(positions, query, key, cache)
        close(found, looped(rotated, (0, 0, 0, dim))(positions, query, key, cache), rtol=2e-3)
    close(vmap(into_out)(query.float(), query.float()), 3 * query.float())


def test_vmap_refuses_what_a_sample_would(ops):
    with pytest.raises(RuntimeError, match="ascend_ops::softmax"):
        vmap(lambda x: ops.softmax(x, 1))(torch.ones(3, 4).npu())
    with pytest.raises(RuntimeError, match=r"ascend_ops::mul.*broadcast"):
        vmap(ops.mul)(torch.ones(3, 4).npu(), torch.ones(3, 5).npu())


def test_a_result_that_is_no_float_needs_no_tangent(ops):
    x = torch.randn(5)
    alike(tangents, lambda x: x * ops.lt(x, 0), lambda x: x * (x < 0), x)
