"""Indexed reads and writes: against PyTorch, what they move, and what they do with a bad index."""

import math

import pytest
import torch
from support.specs import spec

F32, BF16 = ["float32"], ["float32", "bfloat16"]
INDICES = {"arg_dtypes": {"i": ["int64"]}}
PAIRS = {"arg_dtypes": {"i": ["int64"], "j": ["int32"]}}
ROWS = {"x": ["R", "H"], "i": ["T"], "v": ["T", "H"]}
BAGS = {"t": ["S", "H"], "i": ["T", "K"], "w": ["T", "K"]}
SPECS = [
    spec(
        "picked_sum(Tensor x, Tensor i) -> Tensor",
        "(x.gather(1, i) * 2).sum(-1)",
        F32,
        shapes={"x": ["T", "E"], "i": ["T", "K"]},
        **INDICES,
    ),
    spec(
        "apart(Tensor t, Tensor i, Tensor j) -> Tensor",
        "t[i, 1:, j] + t[i, 1:, 0]",
        F32,
        shapes={"t": ["A", "H", "B", "C"], "i": ["T"], "j": ["T"]},
        **PAIRS,
    ),
    spec(
        "put_apart(Tensor(a!) x, Tensor i, Tensor j, Tensor v) -> ()",
        "x[i, :, j] = v",
        ["float16", "int8"],
        shapes={"x": ["A", "H", "B", "C"], "i": ["T"], "j": ["T"], "v": ["T", "H", "C"]},
        **PAIRS,
    ),
    spec(
        "put_some(Tensor x, Tensor i, Tensor v) -> Tensor",
        "live = i % 3 != 1\ny = x.clone()\ny[i[live]] = v[live].exp()\n"
        "return y.index_add(0, i[live], v[live])",
        F32,
        shapes=ROWS,
        **INDICES,
    ),
    spec(
        "first_rows(Tensor x, Tensor w, Tensor groups, Tensor(a!) out, Tensor(b!) peak) -> ()",
        "n = groups[-1]\nh = F.silu(x[:n]) * w\ntop = h.abs().amax(-1, True)\n"
        "out[:n] = h / top\npeak[:n] = top",
        F32,
        shapes={"x": ["T", "H"], "w": ["H"], "groups": ["E"], "out": ["T", "H"], "peak": ["T", 1]},
        arg_dtypes={"groups": ["int64"]},
    ),
    spec(
        "bag(Tensor t, Tensor i, Tensor w, Tensor b) -> Tensor",
        "b + where(i[..., None] >= 0, t[i] * w[..., None], 0).sum(1)",
        BF16,
        shapes={**BAGS, "b": ["T", "H"]},
        **INDICES,
    ),
    spec(  # Its gradient is infinite where exp overflows, and not NaN.
        "rewritten(Tensor x) -> Tensor",
        "h = x.exp()\nh[:, 1:] *= 2\nreturn h.index_add(0, torch.tensor([0]), h[-1:])",
        F32,
        shapes={"x": ["T", "H"]},
    ),
    spec(
        "plain_bag(Tensor t, Tensor i) -> Tensor",
        "t[i].sum(1)",
        ["float16"],
        shapes={"t": BAGS["t"], "i": BAGS["i"]},
        **INDICES,
    ),
]


@pytest.fixture(scope="module")
def package(build_package):
    return build_package("indexed_ops", SPECS)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def on_device(*values):
    return [value.npu() if torch.is_tensor(value) else value for value in values]


def whole_numbers(*shape, dtype=torch.float32):
    """Their sums are exact in any order."""
    return torch.randint(-4, 5, shape).to(dtype)


@pytest.mark.parametrize("name", [text.split()[1].strip("'").partition("(")[0] for text in SPECS])
def test_matches_pytorch(package, name):
    outcome = package.run_cases(name)
    assert outcome.failures == [] and outcome.passed > 10


# Lines that fit UB and that do not, with few picks and with many, along each dimension.
SHAPES = [
    ((300, 70), 1, (300, 9)),
    ((3, 150_001), 1, (2, 5000)),
    ((40_000,), 0, (70_000,)),
    ((700, 90), 0, (1500, 33)),
    ((5, 60, 40), 1, (4, 130, 40)),
]
each_shape = pytest.mark.parametrize(("shape", "dim", "picks"), SHAPES, ids=str)


@each_shape
def test_gather_and_its_gradient(ops, shape, dim, picks):
    x, index, grad = whole_numbers(*shape), torch.randint(shape[dim], picks), whole_numbers(*picks)
    ours, theirs = x.npu().requires_grad_(), x.requires_grad_()
    found, expected = ops.gather(ours, dim, index.npu()), theirs.gather(dim, index)
    assert torch.equal(found.cpu(), expected)
    found.backward(grad.npu()), expected.backward(grad)
    assert torch.equal(ours.grad.cpu(), theirs.grad)


@each_shape
@pytest.mark.parametrize("reduce", ["last", "sum", "amax", "mean"])
def test_scatters_where_indices_repeat(ops, shape, dim, picks, reduce):
    arguments = whole_numbers(*shape), dim, torch.randint(shape[dim], picks), whole_numbers(*picks)
    if reduce == "last":
        found, expected = ops.scatter(*on_device(*arguments)), torch.scatter(*arguments)
    else:
        found = ops.scatter_reduce(*on_device(*arguments), reduce, include_self=False)
        expected = torch.scatter_reduce(*arguments, reduce, include_self=False)
    torch.testing.assert_close(found.cpu(), expected, rtol=2**-22, atol=0)


@pytest.mark.parametrize("width", [1, 40, 3000])
def test_sums_are_taken_in_the_order_of_the_indices(ops, width):
    """So no core's timing can change a bit."""
    x, index, rows = torch.randn(9, width), torch.randint(9, (500,)), torch.randn(500, width) * 100
    expected = x.clone()
    for at, row in zip(index, rows, strict=True):
        expected[at] += row
    assert torch.equal(ops.index_add(*on_device(x, 0, index, rows)).cpu(), expected)


@pytest.mark.parametrize(("length", "count"), [(30, 5000), (4097, 65), (151_936, 2)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.int64], ids=str)
@pytest.mark.parametrize("right", [False, True])
def test_searches_in_long_sequences_with_ties(ops, length, count, dtype, right):
    sequence = torch.randint(-length // 4, 5, (length,)).sort().values.to(dtype)
    values = torch.randint(-length // 4 - 9, 9, (count,)).to(dtype)
    values[:2] = torch.tensor([4, 5])
    found = ops.searchsorted(sequence.npu(), values.npu(), right=right)
    assert torch.equal(found.cpu(), torch.searchsorted(sequence, values, right=right))


def cache_call(tokens, slots, sizes=(64, 24)):
    key, value = (torch.randn(tokens, 2, size).half() for size in sizes)
    caches = [torch.randn(slots // 16, 16, 2, size).half() for size in sizes]
    return key, value, *caches


@pytest.mark.parametrize(("tokens", "slots"), [(1, 32), (300, 64), (5000, 4096), (20_000, 32_768)])
def test_a_cache_keeps_the_last_token_of_a_slot_and_skips_padding(ops, tokens, slots):
    key, value, *caches = cache_call(tokens, slots)
    mapping = torch.randint(-slots // 4, slots, (tokens,)).int()
    ours = on_device(*caches)
    ops.reshape_and_cache(key.npu(), value.npu(), *ours, mapping.npu())
    last = {slot: token for token, slot in enumerate(mapping.tolist()) if slot >= 0}
    for found, cache, rows in zip(ours, caches, (key, value), strict=True):
        cache.flatten(0, 1)[list(last)] = rows[list(last.values())]
        assert torch.equal(found.cpu(), cache)


def test_only_the_touched_rows_move_and_in_one_launch(ops, profiled):
    key, value, *caches = cache_call(200, 32_768, (128, 128))
    mapping = torch.randperm(32_768)[:200].masked_fill(torch.arange(200) % 2 == 0, -1)
    arguments = on_device(key, value, *caches, mapping)
    with profiled() as profile:
        ops.reshape_and_cache(*arguments)
    (launch,) = profile.launches
    assert profile.fallbacks == []
    assert launch.gm_write_bytes == (key.nbytes + value.nbytes) // 2
    assert launch.gm_read_bytes <= key.nbytes + value.nbytes + 2 * launch.blocks * mapping.nbytes


def bag_call(tokens, picks, width, dtype):
    index = torch.randint(-20, 100, (tokens, picks))
    return [whole_numbers(*shape, dtype=dtype) for shape in ((100, width), (tokens, picks))], index


# The last two are left to the general kernel.
BAG_SIZES = [
    (1, 8, 7168),
    (70, 1, 512),
    (130, 32, 1001),
    (3, 5, 30_000),
    (50, 4, 100),
    (9, 33, 600),
    (50, 4, 10),
]


@pytest.mark.parametrize(("tokens", "picks", "width"), BAG_SIZES)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_weighted_sums_of_rows(ops, package, profiled, tokens, picks, width, dtype):
    (table, weights), index = bag_call(tokens, picks, width, dtype)
    addend, dropped = whole_numbers(tokens, width, dtype=dtype), index[..., None] < 0
    table[-1], weights[0, 0], index[0, 0] = math.inf, math.nan, -1
    dropped[0, 0] = True
    rows, factors = table.float()[index], weights.float()[..., None]
    arguments = on_device(table, index, weights)
    with profiled() as profile:
        combined = ops.moe_combine(*arguments)
    assert len(profile.launches) == 1 and ("bag" in profile.launches[0].kernel) == (
        picks <= 32 and width >= 16
    )
    # A mask on the row lets a NaN weight through, and one on the product does not.
    pairs = (
        (combined, (rows.masked_fill(dropped, 0) * factors).sum(1)),
        (package.ops.bag(*arguments, addend.npu()), (rows * factors).masked_fill(dropped, 0).sum(1) + addend),
        (package.ops.plain_bag(table.half().npu(), index.npu()), rows.sum(1)),
    )
    for found, expected in pairs:
        torch.testing.assert_close(found.cpu(), expected.to(found.dtype), rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("live", [0, 1, 100, 1024, 2000, -24])
def test_rows_past_a_count_on_the_device_are_neither_read_nor_written(package, profiled, live):
    x, w, out, peak = torch.randn(1024, 512), torch.randn(512), torch.ones(1024, 512), torch.ones(1024, 1)
    arguments = on_device(x, w, torch.tensor([0, live]), out, peak)
    with profiled() as profile:
        package.ops.first_rows(*arguments)
    h = torch.nn.functional.silu(x[:live]) * w
    peak[:live] = h.abs().amax(-1, True)
    out[:live] = h / peak[:live]
    torch.testing.assert_close([each.cpu() for each in arguments[3:]], [out, peak])
    (launch,) = profile.launches
    assert profile.fallbacks == []
    assert launch.gm_write_bytes == h.nbytes + 4 * len(h)
    assert launch.gm_read_bytes <= h.nbytes + launch.blocks * (w.nbytes + 32)


def bad_calls(bad):
    x, wide, index = torch.ones(6, 6), torch.ones(6, 1024), torch.tensor([[0, bad], [1, 2]])
    yield "gather", x, 1, index
    yield "scatter", x, 0, index, x
    yield "scatter_add", x, 1, index, x
    yield "index_add", x, 0, index[0], x[:2]
    yield "index_copy", x, 0, index[0], x[:2]
    yield "bincount", index[0], None, 6
    if bad > 0:
        yield "moe_combine", wide, index, x[:2, :2]
        yield "reshape_and_cache", *cache_call(2, 16), index[0] + 10


@pytest.mark.parametrize("bad", [6, -7, 2**32 + 1, -(2**32) + 1])
def test_a_bad_index_raises(ops, bad):
    for name, *arguments in bad_calls(bad):
        with pytest.raises(RuntimeError, match="index"):
            getattr(ops, name)(*on_device(*arguments))
            torch.npu.synchronize()
            pytest.fail(f"{name} took it")
