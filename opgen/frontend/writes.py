"""In-place methods and operators, and assignments to a part of a tensor."""

from opgen.dtypes import Category, Dtype
from opgen.errors import FormulaFault
from opgen.frontend import sharing, subscripts
from opgen.frontend.aliases import ArgumentTensor, Storage, View
from opgen.frontend.context import Context
from opgen.frontend.objects import describe
from opgen.frontend.overlap import check_overlap
from opgen.ir import graph
from opgen.ir.dtype_rules import Typed, fixed
from opgen.ir.graph import Node, Role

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


def write(context: Context, tensor: object, method: str, operands: list[object], value: Node) -> object:
    """`value` is what the method's functional form gives."""
    target = as_target(tensor, method)
    for operand in operands:
        check_overlap(context, target, operand, method, not method.startswith(_INDEXED))
    if method != "copy_":
        _check_result_type(context, target.node, value, method)
    sharing.store(target, value)
    return target


def assign(context: Context, tensor: object, subscript: object, value: object) -> None:
    """`tensor[subscript] = value`."""
    target = as_target(tensor, "[...] =", "a clone()")
    sharing.store(target, subscripts.assigned(context, target.read(), subscript, value))
