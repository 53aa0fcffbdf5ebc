"""Which names a formula's statements read and assign."""

import ast
from collections.abc import Iterable, Iterator, Sequence

Reads = dict[str, ast.Name]  # each with the first place that reads it

_FACTS = frozenset("shape ndim dtype device size dim numel".split())
_COMPREHENSIONS = (ast.ListComp, ast.GeneratorExp)


def own_nodes(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """All in their scope, and so none inside a helper or a comprehension."""
    for node in nodes:
        yield node
        if not isinstance(node, (ast.FunctionDef, ast.Lambda, *_COMPREHENSIONS)):
            yield from own_nodes(ast.iter_child_nodes(node))


def assigned(nodes: Iterable[ast.AST]) -> list[str]:
    names = (
        node.name if isinstance(node, ast.FunctionDef) else node.id
        for node in own_nodes(nodes)
        if isinstance(node, ast.FunctionDef)
        or (isinstance(node, ast.Name) and type(node.ctx) is not ast.Load)
    )
    return list(dict.fromkeys(names))


def _is_about_a_name(node: ast.AST) -> bool:
    """Whether it asks for a shape, a dtype, a length or a presence, and so for no element."""
    match node:
        case ast.Attribute(ast.Name(), fact):
            return fact in _FACTS
        case ast.Call(ast.Name("len"), [ast.Name()]):
            return True
        case ast.Compare(ast.Name(), [ast.Is() | ast.IsNot()]):
            return True
    return False


def _merged(parts: Iterable[Reads], without: Iterable[str] = ()) -> Reads:
    found: Reads = {}
    for part in parts:
        found = found | part | found
    return {name: node for name, node in found.items() if name not in {*without}}


def reads(node: ast.AST, of_values: bool = False) -> Reads:
    """The names from outside. With `of_values`, only those whose elements it may read."""

    def inside(nodes: Iterable[ast.AST], without: Iterable[str] = ()) -> Reads:
        return _merged((reads(each, of_values) for each in nodes), without)

    match node:
        case _ if of_values and _is_about_a_name(node):
            return {}
        case ast.Name(name, context):
            return {} if isinstance(context, ast.Store) else {name: node}
        case ast.AugAssign(ast.Name(name) as target, _, value):
            return {name: target} | reads(value, of_values)
        case ast.FunctionDef(_, parameters, body) | ast.Lambda(parameters, body):
            parts: list[ast.AST] = [*body] if isinstance(body, list) else [body]
            own = [each.arg for each in ast.walk(parameters) if isinstance(each, ast.arg)]
            defaults = filter(None, (*parameters.defaults, *parameters.kw_defaults))
            return _merged([inside(defaults), inside(parts, [*own, *assigned(parts)])])
        case ast.ListComp(_, clauses) | ast.GeneratorExp(_, clauses):
            own = assigned(clause.target for clause in clauses)
            return _merged([reads(clauses[0].iter, of_values), inside(ast.iter_child_nodes(node), own)])
    return inside(ast.iter_child_nodes(node))


def _always_assigned(statement: ast.stmt) -> set[str]:
    match statement:
        case ast.If(_, body, otherwise):
            first, second = (set().union(*map(_always_assigned, block)) for block in (body, otherwise))
            return first & second
        case ast.For() | ast.While():
            return set()
    return set(assigned([statement]))


def read_first(statements: Sequence[ast.stmt]) -> Reads:
    """Those that the statements may read before they assign them."""
    found: Reads = {}
    bound: set[str] = set()
    for statement in statements:
        match statement:
            case ast.If(test, body, otherwise) | ast.While(test, body, otherwise):
                own = [reads(test), read_first(body), read_first(otherwise)]
            case ast.For(target, items, body, otherwise):
                own = [reads(items), _merged([read_first(body)], assigned([target])), read_first(otherwise)]
            case ast.With(_, body):
                own = [read_first(body)]
            case _:
                own = [reads(statement)]
        found = _merged([found, _merged(own, bound)])
        bound |= _always_assigned(statement)
    return found
