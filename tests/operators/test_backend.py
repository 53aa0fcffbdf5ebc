"""torch.compile's backend and the FX pass, with the catalog's operators. CPU PyTorch gives every answer."""

import copy
import math

import pytest
import torch
import torch.nn.functional as F
from functorch.compile import make_boxed_func
from torch import nn
from torch._dynamo.backends.common import aot_autograd
from torch._dynamo.testing import CompileCounterWithBackend
from torch.autograd import forward_ad
from torch.utils._pytree import tree_leaves

FUSED = ["rms_norm", "add_rms_norm", "silu_mul", "swiglu", "layer_norm", "bias_gelu", "softmax"]
TOLERANCE = {torch.float32: 2e-5, torch.bfloat16: 4e-2, torch.float16: 5e-3}


@pytest.fixture
def package(catalog):
    torch._dynamo.reset()
    catalog.module.backend.replacements.clear()
    return catalog.module


def replaced(package):
    return sorted(each.operator for each in package.backend.replacements)


def inputs(*shapes, dtype=torch.float32, requires_grad=True):
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(s, generator=generator).to(dtype).requires_grad_(requires_grad) for s in shapes]


def assert_same(compiled, function, tensors):
    """In values, strides and gradients, and in what it writes."""
    on_cpu, on_npu = (
        [t.detach().to(device, copy=True).requires_grad_(t.requires_grad) for t in tensors]
        for device in ("cpu", "npu")
    )
    expected, found = tree_leaves(function(*on_cpu)), tree_leaves(compiled(*on_npu))
    for results in (expected, found):
        if losses := [
            (r * torch.arange(r.numel()).view_as(r).cos().to(r.device)).sum() for r in results if r.grad_fn
        ]:
            sum(losses).backward()
    tolerance = max(TOLERANCE[t.dtype] for t in (*tensors, *expected))
    for ours, theirs in zip([*found, *on_npu], [*expected, *on_cpu], strict=True):
        assert ours.stride() == theirs.stride()
        torch.testing.assert_close(ours.cpu(), theirs, rtol=tolerance, atol=tolerance)
    for ours, theirs in zip(on_npu, on_cpu, strict=True):
        assert (ours.grad is None) == (theirs.grad is None)
        if ours.grad is not None:
            scale = theirs.grad.abs().max().item()
            torch.testing.assert_close(ours.grad.cpu(), theirs.grad, rtol=tolerance, atol=tolerance * scale)


def check(package, function, tensors, only=FUSED, **options):
    compiled = torch.compile(
        function, backend=package.backend, options={"only": only}, fullgraph=True, **options
    )
    assert_same(compiled, function, tensors)
    return replaced(package)


def llama_norm(x, w):
    h = x.to(torch.float32)
    h = h * torch.rsqrt(h.pow(2).mean(-1, keepdim=True) + 1e-5)
    return w * h.to(x.dtype)


def norm_in_place(x, w):
    variance = torch.square(x).mean(-1, keepdim=True)
    variance += 1e-5
    return (x * variance.rsqrt()).mul_(w)


NORMS = {
    "llama": llama_norm,
    "x * x": lambda x, w: x * torch.rsqrt((x * x).mean(-1, keepdim=True) + 1e-5) * w,
    "swapped": lambda x, w: w * (torch.rsqrt(1e-5 + torch.mean(x**2, dim=2, keepdim=True)) * x),
    "divided": lambda x, w: x / (x.square().mean(-1).unsqueeze(-1) + 1e-5).sqrt() * w,
    "power": lambda x, w: x * (x.pow(2.0).mean([-1], True) + 1e-5).pow(-0.5) * w,
    "reciprocal": lambda x, w: x * (1 / torch.sqrt(x.pow(2).mean(-1, keepdim=True) + 1e-5)) * w,
    "functional": lambda x, w: F.rms_norm(x, w.shape, w, 1e-5),
    "all in float32": lambda x, w: F.rms_norm(x.float(), w.shape, w.float(), 1e-5).type_as(x),
    "in place": norm_in_place,
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("spelling", NORMS)
def test_every_spelling_is_one_launch(package, profiled, spelling, dtype):
    x, w = inputs((2, 3, 64), (64,), dtype=dtype)
    compiled = torch.compile(NORMS[spelling], backend=package.backend, options={"only": FUSED})
    assert_same(compiled, NORMS[spelling], [x, w])
    assert replaced(package) == ["rms_norm"]
    x, w = (each.detach().npu().requires_grad_() for each in (x, w))
    with profiled() as profile:
        compiled(x, w)
    assert (len(profile.launches), profile.fallbacks) == (1, [])


def new_gelu(x):
    return 0.5 * x * (1.0 + torch.tanh(math.sqrt(2.0 / math.pi) * (x + 0.044715 * torch.pow(x, 3.0))))


def plain_layer_norm(x, w):
    centred = x - x.mean(-1, keepdim=True)
    return w * (centred / torch.sqrt(x.var(-1, unbiased=False, keepdim=True) + 1e-3))


def residual(x, w):
    h = x.sin() + x
    return llama_norm(h, w).cos() + h


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x, w: w * (x * x.sigmoid()), ["silu_mul"]),
        (lambda x, w: F.silu(x[..., :32]) * x[..., -32:], ["swiglu"]),
        (lambda x, w: (lambda a, b: b * F.silu(a))(*x.split(32, 2)), ["swiglu"]),
        (lambda x, w: F.silu(x[..., 32:]) * x[..., :32], ["silu_mul"]),
        (lambda x, w: new_gelu(w + x), ["bias_gelu"]),
        (plain_layer_norm, ["layer_norm"]),
        (lambda x, w: F.layer_norm(x, (3, 64)), ["layer_norm"]),
        (lambda x, w: x.softmax(1), ["softmax"]),
        (residual, ["add_rms_norm"]),
        (lambda x, w: (llama_norm(x, w), llama_norm(x, w)), ["rms_norm", "rms_norm"]),
        (lambda x, w: torch.utils.checkpoint.checkpoint(llama_norm, x, w, use_reentrant=False), ["rms_norm"]),
    ],
)
def test_other_formulas(package, function, expected):
    assert check(package, function, inputs((2, 3, 64), (64,))) == expected


class Reversed(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.sigmoid()

    @staticmethod
    def backward(ctx, grad):
        return -grad


def without_gradient(x, w):
    with torch.no_grad():
        gate = x.sigmoid()
    return x * gate * w


def written_between(x, w):
    h = x + 1
    gate = F.silu(h)
    other = h * 1
    other[0] = 5
    return gate * other


def keeps_a_step(x, w):
    gate = F.silu(x)
    return gate * w, gate


def norm_with(x, w, square=lambda x: x * x, dim=-1, last=lambda h: h):
    return last(x * torch.rsqrt(square(x).mean(dim, keepdim=True) + 1e-5)) * w


@pytest.mark.parametrize(
    ("function", "only"),
    [
        (lambda x, w: norm_with(x, w, dim=1), "rms_norm"),
        (lambda x, w: norm_with(x, w, square=lambda x: x * x.abs().flip(0).mul(x.sign())), "rms_norm"),
        (lambda x, w: norm_with(x, w, square=lambda x: x * x.detach()), "rms_norm"),
        (lambda x, w: norm_with(x, w, square=lambda x: (x * x).half().float()), "rms_norm"),
        (lambda x, w: norm_with(x + w, w, last=lambda h: h.bfloat16()), "add_rms_norm"),
        (lambda x, w: norm_with(x, w, square=lambda x: (x.double() ** 2).float()), "rms_norm"),
        (lambda x, w: F.silu(x[..., :32]) * x[..., 31:63], "swiglu"),
        (
            lambda x, w: (lambda h: 0.5 * h * (1 + torch.tanh(0.7978 * (h + 0.044715 * h**3))))(x + w),
            "bias_gelu",
        ),
        (lambda x, w: x * Reversed.apply(x) * w, "silu_mul"),
        (lambda x, w: F.silu(x.cpu()) * w.cpu(), "silu_mul"),
        (without_gradient, "silu_mul"),
        (written_between, "silu_mul"),
        (keeps_a_step, "silu_mul"),
    ],
)
def test_what_only_looks_alike_stays(package, function, only):
    assert check(package, function, inputs((2, 64, 64), (64,)), [only]) == []


def test_an_input_that_is_written_later_still_trains(package):
    def function(x, w):
        h = x * 2
        y = (h + w).softmax(-1), h.softmax(-1)
        h.add_(1)
        return y, h

    assert check(package, function, inputs((4, 64), (64,))) == ["softmax"]


@pytest.mark.parametrize(
    "after",
    [lambda h: h, lambda h: h.transpose(0, 1).view(-1) * 2, lambda h: h.as_strided((5, 64), (64, 1)) + 0],
)
def test_strides_stay_where_they_matter(package, after):
    def function(x, w):
        return after(llama_norm(x.transpose(0, 1), w))

    assert check(package, function, inputs((2, 3, 64), (64,))) == ["rms_norm"]


def test_strides_that_do_not_matter_cost_no_copy(package, profiled):
    compiled = torch.compile(
        lambda x, w: llama_norm(x.transpose(0, 1), w).sum(), backend=package.backend, options={"only": FUSED}
    )
    x, w = (each.npu() for each in inputs((2, 3, 64), (64,), requires_grad=False))
    with profiled() as profile:
        compiled(x, w)
    assert profile.fallbacks == ["aten::sum"]


def test_what_had_no_gradient_gets_none(package):
    def function(x, w):
        h = x.detach().sin() + x.detach()
        return llama_norm(h, w), h, F.silu(w.detach()) * w

    tensors = inputs((4, 64), (64,))
    assert check(package, function, tensors) == ["add_rms_norm", "silu_mul"]
    results = torch.compile(function, backend=package.backend)(*(each.npu() for each in tensors))
    assert [each.requires_grad for each in results] == [True, False, True]


def test_the_gradient_at_a_result_that_feeds_another(package):
    def returned(x, w):
        h = x.sin() + x
        return llama_norm(h, w), h

    def hooked(x, w):
        normed, h = returned(x, w)
        h.register_hook(lambda grad: grad / 2)
        return normed + h

    x, w = inputs((4, 64), (64,))
    compiled = torch.compile(returned, backend=package.backend, options={"only": FUSED})
    normed, h = compiled(x.npu(), w.npu())
    found, expected = (torch.autograd.grad(y[0, 0], h)[0].cpu() for y, h in ((normed, h), returned(x, w)))
    torch.testing.assert_close(found, expected)
    assert check(package, hooked, [x, w]) == ["rms_norm"]
    with torch.no_grad():
        compiled(x.npu(), w.npu())
    assert "add_rms_norm" in replaced(package)


def test_a_result_that_is_not_used_gives_no_gradient(package):
    x, y, w = (each.detach().npu().requires_grad_() for each in inputs((4, 64), (4, 64), (64,)))
    package.add_rms_norm(x, y, w)[1].sum().backward()
    assert w.grad is None and x.grad.cpu().eq(1).all() and y.grad.cpu().eq(1).all()


def test_an_operator_reads_the_very_tensors_that_the_model_does(package):
    def function(x, w):
        first, second = x.sin(), x.sin()
        return first, second, F.silu(second) * w.clone()

    x, w = (each.npu() for each in inputs((4, 64), (64,)))
    first, second, result = torch.compile(function, backend=package.backend, options={"only": FUSED})(x, w)
    w.detach().zero_()
    unused, used = torch.autograd.grad(result.sum(), (first, second), allow_unused=True)
    assert unused is None and used.cpu().any() and replaced(package) == ["silu_mul"]


def test_detach_also_stops_a_tangent(package):
    x, w = (each.npu() for each in inputs((4, 64), (64,), requires_grad=False))
    compiled = torch.compile(
        lambda x, w: F.silu(x.detach()) * w, backend=package.backend, options={"only": FUSED}
    )
    with forward_ad.dual_level():
        assert forward_ad.unpack_dual(compiled(forward_ad.make_dual(x, x), w)).tangent is None
    assert replaced(package) == ["silu_mul"]


def test_under_inference_mode(package):
    x, w = inputs((4, 64), (64,), requires_grad=False)
    with torch.inference_mode():
        assert check(package, residual, [x, w]) == ["add_rms_norm"]


@pytest.mark.parametrize("is_inside", [False, True])
def test_under_autocast(package, is_inside):
    block, (x,) = Block().npu(), inputs((2, 5, 96))

    def inside(x):
        with torch.autocast("npu", torch.bfloat16):
            return block(x)

    compiled = torch.compile(inside if is_inside else block, backend=package.backend, options={"only": FUSED})
    with torch.autocast("npu", torch.bfloat16, enabled=not is_inside):
        found = compiled(x.npu())
    torch.testing.assert_close(found, inside(x.npu()), rtol=2e-2, atol=2e-2)
    assert replaced(package) == OF_THE_BLOCK


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight, self.first_eps, self.eps = nn.Parameter(torch.rand(96)), 1e-5, 0.01
        self.gate, self.up, self.down = nn.Linear(96, 80), nn.Linear(96, 80), nn.Linear(80, 96)

    def norm(self, x, eps):
        return self.weight * (x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + eps))

    def forward(self, x):
        h = self.norm(x, self.first_eps)
        return self.norm(x + self.down(F.silu(self.gate(h)) * self.up(h)), self.eps)


OF_THE_BLOCK = ["add_rms_norm", "rms_norm", "silu_mul"]


def test_dynamic_shapes_and_floats_compile_once(package):
    counter = CompileCounterWithBackend(
        lambda module, inputs: package.backend(module, inputs, {"only": FUSED})
    )
    block = Block()
    on_npu = copy.deepcopy(block).npu()
    compiled = torch.compile(on_npu, backend=counter, dynamic=True)
    for shape, eps in [((2, 5, 96), 0.01), ((3, 17, 96), 0.5), ((7, 2, 96), 2.0)]:
        block.eps = on_npu.eps = eps
        assert_same(compiled, block, inputs(shape))
    assert (counter.frame_count, replaced(package)) == (1, OF_THE_BLOCK)


def test_a_float_that_equals_a_constant_is_guarded(package):
    def function(x, w, half):
        h = x + w
        return half * h * (1 + torch.erf(h / math.sqrt(2)))

    compiled = torch.compile(function, backend=package.backend, dynamic=True, options={"only": FUSED})
    for half in (0.5, 0.25):
        assert_same(
            lambda *t, h=half: compiled(*t, h), lambda *t, h=half: function(*t, h), inputs((3, 64), (64,))
        )
    assert replaced(package) == ["bias_gelu"]


@pytest.mark.parametrize("capture", ["symbolic_trace", "export", "core ATen", "AOTAutograd"])
def test_the_pass_takes_any_graph(package, capture):
    block, (x,) = Block(), inputs((2, 5, 96))
    module, done = copy.deepcopy(block).npu(), []

    def compiler(graph, example_inputs):
        done.extend(package.fuse_graph(graph, only=FUSED))
        return make_boxed_func(graph.forward)

    if capture == "AOTAutograd":
        module = torch.compile(module, backend=aot_autograd(inference_compiler=compiler, fw_compiler=None))
        block.requires_grad_(False), module.requires_grad_(False), x.requires_grad_(False)
    else:
        if capture == "symbolic_trace":
            module = torch.fx.symbolic_trace(module)
        else:
            program = torch.export.export(module, (x.npu(),))
            module = (program.run_decompositions() if capture == "core ATen" else program).module()
        done = package.fuse_graph(module, [x.npu()], only=FUSED)
    assert_same(module, block, [x])
    assert sorted(each.operator for each in done) == OF_THE_BLOCK


def test_the_whole_catalog_and_its_report(package):
    def function(x, w):
        return torch.add(llama_norm(x, w).exp() * 3, w, alpha=2).amax(1)

    assert check(package, function, inputs((2, 3, 64), (64,)), None) == [
        "add",
        "amax",
        "exp",
        "mul",
        "rms_norm",
    ]
    line = llama_norm.__code__.co_firstlineno + 3
    assert (
        f"1 x rms_norm for to, pow, mean, add, rsqrt, mul, to, mul at {__file__}:{line}"
        in package.backend.report()
    )
    with pytest.raises(ValueError, match="no operator 'rms_nrom'"):
        package.fuse_graph(torch.fx.symbolic_trace(function), inputs((2, 3, 64), (64,)), only=["rms_nrom"])
