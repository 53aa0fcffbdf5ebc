"""Products, permutations and pads in every rank, against PyTorch."""

import itertools
import random

import pytest
import torch
from support.graph_meaning import analysed, difference, in_python, loaded, run
from support.specs import errors, spec

from opgen.spec.source import SpecError

SCHEMA = "op(Tensor a, Tensor b, Tensor c) -> Tensor"
BLANK = loaded(SCHEMA)
SHAPES = [(), (3,), (1,), (0,), (2, 3), (3, 3), (3, 1), (3, 0), (0, 3), (2, 3, 3), (1, 3, 2), (2, 1, 2, 3)]


def tensor(shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(len(shape) + sum(shape)))


def differs(text, *shapes, operator=None):
    """Without an operator, the spec's `shapes` gives the ranks."""
    values = dict(zip("abc", map(tensor, (*shapes, (), ())), strict=False))
    named = {name: [f"{name.upper()}{at}" for at in range(value.dim())] for name, value in values.items()}

    def ours():
        try:
            return run(operator or analysed(loaded(SCHEMA, shapes=named), text), *values.values())
        except SpecError as error:
            raise RuntimeError(str(error)) from error

    return difference(ours, lambda: in_python(text, **values))


def assert_none_differs(found):
    assert {call: text[:200] for call, text in found.items() if text} == {}


@pytest.mark.parametrize("text", ["a @ b", "F.linear(a, b)", "a.mm(b)", "a.bmm(b)", "a.mv(b)", "a.dot(b)"])
def test_a_product_in_any_ranks(text):
    operator = analysed(BLANK, text)
    assert len(operator.branches) == 1
    pairs = list(itertools.product(SHAPES, SHAPES))
    assert_none_differs({pair: differs(text, *pair, operator=operator) for pair in pairs})
    assert_none_differs({pair: differs(text, *pair) for pair in pairs[:: 1 if "@" in text else 5]})


def test_the_bias_of_linear_broadcasts_to_the_product():
    operator = analysed(BLANK, text := "F.linear(a, b, c)")
    calls = itertools.product(
        [(3,), (4, 3), (5, 4, 3)], [(2, 3)], [(), (1,), (2,), (3,), (4, 2), (7, 5, 4, 2)]
    )
    assert_none_differs({shapes: differs(text, *shapes, operator=operator) for shapes in calls})


def random_einsum(rng):
    sizes = dict(zip("ijkL", rng.choices([2, 3, 4, 1, 2, 3, 4, 0], k=4), strict=True))
    terms, shapes = [], []
    for _ in range(rng.choice([1, 2, 2, 2, 3])):
        items = rng.sample("ijkL", rng.randint(0, 3))
        if rng.random() < 0.3:
            items.insert(rng.randint(0, len(items)), "...")
        lead = rng.choice([(), (2,), (3, 2), (3, 1)])
        shape = [n for item in items for n in (lead if item == "..." else [sizes[item]])]
        shapes.append(tuple(rng.choice([1, n + 1]) if rng.random() < 0.05 else n for n in shape))
        terms.append("".join(items))
    labels = [*sorted(set("".join(terms)) - {"."}), "..."]
    output = "".join(rng.sample(labels, rng.randint(0, len(labels))))
    equation = ",".join(terms) + ("" if rng.random() < 0.2 else f" -> {output}")
    return f"torch.einsum('{equation}', {', '.join('abc'[: len(terms)])})", shapes


@pytest.mark.parametrize("first", range(0, 600, 200))
def test_einsum(first):
    found = {}
    for seed in range(first, first + 200):
        text, shapes = random_einsum(random.Random(seed))
        found[text, *shapes] = differs(text, *shapes, operator=analysed(BLANK, text) if seed % 4 else None)
    assert_none_differs(found)


@pytest.mark.filterwarnings("ignore:.*deprecated")
@pytest.mark.parametrize(
    "text",
    [
        "a.T",
        "a.mT",
        "a.movedim(0, -1)",
        "a.movedim(-1, 1)",
        "a.movedim((0, -1), (2, 0))",
        "a.movedim((1, 0, 2), (-1, 1, 0))",
        "a.movedim((0, 1), (-1, 1))",
        "F.pad(a, (1, 2), value=1.5)",
        "F.pad(a, (-1, 1, 2, -1))",
        "F.pad(a, (0, a.size(-1) - 2))",
        "a.repeat(2, 1, 3)",
        "a.repeat(a.dim() - 1, 1)",
        "a.roll(-1, -1)",
        "a.roll((4, 1), (0, 1))",
        "a.roll(2)",
        "a.flip(0, -1)",
        "a.flip(-1) + torch.eye(a.dim(), 1).sum()",
        "a.new_ones(*a.shape, 2) * torch.tensor([1, -2.5]) + a.new_tensor(3)",
        "torch.tensor([[[1, 2]], [[3, a.dim()]]]) + a.sum()",
    ],
)
def test_an_arrangement_in_any_rank(text):
    operator = analysed(BLANK, text)
    shapes = [shape for shape in (*SHAPES, (2, 3, 4, 5, 1)) if "roll" not in text or 0 not in shape]
    assert_none_differs(
        {shape: differs(text, shape, operator=operator) or differs(text, shape) for shape in shapes}
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("torch.einsum('ii', a)", "a diagonal is not supported"),
        ("torch.einsum('ij,jk', a)", "2 term(s), for 1 operand(s)"),
        ("torch.einsum('ij->k', a)", "no operand of einsum has the label 'k'"),
        ("torch.einsum('i.j', a)", "no term of einsum"),
        ("torch.tensor([[1], [2, 3]])", "must have one length"),
        ("torch.tensor([0] * 65)", "limit of 64 numbers"),
        ("torch.tensor([a, b])", "torch.stack"),
    ],
)
def test_refusal(text, cause):
    assert cause in errors(spec(SCHEMA, text))
