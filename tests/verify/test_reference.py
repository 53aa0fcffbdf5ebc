"""The reference is Python and PyTorch, but for float32 intermediates. No operator is built here."""

import math
import subprocess
import sys

import pytest
import torch
from support.specs import spec

from opgen.spec.load import load_spec
from opgen.spec.source import Source
from opgen.verify.expectation import Expectation
from opgen.verify.verdicts import NoAnswer, PyTorchRaises

M = torch.tensor([[1.0, -2, 3], [-4, 5, -6]])
HALF, BF16 = torch.float16, torch.bfloat16


def tensor(values, dtype=torch.float32):
    return torch.tensor(values, dtype=dtype)


def expect(formula, written=(), grads=None, keys=None, **arguments):
    """The generator never reads these specs."""

    def declared(name, value):
        kind = "Tensor" if torch.is_tensor(value) else "Scalar"
        return f"Tensor({name}!) {name}" if name in written else f"{kind} {name}"

    schema = f"op({', '.join(map(declared, arguments, arguments.values()))}) -> Tensor"
    problems = []
    loaded = load_spec(Source("op.yaml", spec(schema, formula, **(keys or {}))), problems)
    assert not problems
    return Expectation(loaded, arguments, grads)


def test_it_imports_nothing_from_the_generator():
    code = "import sys, opgen.verify.expectation; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    packages = {name.split(".")[1] for name in modules.split() if name.startswith("opgen.")}
    assert packages <= {"verify", "runtime", "spec", "dtypes", "errors", "chips", "styles"}


@pytest.mark.parametrize(
    ("formula", "right"),
    [
        ("torch.linalg.norm(m, 1)", 9),
        ("m.var(False)", pytest.approx(14.916667)),
        ("m.max(1)[0]", [3, 5]),
        ("torch.max(m, 1).indices", [2, 1]),
        ("max(m, 1)", [[1, 1, 3], [1, 5, 1]]),
        ("max(m, 1).values", [3, 5]),
        ("max(m, 1, True)[1]", [[2], [1]]),
        ("v, i = min(m, 0)\nv", [-4, -2, -6]),
        ("m[0] * math.remainder(3.5, 2)", [-0.5, 1, -1.5]),
        ("m[0] * max(2, 3) * sqrt(4) * round(0.5 + 2)", [12, -24, 36]),
        ("min = 2\nmin(m[0], min)", [1, -2, 2]),
        ("abs = abs(m)\nabs[0]", [1, 2, 3]),
        ("def twice(f, v):\n  return f(f(v))\ntwice(neg, m[0])", [1, -2, 3]),
        ("clamp(m[0], m[1], 2)", [1, 2, 2]),
        ("prod(m, (0, 1))", -720),
        ("embedding(arange(1, 2), m)", [[-4, 5, -6]]),
        ("index(0) * 10 + index(-1)", [[0, 1, 2], [10, 11, 12]]),
        ("m[0]" + " + 1" * 990, [991, 988, 993]),
    ],
    ids=lambda value: str(value)[:40],
)
def test_meanings(formula, right):
    assert expect(formula, m=M).values[0].tolist() == right


@pytest.mark.parametrize(
    ("formula", "x", "y", "dtype", "right"),
    [
        ("x + y", tensor([1001], torch.int64), tensor([-1000], BF16), BF16, 0),
        ("x * y - 1000", tensor([1], BF16), tensor([1001], torch.int64), BF16, 1),
        ("y * x - 1000", tensor([1], BF16), tensor([1001], torch.int64), BF16, 0),
        ("x + y - x", tensor([2048], HALF), tensor([1], HALF), HALF, 1),
        ("(x + y).to(x.dtype) - x", tensor([2048], HALF), tensor([1], HALF), HALF, 0),
        ("(x + y).float() - x", tensor([2048], HALF), tensor([1], HALF), torch.float32, 1),
        ("sum(x + y, dtype=torch.bfloat16)", tensor([256.0]), tensor([1.0]), BF16, 256),
        ("x * y", tensor([2], HALF), tensor(3.0), HALF, 6),
        ("x * y", tensor(2, HALF), tensor(3.0), torch.float32, 6),
        ("x * torch.finfo((x + y).dtype).eps", tensor([1], BF16), tensor([1], BF16), BF16, 2**-7),
        ("(x == 0.1) & (y > 0)", tensor([0.1], HALF), tensor([1], HALF), torch.bool, True),
        ("nan_to_num(x / y)", tensor([1], HALF), tensor([0], HALF), HALF, 65504),
        ("isclose(x, y, 0, 256)", tensor([257], BF16), tensor([-1], BF16), torch.bool, True),
        ("x[y]", torch.arange(2000).remainder(7).to(BF16), tensor([1001], torch.int64), BF16, 0),
        (
            "(x > 0) * math.pow(2, 2) + y",
            tensor([1], torch.int64),
            tensor([0], torch.int64),
            torch.float32,
            4,
        ),
        ("x + y + 3**35", tensor([1], torch.int64), tensor([0], torch.int64), torch.int64, 3**35 + 1),
        ("x % y", tensor([-(2**63)], torch.int64), tensor([-1], torch.int64), torch.int64, 0),
    ],
)
def test_dtypes_and_roundings(formula, x, y, dtype, right):
    expected = expect(formula, x=x, y=y)
    assert (expected.dtypes[0], expected.values[0].item()) == (dtype, right)


@pytest.mark.parametrize("dtype", [torch.float32, HALF])
@pytest.mark.parametrize("alias", ["p.to(p.dtype)", "p.detach()", "p[:]", "p.view(-1)"])
def test_an_alias_sees_a_later_write(alias, dtype):
    p = tensor([1, 2], dtype)
    expected = expect(f"v = {alias}\np.add_(g)\nreturn v * 1", ["p"], p=p, g=tensor([10, 20], dtype))
    assert [value.tolist() for value in expected.values] == [[11, 22], [11, 22]]
    assert p.tolist() == [1, 2]


def test_a_written_half_is_read_unrounded_and_a_copy_stays():
    formula = "v = p.float()\np += 1\nreturn p - v"
    assert expect(formula, ["p"], p=tensor([2048], HALF)).values[0].item() == 1


def test_two_arguments_can_be_one_tensor():
    p = tensor([1, 2, 3])
    assert expect("p.add_(1)\nreturn p * g", ["p"], p=p, g=p).values[0].tolist() == [4, 9, 16]


@pytest.mark.parametrize(
    ("formula", "x"),
    [
        ("x.silu()", M),
        ("torch.maximum(x, 0)", M),
        ("x * math.sqrt(-1)", M),
        ("x * (1 / 0)", M),
        ("hardtanh(x, 1, -1)", M),
        ("celu(x, 0)", M),
        ("x // 0", tensor([5, -7], torch.int64)),
        ("x[x]", tensor([0, 2], torch.int64)),
        ("one_hot(x, 3)", tensor([-1], torch.int64)),
        ("x.clamp(0, 256)", tensor([1], torch.uint8)),
        ("x.masked_fill(x > 0, 70000)", tensor([1], HALF)),
        ("gelu(x)", tensor([1], torch.int32)),
    ],
)
def test_what_pytorch_refuses_must_raise(formula, x):
    with pytest.raises(PyTorchRaises):
        expect(formula, x=x)


def test_only_the_simulator_is_asked_to_stop_a_kernel(monkeypatch):
    monkeypatch.delenv("OPGEN_SIM_SOC", raising=False)
    with pytest.raises(NoAnswer):
        PyTorchRaises("ZeroDivisionError").as_demand()
    assert "alpha" in PyTorchRaises("ZeroDivisionError: alpha cannot be 0 for CELU").as_demand()


def test_a_view_that_strides_forbid_has_no_answer():
    with pytest.raises(NoAnswer):
        expect("x.t().view(-1)", x=M)
    assert expect("x.view(-1)", x=M.t()).values[0].tolist() == [1, -4, -2, 5, 3, -6]


def _is_wrong(expected, got, dtype=torch.float32):
    return "is wrong in" in expected.mismatch(0, tensor(got, dtype))


@pytest.mark.parametrize("precision", ["exact", "fast"])
@pytest.mark.parametrize("dtype", [torch.float32, HALF, BF16])
def test_a_small_result_is_not_zero_or_its_negative(dtype, precision):
    expected = expect("1e-6 * (x > 0).to(x.dtype)", keys={"precision": precision}, x=tensor([1], dtype))
    assert [_is_wrong(expected, [got], dtype) for got in (1e-6, 0, -1e-6)] == [False, True, True]


def test_a_fast_function_keeps_its_absolute_error_and_no_more():
    def is_wrong(formula, got, dtype=BF16):
        return _is_wrong(expect(formula, keys={"precision": "fast"}, x=tensor([1e-6], dtype)), [got], dtype)

    assert [is_wrong("sin(x)", got) for got in (4e-6, 6e-6)] == [False, True]
    assert [is_wrong("1e-6 * sin(x)", got) for got in (4e-12, 1e-11)] == [False, True]
    assert is_wrong("1000 * sin(x)", 2e-3)
    assert [is_wrong("sin(x)", got, torch.float32) for got in (1.0001e-6, 1.0002e-6)] == [False, True]


@pytest.mark.parametrize(
    ("formula", "x", "true", "as_in_pytorch", "worse"),
    [("gelu(x)", -7, -8.958688e-12, 0, -1e-9), ("silu(x)", -90, -7.374611e-38, 0, -1e-36)],
)
def test_each_precision_is_judged_by_its_own_promise(formula, x, true, as_in_pytorch, worse):
    def verdicts(precision):
        expected = expect(formula, keys={"precision": precision}, x=tensor([x]))
        return [_is_wrong(expected, [got]) for got in (true, as_in_pytorch, worse)]

    assert verdicts("exact") == [False, True, True]
    assert verdicts("torch") == [False, False, True]


def test_the_errors_that_are_allowed_are_the_references_own():
    x, cancelled = tensor([1e-5]), [math.ulp(1.0) * 2**29 * 84]
    assert not _is_wrong(expect("exp(x) - 1", x=x), cancelled)
    assert _is_wrong(expect("exp(x) - 1", keys={"reference": "torch.expm1"}, x=x), cancelled)


def test_a_reference_gives_the_dtype():
    expected = expect("x.float()", keys={"reference": "torch.isnan"}, x=M)
    assert "should be torch.bool" in expected.mismatch(0, torch.zeros(2, 3))


def test_only_the_elements_of_an_undefined_cast_have_no_answer():
    expected = expect("(x - 2.0).to(x.dtype) + 1", x=tensor([0, 5], torch.uint8))
    assert not _is_wrong(expected, [255, 4], torch.uint8)
    assert expected.unanswered == 1
    assert _is_wrong(expected, [1, 5], torch.uint8)


@pytest.mark.parametrize(
    ("formula", "x", "beyond", "right"),
    [
        ("(x - x.mean(-1, True)) / x.std(-1, keepdim=True)", [[0.1] * 3, [1, 2, 3]], 0.8, [-1, 0, 1]),
        ("x / norm(x, dim=1, keepdim=True)", [[1e-24] * 2, [3, 4]], 0.0, [0.6, 0.8]),
        ("x * 1e30 * 1e-30", [[1e10], [2]], 7.0, [2]),
    ],
)
def test_an_element_that_float32_cannot_answer_is_counted_apart(formula, x, beyond, right):
    expected, unanswered = expect(formula, x=tensor(x)), [beyond] * len(right)
    assert not _is_wrong(expected, [unanswered, right])
    assert _is_wrong(expected, [unanswered, [value + 0.01 for value in right]])


@pytest.mark.parametrize(
    ("formula", "x", "got"),
    [
        ("exp(x)", [100.0], [1.0]),
        ("x / 1", [3.4028234e38], [0.0]),
        ("std(x, 0, True, True)", [1e30, -1e30], [7.0]),
    ],
)
def test_an_overflow_that_pytorch_can_answer_excuses_nothing(formula, x, got):
    assert _is_wrong(expect(formula, x=tensor(x)), got)


@pytest.mark.parametrize(("test", "right"), [({}, [1, 1]), ({"surrogate_gradients": ["x"]}, [-1, 1])])
def test_a_written_gradient_is_compared_with_the_derivative(test, right):
    keys = {"backward": {"x": "-grad * cos(x)"}, "test": test}
    expected = expect("sin(x) + y", grads=[tensor([1])], keys=keys, x=tensor([0]), y=tensor([0]))
    assert [value.item() for value in expected.values] == right
