"""Reverse-mode differentiation of a formula graph, before any function is expanded."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce

from opgen.dtypes import Category
from opgen.frontend.interpreter import Interpreter
from opgen.frontend.library import library
from opgen.frontend.objects import Dims
from opgen.graphs import in_dependency_order
from opgen.ir import graph
from opgen.ir.dtype_rules import Typed, floating
from opgen.ir.graph import Node, Role


def may_have_gradient(node: Node) -> bool:
    return not node.on_host and node.dtype.highest is Category.FLOAT


def is_zero(value: Node) -> bool:
    while value.role in (Role.PROMOTE, Role.COPY, Role.CAST):
        (value,) = value.operands
    return value.constant == 0


def _differentiated_operands(node: Node) -> list[Node]:
    operands = node.operands[:-1] if node.role is Role.DEFINED else node.operands
    return [operand for operand in operands if may_have_gradient(operand)]


def without_derivative(result: Node) -> dict[int, str]:
    """The arguments whose gradient passes through a function that has no derivative, and its name."""

    def operands(node: Node) -> list[Node]:
        is_detached = node.role is Role.DEFINED and node.detail.gradients == {}
        return [] if is_detached else _differentiated_operands(node)

    return {
        source.detail: node.detail.name
        for node in in_dependency_order([result] * may_have_gradient(result), operands)
        if node.role is Role.PRIMITIVE and not node.detail.has_derivative
        for source in in_dependency_order([node], operands)
        if source.role is Role.TENSOR
    }


def _contributions(interpreter: Interpreter, node: Node, grad: Node) -> Iterator[tuple[Node, Node]]:
    """Each operand of the node, with its share of the node's gradient."""
    where, zero = interpreter.context.where, graph.constant(0)
    match node.role:
        case Role.WHERE:
            condition, if_true, if_false = node.operands
            yield if_true, where(condition, grad, zero)
            yield if_false, where(condition, zero, grad)
        case Role.PROMOTE:
            yield node.operands[0], grad
        case Role.COPY | Role.CAST:
            stays_float = graph.is_floating(node.dtype)
            yield node.operands[0], grad if stays_float.constant else where(stays_float, grad, zero)
        case Role.PRIMITIVE | Role.DEFINED:
            # Only a float has a gradient, so the rule can read every operand as one.
            real = Typed(floating(Typed(node.common, node.tensors)), node.tensors)
            operands = dict(zip(node.detail.parameters, node.operands, strict=False))
            names: dict[str, object] = {
                name: graph.converted(Role.PROMOTE, operand, real)
                for name, operand in {**operands, "result": node, "grad": grad}.items()
            }
            rules = node.detail.gradients or {}
            for name, operand in operands.items():
                if name in rules and may_have_gradient(operand):
                    yield operand, interpreter.evaluate_library_rule(rules[name], names)
                elif node.role is Role.PRIMITIVE:  # real zeros, which an infinite slope further on makes NaN
                    yield operand, graph.converted(Role.PROMOTE, zero, real)
        case Role.REDUCE if rule := node.detail.function.gradients.get("input"):
            reduced, *numbers = node.operands
            real = Typed(floating(Typed(node.common, reduced.tensors)), frozenset())
            names = {
                name: graph.converted(Role.PROMOTE, operand, real)
                for name, operand in {"input": reduced, "result": node, "grad": grad}.items()
            }
            names |= zip(node.detail.function.parameters[1:], [Dims(node.detail.slot), *numbers], strict=True)
            yield reduced, interpreter.evaluate_library_rule(rule, names)


@dataclass(frozen=True)
class ReducedValues:
    """Within one kernel, a value that is the same all along the reduced dimensions is held once."""

    nodes: Container[Node] = ()
    results: Container[int] = ()  # those that are stored so
    reduced: int = 0  # the slot of a reduction over those dimensions


def differentiate(
    interpreter: Interpreter,
    results: Sequence[Node],
    grads: Sequence[Node],
    is_given: Sequence[Node],
    reduced_values: ReducedValues,
) -> dict[Node, Node]:
    """The gradient of each tensor that reaches a result, not yet summed over where it is broadcast.

    A result whose gradient is not given must add nothing, where a zero gradient could add NaN.
    """
    order = in_dependency_order(results, _differentiated_operands)
    feeds: dict[Node, frozenset[int]] = defaultdict(frozenset)  # the results that each node goes into
    for index, result in enumerate(results):
        feeds[result] |= {index}
    for node in reversed(order):
        for operand in _differentiated_operands(node):
            feeds[operand] |= feeds[node]

    def joining(share: Node, own: frozenset[int], others: frozenset[int]) -> Node:
        if own == others:
            return share
        any_given = reduce(partial(graph.on_host, "logical_or"), (is_given[index] for index in sorted(own)))
        return interpreter.context.where(any_given, share, graph.constant(0))

    gradients: dict[Node, Node] = {}
    to_reduce: dict[Node, Node] = {}  # a reduced value's shares from full ones

    def accumulate(totals: dict[Node, Node], node: Node, share: Node) -> None:
        earlier = totals.get(node)
        totals[node] = (
            interpreter.context.primitive(library()["_add"], [earlier, share]) if earlier else share
        )

    def add(node: Node, share: Node, source: frozenset[int], is_full: bool) -> None:
        if may_have_gradient(node):
            totals = to_reduce if is_full and node in reduced_values.nodes else gradients
            accumulate(totals, node, joining(share, source, feeds[node]))

    for index, result in enumerate(results):
        add(result, grads[index], frozenset([index]), index not in reduced_values.results)
    for node in reversed(order):
        if node in to_reduce:
            total = interpreter.context.reduction(
                library()["_sum"], reduced_values.reduced, [to_reduce[node]]
            )
            accumulate(gradients, node, total)
        for operand, share in _contributions(interpreter, node, gradients[node]) if node in gradients else ():
            add(operand, share, feeds[node], node.role is Role.REDUCE or node not in reduced_values.nodes)
    everything = frozenset(range(len(results)))
    return {
        n: joining(total, feeds[n], everything) for n, total in gradients.items() if n.role is Role.TENSOR
    }
