"""Names in host code for the shapes, views and lists that an operator derives."""

from collections.abc import Iterable

from opgen.ir.graph import FIRST_SLOT
from opgen.ir.operator import Operator
from opgen.ir.slots import VIEWS, ShapeOp
from opgen.schedule.names import Namer, OperatorNames, argument_name, camel
from opgen.schedule.row_code import root_stem

_NAMES = {
    **dict.fromkeys([ShapeOp.LIST, ShapeOp.SUBLIST], "intList"),
    **dict.fromkeys([ShapeOp.SHAPE, ShapeOp.RANGE], "givenShape"),
    ShapeOp.LAST_DIMS: "lastDims",
    ShapeOp.UNIT_DIMS: "unitDims",
    ShapeOp.REVERSED: "reversedList",
    ShapeOp.INTERLEAVED: "interleavedList",
    ShapeOp.PRODUCTS: "products",
    ShapeOp.TOTALS: "runningTotals",
    ShapeOp.BROADCAST: "broadcastShape",
    ShapeOp.CONCATENATION: "joinedShape",
    ShapeOp.REDUCED: "reducedShape",
    ShapeOp.WINDOWS: "windowsShape",
    ShapeOp.RANKS: "sortedShape",
}


class ShapeNames:
    """A name depends only on the shapes before it, so all of an operator's files agree."""

    def __init__(self, operator: Operator) -> None:
        self._operator, self._tensors = operator, OperatorNames(operator)
        self._namer, self._names = Namer(self._tensors.arguments), list[str]()

    def _wanted(self, slot: int) -> str:
        op, named = self._operator.slots[slot].op, self._operator.view_names
        if op in _NAMES:
            return _NAMES[op]
        if slot in named:
            return f"{camel(named[slot])}View"
        return root_stem(self._tensors, slot) + (
            op.value if op in VIEWS or op is ShapeOp.LOOKUP else "Tensor"
        )

    def __getitem__(self, slot: int) -> str:
        """Or of an argument."""
        if slot < FIRST_SLOT:
            return argument_name(self._operator, slot)
        while len(self._names) <= slot - FIRST_SLOT:
            self._names.append(self._namer.new(self._wanted(FIRST_SLOT + len(self._names))))
        return self._names[slot - FIRST_SLOT]


def shape_enum(operator: Operator, slots: Iterable[int]) -> str:
    """Empty if there are none."""
    names, used = ShapeNames(operator), set(slots)
    members = (
        names[slot] + f" = opgen::Derived({slot - FIRST_SLOT})" * (slot - 1 not in used)
        for slot in sorted(used)
    )
    return f"enum {{ {', '.join(members)} }};" if used else ""
