"""Reading and assigning to `tensor[...]`, whichever parts the subscript has."""

from collections.abc import Sequence

from opgen.errors import FormulaFault
from opgen.frontend import lookups, selections, updates, views
from opgen.frontend.context import Context
from opgen.frontend.lookups import ZERO, Access, is_mask
from opgen.frontend.objects import LiveRows, Selection, as_node, as_tensor, is_tensor
from opgen.frontend.row_wise import RowWise
from opgen.ir import graph
from opgen.ir.graph import Node, Role, StoreMode
from opgen.ir.slots import Indexing, ShapeOp

_ALL = slice(None)


def _ends_at_tensor(part: object) -> bool:
    return isinstance(part, slice) and (is_tensor(part.start) or is_tensor(part.stop))


def read(context: Context, owner: object, index: object) -> object:
    if not is_tensor(owner) and not isinstance(owner, Selection):
        return views.item(context, owner, index)
    parts = views.parts_of(index)
    if selections.contains([owner, parts]):
        call = RowWise(context)
        owner, *parts = call.unwrapped([owner, *parts])
        return call.wrapped(_read(context, as_tensor(owner), parts))
    return _read(context, owner, parts)


def _read(context: Context, owner: object, parts: list[object]) -> object:
    first = parts[0] if parts else None
    if is_mask(first):
        picked = selections.by_mask(context, owner, as_tensor(first))
    elif isinstance(first, slice) and _ends_at_tensor(first):
        picked = selections.by_count(context, owner, first)
    elif any(map(is_tensor, parts)):
        return lookups.read(context, owner, parts)
    else:
        return views.basic_subscript(context, owner, parts)
    return read(context, picked, (_ALL, *parts[1:])) if parts[1:] else picked


def _live_values(context: Context, values: object, rows: LiveRows, target: Node) -> Node:
    """For those rows of the target."""
    call, rank = RowWise(context, rows), graph.rank(views.shape_slot(context, target))
    node = as_node(call.unwrapped(values))
    if isinstance(values, Selection):
        is_aligned = graph.on_host("eq", graph.rank(views.shape_slot(context, node)), rank)
        context.check(
            context.known.settled(is_aligned), "the rows that are stored must have their target's rank", True
        )
    else:
        selections.check_same_for_rows(context, node, graph.on_host("sub", rank, graph.constant(1)))
    return updates.fitted(context, node, target.typed)


def _where(mask: Node, values: Node, target: Node) -> Node:
    return graph.shaped(Role.WHERE, None, [mask, values, target], target.typed)


def _assigned_by_count(context: Context, base: Node, parts: Sequence[object], values: object) -> Node:
    assert isinstance(parts[0], slice)
    target = as_tensor(views.basic_subscript(context, base, [_ALL, *parts[1:]]))
    rows = selections.between(context, target, parts[0])
    new = _live_values(context, values, rows, target)
    if rows.count and not context.is_differentiated:
        return updates.stored(
            context, base, Access(target, rows.count, ZERO, Indexing.FIRST_ROWS), new, StoreMode.SET
        )
    return updates.updated(
        context, base, target, _where(selections.spread(context, rows.live, target), new, target)
    )


def _assigned_by_mask(
    context: Context, base: Node, before: Sequence[object], mask: Node, values: object
) -> Node:
    """Every element is written, with its old value where the mask is false."""
    target = as_tensor(views.basic_subscript(context, base, list(before)))
    rank, own = (graph.rank(views.shape_slot(context, each)) for each in (target, mask))
    first = graph.constant(sum(part is None or isinstance(part, slice) for part in before))
    first = graph.on_host("sub", rank, own) if any(part is ... for part in before) else first
    selections.check_mask(context, mask, target, first)
    if isinstance(values, Selection) and first is ZERO:
        old = selections.by_mask(context, target, mask)
        updates.check_dtype(context, values.node, base)
        live = selections.spread(context, old.rows.live, old.node)
        new = _where(live, _live_values(context, values, old.rows, old.node), old.node)
        if old.node is not target:
            new = as_tensor(
                views.view(
                    context, ShapeOp.RESHAPE, new, views.shape_slot(context, target), shaped_like=target
                )
            )
        return updates.updated(context, base, target, new)
    node = as_node(values)
    selections.check_same_for_rows(
        context, node, graph.on_host("sub", graph.on_host("sub", rank, own), first)
    )
    new = updates.fitted(context, node, target.typed)
    return updates.updated(
        context, base, target, _where(selections.spread(context, mask, target, first), new, target)
    )


def assigned(
    context: Context, base: Node, subscript: object, values: object, mode: StoreMode = StoreMode.SET
) -> Node:
    """The value of the base after `base[subscript] = values`."""
    parts = views.parts_of(subscript)
    tensors = [at for at, part in enumerate(parts) if is_tensor(part) or isinstance(part, Selection)]
    if parts and _ends_at_tensor(parts[0]) and not tensors:
        return _assigned_by_count(context, base, parts, values)
    if not tensors:
        return updates.updated(context, base, as_tensor(views.basic_subscript(context, base, parts)), values)
    if is_mask(mask := parts[at := tensors[0]]) and not tensors[1:]:
        is_last = all(part in (_ALL, ...) for part in parts[at + 1 :]) and ... not in parts[:at]
        if mode is not StoreMode.SET:
            raise FormulaFault("a write through a mask cannot accumulate", "write x + where(mask, value, 0)")
        if parts[at + 1 :] and not is_last:
            raise FormulaFault(
                "a mask that is assigned to must end its subscript", "write where(mask, value, x)"
            )
        return _assigned_by_mask(context, base, parts[:at], as_tensor(mask), values)
    call = RowWise(context)
    *parts, values = call.unwrapped([*parts, values])
    return as_tensor(
        call.wrapped(updates.stored(context, base, lookups.access_of(context, base, parts), values, mode))
    )
