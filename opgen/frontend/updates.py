"""Writes to a part of a tensor, as the tensor's value afterwards."""

from opgen.dtypes import Category
from opgen.errors import FormulaFault
from opgen.frontend import ranges, views
from opgen.frontend.context import Context
from opgen.frontend.library import library
from opgen.frontend.lookups import ZERO, Access
from opgen.frontend.objects import as_node, as_tensor
from opgen.ir import graph
from opgen.ir.dtype_rules import BOOL, Typed, float8_fault
from opgen.ir.graph import Node, Role, StoreMode, Update
from opgen.ir.slots import PARTS, SPLITS, ShapeOp


def with_gradient_of(value: Node, surrogate: Node) -> Node:
    return graph.node(Role.DEFINED, library()["_with_gradient_of"], [value, surrogate, value], value.dtype)


def _is_zero(value: Node) -> bool:
    return _is_zero(value.operands[0]) if value.role in (Role.COPY, Role.CAST) else value.constant == 0


def _update(
    context: Context, base: Node, steps: tuple[int, ...], mode: StoreMode, values: Node, *index: Node
) -> Node:
    def onto(tensor: Node, values: Node) -> Node:
        return graph.shaped(Role.UPDATE, Update(steps, mode), [tensor, values, *index], tensor.typed)

    def filled(number: bool, like: Typed) -> Node:
        return graph.converted(Role.COPY, graph.constant(number), like)

    if base.dtype.is_float8 and mode is not StoreMode.SET:
        raise float8_fault(base.dtype)
    is_linear = mode in (StoreMode.SET, StoreMode.ADD) and base.dtype.highest is Category.FLOAT
    if not (context.is_differentiated and is_linear) or _is_zero(base):
        node = onto(base, values)
        if index:
            context.computed[node] = None
        return node
    # A stage's gradient reads what its stores wrote over, so the tensor's own goes round them.
    placed = onto(filled(False, base.typed), values)
    if mode is StoreMode.ADD:
        return graph.node(Role.PRIMITIVE, library()["_add"], [base, placed], base.dtype)
    marks = filled(True, Typed(BOOL, values.tensors))
    is_written = onto(filled(False, Typed(BOOL, base.tensors)), marks)
    return graph.node(Role.WHERE, None, [is_written, placed, base], base.dtype)


def fitted(context: Context, value: object, target: Typed) -> Node:
    """In the target's dtype, and checked to broadcast to its shape."""
    node = as_node(value)
    if node.on_host:
        ranges.check_fits(context, node, target.dtype, "the value")
        return graph.converted(Role.COPY, node, target)
    context.slots.add(ShapeOp.EXPAND, views.shape_slot(context, node), context.slots.shape(target.tensors))
    return graph.converted(Role.COPY, node, Typed(target.dtype, frozenset()))


def _keeps_contiguous(context: Context, step: int) -> bool:
    op, (_, *operands) = context.slots[step].op, context.slots[step].operands
    is_leading = (
        op in PARTS and operands[0] is ZERO and (op is ShapeOp.NARROW or operands[-1] is graph.constant(1))
    )
    return is_leading or op in (*SPLITS, ShapeOp.FLATTEN, ShapeOp.RESHAPE)


def _through_views(
    context: Context, base: Node, view: Node, steps: tuple[int, ...], mode: StoreMode, *operands: Node
) -> Node:
    """An update of a view. Where its steps would need a copy, that is made, updated and written back."""
    if view is base:
        return _update(context, base, steps, mode, *operands)
    merges = any(context.slots.op(step) in (ShapeOp.FLATTEN, ShapeOp.RESHAPE) for step in steps)
    if not merges or _keeps_contiguous(context, view.detail):
        return _through_views(context, base, view.operands[0], (view.detail, *steps), mode, *operands)
    return _through_views(
        context, base, view, (), StoreMode.SET, _update(context, view, steps, mode, *operands)
    )


def updated(context: Context, base: Node, target: Node, values: object) -> Node:
    """After `target.copy_(values)`, where the target is a chain of views of the base."""
    new = fitted(context, values, target.typed)
    if target is base:
        return graph.converted(Role.COPY, new, base.typed)
    if new.role is Role.UPDATE and new.operands[0] is target:  # so only its part of the view is written
        context.computed.pop(new, None)
        return _through_views(context, base, target, new.detail.steps, new.detail.mode, *new.operands[1:])
    return _through_views(context, base, target, (), StoreMode.SET, new)


def check_dtype(context: Context, values: Node, base: Node) -> None:
    message = "what is stored by index must have the tensor's dtype"
    if (is_same := graph.same_dtype(values.dtype, base.dtype)).constant is False:
        raise FormulaFault(message, "convert it, with .to(...)")
    context.check(is_same, message)


def stored(context: Context, base: Node, access: Access, values: object, mode: StoreMode) -> Node:
    """After the values have gone to the places of a view of the base that an index picks."""
    node, table = as_node(values), as_tensor(access.table)
    if not node.on_host:
        check_dtype(context, node, base)
    target = Typed(node.dtype if node.tensors else base.dtype, access.shape(context))
    new = fitted(context, node, target)
    return _through_views(context, base, table, (access.slot(context),), mode, new, access.indices)
