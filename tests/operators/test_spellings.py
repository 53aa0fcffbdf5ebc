"""However a formula is spelt, it takes the launches of its plainest spelling, and gives the same result."""

import pytest
import torch
import torch.nn.functional as F
from support.specs import spec

ROTATED = "t * cos + torch.cat((-b, a), -1) * sin"
TABLES = "cos, sin = w.cos(), w.sin()\n"
# The shapes of x and w, and a formula that is one launch.
ONE_LAUNCH = {
    "put_back": ((70, 50), (50,), "x * w / x.abs().amax(-1)[:, None] - x.sum(1).view(-1, 1)"),
    "put_back_two": ((3, 5, 6, 8), (8,), "(x - x.mean((2, 3))[:, :, None, None]) * w"),
    "broadcast_back": ((20, 64), (64,), "(x - x.mean(0)) / x.std(0) * w"),
    "norm_then_max": ((70, 50), (50,), "F.rms_norm(x, w.shape, w, 1e-6).amax(-1)"),
    "halves_rotated": (
        (2, 5, 3, 32),
        (5, 32),
        TABLES + "t = F.layer_norm(x, [x.size(-1)]).transpose(1, 2)\n"
        f"a, b = t[..., : t.shape[-1] // 2], t[..., t.shape[-1] // 2 :]\nreturn {ROTATED}",
    ),
    "pairs_rotated": (
        (7, 3, 64),
        (64,),
        TABLES + "t = (x - x.amax(-1, keepdim=True)) * torch.rsqrt(x.var(-1, keepdim=True))\n"
        "return t * cos + torch.stack((-t[..., 1::2], t[..., ::2]), -1).flatten(-2) * sin",
    ),
    "rows_of_softmax": ((9, 40), (40,), "x.softmax(-1)[2:] * w"),
    "groups": (
        (3, 12, 40),
        (12,),
        "h = x.view(x.size(0), 4, -1)\nreturn (h - h.mean(-1, keepdim=True)).view_as(x) * w[:, None]",
    ),
    "heads_merged": ((2, 3, 5, 64), (192,), "x.transpose(1, 2).flatten(2) * w"),
}
# For these the guesses are wrong, and the host must notice.
OTHER_SHAPES = [
    ("put_back", (4, 4, 4), (4,)),
    ("norm_then_max", (6, 5, 8), (5, 8)),
    ("halves_rotated", (2, 5, 3, 7), (5, 7)),
    ("halves_rotated", (4, 6, 6), (6,)),
    ("halves_rotated", (2, 5, 3, 1), (5, 1)),
    ("rows_of_softmax", (9,), (1,)),
    ("groups", (3, 6, 10), (6,)),
    ("heads_merged", (2, 3, 0, 4), (12,)),
]
THREE_RESULTS = """
k, v = kv.chunk(2, -1)
def turned(t):
    a, b = F.rms_norm(t.unflatten(1, (-1, w.size(0))), w.shape, w, 1e-6).chunk(2, -1)
    return torch.cat((a - b, a + b), -1).flatten(1)
return turned(q), turned(k), v.contiguous()
"""
CONVOLVED = "return sum(p[i : i + x.size(0)] * w[i] for i in range(4))"
WINDOWS = {
    "padded": "p = F.pad(x, (0, 0, 2, 1), value=0.5).exp()\n" + CONVOLVED,
    "continued": "p = torch.cat((w[1:], x), -2)\n"
    + CONVOLVED.replace("p[i", "p[..., i").replace(")] *", "), :] *"),
}
IN_PLACE = "total = b.sum(-1)\na.copy_(a.softmax(-1))\nreturn total"


def in_python(formula, **names):
    lines = formula.strip().split("\n") if "return" in formula else [f"return {formula}"]
    scope = {"torch": torch, "F": F, **names}
    exec("def run():\n" + "".join(f"    {line}\n" for line in lines), scope)
    return scope["run"]()


@pytest.fixture(scope="module")
def spelt(build_package):
    def of(signature, formula, **keys):
        return spec(signature, formula, ["float32"], **{"backward": "none", **keys})

    texts = [of(f"{name}(Tensor x, Tensor w) -> Tensor", case[2]) for name, case in ONE_LAUNCH.items()]
    matrices = {"x": ["T", "D"], "w": [4, "D"]}
    texts += [
        of(f"{name}(Tensor x, Tensor w) -> Tensor", text, shapes=matrices) for name, text in WINDOWS.items()
    ]
    shapes = {"q": ["T", "4*D"], "kv": ["T", "2*D"], "w": ["D"]}
    texts.append(
        of("three(Tensor q, Tensor kv, Tensor w) -> (Tensor, Tensor, Tensor)", THREE_RESULTS, shapes=shapes)
    )
    texts.append(of("in_place(Tensor(a!) a, Tensor b) -> Tensor", IN_PLACE))
    return build_package("spelt_ops", texts).ops


@pytest.mark.parametrize("name", ONE_LAUNCH)
def test_is_one_launch(spelt, profiled, name):
    *shapes, formula = ONE_LAUNCH[name]
    x, w = map(torch.randn, shapes)
    on_device = x.npu(), w.npu()
    with profiled() as profile:
        result = getattr(spelt, name)(*on_device)
    torch.testing.assert_close(result.cpu(), in_python(formula, x=x, w=w), rtol=1e-5, atol=1e-5)
    assert (len(profile.launches), profile.fallbacks) == (1, [])


@pytest.mark.parametrize(("name", "x_shape", "w_shape"), OTHER_SHAPES)
def test_a_wrong_guess_changes_no_result(spelt, name, x_shape, w_shape):
    x, w = torch.randn(x_shape), torch.randn(w_shape)
    try:
        expected = in_python(ONE_LAUNCH[name][2], x=x, w=w)
    except RuntimeError:
        with pytest.raises(RuntimeError, match="broadcast"):
            getattr(spelt, name)(x.npu(), w.npu())
    else:
        result = getattr(spelt, name)(x.npu(), w.npu())
        torch.testing.assert_close(result.cpu(), expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("tokens", [1, 3000])
def test_results_of_different_shapes_share_a_launch(spelt, profiled, tokens):
    given = {"q": torch.randn(tokens, 4 * 64), "kv": torch.randn(tokens, 2 * 64), "w": torch.randn(64)}
    on_device = [each.npu() for each in given.values()]
    with profiled() as profile:
        results = spelt.three(*on_device)
    torch.testing.assert_close([each.cpu() for each in results], list(in_python(THREE_RESULTS, **given)))
    (launch,) = profile.launches
    assert 3 <= launch.blocks <= 48


@pytest.mark.parametrize(("is_one_tensor", "launches"), [(False, 1), (True, 2)])
def test_a_stage_is_not_run_beside_one_that_writes_its_input(spelt, profiled, is_one_tensor, launches):
    a = torch.randn(300, 96)
    b = a if is_one_tensor else torch.randn(7, 40)
    written = a.npu()
    read = written if is_one_tensor else b.npu()
    with profiled() as profile:
        total = spelt.in_place(written, read)
    torch.testing.assert_close((total.cpu(), written.cpu()), (b.sum(-1), a.softmax(-1)))
    assert len(profile.launches) == launches


@pytest.mark.parametrize("name", WINDOWS)
@pytest.mark.parametrize("shape", [(1000, 520), (4, 2**16), (3, 2**17), (2, 5)])
def test_windows_of_a_join_store_only_its_edges(spelt, profiled, name, shape):
    x, w = torch.randn(shape), torch.randn(4, shape[1])
    on_device = x.npu(), w.npu()
    with profiled() as profile:
        result = getattr(spelt, name)(*on_device)
    torch.testing.assert_close(result.cpu(), in_python(WINDOWS[name], x=x, w=w), rtol=1e-5, atol=1e-5)
    assert shape[0] < 1000 or sum(launch.gm_write_bytes for launch in profile.launches) < 1.05 * x.nbytes


def test_overlapping_views_add_up_their_shares_before_an_infinite_derivative(build_package):
    formula = "h = x.exp()\nreturn h[1:] + h[:-1]"
    ops = build_package("overlapping_ops", [spec("f(Tensor x) -> Tensor", formula, ["float32"])]).ops
    x, grad = torch.tensor([1.0, 1e4, 2.0, 1e4, 0.0]), torch.tensor([2.0, -1.0, 1.0, -3.0])
    on_device = x.npu().requires_grad_()
    ops.f(on_device).backward(grad.npu())
    in_python(formula, x=x.requires_grad_()).backward(grad)
    assert x.grad.isinf().sum() == 2
    torch.testing.assert_close(on_device.grad.cpu(), x.grad)
