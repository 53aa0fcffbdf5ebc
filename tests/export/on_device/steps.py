"""Calls of several steps whose right answers are written out. The environment names the built libraries."""

import os

import pytest
import torch
import torch_npu  # noqa: F401

from opgen.sim.cann_operator import CallRefused, load_operator


@pytest.fixture
def weigh_grad():
    return load_operator(os.environ["WEIGH_GRAD"])


def full(shape, value):
    return torch.full(shape, float(value), device="npu")


def test_a_write_waits_for_every_core_to_read():
    turn, x = load_operator(os.environ["TURN"]), torch.arange(200.0 * 200).view(200, 200)
    before, written = turn(x.npu())
    assert torch.equal(before.cpu(), x.t().flatten()[::3] * 2) and torch.equal(written.cpu(), x.t() + 1)
    assert turn.last_launch.block_dim > 1


def test_a_broadcast_tensors_gradient_is_summed(weigh_grad):
    x_grad, weight_grad = weigh_grad(full((3000, 40), 2), full((3000, 40), 3), full((40,), 5))
    assert x_grad.cpu().eq(10).all() and weight_grad.cpu().tolist() == [3000 * 6] * 40


def test_without_a_sum_there_is_no_workspace(weigh_grad):
    arguments = full((7, 4), 2), full((7, 4), 3), full((4,), 5)
    x_grad, weight_grad = weigh_grad(*arguments, attributes={"weight_requires_grad": False})
    assert x_grad.cpu().eq(10).all() and weight_grad.shape == (0,)
    assert weigh_grad.last_launch.workspace_bytes == 0


def test_an_empty_result_gives_zeros(weigh_grad):
    assert weigh_grad(full((0, 4), 1), full((0, 4), 1), full((4,), 1))[1].cpu().tolist() == [0] * 4


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ([(4,), (2, 4), (4,)], r"'out_grad' is float32\[4\], and must be float32\[2, 4\]"),
        ([(4,), (4,), (3,)], "does not broadcast"),
    ],
)
def test_a_gradient_checks_its_arguments(weigh_grad, shapes, message):
    with pytest.raises(CallRefused, match=message):
        weigh_grad(*(full(shape, 1) for shape in shapes))
