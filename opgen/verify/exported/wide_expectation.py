"""What a call in float64 or complex numbers should give. docs/export.md gives the rule in words.

A complex number's error counts against its larger part, and infinities and NaN must agree part by part.
PyTorch's scalar and vector loops differ at some infinities and extremes, so either answer passes.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import torch

from opgen.verify.aten_mode import AtenMode
from opgen.verify.expectation import Expectation
from opgen.verify.reference import Run

# Relative. That of float64 is far below what a step in float32 would pass.
_TOLERANCES = {torch.float64: 1e-13, torch.float32: 1.3e-6, torch.float16: 1e-3, torch.bfloat16: 1.6e-2}
_NOISY_RUNS = 8
_NOISE_ULPS = 2
_WHOLE_VECTORS = 16


class _OneLoop(AtenMode):
    """Puts every element through one of PyTorch's two loops."""

    def __init__(self, loop: Literal["scalar", "vector"]) -> None:
        super().__init__()
        self.copies = 2 if loop == "scalar" else _WHOLE_VECTORS
        self.loop = loop

    def _spread(self, value: Any) -> Any:
        if not isinstance(value, torch.Tensor) or not value.dim():
            return value
        repeated = torch.stack([value] * self.copies, -1)
        return repeated[..., 0] if self.loop == "scalar" else repeated

    def call(self, name: str, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        result = op(*args, **kwargs)
        if torch.Tag.pointwise not in op.tags or op._schema.is_mutable or not result.dim():
            return result
        again = op(*map(self._spread, args), **kwargs)
        return again if self.loop == "scalar" else again[..., 0]


def _is_inexact(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and (value.is_floating_point() or value.is_complex())


def _parts(value: torch.Tensor) -> torch.Tensor:
    """The last dimension holds a real number, or the two parts of a complex one."""
    return torch.view_as_real(value) if value.is_complex() else value.unsqueeze(-1)


def _is_near(got: torch.Tensor, expected: torch.Tensor, room: torch.Tensor | float) -> torch.Tensor:
    """Infinities and NaN must agree part by part."""
    got, expected = _parts(got).double(), _parts(expected.to(got.dtype)).double()
    agree = (got == expected) | (got.isnan() & expected.isnan())
    return (agree | ((got - expected).abs() <= torch.as_tensor(room).unsqueeze(-1))).all(-1)


def _size(value: torch.Tensor) -> torch.Tensor:
    """Of the largest finite part."""
    return _parts(value).double().abs().nan_to_num(0, 0, 0).amax(-1)


@dataclass
class WideExpectation(Expectation):
    precision: torch.dtype = torch.float64  # of the formula's least precise step

    @property
    def _wide(self) -> torch.dtype:
        parts = {value.dtype.to_real() for value in self.arguments.values() if _is_inexact(value)}
        return torch.float64 if torch.float64 in parts else torch.float32

    def _from_changed(self, index: int, change: Callable[[torch.Tensor], torch.Tensor]) -> torch.Tensor:
        arguments = {name: change(v) if _is_inexact(v) else v for name, v in self.arguments.items()}
        return replace(self, arguments=arguments).values[index]

    def _other_answers(self, index: int) -> Iterator[torch.Tensor]:
        """PyTorch's scalar and vector loops differ, above all at infinities."""
        yield self._compute(Run(self._wide, _OneLoop("scalar")))[index]
        yield self._compute(Run(self._wide, _OneLoop("vector")))[index]
        if self._wide is torch.float32:
            yield self._from_changed(index, lambda v: v.to(torch.promote_types(v.dtype, torch.float64)))

    def _movements(self, index: int) -> Iterator[torch.Tensor]:
        """How far the result moves with the last bits of the inputs, and of each inexact step."""
        noise = torch.Generator().manual_seed(0)

        def shaken(value: torch.Tensor) -> torch.Tensor:
            if value.dtype.to_real() is not self._wide:
                return value
            parts = _parts(value)
            steps = torch.randint(-_NOISE_ULPS, _NOISE_ULPS + 1, parts.shape, generator=noise)
            parts = parts * (1 + steps.to(parts.dtype) * torch.finfo(parts.dtype).eps)
            return torch.view_as_complex(parts) if value.is_complex() else parts.squeeze(-1)

        for _ in range(_NOISY_RUNS):
            yield _size(self._from_changed(index, shaken) - self.values[index])
        yield from (_size(value - self.values[index]) for _, value in self._with_noise(index))

    def _judged(self, index: int, got: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """PyTorch has no wider dtype to show where these are not enough, so every element has an answer."""
        expected, none = self.values[index], torch.zeros(got.shape, dtype=torch.bool)
        if not _is_inexact(got):
            return got != expected.to(got.dtype), none
        coarsest = max(got.dtype.to_real(), self.precision, key=_TOLERANCES.__getitem__)

        def is_near(answer: torch.Tensor) -> torch.Tensor:
            return _is_near(got, answer, _TOLERANCES[coarsest] * (_size(answer) + torch.finfo(coarsest).tiny))

        wrong, others = ~is_near(expected), self._other_answers(index)
        while wrong.any() and (other := next(others, None)) is not None:
            wrong &= ~is_near(other)
        movements = self._movements(index)
        while wrong.any() and (movement := next(movements, None)) is not None:
            wrong &= ~_is_near(got, expected, 2 * movement)
        return wrong, none
