"""Operators over lists of tensors, and with loops that the call counts."""

import pytest
import torch
from support.specs import spec

ADAMW = """
for p, g, a, b in zip(params, grads, m, v):
    a.lerp_(g, 0.1)
    b.mul_(0.999).addcmul_(g, g, value=0.001)
    p.addcdiv_(a, b.sqrt() + 1e-8, value=-lr)
"""
CLIP = """
total = torch.stack([g.norm() for g in grads]).norm()
scale = (most / (total + 1e-6)).clamp(max=1.0)
for g in grads:
    g.mul_(scale)
return total
"""
BALANCE = """
x = x.exp()
for _ in range(turns):
    x = x / x.sum(-1, keepdim=True)
    x = x / x.sum(-2, keepdim=True)
return x
"""
FLOAT = ["float32"]
SPECS = {
    "adamw": spec(
        "adamw(Tensor(a!)[] params, Tensor[] grads, Tensor(b!)[] m, Tensor(c!)[] v, float lr) -> ()",
        ADAMW,
        FLOAT,
    ),
    "clip": spec("clip(Tensor(a!)[] grads, float most) -> Tensor", CLIP, ["bfloat16"]),
    "scaled": spec(
        "scaled(Tensor[] x, Tensor[] y, Tensor s) -> Tensor[]",
        "[a + s * b for a, b in zip(x, y)]",
        FLOAT,
        autocast="float32",
    ),
    # Its two kernels have scalars of one name and type, and of different values.
    "peaks": spec(
        "peaks(Tensor[] x, float s) -> Tensor[]",
        "[(a + s * 2).amax() + s * 3 for a in x]",
        FLOAT,
        backward="none",
    ),
    "balance": spec("balance(Tensor x, int turns=3) -> Tensor", BALANCE, FLOAT),
}


@pytest.fixture(scope="module")
def package(build_package):
    return build_package("in_steps", SPECS.values())


def tensors(*sizes, dtype=torch.float32):
    return [torch.rand(size, dtype=dtype).npu() for size in sizes]


@pytest.mark.parametrize("name", SPECS)
def test_it_matches_pytorch(package, name):
    outcome = package.run_cases(name)
    assert not outcome.failures and outcome.passed > 10


def test_hundreds_of_tensors_take_a_few_launches(package, profiled):
    sizes = [1 + 7 * at for at in range(300)]
    lists, grads = [tensors(*sizes) for _ in range(4)], tensors(*sizes, dtype=torch.bfloat16)
    with profiled() as step:
        package.module.adamw(*lists, 0.1)
    with profiled() as clipping:
        package.module.clip(grads, 1.0)
    assert len(step.launches) <= 4 and len(clipping.launches) <= 8
    assert not step.fallbacks and not clipping.fallbacks


def test_a_loop_over_small_matrices_is_one_launch(package, profiled):
    (x,) = tensors((500, 4, 4))
    with profiled() as found:
        package.module.balance(x, 30)
    assert len(found.launches) == 1


def test_a_graph_replays_on_new_values(package):
    grads, graph = tensors(5, 3000, 70, dtype=torch.bfloat16), torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        total = package.module.clip(grads, 1.0)
    for _ in range(2):
        copies = [grad.normal_().clone() for grad in grads]
        graph.replay()
        torch.testing.assert_close(
            [total, *grads], [package.module.clip(copies, 1.0), *copies], rtol=0, atol=0
        )


def test_compiled_calls_write_and_differentiate(package):
    def step(x, y, s, grads):
        made = package.module.scaled(x, y, s)
        return package.module.balance(made[0], 4)[0].sum() + made[1].sum(), package.module.clip(grads, 1.0)

    x, y = ([each.requires_grad_() for each in tensors((3, 4), 9)] for _ in range(2))
    (s,), grads = tensors(()), tensors(5, 40, dtype=torch.bfloat16)

    def outcome(function):
        own = [grad.clone() for grad in grads]
        loss, total = function(x, y, s, own)
        return loss, total, own, torch.autograd.grad(loss, [*x, *y])

    compiled = torch.compile(step, backend="aot_eager", fullgraph=True, dynamic=True)
    torch.testing.assert_close(outcome(compiled), outcome(step))


def test_a_write_bumps_versions_and_refuses_a_leaf(package):
    grads = tensors(3, 4, dtype=torch.bfloat16)
    versions = [grad._version for grad in grads]
    package.module.clip(grads, 1.0)
    assert all(grad._version > before for grad, before in zip(grads, versions, strict=True))
    with pytest.raises(RuntimeError, match="grad"):
        package.module.clip([grads[0].requires_grad_()], 1.0)


def test_autocast_casts_the_items(package):
    x, (s,) = tensors(3, 4, dtype=torch.float16), tensors(())
    with torch.autocast("npu"):
        assert [each.dtype for each in package.module.scaled(x, x, s)] == [torch.float32] * 2


def test_other_transforms_work_or_say_that_they_do_not(package):
    x, s = (each.requires_grad_() for each in tensors((2, 3, 3), ()))
    with pytest.raises(NotImplementedError, match="in_steps::scaled supports neither vmap"):
        torch.vmap(lambda a: package.module.scaled([a], [a], s))(x)
    (grad,) = torch.autograd.grad(package.module.scaled([x], [x], s)[0].sum(), x, create_graph=True)
    with pytest.raises(NotImplementedError, match="in_steps::scaled runs in steps"):
        grad.sum().backward()
    torch.testing.assert_close(
        torch.vmap(package.module.balance)(x.detach()), package.module.balance(x.detach())
    )
