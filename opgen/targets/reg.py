"""Instructions on vector registers, as MicroAPI spells them."""

from collections.abc import Callable

from opgen.dtypes import Dtype
from opgen.ir.expressions import SCALAR_OF, Expr, Scalar, VectorRegister
from opgen.ir.instructions import COMPARISONS, Kind, Leeway, Op
from opgen.ir.kernel import RegisterOp
from opgen.ir.loops import Access
from opgen.targets.comparisons import operands_and_mode

REGISTER_TYPES = {
    Kind.FLOAT: "Reg::RegTensor<float>",
    Kind.INT: "Reg::RegTensor<int32_t>",
    Kind.MASK: "Reg::MaskReg",
}
# With a scalar on the right, each of these has the same name with an s.
_ARITHMETIC = {Op.ADD: "Add", Op.SUB: "Sub", Op.MUL: "Mul", Op.MAX: "Max", Op.MIN: "Min"}
_CALLS: dict[Op | Access, str] = {
    Op.DIV: "Reg::Div<float, &opgen::kExactDivision>({0}, {1}, {2}, mask)",
    Op.EXP: "Reg::Exp<float, &opgen::kExpMode>({0}, {1}, mask)",
    Op.LOG: "Reg::Ln<float, &opgen::kLnMode>({0}, {1}, mask)",
    Op.SQRT: "Reg::Sqrt({0}, {1}, mask)",
    Op.ABS: "Reg::Abs({0}, {1}, mask)",
    Op.ROUND: "Reg::Truncate<float, AscendC::RoundMode::CAST_{detail.value}>({0}, {1}, mask)",
    Op.TO_INT: "Reg::Cast<int32_t, float, opgen::kToInt{rounding}>({0}, {1}, mask)",
    Op.TO_FLOAT: "Reg::Cast<float, int32_t, opgen::kToFloat>({0}, {1}, mask)",
    Op.TO_FLOAT8: "opgen::ToFloat8<{float8}>({0}, {1}, mask)",
    Op.FROM_FLOAT8: "opgen::FromFloat8<{float8}>({0}, {1}, mask)",
    Op.AND: "Reg::And({0}, {1}, {2}, mask)",
    Op.OR: "Reg::Or({0}, {1}, {2}, mask)",
    Op.NOT: "Reg::Not({0}, {1}, mask)",
    Op.SHIFT_LEFT: "opgen::ShiftLeft({0}, {1}, {detail}, mask)",
    Op.SHIFT_RIGHT: "Reg::ShiftRights({0}, {1}, int16_t{{{detail}}}, mask)",
    Op.SHIFT_RIGHT_UNSIGNED: "opgen::ShiftRightUnsigned({0}, {1}, {detail}, mask)",
    Op.SELECT: "Reg::Select({0}, {2}, {3}, {1})",
    Op.CHOOSE: "Reg::Select({0}, {2}, {3}, {1})",
    Op.NARROW: "opgen::Narrow({0}, {1}, {2}, {3}, mask)",
    Access.LOAD: "opgen::Load({0}, {1}, mask)",
    Access.STORE: "opgen::Store({0}, {1}, mask)",
    Access.FILL: "Reg::Duplicate({0}, {1})",
    Access.MASK: "{0} = Reg::UpdateMask<float>({1})",
    Access.BARRIER: "Reg::LocalMemBar<Reg::MemType::VEC_LOAD, Reg::MemType::VEC_STORE>()",
    Access.WATCH: "Reg::Or({0}, {0}, {1}, {2})",
}
_FLOAT8_TYPES: dict[object, str] = {Dtype.FLOAT8_E4M3FN: "fp8_e4m3fn_t", Dtype.FLOAT8_E5M2: "fp8_e5m2_t"}
_FLUSHING: dict[Op | Access, str] = {Op.DIV: "Div", Op.EXP: "Exp", Op.LOG: "Ln"}
_ON_MASKS: dict[Op | Access, str] = {
    Access.LOAD: "Reg::LoadAlign({0}, {1})",
    Access.STORE: "Reg::StoreAlign({0}, {1})",
    Access.FILL: "opgen::FillMask({0}, {1})",
}


def _mul_add(target: str, a: str, b: str, c: str) -> str:
    """The chip's instructions overwrite a factor or the addend."""
    if target in (a, b):
        return f"Reg::MulDstAdd({target}, {b if target == a else a}, {c}, mask)"
    if target == c:
        return f"Reg::MulAddDst({target}, {a}, {b}, mask)"
    return f"opgen::MulAdd({target}, {a}, {b}, {c}, mask)"


def spell(step: RegisterOp, text: Callable[[Expr], str]) -> str:
    names = list(map(text, step.uses))
    are_scalars = [isinstance(operand.type, Scalar) for operand in step.operands]
    if step.op in COMPARISONS:
        assert isinstance(step.op, Op)
        operands, mode = operands_and_mode(step.op, names, are_scalars[0])
        kind = next(o.type.kind for o in step.operands if isinstance(o.type, VectorRegister))
        return f"Reg::Compare{'s' * any(are_scalars)}<{SCALAR_OF[kind].value}, {mode}>({operands}, mask)"
    if step.op in _ARITHMETIC:
        return f"Reg::{_ARITHMETIC[step.op]}{'s' * any(are_scalars)}({', '.join(names)}, mask)"
    if step.op is Op.MUL_ADD:
        return _mul_add(*names)
    if step.detail is Leeway.FLUSH:
        return f"Reg::{_FLUSHING[step.op]}({', '.join(names)}, mask)"
    has_mask = any(use.type == VectorRegister(Kind.MASK) for use in step.uses)
    return (_ON_MASKS[step.op] if has_mask and step.op in _ON_MASKS else _CALLS[step.op]).format(
        *names,
        detail=step.detail,
        float8=_FLOAT8_TYPES.get(step.detail),
        rounding=getattr(step.detail, "name", "").title(),
    )
