"""What one call should give."""

import contextlib
import functools
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from opgen.runtime.bare_names import tensors_in
from opgen.runtime.formula import REFUSALS
from opgen.spec.model import Precision, Spec
from opgen.verify.accuracy import differ_in_kind, fast_tolerance, relative_tolerance, wrong_elements
from opgen.verify.noise import Noise, ProductOverFactor
from opgen.verify.orders import Sort, positions_shown
from opgen.verify.reference import (
    Run,
    evaluate,
    evaluate_formula,
    evaluate_function,
    reference_function,
)
from opgen.verify.tails import TrueTails
from opgen.verify.verdicts import NoAnswer, PyTorchRaises, first_line
from opgen.verify.watch import Watch, expands_to, shape_together
from opgen.verify.widening import is_float8, nominal_dtype

_NOISY_RUNS = 24
# An integer or an order has no error to double, so some run must land on its side of a tie.
_NOISY_RUNS_FOR_INTEGERS = 96
_UNDEFINED_AS = (
    1,
    102,
)  # what an undefined cast gives in further runs, to show the elements that depend on it
_NO_HALF_KERNEL = re.compile("not implemented for '(Half|BFloat16|Float8_\\w+)'")
_STRIDES_FORBID_VIEW = re.compile(
    "view size is not compatible with input tensor's size and stride|self.(stride|storage_offset).* to view"
)


def takes_gradient(dtype: torch.dtype) -> bool:
    return dtype.is_floating_point and not is_float8(dtype)


def _contiguous(arguments: Mapping[str, Any]) -> dict[str, Any]:
    by_id = {
        id(value): value.clone(memory_format=torch.contiguous_format) for value in tensors_in(dict(arguments))
    }
    return {name: by_id.get(id(value), value) for name, value in arguments.items()}


@dataclass
class Expectation:
    """The results or, given `grads` for them, the gradients of the float tensors in turn.

    Making one raises PyTorchRaises or NoAnswer.
    """

    spec: Spec
    arguments: Mapping[str, Any]
    grads: Sequence[Tensor | None] | None = None
    pointwise: bool = True
    dtypes: list[torch.dtype] = field(default_factory=list)
    may_raise: bool = False  # PyTorch has an answer only for contiguous arguments
    unanswered: int = 0  # elements, of the results that were judged

    def __post_init__(self) -> None:
        self._function = reference_function(self.spec)
        self._positions: dict[int, Tensor] = {}
        try:
            self.values = self._first_values()
        except NoAnswer as reason:
            if not _STRIDES_FORBID_VIEW.search(str(reason)):
                raise
            self.arguments, self.may_raise = _contiguous(self.arguments), True
            self.values = self._first_values()

    @property
    def _wide(self) -> torch.dtype:
        return torch.float32

    @property
    def _has_true_tails(self) -> bool:
        """16-bit floats take shorter forms, and a gradient's promise is the same in each precision."""
        sizes = (self.arguments[name].element_size() for name in self.differentiated)
        return self.spec.precision is Precision.EXACT and self.grads is None and 2 not in sizes

    @property
    def differentiated(self) -> list[str]:
        tensors = self.arguments.items()
        return [name for name, value in tensors if isinstance(value, Tensor) and takes_gradient(value.dtype)]

    def _first_values(self) -> list[Tensor]:
        run = Run(self._wide)
        try:
            values = self._compute(run)
            if self.grads is not None:
                self.dtypes = [self.arguments[name].dtype for name in self.differentiated]
            else:
                self.dtypes = self._dtypes_of(values)
        except (Exception, SystemExit) as error:
            if not self._function and not isinstance(error, REFUSALS):
                raise
            reason = first_line(error)
            if _NO_HALF_KERNEL.search(reason) or _STRIDES_FORBID_VIEW.search(reason):
                raise NoAnswer(reason) from error
            refusal = PyTorchRaises(reason)
            if run.watch.met_undefined and refusal.stops_a_kernel:
                raise NoAnswer("a float is outside an integer's range") from error
            raise refusal from error
        self._met_undefined, self._sorts = run.watch.met_undefined, run.watch.orders.sorts
        return values

    def _dtypes_of(self, results: list[Tensor]) -> list[torch.dtype]:
        """Where a spec's own reference answers in float64, the formula gives the dtype."""
        dtypes = [*map(nominal_dtype, results)]
        if not self._function or torch.float64 not in dtypes:
            return dtypes
        run = Run(self._wide)
        given = run.copies(self.arguments)
        with run.computing():
            by_formula = [result.dtype for result in evaluate(self.spec, given)]
        return [other if own is torch.float64 else own for own, other in zip(dtypes, by_formula, strict=True)]

    def follow(self, results: Sequence[Tensor]) -> None:
        """Takes over the operator's order among ties and near ties, where its results show a valid one."""

        @functools.cache
        def noisy_sorts() -> list[list[Sort]]:
            generator = torch.Generator().manual_seed(0)
            runs = (
                Run(self._wide, Noise(generator, turn, self._wide, roughness)) for turn in range(_NOISY_RUNS)
            )
            return [run.watch.orders.sorts for run in runs if self._again(run)]

        roughness = fast_tolerance(torch.float32).rtol if self.spec.precision is Precision.FAST else 0
        pairs = [
            (own, got.detach().cpu()) for own, got in zip(self.values, results, strict=True) if self._sorts
        ]
        self._positions = positions_shown(self._sorts, pairs, noisy_sorts)
        if self._positions:
            self.values = self._compute(Run(self._wide))

    def _compute(self, run: Run) -> list[Tensor]:
        run.watch.orders.given = self._positions
        given = run.copies(self.arguments, () if self.grads is None else self.differentiated)
        with TrueTails() if self._has_true_tails else contextlib.nullcontext(), run.computing():
            results = (
                evaluate_function(self.spec, self._function, given)
                if self._function
                else evaluate(self.spec, given)
            )
        if self.grads is None:
            return results
        surrogates = self.spec.test.surrogate_gradients
        derived = self._derivatives(
            [name for name in self.differentiated if name not in surrogates], given, results, run
        )
        return [
            derived[name] if name in derived else self._surrogate(name, given, results[0], run)
            for name in self.differentiated
        ]

    def _derivatives(
        self, names: list[str], given: dict[str, Any], results: list[Tensor], run: Run
    ) -> dict[str, Tensor]:
        assert self.grads is not None
        pairs = [
            (r, g.to(r.dtype))
            for r, g in zip(results, self.grads, strict=True)
            if g is not None and r.requires_grad
        ]
        if not pairs or not names:
            return {name: torch.zeros_like(given[name]) for name in names}
        outputs, grads = zip(*pairs, strict=True)
        leaves = [given[name] for name in names]
        backward = functools.partial(
            torch.autograd.grad, outputs, leaves, grads, retain_graph=True, materialize_grads=True
        )
        try:
            with run.kernels.backward() if isinstance(run.kernels, Noise) else contextlib.nullcontext():
                found = backward()
        except RuntimeError:
            # Outside a mode, the gradient of clamp combines its masks in place, and cannot broadcast them.
            with Watch():
                found = backward()
        return dict(zip(names, found, strict=True))

    def _surrogate(self, name: str, given: dict[str, Any], result: Tensor, run: Run) -> Tensor:
        assert self.grads is not None
        grad = run.copies({"grad": self.grads[0]})["grad"]
        with torch.no_grad(), run.computing():
            value = evaluate_formula(self.spec, self.spec.gradients[name], given, grad=grad, result=result)
            terms = torch.as_tensor(value)
            terms = terms.expand(shape_together([terms, grad if self.pointwise else given[name]]))
            return terms.sum_to_size(given[name].shape)

    def _again(self, run: Run) -> list[Tensor] | None:
        """None if an index or a divisor that comes from floats has moved, or the user's function fails."""
        try:
            return self._compute(run)
        except Exception as error:
            if self._function or PyTorchRaises(first_line(error)).stops_a_kernel:
                return None
            raise

    @functools.cached_property
    def _in_float64(self) -> list[Tensor]:
        """PyTorch's loops for dense and for strided tensors differ in places, so this takes the other."""
        writes = any(argument.alias for argument in self.spec.schema.arguments)
        return self._again(Run(torch.float64, keeps_strides=writes)) or self.values

    def _noisy_runs(self, count: int, roughness: float) -> Iterator[tuple[Noise, list[Tensor]]]:
        generator = torch.Generator().manual_seed(0)
        for turn in range(count):
            noise = Noise(generator, turn, self._wide, roughness, self._has_true_tails)
            functions = ProductOverFactor() if turn % 3 == 1 and self.grads is not None else None
            if values := self._again(Run(self._wide, noise, functions)):
                yield noise, values

    def _with_noise(self, index: int, roughness: float = 0) -> Iterator[tuple[Noise, Tensor]]:
        is_smooth = takes_gradient(self.dtypes[index]) and not self._sorts
        runs = self._noisy_runs(_NOISY_RUNS if is_smooth else _NOISY_RUNS_FOR_INTEGERS, roughness)
        return ((noise, values[index].detach()) for noise, values in runs)

    def _undefined(self, index: int) -> Tensor:
        """The elements that depend on a float outside an integer's range."""
        expected = self.values[index]
        found = torch.zeros(expected.shape, dtype=torch.bool)
        for number in _UNDEFINED_AS if self._met_undefined else ():
            if not (values := self._again(Run(self._wide, watch=Watch(undefined_as=number)))):
                return torch.ones_like(found)
            other = values[index]
            found |= (other != expected) & ~(other.isnan() & expected.isnan())
        return found

    def _judged(self, index: int, got: Tensor) -> tuple[Tensor, Tensor]:
        """The elements that nothing explains, and those that PyTorch cannot answer in float32."""
        expected = self.values[index].detach()
        beyond_float32 = torch.zeros(got.shape, dtype=torch.bool)

        def exact() -> Tensor:
            return self._in_float64[index].detach()

        def runs() -> Iterator[Tensor]:
            for noise, value in self._with_noise(index):
                if not (value.isfinite().all() and exact().isfinite().all()):
                    # That the terms of a sum can overflow in some order excuses no finite result.
                    could_be = ~got.isfinite() | (noise.order == 0)
                    beyond_float32.logical_or_(differ_in_kind(value, exact()) & could_be)
                yield value

        tolerance = self.spec.test.tolerances.get(index) if self.grads is None else None
        if tolerance or self.spec.precision is not Precision.FAST or not got.is_floating_point():
            wrong = wrong_elements(got, expected, exact, runs, tolerance)
        else:
            promised = fast_tolerance(got.dtype)
            relative = relative_tolerance(got.dtype, promised.rtol)
            wrong = wrong_elements(got, expected, exact, runs, promised)
            if got.dtype is not torch.float32:
                # The absolute part of the promise is for the fast forms' errors, and shrinks as those do.
                rough = (value for _, value in self._with_noise(index, fast_tolerance(torch.float32).rtol))
                wrong |= wrong_elements(
                    got, expected, exact, lambda: itertools.chain(rough, runs()), relative
                )
        if wrong.any() and got.is_floating_point():
            beyond_float32 |= differ_in_kind(expected, exact())
        return wrong, beyond_float32

    def mismatch(self, index: int, got: Tensor) -> str:
        """What is wrong with one result, or ""."""
        expected = self.values[index]
        if got.dtype != self.dtypes[index] or got.shape != expected.shape:
            right = f"{self.dtypes[index]} {tuple(expected.shape)}"
            return f"is {got.dtype} {tuple(got.shape)}, and should be {right}"
        got = got.float() if is_float8(got.dtype) else got  # so that no neighbour passes for it
        undefined = self._undefined(index)
        if self._met_undefined:
            got = torch.where(undefined, expected.detach().to(got.dtype), got)
        wrong, beyond_float32 = self._judged(index, got)
        self.unanswered += int((undefined | (wrong & beyond_float32)).sum())
        return self._described(wrong & ~beyond_float32, got, expected)

    def unanswered_if_not_all(self) -> int:
        """The count of such elements, once every result has been judged."""
        if 0 < self.unanswered == sum(value.numel() for value in self.values):
            raise NoAnswer("PyTorch leaves the results undefined, or cannot work them out in float32")
        return self.unanswered

    def _described(self, wrong: Tensor, got: Tensor, expected: Tensor) -> str:
        if not wrong.any():
            return ""
        at = tuple(wrong.nonzero()[0].tolist())
        inputs = [
            f"{name}={value.expand(got.shape)[at].item()!r}"
            for name, value in self.arguments.items()
            if isinstance(value, Tensor) and expands_to(value, got.shape)
        ]
        where = f"where {', '.join(inputs)}, " if inputs else ""
        return (
            f"is wrong in {int(wrong.sum())} of {got.numel()} elements. At {list(at)}, "
            f"{where}it is {got[at].item()!r} "
            f"and should be {expected[at].to(got.dtype).item()!r}"
        )
