"""The call of a custom body, with the struct that it takes."""

from collections.abc import Callable

from opgen.ir.expressions import ELEMENT_OF, Callee, Class, Expr, Record, aliases_of
from opgen.ir.instructions import Kind, Op
from opgen.ir.kernel import Block, Call, Compute
from opgen.ir.program import Form
from opgen.ir.routine import Buffer, Space
from opgen.ir.values import Value
from opgen.schedule.custom import CustomRoutine, Lane, Member, Size
from opgen.schedule.formula import FormulaCode

_KINDS = {Lane.FLOAT: Kind.FLOAT, Lane.INT: Kind.INT, Lane.MASK: Kind.MASK}


def body_call(code: FormulaCode, row_size: Callable[[Size], Expr] | None = None) -> Block:
    """`row_size` gives what only a body that takes rows has."""
    routine = code.routine
    assert isinstance(routine, CustomRoutine)
    either = Kind.FLOAT if routine.program.assumption.floats else Kind.INT

    def value(member: Member) -> Expr:
        match member.source:
            case Value() as scalar:
                return code.scalar(scalar)
            case (Space() as space, int() as at):
                return code.tensor(Buffer(space, at, _KINDS.get(member.lane, either)))
            case Size("count"):
                return code.count()
            case Size("compare_count"):
                return code.compare_count()
        assert row_size and isinstance(member.source, Size)
        return row_size(member.source)

    members = tuple((member.name, value(member)) for member in routine.members)
    operands = Record(Class("Operands", (ELEMENT_OF[either],)), members)
    # The body may use whatever shared helper it likes.
    call = Call(Callee("::Compute", "custom_body"), (operands,), writes=aliases_of(operands))
    high_words = []
    for output in (output for output in routine.outputs if output.form is Form.INT64):
        low, high = (code.tensor(Buffer(Space.REGISTER, at, Kind.INT)) for at in output.registers)
        high_words.append(Compute(Op.SHIFT_RIGHT, high, (low,), code.count(), 31))
    return (call, *high_words)
