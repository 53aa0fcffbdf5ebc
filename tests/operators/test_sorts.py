"""Sorts: the order that `opgen test` leaves open, long rows, what they cost, and their fusion."""

import math

import pytest
import torch
from support.specs import plan, render, spec

from opgen.chips import find_soc
from opgen.verify.suite import run_cases

CORES = 48
ROUTER = """
scores = logits.sigmoid()
experts = (scores + bias).topk(k).indices
weights = scores.gather(1, experts)
return weights / weights.sum(-1, keepdim=True), experts.int()
"""


def highest(formula):
    return spec(
        "highest(Tensor x) -> Tensor", formula, ["float32"], shapes={"x": ["...", "H"]}, checks=["H > 0"]
    )


@pytest.fixture(scope="module")
def fused(build_package):
    shapes = {"logits": ["T", "E"], "bias": ["E"]}
    texts = [
        spec(
            "route(Tensor logits, Tensor bias, int k) -> (Tensor, Tensor)", ROUTER, ["float32"], shapes=shapes
        ),
        spec(
            "drop_ranks(Tensor x, Tensor drop) -> Tensor",
            "ordered, order = x.sort()\nreturn x.scatter(-1, order, ordered.masked_fill(drop, -math.inf))",
            ["float32"],
            arg_dtypes={"drop": ["bool"]},
            backward="none",
        ),
        spec("middle(Tensor x) -> Tensor", "x.median()", ["float32"]),
        highest("x.kthvalue(H, keepdim=True).indices"),  # the last among ties, where topk takes the first
    ]
    return build_package("fused_sort_ops", texts).ops


def drawn(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def with_ties(shape, *specials):
    """Zeros of both signs and both infinities are among them."""
    x = (drawn(*shape) * 3).round()
    for seed, value in enumerate((math.inf, -math.inf, *specials), 1):
        x[drawn(*shape, seed=seed) > 1.5] = value
    return x


def assert_same(found, expected):
    torch.testing.assert_close([each.cpu() for each in found], list(expected), rtol=0, atol=0, equal_nan=True)


def assert_stable(ops, x, dim):
    length = x.size(dim)
    for descending in (False, True):
        expected = x.sort(dim=dim, descending=descending, stable=True)
        assert_same(ops.sort(x.npu(), dim, descending), expected)
        for k in (min(8, length), length * 2 // 3 + 1):
            assert_same(ops.topk(x.npu(), k, dim, descending), (each.narrow(dim, 0, k) for each in expected))
    expected = (each.select(dim, length // 3) for each in x.sort(dim=dim, stable=True))
    assert_same(ops.kthvalue(x.npu(), length // 3 + 1, dim), expected)


# In the operator's own kernel, in the shared one's single launch, and through its merges.
WAYS = [((700, 8), 1), ((50, 161), 1), ((3, 33, 20), 1), ((2, 4096), 1), ((4097, 2), 0), ((1, 40_001), 1)]
each_way = pytest.mark.parametrize(("shape", "dim"), WAYS, ids=str)


@each_way
@pytest.mark.parametrize("specials", [(), (math.nan, -math.nan)], ids=["numbers", "nan"])
def test_ties_keep_their_order_and_nan_is_greatest(ops, shape, dim, specials):
    assert_stable(ops, with_ties(shape, *specials), dim)


@each_way
@pytest.mark.parametrize("dtype", [torch.int32, torch.int64], ids=str)
def test_integers_that_round_to_one_float_are_told_apart(ops, shape, dim, dtype):
    limits, generator = torch.iinfo(dtype), torch.Generator().manual_seed(0)
    ends = torch.tensor([limits.min, limits.max, limits.max // 3, limits.min // 5, 0], dtype=dtype)
    steps = torch.tensor([0, 1, 2, 64, 129, limits.max >> 25, limits.max >> 30], dtype=dtype)
    x, step = (each[torch.randint(len(each), shape, generator=generator)] for each in (ends, steps))
    assert_stable(ops, x ^ step, dim)


def test_subnormals_are_in_order(ops):
    assert_stable(ops, with_ties((3, 100)) * 2.0**-149, 1)


def test_every_length_of_a_run_and_of_its_last_merge(ops, exhaustive):
    if not exhaustive:
        pytest.skip("needs --exhaustive")
    edges = (128, 512, 2048, 4096, 16_384, 32_768, 65_536)
    for length in (*range(1, 70), *(edge + step for edge in edges for step in (-1, 0, 1, 33)), 151_936):
        assert_stable(ops, with_ties((3, length)), 1)


@each_way
def test_the_median_of_a_row_with_nan_is_its_first_nan(ops, shape, dim):
    x = drawn(*shape)
    x[drawn(*shape, seed=1).abs() * shape[dim] < 2] = math.nan
    assert_same(ops.median(x.npu(), dim), x.median(dim))


@pytest.mark.parametrize(
    "x", [with_ties((7, 9)), with_ties((5000,)), with_ties((40,), math.nan), drawn(), drawn(0)]
)
def test_equal_elements_share_the_gradient_of_a_whole_median(fused, x):
    ours, theirs = x.npu().requires_grad_(), x.clone().requires_grad_()
    found, expected = fused.middle(ours), theirs.median()
    assert_same([found], [expected])
    torch.testing.assert_close(
        torch.autograd.grad(found, ours)[0].cpu(), torch.autograd.grad(expected, theirs)[0]
    )


@pytest.mark.parametrize(("tokens", "experts", "k"), [(300, 8, 2), (77, 160, 6), (5, 1000, 50), (2, 5000, 8)])
def test_a_router_and_its_gradient(fused, profiled, tokens, experts, k):
    logits, bias, grad = drawn(tokens, experts), drawn(experts, seed=1), drawn(tokens, k, seed=2)
    ours, theirs = logits.npu().requires_grad_(), logits.double().requires_grad_()
    with profiled() as profile:
        weights, chosen = fused.route(ours, bias.npu(), k)
    assert len(profile.launches) == 1 or experts > 4096
    expected = (theirs.sigmoid() + bias).topk(k).indices
    assert torch.equal(chosen.cpu(), expected.int())
    exact = theirs.sigmoid().gather(1, expected)
    exact = exact / exact.sum(-1, keepdim=True)
    torch.testing.assert_close(weights.cpu(), exact.float())
    gradient = torch.autograd.grad(exact, theirs, grad.double())[0].float()
    torch.testing.assert_close(torch.autograd.grad(weights, ours, grad.npu())[0].cpu(), gradient)


@pytest.mark.parametrize("shape", [(40, 300), (2, 9000)])
def test_top_k_top_p_and_a_scatter_back_mask_the_same_logits(ops, fused, profiled, shape):
    logits, p = drawn(*shape).mul(8).round() / 4, torch.linspace(0.13, 0.97, shape[0])
    k = torch.randint(1, shape[1], shape[:1], generator=torch.Generator().manual_seed(0))
    ordered, order = logits.sort(stable=True)
    ordered = ordered.masked_fill(ordered < ordered.gather(1, shape[1] - k[:, None]), -math.inf)
    is_unlikely = ordered.double().softmax(-1).cumsum(-1) <= 1 - p[:, None]
    expected = logits.scatter(1, order, ordered.masked_fill(is_unlikely, -math.inf))
    assert_same([ops.top_k_top_p(logits.npu(), p.npu(), k.npu())], [expected])
    with profiled() as profile:
        found = fused.drop_ranks(logits.npu(), is_unlikely.npu())
    assert_same([found], [logits.masked_fill(is_unlikely.scatter(1, order, is_unlikely), -math.inf)])
    assert not any("scatter" in launch.kernel for launch in profile.launches)


def test_a_router_costs_a_few_copies(ops, fused, profiled):
    logits, bias = drawn(4096, 256).npu(), drawn(256).npu()
    same_bytes = torch.ones((logits.numel() + 2 * 4096 * 8) // 2).npu()
    with profiled() as profile:
        fused.route(logits, bias, 8)
        fused.route(logits[:1], bias, 8)
        ops.neg(same_bytes)
    batch, token, copy = (launch.modelled_us for launch in profile.launches)
    assert batch < 8 * copy and token < 6


def test_a_whole_vocabulary_takes_all_cores_and_its_top_needs_few_merges(ops, profiled):
    x = drawn(1, 151_936)
    expected, written = x.sort(descending=True, stable=True), []
    for k in (x.numel(), 50):
        with profiled() as profile:
            found = ops.topk(x.npu(), k)
        assert_same(found, (each[:, :k] for each in expected))
        sorting = [launch for launch in profile.launches if "sort_kernel" in launch.kernel]
        assert sorting[0].blocks == CORES
        written.append(sum(launch.gm_write_bytes for launch in sorting))
    assert written[1] < written[0] / 20


@pytest.mark.parametrize(
    ("formula", "is_right"),
    [
        ("x.topk(1).indices", True),
        ("(x.clamp(-1e30, 1e30) / 3 - x.clamp(-1e30, 1e30) / 7).topk(1).indices", True),
        ("x.argsort(descending=True, stable=True)[..., :1]", False),
        ("(x * (1 - arange(H) % 2 * 1e-4)).topk(1).indices", False),
        ("x.nan_to_num(-math.inf, math.inf, -math.inf).topk(1).indices", False),
    ],
    ids=["ties", "near ties", "stable", "other key", "nan"],
)
def test_opgen_test_accepts_any_valid_order_and_no_other(fused, formula, is_right):
    (judge,) = plan(highest(formula))
    failures = run_cases(judge, "fused_sort_ops", find_soc("ascend910b"), stop_at_failure=True).failures
    assert ["is wrong in" in failure for failure in failures] == [True] * (not is_right), failures


def test_only_a_project_that_sorts_gets_the_files():
    def files(formula):
        return [path for path in render(spec("f(Tensor x) -> Tensor", formula)) if "sort" in path]

    assert files("x.argsort()") and not files("x.softmax(-1)")
