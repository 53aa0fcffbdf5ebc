"""When a result counts as right. docs/testing.md gives the rule in words."""

import itertools
from collections.abc import Callable, Iterable

import torch

from opgen.spec.model import Tolerance

# Those of torch.testing.assert_close.
_RELATIVE = {torch.float32: 1.3e-6, torch.float16: 1e-3, torch.bfloat16: 1.6e-2}
_POLE_GROWTH = 2.0**20
# CANN's rtol. Source: opbase, docs/zh/ops_precision_standard.
_OF_CANN = {torch.float32: 2.0**-13, torch.float16: 2.0**-10, torch.bfloat16: 2.0**-7}
FAST_ERROR_NEAR_ZERO = 2.0**-18  # of a result in float16 or bfloat16


def relative_tolerance(dtype: torch.dtype, rtol: float) -> Tolerance:
    """Below the smallest normal number, floats come no closer together."""
    return Tolerance(rtol, rtol * torch.finfo(dtype).tiny, "it follows the size of the result")


def fast_tolerance(dtype: torch.dtype) -> Tolerance:
    atol = 0 if dtype is torch.float32 else FAST_ERROR_NEAR_ZERO
    return Tolerance(_OF_CANN[dtype], atol + _OF_CANN[dtype] * torch.finfo(dtype).tiny, "precision: fast")


def _matches(got: torch.Tensor, expected: torch.Tensor, tolerance: Tolerance | None) -> torch.Tensor:
    expected = expected.detach().to(got.dtype)
    if not got.is_floating_point():
        return (
            got == expected
            if tolerance is None
            else (got.double() - expected.double()).abs() <= tolerance.atol
        )
    tolerance = tolerance or relative_tolerance(got.dtype, _RELATIVE[got.dtype])
    return torch.isclose(got.float(), expected.float(), tolerance.rtol, tolerance.atol, equal_nan=True)


def differ_in_kind(value: torch.Tensor, exact: torch.Tensor) -> torch.Tensor:
    """Where a float32 result is finite, infinite or NaN, and the float64 one is another of these.

    An error of an ulp takes the largest floats to infinity, so those do not count.
    """
    limit = torch.finfo(torch.float32).max
    is_at_limit = value.isinf() & ((exact * value.sign() / limit - 1).abs() < 1e-3)
    exact = exact.float()
    agree = (value.isfinite() & exact.isfinite()) | (value == exact) | (value.isnan() & exact.isnan())
    return ~agree & ~is_at_limit


def wrong_elements(
    got: torch.Tensor,
    reference: torch.Tensor,
    in_float64: Callable[[], torch.Tensor],
    with_rounding_noise: Callable[[], Iterable[torch.Tensor]],
    tolerance: Tolerance | None,
) -> torch.Tensor:
    """The further references are worked out only if the first leaves doubt."""
    wrong = ~_matches(got, reference, tolerance)
    if not wrong.any():
        return wrong
    doubted = wrong.clone()
    got, near, exact = got[doubted], reference.detach()[doubted], in_float64().detach()[doubted]
    left = ~_matches(got, exact, tolerance)
    # At a pole, PyTorch has a large number that grows with the precision, and infinity is the limit.
    left &= ~((got.double() * near > 0) & got.isinf() & (exact / near > _POLE_GROWTH))
    error = (got.double() - exact.double()).abs()
    for other in itertools.chain([near], (run.detach()[doubted] for run in with_rounding_noise())):
        left &= ~_matches(got, other, tolerance)
        if got.is_floating_point():
            own_error = (other.to(got.dtype).double() - exact.double()).abs()
            left &= ~((error <= 2 * own_error) & own_error.isfinite())
        if not left.any():
            break
    return wrong.masked_scatter_(doubted, left)
