"""Python's comparisons: of tensors and numbers, and of None, strings, dtypes and shapes."""

import ast
from collections.abc import Callable

from opgen.errors import FormulaFault
from opgen.frontend import intrinsics, sequences, views
from opgen.frontend.context import Context
from opgen.frontend.objects import Alias, IntegerList, TextArgument, as_number, describe
from opgen.frontend.syntax import COMPARISONS
from opgen.ir import graph
from opgen.ir.dtype_rules import BOOL, DtypeRule
from opgen.ir.graph import Node, Query


def _are_equal(context: Context, left: object, right: object) -> Node | None:
    """Equality of what is neither tensor nor number. None if both are."""
    match left, right:
        case (Node() | Alias(), Node() | Alias()):
            return None
        case (TextArgument(position), str(text)) | (str(text), TextArgument(position)):
            return graph.query(Query("text_is", position, operand=text), BOOL)
        case (DtypeRule() as a, DtypeRule() as b):
            return graph.same_dtype(a, b)
        case (IntegerList() | tuple(), IntegerList() | tuple()):
            sequences.common_type(left, right, "in Python a tuple never equals a list")
            return graph.same_shape(views.list_slot(context, left), views.list_slot(context, right))
        case (None, other) | (other, None):
            return intrinsics.is_absent(other)
        case (str(), str()):
            return graph.constant(left == right)
    raise FormulaFault(f"cannot compare {describe(left)} with {describe(right)}", "compare like with like")


def compare(
    context: Context,
    op: ast.cmpop,
    left: object,
    right: object,
    apply: Callable[[str, object, object], object],
) -> object:
    """`apply` compares tensors and numbers, by the name of PyTorch's function."""
    holds: Node | None = None
    if isinstance(op, ast.Is | ast.IsNot):
        if left is not None and right is not None:
            raise FormulaFault("'is' compares with None only", "use ==")
        holds = intrinsics.is_absent(right if left is None else left)
    elif isinstance(op, ast.In | ast.NotIn):
        if not isinstance(right, tuple):
            raise FormulaFault("'in' takes a tuple of values", "such as mode in ('a', 'b')")
        holds = graph.constant(False)
        for item in right:
            holds = graph.on_host(
                "logical_or", holds, as_number(compare(context, ast.Eq(), left, item, apply))
            )
    elif isinstance(op, ast.Eq | ast.NotEq):
        holds = _are_equal(context, left, right)
    if holds is None:
        return apply(COMPARISONS[type(op)], left, right)
    return graph.on_host("logical_not", holds) if isinstance(op, ast.IsNot | ast.NotIn | ast.NotEq) else holds
