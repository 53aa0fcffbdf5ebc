"""The shared kernels that copy, gather and scatter, on random shapes and strides."""

import random

import pytest
import torch
from support.specs import spec

from opgen.verify.inputs import moved

DTYPES = [torch.float16, torch.float32, torch.int32, torch.int64]
NAMES = ["float16", "float32", "int64", "int32", "int16", "int8"]
KEYS = {"arg_dtypes": {"i": ["int32", "int64"]}, "backward": "none"}
SPECS = [
    spec("permuted(Tensor x, int[] dims) -> Tensor", "x.permute(dims).contiguous()", NAMES, backward="none"),
    spec("picked(Tensor x, int dim, Tensor i) -> Tensor", "x.gather(dim, i)", NAMES, **KEYS),
    spec("selected(Tensor x, int dim, Tensor i) -> Tensor", "x.index_select(dim, i)", NAMES, **KEYS),
    spec(
        "scattered(Tensor x, int dim, Tensor i, Tensor v, bool adds) -> Tensor",
        "x.scatter_add(dim, i, v) if adds else x.scatter(dim, i, v)",
        NAMES,
        **KEYS,
    ),
    spec(
        "segments(Tensor v, Tensor i, int count) -> Tensor",
        "v.new_zeros((count, *v.shape[1:])).index_add(0, i, v)",
        NAMES,
        **KEYS,
    ),
    spec(
        "counted(Tensor i, int count) -> Tensor",
        "torch.zeros(i.size(0), count, dtype=i.dtype).scatter_add_(1, i, torch.ones_like(i))",
        ["int64"],
        backward="none",
    ),
    spec("squared(Tensor x) -> Tensor", "x * x", ["float32"], variants=["inplace"]),
    spec("put(Tensor(a!) x, Tensor i, Tensor v) -> ()", "x[i] = v", NAMES, arg_dtypes=KEYS["arg_dtypes"]),
    spec(
        "routed(Tensor t, Tensor i, Tensor bias, Tensor j, Tensor w, Tensor a, Tensor b) -> Tensor",
        "(where(i[..., None] >= 0, bias[j] + t[i], 0) * w[..., None]).sum(1) + (a + b)",
        ["float16", "float32"],
        shapes={"t": ["S", "H"], "bias": ["E", "H"], **{name: ["T", "K"] for name in "ijw"}},
        arg_dtypes={"i": ["int32"], "j": ["int64"]},
        backward="none",
    ),
]
EXTENTS = [1, 2, 3, 5, 8, 16, 17, 33, 64, 100, 130, 257, 1000, 2049, 4099, 40_000]


@pytest.fixture(scope="module")
def moves(build_package):
    return build_package("moving_ops", SPECS).ops


@pytest.fixture
def draws(exhaustive):
    torch.manual_seed(0)
    return map(random.Random, range(1000 if exhaustive else 60))


@pytest.fixture
def run(moves, profiled):
    """Gives the result, or else the first argument, and the kernels' names."""

    def call(name, *values):
        arguments = [moved(value, "npu") if torch.is_tensor(value) else value for value in values]
        with profiled() as profile:
            result = getattr(moves, name)(*arguments)
        assert profile.fallbacks == []
        return (arguments[0] if result is None else result).cpu(), [each.kernel for each in profile.launches]

    return call


def shape_of(draw, ranks=(1, 2, 2, 2, 3, 3, 4)):
    shape = []
    for extent in draw.choices(EXTENTS, k=draw.choice(ranks)):
        shape.append(extent if torch.Size(shape).numel() * extent <= 100_000 else 2)
    return draw.sample(shape, len(shape))


def numbers(shape, dtype, draw=None):
    """Their sums are exact in any order. One in four is permuted."""
    order = draw.sample(range(len(shape)), len(shape)) if draw and draw.random() < 0.25 else range(len(shape))
    return torch.empty_permuted(shape, list(order), dtype=dtype).random_(-3, 4)


def bits(shape, dtype):
    size = torch.Size(shape).numel() * dtype.itemsize
    return torch.randint(256, (size,), dtype=torch.uint8).view(dtype).view(shape)


def along(draw):
    shape, dtype = shape_of(draw), draw.choice(DTYPES)
    dim, picks = draw.randrange(len(shape)), [draw.choice([n, n, n, (n + 1) // 2]) for n in shape]
    picks[dim] = max(
        min(draw.choice([1, 2, 7, 50, 5000]), 20_000 * picks[dim] // torch.Size(picks).numel()), 1
    )
    index = torch.randint(shape[dim], picks, dtype=draw.choice([torch.int32, torch.int64]))
    return numbers(shape, dtype, draw), dim, index


def rows_of(draw, x, dim=0):
    count = min(draw.choice([1, 9, 300, 5000, 9000]), 100_000 * x.size(dim) // x.numel())
    return torch.randint(x.size(dim), (max(count, 1),), dtype=draw.choice([torch.int32, torch.int64]))


def test_any_view_is_permuted(run, draws):
    for draw in draws:
        x = numbers(shape_of(draw, (1, 2, 2, 3, 4, 5, 10)), draw.choice([*DTYPES, torch.int16, torch.int8]))
        cuts = [slice(None)] * 6 + [slice(None, None, 2), slice(None, None, 19), slice(-5, None)]
        x = x[tuple(draw.choices(cuts, k=x.dim()))]
        x = x.narrow(draw.randrange(x.dim()), 0, 1).expand(x.shape) if draw.random() < 0.1 else x
        dims = draw.sample(range(x.dim()), x.dim())
        assert torch.equal(run("permuted", x, dims)[0], x.permute(dims)), (x.shape, x.stride(), x.dtype, dims)


@pytest.mark.parametrize("dtype", [torch.int8, torch.float16, torch.float32, torch.int64], ids=str)
@pytest.mark.parametrize("shape", [(301, 517), (9, 5000)], ids=str)
def test_a_transposition_is_one_launch_that_keeps_every_bit(run, dtype, shape):
    x = bits(shape, dtype)
    found, kernels = run("permuted", x, [1, 0])
    assert torch.equal(found.view(torch.uint8), x.t().contiguous().view(torch.uint8))
    assert kernels == ["copy_kernel"]


def test_elements_are_gathered_along_any_dimension(run, draws):
    for x, dim, index in map(along, draws):
        assert torch.equal(run("picked", x, dim, index)[0], x.gather(dim, index.long())), (
            x.shape,
            index.shape,
        )


def test_elements_are_scattered_along_any_dimension(run, draws):
    for draw in draws:
        (x, dim, index), adds = along(draw), draw.random() < 0.5
        values = numbers(index.shape, x.dtype, draw)
        expected = (torch.scatter_add if adds else torch.scatter)(x, dim, index.long(), values)
        assert torch.equal(run("scattered", x, dim, index, values, adds)[0], expected), (x.shape, index.shape)


def test_rows_are_taken_put_and_summed(run, draws):
    for draw in draws:
        x = numbers(shape_of(draw), draw.choice([*DTYPES, torch.int16, torch.int8]), draw)
        dim = draw.choice([0, draw.randrange(x.dim())])
        index = rows_of(draw, x, dim)
        assert torch.equal(run("selected", x, dim, index)[0], x.index_select(dim, index)), (x.shape, dim)
        index = rows_of(draw, x)
        values = numbers((len(index), *x.shape[1:]), x.dtype, draw)
        sums = torch.zeros_like(x).index_add(0, index, values)
        assert torch.equal(run("segments", values, index, len(x))[0], sums), (x.shape, index.shape)
        found = run("put", x, index - len(x), values)[0]
        last = dict(zip(index.tolist(), range(len(index)), strict=True))
        x[list(last)] = values[list(last.values())]
        assert torch.equal(found, x), x.shape


def test_usual_calls_are_one_launch_of_a_shared_kernel(run):
    x, index, rows = torch.randn(200, 300), torch.randint(200, (50, 300)), torch.randint(200, (50,))
    calls = {
        "gather_kernel": ("picked", x, 0, index),
        "take_kernel": ("selected", x, 0, rows),
        "put_kernel": ("put", x, rows, x[:50]),
        "slab_scatter_kernel": ("scattered", x, 0, index, x[:50], False),
        "listed_scatter_kernel": ("segments", x[:50], rows, 200),
        "scatter_kernel": ("counted", index, 9001),
    }
    assert [run(*call)[1] for call in calls.values()] == [[kernel] for kernel in calls]
    counts = torch.stack([row.bincount(minlength=9001) for row in index])
    assert torch.equal(run("counted", index, 9001)[0], counts)


@pytest.mark.parametrize("bad", [200, -201, 2**32 + 1])
def test_a_bad_index_raises(moves, bad):
    x, index = torch.ones(200, 300).npu(), torch.randint(200, (50, 300))
    index[-1, -1] = bad
    rows, index, values = index[:, -1].clone().npu(), index.npu(), torch.ones(50, 300).npu()
    for call in (
        lambda: moves.picked(x, 0, index),
        lambda: moves.selected(x, 0, rows),
        lambda: moves.put(x, rows, values),
        lambda: moves.scattered(x, 0, index, values, True),
        lambda: moves.segments(values, rows, 200),
    ):
        with pytest.raises(RuntimeError, match="index"):
            call()
            torch.npu.synchronize()


@pytest.mark.parametrize(
    ("tokens", "picks", "width"), [(1, 8, 9000), (700, 4, 32), (70, 1, 127), (130, 3, 1021)]
)
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32], ids=str)
def test_a_bag_takes_two_tables_and_two_addends(run, tokens, picks, width, dtype):
    table, bias, first = (numbers((count, width), dtype) for count in (50, 8, tokens))
    second, weights = numbers((width,), dtype), numbers((tokens, picks), dtype)
    places, experts = torch.randint(-9, 50, (picks, tokens)).int().t(), torch.randint(8, (tokens, picks))
    found, kernels = run("routed", table, places, bias, experts, weights, first, second)
    rows = (table[places] + bias[experts]).masked_fill(places[..., None] < 0, 0)
    assert torch.equal(found, (rows * weights[..., None]).sum(1) + first + second)
    assert kernels == ["bag_kernel"]


def test_what_a_write_in_place_replaces_is_saved_by_our_kernel(moves, profiled):
    x = torch.randn(40, 50)
    leaf = x.npu().requires_grad_()
    written = moves.squared(leaf).t()
    with profiled() as profile:
        moves.squared_(written)
    assert (profile.launches[0].kernel, profile.fallbacks) == ("copy_kernel", [])
    written.backward(torch.ones(50, 40).npu())
    torch.testing.assert_close(leaf.grad.cpu(), 4 * x**3)
