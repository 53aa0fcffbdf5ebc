"""The checks that PyTorch makes when it converts a number to a tensor's dtype."""

import math

from opgen.dtypes import FLOAT_FORMATS, Category, Dtype
from opgen.frontend.context import Context
from opgen.frontend.objects import as_node, as_number
from opgen.ir import graph
from opgen.ir.dtype_rules import BOOL, DtypeRule, fixed
from opgen.ir.graph import Node, Query, Role


def _fits(number: float, dtype: Dtype) -> bool:
    """As opgen::Fits has it."""
    if dtype in FLOAT_FORMATS:
        may_be_endless = dtype is not Dtype.FLOAT8_E4M3FN or math.isnan(number)
        return abs(number) <= FLOAT_FORMATS[dtype].largest or (may_be_endless and not math.isfinite(number))
    if dtype is Dtype.UINT8:
        return (0 if isinstance(number, float) else -255) <= number <= 255
    return dtype is Dtype.BOOL or -(1 << 8 * dtype.size - 1) <= number < 1 << 8 * dtype.size - 1


def given_number(context: Context, value: object) -> tuple[Node, Node]:
    """Whether a value is a Python number in this call, and then which."""
    node = as_node(value)
    if node.role is Role.TENSOR and node.detail in context.given_as_numbers:
        return graph.query(Query("is_number", node.detail), BOOL), graph.query(
            Query("number", node.detail), node.dtype
        )
    return graph.constant(node.on_host), node if node.on_host else graph.constant(0)


def check_fits(
    context: Context,
    value: object,
    dtype: DtypeRule,
    name: str,
    widened: object = None,
    unless: object = None,
) -> None:
    """A tensor passes. A function that is `widened` converts to float32 in place of a 16-bit float."""
    is_number, number = given_number(context, value)
    is_own_limit = number.role is Role.QUERY and [rule.base for rule in number.detail.dtypes] == [dtype.base]
    if is_number.constant is False or number.dtype is BOOL or is_own_limit:
        return
    targets = {Dtype.FLOAT32 if widened and d.category is Category.FLOAT else d for d in dtype.possible}
    if number.constant is not None and all(_fits(number.constant, target) for target in targets):
        return
    query = Query("fits_widened" if widened else "fits", dtypes=(dtype.base,))
    holds = graph.either(
        graph.on_host("logical_not", is_number), graph.node(Role.QUERY, query, [number], BOOL)
    )
    message = f"{name} cannot be converted to the tensor's dtype without overflow"
    context.check(graph.either(as_number(unless), holds) if unless else holds, message, is_about_values=True)


def option(context: Context, value: object, name: str) -> Node:
    """A number that a function of floats takes as a float32."""
    check_fits(context, as_number(value), fixed(Dtype.FLOAT32), name)
    return as_number(value)
