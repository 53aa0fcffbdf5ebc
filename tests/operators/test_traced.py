"""Operators from --from-torch, against the functions that they were traced from."""

import pytest
import torch
from importers import with_gradients

from opgen.importers.from_torch import from_torch
from opgen.project.scaffold import NewOperator, spec_text

X = torch.tensor([[1.0, -2.4, 0.3], [7.6, 0.0, -0.7]])
Y = torch.tensor([0.5, -3.0, 2.0])
CALLS = {
    "in_a_block": [X],
    "nested": [X, Y],
    "round_through": [X],
    "Swish": [X, 0.5],
    "gated": [X, Y, Y + 1, True],
    "causal": [3],
    "odd_bits": [X.int(), Y.int()],
}


@pytest.fixture(scope="module")
def traced(build_package, tmp_path_factory):
    def convert(name):
        has_floats = torch.is_tensor(first := CALLS[name][0]) and first.is_floating_point()
        new = NewOperator(name, dtypes="float32" if has_floats else None)
        return from_torch(f"{with_gradients.__name__}:{name}", new, tmp_path_factory.getbasetemp())

    new = NewOperator("norm", dtypes="bfloat16")
    module = from_torch("torch.nn:RMSNorm", new, tmp_path_factory.getbasetemp())
    return build_package("traced_ops", [*map(spec_text, (*map(convert, CALLS), module))])


def _pair(traced, name):
    """The operator, and its function."""
    function = getattr(with_gradients, name)
    return getattr(traced.ops, name), getattr(function, "apply", function)


def _results(function, arguments, device):
    """The result, and the gradients."""
    given = [
        value.to(device, copy=True).requires_grad_(value.is_floating_point())
        if torch.is_tensor(value)
        else value
        for value in arguments
    ]
    result = function(*given)
    if not (inputs := [value for value in given if torch.is_tensor(value) and value.requires_grad]):
        return [result.cpu()]
    grad = torch.linspace(-30, 40, result.numel()).view_as(result).to(device)
    return [
        each.cpu() for each in (result, *torch.autograd.grad(result, inputs, grad, materialize_grads=True))
    ]


@pytest.mark.parametrize("name", CALLS)
def test_values_dtypes_and_gradients(traced, name):
    operator, function = _pair(traced, name)
    torch.testing.assert_close(_results(operator, CALLS[name], "npu"), _results(function, CALLS[name], "cpu"))


@pytest.mark.parametrize("name", ["round_through", "Swish", "gated", "causal", "norm"])
def test_the_spec_passes_opgen_test_as_it_is_written(traced, name):
    outcome = traced.run_cases(name)
    assert outcome.failures == [] and outcome.passed > 0


def _zeros_like(x):
    return torch._efficientzerotensor(x.shape, device=x.device)


@pytest.mark.parametrize(
    "call",
    [
        lambda f, x: f(x, _zeros_like(x)),
        lambda f, x: f(torch._neg_view(x), torch.complex(x, x + 1).conj().imag),
        lambda f, x: torch.autograd.grad(f(x.requires_grad_(), x + 1), x, _zeros_like(x))[0] + 1,
        lambda f, x: torch.func.functionalize(f)(x, x + 1),
        lambda f, x: torch.vmap(f)(x, x + 1),
    ],
)
def test_lazy_tensors_reach_an_operator_as_values(traced, call):
    operator, function = _pair(traced, "nested")
    torch.testing.assert_close(call(operator, X.npu()).cpu(), call(function, X.clone()) + torch.zeros(()))
