"""Where a formula could be read in two ways, the compiled operator gives PyTorch's answer or its error."""

import math

import pytest
import torch
from support.specs import FLOATS, spec

M = [[1.0, -2, 3], [-4, 5, -6]]
ONE = {"dtypes": ["float32"], "backward": "none"}
SPECS = [
    spec(
        "overloads(Tensor m) -> (Tensor, Tensor, Tensor, Tensor, Tensor)",
        "torch.linalg.norm(m, 1), m.var(False), *m.max(1), m.repeat_interleave(2, -1)",
        **ONE,
    ),
    spec(
        "maths(Tensor x, float a, int n) -> (Tensor, Tensor)",
        "x * math.remainder(a, 2) * math.sqrt(a / n), (x > 0) * math.pow(n, 2)",
        **ONE,
    ),
    spec("matrix_norm(Tensor m) -> Tensor", "torch.linalg.norm(m, 1)", **ONE),
    spec(
        "spaced(float a, float b, int n) -> Tensor", "torch.linspace(a, b, n, dtype=torch.int64)", ["int64"]
    ),
    spec("power(Tensor x, int a, int b) -> Tensor", "x + a ** b", ["int64"]),
    spec(
        "aliases(Tensor(a!) p, Tensor g) -> (Tensor, Tensor, Tensor)",
        "cast, detached, row = p.float(), p.detach(), p[0]\np.add_(g)\ncast * 1, detached * 1, row * 1",
        ["float32", "float16"],
    ),
    spec("reads_late(Tensor(a!) p, Tensor g) -> Tensor", "p.add_(1)\nreturn p * g", **ONE),
    spec("views(Tensor x) -> (Tensor, Tensor)", "x.view(-1) * 2, (x + 1)[:, :2].view(-1)", **ONE),
    spec(
        "steps(Tensor x, Tensor y) -> Tensor", "x * (y // 2) + div(x, 2, rounding_mode='floor')", ["float32"]
    ),
    spec("promotes(Tensor i, Tensor h) -> (Tensor, Tensor)", "where(h < 0, i, h) + h, h * i", FLOATS),
    spec(
        "in_bfloat16(Tensor i, Tensor h) -> (Tensor, Tensor)", "i + h, remainder(i, h + 1010)", ["bfloat16"]
    ),
    spec(
        "in_float16(Tensor i, Tensor h) -> (Tensor, Tensor)",
        "i + h, (i + h.float().half()).sum(-1)",
        ["float16"],
        arg_dtypes={"i": ["int64"]},
    ),
]


@pytest.fixture(scope="module")
def built(build_package):
    return build_package("meaning_ops", SPECS)


@pytest.fixture
def own(built):
    return built.ops


def npu(values, dtype=torch.float32):
    return torch.tensor(values, dtype=dtype).npu()


def test_namespaces_and_overloads(own):
    norm, variance, values, indices, repeated = own.overloads(npu(M))
    assert (norm.item(), values.tolist(), indices.tolist()) == (9, [3, 5], [2, 1])
    assert variance.item() == pytest.approx(14.916667)
    assert repeated[0].tolist() == [1, 1, -2, -2, 3, 3]


def test_a_matrix_without_elements_has_the_norm_zero(own):
    assert own.matrix_norm(torch.empty(3, 0).npu()).item() == 0


def test_linspace_of_integers_is_exact(built, own):
    assert own.spaced(0.5, 3.7, 5).tolist() == [0, 0, 1, 2, 3]
    assert own.spaced(0, 1e9 + 7, 4).tolist() == [0, 333333335, 666666671, 1000000007]
    assert built.run_cases("spaced").failures == []


def test_math_is_pythons(own):
    scaled, masked = own.maths(npu([2.0]), 3.5, 14)
    assert (scaled.item(), masked.dtype, masked.item()) == (-0.5, torch.float32, 196)
    with pytest.raises(RuntimeError, match="meaning_ops::maths: math domain or range error in sqrt"):
        own.maths(npu([2.0]), -3.5, 1)
    with pytest.raises(RuntimeError, match="meaning_ops::maths: division by zero"):
        own.maths(npu([2.0]), 3.5, 0)


def test_an_integer_power_is_exact_or_raises(own):
    x = npu([1], torch.int64)
    assert own.power(x, 3, 35).tolist() == [3**35 + 1]
    assert own.power(x, -2, 63).tolist() == [-(2**63) + 1]
    assert own.power(x, 2, -1).tolist() == [1.5]
    with pytest.raises(RuntimeError, match="meaning_ops::power: an integer in the formula does not fit"):
        own.power(x, 3, 41)
    with pytest.raises(RuntimeError, match="meaning_ops::power: math domain"):
        own.power(x, 0, -1)


@pytest.mark.parametrize(("dtype", "cast"), [(torch.float32, [[11, 22]]), (torch.float16, [[1, 2]])])
def test_aliases_see_a_later_write(own, dtype, cast):
    results = own.aliases(npu([[1, 2]], dtype), npu([[10, 20]], dtype))
    assert [result.tolist() for result in results] == [cast, [[11, 22]], [11, 22]]


def test_one_tensor_as_two_arguments_raises_and_stays_as_it_was(own):
    p = npu([[1.0, 2, 3], [4, 5, 6]])
    with pytest.raises(RuntimeError, match="reads_late: 'p' and 'g' refer to a single memory location"):
        own.reads_late(p, p)
    with pytest.raises(RuntimeError, match="single memory location"):
        own.reads_late(p[:, :2], p[:, 1:])
    assert own.reads_late(p[:, :1], p[:, 1:2]).tolist() == [[4], [25]]
    assert p.tolist() == [[2, 2, 3], [5, 5, 6]]


def test_view_raises_for_the_strides_that_pytorch_raises_for(own):
    assert own.views(npu(M)[:1])[1].tolist() == [2, -1]
    for x in (npu(M), npu(M)[:, :2]):
        with pytest.raises(RuntimeError, match="meaning_ops::views: view size is not compatible"):
            own.views(x)


def test_a_gradient_through_floor_divide_raises_only_if_it_is_asked_for(own):
    x, y = npu([1.0]).requires_grad_(), npu([7.0])
    own.steps(x, y).backward()
    assert x.grad.tolist() == [3]
    with pytest.raises(
        RuntimeError, match="steps_backward: the derivative of floor_divide is not implemented"
    ):
        own.steps(x, y.requires_grad_()).backward()


def test_what_promotion_converts_is_rounded(own, ops):
    i = npu([1001, 1001], torch.int64)
    h, tens = npu([-1000, -1000], torch.bfloat16), npu([10, 10], torch.bfloat16)
    assert (
        own.promotes(i, h)[0].tolist() == ops.add(i, h).tolist() == ops.remainder(i, tens).tolist() == [0, 0]
    )
    assert ops.add(h, npu(1001.0)).tolist() == [0, 0]


def test_promotion_rounds_when_the_spec_lists_one_dtype(own):
    added, left = own.in_bfloat16(npu([1001], torch.int64), npu([-1000], torch.bfloat16))
    assert (added.tolist(), left.tolist()) == ([0], [0])
    assert own.in_bfloat16(npu(1001.0), npu([-1000], torch.bfloat16))[0].tolist() == [0]
    added, total = own.in_float16(npu([10001, 10001], torch.int64), npu([-1e4, -1e4], torch.float16))
    assert (added.tolist(), total.item()) == ([0, 0], 0)


def test_a_single_factor_keeps_its_range(own):
    small, huge = torch.tensor([2.0**-10] * 2, dtype=torch.float16), torch.tensor(2.0**20)
    assert own.promotes(huge.npu(), small.npu())[1].tolist() == (small * huge).tolist() == [1024, 1024]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_isclose_rounds_each_step_of_its_test(ops, dtype):
    a = torch.arange(2**16).to(torch.int16).view(dtype)
    for b, rtol, atol in (
        (a * 1.01, 0.01, 1e-8),
        (a + 0.1, 0.0, 0.1),
        (-a, 2.0, 1e-8),
        (a.roll(1), 1e-3, 1e-7),
    ):
        assert torch.equal(ops.isclose(a.npu(), b.npu(), rtol, atol).cpu(), torch.isclose(a, b, rtol, atol))


RAISING = {
    "clamp: max cannot be converted": lambda ops: ops.clamp(npu([1], torch.uint8), 0, 256),
    "masked_fill: value cannot be converted": lambda ops: ops.masked_fill(
        npu([1], torch.float16), npu([True], torch.bool), 70000
    ),
    "full: fill_value cannot be converted": lambda ops: ops.full([2], math.nan, dtype=torch.int32),
    "hardtanh: min_val cannot be greater": lambda ops: ops.hardtanh(npu([1]), 1, -1),
    "celu: alpha cannot be 0": lambda ops: ops.celu(npu([1]), 0),
    "pow: integers to negative integer powers": lambda ops: ops.pow(npu([1], torch.int32), -1),
    "silu_mul: silu takes no bool or integer": lambda ops: ops.silu_mul(npu([1], torch.int32), npu([1])),
}


@pytest.mark.parametrize("message", RAISING)
def test_the_host_raises_where_pytorch_does(ops, message):
    with pytest.raises(RuntimeError, match=message):
        RAISING[message](ops)
