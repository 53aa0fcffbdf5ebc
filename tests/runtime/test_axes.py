"""Which dimensions a formula is parallel in. Each that is found is also tried, on the CPU."""

from fractions import Fraction

import pytest
import torch
from support.specs import spec

from opgen.emit.formulas import formula_of
from opgen.project.compile import load_specs
from opgen.runtime import axes
from opgen.runtime.aten_programs import Meta
from opgen.runtime.batching import find_lift
from opgen.runtime.calls import Call
from opgen.spec.source import Source

# Equal sizes hide no mistake behind a shape.
X = torch.randn(4, 4, 4, generator=torch.Generator().manual_seed(0))


def call_of(text, x=X, **keys):
    (read,) = load_specs([Source("op.yaml", spec("op(Tensor x) -> Tensor", text, **keys))], [])
    return Call(formula_of(read), {"x": Meta.of(x)}, {})


# For each dimension of x: that of the result, "sum" or "mean" if it is reduced, or None if it stays whole.
PLACEMENTS = {
    "gelu(x) * x[:, :1]": [0, None, 2],
    "x.softmax(1) + x.cumsum(-1)": [0, None, None],
    "x.sum(1)": [0, "sum", 1],
    "-x.mean(1) * 2": [0, "mean", 1],
    "x.sum(1) + 1": [0, None, 1],
    "x.sum(1).exp()": [0, None, 1],
    "1 / x.sum(1)": [0, None, 1],
    "x.sum(1) / x.size(1)": [0, None, 1],
    "x.sum(1) + x.mean(1)": [0, None, 1],
    "x.amax(0)": [None, 0, 1],
    "(x > 0).any(0)": [None, 0, 1],
    "F.mse_loss(x, x.sin())": ["mean"] * 3,
    "x * x.size(0)": [None, 1, 2],
    "x if x.size(0) > 2 else -x": [None, 1, 2],
    "x + arange(x.size(-1))": [0, 1, None],
    "x * index(1)": [0, None, 2],
    "x * ones(x.size(-1) + 1).sum()": [0, 1, None],
    "x + x.transpose(0, 1)": [None, None, 2],
    "x.permute(2, 0, 1) * 2": [1, 2, 0],
    "x.flatten(1) * 2": [0, 1, None],
    "x.reshape(-1, 2).sum(-1)": [0, None, None],
    "x.unflatten(-1, (2, -1)).prod(-2)": [0, 1, None],
    "x.unflatten(-1, (-1, 2)).prod(-1)": [0, 1, 2],
    "x[..., ::2] * x[..., 1::2]": [0, 1, None],
    "cat(x.chunk(2, 1)[::-1], 1)": [0, None, 2],
    "stack((x, -x), 1)": [0, 2, 3],
    "x.flip(0).roll(1, 1)": [None, None, 2],
    "F.pad(x, (1, 0))": [0, 1, None],
    "x.tril()": [0, None, None],
    "x @ x.mT": [0, None, "sum"],
    "x.sort(1).values": [0, None, 2],
    "x.gather(1, x.argmax(1, keepdim=True))": [0, None, 2],
    "x.gather(1, x.unflatten(0, (-1, 2)).argmax(1))": [None, None, 2],
    "x[:, x.new_tensor([2, 0]).long()]": [0, None, 2],
    "F.layer_norm(x, x.shape[1:])": [0, None, None],
    "h = x * 2\nh[:, 0] = x[:, 1]\nh[..., :1] += 1\nreturn h": [0, None, None],
}


@pytest.mark.parametrize("text", PLACEMENTS)
def test_the_pieces_of_a_result(text):
    whole = call_of(text)
    (expected,) = whole.formula.compute(x=X)
    found = []
    for dim in range(3):
        pieces = X.chunk(2, dim)
        (placement,) = axes.placements(whole.but({"x": pieces[0].shape}), whole, Fraction(1, 2)) or [None]
        found.append(placement + expected.dim() if isinstance(placement, int) else placement)
        if placement:
            results = [whole.formula.compute(x=piece)[0] for piece in pieces]
            is_piece = isinstance(placement, int)
            joined = (
                torch.cat(results, placement) if is_piece else getattr(torch.stack(results), placement)(0)
            )
            torch.testing.assert_close(joined, expected)
    assert found == PLACEMENTS[text]


@pytest.mark.parametrize(
    ("gradient", "is_parallel"),
    [("grad * result", True), ("0", True), ("grad / grad.abs().amax()", False), ("grad / len(x)", False)],
)
def test_a_written_gradient_must_be_parallel_too(gradient, is_parallel):
    whole = call_of("exp(x)", backward={"x": gradient})
    assert bool(axes.placements(whole.but({"x": (2, 4, 4)}), whole, Fraction(1, 2))) == is_parallel


@pytest.mark.parametrize(
    ("text", "shapes", "expected"),
    [
        ("x.softmax(-1)", {}, (4, 4, 4, 4)),
        ("x.softmax(1)", {}, (16, 4, 4)),
        ("x.softmax(0)", {}, (4, 16, 4)),
        ("x.softmax(-1)", {"x": ["A", "B", "C"]}, (16, 4, 4)),
        ("x - x.mean()", {}, None),
        ("x / x.dim()", {}, (16, 4, 4)),
        ("x / x.numel()", {}, None),
    ],
)
def test_where_a_batch_goes(text, shapes, expected):
    lift = find_lift(call_of(text, shapes=shapes), frozenset("x"), frozenset(), 4)
    assert (lift and lift.call.tensors["x"].shape) == expected
