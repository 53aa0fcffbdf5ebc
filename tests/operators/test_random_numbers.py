"""Operators that draw random numbers."""

import importlib
import math
import subprocess

import pytest
import torch
from support.specs import spec
from torch.utils.checkpoint import checkpoint

from opgen.verify.philox import KNOWN_ANSWERS, philox, random_bits
from opgen.verify.random_trial import distribution_fault

SPECS = [
    spec(
        "drop(Tensor x, float p=0.5, bool training=True) -> Tensor",
        "F.dropout(x, p, training)",
        ["float32", "bfloat16"],
        variants=["inplace"],
    ),
    spec(
        "noise(SymInt n, *, Device? device=None) -> (Tensor, Tensor)",
        "torch.rand(n), torch.randn(n)",
        ["float32"],
        checks=["n >= 0"],
    ),
]
FURTHER = [
    spec("coin(Tensor p) -> Tensor", "p.bernoulli()", ["float16"], test={"ranges": {"p": [0, 1]}}),
    spec(
        "drop_path(Tensor x, float keep=0.9) -> Tensor",
        "x * x.new_empty(T, 1).bernoulli_(keep) / keep",
        ["float16"],
        shapes={"x": ["T", "D"]},
    ),
    spec(
        "drop_add_norm(Tensor x, Tensor residual, Tensor weight, float p=0.1) -> Tensor",
        "F.layer_norm(F.dropout(x, p) + residual, weight.shape, weight)",
        ["bfloat16"],
        shapes={"x": ["...", "H"], "residual": ["...", "H"], "weight": ["H"]},
    ),
    spec(
        "jitter(Tensor x, Tensor scale) -> Tensor",
        "x + scale * torch.randn_like(x) * torch.rand_like(x)",
        ["float16", "float32"],
        variants=["out", "scalar"],
    ),
    spec("shuffled_half(Tensor x) -> Tensor", "(x * torch.rand_like(x)).flatten()[1::2]", ["float32"]),
]


@pytest.fixture(scope="module")
def package(build_package, exhaustive):
    return build_package("random_ops", SPECS + FURTHER * exhaustive)


@pytest.fixture
def drop(package):
    torch.manual_seed(7)
    return package.ops.drop


def ones(*shape, **options):
    return torch.ones(*shape, device="npu", **options)


def test_every_case_of_opgen_test(package):
    for name in package.planned:
        outcome = package.run_cases(name)
        assert outcome.failures == [] and outcome.passed > 10, name


@pytest.mark.parametrize(("counter", "key", "answer"), KNOWN_ANSWERS)
def test_the_reference_gives_the_published_answers(counter, key, answer):
    assert tuple(philox(counter, key).tolist()) == answer


def test_the_kernel_gives_the_first_published_answer(package):
    torch.manual_seed(0)
    words = package.ops._drop_bits(ones(0, dtype=torch.int32), [4, 128]).cpu()[:, 0]
    assert tuple(word % 2**32 for word in words.tolist()) == KNOWN_ANSWERS[0][2]


def test_the_kernel_agrees_with_atens_engine(package, tmp_path):
    seed, offset, counters = 0xFEDCBA9876543210, 2**40 + 12, 3 * 128
    (tmp_path / "engine.cpp").write_text(f"""
        #include <ATen/core/PhiloxRNGEngine.h>
        #include <cstdio>
        int main() {{
            for (int counter = 0; counter < {counters}; ++counter) {{
                at::Philox4_32 engine({seed}u, counter, {offset // 4});
                for (int word = 0; word < 4; ++word) std::printf("%d\\n", int(engine()));
            }}
        }}""")
    include = f"-I{torch.__path__[0]}/include"
    subprocess.run(["g++", "-std=c++20", include, "engine.cpp", "-o", "engine"], cwd=tmp_path, check=True)
    printed = subprocess.run([tmp_path / "engine"], capture_output=True, check=True).stdout
    expected = torch.tensor([int(word) for word in printed.split()]).view(3, 128, 4).transpose(1, 2)
    torch.npu.default_generators[0].manual_seed(seed).set_offset(offset)
    assert torch.equal(package.ops._drop_bits(ones(0, dtype=torch.int32), [3, 4, 128]).cpu().long(), expected)


@pytest.mark.parametrize("count", [1, 255, 257, 1023, 1024, 1025, 48 * 1024 + 300, 48 * 32 * 1024 + 1])
def test_a_draw_of_any_size_is_the_start_of_one_stream(package, count):
    torch.manual_seed(5)
    bits = package.ops._drop_bits(ones(0, dtype=torch.int16), [count])
    assert torch.equal(bits.cpu(), random_bits(5, 0, [count], torch.int16))
    assert torch.npu.default_generators[0].get_offset() == 4


def test_rand_and_randn_have_their_distributions(package):
    torch.manual_seed(1)
    count = 200_000
    uniform, normal = (values.cpu().double() for values in package.ops.noise(count))
    assert uniform.min() >= 0 and uniform.max() < 1 and 4 < normal.abs().max() < 5.5
    steps = (torch.arange(count) + 0.5) / count
    for shares in (uniform, torch.special.ndtr(normal)):  # Kolmogorov and Smirnov's test, at 0.1%
        assert (shares.sort().values - steps).abs().max() < 1.95 / math.sqrt(count)
    lagged = torch.stack([normal, uniform, *(uniform.roll(lag) for lag in (1, 128, 512))])
    assert (lagged.corrcoef() - torch.eye(5)).abs().max() < 4.5 / math.sqrt(count)


def test_a_seed_repeats_whatever_the_strides(drop):
    dense = drop(ones(70, 96))
    assert not torch.equal(drop(ones(70, 96)), dense)
    for x in (ones(96, 70).T, ones(70, 200)[:, :96], ones(96).expand(70, 96)):
        torch.manual_seed(7)
        assert torch.equal(drop(x), dense)


def test_a_path_that_draws_nothing_leaves_the_generator_alone(drop, profiled):
    state = torch.npu.get_rng_state()
    with profiled() as found:
        assert drop(ones(9), 0.0).tolist() == drop(ones(9), training=False).tolist() == [1] * 9
    assert torch.equal(torch.npu.get_rng_state(), state) and len(found.launches) == 2


def twice(drop, x):
    return drop(x) + 4 * drop(x)


@pytest.mark.parametrize("is_compiled", [False, True])
@pytest.mark.parametrize("is_checkpointed", [False, True])
def test_backward_sees_the_same_masks(drop, is_compiled, is_checkpointed):
    def function(x):
        return checkpoint(twice, drop, x, use_reentrant=False) if is_checkpointed else twice(drop, x)

    torch.compiler.reset()
    run = (
        torch.compile(function, backend="aot_eager", fullgraph=True, dynamic=True)
        if is_compiled
        else function
    )
    for count in (300, 500):
        x = ones(count, requires_grad=True)
        torch.manual_seed(count)
        expected = twice(drop, x.detach())
        torch.manual_seed(count)
        result = run(x)
        drop(x)
        result.sum().backward()
        assert set(expected.tolist()) == {0, 2, 8, 10}
        assert torch.equal(result, expected) and torch.equal(x.grad, expected)


def test_each_replay_of_a_graph_draws_what_a_call_would(drop):
    x = ones(3000)
    expected = [twice(drop, x).tolist() for _ in range(3)]
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        result = twice(drop, x)
    torch.manual_seed(7)
    assert [graph.replay() or result.tolist() for _ in range(2)] + [twice(drop, x).tolist()] == expected


@pytest.mark.parametrize("randomness", ["error", "same", "different"])
def test_vmap_raises(drop, randomness):
    x = ones(4, 8)
    for function in (drop, lambda row: row + drop(x[0])):
        with pytest.raises(NotImplementedError, match="drop draws random numbers, so vmap cannot take it"):
            torch.vmap(function, randomness=randomness)(x)


def test_no_derivative_runs_the_formula_with_other_numbers(package, drop):
    x = ones(8, requires_grad=True)
    (gradient,) = torch.autograd.grad(drop(x).square().sum(), x, create_graph=True)
    with pytest.raises(NotImplementedError, match="nor a second derivative"):
        gradient.sum().backward()
    with pytest.raises(NotImplementedError, match="drop draws random numbers"):
        torch.func.jvp(drop, (x,), (x,))
    assert importlib.import_module("random_ops._formulas").FORMULAS == {}


def test_func_grad_and_export(drop):
    expected = drop(ones(50))
    torch.manual_seed(7)
    assert torch.equal(torch.func.grad(lambda x: drop(x).sum())(ones(50)), expected)

    class Model(torch.nn.Module):
        def forward(self, x):
            return drop(x)

    exported = torch.export.export(Model(), (ones(50),)).run_decompositions().module()
    torch.manual_seed(7)
    assert torch.equal(exported(ones(50)), expected) and not torch.equal(exported(ones(50)), expected)


def test_statistics_tell_a_bias_from_chance():
    generator = torch.Generator().manual_seed(0)

    def masks(p, repeats=1):
        draws = torch.rand(16, 6000 // repeats, generator=generator)
        return list((draws >= p).float().repeat_interleave(repeats, 1))

    assert (
        distribution_fault(masks(0.1), masks(0.1))
        == distribution_fault(masks(0.1, 600), masks(0.1, 600))
        == ""
    )
    assert "of its elements are at most 0" in distribution_fault(masks(0.13), masks(0.1))
    assert "pairs of neighbours" in distribution_fault(masks(0.1, repeats=2), masks(0.1))


def test_modelled_time(drop, profiled):
    x = ones(1 << 21, dtype=torch.bfloat16, requires_grad=True)
    with profiled() as found:
        drop(x, 0.1).backward(x.detach())
    bits, forward, backward = found.launches
    assert bits.kernel == "philox_kernel" and bits.bank_conflict_cycles < 0.01 * bits.vector_cycles
    assert bits.vector_cycles < 43 * x.numel() / 64
    assert "general" not in forward.kernel + backward.kernel
