"""cross_entropy and nll_loss with what the catalog's entry lacks, and what they cost."""

import pytest
import torch
import torch.nn.functional as F
from support.specs import spec

FORMULAS = {
    "weighted": "F.cross_entropy(x, target, w, ignore_index=1, label_smoothing=0.2)",
    "likelihood": "F.nll_loss(x, target, w, ignore_index=1, reduction='none')",
    "soft": "F.cross_entropy(x, target, w, label_smoothing=0.2, reduction='sum')",
}
SHAPES = [(7,), (40, 7), (3, 30_001), (2, 5, 3, 70), (1, 3000, 20)]


@pytest.fixture(scope="module")
def losses(build_package):
    texts = [
        spec(
            f"{name}(Tensor x, Tensor target, Tensor w) -> Tensor",
            formula,
            ["float32"],
            arg_dtypes={"target": ["float32" if name == "soft" else "int64"]},
        )
        for name, formula in FORMULAS.items()
    ]
    return build_package("class_loss_ops", texts).ops


def drawn(shape):
    generator, dim = torch.Generator().manual_seed(1), min(len(shape) - 1, 1)
    target = torch.randint(shape[dim], shape[:dim] + shape[dim + 1 :], generator=generator)
    target.view(-1)[1::3] = 1
    return torch.randn(shape, generator=generator) * 3, target, torch.rand(shape[dim], generator=generator)


def assert_same_with_gradient(ours, theirs, x, *rest):
    found = []
    for function, place in (
        (ours, lambda t: t.npu()),
        (theirs, lambda t: t.double() if t.is_floating_point() else t),
    ):
        leaf = place(x).requires_grad_()
        loss = function(leaf, *map(place, rest))
        grad = torch.linspace(1, 2, loss.numel()).view(loss.shape).to(loss)
        found.append([each.detach().cpu().float() for each in (loss, *torch.autograd.grad(loss, leaf, grad))])
    for own, right in zip(*found, strict=True):
        torch.testing.assert_close(own, right, rtol=1e-5, atol=1e-6 * float(right.abs().max()))


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("name", FORMULAS)
def test_weights_in_every_rank(losses, name, shape):
    x, target, w = drawn(shape)
    target = x.flip(-1).sigmoid() if name == "soft" else target
    assert_same_with_gradient(
        getattr(losses, name), eval(f"lambda x, target, w: {FORMULAS[name]}", {"F": F}), x, target, w
    )


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("reduction", ["none", "mean"])
def test_smoothing_keeps_its_digits_beside_a_large_mean(ops, shape, reduction):
    x, target, _ = drawn(shape)
    options = {"ignore_index": 1, "reduction": reduction, "label_smoothing": 0.3}
    ours, theirs = (lambda *given, f=f: f(*given, **options) for f in (ops.cross_entropy, F.cross_entropy))
    assert_same_with_gradient(ours, theirs, x + 1e4, target)


@pytest.mark.parametrize("shape", [(3, 2), (12, 4), (40, 7), (5, 9), (6, 3, 4)], ids=str)
def test_logits_that_are_contiguous_in_no_dimension(ops, shape):
    """A tile then has one column, and the classes may run along the outer index."""
    x, target, _ = drawn(shape)

    def stepped(function):
        return lambda x, target: function(
            x[..., None].repeat_interleave(3, -1)[..., 0], target, reduction="none"
        )

    assert_same_with_gradient(stepped(ops.cross_entropy), stepped(F.cross_entropy), x, target)


def test_class_weights_have_no_gradient(losses):
    x, target, w = (each.npu() for each in drawn((4, 7)))
    with pytest.raises(RuntimeError, match=r"derivative of .*weights is not implemented"):
        losses.weighted(x, target, w.requires_grad_()).backward()


@pytest.mark.parametrize(("reduction", "launches"), [("none", 1), ("mean", 2)])
def test_the_logits_are_read_once(ops, profiled, reduction, launches):
    x, target = torch.ones(96, 32_000, dtype=torch.bfloat16).npu(), torch.arange(96).npu()
    with profiled() as profile:
        ops.cross_entropy(x, target, reduction=reduction)
    assert (len(profile.launches), profile.fallbacks) == (launches, [])
    assert sum(launch.gm_read_bytes + launch.gm_write_bytes for launch in profile.launches) < 1.01 * x.nbytes
