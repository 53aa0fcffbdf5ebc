"""What one call should give."""

import functools
import pkgutil
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from opgen.spec.model import Spec
from opgen.verify import schema_calls
from opgen.verify.accuracy import fast_tolerance, wrong_elements
from opgen.verify.noise import Noise
from opgen.verify.reference import evaluate, evaluate_formula
from opgen.verify.torch_calls import Arithmetic, Dual, shape_together

_NOISY_RUNS = 24
# An integer has no error to double, so some run must land on its side of a tie.
_NOISY_RUNS_FOR_INTEGERS = 96


def _summed_to(
    leaf: torch.Tensor, value: torch.Tensor, over: torch.Tensor, noise: Noise | None
) -> torch.Tensor:
    terms = value.expand(shape_together([value, over]))
    sizes = (1,) * (terms.dim() - leaf.dim()) + leaf.shape
    if noise and (dims := tuple(dim for dim, size in enumerate(sizes) if size != terms.shape[dim])):
        terms = noise.total(terms, dims)
    return terms.sum_to_size(leaf.shape)


def _expands_to(value: torch.Tensor, shape: torch.Size) -> bool:
    pairs = zip(reversed(value.shape), reversed(shape), strict=False)
    return value.dim() <= len(shape) and all(size in (1, whole) for size, whole in pairs)


@dataclass
class Expectation:
    """The results or, given `grads` for them, the gradients of the float tensors in turn."""

    spec: Spec
    arguments: Mapping[str, Any]
    grads: Sequence[torch.Tensor | None] | None = None
    pointwise: bool = True
    dtypes: list[torch.dtype] = field(default_factory=list)
    unspecified: list[torch.Tensor] = field(default_factory=list)

    def __post_init__(self) -> None:
        """Raises if PyTorch does."""
        arithmetic = Arithmetic(torch.float32)
        self.values = self._compute(arithmetic, by_formula=False)
        self.unspecified = [lanes for lanes in arithmetic.unspecified if lanes.any()]
        if self.unspecified and not self.pointwise:
            raise ZeroDivisionError("an integer is divided by zero, and any result may depend on it")

    @property
    def differentiated(self) -> list[str]:
        tensors = self.arguments.items()
        return [
            name for name, value in tensors if isinstance(value, torch.Tensor) and value.is_floating_point()
        ]

    def _by_function(self, given: Mapping[str, Any], results: list[Dual]) -> list[Dual]:
        """The spec's own reference gives the values. The formula still gives the dtypes."""
        assert self.spec.reference
        function = pkgutil.resolve_name(self.spec.reference.value)
        schema = self.spec.schema
        wide = {
            name: value.wide.clone() if isinstance(value, Dual) else value for name, value in given.items()
        }
        returned = schema_calls.call_by(schema, function, wide)
        values = [*schema_calls.made(schema, returned), *schema_calls.written(schema, wide)]
        return [Dual.of(value, result.dtype) for value, result in zip(values, results, strict=True)]

    def _only_casts_differ(
        self, given: Mapping[str, Any], wanted: list[Dual], arithmetic: Arithmetic
    ) -> bool:
        """The reference gets widened tensors, so it cannot round to their dtypes, as in h.to(x.dtype).

        Where the formula does that, and agrees with the reference on widened tensors, it stands in for it.
        """
        has_formula = not self.spec.custom or self.spec.custom.has_formula
        halves = [
            n for n, v in given.items() if isinstance(v, Dual) and v.dtype in (torch.half, torch.bfloat16)
        ]
        if not has_formula or not halves or not re.search(r"\.(dtype|type_as|to)\b", self.spec.formula):
            return False
        widened = {**given, **{name: Dual.of(given[name].wide, torch.float32) for name in halves}}
        found = evaluate(self.spec, widened, Arithmetic(arithmetic.wide))
        return all(
            a.wide.shape == b.wide.shape
            and torch.allclose(a.wide.double(), b.wide.double(), rtol=1e-6, atol=0, equal_nan=True)
            for a, b in zip(found, wanted, strict=True)
        )

    def _compute(self, arithmetic: Arithmetic, by_formula: bool) -> list[torch.Tensor]:
        leaves = [] if self.grads is None else self.differentiated
        given: dict[str, Any] = {}
        for name, value in self.arguments.items():
            if isinstance(value, torch.Tensor):
                wide = arithmetic.widened(value.detach()).requires_grad_(name in leaves)
                value = Dual.of(wide, value.dtype)
            given[name] = value
        results = evaluate(self.spec, given, arithmetic)
        if self.spec.reference and not by_formula:
            by_function = self._by_function(given, results)
            results = results if self._only_casts_differ(given, by_function, arithmetic) else by_function
        if self.grads is None:
            self.dtypes = [result.dtype for result in results]
            return [result.wide for result in results]
        self.dtypes = [self.arguments[name].dtype for name in leaves]
        return self._gradients(given, results, arithmetic)

    def _gradients(
        self, given: dict[str, Any], results: list[Dual], arithmetic: Arithmetic
    ) -> list[torch.Tensor]:
        assert self.grads is not None
        leaves = [given[name].wide for name in self.differentiated]
        if self.spec.gradients and not self.spec.reference:
            grad = Dual.of(arithmetic.widened(self.grads[0]), results[0].dtype)
            scope = {"grad": grad, "result": results[0], **given}
            formulas = [self.spec.gradients.get(name) for name in self.differentiated]
            found = [text and evaluate_formula(self.spec, text, scope, arithmetic).wide for text in formulas]
            return [
                torch.zeros_like(leaf)
                if value is None
                else _summed_to(leaf, value, grad.wide if self.pointwise else leaf, arithmetic.noise)
                for leaf, value in zip(leaves, found, strict=True)
            ]
        pairs = [
            (r.wide, g.to(r.wide.dtype))
            for r, g in zip(results, self.grads, strict=True)
            if g is not None and r.wide.requires_grad
        ]
        if not pairs:
            return [torch.zeros_like(leaf) for leaf in leaves]
        outputs, grads = zip(*pairs, strict=True)
        return list(torch.autograd.grad(outputs, leaves, grads, materialize_grads=True))

    @functools.cached_property
    def _in_float64(self) -> list[torch.Tensor]:
        return self._compute(Arithmetic(torch.float64), by_formula=False)

    def _with_rounding_noise(self, index: int) -> Iterator[torch.Tensor]:
        def run(noise: Noise | None) -> torch.Tensor:
            arithmetic = Arithmetic(torch.float32, noise, shakes_everything=self.grads is not None)
            return self._compute(arithmetic, by_formula=True)[index]

        generator, is_float = torch.Generator().manual_seed(0), self.values[index].is_floating_point()
        noises = (
            Noise(generator, turn) for turn in range(_NOISY_RUNS if is_float else _NOISY_RUNS_FOR_INTEGERS)
        )
        if not self.spec.reference:
            yield from map(run, noises)
        elif is_float:
            # The formula shows how far rounding moves the result, and the reference says where it is.
            quiet = run(None)
            yield from (self.values[index] + (run(noise) - quiet).nan_to_num(0, 0, 0) for noise in noises)

    def mismatch(self, index: int, got: torch.Tensor) -> str:
        """What is wrong with one result, or ""."""
        expected = self.values[index]
        if got.dtype != self.dtypes[index] or got.shape != expected.shape:
            right = f"{self.dtypes[index]} {tuple(expected.shape)}"
            return f"is {got.dtype} {tuple(got.shape)}, and should be {right}"
        tolerance = self.spec.test.tolerances.get(index) if self.grads is None else None
        if self.spec.fast and got.is_floating_point():
            tolerance = tolerance or fast_tolerance(got.dtype)
        for lanes in self.unspecified:
            lanes = lanes.expand(shape_together([lanes, got])).sum_to_size(got.shape) > 0
            got = torch.where(lanes, expected.detach().to(got.dtype), got)
        wrong = wrong_elements(
            got,
            expected,
            lambda: self._in_float64[index],
            lambda: self._with_rounding_noise(index),
            tolerance,
        )
        return self._described(wrong, got, expected)

    def _described(self, wrong: torch.Tensor, got: torch.Tensor, expected: torch.Tensor) -> str:
        if not wrong.any():
            return ""
        at = tuple(wrong.nonzero()[0].tolist())
        inputs = [
            f"{name}={value.expand(got.shape)[at].item()!r}"
            for name, value in self.arguments.items()
            if isinstance(value, torch.Tensor) and _expands_to(value, got.shape)
        ]
        where = f"where {', '.join(inputs)}, " if inputs else ""
        return (
            f"is wrong in {int(wrong.sum())} of {got.numel()} elements. At {list(at)}, "
            f"{where}it is {got[at].item()!r} "
            f"and should be {expected[at].to(got.dtype).item()!r}"
        )
