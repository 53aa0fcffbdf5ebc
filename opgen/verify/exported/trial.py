"""Running an exported operator on the simulator, and judging it against PyTorch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch

from opgen.chips import Soc
from opgen.dtypes import FLOATS, AnyDtype, WideDtype
from opgen.export.aicpu.element_code import device_nodes
from opgen.export.host_files import asks_for_shapes
from opgen.export.interface import Interface
from opgen.ir.graph import Role
from opgen.passes.signatures import Signature, signatures
from opgen.sim.cann_operator import CallRefused
from opgen.sim.cann_operator import Operator as Loaded
from opgen.styles import AICPU, ATVOSS, Style
from opgen.verify.bench import Bench, Outcome, Refused
from opgen.verify.expectation import Expectation
from opgen.verify.exported.calling import must_refuse, run_exported, tensors_of
from opgen.verify.exported.gradient_trial import try_gradient, with_gradients
from opgen.verify.exported.sample_calls import Call, arguments_of, calls
from opgen.verify.exported.wide_expectation import WideExpectation
from opgen.verify.reference import passes_checks
from opgen.verify.sample import Operand, Sample
from opgen.verify.verdicts import Mismatch, NoAnswer, PyTorchRaises, Raised

_SEVERAL_LAUNCHES = "need more than one launch"
_TOO_LARGE = "must be below 2^24"

ExportOutcome = Outcome


def _precision(interface: Interface, dtype: AnyDtype, arguments: Mapping[str, Any]) -> torch.dtype:
    """float32 if the formula takes any step in that, as it does where a 0-dim float64 meets it."""
    operator = interface.widened
    tensors = {
        at: tensor
        for at, argument in enumerate(operator.arguments)
        if isinstance(tensor := arguments[argument.name], torch.Tensor)
    }
    zero_dims = frozenset(at for at, tensor in tensors.items() if tensor.dim() == 0)
    candidates = [
        Signature(operator, dtype, signature.inputs, zero_dims, signature.named)
        for signature in signatures(operator, [dtype])
        if all(getattr(torch, signature.inputs[at].value) is tensor.dtype for at, tensor in tensors.items())
    ]
    is_narrow = any(
        node.role is Role.PRIMITIVE and signature.dtype(node.common) in FLOATS
        for signature in candidates
        for branch in filter(signature.can_take, operator.branches)
        for node in device_nodes(branch)
    )
    return torch.float32 if is_narrow else torch.float64


def _wide_dtype(sample: Sample) -> WideDtype | None:
    """That of the main tensors, if only the AI CPU has it."""
    dtypes = {operand.values.dtype for _, operand in sample.operands()}
    return next((dtype for dtype in WideDtype if getattr(torch, dtype.value) in dtypes), None)


def _expectation(interface: Interface, wide: WideDtype | None, arguments: Mapping[str, Any]) -> Expectation:
    spec = interface.operator.spec
    if wide is None:
        return Expectation(spec, arguments, pointwise=not interface.operator.is_staged)
    return WideExpectation(spec, arguments, precision=_precision(interface, wide, arguments))


def _beyond_the_registry(
    interface: Interface, style: Style, arguments: Mapping[str, Any], expected: Expectation
) -> str:
    """Why a call that PyTorch takes must be refused, or ""."""
    given = [tensor is not None for tensor in tensors_of(interface, arguments)]
    if interface.on_aicpu and given != sorted(given, reverse=True):
        return "an input is left out before one that is given"
    sizes = {tensor.numel() for tensor in tensors_of(interface, arguments) if tensor is not None}
    if style is ATVOSS and expected.values[0].numel() and sizes != {expected.values[0].numel()}:
        return "an input must be broadcast"
    differ = len({value.shape for value in expected.values}) > 1
    return "the results differ in shape" if differ and not interface.operator.is_staged else ""


def _dtypes_need_shapes(interface: Interface, arguments: Mapping[str, Any]) -> bool:
    """InferDataType sees no shapes. Such a call names its outputs' dtypes, as those through aclnn do."""
    if any(asks_for_shapes(node) for branch in interface.operator.branches for node, _ in branch.conditions):
        return True
    has_zero_dims = {tensor.dim() == 0 for tensor in tensors_of(interface, arguments) if tensor is not None}
    return len(has_zero_dims) > 1 and interface.ranks_decide_dtypes


def _try(interface: Interface, style: Style, loaded: Loaded, sample: Sample) -> int:
    """Counts the elements that have no answer. Raises a verdict, or what the operator raises."""
    arguments = sample.arguments()
    if not passes_checks(interface.operator.spec, arguments):
        must_refuse(interface, loaded, arguments, "the arguments fail the spec's checks")
        raise Raised("the spec's checks refuse these arguments")
    try:
        expected = _expectation(interface, _wide_dtype(sample), arguments)
    except PyTorchRaises as error:
        must_refuse(interface, loaded, arguments, reason := error.as_demand())
        raise Raised(reason) from None
    if reason := _beyond_the_registry(interface, style, arguments, expected):
        must_refuse(interface, loaded, arguments, reason)
        return 0
    dtypes = expected.dtypes if _dtypes_need_shapes(interface, arguments) else None
    results = run_exported(interface, loaded, arguments, dtypes)
    for index, (port, result) in enumerate(zip(interface.outputs, results, strict=True)):
        if fault := expected.mismatch(index, result):
            raise Mismatch(f"output '{port.name}' {fault}")
    return expected.unanswered_if_not_all()


@dataclass
class _Trial:
    interface: Interface
    style: Style
    loaded: Loaded
    sample: Sample

    def run(self) -> int:
        layouts = {operand.layout for _, operand in self.sample.operands()}
        if (
            self.sample.mode not in ("call", "gradient")
            or layouts - {"dense"}
            or self.sample.repeats_a_tensor
        ):
            raise NoAnswer("the registry has no variants, strides or aliases")
        if (self.sample.mode == "gradient") != self.interface.is_gradient:
            raise Refused("an operator and its gradient are two folders, and this input is for the other")
        if self.style is not AICPU and _wide_dtype(self.sample):
            raise Refused("only the AI CPU has this dtype")
        try:
            if self.interface.is_gradient:
                self.sample = with_gradients(self.interface, self.sample)
                return try_gradient(self.interface, self.loaded, self.sample)
            return _try(self.interface, self.style, self.loaded, self.sample)
        except CallRefused as error:
            if _SEVERAL_LAUNCHES in str(error):
                raise Refused(f"the arguments {_SEVERAL_LAUNCHES}") from error
            if _TOO_LARGE in str(error):
                raise Refused(f"an integer Scalar {_TOO_LARGE}") from error
            raise


def _sample_of(interface: Interface, call: Call | Sample) -> Sample:
    if isinstance(call, Sample):
        return call
    arguments = arguments_of(interface, call).items()
    return Sample(
        {name: Operand(v) if isinstance(v, torch.Tensor) else v for name, v in arguments}, call.case.mode
    )


def export_bench(interface: Interface, soc: Soc, style: Style, loaded: Loaded) -> Bench[Call]:
    return Bench(
        interface.operator.spec,
        lambda: calls(interface, soc, style),
        lambda call: _Trial(interface, style, loaded, _sample_of(interface, call)),
    )


def run_calls(
    interface: Interface,
    soc: Soc,
    style: Style,
    loaded: Loaded,
    advance: Callable[[int, int], None] = lambda done, total: None,
) -> Outcome:
    return export_bench(interface, soc, style, loaded).run(advance)
