"""Scans: what `opgen test` cannot hold them to, what they cost, and their fusion with other work."""

import math

import pytest
import torch
from support.specs import render, spec

CORES = 48
FUSED = {
    "nucleus": ("(Tensor x, Tensor p) -> Tensor", "x.softmax(-1).cumsum(-1) <= 1 - p[:, None]"),
    "nested": (
        "(Tensor x, int dim) -> (Tensor, Tensor)",
        "y = (x * 2).cumsum(dim)\nreturn y.sin().cumsum(dim) / x.abs().sum(dim, True), y.sum(dim)",
    ),
}


@pytest.fixture(scope="module")
def fused(build_package):
    texts = [spec(name + signature, formula, ["float32"]) for name, (signature, formula) in FUSED.items()]
    return build_package("fused_scan_ops", texts).ops


def drawn(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


# In one tile, in passes on one core, and shared by cores: across the columns, and down the rows.
WAYS = [
    ((5, 700), 1),
    ((17, 20_000), 1),
    ((1, 150_001), 1),
    ((90, 70), 0),
    ((300, 2200), 0),
    ((30_001, 9), 0),
]
each_way = pytest.mark.parametrize(("shape", "dim"), WAYS, ids=str)


@each_way
def test_int64_sums_and_products_wrap_exactly(ops, shape, dim):
    x = torch.randint(-(2**63), 2**63 - 1, shape, generator=torch.Generator().manual_seed(0)) | 1
    assert torch.equal(ops.cumsum(x.npu(), dim).cpu(), x.cumsum(dim))
    assert torch.equal(ops.cumprod(x.npu(), dim).cpu(), x.cumprod(dim))


@each_way
def test_the_last_tie_and_the_last_nan_give_the_index(ops, shape, dim):
    x = (drawn(*shape) * 2).round().clamp(-5, 5)
    middle = x.narrow(dim, shape[dim] // 2, shape[dim] // 3)
    middle[drawn(*middle.shape, seed=1) > 3] = math.nan
    long = x.nan_to_num(2**40).long()
    for name, values in (("cummax", x), ("cummin", x), ("cummax", long), ("cummin", -long)):
        found = [each.cpu() for each in getattr(ops, name)(values.npu(), dim)]
        torch.testing.assert_close(
            found, list(getattr(torch, name)(values, dim)), rtol=0, atol=0, equal_nan=True
        )


@pytest.mark.parametrize(("shape", "dim"), [((2**22,), 0), ((17, 2**19), 1), ((2**19, 8), 0)])
def test_long_sums_do_not_drift(ops, shape, dim):
    x = torch.full(shape, 0.1)
    torch.testing.assert_close(ops.cumsum(x.npu(), dim).cpu(), x.cumsum(dim), rtol=4 * 2.0**-23, atol=0)


def test_long_logarithms_do_not_drift(ops):
    x = torch.full((17, 2**18), -3.0)
    expected = (torch.arange(1, 2**18 + 1).double().log() - 3).float().expand_as(x)
    torch.testing.assert_close(ops.logcumsumexp(x.npu(), 1).cpu(), expected, rtol=0, atol=4e-6)


@pytest.mark.parametrize("length", [300, 100_000])
def test_a_run_of_factors_may_overflow_where_the_product_does_not(ops, length):
    x = torch.ones(3, length)
    x[0, 0], x[0, 1:] = 0, 1e10
    x[1, 6:8], x[1, -8:-6] = 2.0**-100, 2.0**100
    x[2, 7], x[2, 8:10], x[2, 10] = 2.0**-140, 2.0**120, 2.0**-100
    assert torch.equal(ops.cumprod(x.npu(), 1).cpu(), x.cumprod(1))


def gradients(ours, theirs, x):
    """Of the sum of all results, each with random weights."""
    found = []
    for function, leaf in ((ours, x.npu()), (theirs, x.double())):
        results = function(leaf.requires_grad_())
        results = [r for r in (results if isinstance(results, tuple) else (results,)) if r.requires_grad]
        grads = [drawn(*result.shape, seed=2).to(result) for result in results]
        found.append(torch.autograd.grad(results, leaf, grads)[0].cpu().float())
    return found


@each_way
@pytest.mark.parametrize("name", ["cumsum", "cumprod", "logcumsumexp", "cummax"])
def test_gradients_run_the_other_way(ops, name, shape, dim):
    x = drawn(*shape)
    if name == "cumprod":
        # About 80 factors of a line are not 1, and one or two of those are 0.
        rarity = drawn(*shape, seed=1).abs() * shape[dim]
        x = (x / 8).exp().masked_fill(rarity > 100, 1).masked_fill(rarity < 2, 0)
    ours, theirs = gradients(lambda t: getattr(ops, name)(t, dim), lambda t: getattr(torch, name)(t, dim), x)
    torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-4 * float(theirs.abs().max()))


@each_way
def test_scans_fuse_with_each_other_and_with_reductions(fused, profiled, shape, dim):
    def nested(x):
        y = (x * 2).cumsum(dim)
        return y.sin().cumsum(dim) / x.abs().sum(dim, True), y.sum(dim)

    x = drawn(*shape) / shape[dim]
    with profiled() as profile:
        found = fused.nested(x.npu(), dim)
    is_shared = shape[dim] > 30_000
    assert len({launch.kernel for launch in profile.launches}) == 1 and (
        is_shared or not profile.launches[1:]
    )
    pairs = [(a.cpu(), b.float()) for a, b in zip(found, nested(x.double()), strict=True)]
    for ours, theirs in (*pairs, gradients(lambda t: fused.nested(t, dim), nested, x)):
        torch.testing.assert_close(ours, theirs, rtol=0, atol=2e-5 * float(theirs.abs().max()))


@pytest.mark.parametrize("batch", [1, 20])
def test_a_nucleus_over_a_whole_vocabulary(fused, batch):
    x, p = drawn(batch, 151_936).sort().values * 3, torch.linspace(0.9, 0.1, batch)
    margin = x.double().softmax(-1).cumsum(-1) - (1 - p[:, None])
    wrong = fused.nucleus(x.npu(), p.npu()).cpu() != (margin <= 0)
    assert not (wrong & (margin.abs() > 1e-6)).any()


@pytest.mark.parametrize("shape", [(2**22,), (2**19, 8)])
def test_one_long_line_takes_many_cores(ops, profiled, shape):
    with profiled() as profile:
        ops.cumsum(torch.ones(shape).npu(), 0)
    assert [launch.blocks >= CORES / 2 for launch in profile.launches] == [True, True]


@pytest.mark.parametrize(
    ("shape", "dim"),
    [((2**16, 64), 1), ((4096, 1000), 1), ((48, 87_000), 1), ((64, 2**16), 0), ((1024, 4096), 0)],
)
def test_a_sum_is_read_once_and_keeps_up_with_a_copy(ops, profiled, shape, dim):
    x = torch.ones(shape).npu()
    with profiled() as profile:
        ops.cumsum(x, dim)
        ops.neg(x)
    scan, copy = profile.launches
    assert scan.gm_read_bytes == x.nbytes
    assert scan.modelled_us < 2.4 * copy.modelled_us


def test_only_a_project_that_scans_gets_the_files():
    def files(formula):
        names = (path.rpartition("/")[2] for path in render(spec("f(Tensor x) -> Tensor", formula)))
        return {name for name in names if "scan" in name or "row_transposes" in name}

    assert not files("x.softmax(-1)")
    assert files("x.logcumsumexp(-1)") - files("x.cumsum(-1)") == {"log_scans.h"}
