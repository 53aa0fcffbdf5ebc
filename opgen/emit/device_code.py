"""A routine as the body of an Ascend C function."""

from dataclasses import dataclass
from itertools import accumulate

from opgen.chips import Arch
from opgen.emit.check_code import trap
from opgen.emit.comparisons import COMPARISONS, operands_and_mode
from opgen.emit.guarded_lines import GuardedLines
from opgen.emit.host_code import SCALAR_TYPES, scalar_literal
from opgen.emit.naming import result_name
from opgen.emit.scalars import argument_scalar_name
from opgen.ir.instructions import Kind, Op
from opgen.ir.operator import Operator
from opgen.ir.program import Form
from opgen.ir.routine import Buffer, Move, Routine, Space, Step
from opgen.ir.values import Value

# With a scalar on the right, each of these has the same name with an s.
_ARITHMETIC = {Op.ADD: "Add", Op.SUB: "Sub", Op.MUL: "Mul", Op.DIV: "Div", Op.MAX: "Max", Op.MIN: "Min"}
_CALLS: dict[Op | Move, str] = {
    Op.ABS: "AscendC::Abs({0}, {1}, {count})",
    Op.SQRT: "AscendC::Sqrt({0}, {1}, {count})",
    Op.EXP: "AscendC::Exp({0}, {1}, {count})",
    Op.LOG: "AscendC::Ln({0}, {1}, {count})",
    Op.ROUND: "AscendC::Cast({0}, {1}, AscendC::RoundMode::CAST_{detail.value}, {count})",
    Op.TO_INT: "AscendC::Cast({0}, {1}, AscendC::RoundMode::CAST_{detail.value}, {count})",
    Op.TO_FLOAT: "AscendC::Cast({0}, {1}, AscendC::RoundMode::CAST_RINT, {count})",
    Op.AND: "opgen::And({0}, {1}, {2}, {count})",
    Op.OR: "opgen::Or({0}, {1}, {2}, {count})",
    Op.NOT: "opgen::Not({0}, {1}, {count})",
    Op.SHIFT_LEFT: "opgen::ShiftLeft({0}, {1}, {detail}, {count})",
    Op.SHIFT_RIGHT: "AscendC::ShiftRight({0}, {1}, {detail}, {count})",
    Op.SHIFT_RIGHT_UNSIGNED: "opgen::ShiftRightUnsigned({0}, {1}, {detail}, {count})",
    Op.CHOOSE: "opgen::Copy({0}, {1} ? {2} : {3}, {count})",
    Op.AXPY: "AscendC::Axpy({0}, {2}, {3}, {count})",
    Op.FUSED_MUL_ADD: "AscendC::FusedMulAdd({0}, {2}, {3}, {count})",
    Op.INTEGER_POWER: "opgen::IntegerPower({0}, {1}, {2}, {3}, {4}, {detail}, {count})",
    Move.COPY: "opgen::Copy({0}, {1}, {count})",
}
_KEEPING_SUBNORMALS: dict[Op | Move, str] = {
    Op.DIV: "opgen::Div({0}, {1}, {2}, {count})",
    Op.EXP: "opgen::Exp({0}, {1}, {count})",
    Op.LOG: "opgen::Ln({0}, {1}, {count})",
}
_ELEMENT_TYPES = {Kind.FLOAT: "float", Kind.INT: "int32_t", Kind.MASK: "uint8_t"}
INPUT_SUFFIXES = {Form.FLOAT: ["Local"], Form.INT32: ["Int"], Form.INT64: ["Low", "High"]}


@dataclass(frozen=True)
class DeviceCode:
    lines: list[str]
    # What the host must put in the tiling data's `floats` and `ints`.
    floats: list[Value]
    ints: list[Value]


class VectorWriter:
    """Users' names get a suffix with a capital and ours have none, so the two cannot clash."""

    def __init__(self, operator: Operator, routine: Routine, arch: Arch) -> None:
        self.calls = _CALLS | _KEEPING_SUBNORMALS if arch.flushes_subnormals else _CALLS
        self.operator, self.routine = operator, routine
        self.buffers: dict[Buffer, str] = {}
        self.scalars: dict[Value, str] = {}

    def _buffer_name(self, buffer: Buffer) -> str:
        if buffer.space is Space.MASK:
            return f"mask{buffer.number}"
        if buffer.space is Space.INPUT:
            plane = self.routine.planes[buffer.number]
            name = self.operator.arguments[plane.argument].name + INPUT_SUFFIXES[plane.form][plane.plane]
            return name if (buffer.kind is Kind.FLOAT) == (plane.form is Form.FLOAT) else name + "Bits"
        name = f"t{buffer.number}"
        for output in self.routine.outputs:
            if buffer.number in output.registers:
                name = result_name(self.operator, output.result)
                if output.form is Form.INT64:
                    name += ("_low", "_high")[output.registers.index(buffer.number)]
                elif output.form is Form.INT32 and self.routine.program.assumption.floats is None:
                    name += "_whole"  # a mixed routine has the same result in floats too
        return name if buffer.kind is Kind.FLOAT else f"{name}_int"

    def _scalar_name(self, value: Value) -> str:
        prefix = "any" if value.op is Op.ANY else "s"
        return argument_scalar_name(self.operator, value) or f"{prefix}{len(self.scalars)}"

    def name(self, operand: Buffer | Value) -> str:
        if isinstance(operand, Buffer):
            return self.buffers.get(operand) or self.buffers.setdefault(operand, self._buffer_name(operand))
        if operand.op is Op.CONSTANT:
            return scalar_literal(operand)
        return self.scalars.setdefault(operand, self._scalar_name(operand))

    def _as_float(self, operand: Buffer | Value) -> str:
        if isinstance(operand, Buffer):
            return self.name(Buffer(operand.space, operand.number, Kind.FLOAT))
        return "0.0f" if operand.kind is Kind.INT else self.name(operand)

    def call(self, step: Step) -> str:
        has_scalar = isinstance(step.sources[-1], Value)
        count = "narrowCount" if step.narrow else "count"
        if step.op is Op.SELECT:
            mode = f"AscendC::SELMODE::VSEL_TENSOR_{'SCALAR' if has_scalar else 'TENSOR'}_MODE"
            target, if_true, if_false = map(self._as_float, (step.target, *step.sources[1:]))
            mask = self.name(step.sources[0])
            return f"AscendC::Select({target}, {mask}, {if_true}, {if_false}, {mode}, {count})"
        names = [
            self.name(operand)
            for operand in (step.target, *step.sources, step.scratch)
            if operand is not None
        ]
        if step.op in COMPARISONS:
            scalar_first = isinstance(step.sources[0], Value)
            function = "CompareScalar" if has_scalar or scalar_first else "Compare"
            operands, mode = operands_and_mode(step.op, names, scalar_first)
            return f"AscendC::{function}({operands}, {mode}, tile.{'Narrow' * step.narrow}CompareCount())"
        if step.op is Op.ANY:
            test, source, scratch = names
            return f"{test} = opgen::AnyReaches({source}, {self.name(step.detail)}, {scratch}, {count})"
        if step.op in self.calls:
            return self.calls[step.op].format(*names, detail=step.detail, count=count)
        if step.op in _ARITHMETIC:
            function = f"AscendC::{_ARITHMETIC[step.op]}{'s' * has_scalar}"
        elif step.op is Move.FILL:
            function = "opgen::FillMask" if step.target.kind is Kind.MASK else "AscendC::Duplicate"
        else:
            function = "opgen::Narrow"
        return f"{function}({', '.join(names)}, {count})"

    def calls_for(self, step: Step) -> list[str]:
        return [self.call(step)]

    def _trap(self, step: Step) -> list[str]:
        test = self.name(step.sources[0])
        if isinstance(step.sources[0], Buffer):
            test = f"opgen::AnyBitSet({test}, count)"
        return [f"if ({test}) {{", f"    {trap([step.detail])}", "}"]

    def _calls_before(self) -> dict[int, str]:
        """By the number of the step. They stand outside every guard."""
        return {}

    def statements(self) -> list[str]:
        lines, before = GuardedLines(self.name), self._calls_before()
        for now, step in enumerate(self.routine.steps):
            if now in before:
                lines.enter(())
                lines.add(before[now] + ";")
            lines.enter(step.guard)
            if step.op is Op.TRAP:
                for line in self._trap(step):
                    lines.add(line)
                continue
            for call in self.calls_for(step):
                lines.add(call + ";")
        return lines.closed()

    def _first_places(self) -> dict[Space, int]:
        routine = self.routine
        sizes = [len(routine.planes), len(routine.shared_planes), routine.masks, routine.narrow_registers]
        return dict(zip(Space, accumulate(sizes, initial=0), strict=True))

    def _counts(self) -> list[str]:
        return ["const uint32_t count = tile.Count();"]

    def code(self, floats: list[Value], ints: list[Value]) -> DeviceCode:
        """It adds to the lists the scalars that they lack."""
        statements = self.statements()
        lines = self._counts()
        first = self._first_places()
        placed = {buffer: first[buffer.space] + buffer.number for buffer in self.buffers}
        for buffer in sorted(placed, key=lambda buffer: (placed[buffer], buffer.kind.value)):
            getter = f"tile.Get<{_ELEMENT_TYPES[buffer.kind]}>({placed[buffer]})"
            lines.append(f"const auto {self.buffers[buffer]} = {getter};")
        for value, name in self.scalars.items():
            if value.op is Op.ANY:
                lines.append(f"bool {name} = false;")
                continue
            field, values = ("floats", floats) if value.kind is Kind.FLOAT else ("ints", ints)
            if value not in values:
                values.append(value)
            source = f"tiling.{field}[{values.index(value)}]{' != 0' * (value.kind is Kind.MASK)}"
            lines.append(f"const {SCALAR_TYPES[value.kind]} {name} = {source};")
        return DeviceCode([*lines, "", *statements], floats, ints)


def device_code(operator: Operator, routine: Routine, arch: Arch) -> DeviceCode:
    return VectorWriter(operator, routine, arch).code([], [])
