"""A spec's `checks`, as conditions for the host."""

import ast

from opgen.frontend.paths import Path
from opgen.frontend.statements import condition_of
from opgen.frontend.syntax import Formula
from opgen.spec.source import Problem


def read_checks(path: Path, checks: list[Formula]) -> None:
    for check in checks:
        match check.body:
            case [ast.Expr(expression)]:
                reader = path.reader(check)
                if (holds := condition_of(reader, expression, path.arguments())) is not None:
                    path.context.check(holds, f"expected {check.text.value.strip()}")
            case _:
                path.problems.append(Problem(check.text.span, "a check is one condition", "such as n >= 0"))
