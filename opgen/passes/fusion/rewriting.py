"""Walking and rebuilding the pointwise part of a graph."""

from collections.abc import Callable, Iterable, Mapping

from opgen.graphs import in_dependency_order
from opgen.ir import graph
from opgen.ir.dtype_rules import Typed
from opgen.ir.graph import Node, Role

SORTS = (Role.SORT, Role.SORTED)
ENDS = (Role.TENSOR, Role.VIEW, Role.CAT, Role.LOOKUP, Role.UPDATE, Role.REDUCE, Role.WINDOWS, *SORTS)


def _inside(node: Node) -> tuple[Node, ...]:
    return () if node.on_host or node.role in ENDS else node.operands


def surface(root: Node, *roles: Role) -> list[Node]:
    """The nodes of these roles that pointwise functions alone lead to."""
    return [node for node in in_dependency_order([root], _inside) if node.role in roles]


def everywhere(roots: Iterable[Node], role: Role) -> list[Node]:
    return [node for node in in_dependency_order(roots, lambda node: node.operands) if node.role is role]


def rebuilt(
    node: Node, operands: Iterable[Node], shape: frozenset[int] | None = None, detail: object = None
) -> Node:
    typed = Typed(node.dtype, node.tensors if shape is None else shape)
    return graph.shaped(node.role, node.detail if detail is None else detail, operands, typed, node.common)


def with_ends(root: Node, replace: Callable[[Node], Node], shape: frozenset[int] | None = None) -> Node:
    """The same pointwise functions, of other tensors and, if one is given, in another shape."""
    new: dict[Node, Node] = {}
    for node in in_dependency_order([root], _inside):
        if node.on_host:
            new[node] = node
        elif node.role in ENDS:
            new[node] = replace(node)
        else:
            new[node] = rebuilt(node, (new[operand] for operand in node.operands), shape)
    return new[root]


def transformed(
    roots: Iterable[Node],
    change: Callable[[Node], Node],
    then: Mapping[Node, Callable[[Node], Node]] | None = None,
) -> list[Node]:
    """Changes every tensor under the roots, after its operands. `then` has a further change for some."""
    roots, new = list(roots), dict[Node, Node]()
    for node in in_dependency_order(roots, lambda node: () if node.on_host else node.operands):
        new[node] = node if node.on_host else change(rebuilt(node, (new[o] for o in node.operands)))
        if then and node in then:
            new[node] = then[node](new[node])
    return [new[root] for root in roots]
