"""Padding, flipping, rolling, tiling, windows and diagonals, on random shapes and strides, with gradients."""

import math
import random

import pytest
import torch
import torch.nn.functional as F
from support.specs import spec

from opgen.verify.inputs import moved

NAMES = ["float16", "bfloat16", "float32", "int64", "int32", "uint8"]
MODES = ["constant", "reflect", "replicate", "circular"]
FORMULAS = {
    "padded": "F.pad(x, first, mode, value)",
    "flipped": "x.flip(first)",
    "rolled": "x.roll(first, second)",
    "tiled": "x.tile(first)",
    "windows": "x.unfold(first[0], first[1], first[2])",
    "diagonals": "x.diagonal(first[0], first[1], first[2])",
    "bordered": "F.pad(x, (first[0], 1, 2, first[0]), value=3)",
    "shuffled": "F.pixel_shuffle(x, first[0])",
}
MIXED = """
mirrored = F.pad(x * w, (2, 1), "reflect")
columns = F.pad(mirrored.flip(0), pad, value=1.5).unfold(-1, 3, 2)
return (columns * columns).sum(-1) + mirrored[:, 1:2] + x.diagonal().sum()
"""
SPECS = [
    spec(  # one operator, since its paths share their kernels
        "rearranged(Tensor x, str how, int[] first, int[] second, str mode, float value) -> Tensor",
        "".join(f"if how == '{name}': return {text}\n" for name, text in FORMULAS.items())
        + "return x.clone()",
        NAMES,
    ),
    spec("mixed(Tensor x, Tensor w, int[] pad) -> Tensor", MIXED, ["float32"]),
    spec("reversed_in_place(Tensor(a!) x) -> ()", "x[:, 1:] = x[:, 1:].flip(0, 1)", ["float32"]),
]
EXTENTS = [1, 2, 3, 4, 5, 8, 14, 16, 33, 56, 130, 257, 1000, 4099, 20_001]


@pytest.fixture(scope="module")
def rearranging(build_package):
    return build_package("rearranging_ops", SPECS).ops


@pytest.fixture
def draws(exhaustive):
    torch.manual_seed(0)
    return map(random.Random, range(200 if exhaustive else 30))


def tensor_of(draw, rank, most=60_000):
    """Of small whole numbers. Some are permuted, sliced, broadcast or empty."""
    shape = []
    for extent in draw.choices(EXTENTS, k=rank):
        shape.append(extent if math.prod(shape) * extent <= most else 2)
    draw.shuffle(shape)
    order = draw.sample(range(rank), rank) if draw.random() < 0.1 else list(range(rank))
    x = torch.empty_permuted(shape, order, dtype=getattr(torch, draw.choice(NAMES))).random_(0, 200)
    cuts = [slice(None)] * 30 + [slice(None, None, 2), slice(1, None), slice(-5, None)]
    x = x[tuple(draw.choices(cuts, k=rank))]
    return x[:1].expand(x.shape) if rank and draw.random() < 0.05 else x


def in_python(name, x, first, second=(), mode="", value=0):
    return eval(FORMULAS[name], {"F": F, **locals()})


def on_device(ops, name, x, first, second=(), mode="", value=0):
    return ops.rearranged(x, name, first, second, mode, value)


def check(ops, name, x, *values):
    """The gradients are sums of small whole numbers, which float32 holds exactly."""
    call = name, x.shape, x.stride(), x.dtype, values
    ours = moved(x, "npu").requires_grad_(x.dtype == torch.float32)
    theirs = x.detach().requires_grad_(ours.requires_grad)
    try:
        expected = in_python(name, theirs, *values)
    except (RuntimeError, IndexError):
        with pytest.raises(RuntimeError, match="rearranged"):
            on_device(ops, name, ours, *values)
        return
    found = on_device(ops, name, ours, *values)
    assert found.dtype == expected.dtype and torch.equal(found.cpu(), expected), call
    if ours.requires_grad and expected.numel():  # of no elements, PyTorch may leave the gradient unwritten
        grad = torch.empty(expected.shape).random_(-3, 4)
        found.backward(grad.npu())
        assert torch.equal(ours.grad.cpu(), *torch.autograd.grad(expected, theirs, grad)), call


def both(draw, rank, most=60_000):
    x = tensor_of(draw, rank, most)
    return [x, x.float()] if x.numel() < 5000 and x.dtype != torch.float32 else [x]


@pytest.mark.parametrize("mode", MODES)
def test_every_mode_pads_and_crops(rearranging, draws, mode):
    for draw in draws:
        count = draw.choice([1, 1, 2, 2, 3])
        for x in both(draw, count + draw.choice([1, 2] if mode != "constant" else [0, 1, 2, 4])):
            pad = [
                min(
                    draw.choice([0, 1, 1, 2, 3, 40, -1, -2]),
                    max(x.size(-1 - at // 2) - 1, 0) + (draw.random() < 0.1),
                )
                for at in range(2 * count)
            ]
            wraps_cropped = any(
                max(pad[at : at + 2]) > x.size(-1 - at // 2) + min(*pad[at : at + 2], 0)
                for at in range(0, len(pad), 2)
            )
            if not (
                mode == "circular" and min(pad) < 0 and wraps_cropped
            ):  # PyTorch reads what it has not written
                value = draw.choice([0, 7, 100.3]) if mode == "constant" else 0
                check(rearranging, "padded", x, pad, [], mode, value)


@pytest.mark.parametrize("value", [-0.0, 1e-7, 0.1, 65504, -math.inf, math.nan, 2.0**40 + 3, -1])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.int64], ids=str)
def test_the_fill_is_converted_as_in_pytorch(rearranging, dtype, value):
    x = torch.ones(3, 5, dtype=dtype)
    try:
        expected = F.pad(x, [1, 2, 1, 0], value=value)
    except RuntimeError:
        with pytest.raises(RuntimeError, match="overflow"):
            on_device(rearranging, "padded", x.npu(), [1, 2, 1, 0], [], "constant", value)
        return
    found = on_device(rearranging, "padded", x.npu(), [1, 2, 1, 0], [], "constant", value).cpu()
    assert repr(found.tolist()) == repr(expected.tolist())


def test_any_dimensions_flip_and_roll(rearranging, draws):
    for draw in draws:
        for x in both(draw, rank := draw.choice([0, 1, 2, 2, 3, 3, 4, 5, 9])):
            dims = draw.sample(range(-rank, 0), draw.randint(0, rank))
            check(rearranging, "flipped", x, dims)
            shifts = [draw.choice([1, -1, 3, -64, 10**6]) for _ in dims or [0]]
            check(rearranging, "rolled", x, shifts, dims)


def test_tiles_windows_and_diagonals_take_any_rank(rearranging, draws):
    for draw in draws:
        for x in both(draw, rank := draw.choice([0, 1, 2, 2, 3, 4]), most=3000):
            check(rearranging, "tiled", x, draw.choices([1, 1, 2, 2, 3, 0, -1], k=draw.randint(1, 4)))
            first, second = (draw.randint(-rank - (rank == 0), max(rank - 1, 0)) for _ in range(2))
            size, step = draw.choice([0, 1, 2, 3, 7, 30]), draw.choice([1, 1, 2, 3, 9])
            check(rearranging, "windows", x, [first, size, step])
            check(rearranging, "diagonals", x, [draw.choice([0, 0, 1, -2, 50]), first, second])


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16, torch.int64], ids=str)
@pytest.mark.parametrize("shape", [(3, 20_002), (700, 58), (3, 130, 130)], ids=str)
def test_rows_of_several_tiles_and_tiles_of_several_rows(rearranging, dtype, shape):
    x = torch.empty(shape, dtype=dtype).random_(0, 200)
    for dims in ([-1], [0], [0, -1]):
        check(rearranging, "flipped", x, dims)
    for mode in MODES:
        check(rearranging, "padded", x, [41, 57, 3, 2][: 2 * x.dim() - 2], [], mode, 0)


def test_they_fuse_with_other_work_and_with_each_other(rearranging):
    torch.manual_seed(0)
    theirs = [torch.randn(shape, requires_grad=True) for shape in ((9, 37), (37,))]
    ours = [t.detach().npu().requires_grad_() for t in theirs]
    scope = {"F": F, "x": theirs[0], "w": theirs[1], "pad": [3, -1]}
    exec(MIXED.replace("return", "expected ="), scope)
    found, grad = rearranging.mixed(*ours, [3, -1]), torch.randn(scope["expected"].shape)
    gradients = [g.cpu() for g in torch.autograd.grad(found, ours, grad.npu())]
    expected = [scope["expected"], *torch.autograd.grad(scope["expected"], theirs, grad)]
    torch.testing.assert_close([found.cpu(), *gradients], expected, rtol=1e-4, atol=1e-4)


def test_a_tensor_is_flipped_onto_itself(rearranging):
    x = torch.randn(300, 70)
    rearranging.reversed_in_place(written := x.npu())
    assert torch.equal(written.cpu(), torch.cat([x[:, :1], x[:, 1:].flip(0, 1)], 1))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *(("padded", ([1, 2, 3, 1], [], mode)) for mode in MODES),
        ("bordered", ([1],)),
        ("flipped", ([1, 3],)),
        ("rolled", ([3, -3], [2, 3])),
        ("tiled", ([2, 1, 3],)),
        ("shuffled", ([2],)),
    ],
)
def test_each_is_one_launch(rearranging, profiled, name, values):
    x = torch.randn(2, 8, 30, 30).half()
    given = x.npu()
    with profiled() as profile:
        found = on_device(rearranging, name, given, *values)
    assert torch.equal(found.cpu(), in_python(name, x, *values))
    assert (len(profile.launches), profile.fallbacks) == (1, [])
