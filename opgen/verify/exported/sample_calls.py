"""The calls that an exported operator is tested with: those of `opgen test` that the registry can make."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import torch

from opgen.chips import Soc
from opgen.dtypes import FLOATS, AnyDtype, Dtype, WideDtype
from opgen.export.interface import Interface
from opgen.ir.instructions import to_float32
from opgen.ir.operator import Operator
from opgen.passes.signatures import COMPLEX
from opgen.schedule.model import Kernel
from opgen.schedule.planner import plan_kernel
from opgen.spec.schema import Argument, ArgumentType
from opgen.styles import AICPU, VECTOR, Style
from opgen.verify.cases import Case, Form
from opgen.verify.inputs import make_arguments
from opgen.verify.suite import cases_of
from opgen.verify.values import Flavour, ValueSource

_PARALLEL_ELEMENTS = 8 * 1024


@dataclass(frozen=True)
class Call:
    dtype: AnyDtype
    case: Case  # in float32, if the dtype is one that only the AI CPU has

    def __str__(self) -> str:
        return str(self.case).replace(self.case.dtype.value, self.dtype.value, 1)


def _as_read(argument: Argument, value: Any, among_floats: bool) -> Any:
    """What the operator makes of an attribute. A float one has 32 bits, which carry six decimal digits."""
    if argument.is_list and isinstance(value, int):
        return [value]
    if value is None or argument.type not in (ArgumentType.FLOAT, ArgumentType.SCALAR):
        return value
    decimal = float(f"{value:.6g}")
    rounded = to_float32(decimal)
    is_whole = rounded.is_integer() and abs(rounded) <= 2**63
    if is_whole and argument.type is ArgumentType.SCALAR and not among_floats:
        return min(int(rounded), 2**63 - 1)
    return decimal if not is_whole and float(f"{rounded:.6g}") == decimal else rounded


def _with_attributes(operator: Operator, case: Case) -> Case:
    if any(argument.is_tensor for argument in operator.arguments):
        among_floats = case.dtype in FLOATS
    else:
        among_floats = any(isinstance(v, torch.dtype) and v.is_floating_point for v in case.others.values())
    by_name = {argument.name: argument for argument in operator.arguments}
    return replace(case, others={n: _as_read(by_name[n], v, among_floats) for n, v in case.others.items()})


def _registry_cases(kernel: Kernel, soc: Soc) -> list[Case]:
    """The registry has no variants, strides, aliases or mixed dtypes."""
    return [
        _with_attributes(kernel.operator, case)
        for case in cases_of(kernel, soc)
        if case.mode == "call" and not case.other_dtype and not case.same
        if all(form.layout == "dense" for form in case.forms)
    ]


def _gradient_cases(interface: Interface, kernel: Kernel, soc: Soc) -> list[Case]:
    """Those of `opgen test` in dense tensors, and each of the forward operator's shapes and arguments."""
    flavour: Flavour = "sparse" if kernel.operator.is_staged else "tame"
    forward = (replace(case, flavour=flavour) for case in _registry_cases(kernel, soc) if not case.planted)
    own = (
        _with_attributes(kernel.operator, replace(case, forms=tuple(Form(form.shape) for form in case.forms)))
        for case in cases_of(kernel, soc)
        if case.mode == "gradient" and not case.other_dtype
    )
    cases = (replace(case, mode="gradient", result_layout="dense") for case in (*own, *forward))
    return list({repr(case): case for case in cases if case.dtype in interface.dtypes}.values())


def _in_one_dtype(operator: Operator, dtype: AnyDtype) -> Operator:
    listed = dtype if isinstance(dtype, Dtype) else Dtype.FLOAT32
    return replace(operator, spec=replace(operator.spec, dtypes=(listed,)))


def _aicpu_calls(interface: Interface, soc: Soc, dtype: AnyDtype) -> Iterator[Call]:
    # There are no tiles to take sizes from. Twice this share is where the kernel starts to use threads.
    kernel = Kernel(
        _in_one_dtype(interface.operator, dtype),
        soc.arch,
        instances=(),
        min_elems_per_core=_PARALLEL_ELEMENTS // 2,
        max_cores=1,
        buffers=1,
        tile_elems=None,
        style=AICPU,
    )
    for case in _registry_cases(kernel, soc):
        yield Call(dtype, case)
        if case.flavour == "special":
            yield Call(dtype, replace(case, flavour="wild"))


def calls(interface: Interface, soc: Soc, style: Style) -> list[Call]:
    if style is AICPU:
        return [call for dtype in interface.dtypes for call in _aicpu_calls(interface, soc, dtype)]
    kernel = plan_kernel(interface.operator, soc.arch, VECTOR if style.registry_only else style)
    cases = _gradient_cases(interface, kernel, soc) if interface.is_gradient else _registry_cases(kernel, soc)
    return [Call(case.dtype, case) for case in cases]


def _doubles(source: ValueSource, call: Call, count: int, bounds: Any, turn: int) -> torch.Tensor:
    if call.case.flavour != "wild" or bounds:
        return source.draw(call.case.flavour, count, torch.float64, bounds, turn)
    # Half of them have any bits, and half lie where most functions are neither 0 nor infinite.
    bits = source.draw("wild", count, torch.int64, None) * 0x5851F42D4C957F2D
    digits = 1 + torch.rand(count, generator=source.generator, dtype=torch.float64) * 2**-23
    moderate = source.draw("wild", count, torch.float32, None).double() * digits
    values = torch.where(torch.arange(count) % 2 == 0, bits.view(torch.float64), moderate)
    # For a signalling NaN, PyTorch's fmax and fmin follow the C library, against their own rule.
    return torch.where(values.isnan(), torch.nan, values)


def arguments_of(interface: Interface, call: Call) -> dict[str, Any]:
    source = ValueSource(torch.Generator().manual_seed(0))
    operator = interface.operator
    if isinstance(call.dtype, Dtype):
        return make_arguments(operator, call.case, source)[0]
    arguments = make_arguments(_in_one_dtype(operator, call.dtype), call.case, source)[0]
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
