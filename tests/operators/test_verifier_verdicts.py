"""The verdicts of `opgen test` on operators that are written in Python, so that nothing has to be built."""

from types import SimpleNamespace

import pytest
import torch
from support.specs import plan, spec

from opgen.chips import find_soc
from opgen.verify.bench import Bench
from opgen.verify.sample_text import from_json, in_words, to_json
from opgen.verify.suite import cases_of
from opgen.verify.trial import Trial

ONE, TWO = "op(Tensor x) -> Tensor", "op(Tensor x, Tensor y) -> Tensor"


@pytest.fixture
def bench_of(profile_file):
    def make(function, schema, formula, dtype="float32", **keys):
        """`function` takes and gives CPU tensors. It is spared the largest cases."""
        (planned,) = plan(spec(schema, formula, [dtype], **keys))

        def op(*tensors):
            if tensors[0].is_meta:
                stand_ins = (torch.zeros_like(tensor, device="cpu") + at for at, tensor in enumerate(tensors))
                return function(*stand_ins).contiguous().to("meta")
            on_cpu = {id(tensor): tensor.cpu() for tensor in tensors}
            result = function(*(on_cpu[id(tensor)] for tensor in tensors))
            if planned.operator.arguments[0].alias:
                tensors[0].copy_(on_cpu[id(tensors[0])])
            return result.contiguous().to("npu")

        def cases():
            every = cases_of(planned.kernels[0], find_soc("ascend910b"))
            return [c for c in every if all(torch.Size(form.shape).numel() < 30_000 for form in c.forms)]

        return Bench(
            planned.operator.spec, cases, lambda case: Trial(planned.operator, SimpleNamespace(op=op), case)
        )

    return make


def _with_gradient(forward, backward):
    class Function(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            context.save_for_backward(x)
            return forward(x)

        @staticmethod
        def backward(context, grad):
            return backward(grad, *context.saved_tensors)

    return Function.apply


def test_a_written_gradient_must_be_the_derivative_or_say_that_it_is_not(bench_of):
    function = _with_gradient(torch.sin, lambda grad, x: -grad * x.cos())
    backward = {"x": "-grad * cos(x)"}
    failures = bench_of(function, ONE, "sin(x)", backward=backward).run().failures
    assert failures and all("test: {surrogate_gradients: [x]}" in failure for failure in failures)
    test = {"surrogate_gradients": ["x"]}
    assert bench_of(function, ONE, "sin(x)", backward=backward, test=test).run().failures == []
    assert bench_of(torch.sin, ONE, "sin(x)", backward=backward, test=test).run().failures


def test_a_gradient_that_is_not_transposed_back_is_caught(bench_of):
    function = _with_gradient(lambda x: x.t().flatten().clone(), lambda grad, x: grad.reshape(x.shape))
    failures = bench_of(function, ONE, "x.t().flatten()").run().failures
    assert failures and all("the gradient of 'x' is wrong" in failure for failure in failures)


def test_a_view_that_the_strides_forbid_may_raise_in_a_gradient_case_too(bench_of):
    def doubled(x):
        if not x.is_contiguous():
            raise RuntimeError("ops::op: view size is not compatible with input tensor's size and stride")
        return x.view(-1) * 2

    outcome = bench_of(doubled, ONE, "x.view(-1) * 2").run()
    assert outcome.failures == [] and outcome.raised


@pytest.mark.parametrize(("name", "dtype"), [("float16", torch.float16), ("bfloat16", torch.bfloat16)])
def test_an_integer_that_promotion_has_not_rounded_is_caught(bench_of, name, dtype):
    failures = bench_of(lambda x, y: (x.float() + y.float()).to(dtype), TWO, "x + y", name).run().failures
    assert failures and all("with int" in failure for failure in failures)


def test_a_divisor_of_zero_must_raise_and_other_cases_have_none(bench_of):
    outcome = bench_of(lambda x, y: x % (y + (y == 0)), TWO, "x % y", "int16").run()
    assert outcome.failures and all("0 in y: PyTorch refuses" in failure for failure in outcome.failures)
    right = bench_of(torch.remainder, TWO, "x % y", "int16").run()
    assert (right.failures, right.raised, right.passed) == ([], len(outcome.failures), outcome.passed)


def test_a_divisor_that_is_worked_out_is_kept_from_zero_too(bench_of):
    outcome = bench_of(lambda x, y: x % (x - y), TWO, "x % (x - y)", "int16").run()
    assert outcome.failures == []
    assert outcome.passed > 5 * outcome.raised


@pytest.mark.parametrize(
    ("function", "index"),
    [
        (lambda x, y: x[y * (y != len(x))], "index 9 is"),
        (lambda x, y: x[y.clamp(min=-len(x))], "index -"),
        (lambda x, y: x[y.int()], "index 4294967296 is"),
    ],
)
def test_an_index_out_of_range_must_raise(bench_of, function, index):
    keys = {"arg_dtypes": {"y": ["int64"]}, "shapes": {"x": [9, "H"], "y": ["..."]}, "backward": "none"}
    failures = bench_of(function, TWO, "x[y]", **keys).run().failures
    assert failures and all(index in failure for failure in failures)


def test_a_written_argument_is_also_passed_as_another(bench_of):
    def reads_too_early(x, y):
        before = y.clone()
        return x.add_(1) * before

    bench = bench_of(reads_too_early, "op(Tensor(a!) x, Tensor y) -> Tensor", "x.add_(1)\nreturn x * y")
    outcome = bench.run()
    assert outcome.failures and all("x is y" in failure for failure in outcome.failures)
    smallest = bench.smallest(outcome.example).sample
    assert in_words(smallest) == ["x = float32[]: 0.0", "y = the same tensor as x"]
    assert bench.run_one(from_json(to_json(smallest), bench.spec)).failures


def test_a_formula_must_be_as_accurate_as_its_reference(bench_of):
    keys = {"backward": "none"}
    assert bench_of(lambda x: x.exp() - 1, ONE, "exp(x) - 1", **keys).run().failures == []
    assert bench_of(lambda x: x.exp() - 1, ONE, "exp(x) - 1", reference="torch.expm1", **keys).run().failures


def test_a_float_outside_an_integers_range_is_counted_apart(bench_of):
    outcome = bench_of(lambda x: (x - 2.5).to(x.dtype), ONE, "(x - 2.5).to(x.dtype)", "uint8").run()
    assert outcome.failures == []
    assert outcome.unanswered_elements > 0


def test_a_reference_that_cannot_be_imported_is_a_failure(bench_of):
    (failure,) = bench_of(torch.sin, ONE, "sin(x)", reference="nowhere.sin").run().failures
    assert "cannot import the reference" in failure
