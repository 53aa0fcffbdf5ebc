"""A program as the statements of one SIMT thread, which branches into a rare path by itself."""

from collections.abc import Callable

from opgen.ir.expressions import SCALAR_OF, Const, Expr, LaneOp, Var
from opgen.ir.instructions import Kind, Op
from opgen.ir.kernel import Assign, Block, Let, Statement, Trap
from opgen.ir.program import Program
from opgen.ir.values import Guard, Value
from opgen.memory.order import schedule
from opgen.schedule.names import Namer, camel
from opgen.schedule.scopes import nested

_ZEROS = {Kind.FLOAT: 0.0, Kind.INT: 0, Kind.MASK: False}


def thread_statements(
    program: Program, scalar: Callable[[Value], Expr], loaded: Callable[[Value], Expr], namer: Namer
) -> tuple[Block, list[Expr]]:
    """The statements, and each word of the results."""
    results, checks = program.planes, program.kernel_checks
    held: dict[Value, Var] = {}

    def operand(value: Value) -> Expr:
        if value.uniform:
            return scalar(value)
        if value.op is Op.BITCAST:
            return LaneOp(value.op, (operand(value.operands[0]),), SCALAR_OF[value.kind])
        return loaded(value) if value.op is Op.LOAD else held[value]

    declarations: list[Statement] = []
    guarded: list[tuple[Guard, Statement]] = []
    for step in schedule([*((c.failed, c.guard) for c in checks), *((result, ()) for result in results)]):
        value, label, of_type = step.value, program.labels.get(step.value), SCALAR_OF[step.value.kind]
        computed = LaneOp(value.op, tuple(map(operand, value.operands)), of_type, value.detail)
        name = f"{camel(label.variable)}Element" if label and label.variable else f"t{len(held)}"
        held[value] = var = Var(namer.new(name), of_type)
        if step.guard:
            declarations.append(Let(var, Const(_ZEROS[value.kind], of_type), is_mutable=True))
        guarded.append(
            (
                step.guard,
                (Assign if step.guard else Let)(var, computed, source=label.source if label else None),
            )
        )
    guarded += [
        ((*check.guard, (check.failed, True)), Trap((check.message,), in_thread=True)) for check in checks
    ]
    tested = [
        (tuple((operand(test), holds) for test, holds in guard), statement) for guard, statement in guarded
    ]
    return (*declarations, *nested(tested)), list(map(operand, results))
