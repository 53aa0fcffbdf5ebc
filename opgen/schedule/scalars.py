"""The numbers that the host works out for a kernel: their names, and their places in the tiling data."""

from dataclasses import dataclass, field
from typing import Literal

from opgen.graphs import in_dependency_order
from opgen.ir.expressions import (
    SCALAR_OF,
    Const,
    Expr,
    Field,
    Scalar,
    Var,
)
from opgen.ir.graph import Node, Role
from opgen.ir.host_text import scalar_text
from opgen.ir.instructions import Kind, Op
from opgen.ir.operator import Operator
from opgen.ir.values import Value
from opgen.schedule.names import Namer, argument_stem, pascal

_QUERY_NAMES = {
    "is_floating": "isFloat",
    "promotion_rounds": "rounds",
    "narrowing": "dtype",
    "min": "lowest",
    "max": "highest",
    "stores": "isStored",
    "loads": "isLoaded",
    "reduced_count": "reducedCount",
}


def literal(value: Value) -> Const:
    return Const(value.detail, SCALAR_OF[value.kind])


def _queries(value: Value) -> list[Node]:
    parameters = (
        v.detail.node for v in in_dependency_order([value], lambda v: v.operands) if v.op is Op.PARAMETER
    )
    return [node for node in in_dependency_order(parameters, lambda n: n.operands) if node.role is Role.QUERY]


def _wanted_name(operator: Operator, value: Value) -> str:
    queries = [node.detail for node in _queries(value)]
    arguments = [argument_stem(operator, query.position) for query in queries if query.what == "number"]
    is_bare = value.op is Op.PARAMETER and value.detail.node.role is Role.QUERY
    if is_bare and arguments:
        return arguments[0] + ("High" if value.detail.plane else "Value")
    if is_bare and queries[0].what == "same_dtype" and len(dtypes := queries[0].dtypes[1].possible) == 1:
        return f"is{pascal(next(iter(dtypes)).value)}"
    if is_bare and queries[0].what == "stores" and operator.is_staged:
        return f"storesOutput{queries[0].operand}"
    if is_bare and queries[0].what in _QUERY_NAMES:
        return _QUERY_NAMES[queries[0].what]
    if value.op is Op.EQUAL and arguments and any(operand.op is Op.PARAMETER for operand in value.operands):
        for constant, word in ((0, "Zero"), (1, "One"), (2, "Two")):
            if constant in (operand.constant for operand in value.operands):
                return f"{arguments[0]}Is{word}"
    word = "Flag" if value.kind is Kind.MASK else "Term"
    return arguments[0] + word if arguments else word.lower()


def scalar_var(operator: Operator, value: Value, namer: Namer) -> Var:
    """Its note says what it is, unless its name does."""
    name, text = namer.new(_wanted_name(operator, value)), scalar_text(operator, value)
    return Var(name, SCALAR_OF[value.kind], note="" if text.isidentifier() else text)


Between = Literal["Row", "Group", "Table"]


@dataclass(frozen=True)
class Stride:
    """Of one of a stage's tensors."""

    tensor: int
    between: Between


@dataclass
class ScalarFields:
    """As a struct."""

    operator: Operator
    fields: dict[Value | Stride, Var] = field(default_factory=dict)
    _namer: Namer = field(default_factory=Namer)
    _known: dict[Value | Stride, Var] = field(default_factory=dict)

    def keep_names_of(self, other: "ScalarFields") -> None:
        """For two kernels of one call. With like fields they share a struct, which is filled once."""
        assert not self.fields
        self._known, self._namer = other.fields, Namer(var.name for var in other.fields.values())

    def read(self, value: Value, struct: Var) -> Expr:
        if value not in self.fields:
            self.fields[value] = self._known.get(value) or scalar_var(self.operator, value, self._namer)
        return Field(struct, self.fields[value])

    def stride(self, stride: Stride, stem: str, struct: Var) -> Expr:
        if stride not in self.fields:
            name = f"{stem}{'Group' * (stride.between == 'Group')}Stride"
            self.fields[stride] = Var(self._namer.new(name), Scalar.UINT32)
        return Field(struct, self.fields[stride])

    @property
    def in_order(self) -> tuple[Var, ...]:
        """The bools come last, which saves padding."""
        return tuple(sorted(self.fields.values(), key=lambda var: var.type is Scalar.BOOL))
