"""A spec's meaning, worked out by Python and CPU PyTorch. It imports nothing from the generator."""

import contextlib
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from opgen.dtypes import Dtype
from opgen.runtime.bare_names import tensors_in
from opgen.runtime.formula import REFUSALS
from opgen.runtime.named_dimensions import evaluate_sizes, named_dimensions
from opgen.spec.model import Spec
from opgen.spec.module_state import ModuleFunction
from opgen.spec.references import resolved
from opgen.spec.schema import ArgumentType
from opgen.spec.source import Problem, SpecError, Text
from opgen.verify import schema_calls
from opgen.verify.aten_mode import AtenMode
from opgen.verify.formula_code import run_text
from opgen.verify.open_behaviour import settled
from opgen.verify.random_numbers import drawing
from opgen.verify.watch import Watch, shape_together
from opgen.verify.widening import Widening


def torch_dtype(dtype: Dtype) -> torch.dtype:
    return getattr(torch, dtype.value)


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def is_generator(spec: Spec) -> bool:
    return all(a.name in spec.arg_dtypes for a in spec.schema.arguments if a.is_tensor)


def check_reference(spec: Spec) -> None:
    if spec.custom and not spec.custom.has_formula and not spec.reference:
        message = f"there is nothing to compare the body of {spec.name} with"
        raise SpecError(Problem(spec.custom.span, message, "add a 'compute' formula, or a 'reference'"))


def reference_function(spec: Spec) -> Callable[..., Any] | None:
    """The spec's own, if it names one."""
    check_reference(spec)
    if not spec.reference:
        return None
    try:
        function: Callable[..., Any] = resolved(spec.reference.value)
    except (Exception, SystemExit) as error:  # importing runs the user's module
        message = f"cannot import the reference: {error}"
        raise SpecError(
            Problem(spec.reference.span, message, "modules in the project's folder are found")
        ) from error
    return (
        ModuleFunction(function, spec.schema.arguments) if isinstance(function, torch.nn.Module) else function
    )


def _scope(spec: Spec, arguments: Mapping[str, Any]) -> dict[str, Any]:
    scope = {name: tuple(value) if isinstance(value, list) else value for name, value in arguments.items()}
    devices = (a.name for a in spec.schema.arguments if a.type is ArgumentType.DEVICE)
    scope |= {name: torch.device("cpu") for name in devices if scope[name] is not None}
    shapes = {name: tuple(value.shape) for name, value in scope.items() if isinstance(value, Tensor)}
    return scope | named_dimensions(spec.patterns, shapes, scope)


def passes_checks(spec: Spec, arguments: Mapping[str, Any]) -> bool:
    """Whether the arguments are as `shapes` and `checks` demand."""
    try:
        scope = _scope(spec, arguments)
        return all(run_text(check.value, scope) for check in spec.checks)
    except REFUSALS:
        return False


def _output_shape(spec: Spec, scope: Mapping[str, Any]) -> tuple[int, ...]:
    if spec.shape is None:
        return tuple(shape_together(tensors_in(list(scope.values()))))
    shape = tuple(size for item in spec.shape for size in evaluate_sizes(item.value, scope))
    if any(size < 0 for size in shape):
        raise ValueError(f"the shape {list(shape)} has a negative dimension")
    return shape


def evaluate_formula(spec: Spec, text: Text, arguments: Mapping[str, Any], **others: Tensor) -> Any:
    scope = _scope(spec, arguments)

    def index(dim: int) -> Tensor:
        shape = _output_shape(spec, scope)
        along = torch.arange(torch.empty(()).expand(shape).size(dim))
        return along.view(-1, *[1] * (len(shape) - 1 - dim % len(shape))).expand(shape)

    return run_text(text.value, others | scope, index=index)


def _generated_dtype(spec: Spec, arguments: Mapping[str, Any], own: torch.dtype) -> torch.dtype:
    asked = [arguments[a.name] for a in spec.schema.arguments if a.type is ArgumentType.DTYPE]
    listed = [torch_dtype(dtype) for dtype in spec.dtypes]
    usual = [dtype for dtype in (own, torch.get_default_dtype()) if dtype in listed]
    return next(dtype for dtype in (*asked, *usual, *listed) if dtype is not None)


def _result(spec: Spec, value: Any, arguments: Mapping[str, Any]) -> Tensor:
    dtype = value.dtype if isinstance(value, Tensor) else torch.tensor(value).dtype
    if is_generator(spec):
        dtype = _generated_dtype(spec, arguments, dtype)
    shape = None if spec.shape is None else _output_shape(spec, _scope(spec, arguments))
    if not isinstance(value, Tensor):
        return torch.full(shape or (), value, dtype=dtype)
    result = value if value.dtype is dtype else value.to(dtype)
    return result if shape is None else result.expand(shape)


def evaluate(spec: Spec, arguments: Mapping[str, Any]) -> list[Tensor]:
    """The tensors that the formula makes, and then the arguments that it has written."""
    returned = evaluate_formula(spec, spec.compute, arguments)
    made = [_result(spec, value, arguments) for value in schema_calls.made(spec.schema, returned)]
    return [*made, *schema_calls.written(spec.schema, arguments)]


def evaluate_function(spec: Spec, function: Callable[..., Any], arguments: Mapping[str, Any]) -> list[Tensor]:
    """The same, by the spec's `reference`."""
    with warnings.catch_warnings(action="ignore"), settled(), drawing():
        returned = schema_calls.call_by(spec.schema, function, _scope(spec, arguments))
    made = [*map(torch.as_tensor, schema_calls.made(spec.schema, returned))]
    if len(made) < (wanted := sum(not result.alias for result in spec.schema.returns)):
        raise ValueError(f"the reference returns {len(made)} of the schema's {wanted} tensors")
    return [*made, *schema_calls.written(spec.schema, arguments)]


@dataclass
class Run:
    """How PyTorch computes, for one evaluation."""

    wide: torch.dtype = torch.float32
    kernels: AtenMode | None = None  # changes what PyTorch's kernels give
    functions: TorchFunctionMode | None = None  # changes how its functions are made of those
    watch: Watch = field(default_factory=Watch)
    keeps_strides: bool = True

    def copies(self, arguments: Mapping[str, Any], leaves: Sequence[str] = ()) -> dict[str, Any]:
        """Widened, and free to be written. Arguments that are one tensor stay one."""
        widen = Widening(self.wide).widened
        by_id = {
            id(tensor): widen(tensor if self.keeps_strides else tensor.contiguous())
            for tensor in tensors_in(list(arguments.values()))
        }
        copies = {name: by_id.get(id(value), value) for name, value in arguments.items()}
        for name in leaves:
            copies[name].requires_grad_()
        return copies

    @contextlib.contextmanager
    def computing(self) -> Iterator[None]:
        self.watch.orders.wide = self.wide
        with contextlib.ExitStack() as modes:
            for mode in filter(None, (self.kernels, self.watch, self.functions, Widening(self.wide))):
                modes.enter_context(mode)
            yield
