"""Each rank compares operators on DTensors with PyTorch's own functions on whole tensors."""

import copy
import importlib
import itertools
import sys
from datetime import timedelta
from functools import partial

import ascend_ops
import pytest
import torch
import torch.distributed as dist
import torch.nn.functional as F
from support.transformed_calls import CASES, loss_of
from torch import nn

# The package must not import it, and must notice when someone does.
assert "torch.distributed.tensor" not in sys.modules
dt, parallel, debug = (
    importlib.import_module(f"torch.distributed.tensor{n}") for n in ("", ".parallel", ".debug")
)
Shard, Replicate, Partial = dt.Shard, dt.Replicate, dt.Partial
ops = torch.ops.ascend_ops
close = partial(torch.testing.assert_close, check_device=False, rtol=1e-4, atol=1e-4)


def spread(tensor, mesh, *dims):
    placements = [Replicate() if dim is None else Shard(dim) for dim in dims]
    return dt.distribute_tensor(tensor.detach().npu(), mesh, placements).requires_grad_(tensor.requires_grad)


def whole(tensors):
    return [tensor.full_tensor() for tensor in (tensors if isinstance(tensors, tuple) else [tensors])]


def leaves(tensors):
    return [tensor for tensor in tensors if tensor.requires_grad]


def check_every_placement(mesh):
    for name, case in CASES.items():
        tensors = [tensor.requires_grad_(tensor.is_floating_point()) for tensor in case.tensors()]
        expected = case.theirs(*tensors)
        expected = list(expected) if isinstance(expected, tuple) else [expected]
        gradients = torch.autograd.grad(loss_of(case.theirs)(*tensors), leaves(tensors))
        for dims in itertools.product(*([None, *range(tensor.dim())] for tensor in tensors)):
            given = [spread(tensor, mesh, dim) for tensor, dim in zip(tensors, dims, strict=True)]
            results = case.ours(ops, *given)
            found = torch.autograd.grad(loss_of(lambda: tuple(whole(results)))(), leaves(given))  # noqa: B023
            close([*whole(results), *whole(found)], [*expected, *gradients], msg=f"{name}, sharded in {dims}")


def check_shards_stay_where_they_are(mesh):
    """Sharded dimensions of the arguments; then the placements of the first result and of the gradients."""
    rows, columns = Shard(0), Shard(1)
    for name, dims, expected in [
        ("broadcast", (1, 0), [columns, columns, rows]),
        ("broadcast", (0, None), [rows, rows, Partial()]),
        ("norm", (1, None), [columns, columns, Partial()]),  # 5 rows are uneven
        ("one of two", (0, 0, None), [rows, rows, rows, Partial()]),
        ("halves", (0,), [rows, rows]),
        ("dim", (1,), [columns, columns]),
        ("dims", (0,), [Partial(), rows]),
        ("lookup", (None, 0), [rows, Partial()]),
        ("lookup", (1, None), [Shard(2), columns]),
        ("fixed ranks", (None, 0, 0), [rows, Partial(), rows]),
        ("loss", (0, 0), [rows, rows]),
    ]:
        tensors = [tensor.requires_grad_(tensor.is_floating_point()) for tensor in CASES[name].tensors()]
        given = [spread(tensor, mesh, dim) for tensor, dim in zip(tensors, dims, strict=True)]
        with debug.CommDebugMode() as traffic:
            result = CASES[name].ours(ops, *given)
            found = torch.autograd.grad(result, leaves(given), torch.ones_like(result))
        placements = [tensor.placements[0] for tensor in (result, *found)]
        assert (placements, traffic.get_total_counts()) == (expected, 0), (name, dims, placements)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = Norm()
        self.up, self.down = nn.Linear(8, 12, bias=False), nn.Linear(12, 8, bias=False)
        self.bias = nn.Parameter(torch.randn(12))

    def forward(self, x):
        h = self.up(self.norm(x))
        return self.down(ascend_ops.bias_gelu(h, self.bias) if h.is_npu else F.gelu(h + self.bias))


class Norm(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(8))

    def forward(self, x):
        return (ascend_ops.rms_norm if x.is_npu else F.rms_norm)(x, [8], self.weight, 1e-5)


def check_tensor_and_sequence_parallel_training(mesh):
    plain, x = Block(), torch.randn(2, 6, 8)
    model = copy.deepcopy(plain).npu()
    model.bias = nn.Parameter(spread(plain.bias, mesh, 0))
    plan = {
        "norm": parallel.SequenceParallel(),
        "up": parallel.ColwiseParallel(input_layouts=Shard(1), use_local_output=False),
        "down": parallel.RowwiseParallel(output_layouts=Shard(1), use_local_output=False),
    }
    parallel.parallelize_module(model, mesh, plan)

    def losses(module, loss):
        optimiser = torch.optim.SGD(module.parameters(), lr=0.1, foreach=False)
        for _ in range(3):
            optimiser.zero_grad()
            (value := loss()).backward()
            optimiser.step()
            yield value.item()

    expected = list(losses(plain, lambda: plain(x).square().mean()))
    close(list(losses(model, lambda: model(spread(x, mesh, 1)).full_tensor().square().mean())), expected)


def check_writes(mesh):
    param, grad = torch.randn(5, 4), torch.randn(5, 4)
    expected = nn.Parameter(param.clone())
    expected.grad = grad
    torch.optim.AdamW([expected]).step()
    for dims in (0, 0, 0, 0), (None, 1, 0, None):
        tensors = param, grad, torch.zeros(5, 4), torch.zeros(5, 4)
        given = [spread(tensor, mesh, dim) for tensor, dim in zip(tensors, dims, strict=True)]
        ops.adamw_step(*given, 1)
        close([given[0].full_tensor(), given[2].full_tensor()], [expected.detach(), 0.1 * grad])
    out = spread(grad, mesh, 1)
    assert ascend_ops.mul(spread(param, mesh, 0), 2, out=out) is out
    close(out.full_tensor(), 2 * param)


def check_the_rest_of_pytorch(mesh):
    x, weight = torch.randn(4, 8, requires_grad=True), torch.randn(8, requires_grad=True)

    def second_gradients(norm, gathered, x, weight):
        (first,) = torch.autograd.grad(gathered(norm(x, [8], weight)).sin().sum(), x, create_graph=True)
        return [gathered(each) for each in torch.autograd.grad(gathered(first).square().sum(), (x, weight))]

    given = spread(x, mesh, 0), spread(weight, mesh, None)
    found = second_gradients(ops.rms_norm, dt.DTensor.full_tensor, *given)
    close(found, second_gradients(F.rms_norm, lambda tensor: tensor, x, weight))

    compiled = torch.compile(lambda x, w: ops.rms_norm(x, [8], w), backend="aot_eager", fullgraph=True)
    found = whole(torch.autograd.grad(compiled(*given).full_tensor().sin().sum(), given))
    close(found, list(torch.autograd.grad(F.rms_norm(x, [8], weight).sin().sum(), (x, weight))))

    with torch.inference_mode():
        close(ops.softmax(spread(x.detach(), mesh, 0)).full_tensor(), x.softmax(-1))
    with pytest.raises(RuntimeError, match="argument 'other' must be a DTensor"):
        ops.mul(given[0], x.npu())


def check_a_mesh_of_two_dimensions(_):
    mesh = dist.device_mesh.init_device_mesh("npu", (1, 2))
    x, bias = torch.randn(4, 6, requires_grad=True), torch.randn(6, requires_grad=True)
    given = spread(x, mesh, 0, 1), spread(bias, mesh, None, 0)
    result = ops.bias_gelu(*given)
    assert result.placements == (Shard(0), Shard(1))
    found = whole(torch.autograd.grad(result.full_tensor().sum(), given))
    close(found, list(torch.autograd.grad(F.gelu(x + bias).sum(), (x, bias))))


def on_rank(rank, store):
    torch.set_num_threads(1)
    torch.manual_seed(0)
    dist.init_process_group("hccl", f"file://{store}", timedelta(minutes=3), world_size=2, rank=rank)
    mesh = dist.device_mesh.init_device_mesh("npu", (2,))
    for name, check in list(globals().items()):
        if name.startswith("check_"):
            check(mesh)
    dist.destroy_process_group()


if __name__ == "__main__":
    torch.multiprocessing.spawn(on_rank, (sys.argv[1],), nprocs=2)
