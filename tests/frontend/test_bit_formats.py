"""view(dtype), the 8-bit floats and random numbers, as far as a formula's graph shows them."""

import itertools

import pytest
import torch
from support.graph_meaning import analysed, in_python, loaded, run
from support.specs import errors, plan, render, spec

from opgen.dtypes import Dtype
from opgen.export.limits import needs_torch_package

NAMES = [dtype.value for dtype in Dtype if dtype is not Dtype.BOOL]
UNARY = "op(Tensor x) -> Tensor"
STORED = "h = x.to(torch.float8_e5m2)\nreturn "


@pytest.mark.parametrize("source", NAMES)
def test_a_view_as_any_dtype_has_the_same_bytes(source):
    # No float is NaN while every byte is below 0x7C, or that with the sign.
    codes = torch.randint(0x7C, (3, 16), generator=torch.Generator().manual_seed(0))
    x = (codes + 0x80 * (codes % 3 == 0)).byte().view(getattr(torch, source))
    for target in NAMES:
        (found,) = run(analysed(loaded(UNARY, [source]), f"x.view(torch.{target})"), x)
        assert found.dtype is getattr(torch, target)
        assert torch.equal(found.contiguous().view(torch.uint8), x.view(torch.uint8)), target


@pytest.mark.parametrize("shape", [(), (2, 3)])
def test_a_wider_view_needs_whole_elements(shape):
    with pytest.raises(RuntimeError, match=r"0-dim|whole elements"):
        run(analysed(loaded(UNARY, ["int16"]), "x.view(torch.int32)"), torch.zeros(shape, dtype=torch.int16))


@pytest.mark.parametrize(
    ("name", "limit"), list(itertools.product(NAMES[-2:], ["min", "max", "eps", "tiny"]))
)
def test_finfo_of_a_float8(name, limit):
    text, x = f"x * torch.finfo(torch.{name}).{limit} * torch.{name}.is_floating_point", torch.ones(1)
    assert run(analysed(loaded(UNARY), text), x) == in_python(text, x=x)


@pytest.mark.parametrize(
    "use",
    "h+1 h*x -h h>0 h.sigmoid() h.sum() h.amax() h.cumsum(0) h.sort().values h.softmax(0) x[h] "
    "torch.cat([h,x]) torch.where(x>0,h,x) h.index_add(0,x.long(),h) torch.rand_like(h)".split(),
)
def test_arithmetic_in_a_float8_is_refused_at_its_line(use):
    message = errors(spec(UNARY, STORED + use, ["float32"], backward="none"))
    assert "op_specs/op.yaml:" in message and "float8_e5m2 is only for storage" in message


@pytest.mark.parametrize(
    ("compute", "keys", "cause"),
    [
        (STORED + "h.float()", {}, "no gradient through a float8"),
        ("h = x * 2\nh.view(torch.int32).zero_()\nreturn h", {}, "a write cannot pass between"),
        ("h = x * 2\nv = h.view(torch.int32)\nh += 1\nreturn v", {}, "a write cannot pass between"),
        ("x.view(torch.bool)", {}, "a view as bool"),
        ("x", {"backward": {"x": "grad * torch.rand_like(x)"}}, "a gradient cannot draw"),
        ("h = x.clone()\nh[x > 0] = F.dropout(x[x > 0])\nreturn h", {}, "cannot be drawn for rows"),
        ("sum(torch.rand_like(x) for _ in range(17))", {}, "more than the limit of 16"),
        ("torch.rand_like(x, dtype=torch.int32)", {}, "floats only"),
    ],
)
def test_refusal(compute, keys, cause):
    assert cause in errors(spec(UNARY, compute, ["float32"], **keys))


def test_a_detached_float8_lets_the_gradient_go_round_it():
    (planned,) = plan(spec(UNARY, STORED + "x + (h.float() - x).detach()", ["float32"]))
    assert planned.operator.backward


def test_only_the_torch_package_draws_or_takes_a_float8():
    texts = ["F.dropout(x)", STORED + "h", STORED + "h.view(torch.uint8)"]
    reasons = [needs_torch_package(analysed(loaded(UNARY), text)) for text in texts]
    assert "generator" in reasons[0] and "float8" in reasons[1] and reasons[2] == ""


def test_a_project_that_draws_nothing_has_no_generator():
    for compute, count in (("x * 2", 0), ("F.dropout(x)", 7)):
        files = render(spec(UNARY, compute, ["float32"], backward="none"))
        assert sum("philox" in path or "random" in path for path in files) == count
