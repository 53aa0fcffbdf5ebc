"""What the formula language can say, compiled and run."""

import math

import pytest
import torch
from support.specs import FLOATS, INTEGERS, spec

EVERY = [*FLOATS, *INTEGERS, "bool"]
MANY = [f"x{at}" for at in range(20)]
SPECS = {
    "gate": spec("gate(Tensor x, Tensor y) -> Tensor", "x / (1 + exp(-y))"),
    "byte_gate": spec(
        "byte_gate(Tensor x, Tensor y) -> Tensor", "x / (1 + exp(-y))", arg_dtypes={"y": ["float32", "uint8"]}
    ),
    "pasted": spec(
        "pasted(Tensor x, Tensor w, float eps=1e-6) -> Tensor",
        """
def swish(v, beta=1.5):
    return v * torch.sigmoid(beta * v)
h = x.float()
exp = h.pow(2).add(eps).rsqrt()  # hides a function's name
y = 0.5 * h * (1.0 + torch.tanh(math.sqrt(2.0 / math.pi) * (h + 0.044715 * torch.pow(h, 3.0))))
return w * (swish(y) * exp + F.silu(h)).to(x.dtype)
""",
    ),
    "pair": spec(
        "pair(Tensor x, Tensor y) -> (Tensor, Tensor, Tensor, Tensor)",
        "x * 2, x * y, x > y, x",
        variants=["out"],
    ),
    "twice": spec("twice(Tensor x) -> (Tensor a, Tensor b)", "h = exp(x)\nreturn h, h"),
    "many": spec(
        f"many({', '.join(f'Tensor {x}' for x in MANY)}) -> Tensor", " + ".join(MANY), ["float32", "float16"]
    ),
    "fused": spec("fused(Tensor a, Tensor b, Tensor c) -> Tensor", "(a * b + 1) // 3 + c", EVERY[:-1]),
    "branches": spec(
        'branches(Tensor x, Tensor? bias=None, Scalar? cap=None, bool flip=False, str act="relu") -> Tensor',
        """
h = x + bias if bias is not None else x
if act in ("relu", "ReLU"):
    h = relu(h)
elif act != "none":
    raise ValueError("unknown activation")
h = -h if flip else h
return h if cap is None else h.clamp(max=cap)
""",
        ["float32", "int32"],
    ),
    "quantise": spec(
        "quantise(Tensor x, Tensor scale) -> (Tensor, Tensor, Tensor)",
        "q = x * scale\nreturn q.round().to(torch.int8), q.long(), q.half().float()",
        arg_dtypes={"scale": ["float32"]},
    ),
    "dequantise": spec(
        "dequantise(Tensor q, Tensor scale, int zero=3) -> Tensor",
        "(q.int() - zero) * scale",
        ["int8", "uint8"],
        arg_dtypes={"scale": ["float32", "float16"]},
    ),
    "narrow_mix": spec(
        "narrow_mix(Tensor x, Tensor y) -> Tensor",
        "x * x + y",
        ["float32", "int32"],
        arg_dtypes={"y": ["int8", "float16"]},
    ),
    "recast": spec("recast(Tensor x, Tensor like) -> Tensor", "x.to(like.dtype)", EVERY),
    "masked": spec(
        "masked(Tensor x, Tensor keep) -> Tensor",
        "x.masked_fill(~keep | (x != x), torch.finfo(x.dtype).min) * keep.logical_or(x > 0.1)",
        arg_dtypes={"keep": ["bool"]},
    ),
    "hosted": spec(
        "hosted(Tensor x, int n=7, float t=0.25, Scalar s=2) -> Tensor",
        "x * (n // 2 + n % 3 + 2 ** -2) + max(t, s) / (x.numel() + 1) + math.exp(-abs(t)) + (n > 2) + s ** 2",
        ["float32", "int32"],
        checks=["n != 0 or t > 100"],
    ),
    "swap": spec(
        "swap(Tensor(a!) x, Tensor(b!) y) -> ()", "old = x * 1\nx.copy_(y)\ny.copy_(old)", ["float32", "int8"]
    ),
    "scale_": spec("scale_(Tensor(a!) x, float by) -> Tensor(a!)", "x.mul_(by).add_(1)"),
    "straight": spec(
        "straight(Tensor x) -> Tensor",
        "round(x)",
        backward={"x": "grad * (abs(x) < 2)"},
        test={"surrogate_gradients": ["x"]},
    ),
    "stopped": spec("stopped(Tensor x) -> Tensor", "x * x.detach()"),
    "frozen": spec("frozen(Tensor x) -> Tensor", "x * x", backward="none"),
    "quick": spec(
        "quick(Tensor x, float d=3) -> Tensor",
        "gelu(x) / d",
        precision="fast",
        test={"ranges": {"x": [-50, 50]}},
    ),
    "referred": spec("referred(Tensor x) -> Tensor", "x * sigmoid(x)", reference="torch.nn.functional.silu"),
    "new": spec(
        "new(Tensor int, Tensor count, Tensor out, Tensor errno, float half=1, float grad=2) -> Tensor",
        "int * half + count * out - errno * grad  # a comment that ends in \\\n",
        ["float32"],
        doc='Quotes """ and \\ and */ and 中文',
    ),
}


@pytest.fixture(scope="module")
def package(build_package):
    return build_package("formula_ops", SPECS.values())


def npu(values, dtype=torch.float32):
    return torch.tensor(values, dtype=dtype).npu()


@pytest.mark.parametrize("name", SPECS)
def test_matches_pytorch(package, name):
    outcome = package.run_cases(name)
    assert outcome.failures == []
    assert outcome.passed > outcome.raised + outcome.unanswered


def test_integers_wrap_before_they_meet_a_float(package):
    a, b = npu([100, 3], torch.int8), npu([3, 5], torch.int8)
    assert package.ops.fused(a, b, npu([0.5, 0.5])).tolist() == [15.5, 5.5]  # 301 wraps to 45
    assert package.ops.byte_gate(npu([1.0]), npu([1], torch.uint8)).tolist() == [0]  # -1 wraps to 255


def test_half_intermediates_round_once(package):
    h = [npu([value], torch.float16) for value in [2048.0] + [1.0] * 19]
    assert package.ops.many(*h).item() == 2068  # 2067, to even; adding in float16 would stay at 2048


def test_casts_saturate_and_nan_gives_zero(package):
    narrow, wide, _ = package.ops.quantise(npu([300, -300, math.nan, 2.5, 1e30]), npu([1.0]))
    assert narrow.tolist() == [127, -128, 0, 2, 127]
    assert wide.tolist() == [300, -300, 0, 2, 2**63 - 1]


def test_results_keep_their_own_shapes_and_gradients(package, profiled):
    x, y = npu([1.0, 2.0]).requires_grad_(), npu([[1.0], [2.0], [3.0]]).requires_grad_()
    with profiled() as profile:
        doubled, product, _, same = package.ops.pair(x, y)
    assert (doubled.shape, product.shape, len(profile.launches)) == ((2,), (3, 2), 2)
    assert same.data_ptr() != x.data_ptr()
    (doubled.sum() + product.sum()).backward()
    assert (x.grad.tolist(), y.grad.tolist()) == ([8, 8], [[3], [3], [3]])


def test_an_unused_result_adds_no_nan_to_a_gradient(package):
    x = npu([1.0]).requires_grad_()
    package.ops.pair(x, npu([math.inf]))[0].backward()
    assert x.grad.tolist() == [2]


def test_twenty_inputs_take_one_launch(package, profiled):
    inputs = [torch.full((5000,), float(at)).npu() for at in range(20)]
    with profiled() as profile:
        assert package.ops.many(*inputs).tolist() == [190] * 5000
    assert (len(profile.launches), profile.fallbacks) == (1, [])


def test_a_formula_can_raise(package):
    with pytest.raises(RuntimeError, match="formula_ops::branches: unknown activation"):
        package.ops.branches(npu([1.0]), act="gelu")


def test_backward_none_raises_when_asked(package):
    result = package.ops.frozen(npu([1.0]).requires_grad_())
    with pytest.raises(NotImplementedError, match="frozen has no gradient"):
        result.backward()


def test_operators_that_write_pass_opcheck(package):
    torch.library.opcheck(package.ops.swap.default, (npu([1.0, 2.0]), npu([3.0, 4.0])))
    torch.library.opcheck(package.ops.scale_.default, (npu([1.0, 2.0]), 3.0))
    assert package.ops.scale_(x := npu([1.0]), 3.0) is x


def test_doc_stays_text(package):
    assert package.module.new.__doc__ == 'Quotes """ and \\ and */ and 中文'
