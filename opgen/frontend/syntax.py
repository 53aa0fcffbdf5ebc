"""Parsing a formula with Python's grammar, and finding its parts in the spec file."""

import ast
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from opgen.spec.source import Problem, Span, SpecError, Text

MAX_DEPTH = 1000
_MAX_BRACKETS = 200  # Python's own
_FRAMES_A_LEVEL = 20
_JOINED_LINES = "YAML joined these lines: start them with 'compute: |'"

# The PyTorch function behind each of Python's operators.
OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "div",
    ast.FloorDiv: "floor_divide",
    ast.Mod: "remainder",
    ast.Pow: "pow",
    ast.MatMult: "matmul",
    ast.BitAnd: "bitwise_and",
    ast.BitOr: "bitwise_or",
    ast.BitXor: "bitwise_xor",
    ast.LShift: "bitwise_left_shift",
    ast.RShift: "bitwise_right_shift",
    ast.USub: "neg",
    ast.UAdd: "positive",
    ast.Invert: "bitwise_not",
}
COMPARISONS: dict[type[ast.AST], str] = {
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
}


@dataclass(frozen=True)
class Formula:
    text: Text
    body: list[ast.stmt]

    def nodes(self) -> list[ast.AST]:
        return [node for statement in self.body for node in ast.walk(statement)]

    def span(self, node: ast.expr | ast.stmt) -> Span:
        start = _offset(self.text, node.lineno, node.col_offset, in_bytes=True)
        end = _offset(self.text, node.end_lineno or 1, node.end_col_offset or 0, in_bytes=True)
        if isinstance(node, ast.Attribute):
            start = end - len(node.attr)
        return self.text.part(start, end)


def _offset(text: Text, line: int, column: int, in_bytes: bool) -> int:
    code = text.value.lstrip()
    lines = code.split("\n")
    if in_bytes and line <= len(lines):
        column = len(lines[line - 1].encode()[:column].decode(errors="ignore"))
    return len(text.value) - len(code) + sum(len(earlier) + 1 for earlier in lines[: line - 1]) + column


def _is_too_deep(tree: ast.Module) -> bool:
    """A statement on one short line cannot be, so most of a long formula needs no walk."""
    level: list[ast.AST] = [
        statement
        for statement in tree.body
        if statement.end_lineno != statement.lineno or (statement.end_col_offset or 0) > MAX_DEPTH // 2
    ]
    for _ in range(MAX_DEPTH - 1):
        if not (level := [child for node in level for child in ast.iter_child_nodes(node)]):
            return False
    return True


def _name_reduced_dimensions(tree: ast.AST) -> None:
    """A bare max(x, 0) is a maximum of two. With keepdim, or if its result is taken apart, 0 is a `dim`."""
    taken_apart: set[ast.AST] = set()
    for node in ast.walk(tree):  # parents come first
        match node:
            case ast.Attribute(value, "values" | "indices") | ast.Subscript(value, ast.Constant(0 | 1)):
                taken_apart.add(value)
            case ast.Assign([ast.Tuple()], value):
                taken_apart.add(value)
            case ast.Call(ast.Name("max" | "min"), values, named):
                rest = values[1:]
                has_keepdim = len(rest) == 2 or any(keyword.arg == "keepdim" for keyword in named)
                if 0 < len(rest) <= 2 and (has_keepdim or node in taken_apart):
                    named[:0] = map(ast.keyword, ("dim", "keepdim"), rest)
                    del values[-len(rest) :]


def local_names(helper: ast.FunctionDef) -> Iterator[str]:
    """Those that it assigns, which hide the outer ones from its first line on."""
    pending: list[ast.AST] = list(helper.body)
    while pending:
        match node := pending.pop():
            case ast.FunctionDef(name) | ast.Name(name, ast.Store() | ast.Del()):
                yield name
            case ast.Lambda() | ast.ListComp() | ast.GeneratorExp():
                pass  # each has names of its own
            case _:
                pending += ast.iter_child_nodes(node)


@contextmanager
def room_to_recurse() -> Iterator[None]:
    """Enough stack to walk the deepest formula."""
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(before + MAX_DEPTH * _FRAMES_A_LEVEL)
    try:
        yield
    finally:
        sys.setrecursionlimit(before)


def _too_deep(text: Text, limit: int | str = MAX_DEPTH) -> SpecError:
    message = f"the formula nests deeper than the limit of {limit}"
    return SpecError(Problem(text.part(0, 1), message, "name some of its parts"))


def _check_comments(text: Text) -> None:
    """Where YAML joins lines, a comment would swallow the code on the next one."""
    if text.span.source.text.startswith(('"', "'"), text.span.start):
        return  # programs that write YAML break quoted text anywhere
    for comment in re.finditer(r"""(?m)^(?:[^#'"\n]|'[^'\n]*'|"[^"\n]*")*+(#.*)""", text.value):
        span = text.part(*comment.span(1))
        if re.search(r"\n\s*([-+*/%&|^.]|return\b|\w+ *=)", span.source.text[span.start : span.end]):
            raise SpecError(Problem(span, "this comment hides the lines after it", _JOINED_LINES))


def parse_formula(text: Text) -> Formula:
    _check_comments(text)
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text.value.lstrip())
    except SyntaxError as error:
        if error.msg == "too many nested parentheses":
            raise _too_deep(text, f"{_MAX_BRACKETS} brackets") from error
        at = _offset(text, error.lineno or 1, (error.offset or 1) - 1, in_bytes=False)
        spelt = text.span.source.text[text.span.start : text.span.end].strip()
        folded = "\n" in spelt and "\n" not in text.value.strip()
        hint = _JOINED_LINES if folded else "write it as in Python"
        if "never closed" in error.msg and text.span.source.text.startswith(",", text.span.end):
            hint = "YAML ended this item at the comma: put it in quotes"
        raise SpecError(Problem(text.part(at, at + 1), f"in the formula: {error.msg}", hint)) from error
    except ValueError as error:
        raise SpecError(
            Problem(text.part(0, 1), f"in the formula: {error}", "remove that character")
        ) from error
    except (RecursionError, MemoryError) as error:
        raise _too_deep(text) from error
    if _is_too_deep(tree):
        raise _too_deep(text)
    if "max" in text.value or "min" in text.value:
        _name_reduced_dimensions(tree)
    return Formula(text, tree.body)


def parse_noting(text: Text, problems: list[Problem]) -> Formula | None:
    try:
        return parse_formula(text)
    except SpecError as error:
        problems += error.problems
        return None
