"""The C++ that computes one element of each result, for one signature and one path through the formula."""

from dataclasses import dataclass

from opgen.dtypes import COMPUTED, HALVES, INTEGERS, AnyDtype, Dtype, WideDtype
from opgen.emit.host_code import HostCode
from opgen.graphs import in_dependency_order
from opgen.ir.dtype_rules import DtypeRule
from opgen.ir.graph import Node, Role
from opgen.ir.operator import Branch
from opgen.mathlib.integers.division import DIVISIONS
from opgen.passes.lowering.promotion import rounding_condition
from opgen.passes.signatures import COMPLEX, Signature
from opgen.schedule.names import argument_name

CPP_TYPES: dict[AnyDtype, str] = {
    **{dtype: f"{dtype.value}_t" for dtype in COMPUTED},
    Dtype.BOOL: "bool",
    Dtype.FLOAT16: "Eigen::half",
    Dtype.BFLOAT16: "Eigen::bfloat16",
    Dtype.FLOAT32: "float",
    WideDtype.FLOAT64: "double",
    WideDtype.COMPLEX64: "std::complex<float>",
    WideDtype.COMPLEX128: "std::complex<double>",
}


@dataclass(frozen=True)
class ElementCode:
    """It calls the main dtype T, so that signatures which compute alike have equal code."""

    before: tuple[str, ...]  # what is the same for every element
    tensors: tuple[str, ...]
    steps: tuple[str, ...]


def device_nodes(branch: Branch) -> list[Node]:
    nodes = in_dependency_order(branch.results, lambda node: () if node.on_host else node.inputs)
    return [node for node in nodes if not node.on_host]


def function_name(node: Node) -> str:
    """Of a primitive, in templates/aicpu/_common/cpu."""
    if node.detail.name == "pow" and node.operands[1].on_host:
        return "PowByNumber"
    return "".join(word.capitalize() for word in node.detail.name.split("_"))


class _Writer:
    def __init__(self, signature: Signature) -> None:
        self.signature = signature
        self.host = HostCode(signature.operator)
        self.tensors: list[str] = []
        self.steps: list[str] = []
        self.values: dict[Node, tuple[str, str]] = {}  # each variable, and the type that it stands for
        self.numbers: dict[str, str] = {}

    def type_of(self, dtype: AnyDtype, rule: DtypeRule) -> str:
        if rule.op == "fixed" and len(self.signature.operator.spec.dtypes) > 1:
            return CPP_TYPES[dtype]
        return "T" if dtype is self.signature.main else CPP_TYPES[dtype]

    def operand(self, node: Node, cpp_type: str, rounded: bool = False) -> str:
        conversion = f"cpu::{'Rounded' if rounded else 'As'}<{cpp_type}>"
        if not node.on_host:
            name, own_type = self.values[node]
            return name if own_type == cpp_type and not rounded else f"{conversion}({name})"
        return self.named(f"{conversion}({self.host.number(node)})")

    def named(self, expression: str) -> str:
        if expression not in self.numbers:
            self.numbers[expression] = f"constant{len(self.numbers)}"
            self.host.add(f"const auto {self.numbers[expression]} = {expression};")
        return self.numbers[expression]

    def promoted(self, node: Node, position: int, cpp_type: str) -> str:
        operand = node.operands[position]
        plain = self.operand(operand, cpp_type)
        condition = rounding_condition(node, position, ())
        common = self.signature.dtype(node.common)
        if not condition or common not in HALVES or self.signature.value_dtype(operand) is common:
            return plain
        flag = self.named(self.host.truth(condition))
        return f"({flag} ? {self.operand(operand, cpp_type, rounded=True)} : {plain})"

    def _primitive(self, node: Node) -> str:
        common = self.signature.dtype(node.common)
        if not any(self.signature.value_dtype(operand) in COMPLEX for operand in node.operands):
            common = COMPLEX.get(common, common)
        cpp_type = self.type_of(common, node.common)
        compares = node.detail.predicate and not node.detail.floating

        def rounds(operand: Node) -> bool:
            """What a comparison converts must be a value of the dtype, as it is in PyTorch."""
            return compares and (operand.on_host or self.signature.value_dtype(operand) is not common)

        operands = [
            self.operand(operand, cpp_type, rounded=True)
            if rounds(operand)
            else self.promoted(node, at, cpp_type)
            for at, operand in enumerate(node.operands)
        ]
        if node.detail.name.lstrip("_") in DIVISIONS and common in INTEGERS:
            operands[1] = f"call.Divisor({operands[1]})"
        if node.detail.name == "_checked_value":
            return f"call.InDomain({', '.join(operands)})"
        return f"cpu::{function_name(node)}({', '.join(operands)})"

    def _expression(self, node: Node, cpp_type: str) -> str:
        match node.role:
            case Role.TENSOR:
                name = f"{self.signature.operator.arguments[node.detail].name}In"
                argument = argument_name(self.signature.operator, node.detail)
                self.tensors.append(f"const auto {name} = run.In<{cpp_type}>({argument});")
                return f"cpu::As<{cpp_type}>({name}[i])"
            case Role.PRIMITIVE:
                return self._primitive(node)
            case Role.WHERE:
                if_true, if_false = (self.promoted(node, at, cpp_type) for at in (1, 2))
                return f"{self.operand(node.operands[0], 'bool')} ? {if_true} : {if_false}"
            case Role.PROMOTE:
                return self.promoted(node, 0, cpp_type)
        return self.operand(node.operands[-1], cpp_type, rounded=node.role is Role.CAST)

    def compute(self, node: Node) -> None:
        cpp_type = self.type_of(self.signature.value_dtype(node), node.dtype)
        name = self._expression(node, cpp_type)
        if not name.isidentifier():
            self.steps.append(f"const auto v{len(self.steps)} = {name};")
            name = f"v{len(self.steps) - 1}"
        self.values[node] = (name, cpp_type)

    def store(self, index: int, result: Node, dtype: AnyDtype) -> None:
        cpp_type = self.type_of(dtype, result.dtype)
        self.tensors.append(f"auto out{index} = run.Out<{cpp_type}>({index});")
        self.steps.append(f"out{index}[i] = cpu::Element<{cpp_type}>({self.values[result][0]});")


def element_code(signature: Signature, branch: Branch) -> ElementCode:
    """Every load comes before the first store, since a result may lie where an input does."""
    writer = _Writer(signature)
    for node in device_nodes(branch):
        writer.compute(node)
    for index, (result, dtype) in enumerate(zip(branch.results, signature.outputs(branch), strict=True)):
        writer.store(index, result, dtype)
    return ElementCode(tuple(writer.host.lines), tuple(writer.tensors), tuple(writer.steps))
