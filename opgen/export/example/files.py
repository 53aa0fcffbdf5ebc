"""A program that calls the operator once: through aclnn, or in a graph if it has only an AI CPU kernel."""

from dataclasses import dataclass, replace
from typing import Any

from opgen.dtypes import AnyDtype, Category, Dtype, WideDtype
from opgen.emit import literals
from opgen.emit.templates import fill
from opgen.export.cann_dtypes import graph_name
from opgen.export.example.sample import SampleCall, sample_call
from opgen.export.example.shapes import Shape
from opgen.export.interface import Attribute, Interface, Port
from opgen.passes.signatures import category
from opgen.schedule.names import Namer, camel

_ELEMENTS: dict[AnyDtype, str] = {
    Dtype.BOOL: "uint8_t",
    Dtype.FLOAT16: "Half",
    Dtype.BFLOAT16: "Bfloat16",
    Dtype.FLOAT32: "float",
    WideDtype.FLOAT64: "double",
    WideDtype.COMPLEX64: "std::complex<float>",
    WideDtype.COMPLEX128: "std::complex<double>",
}


@dataclass(frozen=True)
class ExampleTensor:
    port: Port
    variable: str
    shape: Shape
    dtype: AnyDtype
    values: tuple[float, float] | None  # the first and the last of an input's, which are evenly spaced

    @property
    def element(self) -> str:
        return _ELEMENTS.get(self.dtype, f"{self.dtype.value}_t")

    @property
    def cann_dtype(self) -> str:
        return graph_name(self.dtype).removeprefix("DT_")


@dataclass(frozen=True)
class ExampleAttribute:
    attribute: Attribute
    variable: str
    value: Any

    @property
    def literal(self) -> str:
        match self.attribute.kind, self.value:
            case _, Dtype() as dtype:
                return graph_name(dtype).removeprefix("DT_")
            case "Bool", truth:
                return str(bool(truth)).lower()
            case "Float", number:
                return literals.float64(float(number))
            case "String", text:
                return literals.string(text)
            case "ListInt", items:
                return literals.braced(items)
        return literals.int64(self.value)

    @property
    def is_dtype(self) -> bool:
        return isinstance(self.value, Dtype)


@dataclass(frozen=True)
class Example:
    inputs: tuple[ExampleTensor, ...]
    attributes: tuple[ExampleAttribute, ...]
    outputs: tuple[ExampleTensor, ...]  # a written input is among them

    @property
    def made(self) -> list[ExampleTensor]:
        return [tensor for tensor in self.outputs if tensor not in self.inputs]


def _values(dtype: AnyDtype, bounds: tuple[float, float] | None) -> tuple[float, float]:
    """1 is both an index and a divisor."""
    if category(dtype) >= Category.FLOAT:
        return bounds or (0.25, 0.75)
    whole = min(max(1, bounds[0]), bounds[1]) if bounds else 1
    return whole, whole


def _example(interface: Interface, call: SampleCall) -> Example:
    namer, operator = Namer(), interface.operator

    def tensor(port: Port, shape: Shape, dtype: AnyDtype) -> ExampleTensor:
        return ExampleTensor(port, namer.new(f"{camel(port.name)}Tensor"), shape, dtype, None)

    def given(port: Port) -> ExampleTensor:
        if port.gradient_of is not None:
            return replace(tensor(port, *call.results[port.gradient_of]), values=(1, 1))
        at = port.position or 0
        dtype, bounds = call.signature.inputs[at], operator.spec.test.ranges.get(operator.arguments[at].name)
        return replace(tensor(port, call.arguments[at], dtype), values=_values(dtype, bounds))

    def attribute(each: Attribute) -> ExampleAttribute:
        variable = namer.new(f"{camel(each.name)}Value")
        return ExampleAttribute(each, variable, each.value_for(call.arguments[each.position]))

    inputs = {port: given(port) for port in interface.inputs}
    tensors = [port.gradient_of for port in interface.outputs if port.gradient_of is not None]
    gradients = [(call.arguments[at], call.signature.inputs[at]) for at in tensors]
    results = zip(interface.outputs, gradients or call.results, strict=True)
    outputs = tuple(inputs.get(port) or tensor(port, *result) for port, result in results)
    return Example(tuple(inputs.values()), tuple(map(attribute, interface.attributes)), outputs)


def example_of(interface: Interface) -> Example | None:
    """None if none of the calls that were tried passes the operator's checks."""
    return _example(interface, call) if (call := sample_call(interface)) else None


def example_files(interface: Interface, has_definition: bool) -> dict[str, str]:
    if not (example := example_of(interface)):
        return {}
    way = "aclnn" if has_definition else "geir"  # CANN writes an aclnn function from the definition
    holes = {
        "op": interface,
        "example": example,
        "elements": {tensor.element for tensor in (*example.inputs, *example.outputs)},
        "braced": literals.braced,
    }
    return {f"examples/test_{way}_{interface.stem}.cpp": fill(f"export/example/{way}.cpp.j2", holes)}
