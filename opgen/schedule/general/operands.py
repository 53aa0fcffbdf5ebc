"""A general kernel's operands. Each is an object of a shared class, which copies and converts it."""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from opgen.ir.expressions import Apply, Callee, Class, Expr, Field, Scalar, Struct, Type, Var
from opgen.ir.program import Form, Loaded
from opgen.ir.routine import Output


class Role(Enum):
    """The values are the classes."""

    INPUT = "Input"
    LOOKUP = "LookupInput"
    IOTA = "IotaInput"
    OUTPUT = "Output"
    GRADIENT = "GradientOutput"
    INDEXED_STORE = "IndexedOutput"


@dataclass(frozen=True, eq=False)
class Geometry:
    """How a kernel's tiles lie in its tensors. The sizes are those of the structs in _common/tiling/."""

    namespace: str
    headers: dict[Role, str]
    tiling_bytes: int
    layout_bytes: int
    further_dims: int  # the strides of an operand that only some calls pass

    def type(self, name: str, role: Role = Role.OUTPUT, is_const: bool = False) -> Class:
        return Class(f"opgen::{self.namespace}::{name}", is_const=is_const, header=self.headers[role])

    def struct(self, name: str, size: int) -> Struct:
        return Struct(f"opgen::{self.namespace}::{name}", size=size)


BOXES = Geometry("strided", dict.fromkeys(Role, "strided_operands"), 40, 40, 4)
BODY_ROWS = Geometry("body", dict.fromkeys(Role, "body_operands"), 8, 16, 0)
ROWS = Geometry(
    "rows",
    {
        Role.INPUT: "row_inputs",
        Role.LOOKUP: "row_lookups",
        Role.IOTA: "row_iotas",
        Role.OUTPUT: "row_outputs",
        Role.GRADIENT: "row_gradients",
        Role.INDEXED_STORE: "row_indexed_outputs",
    },
    48,
    32,
    5,
)
_EXTRAS = {
    Role.IOTA: ROWS.struct("Iota", 16),
    Role.LOOKUP: ROWS.struct("Lookup", 32),
    Role.INDEXED_STORE: ROWS.struct("IndexedStore", 48),
}

Key = tuple[bool, int, Form]


def key_of(operand: Loaded | Output) -> Key:
    """Routines that share a kernel agree in it. One for mixed dtypes has a tensor in two forms."""
    is_input = isinstance(operand, Loaded)
    return is_input, operand.argument if isinstance(operand, Loaded) else operand.result, operand.form


def asked(receiver: Var, method: str, result: Type, *arguments: Expr) -> Expr:
    return Apply(Callee(method, receiver=receiver), arguments, result)


def member(of: Expr, name: str, type: Type = Scalar.UINT32) -> Expr:
    return Field(of, Var(name, type))


class Tensor(NamedTuple):
    """One of a problem's."""

    stem: str
    slot: int
    role: Role
    is_weight: bool = False  # it is usually the same for all rows
    has_siblings: bool = False  # other results are views of the same tensor


@dataclass(frozen=True)
class Operand:
    geometry: Geometry
    tensor: Tensor
    stem: str  # of its own names
    form: Form
    is_reduced: bool

    @property
    def role(self) -> Role:
        return self.tensor.role

    @property
    def is_input(self) -> bool:
        return self.role in (Role.INPUT, Role.LOOKUP, Role.IOTA)

    @property
    def is_copied_in(self) -> bool:
        return self.role in (Role.INPUT, Role.LOOKUP)

    @property
    def has_indices(self) -> bool:
        return self.role in (Role.LOOKUP, Role.INDEXED_STORE)

    @property
    def var(self) -> Var:
        name = f"{self.role.value}<opgen::Form::{self.form.value}>"
        return Var(f"{self.stem}Tensor_", self.geometry.type(name, self.role))

    @property
    def address(self) -> Var:
        return Var(f"{self.tensor.stem}Addr", Scalar.ADDRESS)

    @property
    def indices(self) -> Var:
        return Var(f"{self.tensor.stem}IndicesAddr", Scalar.ADDRESS)

    @property
    def layout(self) -> Var:
        return Var(f"{self.stem}Layout", self.geometry.struct("Layout", self.geometry.layout_bytes))

    @property
    def extra(self) -> Var | None:
        """What else the tiling data has of it."""
        struct = _EXTRAS.get(self.role)
        return Var(self.stem + struct.name.rpartition("::")[2], struct) if struct else None
