"""When PyTorch's promotion rounds a tensor: where it converts a wide integer or a 0-dim float to 16 bits."""

from collections.abc import Collection
from functools import partial, reduce

from opgen.dtypes import FLOATS, HALVES, Dtype
from opgen.ir import graph
from opgen.ir.dtype_rules import BOOL, PYTHON_INT, DtypeRule, Typed
from opgen.ir.graph import Node, Query, Role

_WIDE_INTEGERS = frozenset([Dtype.INT16, Dtype.INT32, Dtype.INT64])
# On the CPU, these read a second operand of one element before promotion has rounded it.
_SCALINGS = frozenset("mul _true_divide floor_divide _floor_divide _trunc_divide".split())

_both = partial(graph.on_host, "logical_and")
_not = partial(graph.on_host, "logical_not")


def _as_promoted(operand: DtypeRule, common: DtypeRule) -> Typed | None:
    """With the shape that it had in the formula, which a stage's own nodes no longer show."""
    nested = sorted(common.absorbs, key=lambda item: sorted(item.tensors))
    found = (item for item in (*reversed(common.base.items), *nested) if item.dtype.base is operand.base)
    return next((item for item in found if item.tensors), None)


def rounding_condition(node: Node, position: int, numbers: Collection[int]) -> Node | None:
    """The calls in which the node rounds this operand, or None if it never does.

    `numbers` are the tensor arguments that may be given as Python numbers, which stay in float32.
    """
    own, common = node.operands[position].dtype, node.common
    if own.base is common.base or common.possible.isdisjoint(HALVES) or node.operands[position].on_host:
        return None
    if len(own.possible | common.possible) == 1 or not (operand := _as_promoted(own, common)):
        return None
    halves = [
        item.tensors
        for item in common.absorbs - own.absorbs
        if item.tensors and item.dtype is not own.base and not item.dtype.possible.isdisjoint(HALVES)
    ]
    is_scale = position == 1 and node.role is Role.PRIMITIVE and node.detail.name in _SCALINGS
    may_be_integer = not own.possible.isdisjoint(_WIDE_INTEGERS)
    may_be_zero_dim = not is_scale and not own.possible.isdisjoint(FLOATS)
    if not any(may_be_integer or (may_be_zero_dim and not shape <= operand.tensors) for shape in halves):
        return None

    condition = graph.query(Query("promotion_rounds", dtypes=(own.base, common.base)), BOOL)
    shapes = sorted(operand.tensors)
    if is_scale:
        counts = (graph.query(Query("numel", at), PYTHON_INT) for at in shapes)
        return _both(
            condition, reduce(graph.either, (graph.on_host("ne", n, graph.constant(1)) for n in counts))
        )
    if operand.tensors <= set(numbers):
        are_tensors = (_not(graph.query(Query("is_number", at), BOOL)) for at in shapes)
        return _both(condition, reduce(graph.either, are_tensors))
    return condition
