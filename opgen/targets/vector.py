"""Instructions on whole tensors in UB, as Ascend C spells them."""

from collections.abc import Callable
from typing import NamedTuple

from opgen.chips import Arch
from opgen.ir.expressions import Expr, Scalar, Tensor
from opgen.ir.instructions import COMPARISONS, Leeway, Op, Rounding
from opgen.ir.kernel import Compute
from opgen.ir.routine import Move
from opgen.targets.comparisons import operands_and_mode


class Spelling(NamedTuple):
    text: str
    header: str = ""  # in _common/kernel/


# With a scalar on the right, each of these has the same name with an s.
_ARITHMETIC = {Op.ADD: "Add", Op.SUB: "Sub", Op.MUL: "Mul", Op.DIV: "Div", Op.MAX: "Max", Op.MIN: "Min"}
# Each takes the target, the operands, any detail or scratch, and the count.
_FUNCTIONS: dict[Op | Move, Spelling] = {
    Op.ABS: Spelling("AscendC::Abs"),
    Op.SQRT: Spelling("AscendC::Sqrt"),
    Op.EXP: Spelling("AscendC::Exp"),
    Op.LOG: Spelling("AscendC::Ln"),
    **dict.fromkeys([Op.ROUND, Op.TO_INT, Op.TO_FLOAT, Move.CAST], Spelling("AscendC::Cast")),
    Op.AND: Spelling("opgen::And", "bits"),
    Op.OR: Spelling("opgen::Or", "bits"),
    Op.NOT: Spelling("opgen::Not", "bits"),
    Op.SHIFT_LEFT: Spelling("opgen::ShiftLeft", "bits"),
    Op.SHIFT_RIGHT: Spelling("AscendC::ShiftRight"),
    Op.SHIFT_RIGHT_UNSIGNED: Spelling("opgen::ShiftRightUnsigned", "bits"),
    Op.AXPY: Spelling("AscendC::Axpy"),
    Op.FUSED_MUL_ADD: Spelling("AscendC::FusedMulAdd"),
    Op.NARROW: Spelling("opgen::Narrow", "narrow"),
    Op.INTEGER_POWER: Spelling("opgen::IntegerPower", "scalar_reads"),
    Op.INTEGER_GCD: Spelling("opgen::IntegerGcd", "scalar_divisors"),
    Op.ANY: Spelling("opgen::AnyReaches", "scalar_reads"),
    Move.COPY: Spelling("opgen::Copy", "bits"),
    Move.FILL: Spelling("AscendC::Duplicate"),
}
_KEEPING_SUBNORMALS: dict[Op | Move, Spelling] = {
    op: Spelling(f"opgen::{name}", "subnormals")
    for op, name in ((Op.DIV, "Div"), (Op.EXP, "Exp"), (Op.LOG, "Ln"))
}


def _function(step: Compute, arch: Arch, has_scalar: bool) -> Spelling:
    if arch.flushes_subnormals and step.op in _KEEPING_SUBNORMALS and step.detail is not Leeway.FLUSH:
        return _KEEPING_SUBNORMALS[step.op]
    if step.op in _ARITHMETIC:
        return Spelling(f"AscendC::{_ARITHMETIC[step.op]}{'s' * has_scalar}")
    if step.op is Move.FILL and step.operands[0].type is Scalar.BOOL:
        return Spelling("opgen::FillMask", "bits")
    return _FUNCTIONS[step.op]


def _details(step: Compute) -> list[str]:
    rounding = Rounding.NEAREST if step.op is Op.TO_FLOAT else step.detail
    if isinstance(rounding, Rounding) or step.op is Move.CAST:
        return [f"AscendC::RoundMode::CAST_{rounding.value if isinstance(rounding, Rounding) else 'NONE'}"]
    return [] if isinstance(step.detail, Leeway | None) else [str(step.detail)]


def spell(step: Compute, text: Callable[[Expr], str], arch: Arch) -> Spelling:
    names, count = list(map(text, (step.target, *step.operands))), text(step.count)
    are_scalars = [not isinstance(operand.type, Tensor) for operand in step.operands]
    if step.op is Op.SELECT:
        mode = f"AscendC::SELMODE::VSEL_TENSOR_{'SCALAR' if are_scalars[-1] else 'TENSOR'}_MODE"
        return Spelling(f"AscendC::Select({', '.join(names)}, {mode}, {count})")
    if step.op in COMPARISONS:
        operands, mode = operands_and_mode(step.op, names, are_scalars[0])
        return Spelling(f"AscendC::Compare{'Scalar' * any(are_scalars)}({operands}, {mode}, {count})")
    function, header = _function(step, arch, are_scalars[-1])
    target, *rest = [*names, *_details(step), *map(text, filter(None, [step.scratch])), count]
    if step.op is Op.ANY:
        return Spelling(f"{target} = {function}({', '.join(rest)})", header)
    return Spelling(f"{function}({target}, {', '.join(rest)})", header)
