"""The general kernels' compute functions. Their shared pipeline finds each buffer in its tiling data."""

from dataclasses import replace

from opgen.chips import Arch
from opgen.dtypes import Dtype
from opgen.ir.expressions import (
    ELEMENT_OF,
    STORED_AS,
    Apply,
    Callee,
    Class,
    ElementType,
    Expr,
    Field,
    Index,
    Scalar,
    Tensor,
    Type,
    TypeParameter,
    Var,
    number,
    test,
)
from opgen.ir.kernel import Block, Call, Compute, Function, Let, Return, when
from opgen.ir.routine import Buffer, Packing, Routine, Space
from opgen.ir.values import Value
from opgen.memory.barriers import with_barriers
from opgen.memory.loops import LoopRoutine
from opgen.schedule.custom import CustomRoutine
from opgen.schedule.custom_body import body_call
from opgen.schedule.formula import FormulaCode, Room
from opgen.schedule.halves import step_in_halves
from opgen.schedule.model import Kernel
from opgen.schedule.names import OperatorNames
from opgen.schedule.scalars import TILING, ScalarArrays, scalar_var
from opgen.schedule.scopes import Definitions, Locals, chosen
from opgen.schedule.vector_functions import LoopsCode

_POINTWISE_TILE = Var("tile", Class("opgen::TileBuffers", is_const=True, header="pipeline"))
_BODY_ROW = Var("tile", Class("opgen::body::Pipeline<Layout>", is_const=True, header="body_rows"))
_PACKED_TYPES: dict[Packing, ElementType] = {
    Packing.FIRST: TypeParameter("T"),
    Packing.OTHERS: TypeParameter("U"),
    Packing.TRUTH: Scalar.UINT8,
}
_DTYPE = Class("opgen::Dtype")


class GeneralCode(FormulaCode):
    def __init__(self, names: OperatorNames, routine: Routine, tile: Var, scalars: ScalarArrays) -> None:
        super().__init__(names, routine, Locals([tile.name, TILING.name]))
        self.tile, self._scalars = tile, scalars

    def ask(self, method: str, result: Type, *arguments: Expr) -> Expr:
        return Apply(Callee(method, receiver=self.tile), arguments, result)

    def get(self, buffer: Buffer, element: ElementType) -> Expr:
        place = number(self.routine.place_of(buffer.space, buffer.number))
        return Apply(Callee("Get", "", (element,), self.tile), (place,), Tensor(element))

    def _element(self, buffer: Buffer) -> ElementType:
        routine, packing = self.routine, None
        if buffer.space is Space.INPUT:
            packing = routine.packings.get(routine.planes[buffer.number])
        elif buffer.space is Space.REGISTER:
            packing = next(
                (routine.packings.get(o) for o in routine.outputs if buffer.number in o.registers), None
            )
        return _PACKED_TYPES[packing] if packing else ELEMENT_OF[buffer.kind]

    def room(self, buffer: Buffer) -> Room:
        tensor = self.get(buffer, self._element(buffer))
        return Room(
            self.locals.named(buffer, self.room_name(buffer), tensor, self.aliases(buffer)), buffer.kind
        )

    def host_scalar(self, value: Value) -> Expr:
        if var := self.locals.find(value):
            return var
        var = scalar_var(self.names.operator, value, self.locals.namer)
        return self.locals.add(value, Let(var, self._scalars.read(value)))

    def count(self, narrow: bool = False) -> Expr:
        name, method = ("reducedCount", "NarrowCount") if narrow else ("count", "Count")
        return self.locals.named(name, name, self.ask(method, Scalar.UINT32))

    def function(self, name: str, body: Block, arch: Arch) -> Function:
        """The pipeline puts a barrier on either side of it."""
        body = self.locals.declared(body)
        return Function(name, (self.tile, TILING), with_barriers(body) if arch.needs_barriers else body)


def _is_packed_as(group: int, dtype: Dtype) -> Expr:
    ub = Field(Field(TILING, Var("layout", Class("Layout"))), Var("ub", Class("opgen::UbMap")))
    packed = Index(Field(ub, Var("packed", _DTYPE)), number(group))
    return test("==", packed, Var(f"opgen::Dtype::k{dtype.value.capitalize()}", _DTYPE))


def _in_halves(kernel: Kernel, code: GeneralCode) -> Block:
    step = step_in_halves(kernel, code.routine)
    if step is None:
        return ()
    target, *sources = (
        code.get(b, Scalar.HALF) for b in (step.target, *step.sources) if isinstance(b, Buffer)
    )
    compute = Compute(step.op, target, tuple(sources), code.count(), source=step.source)
    return (when(_is_packed_as(0, Dtype.FLOAT16), compute, Return()),)


def _by_packed_dtype(routine: LoopRoutine, function: Function, definitions: Definitions) -> Function:
    """Calls the instance of the function that takes the operands as the host has packed them."""
    groups = [_PACKED_TYPES[p] for p in (Packing.FIRST, Packing.OTHERS) if p in routine.packings.values()]
    template = tuple(group for group in groups if isinstance(group, TypeParameter))
    name = definitions.add(replace(function, name=f"{function.name}In", template=template))

    def call(*types: Scalar) -> Block:
        floats = [Scalar.FLOAT] * (len(groups) - len(types))
        return (Call(Callee(name, template=(*types, *floats)), function.parameters),)

    arms: list[tuple[Expr | None, Block]] = [
        (_is_packed_as(packed - 1, dtype), call(*[STORED_AS[dtype]] * packed))
        for dtype in routine.halves
        for packed in range(len(groups), 0, -1)
    ]
    return replace(function, body=chosen([*arms, (None, call())]))


def add_compute(
    kernel: Kernel, names: OperatorNames, routine: Routine, name: str, definitions: Definitions
) -> tuple[str, str, ScalarArrays]:
    """Returns the function's name, that of any to call after the copy out, and the scalars that they read."""
    tile, scalars = _BODY_ROW if kernel.operator.has_row_body else _POINTWISE_TILE, ScalarArrays()
    code, check = GeneralCode(names, routine, tile, scalars), ""
    if isinstance(routine, CustomRoutine):
        function = code.function(f"Compute{name}", body_call(code, code.ask), kernel.arch)
    elif isinstance(routine, LoopRoutine):
        function = code.function(
            f"Compute{name}", LoopsCode(code, name, definitions).statements(), kernel.arch
        )
        function = _by_packed_dtype(routine, function, definitions) if routine.halves else function
        if routine.checks_after_copy:
            code = GeneralCode(names, routine, tile, scalars)
            body = code.locals.declared(LoopsCode(code, name, definitions).checks())
            check = definitions.add(Function(f"Check{name}", (tile,), body))
    else:
        function = code.function(
            f"Compute{name}", (*_in_halves(kernel, code), *code.statements()), kernel.arch
        )
    return definitions.add(function), check, scalars
