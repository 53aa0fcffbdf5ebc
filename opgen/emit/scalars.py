"""The numbers that the host works out for a device function, and their names there."""

from opgen.emit.host_code import SCALAR_TYPES, scalar_literal
from opgen.ir.graph import Role
from opgen.ir.instructions import Kind, Op
from opgen.ir.operator import Operator
from opgen.ir.values import Value


def argument_scalar_name(operator: Operator, value: Value) -> str:
    """Of a float that is an argument as it stands, or else ""."""
    source = value.detail.node if value.op is Op.PARAMETER and value.kind is Kind.FLOAT else None
    if source and source.role is Role.QUERY and source.detail.what == "number":
        return f"{operator.arguments[source.detail.position].name}Scalar"
    return ""


class Scalars:
    def __init__(self, operator: Operator) -> None:
        self._operator = operator
        self.names: dict[Value, str] = {}

    def name(self, value: Value) -> str:
        if value.op is Op.CONSTANT:
            return scalar_literal(value)
        return self.names.setdefault(
            value, argument_scalar_name(self._operator, value) or f"s{len(self.names)}"
        )

    @property
    def floats(self) -> list[Value]:
        return [value for value in self.names if value.kind is Kind.FLOAT]

    @property
    def ints(self) -> list[Value]:
        return [value for value in self.names if value.kind is not Kind.FLOAT]

    def source(self, value: Value) -> str:
        """Where it is in the tiling data."""
        if value.kind is Kind.FLOAT:
            return f"tiling.floats[{self.floats.index(value)}]"
        return f"tiling.ints[{self.ints.index(value)}]{' != 0' * (value.kind is Kind.MASK)}"

    def declarations(self) -> list[str]:
        return [f"const {SCALAR_TYPES[v.kind]} {name} = {self.source(v)};" for v, name in self.names.items()]
