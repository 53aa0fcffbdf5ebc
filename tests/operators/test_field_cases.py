"""Inputs that operator kernels get wrong in the field, with the right answers."""

import math

import pytest
import torch

from opgen.dtypes import Dtype
from opgen.schedule.planner import dense_tile

NAN = math.nan


def npu(values, dtype=torch.float32):
    return torch.as_tensor(values, dtype=dtype).npu()


def test_tail_that_is_no_multiple_of_a_block(ops):
    assert ops.bitwise_not(npu(range(100), torch.int16))[-4:].tolist() == [-97, -98, -99, -100]


def test_odd_row_width(ops):
    storage = torch.full((260,), -1.0).npu()
    out = ops.add(npu(range(252)).view(2, 126), 1, out=storage[:252].view(2, 126))
    assert (out[0, 125].item(), out[1, 0].item()) == (126, 127)
    assert storage[252:].tolist() == [-1] * 8


def test_column_broadcast(ops):
    assert ops.add(npu([[1], [2]]), torch.zeros(2, 8).npu()).tolist() == [[1] * 8, [2] * 8]


def test_empty_tensor_launches_nothing(ops, profiled):
    with profiled() as profile:
        assert ops.sqrt(torch.empty(0, 3).npu()).shape == (0, 3)
    assert profile.launches == []


def test_sliced_input(ops):
    assert ops.sqrt(npu([[0, 1, 4, 9], [16, 25, 36, 49]])[:, :2]).tolist() == [[0, 1], [4, 5]]


def test_mixed_layouts(ops):
    total = ops.add(npu([[1, 4, 9], [16, 25, 36]]).t(), npu([[10, 20], [30, 40], [50, 60]]))
    assert total.tolist() == [[11, 36], [34, 65], [59, 96]]


def test_offsets_past_32_bits(ops, exhaustive):
    """Without --exhaustive it takes the first and the last row alone, which lie 2^31 elements apart."""
    x = torch.empty(524289, 4096, dtype=torch.float16, device="npu")
    rows = x.zero_() if exhaustive else x[::524288].zero_()
    last = (torch.arange(4096) % 2000).half()
    x[-1] = last.npu()
    ops.add_(rows, 1)
    assert torch.equal(x[-1].cpu(), last + 1)
    assert x[0].cpu().eq(1).all()


def test_ties_round_to_even(ops):
    halves = ops.add(npu([128, 256], torch.bfloat16), npu([0.5, 1], torch.bfloat16))
    assert halves.tolist() == [128, 256]


def test_rsqrt_is_not_the_approximate_instruction(ops):
    assert torch.equal(ops.rsqrt(npu([2, 3])).cpu(), torch.tensor([0.70710677, 0.57735026]))


def test_scalar_beside_halves(ops):
    assert ops.mul(torch.ones(3, dtype=torch.float16).npu(), 1.5).tolist() == [1.5] * 3


def test_one_element(ops):
    quotient = ops.floor_divide(npu(7, torch.int64), npu(-2, torch.int64))
    assert (quotient.shape, quotient.item()) == ((), -4)


def test_meta_leaves_the_batch_size_open(ops):
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    compiled = torch.compile(lambda x, y: ops.add(x, y), backend=backend, dynamic=True, fullgraph=True)
    for rows in (4, 7):
        assert compiled(torch.ones(rows, 8).npu(), torch.ones(8).npu()).tolist() == [[2] * 8] * rows
    assert len(graphs) == 1


def test_meta_strides_are_the_real_ones(ops):
    x = torch.ones(2, 3).npu().t()
    assert set(torch.library.opcheck(ops.sqrt.default, (x,)).values()) == {"SUCCESS"}


def test_launch_waits_its_turn_in_the_task_queue(ops):
    x = torch.zeros(1000).npu()
    x.add_(4)
    assert ops.sqrt(x).tolist() == [2] * 1000


def test_in_place_narrowing_raises_and_changes_nothing(ops):
    x = npu([1, 2], torch.int32)
    with pytest.raises(RuntimeError, match="can't be cast to the desired output type"):
        ops.add_(x, npu([0.5, 0.5]))
    assert x.tolist() == [1, 2]


def test_cpu_scalar_beside_a_device_tensor(ops):
    total = ops.add(npu([1, 2], torch.float16), torch.tensor(3, dtype=torch.float64))
    assert (total.device.type, total.dtype, total.tolist()) == ("npu", torch.float16, [4, 5])


def test_nan_from_either_side(ops):
    assert ops.maximum(npu([NAN, 1]), npu([0, NAN])).cpu().isnan().all()
    assert ops.ne(npu([NAN]), npu([NAN])).item() is True


def test_integers_do_not_pass_through_floats(ops):
    assert ops.add(npu([2**53, 2**53 + 1], torch.int64), 1).tolist() == [9007199254740993, 9007199254740994]


def test_last_tile_reads_nothing_past_the_input(catalog, profiled):
    """The simulator faults on a read outside the argument, and the profile counts the bytes."""
    count = 48 * dense_tile(catalog.planned["add"].kernels[0], Dtype.FLOAT32) + 1
    x = torch.ones(count).npu()
    with profiled() as profile:
        assert catalog.ops.add(x, 1).cpu().eq(2).all()
    assert [launch.gm_read_bytes for launch in profile.launches] == [4 * count]


def test_padding_stays_out_of_a_reduction(ops):
    assert torch.equal(ops.softmax(torch.zeros(1, 3).npu()).cpu(), torch.full((1, 3), 1 / 3))
    assert ops.amax(npu([-3, -2, -1])).item() == -1


def test_empty_generators_launch_nothing(ops, profiled):
    with profiled() as profile:
        made = [ops.arange(0, 0), ops.eye(0)]
    assert [(tensor.shape, tensor.device.type) for tensor in made] == [((0,), "npu"), ((0, 0), "npu")]
    assert profile.launches == []


def test_row_longer_than_ub(ops):
    shares = ops.softmax(torch.zeros(1, 151936, dtype=torch.bfloat16).npu())
    assert torch.equal(shares.cpu(), torch.full((1, 151936), 1 / 151936, dtype=torch.bfloat16))


def test_arange_length(ops):
    torch.testing.assert_close(ops.arange(0.1, 0.5, 0.05).cpu(), torch.arange(2, 10) / 20)


def test_arange_does_not_pass_through_floats(ops):
    assert ops.arange(2**53 + 1, 2**53 + 3).tolist() == [9007199254740993, 9007199254740994]
