"""Formulas that people paste from their models: each is right, and takes the launches that it should."""

import pytest
import torch
from support.specs import FLOATS, spec

ROWS = {"x": ["...", "H"]}
INDICES = {"arg_dtypes": {"idx": ["int64", "int32"]}}
ROPE = {"shapes": {"x": ["B", "N", "S", "2*D"], "cos": ["S", "2*D"], "sin": ["S", "2*D"]}}

# name: (arguments and results, formula, other keys)
FORMULAS = {
    "pasted_rms_norm": (
        "(Tensor x, Tensor weight, float eps=1e-6) -> Tensor",
        "h = x.to(torch.float32)\nh = h * torch.rsqrt(h.pow(2).mean(-1, keepdim=True) + eps)\n"
        "return weight * h.to(x.dtype)",
        {},
    ),
    "pasted_softmax": (
        "(Tensor x) -> Tensor",
        "e = torch.exp(x - x.max(-1, keepdim=True).values)\nreturn e / e.sum(-1).unsqueeze(-1)",
        {},
    ),
    "rotate_half": (
        "(Tensor x, Tensor cos, Tensor sin) -> Tensor",
        "a, b = x[..., : x.shape[-1] // 2], x[..., x.shape[-1] // 2 :]\n"
        "return x * cos + torch.cat((-b, a), dim=-1) * sin",
        ROPE,
    ),
    "rotate_pairs": (
        "(Tensor x, Tensor cos, Tensor sin) -> Tensor",
        "return x * cos + stack((-x[..., 1::2], x[..., ::2]), -1).flatten(-2) * sin",
        ROPE,
    ),
    "group_quant": (
        "(Tensor x) -> (Tensor, Tensor)",
        "g = x.float().view(*x.shape[:-1], G, 8)\n"
        "scale = g.abs().amax(-1, keepdim=True).clamp_min(1e-4) / 127\n"
        "return (g / scale).round().to(torch.int8).view_as(x), scale.squeeze(-1)",
        {"shapes": {"x": ["...", "8*G"]}},
    ),
    "head_norm": (
        "(Tensor x, Tensor weight) -> Tensor",
        "g = x.unflatten(-1, (N, 4))\nreturn (g * rsqrt(mean(g * g, -1, True) + 0.1)).flatten(-2) * weight",
        {"shapes": {"x": ["...", "4*N"], "weight": ["4*N"]}},
    ),
    "cosine": (
        "(Tensor x, Tensor y) -> Tensor",
        "sum(x * y, -1) / (x.norm(dim=-1) * y.norm(dim=-1)).clamp_min(1e-3)",
        {},
    ),
    "cross_entropy": (
        "(Tensor x, Tensor idx) -> Tensor",
        "logsumexp(x, -1) - sum(where(arange(V, device=x.device) == idx[..., None], x, 0), -1)",
        {"shapes": {"x": ["T", "V"], "idx": ["T"]}, **INDICES},
    ),
    "causal_softmax": (
        "(Tensor x, float scale=0.5) -> Tensor",
        "softmax(where(index(-1) <= index(-2), x * scale, -math.inf), -1)",
        {"shapes": {"x": ["...", "Q", "K"]}},
    ),
    "embed_and_norm": (
        "(Tensor table, Tensor idx, Tensor weight) -> Tensor",
        "F.rms_norm(table[idx] * 2, (H,), weight, 0.1)",
        {"shapes": {"table": ["V", "H"], "idx": ["..."], "weight": ["H"]}, **INDICES},
    ),
    "norm_then_gate": (
        "(Tensor x) -> Tensor",
        "a, b = (x * rsqrt(mean(x * x, -1, True) + 0.1)).chunk(2, -1)\nreturn silu(a) * b",
        {"shapes": {"x": ["...", "2*H"]}},
    ),
    "folded_beside_itself": (
        "(Tensor x) -> Tensor",
        "folded = softmax(x, -1).unflatten(-1, (2, H))\nreturn cat((folded, -folded), -1)",
        {"shapes": {"x": ["T", "2*H"]}},
    ),
    "both_ways": (
        "(Tensor x) -> (Tensor, Tensor)",
        "centred = x - x.mean(0)\nreturn centred / (1 + centred.abs().sum(-1, keepdim=True)), x.sum()",
        {"shapes": {"x": ["M", "N"]}},
    ),
    "joined_softmax": (
        "(Tensor x, Tensor y) -> Tensor",
        "softmax(cat((x, y * 2), -1), -1)[..., 1:]",
        {"shapes": {"x": ["T", "A"], "y": ["T", "B"]}},
    ),
    "unpacking": (
        "(Tensor x) -> (Tensor, Tensor)",
        "rows, cols = x.t().t().shape\n*lead, last = x.shape\na, b = x.split(cols // 2, -1)\n"
        "even, odd = x.reshape(*lead, last // 2, 2).unbind(-1)\n"
        "return a * b + len(x), concatenate((odd, even), axis=0).broadcast_to(2, 2 * rows, -1)",
        {"shapes": {"x": ["T", "2*H"]}},
    ),
    "scaled_sums": (
        "(Tensor x, Tensor y) -> Tensor",
        "x.sum(axis=-1, keepdims=True) * y",
        # Where the largest floats cancel, a sum has no right digit, and a huge factor makes it 0 or infinite.
        {"test": {"ranges": {"y": [-100, 100]}}},
    ),
    "count_above": ("(Tensor x) -> Tensor", "(x > 0).float().mean()", {}),
    "differences": ("(Tensor x) -> Tensor", "x[..., 1:] - x[..., :-1]", {"shapes": ROWS}),
    "every_third": (
        "(Tensor x, int start=1) -> Tensor",
        "x.transpose(0, -1)[start::3] * 2",
        {"shapes": ROWS},
    ),
    "scale_by_token": (
        "(Tensor x, Tensor scales, Tensor idx) -> Tensor",
        "x * scales[idx].unsqueeze(-1)",
        {"shapes": {"x": ["T", "H"], "scales": ["V"], "idx": ["T"]}, **INDICES},
    ),
    "normalise_in_place": (
        "(Tensor(a!) x) -> ()",
        "x.copy_(x / (1 + amax(abs(x), -1, keepdim=True)))",
        {"shapes": ROWS},
    ),
    "swap_halves_in_place": (
        "(Tensor(a!) x) -> ()",
        "a, b = x.chunk(2, -1)\nx.copy_(cat((b, a), -1))",
        {"shapes": {"x": ["...", "2*H"]}},
    ),
    "shifted_lookup": (
        "(Tensor table, Tensor other, Tensor idx) -> Tensor",
        "table[idx // 2] + other[0]",
        {"shapes": {"table": ["V", "H"], "other": ["V", "H"], "idx": ["..."]}, **INDICES},
    ),
    "two_tables": (
        "(Tensor table, Tensor other, Tensor idx) -> Tensor",
        "table[idx] + other[idx]",
        {"shapes": {"table": ["V", "H"], "other": ["V", "H"], "idx": ["..."]}, **INDICES},
    ),
    "running_max": (
        "(Tensor x, Tensor(a!) largest) -> Tensor",
        "y = x * largest\nlargest.copy_(amax(x, -1, keepdim=True))\nreturn y",
        {"shapes": {"x": ["T", "H"], "largest": ["T", "1"]}, "tiling": {"policy": "reduce"}},
    ),
    "own_gradient": (
        "(Tensor x) -> Tensor",
        "softmax(x, -1)",
        {"backward": {"x": "result * (grad - sum(grad * result, -1, keepdim=True))"}},
    ),
    "ramp": (
        "(SymInt n, float slope, *, ScalarType? dtype=None, Device? device=None) -> Tensor",
        "slope * index(0)",
        {"shape": ["n"], "checks": ["n >= 0"]},
    ),
    "sinusoids": (
        "(SymInt n, SymInt half, *, Device? device=None) -> Tensor",
        "angle = arange(n).unsqueeze(-1) * 0.5 ** arange(half)\n"
        "return stack((sin(angle), cos(angle)), -1).flatten(1)",
        {"test": {"ranges": {"n": [0, 40], "half": [0, 20]}}},
    ),
}


@pytest.fixture(scope="module")
def package(build_package):
    texts = [
        spec(name + schema, compute, FLOATS[::2], **keys)
        for name, (schema, compute, keys) in FORMULAS.items()
    ]
    return build_package("pasted_ops", texts)


@pytest.mark.parametrize("name", FORMULAS)
def test_matches_pytorch(package, name):
    outcome = package.run_cases(name)
    assert outcome.failures == []
    assert outcome.passed > outcome.raised + outcome.unanswered


def rand(*shape):
    return torch.randn(shape).npu()


def tokens(count, below):
    return torch.randint(below, (count,)).npu()


ONE_LAUNCH = {
    "pasted_rms_norm": lambda: (rand(2048, 1024), rand(1024)),
    "pasted_softmax": lambda: (rand(4096, 100),),
    "rotate_half": lambda: (rand(8, 32, 256, 128), rand(256, 128), rand(256, 128)),
    "rotate_pairs": lambda: (rand(8, 32, 256, 128), rand(256, 128), rand(256, 128)),
    "group_quant": lambda: (rand(512, 512),),
    "head_norm": lambda: (rand(8192, 256), rand(256)),
    "cosine": lambda: (rand(1000, 300), rand(1000, 300)),
    "cross_entropy": lambda: (rand(100, 5000), tokens(100, 5000)),
    "causal_softmax": lambda: (rand(8, 200, 200),),
    "scale_by_token": lambda: (rand(512, 512), rand(9), tokens(512, 9)),
    "scaled_sums": lambda: (rand(500, 300), rand(500, 1)),
    "normalise_in_place": lambda: (rand(300, 700),),
}


@pytest.mark.parametrize("name", ONE_LAUNCH)
def test_views_and_reductions_fuse(package, profiled, name):
    arguments = ONE_LAUNCH[name]()
    with profiled() as profile:
        getattr(package.ops, name)(*arguments)
    assert (len(profile.launches), profile.fallbacks) == (1, [])
    read, written = profile.launches[0].gm_read_bytes, profile.launches[0].gm_write_bytes
    assert read + written < 1.05 * (sum(tensor.nbytes for tensor in arguments) + written)


def test_a_reduced_dimension_that_broadcasts_is_reduced_as_it_is(package):
    x, weight = torch.tensor([[3.0], [-4.0]]), torch.tensor([1.0, 2.0, 3.0])
    result = package.ops.pasted_rms_norm(x.npu(), weight.npu(), 0.0)
    assert result.tolist() == [[1, 2, 3], [-1, -2, -3]]


def test_a_generator_takes_its_dtype_and_device(package):
    assert package.ops.ramp(3, 0.5).tolist() == [0, 0.5, 1]
    assert package.ops.ramp(3, 0.5).device.type == "npu"
    assert package.ops.ramp(3, 0.5, dtype=torch.bfloat16, device="meta").dtype is torch.bfloat16
    with pytest.raises(RuntimeError, match="ramp: argument 'device' is cpu, but must be npu"):
        package.ops.ramp(3, 0.5, device="cpu")
    with pytest.raises(RuntimeError, match="ramp: argument 'dtype' has dtype int32; supported: float32"):
        package.ops.ramp(3, 0.5, dtype=torch.int32)
    with pytest.raises(RuntimeError, match="ramp: expected n >= 0"):
        package.ops.ramp(-1, 0.5)


def test_two_tables_that_start_at_one_address_are_two_tables(package):
    rows = torch.arange(8.0).view(8, 1).npu()
    indices = torch.tensor([1, 2]).npu()
    assert package.ops.two_tables(rows[:4], rows[::2], indices).tolist() == [[3], [6]]
