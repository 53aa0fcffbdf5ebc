"""Generated operators beside the parts of torch and torch_npu that they lean on."""

import copy
import subprocess
import sys

import ascend_ops
import pytest
import torch
from torch.multiprocessing.reductions import StorageWeakRef

ops = torch.ops.ascend_ops


def step(g, m, v):
    m.add_(g)
    return v.mul_(m), m


def pair_into(x, a, b):
    return a.copy_(x + 1), b.copy_(x * 2)


def centre(x):
    return x - x.mean(-1, keepdim=True)


# Each takes three tensors. Ours, and PyTorch's.
WRITERS = {
    "inplace": (lambda a, b, c: ops.mul_(a, b) + c, lambda a, b, c: a.mul_(b) + c),
    "inplace scalar": (lambda a, b, c: ops.mul_(a, 3), lambda a, b, c: a.mul_(3)),
    "out": (lambda a, b, c: ascend_ops.mul(a, b, out=c), lambda a, b, c: torch.mul(a, b, out=c)),
    "out scalar": (lambda a, b, c: ops.mul(a, 3, out=c), lambda a, b, c: c.copy_(a * 3)),
    "a view": (lambda a, b, c: ops.mul_(a[1:], b[0]).sum() + a, lambda a, b, c: a[1:].mul_(b[0]).sum() + a),
    "its result is written": (lambda a, b, c: ops.mul_(a, b).add_(c), lambda a, b, c: a.mul_(b).add_(c)),
    "two outs": (lambda a, b, c: ops.pair(a, out0=b, out1=c), pair_into),
    "rows": (lambda a, b, c: ops.centre_(a), lambda a, b, c: a.copy_(centre(a))),
    "own schema": (lambda a, b, c: ops.scale_(a, b) + c, lambda a, b, c: a.mul_(b) + c),
    "one tensor twice": (lambda a, b, c: ops.scale_(a, a), lambda a, b, c: a.mul_(a)),
    "two written": (ops.step, step),
}


def check_alike(ours, theirs, rows):
    expected = [torch.randn(rows, 8) for _ in range(3)]
    given = [tensor.npu() for tensor in expected]
    torch.testing.assert_close(ours(*given), theirs(*expected), check_device=False)
    torch.testing.assert_close(given, expected, check_device=False)


@pytest.mark.parametrize("name", WRITERS)
def test_operators_that_write_compile(name):
    ours, theirs = WRITERS[name]
    torch._dynamo.reset()
    compiled = torch.compile(lambda a, b, c: ours(a, b, c), backend="aot_eager", dynamic=True, fullgraph=True)
    for rows in (3, 5):
        check_alike(compiled, theirs, rows)
    check_alike(torch.func.functionalize(ours), theirs, 4)


def test_new_and_written_results_together():
    """torch.compile refuses such a schema, whatever its kernels."""
    check_alike(torch.func.functionalize(ops.mixed), lambda g, m, v: (step(g, m, v)[0], m - v), 4)


def test_a_compiled_variant_is_the_plain_operator():
    from torch._dynamo.backends.common import aot_autograd

    graphs = []
    backend = aot_autograd(fw_compiler=lambda graph, _: graphs.append(graph) or graph)
    torch.compile(lambda x: ops.mul_(x.neg(), x), backend=backend, fullgraph=True)(torch.ones(4).npu())
    called = [node.target for node in graphs[0].graph.nodes if node.op == "call_function"]
    assert called == [torch.ops.aten.neg.default, ops.mul.default]


def test_gradients_pass_through_a_compiled_inplace_variant():
    def model(multiply):
        return lambda x, y: multiply(x.exp() + 1, y).sum()

    x, y = (torch.randn(3, 8, requires_grad=True) for _ in range(2))
    compiled = torch.compile(model(ops.mul_), backend="aot_eager", fullgraph=True)
    got = torch.autograd.grad(compiled(x.npu(), y.npu()), (x, y))
    torch.testing.assert_close(got, torch.autograd.grad(model(torch.Tensor.mul_)(x, y), (x, y)))


def test_a_written_tensor_keeps_its_dtype():
    x, y = torch.randn(8).half(), torch.randn(8)
    got = torch.compile(lambda x, y: ops.mul_(x, y), backend="aot_eager", fullgraph=True)(x.npu(), y.npu())
    torch.testing.assert_close(got.cpu(), x.mul_(y), rtol=0, atol=0)


def test_functionalize_refuses_what_the_operator_does():
    with pytest.raises(RuntimeError, match="broadcast shape"):
        torch.func.functionalize(ops.mul_)(torch.ones(1).npu(), torch.ones(4).npu())
    with pytest.raises(RuntimeError, match="can't be cast"):
        torch.func.functionalize(ops.mul_)(torch.ones(4).int().npu(), torch.ones(4).npu())


def test_transforms():
    def loss(multiply, centred):
        return lambda x: multiply(centred(x).sin(), x).square().sum()

    x = torch.randn(2, 3, 4)
    for transform in (torch.func.hessian, lambda f: torch.func.jacrev(torch.func.grad(f))):
        got = torch.vmap(transform(loss(ops.mul_, ops.centre)))(x.npu())
        expected = torch.vmap(transform(loss(torch.mul, centre)))(x)
        torch.testing.assert_close(got.cpu(), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("name", WRITERS)
def test_operators_that_write_take_a_batch(name):
    ours, theirs = WRITERS[name]
    if name == "out":  # ATen's takes none
        theirs = lambda a, b, c: c.copy_(a * b)  # noqa: E731
    check_alike(torch.vmap(ours), torch.vmap(theirs), 3)


def test_dtensors(tmp_path):
    from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, init_device_mesh

    torch.distributed.init_process_group("hccl", f"file://{tmp_path}/store", world_size=1, rank=0)
    mesh = init_device_mesh("npu", (1,))
    x, y = torch.randn(4, 8), torch.randn(8)
    rows = DTensor.from_local(x.npu(), mesh, [Shard(0)])
    weight = DTensor.from_local(y.npu(), mesh, [Replicate()]).requires_grad_()
    result = ops.mul(ops.centre(rows), weight)
    (gradient,) = torch.autograd.grad(result, weight, torch.ones_like(result))
    assert (result.placements, gradient.placements) == ((Shard(0),), (Partial(),))
    torch.testing.assert_close(gradient.full_tensor().cpu(), centre(x).sum(0))

    compiled = torch.compile(lambda a, b, c: ops.step(a, b, c), backend="aot_eager", fullgraph=True)
    m, v = rows.clone(), rows.clone()
    compiled(rows, m, v)
    torch.testing.assert_close(v.full_tensor().cpu(), 2 * x * x)
    torch.distributed.destroy_process_group()


def test_opcheck():
    a, b, c = (torch.randn(3, 8).npu() for _ in range(3))
    torch.library.opcheck(ops.mul.default, (a, b))
    torch.library.opcheck(ops.mul.out, (a, b), {"out": c})
    torch.library.opcheck(ops.mul_.default, (a, b))
    torch.library.opcheck(ops.step.default, (a, b, c))


class Writers(torch.nn.Module):
    """Every one of WRITERS, ours or PyTorch's, with a parameter and a buffer that is written."""

    def __init__(self, side):
        super().__init__()
        self.side, self.weight = side, torch.nn.Parameter(torch.linspace(1, 2, 8), requires_grad=False)
        self.register_buffer("state", torch.ones(8))

    def forward(self, a, b, c):
        results = [pair[self.side](a.clone(), b.clone(), c.clone()) for pair in WRITERS.values()]
        WRITERS["own schema"][self.side](self.state, self.weight, self.weight)
        return results, WRITERS["two written"][self.side](a * self.state, b, c)


LOADER = """if True:
    import sys
    sys.modules["opgen"] = None  # so that importing it fails
    import ascend_ops, torch
    given, *expected = torch.load(sys.argv[1])
    for path in sys.argv[2:]:
        model, arguments = torch.export.load(path).module(), [tensor.npu() for tensor in given]
        for results in expected:
            torch.testing.assert_close((model(*arguments), arguments), results, check_device=False)
"""


def test_an_exported_program_runs_in_a_process_without_opgen(tmp_path):
    rows = torch.export.Dim("rows", min=3)
    example = tuple(torch.randn(4, 8).npu() for _ in range(3))
    program = torch.export.export(Writers(0).npu(), example, dynamic_shapes=[{0: rows}] * 3)
    paths = [tmp_path / name for name in ("data.pt", "as_called.pt2", "functional.pt2")]
    for each, path in zip((program, program.run_decompositions()), paths[1:], strict=True):
        assert "ascend_ops" in str(each.graph)
        torch.export.save(each, path)
    given, model = [torch.randn(7, 8) for _ in range(3)], Writers(1)
    arguments = copy.deepcopy(given)
    torch.save([given, *(copy.deepcopy((model(*arguments), arguments)) for _ in range(2))], paths[0])
    subprocess.run([sys.executable, "-c", LOADER, *paths], check=True)


def test_a_launch_that_fails_raises():
    x = torch.ones(8).npu()
    torch.ops.opgen_sim.fail_next_launch(507011)
    y = ops.mul(x, x)
    with pytest.raises(RuntimeError, match=r"ascend_ops::mul.*507011"):
        y.cpu()
    assert ops.mul(x, 2).tolist() == [2] * 8


@pytest.mark.parametrize("call", [lambda x: ops.mul(x, x), ops.centre])
def test_a_queued_launch_holds_no_tensor(call):
    x = torch.ones(4, 8).npu()
    y = call(x)
    storages = [StorageWeakRef(tensor.untyped_storage()) for tensor in (x, y)]
    del x, y
    assert all(storage.expired() for storage in storages)
    torch.npu.synchronize()


def test_route_aten():
    if not hasattr(torch.library, "get_kernel"):
        with pytest.raises(RuntimeError, match=r"needs torch 2\.9"), ascend_ops.route_aten():
            pass
        return
    x = torch.full((8,), 3.0).npu()
    with ascend_ops.route_aten() as calls:
        assert (x * x).tolist() == [9] * 8
    assert calls == {"mul": 1}


def test_the_backend_trains_with_dynamic_shapes():
    def function(x, w):
        return w * (x - torch.mean(x, x.dim() - 1)[..., None]).sin()

    compiled = torch.compile(function, backend=ascend_ops.backend, dynamic=True)
    for rows in (3, 5):
        x, w = torch.randn(rows, 8, requires_grad=True), torch.randn(8)
        found, expected = compiled(x.npu(), w.npu()).cpu(), function(x, w)
        torch.testing.assert_close(found, expected)
        torch.testing.assert_close(*(torch.autograd.grad(y.sum(), x) for y in (found, expected)))
    assert sorted(each.operator for each in ascend_ops.backend.replacements) == ["centre", "mul"]
