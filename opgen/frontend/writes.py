"""In-place methods and operators, which write a Tensor(a!) argument."""

from opgen.dtypes import Category, Dtype
from opgen.errors import FormulaFault
from opgen.frontend.aliases import ArgumentTensor, View, argument_under, is_rearranged
from opgen.frontend.context import Context
from opgen.frontend.objects import Overloaded, peek
from opgen.ir import graph
from opgen.ir.dtype_rules import fixed
from opgen.ir.graph import Node, Role


def is_writable(value: object) -> bool:
    return isinstance(value, ArgumentTensor) and value.is_writable


def as_target(value: object, method: str) -> ArgumentTensor:
    if isinstance(value, ArgumentTensor) and value.is_writable:
        return value
    node = peek(value)
    if node.role is Role.LOOKUP:
        raise FormulaFault(
            f"indexing by a tensor makes a copy, so '{method}' would leave the table as it is",
            "writes by index are not supported; write the whole argument, from where(...)",
        )
    if isinstance(value, View) and argument_under(value).is_writable:
        raise FormulaFault(
            f"'{method}' on a view or a cast is not supported",
            "write the whole argument, with the pieces joined by cat",
        )
    pure = "a new name" if method in ("copy_", "fill_", "zero_") else f"{method[:-1]}()"
    if node.role in (Role.TENSOR, Role.VIEW) or isinstance(value, View):
        message = f"'{method}' writes a tensor that the operator may not write"
        raise FormulaFault(message, f"use {pure}, or mark the argument as Tensor(a!) in the schema")
    raise FormulaFault(f"'{method}' on a value of the formula's own is not supported", f"use {pure}")


def _check_operands(target: ArgumentTensor, operands: list[object], method: str) -> None:
    if any(is_rearranged(operand, target) for operand in operands):
        raise FormulaFault(
            f"'{method}' reads a view of what it writes, which PyTorch refuses or leaves undefined",
            "clone() the view",
        )


def _check_result_type(context: Context, target: ArgumentTensor, value: Node, method: str) -> None:
    """A result may go into a tensor of its own category, or of a higher one."""
    own, dtype = target.node.dtype, value.dtype
    if dtype.highest <= own.lowest or dtype.base is own.base:
        return
    if dtype.highest is Category.FLOAT:
        fits = graph.on_host("le", graph.is_floating(dtype), graph.is_floating(own))
        context.check(fits, f"{method} cannot write a float into an integer tensor")
    if own.lowest is Category.BOOL:
        is_bool = [graph.same_dtype(rule, fixed(Dtype.BOOL)) for rule in (own, dtype)]
        context.check(graph.on_host("le", *is_bool), f"{method} cannot write an integer into a bool tensor")


def write(context: Context, method: Overloaded, operands: list[object], value: Node) -> ArgumentTensor:
    target = as_target(method.tensor, method.name)
    _check_operands(target, operands, method.name)
    if method.name != "copy_":
        _check_result_type(context, target, value, method.name)
    target.write(value)
    return target
