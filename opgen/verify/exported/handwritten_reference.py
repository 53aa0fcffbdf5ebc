"""What a hand-written operator should give, by the function or the formula that --reference names."""

import ast
import functools
import keyword
import pkgutil
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from opgen.errors import UsageError
from opgen.spec.model import Spec
from opgen.verify.expectation import Expectation
from opgen.verify.exported.wide_expectation import WideExpectation
from opgen.verify.formula_code import run_text
from opgen.verify.reference import Run
from opgen.verify.verdicts import first_line

Reference = Callable[[Mapping[str, Any]], Any]

_DOTTED_NAME = re.compile(r"(?P<first>[^\W\d]\w*)(?:[.:][^\W\d]\w*)*")


def find_reference(text: str, inputs: Sequence[str], attributes: Sequence[str]) -> Reference:
    """A function takes the inputs in order and the attributes by name. A formula has both by name."""
    text = text.strip()
    name = _DOTTED_NAME.fullmatch(text)
    if not name or (name["first"] in (*inputs, *attributes) and ":" not in text):
        return _formula(text)
    path = f"torch.{text}" if text == name["first"] else re.sub(r"^F\.", "torch.nn.functional.", text)
    try:
        function = pkgutil.resolve_name(path)
    except (Exception, SystemExit) as error:  # importing runs the user's module
        raise UsageError(f"--reference: cannot import {path}: {first_line(error)}") from None
    if not callable(function):
        raise UsageError(f"--reference: {path} is no function")
    return lambda given: function(*(given[name] for name in inputs), **{n: given[n] for n in attributes})


def _formula(text: str) -> Reference:
    try:
        is_empty = not ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError) as error:
        raise UsageError(f"--reference is neither a function's name nor a formula: {error}") from None
    if is_empty:
        raise UsageError("--reference is empty")
    return lambda given: run_text(text, {n + "_" * keyword.iskeyword(n): v for n, v in given.items()})


def _results(reference: Reference, given: Mapping[str, Any], dtypes: Sequence[torch.dtype]) -> list[Any]:
    try:
        with warnings.catch_warnings(action="ignore"):
            returned = reference(given)
        values = [*map(torch.as_tensor, returned if isinstance(returned, tuple | list) else [returned])]
    except (Exception, SystemExit) as error:
        raise RuntimeError(first_line(error)) from error
    if len(values) != len(dtypes):
        raise UsageError(f"--reference gives {len(values)} result(s), for {len(dtypes)} output(s)")
    return [
        value if value.dtype is dtype else value.to(dtype)
        for value, dtype in zip(values, dtypes, strict=True)
    ]


@dataclass
class _ByReference(Expectation):
    results: Callable[[Mapping[str, Any]], list[Any]] = field(kw_only=True)

    def _compute(self, run: Run) -> list[torch.Tensor]:
        given = run.copies(self.arguments)
        with run.computing():
            return self.results(given)

    def _again(self, run: Run) -> list[torch.Tensor] | None:
        try:
            return self._compute(run)
        except RuntimeError:  # the reference may take neither float64 nor moved values
            return None


@dataclass
class _WideByReference(_ByReference, WideExpectation):
    pass


def expectation_of(
    spec: Spec, reference: Reference, arguments: Mapping[str, Any], dtypes: Sequence[torch.dtype]
) -> Expectation:
    """The reference's results are converted to `dtypes`, which the definition gives."""
    results = functools.partial(_results, reference, dtypes=dtypes)
    present = [*dtypes, *(value.dtype for value in arguments.values() if isinstance(value, torch.Tensor))]
    if any(dtype.is_complex or dtype is torch.float64 for dtype in present):
        is_double = all(
            dtype.to_real() is torch.float64
            for dtype in present
            if dtype.is_floating_point or dtype.is_complex
        )
        return _WideByReference(
            spec, arguments, results=results, precision=torch.float64 if is_double else torch.float32
        )
    return _ByReference(spec, arguments, results=results)
