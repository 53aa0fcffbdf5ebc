"""A hardware loop as a vector function in MicroAPI, and the statement that calls it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from opgen.emit.comparisons import COMPARISONS, operands_and_mode
from opgen.emit.host_code import SCALAR_TYPES
from opgen.ir.instructions import Kind, Op
from opgen.ir.values import Value
from opgen.memory.registers import Access, Loop, Register, RegisterStep

# With a scalar on the right, each of these has the same name with an s.
_ARITHMETIC = {Op.ADD: "Add", Op.SUB: "Sub", Op.MUL: "Mul", Op.MAX: "Max", Op.MIN: "Min"}
_CALLS: dict[Op | Access, str] = {
    Op.DIV: "Reg::Div<float, &opgen::k{division}Division>({0}, {1}, {2}, mask)",
    Op.EXP: "Reg::Exp<float, &opgen::kExpMode>({0}, {1}, mask)",
    Op.LOG: "Reg::Ln<float, &opgen::kLnMode>({0}, {1}, mask)",
    Op.SQRT: "Reg::Sqrt({0}, {1}, mask)",
    Op.ABS: "Reg::Abs({0}, {1}, mask)",
    Op.ROUND: "Reg::Truncate<float, AscendC::RoundMode::CAST_{detail.value}>({0}, {1}, mask)",
    Op.TO_INT: "Reg::Cast<int32_t, float, opgen::kToInt{rounding}>({0}, {1}, mask)",
    Op.TO_FLOAT: "Reg::Cast<float, int32_t, opgen::kToFloat>({0}, {1}, mask)",
    Op.AND: "Reg::And({0}, {1}, {2}, mask)",
    Op.OR: "Reg::Or({0}, {1}, {2}, mask)",
    Op.NOT: "Reg::Not({0}, {1}, mask)",
    Op.SHIFT_LEFT: "opgen::ShiftLeft({0}, {1}, {detail}, mask)",
    Op.SHIFT_RIGHT: "Reg::ShiftRights({0}, {1}, int16_t{{{detail}}}, mask)",
    Op.SHIFT_RIGHT_UNSIGNED: "opgen::ShiftRightUnsigned({0}, {1}, {detail}, mask)",
    Op.SELECT: "Reg::Select({0}, {2}, {3}, {1})",
    Op.CHOOSE: "Reg::Select({0}, {2}, {3}, {1})",
    Access.BARRIER: "Reg::LocalMemBar<Reg::MemType::VEC_LOAD, Reg::MemType::VEC_STORE>()",
    Access.WATCH: "Reg::Or(seen, seen, {0}, all)",
}
_REGISTER_TYPES = {
    Kind.FLOAT: "Reg::RegTensor<float>",
    Kind.INT: "Reg::RegTensor<int32_t>",
    Kind.MASK: "Reg::MaskReg",
}
_REGISTER_PREFIXES = {Kind.FLOAT: "f", Kind.INT: "i", Kind.MASK: "m"}
# What a loop needs to know of the dtype that it narrows to: a name, a type and the function that tells.
_NARROWING = {
    Kind.FLOAT: [("half", "uint16_t", "IsFloat16"), ("bfloat", "uint16_t", "IsBfloat16")],
    Kind.INT: [("unused", "int16_t", "UnusedBits"), ("kept", "int32_t", "KeptBits")],
}
PLANE_TYPES = {Kind.FLOAT: "float", Kind.INT: "int32_t", Kind.MASK: "uint32_t"}


@dataclass(frozen=True)
class Plane:
    """A stretch of UB that a loop reads or writes."""

    name: str
    element: str  # a C++ type, or a parameter of the template
    tensor: str  # the caller's expression for it, as a LocalTensor of such elements


@dataclass(frozen=True)
class VectorFunction:
    lines: list[str]
    instance: str
    arguments: list[str]

    def call(self, count: str = "count", repeats: str = "repeats") -> str:
        return f"asc_vf_call<{self.instance}>({', '.join([*self.arguments, count, repeats])})"


class _Writer:
    def __init__(
        self, scalar_name: Callable[[Value], str], plane_of: Callable[[Hashable, Kind], Plane], fast: bool
    ) -> None:
        self.scalar_name, self.plane_of, self.fast = scalar_name, plane_of, fast
        self.planes: dict[str, Plane] = {}
        self.numbers: dict[str, tuple[str, str]] = {}  # by name: the type, and the caller's expression

    def number(self, name: str, cpp_type: str, expression: str) -> str:
        self.numbers[name] = (cpp_type, expression)
        return name

    def name(self, operand: Register | Value) -> str:
        if isinstance(operand, Register):
            name = f"{_REGISTER_PREFIXES[operand.declared]}{operand.number}"
            return name if operand.kind is operand.declared else f"({_REGISTER_TYPES[operand.kind]}&){name}"
        name = self.scalar_name(operand)
        if operand.kind is Kind.MASK:
            lanes = f"opgen::LanesIf({name})"
            return self.number(f"{name}_lanes", "uint32_t", lanes)
        return name if operand.op is Op.CONSTANT else self.number(name, SCALAR_TYPES[operand.kind], name)

    def transfer(self, step: RegisterStep) -> str:
        register = step.target or step.sources[0]
        plane = self.plane_of(step.detail, register.kind)
        self.planes[plane.name] = plane
        name = self.name(register)
        if register.kind is Kind.MASK:
            address = f"{plane.name} + i * opgen::kMaskWords"
            return (
                f"Reg::LoadAlign({name}, {address})" if step.target else f"Reg::StoreAlign({address}, {name})"
            )
        address = f"{plane.name} + i * opgen::kVectorLanes"
        return (
            f"opgen::Load({name}, {address}, mask)"
            if step.target
            else f"opgen::Store({address}, {name}, mask)"
        )

    def narrow(self, target: Register, source: Register | Value, code: Register | Value) -> str:
        assert isinstance(code, Value)
        dtype = self.scalar_name(code)
        stem = dtype if code.op is not Op.CONSTANT else f"dtype{dtype}"
        facts = [
            self.number(f"{stem}_{suffix}", cpp_type, f"opgen::{function}({dtype})")
            for suffix, cpp_type, function in _NARROWING[target.kind]
        ]
        return f"opgen::Narrow({self.name(target)}, {self.name(source)}, {', '.join(facts)}, mask)"

    def statement(self, step: RegisterStep) -> str:
        if step.op in (Access.LOAD, Access.STORE):
            return self.transfer(step)
        if step.op is Op.NARROW and step.target:
            return self.narrow(step.target, *step.sources)
        names = [self.name(operand) for operand in (step.target, *step.sources) if operand is not None]
        if step.op is Access.FILL:
            function = "opgen::FillMask" if step.sources[0].kind is Kind.MASK else "Reg::Duplicate"
            return f"{function}({', '.join(names)})"
        has_scalar = any(isinstance(source, Value) for source in step.sources)
        if step.op in COMPARISONS:
            operands, mode = operands_and_mode(step.op, names, isinstance(step.sources[0], Value))
            element = SCALAR_TYPES[step.sources[0].kind]
            return f"Reg::Compare{'s' * has_scalar}<{element}, {mode}>({operands}, mask)"
        if step.op in _ARITHMETIC:
            return f"Reg::{_ARITHMETIC[step.op]}{'s' * has_scalar}({', '.join(names)}, mask)"
        return _CALLS[step.op].format(
            *names,
            detail=step.detail,
            rounding=getattr(step.detail, "name", "").title(),
            division="Fast" if self.fast else "Exact",
        )


def vector_function(
    name: str,
    loop: Loop,
    scalar_name: Callable[[Value], str],
    plane_of: Callable[[Hashable, Kind], Plane],
    fast: bool,
) -> VectorFunction:
    """`plane_of` places a LOAD's value, a STORE's register, and for Access.WATCH the mask that was seen."""
    writer = _Writer(scalar_name, plane_of, fast)
    before = [f"{writer.statement(step)};" for step in loop.before]
    body = [f"{writer.statement(step)};" for step in loop.body]
    after = []
    if loop.watches:
        seen = writer.planes["seen_bits"] = plane_of(Access.WATCH, Kind.MASK)
        before.append("Reg::MaskReg all = Reg::CreateMask<float>();")
        before.append("Reg::MaskReg seen = Reg::CreateMask<float, Reg::MaskPattern::ALLF>();")
        after.append(f"Reg::StoreAlign({seen.name}, seen);")

    planes = writer.planes.values()
    types = sorted({plane.element for plane in planes if plane.element[0].isupper()})
    parameters = [f"__ubuf__ {plane.element}* {plane.name}" for plane in planes]
    parameters += [f"{cpp_type} {number}" for number, (cpp_type, _) in writer.numbers.items()]
    arguments = [f"opgen::Address({plane.tensor})" for plane in planes]
    arguments += [expression for _, expression in writer.numbers.values()]
    registers = [
        f"{_REGISTER_TYPES[kind]} {', '.join(f'{_REGISTER_PREFIXES[kind]}{n}' for n in range(count))};"
        for kind in Kind
        if (count := loop.registers[kind])
    ]
    statements = [
        *registers,
        "Reg::MaskReg mask;",
        *before,
        "for (uint16_t i = 0; i < repeats; ++i) {",
        *(f"    {line}" for line in ["mask = Reg::UpdateMask<float>(count);", *body]),
        "}",
        *after,
    ]
    lines = [
        *([f"template <{', '.join(f'typename {t}' for t in types)}>"] if types else []),
        f"__simd_vf__ inline void {name}({', '.join(parameters)}, uint32_t count, uint16_t repeats)",
        "{",
        *(f"    {line}" for line in statements),
        "}",
    ]
    instance = f"{name}<{', '.join(types)}>" if types else name
    return VectorFunction(lines, instance, arguments)
