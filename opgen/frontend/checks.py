"""A spec's `checks`, as conditions for the host."""

import ast

from opgen.errors import FormulaFault
from opgen.frontend.interpreter import Interpreter, Scope
from opgen.frontend.objects import BROKEN, as_number
from opgen.frontend.paths import Path
from opgen.frontend.syntax import Formula
from opgen.ir import graph
from opgen.ir.graph import Node
from opgen.spec.source import Problem

_JOINS = {False: "logical_and", True: "logical_or"}


def read_checks(path: Path, checks: list[Formula]) -> None:
    for check in checks:
        match check.body:
            case [ast.Expr(expression)]:
                reader = path.reader(check)
                if (holds := _condition(reader, expression, path.arguments())) is not None:
                    path.context.check(holds, f"expected {check.text.value.strip()}")
            case _:
                path.problems.append(Problem(check.text.span, "a check is one condition", "such as n >= 0"))


def _condition(reader: Interpreter, expression: ast.expr, scope: Scope) -> Node | None:
    """`and` and `or` stay whole here, where a branch for each would multiply the kernels."""
    if isinstance(expression, ast.BoolOp):
        is_or = isinstance(expression.op, ast.Or)
        total = graph.constant(not is_or)
        for item in expression.values:
            with reader.context.unless(total if is_or else graph.on_host("logical_not", total)):
                part = _condition(reader, item, scope)
            if part is None:
                return None
            if part.constant is not None and bool(part.constant) == is_or:
                return part
            total = part if total.constant is not None else graph.on_host(_JOINS[is_or], total, part)
        return total
    try:
        value = reader.evaluate(expression, scope)
        return None if value is BROKEN else as_number(value)
    except FormulaFault:
        reader.note(
            expression,
            FormulaFault("a check cannot read a tensor's values", "use plain arguments and shapes"),
        )
        return None
