"""The rules of the graph, and of a fused group."""

from collections.abc import Iterable, Mapping

from opgen.graphs import in_dependency_order
from opgen.ir.check import malformed
from opgen.ir.function import Function
from opgen.ir.graph import FIRST_SLOT, Node, Query, Reduction, Role, Update, Windows
from opgen.ir.operator import Branch, Operator
from opgen.ir.sources import Source
from opgen.ir.stages import Stage

_NOTHING = type(None)
# The type of each role's detail, and how many operands it has, where that is fixed.
_FORMS: dict[Role, tuple[type | tuple[type, ...], int | None]] = {
    Role.CONSTANT: ((int, float), 0),
    Role.QUERY: (Query, None),
    Role.HOST: (str, None),
    Role.TENSOR: (int, 0),
    Role.PRIMITIVE: (Function, None),
    Role.DEFINED: (Function, None),
    Role.WHERE: (_NOTHING, 3),
    Role.PROMOTE: (_NOTHING, 1),
    Role.COPY: (_NOTHING, 1),
    Role.CAST: (_NOTHING, 1),
    Role.FLOAT8: (_NOTHING, 1),
    Role.BITCAST: (_NOTHING, 1),
    Role.VIEW: (int, 1),
    Role.CAT: (int, None),
    Role.LOOKUP: (int, 2),
    Role.UPDATE: (Update, None),
    Role.REDUCE: (Reduction, None),
    Role.SORT_DIGIT: (int, 2),
    Role.SORT: (int, None),
    Role.WINDOWS: (Windows, None),
    Role.SORTED: (_NOTHING, 2),
}
_SHAPED = (Role.VIEW, Role.CAT, Role.LOOKUP)


def _problem(node: Node) -> str:
    detail, count = _FORMS[node.role]
    if not isinstance(node.detail, detail) or count not in (None, len(node.operands)):
        return f"a {node.role.value} has a {type(node.detail).__name__} and {len(node.operands)} operand(s)"
    if node.on_host and not all(operand.on_host for operand in node.operands):
        return "a number of the host's follows from a tensor"
    if node.role in _SHAPED and isinstance(node.detail, int) and node.detail < FIRST_SLOT:
        return f"a {node.role.value} has no shape of its own"
    return ""


def _checked(what: str, results: Iterable[Node], sources: Mapping[Node, Source]) -> list[Node]:
    nodes = in_dependency_order(results, lambda node: node.inputs)
    for node in nodes:
        if problem := _problem(node):
            raise malformed(what, problem, sources.get(node))
    return nodes


def check_graph(operator: Operator, branch: Branch) -> None:
    if not all(condition.on_host for condition, _ in branch.conditions):
        raise malformed("graph", "a branch depends on a tensor")
    for node in _checked("graph", branch.results, branch.sources):
        is_argument = node.role is Role.TENSOR and node.detail < FIRST_SLOT
        if is_argument and not any(argument.is_tensor for argument in operator.arguments[node.detail :][:1]):
            raise malformed("graph", f"argument {node.detail} is no tensor")


def check_stage(stage: Stage) -> None:
    what, nodes = "fused group", _checked("fused group", stage.results, {})
    if any(node.role in (*_SHAPED, Role.UPDATE) for node in nodes):
        raise malformed(what, "a view is left inside it")
    if any(node.role is Role.TENSOR and not 0 <= node.detail < len(stage.inputs) for node in nodes):
        raise malformed(what, "it reads a tensor that is none of its inputs")
    in_parts = {output for part in stage.parts for output in part.outputs}
    if in_parts != set(range(len(stage.outputs))) or len(stage.results) != len(stage.outputs):
        raise malformed(what, "not every output has a value and a domain")
