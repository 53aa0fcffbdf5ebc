"""Seeded formulas in the spellings that fusion guesses at, in shapes that prove it right and wrong."""

import random
from collections import Counter

import pytest
import torch
from support.graph_meaning import ERRORS, analysed, in_python, loaded
from support.schedule_meaning import ScheduledCall

from opgen.passes.fusion import windows
from opgen.passes.fusion.schedules import schedules
from opgen.spec.source import SpecError

SCHEMA = "f(Tensor x, Tensor w) -> Tensor"
REDUCTIONS = ["sum", "amax", "amin", "mean", "var"]
# Each takes h, and gives one of nearly the same shape.
STEPS = [
    "h * w",
    "h - h.{r}({d}, keepdim=True)",
    "h - h.{r}({d}).unsqueeze({e})",
    "h / (h.abs().{r}({d}) + 1)[:, None]",
    "h + h.{r}({d})[..., None]",
    "h * h.{r}({d}).view(-1, 1)",
    "h - h.{r}({d})",
    "h - h.{r}()",
    "h - h.{r}((-2, -1))[..., None, None]",
    "h - (h.{r}({d}) + w.sum()).unsqueeze({d})",
    "F.rms_norm(h, h.shape[-1:], eps=1e-3)",
    "F.layer_norm(h, [h.size(-1)])",
    "F.rms_norm(h, w.shape, w, 1e-3)",
    "h.softmax({d})",
    "h.transpose({d}, {e})",
    "h.narrow({d}, 1, h.size({d}) - 1)",
    "h[:, 1:]",
    "h[::2]",
    "(lambda a, b: torch.cat((a - 2 * b, b + a), {d}))(*h.chunk(2, {d}))",
    "(lambda a, b: a * b)(*h.chunk(2, {d}))",
    "(lambda a, b, c: a * b + c)(*h.chunk(3, {d}))",
    "h * 3 + torch.cat((-h[..., h.size(-1) // 2 :], h[..., : h.size(-1) // 2]), {d})",
    "h * 3 + torch.cat(h.chunk(2, {d})[::-1], {d})",
    "h * w + torch.stack((-h[..., 1::2], h[..., ::2]), -1).flatten(-2)",
    "h[:, : h.size(1) // 2] - h[:, h.size(1) // 2 :]",
    "(lambda p: p[..., :-2] - 2 * p[..., 1:-1] + p[..., 2:] * h)(F.pad(h, ({n}, 2 - {n}), value=0.5))",
    "(lambda p: p[: h.size(0)] + 2 * p[1:])(torch.cat((h[:1] * 3, h)).tanh())",
    "F.pad(h, (1, 2))[..., {n} :]",
    "h.flip(-1) * h.roll({n}, -1)",
    "F.pad(h, (2, {n}), 'replicate').unfold(-1, 2, 1).sum(-1)",
    "h.tile(2)[..., {n} :]",
    "h - h.diagonal(0, -2, -1).mean()",
]


def random_formula(rng):
    def filled(step):
        dims = [rng.choice([-1, -1, -1, 1, 1, 0, -2, 2]) for _ in range(2)]
        return step.format(r=rng.choice(REDUCTIONS), d=dims[0], e=dims[1], n=rng.randrange(3))

    lines = [f"h = {filled(step)}" for step in rng.choices(STEPS, k=rng.randint(1, 3))]
    return "\n".join(["h = x", *lines, filled(rng.choice(["return h", "return h", "return h.{r}({d})"]))])


def check(seed, counts):
    rng = random.Random(seed)
    text, rank = random_formula(rng), rng.choice([None, None, 2, 3])
    keys = {"shapes": {"x": ["A", "B", "C"][-rank:], "w": ["C"]}} if rank else {}
    try:
        operator = analysed(loaded(SCHEMA, **keys), text)
    except SpecError:
        counts["refused"] += 1
        return
    (branch,) = operator.branches
    if not operator.is_staged:
        return
    own = schedules(operator, branch)
    for _ in range(6):
        size = rng.choice([2, 4, 6, 6])
        shape = [rng.choice([size, size, 1, 3, 6]) for _ in range(rank or rng.randint(0, 4))]
        x, w = (torch.randn(each, generator=torch.manual_seed(seed)) for each in (shape, shape[-1:]))
        try:
            (expected,) = in_python(text, x=x.double(), w=w.double())
        except ERRORS:
            continue
        (found,), taken = ScheduledCall(operator, [x, w]).run(own)
        torch.testing.assert_close(found, expected, equal_nan=True, msg=f"seed {seed}, {shape}:\n{text}")
        counts["guessed right" if taken.conditions else "guessed wrong" if own[1:] else "sure"] += 1


@pytest.mark.filterwarnings("ignore:.*degrees of freedom")
def test_every_schedule_gives_what_python_does(exhaustive, monkeypatch):
    monkeypatch.setattr(windows, "_FEWEST_ELEMENTS", 1)
    counts, formulas = Counter(), 10_000 if exhaustive else 300
    for seed in range(formulas):
        check(seed, counts)
    print(dict(counts))
    assert counts["refused"] < formulas / 5
    assert min(counts[outcome] for outcome in ("sure", "guessed right", "guessed wrong")) > formulas / 4
