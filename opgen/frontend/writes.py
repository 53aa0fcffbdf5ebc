"""In-place methods and operators, and assignments to a part of a tensor."""

from opgen.dtypes import Category, Dtype
from opgen.errors import FormulaFault
from opgen.frontend import sharing, subscripts, updates, views
from opgen.frontend.aliases import ArgumentTensor, Storage, View
from opgen.frontend.context import Context
from opgen.frontend.objects import Selection, as_node, describe, is_tensor
from opgen.frontend.overlap import check_overlap, is_same_place
from opgen.ir import graph
from opgen.ir.dtype_rules import Typed, fixed
from opgen.ir.graph import Node, Role
from opgen.ir.slots import ShapeOp

_ASSIGNMENT = "[...] ="
_INDEXED = ("scatter", "index_", "put")


def is_written_argument(value: object) -> bool:
    return isinstance(value, ArgumentTensor) and value.is_writable


def may_lie_in_written_argument(value: object) -> bool:
    return isinstance(value, Storage | View) and is_written_argument(value.storage.argument)


def as_target(value: object, spelling: str, instead: str = "") -> Storage | View:
    if not isinstance(value, Storage | View):
        raise FormulaFault(f"'{spelling}' writes a tensor, and this is {describe(value)}")
    pure = "a new name" if spelling in ("copy_", "fill_", "zero_") else f"{spelling[:-1]}()"
    sharing.guard_argument(value.storage, spelling, instead or pure)
    return value


def _check_result_type(context: Context, target: Node, value: Node, method: str) -> None:
    """A result may go into a tensor of its own category, or of a higher one."""
    own, dtype = target.dtype, value.dtype
    if dtype.highest <= own.lowest or dtype.base is own.base:
        return
    if dtype.highest is Category.FLOAT:
        fits = graph.on_host("le", graph.is_floating(dtype), graph.is_floating(own))
        context.check(fits, f"{method} cannot write a float into an integer tensor")
    if own.lowest is Category.BOOL:
        is_bool = [graph.same_dtype(rule, fixed(Dtype.BOOL)) for rule in (own, dtype)]
        context.check(graph.on_host("le", *is_bool), f"{method} cannot write an integer into a bool tensor")


def in_place_result(context: Context, target: Node, value: Node, method: str) -> Node:
    _check_result_type(context, target, value, method)
    return graph.converted(Role.COPY, value, Typed(target.dtype, frozenset()))


def _check_apart(operands: list[object]) -> None:
    """A write by index refuses an argument that shares memory with the one that it has written."""
    for operand in operands:
        if isinstance(operand, Storage | View) and operand.storage.argument:
            operand.storage.argument.check_unchanged()


def write(context: Context, tensor: object, method: str, operands: list[object], value: Node) -> object:
    """`value` is what the method's functional form gives."""
    target = as_target(tensor, method)
    for operand in operands:
        check_overlap(context, target, operand, method, not method.startswith(_INDEXED))
    if method != "copy_":
        _check_result_type(context, target.node, value, method)
    sharing.store(target, value)
    _check_apart(operands * method.startswith(_INDEXED))
    return target


def _without_leading_ones(context: Context, value: object, target: object) -> object:
    """An assignment, unlike copy_(), drops those that the target lacks."""
    shape = views.shape_slot(context, value)
    ranks = graph.rank(shape), graph.rank(views.shape_slot(context, target))
    if context.known.settled(graph.on_host("le", *ranks)).constant:
        return value
    extra = graph.on_host("maximum", graph.on_host("sub", *ranks), graph.constant(0))
    dims = context.slots.add(ShapeOp.LAST_DIMS, shape)
    dims = context.slots.add(ShapeOp.SUBLIST, dims, graph.constant(0), context.known.settled(extra))
    return views.view(context, ShapeOp.SQUEEZE, as_node(value), dims)


def _is_basic(part: object) -> bool:
    ends = (part.start, part.stop) if isinstance(part, slice) else (part,)
    return not any(is_tensor(end) or isinstance(end, Selection) for end in ends)


def assign(context: Context, tensor: object, subscript: object, value: object) -> None:
    """`tensor[subscript] = value`."""
    target, parts = as_target(tensor, _ASSIGNMENT, "a clone()"), views.parts_of(subscript)
    if not all(map(_is_basic, parts)):
        check_overlap(context, target, value, _ASSIGNMENT, is_pointwise=False)
        sharing.store(target, subscripts.assigned(context, target.read(), subscript, value))
        _check_apart([*parts, value])
        return
    part = as_target(views.basic_subscript(context, target, parts), _ASSIGNMENT)
    check_overlap(context, part, value, _ASSIGNMENT, is_pointwise=True)
    if is_same_place(part, value):  # as at the end of x[0] += 1
        return
    if is_tensor(value):
        value = _without_leading_ones(context, value, part)
    sharing.store(part, updates.fitted(context, value, part.node.typed))
