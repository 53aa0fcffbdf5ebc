"""What a call in float64 or complex numbers should give. docs/export.md gives the rule in words."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import torch

from opgen.verify.expectation import Expectation
from opgen.verify.torch_calls import Arithmetic, Dual, apply_function

# Relative and absolute. Those of float64 are far below what a step in float32 would pass.
_TOLERANCES = {
    torch.float64: (1e-13, 1e-14),
    torch.float32: (1.3e-6, 1e-5),
    torch.float16: (1e-3, 1e-5),
    torch.bfloat16: (1.6e-2, 1e-5),
}
_NOISY_RUNS = 8
_NOISE_ULPS = 2
_WHOLE_VECTORS = 16


def _changed(value: Any, change: Callable[[torch.Tensor], torch.Tensor]) -> Any:
    return replace(value, wide=change(value.wide)) if isinstance(value, Dual) else value


@dataclass
class _WideArithmetic(Arithmetic):
    """Complex tensors go to PyTorch as they are. `loop` puts every element through one of its two loops."""

    loop: Literal["either", "scalar", "vector"] = "either"

    def call(self, name: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        def strided(tensor: torch.Tensor) -> torch.Tensor:
            return torch.stack([tensor, tensor], -1)[..., 0]

        def repeated(tensor: torch.Tensor) -> torch.Tensor:
            return torch.stack([tensor] * _WHOLE_VECTORS, -1)

        if self.loop == "either":
            return self._call(name, arguments, keywords)
        change = strided if self.loop == "scalar" else repeated
        named = {key: _changed(value, change) for key, value in keywords.items()}
        result = self._call(name, [_changed(value, change) for value in arguments], named)
        return result if self.loop == "scalar" else _changed(result, lambda tensor: tensor[..., 0])

    def _call(self, name: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        if not any(isinstance(v, Dual) and v.dtype.is_complex for v in (*arguments, *keywords.values())):
            return super().call(name, arguments, keywords)

        def applied(part: str) -> torch.Tensor:
            values = [getattr(v, part) if isinstance(v, Dual) else v for v in arguments]
            named = {key: getattr(v, part) if isinstance(v, Dual) else v for key, v in keywords.items()}
            return apply_function(name, values, named)

        return Dual.of(applied("wide"), applied("nominal").dtype)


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

    def __post_init__(self) -> None:
        """Raises if PyTorch does."""
        arithmetic = _WideArithmetic(self._real)
        self.values = self._compute(arithmetic, by_formula=False)
        self.unspecified = arithmetic.unspecified

    @property
    def _real(self) -> torch.dtype:
        parts = {value.dtype.to_real() for value in self.arguments.values() if _is_inexact(value)}
        return torch.float64 if torch.float64 in parts else torch.float32

    def _from_changed(self, index: int, change: Callable[[torch.Tensor], torch.Tensor]) -> torch.Tensor:
        arguments = {name: change(v) if _is_inexact(v) else v for name, v in self.arguments.items()}
        return replace(self, arguments=arguments).values[index]

    def _other_answers(self, index: int) -> Iterator[torch.Tensor]:
        """PyTorch's scalar and vector loops differ, above all at infinities."""
        yield self._compute(_WideArithmetic(self._real, loop="scalar"), by_formula=False)[index]
        yield self._compute(_WideArithmetic(self._real, loop="vector"), by_formula=False)[index]
        if self._real is torch.float32:
            yield self._from_changed(index, lambda v: v.to(torch.promote_types(v.dtype, torch.float64)))

    def _movements(self, index: int) -> Iterator[torch.Tensor]:
        """How far the result moves with the last bits of the inputs."""
        noise = torch.Generator().manual_seed(0)

        def shaken(value: torch.Tensor) -> torch.Tensor:
            if value.dtype.to_real() is not self._real:
                return value
            parts = _parts(value)
            steps = torch.randint(-_NOISE_ULPS, _NOISE_ULPS + 1, parts.shape, generator=noise)
            parts = parts * (1 + steps.to(parts.dtype) * torch.finfo(parts.dtype).eps)
            return torch.view_as_complex(parts) if value.is_complex() else parts.squeeze(-1)

        for _ in range(_NOISY_RUNS):
            yield _size(self._from_changed(index, shaken) - self.values[index])

    def _wrong(self, index: int, got: torch.Tensor) -> torch.Tensor:
        expected = self.values[index]
        if not _is_inexact(got):
            return got != expected.to(got.dtype)
        rtol, atol = max(_TOLERANCES[got.dtype.to_real()], _TOLERANCES[self.precision])
        wrong = ~_is_near(got, expected, atol + rtol * _size(expected))
        others = self._other_answers(index)
        while wrong.any() and (other := next(others, None)) is not None:
            wrong &= ~_is_near(got, other, atol + rtol * _size(other))
        for movement in self._movements(index) if wrong.any() else ():
            wrong &= ~_is_near(got, expected, 2 * movement)
        return wrong

    def mismatch(self, index: int, got: torch.Tensor) -> str:
        expected = self.values[index]
        if got.dtype != self.dtypes[index] or got.shape != expected.shape:
            return super().mismatch(index, got)
        wrong = self._wrong(index, got)
        for lanes in self.unspecified:
            wrong &= ~lanes
        return self._described(wrong, got, expected)
