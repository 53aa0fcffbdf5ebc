"""Gradients whose values can be worked out by hand: through views, and from a spec's own formulas."""

import pytest
import torch
from support.one_unit import load_as_one_unit
from support.specs import REPOSITORY, errors, plan, spec

from opgen.chips import find_soc

ONE, TWO = "(Tensor x) -> Tensor", "(Tensor x, Tensor y) -> Tensor"

# name: (schema, formula, backward, the arguments' shapes, their gradients)
# Each argument counts from 1, and the incoming gradient from 0.
CASES = {
    "flat_transpose": (ONE, "x.t().flatten()", {}, [(2, 3)], [[0, 2, 4, 1, 3, 5]]),
    "merged_heads": (
        ONE,
        "x.permute(0, 2, 1, 3).flatten(2)",
        {},
        [(1, 2, 3, 2)],
        [[0, 1, 4, 5, 8, 9, 2, 3, 6, 7, 10, 11]],
    ),
    "flat_slice": (ONE, "x[:, :3].reshape(-1) * 2", {}, [(2, 4)], [[0, 2, 4, 0, 6, 8, 10, 0]]),
    "flat_repeats": (ONE, "x[:, None].expand(2, 2).reshape(4)", {}, [(2,)], [[1, 5]]),
    "two_copies": (ONE, "x.t().reshape(2, 3).t().flatten()[1:]", {}, [(2, 3)], [[0, 3, 2, 1, 0, 4]]),
    "group_norm": (
        TWO,
        "h = x.view(-1)\nreturn (h - h.mean()).view_as(x) * y[:, None]",
        {},
        [(2, 2), (2,)],
        [[-2.75, -1.75, 1.25, 3.25], [-0.5, 5.5]],
    ),
    "rows_of_a_sum": (ONE, "x.sum(0)[torch.arange(3) // 2]", {}, [(2, 2)], [[1, 2, 1, 2]]),
    "rows_of_a_join": (
        ONE,
        "torch.stack((x, x * 3)).t().flatten()[torch.arange(3)]",
        {},
        [(2,)],
        [[3, 2]],
    ),
    "sum_and_ones": (ONE, "x.sum(1) + torch.ones(2)", {}, [(2, 3)], [[0, 0, 0, 1, 1, 1]]),
    "triangle_of_sums": (ONE, "x.sum(1, True).tril(-1)", {}, [(3, 2)], [[0, 0, 1, 1, 2, 2]]),
    "rows_beside_sums": (
        TWO,
        "s = x.sum(1, True)\nreturn s * y[1 - torch.arange(2)].view_as(s)",
        {},
        [(2, 2), (2,)],
        [[0, 0, 1, 1], [7, 0]],
    ),
    "unused": (TWO, "x * 2", {"x": "grad.t()"}, [(2,), (3,)], [[0, 1], [0, 0, 0]]),
    "all_detached": (ONE, "x.detach().t()", {}, [(1, 2)], [[0, 0]]),
    "left_out": (TWO, "x.round() * y", {"x": "grad"}, [(2, 2), (2,)], [[0, 1, 2, 3], [6, 14]]),
    "left_out_of_stages": (
        TWO,
        "(x.round() * y).t().flatten()",
        {"x": "grad.view(2, 2).t()"},
        [(2, 2), (2,)],
        [[0, 2, 1, 3], [3, 16]],
    ),
    "summed_by_hand": (TWO, "x * y", {"y": "(grad * x).sum(0)"}, [(2, 2), (2,)], [[0, 2, 2, 6], [6, 14]]),
    "without_grad": (TWO, "x * y", {"y": "y * 5"}, [(2, 2), (2,)], [[0, 2, 2, 6], [5, 10]]),
    "stopped": (TWO, "x * y", {"y": "0"}, [(2, 2), (2,)], [[0, 2, 2, 6], [0, 0]]),
    "unread": (TWO, "unread = x * y\nreturn x * 2", {}, [(2,), (2,)], [[0, 2], [0, 0]]),
    "halves": (ONE, "x * 2", {"x": "a, b = grad.split(1)\nreturn torch.cat((b, a))"}, [(2,)], [[1, 0]]),
}


def text_of(name):
    schema, compute, backward, *_ = CASES[name]
    own = {"x": ["float32"]} | ({"y": ["float32"]} if schema == TWO else {})
    return spec(name + schema, compute, ["float32"], arg_dtypes=own, backward=backward or "auto")


@pytest.fixture(scope="module")
def by_hand(profile_file):
    folder = REPOSITORY / "build" / "tests" / "by_hand_ops"
    return load_as_one_unit("by_hand_ops", plan(*map(text_of, CASES)), find_soc("ascend910b"), folder)


def counting(first, shape):
    return (torch.arange(torch.Size(shape).numel()).view(shape) + float(first)).npu()


def gradients(operator, shapes):
    arguments = [counting(1, shape).requires_grad_() for shape in shapes]
    result = operator(*arguments)
    return torch.autograd.grad(result, arguments, counting(0, result.shape))


@pytest.mark.parametrize("name", CASES)
def test_values(by_hand, name):
    *_, shapes, expected = CASES[name]
    found = gradients(getattr(by_hand, name), shapes)
    assert [gradient.cpu().flatten().tolist() for gradient in found] == expected


def test_a_permutation_needs_no_zeros(by_hand, profiled):
    x = counting(1, (1, 2, 3, 64)).requires_grad_()
    result = by_hand.merged_heads(x)
    grad = counting(0, result.shape)
    with profiled() as profile:
        torch.autograd.grad(result, x, grad)
    assert ([launch.gm_write_bytes for launch in profile.launches], profile.fallbacks) == ([x.nbytes] * 2, [])


def test_a_gradient_formula_makes_its_own_checks(by_hand):
    with pytest.raises(RuntimeError, match="expected 2 values to unpack"):
        gradients(by_hand.halves, [(3,)])


def test_a_value_that_nothing_reads_must_broadcast(by_hand):
    with pytest.raises(RuntimeError, match="does not broadcast"):
        by_hand.unread(counting(1, (2,)), counting(1, (3,)))


def test_a_gradient_of_zero_keeps_the_backward_pointwise():
    assert not plan(text_of("stopped"))[0].operator.backward.is_staged


def test_a_custom_body_without_a_formula_needs_every_gradient():
    text = "schema: 'f(Tensor x, Tensor y) -> Tensor'\ndtypes: [float32]\ncustom: f.h\nbackward: {x: grad}\n"
    assert "'y' has no gradient formula" in errors(text, files={"f.h": "void Compute() {}"})
