"""The kernel IR as Ascend C."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import ClassVar

from opgen.chips import Arch
from opgen.emit import literals
from opgen.ir import expressions as ex
from opgen.ir import kernel as ir
from opgen.ir.expressions import Expr, Scalar, Var
from opgen.schedule.scopes import used_in
from opgen.targets import reg, simt, vector

_PRECEDENCES = {"*": 5, "/": 5, "+": 4, "-": 4, "<": 3, ">": 3, "==": 3, "!=": 3, "&&": 2, "||": 1}
_POSTFIX = 9
_MOST_IN_A_LINE = 2  # of a struct's named members
_QUALIFIERS = {
    ir.Unit.SCALAR: "__aicore__ inline",
    ir.Unit.VECTOR: "__simd_vf__ inline",
    ir.Unit.THREAD: "__simt_vf__ __launch_bounds__({threads}) inline",
    ir.Unit.ENTRY: "__global__ __aicore__ __vector__",
}


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" if line and line[0] != "#" else line for line in lines]


def _noted(line: str, note: str) -> str:
    return f"{line}  // {' '.join(literals.comment_lines(note))}" if note else line


def _flattened(choice: ir.If) -> tuple[tuple[Expr | None, ir.Block], ...]:
    """Its arms, with `&&` and `else if` in place of an `if` that stands alone in another."""

    def inner(block: ir.Block) -> tuple[tuple[Expr | None, ir.Block], ...]:
        is_alone = len(block) == 1 and isinstance(block[0], ir.If) and block[0].is_static == choice.is_static
        return _flattened(block[0]) if is_alone and isinstance(block[0], ir.If) else ()

    *earlier, (test, block) = choice.arms
    arms = inner(block)
    if test is None and arms:
        return *earlier, *arms
    if test is not None and len(arms) == 1 and (own := arms[0][0]):
        return *earlier, (ex.test("&&", test, own), arms[0][1])
    return choice.arms


class DeviceText:
    """It notes the headers that the text needs. `device_pass` guards what the host's pass cannot read."""

    helpers: ClassVar = {"min": "opgen::Min", "align_up": "opgen::AlignUp"}

    def __init__(self, arch: Arch, device_pass: str = "") -> None:
        self._arch, self._device_pass = arch, device_pass
        self._headers = {"basics"}

    @property
    def headers(self) -> list[str]:
        return sorted(self._headers - {""})

    # Types

    def _angled(self, arguments: Iterable[ex.ElementType | str]) -> str:
        spelt = [argument if isinstance(argument, str) else self.type(argument) for argument in arguments]
        return f"<{', '.join(spelt)}>" if spelt else ""

    def type(self, of: ex.Type) -> str:
        match of:
            case Scalar():
                return str(of.value)
            case ex.Tensor(element, memory):
                return (
                    f"AscendC::{'Local' if memory is ex.Memory.UB else 'Global'}Tensor<{self.type(element)}>"
                )
            case ex.Pointer(element):
                return f"__ubuf__ {self.type(element)}*"
            case ex.VectorRegister(kind):
                return reg.REGISTER_TYPES[kind]
            case ex.Storage(position, depth, True):
                return (
                    f"opgen::FixedQueue<AscendC::TPosition::{position.value}>"
                    if depth
                    else "opgen::FixedBuffer"
                )
            case ex.Storage(position, 0):
                return f"AscendC::TBuf<AscendC::TPosition::{position.value}>"
            case ex.Storage(position, depth):
                return f"AscendC::TQue<AscendC::TPosition::{position.value}, {depth}>"
            case ex.Class(name, arguments, is_const, header):
                self._headers.add(header)
                return f"{'const ' * is_const}{name}{self._angled(arguments)}"
            case ex.Array(element, _):
                return self.type(element)
        return of.name

    def _declared(self, var: Var) -> str:
        return var.name + (f"[{var.type.length}]" if isinstance(var.type, ex.Array) else "")

    def _parameter(self, var: Var, unit: ir.Unit, is_used: bool) -> str:
        is_large = isinstance(var.type, ex.Tensor | ex.Struct) and unit is not ir.Unit.ENTRY
        reference = "&" * (is_large or isinstance(var.type, ex.Class))
        declared = self._declared(var if is_used else replace(var, name=f"/*{var.name}*/"))
        return f"{'const ' * is_large}{self.type(var.type)}{reference} {declared}"

    # Expressions

    def callee(self, callee: ex.Callee) -> str:
        self._headers.add(callee.header)
        receiver = f"{callee.receiver.name}." if callee.receiver else ""
        return f"{receiver}{callee.name}{self._angled(callee.template)}"

    def _listed(self, expressions: Iterable[Expr]) -> str:
        return ", ".join(map(self.expression, expressions))

    def _binary(self, binary: ex.Binary, outer: int) -> str:
        if binary.op in self.helpers:
            is_mixed = binary.op == "min" and (
                binary.left.type != binary.right.type or isinstance(binary.right, ex.Const)
            )
            helper = self.helpers[binary.op] + self._angled([binary.type] * is_mixed)
            return f"{helper}({self._listed(binary.operands)})"
        own = _PRECEDENCES[binary.op]
        # Compilers warn of && inside ||.
        is_associative = (
            isinstance(binary.right, ex.Binary)
            and binary.right.op == binary.op
            and binary.op in ("*", "+", "&&")
        )
        inner = [
            3 if binary.op == "||" and getattr(side, "op", "") == "&&" else own for side in binary.operands
        ]
        left = self.expression(binary.left, inner[0])
        text = f"{left} {binary.op} {self.expression(binary.right, inner[1] + (not is_associative))}"
        return f"({text})" if own < outer else text

    def _view(self, base: Expr, of: ex.Tensor | ex.VectorRegister) -> str:
        text = self.expression(base, _POSTFIX)
        if isinstance(of, ex.VectorRegister):
            return f"({self.type(of)}&){text}"
        if isinstance(base.type, ex.Storage):
            return f"{text}.Get<{self.type(of.element)}>()"
        return f"opgen::As<{self.type(of.element)}>({text})"

    def expression(self, expression: Expr, outer: int = 0) -> str:
        match expression:
            case Var(name):
                return name
            case ex.Const():
                return literals.constant(expression)
            case ex.Field(base, member):
                return f"{self.expression(base, _POSTFIX)}.{member.name}"
            case ex.Index(base, offset) if isinstance(base.type, ex.Pointer):
                return f"{self.expression(base)} + {self.expression(offset, _PRECEDENCES['*'])}"
            case ex.Index(base, offset):
                return f"{self.expression(base, _POSTFIX)}[{self.expression(offset)}]"
            case ex.View(base, of):
                return self._view(base, of)
            case ex.Binary():
                return self._binary(expression, outer)
            case ex.Not(operand):
                return f"!{self.expression(operand, _POSTFIX)}"
            case ex.SizeOf(of):
                return f"sizeof({self.type(of)})"
            case ex.IsType(parameter, candidate):
                return f"AscendC::IsSameType{self._angled([parameter, candidate])}::value"
            case ex.Apply(callee, arguments):
                return f"{self.callee(callee)}({self._listed(arguments)})"
            case ex.LaneOp():
                return simt.spell(expression, [self.expression(operand) for operand in expression.operands])
        assert isinstance(expression, ex.Record), expression
        members = [f"/*{name}=*/" * bool(name) + self.expression(value) for name, value in expression.members]
        if len(members) <= _MOST_IN_A_LINE or not expression.members[0][0]:
            return f"{{{', '.join(members)}}}"
        return self.type(expression.type) + "{" + "".join(f"\n    {member}," for member in members) + "\n}"

    # Statements

    def _let(self, let: ir.Let) -> str:
        declared = self.type(let.var.type)
        if let.value is None:
            return f"{declared} {self._declared(let.var)};"
        if isinstance(let.var.type, ex.Tensor):
            declared = "auto" + "&" * isinstance(let.value, Var | ex.Field)
        declared = f"{'const ' * (not let.is_mutable)}{declared} {self._declared(let.var)}"
        text = f"{declared} = {self.expression(let.value)};"
        return _noted(text, let.var.note)

    def _copy(self, copy: ir.Copy) -> str:
        assert isinstance(copy.origin.type, ex.Tensor)
        is_load, element = copy.origin.type.memory is ex.Memory.GM, self._angled([copy.origin.type.element])
        extent = f"opgen::CopyParams{element}({self.expression(copy.length)})"
        if rows := copy.rows:
            self._headers.add("row_copies")
            sizes = self._listed([rows.count, copy.length, rows.stride, rows.pitch])
            extent = f"opgen::Row{'Load' if is_load else 'Store'}Params{element}({sizes})"
        padding = f", opgen::NoPadding{element}()" * is_load
        return f"AscendC::DataCopyPad({self._listed([copy.target, copy.origin])}, {extent}{padding});"

    def _simple(self, statement: ir.Statement) -> str:
        match statement:
            case ir.Compute():
                text, header = vector.spell(statement, self.expression, self._arch)
                self._headers.add(header)
                return f"{text};"
            case ir.Barrier():
                return "AscendC::PipeBarrier<PIPE_V>();"
            case ir.RegisterOp():
                return _noted(f"{reg.spell(statement, self.expression)};", statement.note)
            case ir.Let():
                return self._let(statement)
            case ir.Comment(text):
                return text and f"// {' '.join(literals.comment_lines(text))}"
            case ir.Assign(var, ex.Binary("+", left, right)) if left == var:
                return (
                    f"++{var.name};" if right == ex.number(1) else f"{var.name} += {self.expression(right)};"
                )
            case ir.Assign(var, value):
                return f"{var.name} = {self.expression(value)};"
            case ir.Call(callee, arguments, is_vector_function=True):
                return f"asc_vf_call<{self.callee(callee)}>({self._listed(arguments)});"
            case ir.Call(callee, arguments):
                return f"{self.callee(callee)}({self._listed(arguments)});"
            case ir.Alloc(pipe, storage, size, buffers):
                return f"{pipe.name}.InitBuffer({self._listed(filter(None, [storage, buffers, size]))});"
            case ir.SetGlobal(tensor, address, offset):
                pointer = f"__gm__ {self.type(ex.element_of(tensor))}*"
                start = f"reinterpret_cast<{pointer}>({self.expression(address)})"
                rest = "" if offset == ex.ZERO else f" + {self.expression(offset, _PRECEDENCES['*'])}"
                return f"{tensor.name}.SetGlobalBuffer({start}{rest});"
            case ir.BypassL2(tensor):
                return f"{tensor.name}.SetL2CacheHint(AscendC::CacheMode::CACHE_MODE_DISABLE);"
            case ir.QueueOp(op, queue, tensor) if op.takes:
                taken = f"{queue.name}.{op.value}{self._angled([ex.element_of(tensor)])}()"
                declared = f"{self.type(tensor.type)} " if statement.declares else ""
                return f"{declared}{tensor.name} = {taken};"
            case ir.QueueOp(op, queue, tensor):
                return f"{queue.name}.{op.value}({tensor.name});"
            case ir.Copy():
                return self._copy(statement)
            case ir.Signal(event):
                self._headers.add("signals")
                return f"const auto {event.name} = opgen::Signal<AscendC::HardEvent::V_S>();"
            case ir.Await(event):
                return f"opgen::Await<AscendC::HardEvent::V_S>({event.name});"
            case ir.Trap(messages, in_thread):
                return _noted(
                    "__trap();" if in_thread else "AscendC::Trap();", ", or ".join(dict.fromkeys(messages))
                )
        assert isinstance(statement, ir.Return), statement
        return "return;"

    def _statement(self, statement: ir.Statement) -> Iterator[str]:
        match statement:
            case ir.If(_, is_static):
                for at, (condition, block) in enumerate(_flattened(statement)):
                    test = (
                        f"if {'constexpr ' * is_static}({self.expression(condition)}) " if condition else ""
                    )
                    yield from (f"{'} else ' * (at > 0)}{test}{{", *indented(self.block(block)))
            case ir.For(index, end, step, body, start):
                advance = (
                    f"++{index.name}" if step == ex.number(1) else f"{index.name} += {self.expression(step)}"
                )
                first = f"{self.type(index.type)} {index.name} = {self.expression(start)}"
                yield f"for ({first}; {index.name} < {self.expression(end)}; {advance}) {{"
                yield from indented(self.block(body))
            case ir.While(condition, body):
                yield from (f"while ({self.expression(condition)}) {{", *indented(self.block(body)))
            case _:
                yield from self._simple(statement).split("\n")
                return
        yield "}"

    def block(self, block: ir.Block) -> list[str]:
        def register_type(statement: ir.Statement) -> ex.Type | None:
            is_bare = isinstance(statement, ir.Let) and statement.value is None
            return statement.declares.type if is_bare and statement.declares else None

        lines: list[str] = []
        for declared, run in groupby(block, register_type):
            if declared:
                names = (self._declared(s.declares) for s in run if s.declares)
                lines.append(f"{self.type(declared)} {', '.join(names)};")
            else:
                lines += [line for statement in run for line in self._statement(statement)]
        return lines

    # Definitions

    def _template(self, parameters: Iterable[ex.TypeParameter | Var]) -> list[str]:
        spelt = [f"{self.type(p.type) if isinstance(p, Var) else 'typename'} {p.name}" for p in parameters]
        return [f"template <{', '.join(spelt)}>"] if spelt else []

    def _function(self, function: ir.Function) -> list[str]:
        used = {var.name for var in used_in(function.body)}
        parameters = ", ".join(self._parameter(p, function.unit, p.name in used) for p in function.parameters)
        body = indented(self.block(function.body))
        if function.unit is ir.Unit.ENTRY and self._device_pass:
            ignored = ", ".join(f"(void){var.name}" for var in function.parameters if var.name in used)
            body = [f"#if {self._device_pass}", *body, "#else", f"    {ignored};", "#endif"]
        qualifiers = _QUALIFIERS[function.unit].format(threads=function.threads)
        signature = f"{qualifiers} void {function.name}({parameters})"
        return [*self._template(function.template), signature, "{", *body, "}"]

    def _members(self, members: Iterable[Var]) -> list[str]:
        return indented(_noted(f"{self.type(var.type)} {var.name};", var.note) for var in members)

    def definition(self, definition: ir.Definition) -> list[str]:
        match definition:
            case ir.Constant(var, value):
                return [
                    _noted(
                        f"constexpr {self.type(var.type)} {var.name} = {self.expression(value)};", var.note
                    )
                ]
            case ex.Struct(name, fields):
                return [f"struct {name} {{", *self._members(fields), "};"]
            case ir.Function():
                return self._function(definition)
        lines = [*self._template(definition.template), f"class {definition.name} {{"]
        for access, methods in (("public:", definition.public), ("private:", definition.private)):
            lines += [
                access,
                *(line for method in methods for line in (*indented(self._function(method)), "")),
            ]
        return [*lines, *self._members(definition.members), "};"]

    def definitions(self, definitions: Iterable[ir.Definition]) -> str:
        text, earlier = "", None
        for definition in definitions:
            is_next = isinstance(earlier, ir.Constant) and isinstance(definition, ir.Constant)
            text += ("" if earlier is None else "\n" if is_next else "\n\n") + "\n".join(
                self.definition(definition)
            )
            earlier = definition
        return text
