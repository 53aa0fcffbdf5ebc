"""The forms of loop that the host runs, and the small pieces of Python that stand in for them."""

import ast
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from opgen.frontend.composite.names import assigned, own_nodes

_Node = TypeVar("_Node", bound=ast.AST)


class Misuse(Exception):
    """A form that cannot be divided into steps."""

    def __init__(self, where: ast.expr | ast.stmt, message: str, hint: str) -> None:
        self.where, self.message, self.hint = where, message, hint


def placed(node: _Node, like: ast.AST) -> _Node:
    """Its new nodes take the place of what they stand for, so that their faults point there."""
    return ast.fix_missing_locations(ast.copy_location(node, like))


def parsed(text: str, like: ast.AST) -> ast.stmt:
    (statement,) = ast.parse(text).body
    for node in ast.walk(statement):
        ast.copy_location(node, like)
    return statement


def name_at(name: str, like: ast.AST) -> ast.Name:
    return placed(ast.Name(name, ast.Load()), like)


def assignment(name: str, value: ast.expr) -> ast.stmt:
    return placed(ast.Assign([ast.Name(name, ast.Store())], value), value)


class Zip(NamedTuple):
    """The head of a loop over lists."""

    items: dict[str, ast.expr]  # the list of each of the loop's names
    is_strict: bool


def zipped(target: ast.expr, source: ast.expr, is_list: Callable[[ast.expr], bool]) -> Zip | None:
    """None for a loop over anything else."""
    sources, targets, is_strict = [source], [target], False
    match source:
        case ast.Call(ast.Name("zip"), sources, keywords) if any(map(is_list, sources)):
            targets = target.elts if isinstance(target, ast.Tuple | ast.List) else []
            match keywords:
                case [ast.keyword("strict", ast.Constant(bool() as is_strict))]:
                    pass
                case [_, *_]:
                    raise Misuse(source, "zip() takes only strict=True or strict=False", "write one of those")
            if others := [each for each in sources if not is_list(each)]:
                raise Misuse(others[0], "lists of tensors can be zipped only with each other", "pass a list")
        case _ if not is_list(source):
            return None
    names = [each.id for each in targets if isinstance(each, ast.Name)]
    if len(names) != len(targets) or len(names) != len(sources):
        raise Misuse(target, "this loop needs a name for each list", "as in: for a, b in zip(x, y)")
    unused = [f"{name}{at}" if name in names[at + 1 :] else name for at, name in enumerate(names)]
    return Zip(dict(zip(unused, sources, strict=True)), is_strict)


def jumps(statements: Iterable[ast.stmt], in_inner_loop: bool = False) -> Iterator[ast.stmt]:
    """The statements that would leave these."""
    for statement in statements:
        if isinstance(statement, ast.Return) or (
            isinstance(statement, ast.Break | ast.Continue) and not in_inner_loop
        ):
            yield statement
        elif not isinstance(statement, ast.FunctionDef):
            inner = (node for node in ast.iter_child_nodes(statement) if isinstance(node, ast.stmt))
            yield from jumps(inner, in_inner_loop or isinstance(statement, ast.For | ast.While))


def require_plain_loop(loop: ast.For) -> None:
    for statement in (*jumps(loop.body), *loop.orelse):
        message = "a loop that the host runs takes no 'break', 'continue', 'return' or 'else'"
        raise Misuse(statement, message, "use 'if' or where() on its values")


class Gathering(NamedTuple):
    """A statement by which a loop over lists adds each item's value to a list or to a total."""

    name: str
    value: ast.expr
    appends: bool


def gathering(statement: ast.stmt, body: Sequence[ast.stmt], outer: Container[str]) -> Gathering | None:
    """The loop must do nothing else with the name."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "append"), [value], [])):
            found, mentions = Gathering(name, value, True), 1
        case ast.AugAssign(ast.Name(name), ast.Add(), value):
            found, mentions = Gathering(name, value, False), 1
        case ast.Assign([ast.Name(name)], ast.BinOp(ast.Name(left), ast.Add(), value)) if left == name:
            found, mentions = Gathering(name, value, False), 2
        case _:
            return None
    uses = [
        node for each in body for node in ast.walk(each) if isinstance(node, ast.Name) and node.id == name
    ]
    return found if len(uses) == mentions and name in outer else None


def rebound(statements: Sequence[ast.stmt], written_in_place: Container[str]) -> list[str]:
    """The names that get another value. `x += 1` leaves a tensor the same one."""
    in_place = [
        node.target
        for node in own_nodes(statements)
        if isinstance(node, ast.AugAssign) and getattr(node.target, "id", "") in written_in_place
    ]
    plain = (
        n for n in own_nodes(statements) if isinstance(n, ast.Name | ast.FunctionDef) and n not in in_place
    )
    return assigned(plain)
