"""Instructions as the statements of one SIMT thread, which branches into a rare path by itself."""

from collections.abc import Callable, Sequence

from opgen.emit.check_code import trap
from opgen.emit.guarded_lines import GuardedLines
from opgen.emit.host_code import SCALAR_TYPES
from opgen.emit.scalars import Scalars
from opgen.ir.instructions import Kind, Op, Rounding
from opgen.ir.program import Form, Program
from opgen.ir.values import Value
from opgen.memory.order import schedule

_BY_KIND = {
    Kind.FLOAT: {Op.ADD: "{0} + {1}", Op.SUB: "{0} - {1}", Op.MUL: "{0} * {1}"},
    Kind.INT: {Op.AND: "{0} & {1}", Op.OR: "{0} | {1}", Op.NOT: "~{0}"},
    Kind.MASK: {Op.AND: "{0} && {1}", Op.OR: "{0} || {1}", Op.NOT: "!{0}"},
}
_EXPRESSIONS = {
    **{
        op: f"simt::{op.name.title()}({{0}}, {{1}})"
        for op in (Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.MAX, Op.MIN, Op.NARROW)
    },
    **{op: f"simt::{op.name.title()}({{0}})" for op in (Op.SQRT, Op.EXP, Op.LOG)},
    Op.ABS: "fabsf({0})",
    Op.EQUAL: "{0} == {1}",
    Op.LESS: "{0} < {1}",
    Op.LESS_EQUAL: "{0} <= {1}",
    Op.SHIFT_LEFT: "simt::ShiftLeft({0}, {detail})",
    Op.SHIFT_RIGHT: "{0} >> {detail}",
    Op.SHIFT_RIGHT_UNSIGNED: "simt::ShiftRightUnsigned({0}, {detail})",
    Op.ROUND: "{rounding[0]}({0})",
    Op.TO_INT: "__float2int_{rounding[1]}({0})",
    Op.TO_FLOAT: "__int2float_rn({0})",
    Op.SELECT: "{0} ? {1} : {2}",
    Op.CHOOSE: "{0} ? {1} : {2}",
    Op.ANY: "{0} > 0.0f",
    Op.INTEGER_POWER: "simt::IntegerPower({0}, {1}, {2}, {3}, {detail})",
}
_ROUNDINGS = {
    Rounding.NEAREST: ("rintf", "rn"),
    Rounding.FLOOR: ("floorf", "rd"),
    Rounding.CEIL: ("ceilf", "ru"),
    Rounding.TRUNC: ("truncf", "rz"),
}
_STORES = {
    Form.FLOAT: "simt::StoreFloat({place}, {0});",
    Form.INT32: "simt::StoreInteger({place}, {0});",
    Form.INT64: "simt::StoreInteger({place}, simt::Join({0}, {1}));",
    Form.TRUTH: "simt::StoreInteger({place}, __float2int_rz({0}));",
}


def thread_statements(
    program: Program, scalars: Scalars, loaded: Callable[[Value], str]
) -> tuple[list[str], list[str]]:
    """The statements, and an expression for each plane of the results."""
    results, checks = program.planes, program.kernel_checks
    names: dict[Value, str] = {}

    def name(value: Value) -> str:
        if value.uniform:
            return scalars.name(value)
        if value.op is Op.BITCAST:
            function = "__float_as_int" if value.kind is Kind.INT else "__int_as_float"
            return f"{function}({name(value.operands[0])})"
        return loaded(value) if value.op is Op.LOAD else names[value]

    declarations: list[str] = []
    lines = GuardedLines(name)
    for step in schedule([*((c.failed, c.guard) for c in checks), *((result, ()) for result in results)]):
        value = step.value
        spelling = _BY_KIND[value.kind].get(value.op) or _EXPRESSIONS[value.op]
        expression = spelling.format(
            *map(name, value.operands), detail=value.detail, rounding=_ROUNDINGS.get(value.detail)
        )
        names[value] = f"t{len(names)}"
        declared = f"{SCALAR_TYPES[value.kind]} {names[value]}"
        lines.enter(step.guard)
        if step.guard:
            declarations.append(f"{declared}{{}};")
        lines.add(f"{names[value] if step.guard else f'const {declared}'} = {expression};")
    for check in checks:
        lines.enter((*check.guard, (check.failed, True)))
        lines.add(trap([check.message], "__trap"))
    return declarations + lines.closed(), [name(result) for result in results]


def store_statement(form: Form, place: str, planes: Sequence[str]) -> str:
    """`place` is the tensor, the offset and the dtype."""
    return _STORES[form].format(*planes, place=place)
