"""A call that is timed from a sample takes as long as when all of it is computed."""

import functools

import pytest
import torch

from opgen.speed import sampling
from opgen.speed.clocks import ModelClock

pytestmark = pytest.mark.usefixtures("profiled")


def data(*shape, scale=1.0):
    torch.manual_seed(0)
    return sampling.repeated(torch.randn(sampling.pattern_length(shape, torch.float32)) * scale, shape)


def indices(limit, *shape):
    torch.manual_seed(0)
    return torch.randint(limit, shape).npu()


# The name, the operator, its arguments, and the most that may have to be computed.
CALLS = [
    ("pointwise, with a tail", "add", lambda: (data(1001, 1003), data(1001, 1003)), "sample"),
    ("a broadcast", "add", lambda: (data(1001, 1003), data(1001, 1)), "sample"),
    ("whole rows", "softmax", lambda: (data(1000, 1021), -1), "sample"),
    ("down the columns", "softmax", lambda: (data(2001, 515), 0), "sample"),
    ("rows in passes", "softmax", lambda: (data(7, 151_936), -1), "sample"),
    ("two launches", "sum", lambda: (data(1_000_003),), "sample"),
    ("no rare case", "sin", lambda: (data(1001, 1003),), "sample"),
    ("rare cases everywhere", "sin", lambda: (data(701, 1003, scale=1e9),), "all"),
    ("rows that are looked up", "embedding", lambda: (data(4096, 512), indices(64, 2000)), "indices"),
    ("single elements", "gather", lambda: (data(512, 1024), 1, indices(1024, 512, 700)), "indices"),
    ("a transposed operand", "add", lambda: (data(1001, 1003), data(1003, 1001).t()), "indices"),
]


@pytest.mark.parametrize(("op", "arguments", "most"), [pytest.param(*c[1:], id=c[0]) for c in CALLS])
def test_the_time_is_the_same(ops, op, arguments, most):
    call = functools.partial(getattr(ops, op), *arguments())
    sampled, computed = ModelClock(samples=True).time(call), ModelClock().time(call)
    assert sampling.LEVELS.index(sampled.computed) <= sampling.LEVELS.index(most)
    assert sampled.launches and sampled.launches == computed.launches


def test_a_bad_index_still_raises(ops):
    call = functools.partial(ops.embedding, data(4096, 512), indices(64, 2000) + 4033)
    with pytest.raises(RuntimeError, match="index out of range"):
        ModelClock(samples=True).time(call)


def test_a_repeated_tensor_holds_its_pattern(profile_file):
    length = sampling.pattern_length([1 << 31], torch.int32)
    tensor = sampling.repeated(torch.arange(length, dtype=torch.int32), [1 << 31])
    first, last = tensor[:length].cpu(), tensor[-length:].cpu()
    assert torch.equal(first.sort().values, torch.arange(length))
    assert torch.equal(last, first.roll(-((1 << 31) % length)))
