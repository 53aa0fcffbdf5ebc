"""The calls that an exported operator is tested with: those of `opgen test` that the registry can make."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import torch

from opgen.chips import Soc
from opgen.dtypes import AnyDtype, Dtype, WideDtype
from opgen.export.interface import Interface
from opgen.export.signatures import COMPLEX
from opgen.plan.kernel import plan_kernel
from opgen.styles import AICPU, VECTOR, Style
from opgen.verify.cases import Case, Form, cases
from opgen.verify.inputs import make_arguments
from opgen.verify.values import ValueSource

# Around the size from which an AI CPU kernel shares its work out, and one that no count of cores divides.
_AICPU_SIZES = (8 * 1024, 8 * 1024 + 1, 100_003)
_LONGEST_ON_AICPU = 2**16


@dataclass(frozen=True)
class Call:
    dtype: AnyDtype
    case: Case  # in float32, if the dtype is one that only the AI CPU has

    def __str__(self) -> str:
        return str(self.case).replace(self.case.dtype.value, self.dtype.value, 1)


def _as_attribute(value: Any) -> Any:
    """A float attribute has 32 bits, which carry six decimal digits."""
    return float(f"{value:.6g}") if isinstance(value, float) else value


def _registry_cases(interface: Interface, soc: Soc, style: Style) -> Iterator[Case]:
    """The registry has no variants, gradients, strides or mixed dtypes."""
    spec = replace(interface.operator.spec, aicpu_only=False, styles={}) if style is AICPU else None
    operator = replace(interface.operator, spec=spec) if spec else interface.operator
    if (
        style is AICPU
        and interface.dtypes != interface.core_dtypes
        and Dtype.FLOAT32 not in operator.spec.dtypes
    ):
        listed = (*operator.spec.dtypes, Dtype.FLOAT32)
        operator = replace(interface.widened, spec=replace(operator.spec, dtypes=listed))
    for case in cases(plan_kernel(operator, soc.arch, VECTOR if style.registry_only else style), soc):
        if case.mode == "call" and not case.other_dtype and all(f.layout == "dense" for f in case.forms):
            yield replace(case, others={name: _as_attribute(value) for name, value in case.others.items()})


def calls(interface: Interface, soc: Soc, style: Style) -> list[Call]:
    found = list(_registry_cases(interface, soc, style))
    if style is not AICPU:
        return [Call(case.dtype, case) for case in found]
    found = [case for case in found if max(case.forms[0].shape, default=0) <= _LONGEST_ON_AICPU]
    result = []
    for dtype in interface.dtypes:
        own = [case for case in found if case.dtype is (dtype if isinstance(dtype, Dtype) else Dtype.FLOAT32)]
        own += [replace(own[0], forms=(Form((size,)),)) for size in _AICPU_SIZES]
        result += [Call(dtype, case) for case in own]
    return result


def _doubles(source: ValueSource, call: Call, count: int, bounds: Any, turn: int) -> torch.Tensor:
    if call.case.flavour != "wild" or bounds:
        return source.draw(call.case.flavour, count, torch.float64, bounds, turn)
    # Half of them have any bits, and half lie where most functions are neither 0 nor infinite.
    bits = source.draw("wild", count, torch.int64, None) * 0x5851F42D4C957F2D
    digits = 1 + torch.rand(count, generator=source.generator, dtype=torch.float64) * 2**-23
    moderate = source.draw("wild", count, torch.float32, None).double() * digits
    return torch.where(torch.arange(count) % 2 == 0, bits.view(torch.float64), moderate)


def arguments_of(interface: Interface, call: Call) -> dict[str, Any]:
    source = ValueSource(torch.Generator().manual_seed(0))
    operator = interface.operator
    if isinstance(call.dtype, Dtype):
        return make_arguments(operator, call.case, source)[0]
    stand_in = replace(operator, spec=replace(operator.spec, dtypes=(Dtype.FLOAT32,)))
    arguments = make_arguments(stand_in, call.case, source)[0]
    is_double = COMPLEX.get(call.dtype, call.dtype) is WideDtype.FLOAT64
    for index, position in enumerate(operator.main_tensors):
        name = operator.arguments[position].name
        if (like := arguments[name]) is None:
            continue
        count, bounds = like.numel(), operator.spec.test.ranges.get(name)
        parts = [
            _doubles(source, call, count, bounds, turn)
            if is_double
            else source.draw(call.case.flavour, count, torch.float32, bounds, turn)
            for turn in ((2 * index, 2 * index + 1) if call.dtype in COMPLEX else (index,))
        ]
        arguments[name] = (torch.complex(*parts) if call.dtype in COMPLEX else parts[0]).reshape(like.shape)
    return arguments
