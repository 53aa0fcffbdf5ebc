"""Shapes, strides and broadcasting: right, in ATen's memory order, and with no copy on the way."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from opgen.verify.inputs import moved, whole_storage

DTYPES = [torch.float32, torch.float16, torch.int64, torch.int32, torch.int16, torch.int8]
EXTENTS = st.sampled_from([1, 2, 3, 5, 8, 16, 31, 32, 33, 64, 100, 257, 1000, 4096, 9001])


@st.composite
def shapes(draw):
    shape = []
    for extent in draw(st.lists(EXTENTS, max_size=8)):
        shape.append(extent if torch.Size(shape).numel() * extent <= 400_000 else 2)
    return shape


@st.composite
def views(draw, shape, dtype, broadcasts=True):
    """A tensor that broadcasts to the shape, cut at random out of a larger, permuted one."""
    if broadcasts:
        shape = [draw(st.sampled_from([n, n, 1])) for n in shape[draw(st.integers(0, len(shape))) // 2 :]]
    cuts = [draw(st.sampled_from([(0, 1, 0)] * 5 + [(1, 1, 2), (0, 1, 8), (0, 2, 0)])) for _ in shape[-3:]]
    cuts = [(0, 1, 0)] * (len(shape) - len(cuts)) + cuts
    whole = [start + extent * step + rest for extent, (start, step, rest) in zip(shape, cuts, strict=True)]
    order = draw(st.permutations(range(len(shape)))) if draw(st.booleans()) else range(len(shape))
    tensor = torch.empty_permuted(whole, list(order), dtype=dtype)
    whole_storage(tensor).random_(-100, 100, generator=torch.Generator().manual_seed(tensor.numel()))
    return tensor[
        tuple(slice(start, start + n * step, step) for n, (start, step, _) in zip(shape, cuts, strict=True))
    ]


@settings(max_examples=400)
@given(data=st.data(), shape=shapes(), dtypes=st.tuples(*[st.sampled_from(DTYPES)] * 2))
def test_any_two_views(ops, data, shape, dtypes):
    a, b = (data.draw(views(shape, dtype)) for dtype in dtypes)
    got, expected = ops.sub(moved(a, "npu"), moved(b, "npu")), torch.sub(a, b)
    assert torch.equal(got.cpu(), expected)
    if a.dtype is b.dtype:  # otherwise ATen orders by a converted copy
        assert [s for s, n in zip(got.stride(), got.shape, strict=True) if n > 1] == [
            s for s, n in zip(expected.stride(), expected.shape, strict=True) if n > 1
        ]


@settings(max_examples=250)
@given(data=st.data(), shape=shapes(), dtype=st.sampled_from(DTYPES))
def test_writing_any_view_leaves_its_gaps_alone(ops, data, shape, dtype):
    target, other = data.draw(views(shape, dtype, broadcasts=False)), data.draw(views(shape, dtype))
    on_device = moved(target, "npu")
    ops.sub_(on_device, moved(other, "npu"))
    target.sub_(other)
    assert torch.equal(whole_storage(on_device).cpu(), whole_storage(target))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    "shape", [(70, 128), (33, 136), (50, 1000), (9, 1001), (3, 40_000), (2, 40_003), (5, 7, 200)], ids=str
)
def test_a_column_is_spread_over_long_rows(ops, shape, dtype):
    x = torch.arange(torch.Size(shape).numel()).remainder(100).view(shape).to(dtype)
    column = torch.arange(x[..., 0].numel()).remainder(97).view(*shape[:-1], 1).to(dtype)
    assert torch.equal(ops.sub(x.npu(), column.npu()).cpu(), x - column)


def _last(tensor):
    return tensor.contiguous(memory_format=torch.channels_last)


PAIRS = {
    "bias row": lambda x: (x, x[0].clone()),
    "long bias row": lambda x: (x.view(-1, 32768).repeat(4, 1), x.view(-1, 32768)[0].clone()),
    "column": lambda x: (x, x[:, :1].clone()),
    "scalar": lambda x: (x, x[0, 0].clone()),
    "both transposed": lambda x: (x.t(), x.t()),
    "one transposed": lambda x: (x, x.t().contiguous().t()),
    "channels last and a channel bias": lambda x: (_last(x.view(16, 64, 32, 64)), x[0, :64].view(64, 1, 1)),
    "row slices": lambda x: (x[:, :1000], x[:, 3:1003]),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize("pair", PAIRS)
def test_one_launch_reads_each_element_about_once(ops, profiled, pair, dtype):
    a, b = PAIRS[pair](torch.randn(2048, 1024, generator=torch.Generator().manual_seed(0)).to(dtype))
    a_given, b_given = moved(a, "npu"), moved(b, "npu")
    with profiled() as profile:
        got = ops.mul(a_given, b_given)
    assert torch.equal(got.cpu(), a * b)
    (launch,) = profile.launches
    assert profile.fallbacks == []
    assert launch.blocks >= (
        48 if dtype == torch.float32 else 32
    )  # a core costs more than these few bytes save
    assert launch.gm_write_bytes == got.nbytes
    assert a.nbytes + b.nbytes <= launch.gm_read_bytes <= 1.08 * (a.nbytes + b.nbytes)


def test_overlapping_windows(ops):
    windows = torch.arange(5000.0).unfold(0, 100, 7)
    assert torch.equal(ops.neg(moved(windows, "npu")).cpu(), -windows)


@pytest.mark.parametrize("acl_format", [0, 1, 30])  # torch_npu gives every new 5-D tensor the last
def test_plain_formats_need_no_copy(ops, profiled, acl_format):
    import torch_npu

    x = torch_npu.npu_format_cast(torch.ones(1, 2, 3, 4, 5).npu(), acl_format)
    with profiled() as profile:
        ops.neg_(x)
    assert (profile.fallbacks, x.sum().item()) == ([], -120)


def test_private_formats_are_converted(ops):
    import torch_npu

    x = torch_npu.npu_format_cast(torch.full((32, 32), 4.0).npu(), 29)
    assert torch_npu.get_npu_format(ops.sqrt(x)) in (0, 2)
    assert ops.sqrt_(x).tolist() == [[2] * 32] * 32
