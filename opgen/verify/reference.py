"""A spec's meaning, worked out by CPU PyTorch."""

import copy
from collections.abc import Mapping
from typing import Any

import torch

from opgen.dtypes import Dtype
from opgen.spec.model import Spec
from opgen.spec.schema import ArgumentType
from opgen.spec.source import Text
from opgen.verify import schema_calls
from opgen.verify.evaluator import evaluate_sizes, evaluate_text
from opgen.verify.factories import dtype_of_numbers
from opgen.verify.named_dimensions import ShapeMismatch, declared_patterns, named_dimensions
from opgen.verify.torch_calls import Arithmetic, Dual, shape_together

# What PyTorch, or Python in a formula, raises for a call that has no answer.
REFUSALS = (RuntimeError, TypeError, ValueError, ArithmeticError, IndexError)


def torch_dtype(dtype: Dtype) -> torch.dtype:
    return getattr(torch, dtype.value)


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def is_generator(spec: Spec) -> bool:
    return all(a.name in spec.arg_dtypes for a in spec.schema.arguments if a.is_tensor)


def _scope(spec: Spec, arguments: Mapping[str, Any]) -> dict[str, Any]:
    scope = {name: tuple(value) if isinstance(value, list) else value for name, value in arguments.items()}
    shapes = {name: tuple(value.wide.shape) for name, value in scope.items() if isinstance(value, Dual)}
    return scope | named_dimensions(declared_patterns(spec), shapes, scope)


def passes_checks(spec: Spec, arguments: Mapping[str, Any]) -> bool:
    """Whether the arguments are as `shapes` and `checks` demand."""
    given = {name: Dual.of(v, v.dtype) if isinstance(v, torch.Tensor) else v for name, v in arguments.items()}
    try:
        scope = _scope(spec, given)
        return all(evaluate_text(check, scope, Arithmetic(torch.float32)) for check in spec.checks)
    except (ShapeMismatch, IndexError):  # the latter for the size of a dimension that is not there
        return False


def _output_shape(spec: Spec, scope: dict[str, Any]) -> tuple[int, ...]:
    if spec.shape is None:
        return tuple(shape_together(value.wide for value in scope.values() if isinstance(value, Dual)))
    shape = tuple(size for item in spec.shape for size in evaluate_sizes(item.value, scope))
    if any(size < 0 for size in shape):
        raise ValueError(f"the shape {list(shape)} has a negative dimension")
    return shape


def evaluate_formula(spec: Spec, text: Text, arguments: Mapping[str, Any], arithmetic: Arithmetic) -> Any:
    scope = _scope(spec, arguments)
    return evaluate_text(text, dict(scope), arithmetic, lambda: _output_shape(spec, scope))


def _generated_dtype(spec: Spec, arguments: Mapping[str, Any], own: torch.dtype) -> torch.dtype:
    asked = [arguments[a.name] for a in spec.schema.arguments if a.type is ArgumentType.DTYPE]
    listed = [torch_dtype(dtype) for dtype in spec.dtypes]
    usual = [dtype for dtype in (own, torch.get_default_dtype()) if dtype in listed]
    return next(dtype for dtype in (*asked, *usual, *listed) if dtype is not None)


def _result(spec: Spec, value: Any, arguments: Mapping[str, Any], arithmetic: Arithmetic) -> Dual:
    dtype = value.dtype if isinstance(value, Dual) else dtype_of_numbers(value)
    if is_generator(spec):
        dtype = _generated_dtype(spec, arguments, dtype)
    result = value if isinstance(value, Dual) else arithmetic.number(value, dtype)
    if result.dtype is not dtype:
        result = arithmetic.cast(result, dtype)
    if spec.shape is None:
        return result
    shape = torch.Size(_output_shape(spec, _scope(spec, arguments)))
    arithmetic.claim(shape.numel())
    return Dual.of(arithmetic.spread(result.wide, shape).expand(shape), dtype)


def evaluate(spec: Spec, arguments: Mapping[str, Any], arithmetic: Arithmetic) -> list[Dual]:
    """The tensors that the operator makes, and then those that it writes."""
    given = {
        name: copy.copy(value) if isinstance(value, Dual) else value for name, value in arguments.items()
    }
    returned = evaluate_formula(spec, spec.compute, given, arithmetic)
    made = [_result(spec, value, arguments, arithmetic) for value in schema_calls.made(spec.schema, returned)]
    return [*made, *schema_calls.written(spec.schema, given)]
