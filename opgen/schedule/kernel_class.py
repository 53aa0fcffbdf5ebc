"""What every schedule's class has: its arguments, the host's scalars, and a place among the definitions."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from opgen.ir.check.kernel import check_class
from opgen.ir.expressions import (
    Apply,
    Callee,
    Class,
    Expr,
    Scalar,
    Struct,
    TypeParameter,
    Var,
)
from opgen.ir.kernel import Assign, Block, Call, Function, KernelClass
from opgen.ir.values import Value
from opgen.memory.barriers import with_barriers
from opgen.schedule.model import Kernel
from opgen.schedule.names import camel
from opgen.schedule.scalars import ScalarFields
from opgen.schedule.scopes import Definitions, used_in
from opgen.schedule.templating import Binding

PIPE = Var("pipe", Class("AscendC::TPipe"))
FIXED_PIPE = Var("pipe", Class("opgen::FixedPipe", header="fixed_queues"))
HIGH_END = Var(
    "kHighEnd",
    Scalar.UINT32,
    note="the last buffers end here, so that their banks differ from those of the first",
)
BLOCK = Var("block", Scalar.INT64)
BLOCK_INDEX = Apply(Callee("AscendC::GetBlockIdx"), (), Scalar.INT64)


class Data(NamedTuple):
    """A struct that a launch passes."""

    role: str  # the name of the kernel's parameter
    struct: Struct
    member: str  # of the host's plan

    @property
    def parameter(self) -> Var:
        return Var(self.role, Struct(self.struct.name))


def shared_data(role: str, struct: Struct) -> Data:
    """One that all of an operator's classes agree on."""
    return Data(role, struct, role)


def own_data(role: str, struct: Struct) -> Data:
    return Data(role, struct, camel(struct.name))


def invoke(method: Function, *arguments: Expr) -> Call:
    return Call(Callee(method.name), arguments)


class ClassBuilder:
    """It adds one class to the definitions, with all that it calls."""

    pipe = PIPE
    class_name: str
    addresses: Mapping[Var, int]  # those that Init takes, each with its place among the problem's
    tiling_data: Sequence[Data]  # what Init takes next, before any scalars
    variants: Mapping[str, Binding]  # the class's instances, by the ends of their tiling keys
    takes_block = False  # Init is told its block last, since a joint launch numbers each member's from 0

    def __init__(self, kernel: Kernel, name: str, path: str, definitions: Definitions) -> None:
        self.kernel, self.name, self.path = kernel, name, path
        self.scalars, self._definitions = ScalarFields(kernel.operator), definitions
        self._member = Var("scalars_", Struct("Scalars"))

    @property
    def scalar_data(self) -> Data | None:
        """Once the class has read all its scalars."""
        if not self.scalars.fields:
            return None
        return own_data("scalars", self._definitions.struct(self.name, "Scalars", self.scalars.in_order))

    @property
    def data(self) -> tuple[Data, ...]:
        return *self.tiling_data, *filter(None, [self.scalar_data])

    def _scalar(self, value: Value) -> Expr:
        return self.scalars.read(value, self._member)

    def _ordered(self, block: Block, repeats: bool = False) -> Block:
        return with_barriers(block, repeats) if self.kernel.arch.needs_barriers else block

    def _initialiser(self, body: Block, *further: Var) -> Function:
        """Init, which comes last, since it keeps the scalars that the other methods read."""
        scalars = [Assign(self._member, data.parameter) for data in filter(None, [self.scalar_data])]
        parameters = self.pipe, *self.addresses, *(data.parameter for data in self.data), *further
        return Function("Init", parameters, (*scalars, *body))

    def _define(
        self,
        name: str,
        public: Sequence[Function],
        private: Iterable[Function | None],
        members: Iterable[Var],
    ) -> None:
        """With those of the members that it uses."""
        methods = tuple(filter(None, private))
        used = used_in(tuple(statement for method in (*public, *methods) for statement in method.body))
        scalars = [Var(self._member.name, data.parameter.type) for data in filter(None, [self.scalar_data])]
        kept = (*(member for member in dict.fromkeys(members) if member in used), *scalars)
        template: tuple[TypeParameter, ...] = tuple(next(iter(self.variants.values())))
        kernel = KernelClass(name, template, tuple(public), methods, kept)
        check_class(kernel, self.variants.values())
        self.class_name = self._definitions.add(kernel)
