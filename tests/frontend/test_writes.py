"""Writes reach the tensors that they reach in PyTorch, and no others."""

import random
from collections import Counter

import pytest
import torch
from support.graph_meaning import analysed, difference, in_python, loaded, run
from support.random_writes import random_writes
from support.specs import errors, spec

from opgen.spec.source import SpecError

SCHEMA = "op(Tensor(a!) p, Tensor g, Tensor i, int n) -> Tensor"
BLANK = loaded(SCHEMA, ["float32", "int64"], arg_dtypes={"i": ["int64"]})
P = torch.arange(24.0).view(4, 6) - 7
OVERLAP = "reads a view of what it writes"


def differs(operator, text, dtype=torch.float32, index=(3, 0), n=2):
    p, g, i = P.to(dtype, copy=True), (P * P % 5).to(dtype), torch.tensor(index)
    before = g.clone()
    found = difference(
        lambda: run(operator, p.clone(), g, i, n), lambda: [*in_python(text, p=p, g=g, i=i, n=n), p]
    )
    return found if torch.equal(g, before) else "PyTorch wrote g"


WRITES = [
    "h = g * 2\nh.relu_()\nv = h[:, :4]\nv.mul_(2)\nh",
    "a, b = g * 2, g * 2\na += 1\na * 100 + b",
    "a = b = g * 2\na += 1\nb",
    "a = g * 2\nb = a.clone()\nc = +a\na.zero_()\nb + c",
    "(g * 2).add_(1).mul_(g).neg_()",
    "torch.zeros(4, 6).copy_(g[0]).clamp_(max=2)",
    "h = g * 1\nF.relu(h[1], inplace=n > 0)\nh",
    "def double(t):\n  t *= 2\n  t = t + 1\n  t += 5\nh = g + 1\ndouble(h[1])\ndouble(h.T[2])\nh",
    "h = g + 1\nparts = list(h.unbind(0)[k] for k in range(2))\nfor t in parts:\n  t -= 3\nparts[1] *= 2\nh",
    "h = g + 1\nbefore = h.T\nh[1] = 9\nafter = h.T\nh[:, 2] *= 3\nbefore * 100 + after",
    "h = g + 1\na, b = h.chunk(2, -1)\na.mul_(b)\nb += a\nh",
    "h = g + 1\na, b = h.split([n, 6 - n], -1)\na[:, :1] = b[:, :1].clone()\nh",
    "h = g + 1\nh[:, ::2] = h[:, 1::2]\nh[:, 0] += h[:, -1]\nh[:2] -= h[2:]\nh",
    "h = g + 1\nh[0], h[1] = h[1] * 1, h[0] * 1\nh",
    "h = g + 1\nh[0], h[1] = h[1], h[0]\nh",
    "h = g + 1\nh[1:] = h[:-1].clone()\nh",
    "h = g + 1\nh[n] = h[0]\nh",
    "h = g + 1\nh[..., n:] = 0.5\nh[None, -1] = g[None, None, 0]\nh[:] += h\nh",
    "h = g + 1\nh.view(-1)[3::5] = 0\nh.view(2, 12).T[n] += 1\nh.unflatten(1, (2, 3))[:, 1, ::2] = -1\nh",
    "h = g + 1\nh[h > 2] = -1\nh[g[:, 0] > 2] = 7\nh",
    "h = g + 1\nh[i] += g[1]\nh[i] *= 2\nh.T[i] = 0\nh",
    "h = g + 1\nh[:, [0, -2]] = h[:, (1, n)] * 2\nh[[0, 1], [2] + [3]] += 1\nh[[2, 0, 0]]",
    "h = g + 1\nrows = h[i]\nrows += 1\nrows",
    "h = g + 1\nrows = h[i]\nh.zero_()\nrows",
    "h = g + 1\nf = h.float()\nf.add_(1)\nh",
    "h = g + 1\nf, k = h[0].float(), h.long()\nf += 1\nk[0] *= 3\nh[0, 0] = 5\nf + k + h",
    "h = g + 1\nd = h.detach()\nd[0] = 3\nh += 1\nd + h",
    "h = (g + 1).reshape(-1)\nh += 1\nh[::2] = 0\nh",
    "h = g.to(torch.float32, copy=True)\nh += 1\nh",
    "out = torch.zeros_like(g)\nfor k in range(3):\n  out[:, 2 * k] = g[:, k]\nout",
    "h = g.sum(0)\nh += g\nh",
    "h = g > 1\nh += g\nh",
    "h = g * 1\nh *= 0.5 * n\nh",
    "h = g.sum()\nh += 1\nh[...] = h * 2\nh",
    "values, at = g.max(1)\nat += 1\nvalues[0] = 3\nvalues + at",
    "with torch.no_grad():\n  h = g * 2\n  h[0] += 1\nh",
    "p[..., n:] = g[:, n:] * 2\np[:, 0] += 1\np * 1",
    "v = p.T[1]\np[2] = 0\nv *= 3\nv + p[:, 0]",
    "f = p.float()\nf[0] += 1\nf * 1",
    "p[i] += 1\np[p < 0] = 0\np[i] * 1",
]


@pytest.mark.parametrize("text", WRITES)
def test_a_write_is_pytorchs(text):
    *lines, last = text.split("\n")
    text = "\n".join([*lines, f"result = ({last}) * 1", "p *= 2", "result"])
    operator = analysed(BLANK, text)
    for dtype in (torch.float32, torch.int64):
        for index, n in (((3, 0), 2), (1, 0), ([[1], [-1]], -1)):
            assert differs(operator, text, dtype, index, n) == "", (dtype, index, n)


@pytest.mark.parametrize("first", range(0, 4000, 200))
def test_random_writes(first, exhaustive):
    if first >= 400 and not exhaustive:
        pytest.skip("needs --exhaustive")
    counts = Counter()
    for seed in range(first, first + 200):
        text = random_writes(random.Random(seed), P)
        try:
            operator = analysed(BLANK, text)
        except SpecError as error:
            assert OVERLAP in str(error) or "view or a copy" in str(error), f"{error}\n{text}"
            counts["refused"] += 1
            continue
        for dtype in (torch.float32, torch.int64):
            found = differs(operator, text, dtype)
            assert found == "" or OVERLAP in found, f"seed {seed}, {dtype}:\n{text}"
            counts["overlapped" if found else "compared"] += 1
    assert counts["compared"] > 300


def test_a_write_to_a_cast_costs_a_path_only_if_its_source_is_read_again():
    start = "h = g + 1\nf = h.float()\nf += 1\np += 1\n"
    assert [len(analysed(BLANK, start + last).branches) for last in "fh"] == [1, 2]


def test_a_call_in_which_a_cast_makes_no_copy_cannot_write_the_argument():
    operator = analysed(loaded("op(Tensor x, Tensor y) -> Tensor", ["bfloat16"]), "x.float().mul_(y)")
    assert run(operator, P.bfloat16(), P.bfloat16())[0].equal(P * P)
    with pytest.raises(RuntimeError, match="'mul_' would write 'x'"):
        run(operator, P[0, 0], P.bfloat16())


def test_slices_that_overlap_in_a_call_raise():
    operator = analysed(BLANK, text := "p[:2] = p[n : n + 2]\np * 1")
    assert differs(operator, text, n=2) == ""
    with pytest.raises(RuntimeError, match=OVERLAP):
        run(operator, P, P + 1, torch.tensor(0), 1)


@pytest.mark.parametrize(
    ("text", "cause", "suggestion"),
    [
        ("x[0] = 1", "writes 'x', which the operator may not write", "Tensor(a!)"),
        ("x.T[0] += 1", "writes 'x', which", "clone()"),
        ("x.detach().zero_()", "writes 'x', which", ""),
        ("h = x.float(); h *= 2", "writes 'x' where that has the dtype already", "h = h * ..."),
        ("h = x.reshape(-1); h.abs_()", "where PyTorch can do without a copy", "clone()"),
        ("h = x * 2; h.flatten().abs_(); x = h * 1", "whether flatten() gave a view or a copy", "view()"),
        ("h = x * 2; h[1:] = h[:-1]", OVERLAP, "clone()"),
        ("h = x * 2; h -= h[0]", OVERLAP, "clone()"),
        ("h = x * 2; h[0] += h[:, 0]", OVERLAP, "clone()"),
        ("h = x * 2; h[x.long()] = h", OVERLAP, "clone()"),
        ("(x * 2)[None].expand(2, -1).add_(1)", "result of expand()", "clone()"),
        ("h = x * 2; h.data = x", "an attribute cannot be assigned", "copy_()"),
        ("h = x * 2; h.unsqueeze_(0)", "'unsqueeze_' is not supported", "h = h.unsqueeze(0)"),
        ("with torch.no_grad():\n  h = x.float()\nx = h * x", "from under torch.no_grad()", ".detach()"),
    ],
)
def test_refusal(text, cause, suggestion):
    heading, _, marker = errors(spec("op(Tensor x) -> Tensor", f"{text}\nreturn x")).split("\n")[:3]
    assert cause in heading
    assert suggestion in marker
