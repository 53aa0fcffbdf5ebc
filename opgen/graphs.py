"""What the formula graph and the instruction graph have in common."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def in_dependency_order(roots: Iterable[Node], operands: Callable[[Node], Iterable[Node]]) -> list[Node]:
    """Every node under the roots, once, depth first and after its operands.

    It keeps its own stack, since a long formula is deeper than Python's.
    """
    order: list[Node] = []
    seen: set[Node] = set()
    stack: list[tuple[Node, Iterator[Node]]] = []  # each open node, with its siblings that are still to come
    waiting = iter(roots)
    while True:
        for node in waiting:
            if node not in seen:
                seen.add(node)
                stack.append((node, waiting))
                waiting = iter(operands(node))
                break
        else:
            if not stack:
                return order
            node, waiting = stack.pop()
            order.append(node)
