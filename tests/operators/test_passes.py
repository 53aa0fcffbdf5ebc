"""Reductions over lines of several rows, and over rows that cores share."""

import pytest
import torch
from support.specs import spec

GROUP_NORM = """\
groups = x.view(x.shape[0], -1, 4, x.shape[2])
deviation = groups - groups.mean((2, 3), keepdim=True)
normed = deviation * torch.rsqrt(groups.var((2, 3), correction=0, keepdim=True) + 1e-5)
return (normed * weight.view(-1, 4, 1)).view_as(x)"""
MIN_P = "x.masked_fill(x < x.amax(-1, keepdim=True) - 1, 0)"


@pytest.fixture(scope="module")
def shared(build_package):
    plain = {"dtypes": ["float32"], "backward": "none"}
    texts = [
        spec("grouped(Tensor x, Tensor weight) -> Tensor", GROUP_NORM, **plain),
        spec("min_p(Tensor x) -> Tensor", MIN_P, **plain),
    ]
    return build_package("passes_ops", texts).ops


def drawn(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize(
    ("shape", "launches"), [((20, 16, 33), 1), ((4, 24, 5001), 1), ((1, 4, 400_001), 2)], ids=str
)
def test_a_group_norm_with_weights_needs_no_copy(shared, profiled, shape, launches):
    x, weight = drawn(*shape) + 100, drawn(shape[1])
    with profiled() as profile:
        found = shared.grouped(x.npu(), weight.npu())
    expected = torch.nn.functional.group_norm(x.double(), shape[1] // 4, weight.double())
    torch.testing.assert_close(found.cpu(), expected.float(), rtol=1e-4, atol=1e-4)
    assert (len(profile.launches), profile.fallbacks) == (launches, [])
    assert sum(launch.gm_write_bytes for launch in profile.launches) < 1.01 * x.nbytes


def test_one_long_row_is_shared_although_its_maximum_is_used(shared, profiled):
    x = drawn(1, 151_936)
    with profiled() as profile:
        found = shared.min_p(x.npu())
    assert torch.equal(found.cpu(), x.masked_fill(x < x.max() - 1, 0))
    assert [launch.blocks > 1 for launch in profile.launches] == [True, True]
