"""Whether the nodes between some inputs and some results can leave a graph, for one call in their place."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor, fx

from .bare_names import tensors_in
from .graph_terms import GraphTerms, Stretch, is_assertion, name_of, value_of
from .terms import LEAF, Term, reachable


@dataclass(frozen=True)
class Cut:
    nodes: Sequence[fx.Node]  # in the graph's order
    place: fx.Node  # before which the call can stand
    needs_gradient: bool
    # Inputs that would otherwise get a gradient of zeros, and results that would get a history.
    detached: Collection[fx.Node]


def _between(
    graph: GraphTerms, roots: list[fx.Node], inputs: set[fx.Node], ends: set[Term]
) -> set[fx.Node] | None:
    """None if another operator has taken one, or a step reads a duplicate of an input in its place."""
    steps = ends | {term.core for term in reachable((graph.term[root] for root in roots), ends)}

    def is_needed(term: Term) -> bool:
        """The sqrt of a divisor is among the steps as an rsqrt."""
        return term.core in steps or (term.core.op == "sqrt" and term.core.inputs[0].core in steps)

    found, pending = set[fx.Node](), list(roots)
    while pending:
        node = pending.pop()
        if node in found or node in inputs or not tensors_in(value_of(node)):
            continue
        term = graph.term_in(node, graph.stretch[roots[0]])
        if not isinstance(term, list) and not is_needed(term):
            continue  # only its shape or its dtype is read
        if not graph.is_step(node, term):
            return None
        if not isinstance(term, list) and term.core in ends and not graph.only_converts(node):
            return None
        found.add(node)
        pending += node.all_input_nodes
    return found


def _takes_work(graph: GraphTerms, node: fx.Node, ends: set[Term]) -> bool:
    """A constant does not count, nor a view or a cast."""
    viewed = {term.viewed for term in graph.input_terms(node)}
    return any(
        term.core not in ends and term.viewed not in viewed and any(t.op == LEAF for t in reachable([term]))
        for term in graph.terms_of(node)
    )


def _differentiated(results: list[Term]) -> set[Term]:
    """The terms that the results' gradients reach."""
    found, pending = set[Term](), list(results)
    while pending:
        if (term := pending.pop()).requires_grad and term not in found:
            found.add(term)
            pending += term.inputs
    return {term.core for term in found}


def _is_exposed(graph: GraphTerms, node: fx.Node) -> bool:
    """Whether code outside the graph, or a hook, can get hold of this very tensor."""
    same = (user for user in node.users if graph.term.get(user) is graph.term[node])
    is_seen = any(user.op == "output" or user in graph.effects for user in node.users)
    return is_seen or any(_is_exposed(graph, user) for user in same)


def _autograd_would_notice(graph: GraphTerms, roots: list[fx.Node], inputs: set[fx.Node], cut: Cut) -> bool:
    # It keeps the operator's inputs, where the model's steps may have kept none, or a copy.
    loses_an_input = any(graph.is_written_after(node, cut.place) for node in inputs) or any(
        name_of(node) == "clone" and node.args[0] in inputs for node in cut.nodes
    )
    # The gradient of a result lacks what flows into it from another result.
    feeding = (root for root in roots if any(user in cut.nodes for user in root.users))
    return loses_an_input or any(
        graph.term[root].requires_grad and _is_exposed(graph, root) for root in feeding
    )


def cut_out(
    graph: GraphTerms, roots: list[fx.Node], arguments: Iterable[Any], stretch: Stretch
) -> Cut | None:
    """None if the call would repeat work that must stay, or has no place."""
    inputs = {each for each in arguments if isinstance(each, fx.Node)}
    tensors = {node: graph.term_in(node, stretch) for node in inputs if isinstance(value_of(node), Tensor)}
    ends = {term.core for term in tensors.values()}
    if len(set(roots)) < len(roots) or not (inside := _between(graph, roots, inputs, ends)):
        return None
    gone = set[fx.Node]()
    for node in sorted(inside, reverse=True):
        unread = {u for u in node.users if is_assertion(u) or (name_of(u) == "getitem" and not u.users)}
        if node in roots or gone.union(unread).issuperset(node.users):
            gone |= {node, *unread}
        elif _takes_work(graph, node, ends):
            return None
    place = min([max(roots), *(user for root in roots for user in root.users if user not in gone)])
    if not all(node < place and graph.overwriter.get(node, roots[0]) in gone for node in inputs):
        return None

    reached = _differentiated([graph.term[root] for root in roots])
    detached = [node for node, term in tensors.items() if term.requires_grad and term.core not in reached]
    if reached:
        floats = (root for root in roots if graph.term[root].dtype.is_floating_point)
        detached += [root for root in floats if not graph.term[root].requires_grad]
    cut = Cut(sorted(gone), place, bool(reached), detached)
    return None if reached and _autograd_would_notice(graph, roots, inputs, cut) else cut
