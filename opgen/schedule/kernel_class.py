"""What every schedule's class has: operands, type parameters, scalars, and a place among the definitions."""

from collections.abc import Iterable, Sequence

from opgen.ir.check.kernel import check_class
from opgen.ir.expressions import Apply, Binary, Callee, Class, Expr, Scalar, Struct, Var, smaller, test
from opgen.ir.kernel import Assign, Block, Call, Function, KernelClass, Let
from opgen.memory.barriers import with_barriers
from opgen.schedule.model import Kernel, Typing
from opgen.schedule.queues import Operand
from opgen.schedule.scalars import ScalarFields
from opgen.schedule.scopes import Definitions, used_in
from opgen.schedule.templating import Template

PIPE = Var("pipe", Class("AscendC::TPipe"))
HIGH_END = Var(
    "kHighEnd", Scalar.UINT32, note="what follows the scratch ends here, in other banks than what precedes it"
)
_BLOCK = Var("block", Scalar.INT64)


def invoke(method: Function, *arguments: Expr) -> Call:
    return Call(Callee(method.name), arguments)


def own_block(first: Var, length: Var, total: Expr, usual: Expr, longer: Expr, extra: Expr) -> Block:
    """This core's share of a total. The first `longer` cores take `extra` beyond the usual."""
    own = Var("share", Scalar.INT64)
    return (
        Let(_BLOCK, Apply(Callee("AscendC::GetBlockIdx"), (), Scalar.INT64)),
        Let(first, _BLOCK * usual + smaller(_BLOCK, longer) * extra),
        Let(own, usual + Binary("*", test("<", _BLOCK, longer), extra, Scalar.INT64)),
        Assign(length, smaller(own, total - first)),
    )


class ClassBuilder:
    """For one specialisation. It adds the class to the definitions, with all that it calls."""

    class_name: str
    operands: Sequence[Operand]
    template: Template
    tiling: Struct

    def __init__(
        self, kernel: Kernel, name: str, path: str, typings: Sequence[Typing], definitions: Definitions
    ) -> None:
        self.kernel, self.name, self.path, self.typings = kernel, name, path, typings
        self.scalars, self._definitions = ScalarFields(kernel.operator), definitions
        self._struct = Struct(f"{name}Scalars")
        self._member = Var("scalars_", self._struct)

    @property
    def scalar_struct(self) -> Struct | None:
        return self.scalars.struct(self._struct.name) if self.scalars.fields else None

    @property
    def structs(self) -> tuple[Struct, ...]:
        """Those that Init takes."""
        return self.tiling, *filter(None, [self.scalar_struct])

    @property
    def addresses(self) -> tuple[Var, ...]:
        return tuple(dict.fromkeys(operand.address for operand in self.operands))

    def _ordered(self, block: Block, repeats: bool = False) -> Block:
        return with_barriers(block, repeats) if self.kernel.arch.needs_barriers else block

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
        kept = tuple(member for member in dict.fromkeys(members) if member in used)
        kernel = KernelClass(name, self.template.parameters, tuple(public), methods, kept)
        check_class(kernel, map(self.template.binding, self.typings))
        self.class_name = self._definitions.add(kernel)
