"""Storing into a tensor, and carrying that to those that may share its memory.

Whether a cast shares memory is for the host to decide, at the price of a path. So a write only leaves word
with the linked storages, and the question is asked if one of those is read afterwards.
"""

from functools import partial

from opgen.errors import FormulaFault
from opgen.frontend import updates
from opgen.frontend.aliases import ArgumentTensor, Link, Sharing, Storage, View
from opgen.frontend.context import Context
from opgen.ir import graph
from opgen.ir.dtype_rules import DtypeRule, Typed
from opgen.ir.graph import Node, Role
from opgen.ir.slots import ShapeOp

_MARK_IT = "or mark the argument as Tensor(a!) in the schema"


def _with_gradient_of(context: Context, value: Node, old: Node) -> Node:
    """What a write leaves that autograd does not see."""
    return updates.with_gradient_of(value, old) if context.has_gradients else value


def _is_usual(context: Context, link: Link) -> bool:
    """Whether the two share memory in calls with the dtypes and ranks that the spec expects."""

    def listed(rule: DtypeRule) -> frozenset[object]:
        is_main = rule.base.argument in context.promoter.main_tensors
        return rule.possible & context.promoter.listed if is_main else rule.possible

    if link.sharing is Sharing.CAST:
        return not listed(link.source.node.dtype).isdisjoint(listed(link.result.node.dtype))
    return link.sharing is not Sharing.LOOKUP or context.known.settled(link.condition).constant is True


def guard_argument(storage: Storage, spelling: str, instead: str) -> None:
    """Refuses a write that could reach an argument which the operator may not write."""
    argument, context = storage.argument, storage.context
    if argument is None or argument.is_writable:
        return
    links = []
    while storage.link:
        links.append(storage.link)
        storage = storage.link.source.storage
    if all(link.sharing is Sharing.DETACHED for link in links):
        message = f"'{spelling}' writes '{argument.name}', which the operator may not write"
        raise FormulaFault(message, f"use {instead}, {_MARK_IT}")
    cause = next(link for link in links if link.sharing is not Sharing.DETACHED)
    if all(_is_usual(context, link) for link in links):
        when = (
            "that has the dtype already" if cause.sharing is Sharing.CAST else "PyTorch can do without a copy"
        )
        message = f"'{spelling}' writes '{argument.name}' where {when}, and the operator may not write it"
        raise FormulaFault(message, f"use {instead}, or clone() it first, {_MARK_IT}")
    is_apart = graph.constant(False)
    for link in links:
        is_apart = graph.either(is_apart, graph.on_host("logical_not", link.condition))
    context.check(
        is_apart, f"in this call '{spelling}' would write '{argument.name}', as no copy of it is made"
    )


def _is_shared(link: Link) -> bool:
    if link.sharing is Sharing.RETYPED:
        raise FormulaFault(
            "a write cannot pass between a tensor and its view as another dtype",
            "view the values instead, as in cache[i] = v.view(cache.dtype)",
        )
    if link.sharing is Sharing.RESHAPED:
        raise FormulaFault(
            f"this needs to know whether {link.function}() gave a view or a copy, since one side has been "
            "written, and that differs depending on the source's strides",
            "use view() to share the write, or clone() to keep it apart",
        )
    return link.result.context.decide(link.condition)


def _to_result(link: Link) -> None:
    result = link.result
    if (source := link.source.read()) is not link.seen[0] and _is_shared(link):
        value = link.take(source)
        is_apart = link.sharing is Sharing.DETACHED and result.may_have_gradient
        result.node = _with_gradient_of(result.context, value, result.node) if is_apart else value
    link.seen = source, result.node


def _to_source(link: Link) -> None:
    context = link.result.context
    if (value := link.result.read()) is not link.seen[1]:
        if link.sharing is Sharing.LOOKUP:
            message = "a 0-dim index gives a view, which is written here; assign to table[index] instead"
            context.check(graph.on_host("logical_not", link.condition), message)
        elif link.sharing is Sharing.DETACHED:
            _store(link.source, _with_gradient_of(context, value, link.source.read()))
        elif _is_shared(link):
            _store(link.source, value)
    link.seen = link.source.read(), value


def _spread(storage: Storage, arrived_by: Link | None = None) -> None:
    if isinstance(storage, ArgumentTensor):
        storage.context.written[storage.position] = storage.name
    for link in storage.links:
        is_up = link is storage.link
        other = link.source.storage if is_up else link.result
        if link is not arrived_by and not (isinstance(other, ArgumentTensor) and not other.is_writable):
            other.pending[link] = partial(_to_source if is_up else _to_result, link)
            _spread(other, link)


def _fitted(context: Context, value: Node, old: Node) -> Node:
    """In the dtype of what it replaces, whose shape it must not outgrow."""
    new = graph.converted(Role.COPY, value, old.typed)
    fits = graph.same_shape(context.slots.shape(new.tensors), context.slots.shape(old.tensors))
    message = "a value does not broadcast to the shape of the tensor that it is written to"
    context.check(context.known.settled(fits), message, is_about_shapes=True)
    return new


def _store(target: Storage | View, value: Node) -> None:
    storage, context, view = target.storage, target.storage.context, target
    while isinstance(view, View):
        if (op := view.step[0]) in (ShapeOp.EXPAND, ShapeOp.UNFOLD):
            message = f"this writes a result of {op.value.lower()}(), of which several elements can be one"
            raise FormulaFault(message, "clone() it first")
        view = view.base
    if isinstance(target, View):
        storage.node = updates.updated(context, storage.read(), target.read(), value)
    elif isinstance(storage, ArgumentTensor):  # the host checks the shape of what a kernel stores
        storage.node = graph.converted(
            Role.COPY, value, Typed(storage.node.dtype, frozenset([storage.position]))
        )
    else:
        storage.node = _fitted(context, value, storage.node)


def store(target: Storage | View, value: Node) -> None:
    storage, context = target.storage, target.storage.context
    if context.may_be_skipped:
        raise FormulaFault("whether this write happens is known only at the call", "put it under an 'if'")
    if storage.pending:
        storage.read()
    if context.is_recording:
        storage.may_have_gradient = True
    elif context.has_gradients:
        value = _with_gradient_of(context, _fitted(context, value, target.read()), target.read())
    _store(target, value)
    _spread(storage)
    context.writes += 1
