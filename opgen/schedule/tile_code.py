"""A routine's statements where the buffers are known when generating: slices of a kernel's own UB."""

from collections.abc import Callable, Hashable, Iterable, Mapping

from opgen.ir.expressions import (
    ELEMENT_OF,
    Const,
    ElementType,
    Expr,
    Field,
    Scalar,
    Tensor,
    Var,
    View,
    sliced,
    viewed,
)
from opgen.ir.instructions import Kind
from opgen.ir.routine import Buffer, Routine, Space
from opgen.ir.values import Value
from opgen.memory.layout import Region, UbLayout, total
from opgen.schedule.formula import FormulaCode, Room, lane_kind
from opgen.schedule.names import OperatorNames
from opgen.schedule.queues import Operand
from opgen.schedule.scalars import ScalarFields
from opgen.schedule.scopes import Locals

COUNT = Var("count", Scalar.UINT32)


class LayoutCode(FormulaCode):
    """Its temporaries are slices of the kernel's own UB."""

    layout: UbLayout

    def region(self, region: Region) -> Expr:
        return View(self.layout.storage(region), Tensor(Scalar.FLOAT))

    def length(self, unit: Hashable) -> Expr:
        length = self.layout.length_of(unit)
        is_short = all(isinstance(part, Var | Field | Const) for part in length.operands)
        return length if is_short else self.locals.named(unit, f"{unit}Length", length)

    def slice(self, what: Hashable, element: ElementType, layout: UbLayout | None = None) -> Expr:
        place = (layout or self.layout).places[what]
        return viewed(sliced(self.region(place.region), total(place.offset, self.length)), element)

    def place(self, what: Hashable, name: str, element: Scalar, alias: Hashable = None) -> Var:
        tensor = self.slice(what, element)
        return self.locals.named((what, "place"), name, tensor, [alias or what])


class TileCode(LayoutCode):
    """In a method of a class whose dtypes are known."""

    def __init__(
        self,
        names: OperatorNames,
        routine: Routine,
        layout: UbLayout,
        operands: Mapping[Operand, bool],
        scalars: Callable[[Value], Expr],
    ) -> None:
        """`operands` tells of each whether it is computed on where it lies in its queue."""
        super().__init__(names, routine, Locals(operand.local.name for operand in operands))
        self.layout, self._scalars = layout, scalars
        self.operands = {buffer: operand for operand in operands for buffer in operand.buffers}
        self._in_queue = {operand for operand, is_in_queue in operands.items() if is_in_queue}

    def room_name(self, buffer: Buffer) -> str:
        name, operand = super().room_name(buffer), self.operands.get((buffer.space, buffer.number))
        if operand is None or operand in self._in_queue or not name.endswith("Local"):
            return name
        return name.removesuffix("Local") + lane_kind(operand.form).name.title()

    def operand_room(self, operand: Operand, buffer: Buffer) -> Room | None:
        return Room(operand.local, lane_kind(operand.form)) if operand in self._in_queue else None

    def room(self, buffer: Buffer) -> Room:
        key, operand = (buffer.space, buffer.number), self.operands.get((buffer.space, buffer.number))
        if operand and (room := self.operand_room(operand, buffer)):
            return room
        kind = lane_kind(operand.form) if operand else buffer.kind
        shared = self.routine.shared_planes[buffer.number] if buffer.space is Space.REGISTER else None
        if shared is None:
            return Room(self.place(key, self.room_name(buffer), ELEMENT_OF[kind]), kind)
        spent = self.room_of(Buffer(Space.INPUT, shared, kind))
        return Room(self.locals.named(key, self.room_name(buffer), spent.of_kind(kind)), kind)

    def words(self, operand: Operand) -> list[Expr]:
        return [self.tensor(Buffer(*buffer, lane_kind(operand.form))) for buffer in operand.buffers]

    def host_scalar(self, value: Value) -> Expr:
        return self._scalars(value)

    def count(self, is_reduced: bool = False) -> Expr:
        return COUNT


class FunctionCode(TileCode):
    """In a function that all dtypes share. What it uses of the kernel's becomes its parameters."""

    def __init__(
        self,
        names: OperatorNames,
        routine: Routine,
        layout: UbLayout,
        operands: Iterable[Operand],
        scalars: ScalarFields,
        struct: Var,
    ) -> None:
        super().__init__(
            names, routine, layout, dict.fromkeys(operands, True), lambda v: scalars.read(v, struct)
        )
        self.tensors: dict[Buffer, Var] = {}
        self.regions: dict[Region, Var] = {}

    def region(self, region: Region) -> Expr:
        return self.regions.setdefault(region, Var(f"{region.value}Buf", Tensor(Scalar.FLOAT)))

    def operand_room(self, operand: Operand, buffer: Buffer) -> Room:
        kind: Kind = lane_kind(operand.form)
        name = self.room_name(buffer)
        name = name if name == operand.local.name else self.locals.namer.new(name)
        parameter = Var(name, Tensor(ELEMENT_OF[kind]), frozenset(self.aliases(buffer)))
        self.tensors[Buffer(buffer.space, buffer.number, kind)] = parameter
        return Room(parameter, kind)
