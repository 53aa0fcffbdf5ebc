"""Tensors that share memory with an argument, in a formula that writes arguments.

Graph nodes never change, so a write gives the argument a new node. A view of it remembers how it was taken,
and is taken again when it is read after a write.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from opgen.errors import FormulaFault
from opgen.frontend.context import Context
from opgen.frontend.objects import Alias, as_tensor
from opgen.ir import graph
from opgen.ir.dtype_rules import BOOL, Typed
from opgen.ir.graph import Node, Query, Role


@dataclass
class Memory:
    """The arguments that one path through a formula has written so far."""

    context: Context
    written: list["ArgumentTensor"] = field(default_factory=list)


@dataclass(eq=False)
class ArgumentTensor(Alias):
    node: Node
    memory: Memory
    position: int
    name: str
    is_writable: bool

    def read(self) -> Node:
        """A kernel reads every argument as it was before the call, so this one must not have changed."""
        for other in self.memory.written:
            if other is not self:
                first, second = sorted((self, other), key=lambda argument: argument.position)
                overlap = graph.query(Query("overlap", first.position, operand=second.position), BOOL)
                message = (
                    f"'{first.name}' and '{second.name}' refer to a single memory location, and the formula "
                    "reads one after it writes the other; clone() one of them first"
                )
                self.memory.context.check(graph.on_host("logical_not", overlap), message)
        return self.node

    def write(self, value: Node) -> None:
        self.node = graph.converted(Role.COPY, value, Typed(self.node.dtype, frozenset([self.position])))
        if self not in self.memory.written:
            self.memory.written.append(self)


@dataclass(eq=False)
class View(Alias):
    """What PyTorch gives as a view of another tensor, always or in some calls."""

    node: Node
    base: Alias
    take: Callable[[Node], Node]
    is_shared: Callable[[], bool] | None  # None if it always is; asked only once the answer matters
    moves_elements: bool
    seen: Node  # the argument's value when this was taken

    def read(self) -> Node:
        if argument_under(self).node is self.seen:
            self.base.read()
            return self.node
        return self.take(self.base.read()) if self.is_shared is None or self.is_shared() else self.node


def argument_under(alias: Alias) -> ArgumentTensor:
    while isinstance(alias, View):
        alias = alias.base
    assert isinstance(alias, ArgumentTensor)
    return alias


def derived(
    value: object,
    take: Callable[[Node], Node],
    is_shared: Callable[[], bool] | None = None,
    moves_elements: bool = False,
) -> Node | Alias:
    """`take` of the tensor, which goes on seeing the writes to it."""
    node = take(as_tensor(value))
    if not isinstance(value, Alias):
        return node
    return View(node, value, take, is_shared, moves_elements, argument_under(value).node)


def view_or_copy(value: object, function: str) -> Node | Alias:
    """For the result of a function that copies a tensor only if its strides demand it."""

    def refuse() -> bool:
        raise FormulaFault(
            f"this reads a result of {function}() after a write to its source, which it sees or misses "
            "depending on the source's strides",
            "take it after the write, or use view() to see the write, or clone() to miss it",
        )

    return derived(value, lambda node: node, refuse)


def is_rearranged(value: object, argument: ArgumentTensor) -> bool:
    """Whether it is sure to be the argument's own elements, in other places."""
    moves = False
    while isinstance(value, View) and value.is_shared is None:
        moves, value = moves or value.moves_elements, value.base
    return moves and value is argument
