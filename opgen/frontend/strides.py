"""The check of view(), which in PyTorch raises where strides cannot describe its result."""

from functools import reduce

from opgen.frontend.context import Context
from opgen.frontend.objects import peek
from opgen.graphs import in_dependency_order
from opgen.ir import graph
from opgen.ir.dtype_rules import BOOL
from opgen.ir.graph import FIRST_SLOT, Node, Query, Role
from opgen.ir.slots import REORDERS, SPLITS, ShapeOp

_MESSAGE = "view size is not compatible with input tensor's size and stride; use reshape() instead"


def _holds(context: Context, viewed: Node) -> Node:
    """True also where PyTorch's strides are not known here."""
    steps, root = [viewed], viewed.operands[0]
    while root.role is Role.VIEW:
        steps.append(root)
        root = root.operands[0]
    is_copied = any(node in context.maybe_copied for node in (*steps[1:], root))
    if is_copied or any(step.tensors != {step.detail} for step in steps[1:]):
        return graph.constant(True)
    if root.role is Role.TENSOR and root.detail < FIRST_SLOT:
        return graph.query(Query("argument_allows_view", viewed.detail), BOOL)

    # What is computed from contiguous tensors, with no dimensions swapped, is contiguous.
    sources = in_dependency_order([root], lambda node: node.operands)
    is_swapped = any(node.role is Role.VIEW and context.slots.op(node.detail) in REORDERS for node in sources)
    if is_swapped or all(context.slots.op(step.detail) in (*SPLITS, ShapeOp.RESHAPE) for step in steps):
        return graph.constant(True)
    arguments = [node.detail for node in sources if node.role is Role.TENSOR and node.detail < FIRST_SLOT]
    strided = [
        graph.on_host("logical_not", graph.query(Query("is_contiguous", at), BOOL)) for at in arguments
    ]
    allowed = graph.query(Query("steps_allow_view", viewed.detail, operand=len(steps)), BOOL)
    return reduce(graph.either, strided, allowed)


def checked_view(context: Context, viewed: object) -> object:
    context.check(_holds(context, peek(viewed)), _MESSAGE)
    return viewed


def maybe_copied(context: Context, value: object) -> object:
    """For a function that leaves the node as it is, while PyTorch may lay the elements out anew."""
    context.maybe_copied.add(peek(value))
    return value
