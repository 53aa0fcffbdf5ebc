"""The kernel IR, in no target's spelling."""

import re
from collections.abc import Iterable

from opgen.ir import expressions as ex
from opgen.ir import kernel as ir
from opgen.ir.expressions import Expr, Var
from opgen.ir.printing import indented, placed
from opgen.ir.printing.code import applied


def _type(of: ex.Type) -> str:
    match of:
        case ex.Tensor(element, memory):
            return f"{memory.value}<{_type(element)}>"
        case ex.Pointer(element):
            return f"pointer<{_type(element)}>"
        case ex.VectorRegister(kind):
            return f"register<{kind.value}>"
        case ex.Array(element, length):
            return f"{_type(element)}[{length}]"
        case ex.Storage(position, depth):
            return f"queue<{position.name.lower()}>" if depth else "buffer"
    return of.name.lower() if isinstance(of, ex.Scalar) else _bare(of.name)


def _bare(name: str) -> str:
    return re.sub(r"\w+::", "", name)


def _listed(expressions: Iterable[Expr]) -> str:
    return ", ".join(map(_text, expressions))


def _called(callee: ex.Callee, arguments: Iterable[Expr]) -> str:
    template = ", ".join(_bare(each) if isinstance(each, str) else _type(each) for each in callee.template)
    receiver = f"{callee.receiver.name}." if callee.receiver else ""
    return f"{receiver}{_bare(callee.name)}{f'<{template}>' * bool(template)}({_listed(arguments)})"


def _text(expression: Expr, is_operand: bool = False) -> str:
    match expression:
        case Var(name):
            return _bare(name)
        case ex.Const(value):
            return f"{value:.9g}" if isinstance(value, float) else str(value)
        case ex.Field(base, member):
            return f"{_text(base)}.{member.name}"
        case ex.Index(base, offset):
            return f"{_text(base)}[{_text(offset)}{'' if isinstance(base.type, ex.Array) else ':'}]"
        case ex.View(base, of):
            return f"{_type(of)}({_text(base)})"
        case ex.Binary(op, left, right) if not op.isidentifier():
            text = f"{_text(left, op != '+')} {op} {_text(right, op != '+')}"
            return f"({text})" if is_operand and op != "*" else text
        case ex.Binary(op):
            return f"{op}({_listed(expression.operands)})"
        case ex.Not(operand):
            return f"not {_text(operand, True)}"
        case ex.SizeOf(of):
            return f"sizeof({_type(of)})"
        case ex.IsType(parameter, candidate):
            return f"{parameter.name} is {_type(candidate)}"
        case ex.Apply(callee, arguments):
            return _called(callee, arguments)
        case ex.LaneOp(op, arguments, _, detail):
            return applied(op, map(_text, arguments), detail)
    return f"{{{_listed(expression.operands)}}}"


def _typed(var: Var | ex.TypeParameter) -> str:
    return f"{var.name}: {_type(var.type)}" if isinstance(var, Var) else var.name


def _simple(statement: ir.Statement) -> str:
    match statement:
        case ir.Let(var, value):
            return _typed(var) + (f" = {_text(value)}" if value else "")
        case ir.Assign(var, value):
            return f"{var.name} = {_text(value)}"
        case ir.QueueOp(op, queue, tensor) if op.takes:
            return (
                f"{_typed(tensor) if statement.declares else tensor.name} = {op.name.lower()}({queue.name})"
            )
        case ir.QueueOp(op):
            return applied(op, map(_text, statement.uses))
        case ir.Compute(op, target, operands, count, detail):
            return f"{_text(target)}[:{_text(count)}] = {applied(op, map(_text, operands), detail)}"
        case ir.RegisterOp(op, target, operands, detail):
            return (f"{_text(target)} = " if target else "") + applied(op, map(_text, operands), detail)
        case ir.Call(callee, arguments):
            return _called(callee, arguments)
        case ir.Alloc(_, storage, size, buffers):
            return f"alloc {storage.name}: {f'{_text(buffers)} x ' if buffers else ''}{_text(size)} bytes"
    listed = _listed(filter(None, [statement.declares, *statement.uses]))
    return f"{type(statement).__name__} {listed}".strip()


def _block(block: ir.Block) -> list[str]:
    lines = []
    for statement in block:
        match statement:
            case ir.If(arms, is_static):
                heads = [
                    f"{'el' * (at > 0)}if {'static ' * is_static}{_text(t)}:" if t else "else:"
                    for at, (t, _) in enumerate(arms)
                ]
            case ir.For(index):
                heads = [f"for {index.name} in range({_listed(statement.uses)}):"]
            case ir.While(condition):
                heads = [f"while {_text(condition)}:"]
            case ir.Comment():
                continue
            case _:
                heads = []
                lines.append(placed(_simple(statement), statement.source))
        for head, inner in zip(heads, statement.blocks, strict=True):
            lines += [head, *indented(_block(inner))]
    return lines


def definition_text(definition: ir.Function | ir.KernelClass) -> list[str]:
    template = ", ".join(map(_typed, definition.template))
    name = definition.name + f"<{template}>" * bool(template)
    if isinstance(definition, ir.Function):
        return [
            f"def {name}({', '.join(map(_typed, definition.parameters))}):",
            *indented(_block(definition.body)),
        ]
    methods = (
        line for method in (*definition.public, *definition.private) for line in definition_text(method)
    )
    return [f"class {name}:", *indented([*map(_typed, definition.members), *methods])]
