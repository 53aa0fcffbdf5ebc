"""A schema for a formula that came without one."""

import ast

from opgen.frontend.infer_dtypes import is_a_size
from opgen.frontend.intrinsics import MODULES
from opgen.frontend.syntax import Formula

_SCOPES = ast.FunctionDef | ast.Lambda | ast.ListComp | ast.GeneratorExp


def _names(nodes: list[ast.expr]) -> set[str]:
    return {node.id for node in nodes if isinstance(node, ast.Name)}


def _stored(target: ast.AST) -> list[str]:
    return [n.id for n in ast.walk(target) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]


def _written(nodes: list[ast.AST]) -> set[str]:
    """The names that are written in place, whole or by a subscript."""
    targets = []
    for node in nodes:
        match node:
            case ast.Call(ast.Attribute(target, method)) if method.endswith("_"):
                targets.append(target)
            case ast.AugAssign(target) | ast.Subscript(target, _, ast.Store()):
                targets.append(target)
    return _names([target.value if isinstance(target, ast.Subscript) else target for target in targets])


def _integer_operands(call: ast.Call) -> list[ast.expr]:
    """Dimensions, and the length of a range."""
    named = [keyword.value for keyword in call.keywords if keyword.arg == "dim"]
    is_range = ast.unparse(call.func).rpartition(".")[2] in ("arange", "range")
    return named + [operand for operand in call.args if is_range or ast.unparse(operand) == "dim"]


def _result_count(formula: Formula) -> int:
    match formula.body[-1:]:
        case [ast.Return(ast.Tuple(items)) | ast.Expr(ast.Tuple(items))]:
            return len(items)
        case [ast.Expr(ast.Call(ast.Attribute(_, method)))] if method.endswith("_"):
            return 0
        case [ast.Assign([ast.Subscript()]) | ast.AugAssign()]:
            return 0
    return 1


def _free_names(nodes: list[ast.AST]) -> list[str]:
    """Those that are read before they are assigned, in order of appearance."""
    not_arguments = {id(node.func) for node in nodes if isinstance(node, ast.Call)}
    for helper in (node for node in nodes if isinstance(node, _SCOPES)):
        parameters = {node.arg for node in ast.walk(helper) if isinstance(node, ast.arg)}
        parameters |= {
            name for clause in getattr(helper, "generators", ()) for name in _stored(clause.target)
        }
        not_arguments |= {
            id(node) for node in ast.walk(helper) if isinstance(node, ast.Name) and node.id in parameters
        }

    # An assignment takes effect at its end, after its right side is read.
    events = [
        ((node.lineno, node.col_offset), node.id, False)
        for node in nodes
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and id(node) not in not_arguments
    ]
    events += [
        ((node.lineno, node.col_offset), node.target.id, False)
        for node in nodes
        if isinstance(node, ast.AugAssign)
        and isinstance(node.target, ast.Name)
        and id(node.target) not in not_arguments
    ]
    for node in nodes:
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.For):
            last, names = (
                (node.iter, _stored(node.target)) if isinstance(node, ast.For) else (node, _stored(node))
            )
            events += [((last.end_lineno or 0, last.end_col_offset or 0), name, True) for name in names]
    is_local: dict[str, bool] = dict.fromkeys(MODULES, True)
    for _, found, is_assignment in sorted(events):
        is_local.setdefault(found, is_assignment)
    return [found for found, local in is_local.items() if not local]


def infer_schema(name: str, formula: Formula) -> str:
    """Each free name is a tensor, unless its use or its name says otherwise."""
    nodes = formula.nodes()
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    free = _free_names(nodes)
    flags = _names([node.test for node in nodes if isinstance(node, ast.If | ast.IfExp)])
    written = _written(nodes)
    dimensions = _names(
        [node.slice for node in nodes if isinstance(node, ast.Subscript) and is_a_size(node.value)]
    )
    bounds = _names(
        [n for part in nodes if isinstance(part, ast.Slice) for n in (part.lower, part.upper, part.step) if n]
    )
    sizes = bounds | dimensions | _names([operand for call in calls for operand in _integer_operands(call)])
    flags |= _names(
        [keyword.value for call in calls for keyword in call.keywords if keyword.arg == "keepdim"]
    )

    def declared(found: str) -> str:
        kind = "bool" if found in flags else "int" if found in sizes else "Tensor"
        return f"{kind}({found}!) {found}" if found in written and kind == "Tensor" else f"{kind} {found}"

    count = _result_count(formula)
    returns = "Tensor" if count == 1 else f"({', '.join(['Tensor'] * count)})"
    return f"{name}({', '.join(map(declared, free))}) -> {returns}"
