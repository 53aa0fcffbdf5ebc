"""Values that only a kernel can see to be wrong, for the operators of test_bad_values.py."""

import itertools

import pytest
import raising_ops
import torch
import torch.nn.functional as F

ops = torch.ops.raising_ops
# One lane, a word of a mask, a tail, and several tiles on several cores.
SIZES = [1, 32, 101, 300_001]
SMALLEST_NORMAL = 2.0**-126


def on_device(value):
    return value.npu() if isinstance(value, torch.Tensor) else value


def result_of(name, *arguments):
    return getattr(ops, name)(*map(on_device, arguments)).cpu()


def assert_gives(expected, name, *arguments):
    torch.testing.assert_close(result_of(name, *arguments), expected, rtol=0, atol=0)


def assert_stops(reason, name, *arguments):
    with pytest.raises(RuntimeError, match=rf"(?s)stopped core .*{reason}.*task: +raising_ops::{name}\b"):
        getattr(ops, name)(*map(on_device, arguments))
        torch.npu.synchronize()


def operands(shape, dtype):
    generator = torch.Generator().manual_seed(0)
    limits = torch.iinfo(dtype if dtype is not torch.int64 else torch.int32)
    x = torch.randint(limits.min + 1, limits.max, shape, generator=generator)
    y = torch.randint(1, 100, shape, generator=generator) * (1 - 2 * (x % 2) * dtype.is_signed)
    return x.to(dtype), y.to(dtype)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("dtype", [torch.int64, torch.int32, torch.uint8], ids=str)
def test_one_zero_among_the_divisors(dtype, size):
    x, y = operands([size], dtype)
    assert_gives(x // y, "floor_divide", x, y)
    for at, dividend in itertools.product({0, size * 2 // 3, size - 1}, (0, 5)):
        x[at] = dividend
        assert_stops("division by zero", "floor_divide", x, y.index_fill(0, torch.tensor(at), 0))
    assert_gives(x // y, "floor_divide", x, y)


def test_a_divisor_whose_low_word_is_zero():
    x, y = torch.tensor([2**40 + 1, -7, 3]), torch.tensor([2**32, -(2**32), 2])
    assert_gives(x // y, "floor_divide", x, y)
    assert_stops("division by zero", "floor_divide", x, y * (y != 2))


def test_floats_divide_by_zero():
    x, y = torch.tensor([5.0, -7.0]), torch.zeros(2)
    assert_gives(x // y, "floor_divide", x, y)
    assert_gives(x // y, "floor_divide", x.long(), y)


@pytest.mark.parametrize(("dtype", "number"), [(torch.int64, 0), (torch.uint8, 256), (torch.int32, 2**32)])
def test_the_host_refuses_a_number_that_is_zero_in_the_dtype(dtype, number):
    x = torch.ones(2, dtype=dtype).npu()
    with pytest.raises(RuntimeError, match=r"floor_divide.*integer division by zero"):
        ops.floor_divide(x, number)
    assert ops.floor_divide(x[:0], number).shape == (0,)


def test_an_empty_dividend_meets_no_divisor():
    assert result_of("floor_divide", torch.ones(0, dtype=torch.int32), torch.zeros(1).int()).shape == (0,)


@pytest.mark.parametrize("dtype", [torch.int32, torch.int16], ids=str)
def test_where_hides_no_division(dtype):
    x, y = operands([131], dtype)
    assert_gives(torch.fmod(x, y), "guarded", x, y)
    y[130] = 0
    assert_stops("division by zero", "guarded", x, y)


def test_a_launch_for_another_result_has_no_divisor():
    (x, y), z = operands([5], torch.int32), torch.arange(3).int()
    quotient, plus_one = ops.pair(x.npu(), y.npu(), z.npu())
    assert torch.equal(quotient.cpu(), x // y) and torch.equal(plus_one.cpu(), z + 1)
    assert_stops("division by zero", "pair", x, y * 0, z)


@pytest.mark.parametrize("shape", [(3, 5), (2, 70_001), (300, 9)])
def test_divisions_around_reductions(shape):
    x, y = operands(shape, torch.int32)
    x = x % 1000 + 100
    assert_gives((x // (x // y).amax(-1, keepdim=True)).sum(-1), "reduced", x, y)
    assert_stops(
        "division by zero", "reduced", x, y.index_put(tuple(torch.tensor([[-1], [-1]])), y[0, 0] * 0)
    )
    x[-1] = 0
    assert_stops("division by zero", "reduced", x, y)


@pytest.mark.parametrize("shape", [(3, 5), (3, 0), (0, 3)])
def test_a_sum_over_no_quotients(shape):
    x, y = operands(shape, torch.int32)
    assert_gives((x // y).sum(-1), "summed", x, y)


def test_dropped_elements_still_raise():
    (x, y), table, ids = operands([6], torch.int32), torch.rand(4, 3), torch.tensor([0, 3, -4])
    assert_gives((x // y)[:2], "sliced", x, y)
    assert_gives(x + 1, "unused", x, y)
    assert_gives(table[ids][1:], "later_rows", table, ids)
    y[-1], ids[0] = 0, 4
    assert_stops("division by zero", "sliced", x, y)
    assert_stops("division by zero", "unused", x, y)
    assert_stops("index out of range", "later_rows", table, ids)


@pytest.mark.parametrize("index", [3, -4, 2**32, -(2**63)])
def test_a_subscript_counts_from_the_end(index):
    table, ids = torch.rand(3, 5), torch.tensor([-3, 2, -1])
    assert_gives(table[ids], "look_up", table, ids)
    assert_stops("index out of range", "look_up", table, torch.tensor([0, index]))


@pytest.mark.parametrize("index", [-1, 3, -100])
@pytest.mark.parametrize("dtype", [torch.int64, torch.int32], ids=str)
def test_embedding(dtype, index):
    weight, ids = torch.rand(3, 5), (torch.arange(200) % 3).to(dtype)
    assert_gives(weight[ids], "embedding", weight, ids)
    ids[-1] = index
    assert_stops("index out of range", "embedding", weight, ids)


def test_rows_without_elements():
    weight, ids = torch.rand(3, 0), torch.tensor([2, 0])
    assert_gives(weight[ids], "embedding", weight, ids)
    assert_gives(weight.T[:, ids], "index_select", weight.T, 1, ids)
    assert_gives(weight[ids + 1], "look_up", weight, ids + 1)
    assert_stops("index out of range", "embedding", weight, ids + 1)
    assert_stops("index out of range", "index_select", weight.T, 1, ids - 1)


def test_an_empty_table():
    weight, ids = torch.rand(0, 5), torch.tensor([0])
    assert result_of("embedding", weight, ids[:0]).shape == (0, 5)
    with pytest.raises(RuntimeError, match="no rows"):
        result_of("embedding", weight, ids)


@pytest.mark.parametrize("dim", [0, 1, -1, -3])
def test_index_select(dim):
    x, index = torch.rand(3, 4, 5), torch.tensor([2, 0, 2, 1])
    assert_gives(x.index_select(dim, index), "index_select", x, dim, index)
    assert_gives(x.index_select(dim, index[0]), "index_select", x, dim, index[0])
    for wrong in (-1, x.size(dim)):
        assert_stops("index out of range", "index_select", x, dim, torch.tensor([0, wrong]))


def test_index_select_of_a_number():
    x = torch.tensor(2.0)
    assert_gives(x, "index_select", x, 0, torch.tensor([0]))
    assert_stops("index out of range", "index_select", x, 0, torch.tensor([1]))
    with pytest.raises(RuntimeError, match="exactly one index"):
        result_of("index_select", x, 0, torch.tensor([0, 0]))


@pytest.mark.parametrize(("count", "classes"), [(1, 1), (700, 3), (5, 1000)])
def test_one_hot(count, classes):
    x = (classes - 1 - torch.arange(count)) % classes
    assert_gives(F.one_hot(x, classes), "one_hot", x, classes)
    for wrong in (-1, classes, 2**32, -(2**63)):
        x[-1] = wrong
        assert_stops("index out of range", "one_hot", x, classes)


def test_more_classes_than_floats_tell_apart():
    classes = 2**24 + 2
    assert result_of("last_classes", torch.tensor([classes - 1]), classes).tolist() == [[0, 0, 1]]
    for wrong in (-1, classes):
        assert_stops("index out of range", "last_classes", torch.tensor([wrong]), classes)


def test_work_behind_a_stopped_kernel_is_dropped():
    (x, y), later = map(on_device, operands([9], torch.int32)), torch.full((9,), 8).int().npu()
    zeros, twos = y * 0, y * 0 + 2
    with pytest.raises(RuntimeError, match="507035"):
        ops.floor_divide(ops.floor_divide(x, zeros), y)
        ops.floor_divide_(later, twos)
        torch.npu.synchronize()
    assert later.tolist() == [8] * 9


def test_routed_calls():
    x = torch.tensor([5, -7]).npu()
    with raising_ops.route_aten():
        assert (x // 2).tolist() == [2, -4]
        for zero, message in [
            (0, "floor_divide: integer division by zero"),
            (x * 0, r"floor_divide_(int64_)?kernel"),
        ]:
            with pytest.raises(RuntimeError, match=message):
                (x // zero).cpu()


def test_division_among_zeros_and_subnormals():
    largest = SMALLEST_NORMAL - 2.0**-149
    sizes = torch.tensor([0, 2.0**-149, largest / 3, largest, SMALLEST_NORMAL, 1, 3e38, torch.inf])
    x, y = torch.cartesian_prod(*[torch.cat([sizes, -sizes])] * 2).T.contiguous()
    expected = x / y
    for found in (result_of("ratio", x, y), result_of("row_ratio", x[:, None], y[:, None]).flatten()):
        torch.testing.assert_close(found, expected, rtol=0, atol=0, equal_nan=True)
    assert torch.equal(result_of("ratio", x, y)[expected == 0].signbit(), expected[expected == 0].signbit())
