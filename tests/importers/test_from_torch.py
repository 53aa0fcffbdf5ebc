"""A traced formula computes what its function does, on every path."""

import itertools
import math
from math import sqrt
from pkgutil import resolve_name

import pytest
import torch
import torch.nn.functional as F
from importers import with_gradients
from importers.in_python import run_formula
from importers.with_gradients import Round

from opgen.errors import UsageError
from opgen.importers.from_torch import from_torch
from opgen.project.scaffold import NewOperator, loaded, spec_text

WEIGHT = torch.ones(3)


def _swish(v, beta=1.5):
    return v * torch.sigmoid(beta * v)


def picks(x):
    return x[[0, 1]] * 2, x[:, (1, 0)]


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


def namesakes(x, y):
    rows = torch.embedding(x, (y > 0).long()) + F.embedding((y < 0).long(), x)
    lengths = torch.linalg.norm(x, 1, dim=0) + torch.ops.aten.linalg_vector_norm.default(x) + abs(y)
    return rows * math.remainder(x.size(0) + 0.5, 2), lengths, torch.max(x, 1).values + x.var(False)


def constants(x):
    return torch.max(x, torch.tensor(0)), torch.tensor(2.0) ** x, x[0, 0].half() * torch.tensor(0.1)


def writes_its_own(x):
    y = (x * 2).float()
    size = y.view(-1).numel()
    y += size
    return torch.relu_(y.t())


def writes_parts(x, y, clip=False):
    out = torch.empty_like(x)
    out[:, :2] = x[:, 2:] * 2
    out[:, 2:] = 1.5
    row, kept = out[1], out * 1
    out[:, 0] += x[:, 1]
    if clip:
        out[out > 1] = 1
    for at, half in enumerate(out.T.chunk(2)):
        half.mul_(at + 2)
    rows = torch.tensor([2, 0])
    out[rows] += y
    F.relu(row, inplace=True)
    return out, row + y, kept


def writes_a_cast(x):
    y = (x * 2).float()
    y[0] = 0
    first, second = y.split([1, 3], -1)
    second.add_(first.clone())
    return y


def multiplies(x, y):
    pieces = [piece * scale for piece, scale in zip(reversed(x.chunk(2, -1)), (2, 3), strict=True)]
    padded = F.pad(torch.cat(pieces, -1), (0, 0, 1, 0)) + x.new_zeros(4) + torch.tensor([1, 2, 3, x.size(0)])
    return padded @ y, torch.einsum("ij,kj->ik", x, x), F.linear(x, x.mT.movedim(0, 1)), sum(pieces)


def routes(x, y):
    scores = x.softmax(-1)
    weights, experts = torch.topk(scores + y, 2, dim=-1)
    weights = weights / weights.sum(-1, keepdim=True)
    ordered, order = x.sort(-1, descending=True)
    dropped = ordered.softmax(-1).cumsum(-1) > 0.7
    dense = torch.zeros_like(x).scatter_(1, experts, weights)
    dense.index_add_(0, order[0, :2] % 3, x.gather(1, order)[:2])
    dense[torch.arange(x.size(0)), experts[:, 0]] += 1
    kept = x.scatter(-1, order, ordered.masked_fill(dropped, 0))
    return dense, kept, x.cummax(0).values + x.median(0)[0] + x.take_along_dim(x.argsort(-1), -1)


def _traced(name, tmp_path, module=__name__, **given):
    return spec_text(from_torch(f"{module}:{name}", NewOperator("op", **given), tmp_path))


def _passes_checks(spec, call):
    return all(run_formula(check, call) for check in spec.checks)


def _calls(spec):
    x, y, bias, mask = (
        torch.randn(shape, generator=torch.manual_seed(at)).requires_grad_()
        for at, shape in enumerate([(3, 4), 4, 4, 4])
    )
    choices = {"x": [x], "y": [y], "bias": [bias], "mask": [mask > 0], "scale": [0.5], "beta": [0.5]}
    choices |= {"mode": ["none", "tanh"], "clip": [True, False], "learn": [True, False]}
    names = [argument.name for argument in spec.schema.arguments]
    for values in itertools.product(*(choices[a.name] + [None] * a.optional for a in spec.schema.arguments)):
        yield dict(zip(names, values, strict=True))


@pytest.mark.parametrize(
    "function",
    [
        *(gate, horner, in_place, attend, pairs, namesakes, constants, writes_its_own),
        *(writes_parts, writes_a_cast, multiplies, routes, picks),
    ],
)
@torch.no_grad()
def test_the_formula_is_the_function(function, tmp_path):
    spec = loaded("op", _traced(function.__name__, tmp_path))
    for call in _calls(spec):
        torch.testing.assert_close(run_formula(spec.compute, call), function(**call), rtol=0, atol=0)
        assert _passes_checks(spec, call)


@pytest.mark.parametrize(
    ("name", "surrogates"),
    [
        *((name, ()) for name in "in_a_block decorated nested by_a_flag as_statements in_inference".split()),
        *((name, ()) for name in "detached tuples rounded_aside Swish squared".split()),
        ("Round", ("x",)),
        ("round_through", ("x",)),
        ("gated", ("x", "bias")),
    ],
)
def test_the_gradients_are_the_functions(name, surrogates, tmp_path):
    spec = loaded("op", _traced(name, tmp_path, with_gradients.__name__))
    assert spec.test.surrogate_gradients == surrogates
    for call in _calls(spec):
        tensors = {key: value for key, value in call.items() if torch.is_tensor(value)}
        result, expected = run_formula(spec.compute, call), resolve_name(spec.reference.value)(*call.values())
        grad = torch.linspace(-30, 40, 12).view(3, 4)
        if spec.gradients:
            scope = {**call, "grad": grad, "result": result}
            got = [run_formula(spec.gradients[key], scope).sum_to_size(v.shape) for key, v in tensors.items()]
        else:
            got = torch.autograd.grad(result, [*tensors.values()], grad)
        wanted = torch.autograd.grad(expected, [*tensors.values()], grad, materialize_grads=True)
        torch.testing.assert_close([result, *got], [expected, *wanted])


class Forward(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.sign()


def test_a_function_without_a_backward_has_no_gradient(tmp_path):
    assert not loaded("op", _traced("Forward", tmp_path)).differentiable


def ramp(n: int, dtype: torch.dtype | None = None):
    return torch.arange(n, dtype=dtype)


def band(n: int, m: int):
    return torch.ones(n, m, dtype=torch.bool).tril()


def positive_ramp(n: int, dtype: torch.dtype):
    return torch.arange(n, dtype=dtype) > 0


def test_a_result_without_tensors_keeps_its_dtype(tmp_path):
    assert "\ndtypes: [bool]\n" in _traced("causal", tmp_path, with_gradients.__name__)
    assert "\ndtypes: [bool]\n" in _traced("band", tmp_path)
    assert "\ndtypes: [float32, float16, bfloat16, int64]\n" in _traced("ramp", tmp_path)
    with pytest.raises(UsageError, match="would convert this result"):
        _traced("causal", tmp_path, with_gradients.__name__, dtypes="float32")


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
    assert not _passes_checks(spec, call | {"mode": "other"})
    assert not _passes_checks(spec, call | {"x": torch.ones(3)})


def by_value(x):
    return x if x.sum() > 0 else -x


def finds(x):
    y = x * 2
    return torch.nonzero(y) + 1


def writes(x):
    x += 1
    return x


def writes_a_viewed_tensor(x):
    part = (y := x * 2).flatten()
    y.add_(1)
    return part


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


def writes_through_a_view(x):
    y = x * 2
    y.reshape(-1).add_(1)
    return y


def writes_an_unknown_view(x):
    y = x * 2
    torch.broadcast_tensors(x + 1, y)[1].add_(1)
    return y


def writes_out(x):
    torch.exp(x, out=(y := x * 2))
    return y


def writes_data(x):
    (y := x * 2).data = x.round()
    return y


def writes_unseen(x):
    y = x * 2
    with torch.no_grad():
        y.round_()
    return y


def casts_unseen(x):
    with torch.no_grad():
        y = x.float()  # for float32 this is x itself
    return x * y


def hooks(x):
    (y := x * 2).register_hook(torch.neg)
    return y


def starts_a_gradient(x):
    return x.detach().requires_grad_() * 2


def asks_the_mode(x):
    return x * 2 if torch.is_grad_enabled() else x


HOOKED = torch.nn.Tanh()
HOOKED.register_full_backward_hook(lambda module, into, out: out)


def calls_a_hooked_module(x):
    return HOOKED(x)


def packs(x):
    with torch.autograd.graph.saved_tensors_hooks(torch.Tensor.half, torch.Tensor.float):
        return x.exp()


def autocasts(x):
    with torch.autocast("cpu"):
        return x.exp()


def asserts(x):
    torch._assert(x.dim() == 2, "a matrix")
    return -x


def after_a_function(x):
    whole = Round.apply(x)
    return whole * 2


def before_a_function(x):
    return Round.apply(x * 2)


def a_function_on_one_path(x, training=True):
    return Round.apply(x) if training else x.round()


def a_function_and_more(x):
    return Round.apply(x), x * 2


def hides_a_module(F):
    return -F


@pytest.mark.parametrize(
    ("function", "line", "message"),
    [
        (writes_through_a_view, 2, "'add_' writes an argument, or a tensor that may or may not share"),
        (writes_an_unknown_view, 2, "'add_' writes an argument, or a tensor that may or may not share"),
        (writes_out, 1, "a formula cannot give 'exp' an 'out'"),
        (writes_data, 1, "a formula cannot set a tensor's 'data'"),
        (writes_unseen, 3, "'round_' changes a tensor without autograd's knowledge"),
        (casts_unseen, 2, "with gradients off, 'float' may give its own tensor"),
        (hooks, 1, "an operator cannot keep what 'register_hook' does"),
        (starts_a_gradient, 1, "an operator cannot keep what 'requires_grad_' does"),
        (asks_the_mode, 1, "an operator computes the same in every grad mode"),
        (calls_a_hooked_module, 1, "this Tanh has a backward hook"),
        (packs, 2, "this line runs under hooks on saved tensors"),
        (autocasts, 2, "autocast chooses"),
        (asserts, 1, "a formula cannot call torch._assert"),
        (after_a_function, 1, "the backward of Round can be kept only if it takes the arguments"),
        (before_a_function, 1, "the backward of Round can be kept only if it takes the arguments"),
        (a_function_on_one_path, 1, "the backward of Round can be kept only if every path has one"),
        (a_function_and_more, 1, "the backward of Round can be kept only for one result"),
        (positive_ramp, 0, "an operator without tensors would convert this result"),
        (hides_a_module, 0, "an argument named 'F' would hide that module"),
        (by_value, 1, "this condition depends on a tensor's values"),
        (finds, 2, "no tiling policy can schedule 'nonzero'"),
        (writes, 1, "'+=' writes an argument"),
        (writes_a_viewed_tensor, 2, "'add_' writes an argument, or a tensor that may or may not share"),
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
        ("torch:Size", "is not a function"),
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
