"""Tensors as a formula holds them: objects that share memory, and whose values writes change.

Graph nodes never change, so a write gives a storage a new node. A view remembers how it was taken, and is
taken again when it is read after a write. What shares memory only in some calls, as a cast does, is a storage
of its own with a link to its source. sharing.py carries writes along the links.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum

from opgen.errors import FormulaFault
from opgen.frontend.context import Context
from opgen.frontend.library import library
from opgen.frontend.objects import Alias, ListLiteral, MutableList, as_tensor, with_items
from opgen.ir import graph
from opgen.ir.dtype_rules import BOOL
from opgen.ir.graph import Node, Query, Role
from opgen.ir.slots import Operand, ShapeOp

Step = tuple[ShapeOp, tuple[Operand, ...]]

# The functions that are given tensors as they are held: they may return a view, or read only a shape or a
# dtype. Any other is given values, so its result is a tensor of its own.
SHARING = frozenset(
    """
    unsqueeze squeeze flatten unflatten view reshape view_as reshape_as expand expand_as permute transpose t
    narrow select chunk split unbind movedim swapaxes swapdims einsum detach contiguous positive to type
    type_as copy fill zero full_like zeros_like ones_like empty_like
    unfold diagonal new_full new_zeros new_ones new_empty new_tensor rand_like randn_like dropout
    """.split()
)


class Sharing(Enum):
    """When a result is its source, or a view of it."""

    DETACHED = "always, but with a gradient of its own"
    CAST = "if the dtype is the source's"
    LOOKUP = "if the index has no dimensions"
    RESHAPED = "if the source's strides allow it, which is not known here"
    RETYPED = "always, but in another dtype"


@dataclass(eq=False)
class Link:
    sharing: Sharing
    source: "Storage | View"
    result: "Storage"
    take: Callable[[Node], Node]
    condition: Node  # under which the two share memory, as far as the host can tell
    function: str
    seen: tuple[Node, Node]  # the source and the result, when they last agreed


@dataclass(eq=False)
class Storage(Alias):
    node: Node
    context: Context
    argument: "ArgumentTensor | None" = None  # in whose memory it may lie
    link: Link | None = None  # to its source
    links: list[Link] = field(default_factory=list)  # that one, and those to the results of its own
    pending: dict[Link, Callable[[], None]] = field(default_factory=dict)  # writes that may have reached it
    may_have_gradient: bool = True
    is_doubtful: bool = False  # see _check_recording

    @property
    def storage(self) -> "Storage":
        return self

    def read(self) -> Node:
        _check_recording(self)
        while self.pending:
            self.pending.popitem()[1]()
        if self.argument:
            self.argument.check_unchanged()
        return self.node


class ArgumentTensor(Storage):
    def __init__(self, node: Node, context: Context, position: int, name: str, is_writable: bool) -> None:
        super().__init__(node, context, self)
        self.position, self.name, self.is_writable = position, name, is_writable

    def check_unchanged(self) -> None:
        """A kernel reads every argument as it was before the call, so this one must not have changed."""
        for other in self.context.written.items():
            if other[0] != self.position:
                (first, a), (second, b) = sorted([(self.position, self.name), other])
                overlap = graph.query(Query("overlap", first, operand=second), BOOL)
                message = (
                    f"'{a}' and '{b}' refer to a single memory location, and the formula "
                    "reads one after it writes the other; clone() one of them first"
                )
                self.context.check(graph.on_host("logical_not", overlap), message)


@dataclass(eq=False)
class View(Alias):
    node: Node
    base: "Storage | View"
    storage: Storage
    step: Step
    take: Callable[[Node], Node]
    seen: Node  # the storage's value when `node` was taken
    is_doubtful: bool

    def read(self) -> Node:
        _check_recording(self)
        if (current := self.storage.read()) is not self.seen:
            self.node, self.seen = self.take(self.base.read()), current
        return self.node


def _check_recording(tensor: Storage | View) -> None:
    """PyTorch's gradient through a view that was taken under no_grad() depends on what it was taken with."""
    if tensor.is_doubtful and tensor.storage.context.is_recording:
        raise FormulaFault(
            "this is a view or a cast from under torch.no_grad(), which may or may not keep its gradient",
            "add .detach() there",
        )


def _is_doubtful(source: Storage | View) -> bool:
    context = source.storage.context
    return context.has_gradients and not context.is_recording and source.storage.may_have_gradient


def detached(node: Node) -> Node:
    return graph.node(Role.DEFINED, library()["detach"], [node, node], node.dtype)


def held(context: Context, value: object) -> object:
    """The result of a function. Each of its tensors and lists becomes an object that can be written."""
    if isinstance(value, Node) and not value.on_host:
        if context.has_gradients and not context.is_recording:
            return Storage(detached(value), context, may_have_gradient=False)
        return Storage(value, context)
    if not isinstance(value, tuple):
        return value
    items = [held(context, item) for item in value]
    if isinstance(value, ListLiteral):
        return MutableList(items)
    return with_items(value, items)


def viewed(value: object, step: Step, take: Callable[[Node], Node]) -> Node | Alias:
    """`take` of the tensor, which goes on seeing the writes to it."""
    node = take(as_tensor(value))
    if not isinstance(value, Storage | View):
        return node
    return View(node, value, value.storage, step, take, value.storage.node, _is_doubtful(value))


def linked(
    value: object, sharing: Sharing, take: Callable[[Node], Node], condition: Node, function: str = ""
) -> Node | Alias:
    """`take` of the tensor, which shares its memory under the condition."""
    node = take(before := as_tensor(value))
    if not isinstance(value, Storage | View):
        return node
    source = value.storage
    if source.context.known.settled(condition).constant is False:
        return node
    result = Storage(node, source.context, source.argument)
    result.may_have_gradient = source.may_have_gradient and sharing is not Sharing.DETACHED
    result.is_doubtful = result.may_have_gradient and _is_doubtful(value)
    result.link = Link(sharing, value, result, take, condition, function, (before, node))
    result.links.append(result.link)
    source.links.append(result.link)
    return result


def view_or_copy(value: object, function: str) -> Node | Alias:
    """For the result of a function that copies a tensor only if its strides demand it."""
    return linked(value, Sharing.RESHAPED, lambda node: node, graph.constant(True), function)
