"""A traced formula computes what its function does, on every path."""

import itertools
import math
from math import sqrt

import pytest
import torch
import torch.nn.functional as F

from opgen.converting.from_torch import from_torch
from opgen.errors import UsageError
from opgen.project.scaffold import NewOperator, loaded, spec_text
from opgen.verify.reference import evaluate, passes_checks
from opgen.verify.torch_calls import Arithmetic, Dual

WEIGHT = torch.ones(3)


def _swish(v, beta=1.5):
    return v * torch.sigmoid(beta * v)


def gate(x, y, bias: torch.Tensor | None = None, *, scale: float = 2, clip=False):
    """A gate."""
    h = x if bias is None else x + bias
    gated = h * _swish(y) * float(scale)
    if clip:
        gated = gated.clamp(-1, 1)
    return gated, h > 0


def horner(x):
    total = torch.zeros_like(x)
    for coefficient in (1.0, -2.0, sqrt(2) * torch.tensor(0.5)):
        total = total * x + coefficient
    total *= -2
    total.add_(1)
    F.relu(total, inplace=True)
    return (-2) ** (total > 0) - (1 - x) / (x - float("inf"))


def in_place(x):
    other_name = y = x * 2
    y **= 2
    y %= 3
    whole = (x * 4).int() + 1
    whole += (x * 4).long()
    whole |= 1
    return other_name, whole, (x + 0).gt_(0)


def attend(x, mask, mode="none"):
    if x.shape[-1] % 2 != 0:  # pytest would rewrite an assert
        raise AssertionError
    x = x / math.sqrt(x.size(-1) * len(x.shape))
    if mode == "tanh":
        x = F.gelu(x, approximate=mode)
    elif mode != "none":
        raise ValueError(f"no {mode}")
    return F.softmax(x.masked_fill(mask, torch.finfo(x.dtype).min), dim=-1)


def pairs(x, y=None, bias=None):
    first, second = x.chunk(2, dim=-1)
    highest, at = x.view(*x.shape[:-1], -1, 2).max(-1)
    normed = F.layer_norm(x, x.shape[-1:], y if isinstance(y, torch.Tensor) else None, bias)
    return torch.cat((-second, highest + first), -1) + F.logsigmoid(normed), at + torch.special.expit(
        x[..., ::2]
    )


def _traced(name, tmp_path, **given):
    return spec_text(from_torch(f"{__name__}:{name}", NewOperator("op", **given), tmp_path))


@pytest.mark.parametrize("function", [gate, horner, in_place, attend, pairs])
def test_the_formula_is_the_function(function, tmp_path):
    spec = loaded("op", _traced(function.__name__, tmp_path))
    x, y, bias, mask = (
        torch.randn(shape, generator=torch.manual_seed(at)) for at, shape in enumerate([(3, 4), 4, 4, 4])
    )
    choices = {"x": [x], "y": [y], "bias": [bias], "mask": [mask > 0], "scale": [0.5], "clip": [True, False]}
    choices["mode"] = ["none", "tanh"]
    names = [argument.name for argument in spec.schema.arguments]
    for values in itertools.product(*(choices[a.name] + [None] * a.optional for a in spec.schema.arguments)):
        call = dict(zip(names, values, strict=True))
        given = {name: Dual.of(v, v.dtype) if torch.is_tensor(v) else v for name, v in call.items()}
        expected = function(**call)
        got = [result.wide for result in evaluate(spec, given, Arithmetic(torch.float32))]
        torch.testing.assert_close(got, list(expected) if isinstance(expected, tuple) else [expected])
        assert passes_checks(spec, call)


def test_the_spec_reads_like_the_function(tmp_path):
    spec = loaded("op", _traced("gate", tmp_path))
    assert str(spec.schema) == (
        "op(Tensor x, Tensor y, Tensor? bias=None, *, float scale=2.0, bool clip=False) -> (Tensor, Tensor)"
    )
    assert spec.compute.value.splitlines()[0] == "h = x if bias is None else x + bias"
    assert (spec.doc, spec.reference.value) == ("A gate.", f"{__name__}:gate")
    assert (math.sqrt, "len" in globals()) == (sqrt, False)


def test_what_the_function_refuses_becomes_checks(tmp_path):
    spec = loaded("op", _traced("attend", tmp_path))
    call = {"x": torch.ones(4), "mask": torch.ones(4).bool(), "mode": "none"}
    assert not passes_checks(spec, call | {"mode": "other"})
    assert not passes_checks(spec, call | {"x": torch.ones(3)})


def by_value(x):
    return x if x.sum() > 0 else -x


def scan(x):
    y = x * 2
    return torch.cumsum(y, -1) + 1


def writes(x):
    x += 1
    return x


def writes_a_viewed_tensor(x):
    part = (y := x * 2)[0]
    y.add_(1)
    return part


def picks_rows(x):
    return x[[0, 1]] * 2


def picks_columns(x):
    return x[:, (0, 1)] * 2


def captures(x):
    return x * WEIGHT


def loops(x, n=3):
    for _ in range(n):
        x = x * x
    return x


def endless(x, n=3):
    while n > 0:
        x, n = x * 2, n - 1
    return x


def takes_any(x, *rest):
    return x


def gives_a_dict(x):
    return {"y": x}


def fails(x):
    return x + 1 / 0


@pytest.mark.parametrize(
    ("function", "line", "message"),
    [
        (by_value, 1, "this condition depends on a tensor's values"),
        (scan, 2, "no tiling policy can schedule 'cumsum'"),
        (writes, 1, "'+=' writes an argument"),
        (writes_a_viewed_tensor, 2, "'add_' writes an argument, or a tensor that shares its memory"),
        (picks_rows, 1, "a list cannot index a tensor"),
        (picks_columns, 1, "a list cannot index a tensor"),
        (captures, 1, "a formula cannot hold a tensor that is not an argument"),
        (loops, 1, "this needs the value of an argument"),
        (endless, 1, "the function has more than the limit of 64 paths"),
        (takes_any, 0, "an operator has a fixed list of arguments, and no '*rest'"),
        (gives_a_dict, 0, "the function must return a tensor"),
        (fails, 1, "tracing stops here, with ZeroDivisionError"),
    ],
)
def test_a_refusal_names_the_line(function, line, message, tmp_path):
    with pytest.raises(UsageError) as raised:
        _traced(function.__name__, tmp_path)
    place, _, reason = str(raised.value).partition(": ")
    assert f"test_from_torch.py:{function.__code__.co_firstlineno + line}:" in place
    assert reason.startswith(message)


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("nowhere:f", "cannot import nowhere:f"),
        ("f", "takes MODULE:FUNCTION"),
        ("torch.nn:GELU", "is not a function"),
        ("torch:sigmoid", "give them with --schema"),
    ],
)
def test_a_bad_target(target, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        from_torch(target, NewOperator("op"), tmp_path)


def test_a_file_is_named_as_the_project_finds_it(tmp_path, monkeypatch):
    (tmp_path / "traced_layers").mkdir()
    (tmp_path / "traced_layers/gates.py").write_text("f = lambda x: x.tanh()\n")
    monkeypatch.chdir(tmp_path / "traced_layers")
    for target in ("gates:f", "gates.py:f", "traced_layers.gates:f"):
        new = from_torch(target, NewOperator("op"), tmp_path)
        assert (new.reference, new.compute) == ("traced_layers.gates:f", "x.tanh()")
