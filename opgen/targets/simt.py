"""Instructions on the one element of a SIMT thread, as expressions."""

from opgen.ir.expressions import LaneOp, Scalar
from opgen.ir.instructions import Op, Rounding

_BY_TYPE = {
    Scalar.FLOAT: {
        Op.ADD: "{0} + {1}",
        Op.SUB: "{0} - {1}",
        Op.MUL: "{0} * {1}",
        Op.BITCAST: "__int_as_float({0})",
    },
    Scalar.INT32: {
        Op.AND: "{0} & {1}",
        Op.OR: "{0} | {1}",
        Op.NOT: "~{0}",
        Op.BITCAST: "__float_as_int({0})",
    },
    Scalar.BOOL: {Op.AND: "{0} && {1}", Op.OR: "{0} || {1}", Op.NOT: "!{0}"},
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
    Op.INTEGER_GCD: "simt::IntegerGcd({0}, {1}, {2}, {3}, {detail})",
}
_ROUNDINGS: dict[object, tuple[str, str]] = {
    Rounding.NEAREST: ("rintf", "rn"),
    Rounding.FLOOR: ("floorf", "rd"),
    Rounding.CEIL: ("ceilf", "ru"),
    Rounding.TRUNC: ("truncf", "rz"),
}


def spell(step: LaneOp, operands: list[str]) -> str:
    spelling = _BY_TYPE[step.type].get(step.op) or _EXPRESSIONS[step.op]
    return spelling.format(*operands, detail=step.detail, rounding=_ROUNDINGS.get(step.detail))
