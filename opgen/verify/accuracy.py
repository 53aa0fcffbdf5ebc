"""When a result counts as right. docs/testing.md gives the rule in words."""

import itertools
from collections.abc import Callable, Iterable

import torch

from opgen.spec.model import Tolerance

# Those of torch.testing.assert_close.
_RELATIVE = {torch.float32: 1.3e-6, torch.float16: 1e-3, torch.bfloat16: 1.6e-2}
_ABSOLUTE = 1e-5
_POLE_GROWTH = 2.0**20
# CANN's, for both rtol and atol. Source: opbase, docs/zh/ops_precision_standard.
_OF_CANN = {torch.float32: 2.0**-13, torch.float16: 2.0**-10, torch.bfloat16: 2.0**-7}


def fast_tolerance(dtype: torch.dtype) -> Tolerance:
    return Tolerance(rtol=_OF_CANN[dtype], atol=_OF_CANN[dtype], reason="precision: fast")


def _matches(got: torch.Tensor, expected: torch.Tensor, tolerance: Tolerance | None) -> torch.Tensor:
    expected = expected.detach().to(got.dtype)
    if not got.is_floating_point():
        return (
            got == expected
            if tolerance is None
            else (got.double() - expected.double()).abs() <= tolerance.atol
        )
    rtol, atol = (tolerance.rtol, tolerance.atol) if tolerance else (_RELATIVE[got.dtype], _ABSOLUTE)
    return torch.isclose(got.float(), expected.float(), rtol=rtol, atol=atol, equal_nan=True)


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
    exact = in_float64().detach()
    wrong &= ~_matches(got, exact, tolerance)
    if not wrong.any():
        return wrong
    # At a pole, PyTorch has a large number that grows with the precision, and infinity is the limit.
    wrong &= ~((got.double() * reference > 0) & got.isinf() & (exact / reference.detach() > _POLE_GROWTH))
    error = (got.double() - exact.double()).abs()
    for other in itertools.chain([reference], with_rounding_noise()):
        wrong &= ~_matches(got, other, tolerance)
        if got.is_floating_point():
            own_error = (other.detach().to(got.dtype).double() - exact.double()).abs()
            wrong &= ~((error <= 2 * own_error) & own_error.isfinite())
        if not wrong.any():
            break
    return wrong
