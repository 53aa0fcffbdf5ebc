"""The values that decide whether an operator converts to and from each float8 exactly."""

import torch

DTYPES = (torch.float8_e4m3fn, torch.float8_e5m2)


def telling_floats():
    """Every number of 8 digits, among which are all ties, limits, infinities and NaNs, and its neighbours."""
    middles = torch.arange(2**16) << 16
    return torch.cat([middles - 1, middles, middles + 1]).int().view(torch.float32)


def assert_same_floats(found, expected):
    """Any NaN will do for another."""
    assert torch.equal(found.isnan(), expected.isnan())
    assert torch.equal(*(x.masked_fill(x.isnan(), 0).view(torch.int32) for x in (found, expected)))


def assert_converts_exactly(converts):
    x = telling_floats()
    for dtype in DTYPES:
        codes = torch.arange(len(x)).byte().view(dtype)
        for step in (1, 2):  # the kernel for contiguous tensors, and the general one
            given = (t.repeat_interleave(step).npu()[::step] for t in (x, codes.view(torch.uint8)))
            narrowed, widened = (t.cpu() for t in converts(next(given), next(given).view(dtype)))
            assert narrowed.dtype is dtype
            assert torch.equal(narrowed.view(torch.uint8), x.to(dtype).view(torch.uint8))
            assert_same_floats(widened, codes.float())
