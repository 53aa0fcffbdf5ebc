"""Well-known formulas, as their authors write them, pass with no `test` key. --exhaustive builds them all."""

import pytest
from support.specs import spec

X, XY = "(Tensor x) -> Tensor", "(Tensor x, Tensor y) -> Tensor"
WEIGHTED = {"shapes": {"x": ["...", "H"], "weight": ["H"]}}
GATED = {
    "shapes": {"x": ["...", "H"], "z": ["...", "H"], "weight": ["H"]},
    "dtypes": ["bfloat16", "float32", "float16"],
}
# For each: its arguments and results, its formula, and any other keys.
FORMULAS = {
    # Activations
    "logistic": (X, "1 / (1 + torch.exp(-x))"),
    "swish": ("(Tensor x, float beta=1.0) -> Tensor", "x * torch.sigmoid(beta * x)"),
    "gelu_by_erf": (X, "0.5 * x * (1.0 + torch.erf(x / math.sqrt(2.0)))"),
    "gelu_by_tanh": (
        X,
        "0.5 * x * (1 + torch.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * torch.pow(x, 3))))",
    ),
    "quick_gelu": (X, "x * torch.sigmoid(1.702 * x)"),
    "mish": (X, "x * torch.tanh(F.softplus(x))"),
    "softplus": (X, "torch.log(1 + torch.exp(x))"),
    "elu": ("(Tensor x, float alpha=1.0) -> Tensor", "torch.where(x > 0, x, alpha * (torch.exp(x) - 1))"),
    "tanh_by_exp": (X, "(torch.exp(x) - torch.exp(-x)) / (torch.exp(x) + torch.exp(-x))"),
    "snake": ("(Tensor x, Tensor alpha) -> Tensor", "x + torch.sin(alpha * x) ** 2 / alpha"),
    "soft_cap": ("(Tensor x, float cap=30.0) -> Tensor", "cap * torch.tanh(x / cap)"),
    "squared_relu": (X, "F.relu(x) ** 2"),
    # Pointwise mathematics
    "log_odds": (X, "torch.log(x / (1 - x))"),
    "normal_density": (
        "(Tensor x, Tensor mu, Tensor sigma) -> Tensor",
        "torch.exp(-((x - mu) ** 2) / (2 * sigma**2)) / (sigma * math.sqrt(2 * math.pi))",
    ),
    "smoothstep": (X, "t = x.clamp(0, 1)\nreturn t * t * (3 - 2 * t)"),
    "quadratic_root": (
        "(Tensor a, Tensor b, Tensor c) -> Tensor",
        "(-b + torch.sqrt(b * b - 4 * a * c)) / (2 * a)",
    ),
    "log_beta": (XY, "torch.lgamma(x) + torch.lgamma(y) - torch.lgamma(x + y)"),
    "fake_quantise": (
        "(Tensor x, float scale=0.1) -> Tensor",
        "torch.clamp(torch.round(x / scale), -128, 127) * scale",
    ),
    # Losses
    "binary_cross_entropy": (XY, "-(y * torch.log(x) + (1 - y) * torch.log(1 - x))"),
    "huber": (XY, "d = (x - y).abs()\nreturn torch.where(d < 1, 0.5 * d**2, d - 0.5)"),
    "focal": (
        XY,
        "p = torch.sigmoid(x)\npt = p * y + (1 - p) * (1 - y)\nreturn -((1 - pt) ** 2) * torch.log(pt)",
    ),
    "gaussian_kl": (
        "(Tensor mu, Tensor logvar) -> Tensor",
        "-0.5 * torch.sum(1 + logvar - mu.pow(2) - logvar.exp(), dim=-1)",
    ),
    "kl_divergence": (XY, "(x * (x / y).log()).sum(-1)"),
    "soft_cross_entropy": (XY, "-(y * F.log_softmax(x, dim=-1)).sum(-1)"),
    "entropy": (X, "p = x.softmax(-1)\nreturn -(p * p.log()).sum(-1)"),
    "dice": (XY, "1 - (2 * (x * y).sum(-1) + 1) / (x.sum(-1) + y.sum(-1) + 1)"),
    # Statistics and norms
    "standardise": (X, "(x - x.mean(-1, keepdim=True)) / x.std(-1, keepdim=True)"),
    "min_max_scale": (
        X,
        "low = x.amin(-1, keepdim=True)\nreturn (x - low) / (x.amax(-1, keepdim=True) - low)",
    ),
    "unit_vector": (X, "x / torch.norm(x, dim=1, keepdim=True)"),
    "cosine": (XY, "(x * y).sum(-1) / (x.norm(dim=-1) * y.norm(dim=-1))"),
    "distance": (XY, "((x - y) ** 2).sum(-1).sqrt()"),
    "one_pass_variance": (X, "(x**2).mean(-1) - x.mean(-1) ** 2"),
    "geometric_mean": (X, "x.prod(-1) ** (1 / x.size(-1))"),
    "plain_softmax": (X, "e = torch.exp(x)\nreturn e / e.sum(-1, keepdim=True)"),
    "log_sum_exp": (
        X,
        "m = x.max(-1, keepdim=True).values\nreturn m + (x - m).exp().sum(-1, keepdim=True).log()",
    ),
    "layer_norm": (
        "(Tensor x, Tensor weight, float eps=1e-5) -> Tensor",
        "u = x.mean(-1, keepdim=True)\ns = (x - u).pow(2).mean(-1, keepdim=True)\n"
        "return weight * (x - u) / torch.sqrt(s + eps)",
        WEIGHTED,
    ),
    "rms_norm": (
        "(Tensor x, Tensor weight, float eps=1e-6) -> Tensor",
        "h = x.float()\nh = h * torch.rsqrt(h.pow(2).mean(-1, keepdim=True) + eps)\n"
        "return weight * h.to(x.dtype)",
        WEIGHTED,
    ),
    "gated_norm": (
        "(Tensor x, Tensor z, Tensor weight, float eps=1e-6) -> Tensor",
        "x32 = x.float()\nnormed = x32 * (x32.square().mean(-1, True) + eps).rsqrt()\n"
        "return (normed * weight.float() * F.silu(z.float())).type_as(x)",
        GATED,
    ),
    # Layers and optimisers
    "rotate_half": (
        "(Tensor x, Tensor cos, Tensor sin) -> Tensor",
        "a, b = x.chunk(2, dim=-1)\nreturn x * cos + torch.cat((-b, a), dim=-1) * sin",
    ),
    "momentum_step": (
        "(Tensor(a!) p, Tensor g, Tensor(b!) v, float lr=0.01, float momentum=0.9) -> ()",
        "v.mul_(momentum).add_(g)\np.add_(v, alpha=-lr)",
    ),
    "rmsprop_step": (
        "(Tensor(a!) p, Tensor g, Tensor(b!) v, float lr=0.01, float alpha=0.99, float eps=1e-8) -> ()",
        "v.mul_(alpha).addcmul_(g, g, value=1 - alpha)\np.addcdiv_(g, v.sqrt() + eps, value=-lr)",
    ),
}
QUICK = ("gelu_by_tanh", "standardise", "gated_norm", "momentum_step")


@pytest.fixture(scope="module")
def built(build_package, exhaustive):
    texts = [
        spec(name + signature, formula, **dict(*keys))
        for name, (signature, formula, *keys) in FORMULAS.items()
        if exhaustive or name in QUICK
    ]
    return build_package("textbook_ops", texts)


@pytest.mark.parametrize("name", FORMULAS)
def test_it_passes(built, name):
    if name not in built.planned:
        pytest.skip("needs --exhaustive")
    outcome = built.run_cases(name)
    assert outcome.failures == []
    assert outcome.passed > 3 * (outcome.raised + outcome.unanswered)
