"""The places where a graph computes an operator's formula.

A proposal counts only once the formula, run on the graph's own fake tensors, has given the graph's own terms.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, fx

from .bare_names import tensors_in
from .cuts import Cut, cut_out
from .formula import REFUSALS
from .graph_terms import GraphTerms, Stretch, name_of, value_of
from .patterns import Binding, Pattern, bindings, combinations
from .recording import Opaque, Recorder, Writes
from .rounding import Comparison
from .terms import CAST, LEAF, Term, VaryingFloat, reachable, sizes

_MOST_CALLS = 48  # that are tried for one proposal
_NEAREST = 8  # of the steps that could be a further result


@dataclass(frozen=True)
class Match:
    pattern: Pattern
    arguments: Mapping[str, Any]  # nodes and plain values
    results: Sequence[Tensor]  # fake
    roots: Sequence[fx.Node | None]  # the node of each result, if the graph has one
    cut: Cut


class Matcher:
    def __init__(self, graph: fx.Graph, device_type: str) -> None:
        self.graph, self.device_type = GraphTerms(graph), device_type
        self._floats = {
            str(value_of(node).node.expr): node
            for node in graph.nodes
            if isinstance(value_of(node), torch.SymFloat)
        }
        self._by_op: dict[str, list[Term]] = {}
        self._order = {core: at for at, core in enumerate(self.graph.by_core)}
        for core in self._order:
            self._by_op.setdefault(core.op, []).append(core)

    def matches(self, pattern: Pattern) -> Iterator[Match]:
        """The caller takes each out of the graph before it asks for the next."""
        for core in self._by_op.get(pattern.deepest.op, []):
            while match := next(self.matches_at(pattern, core), None):
                yield match

    def _steps_with(self, core: Term) -> list[fx.Node]:
        return [node for node in self.graph.by_core[core] if node not in self.graph.fused]

    def matches_at(self, pattern: Pattern, core: Term) -> Iterator[Match]:
        if not (nodes := self._steps_with(core)):
            return
        stretch = self.graph.stretch[nodes[0]]
        shape_env = value_of(nodes[0]).fake_mode.shape_env
        for first in bindings(pattern.deepest, core, {}):
            for binding in self._with_other_results(pattern.results, first, core):
                for arguments in self._calls(pattern, binding, stretch):
                    # A call that is only tried must not cost the compiled graph its generality.
                    with shape_env.suppress_guards() if shape_env else contextlib.nullcontext():
                        match = self._verified(pattern, binding, arguments, stretch)
                    if match and shape_env and shape_env.var_to_range:
                        match = self._verified(pattern, binding, arguments, stretch)
                    if match:
                        yield match

    def _with_other_results(self, results: Sequence[Term], bound: Binding, near: Term) -> Iterator[Binding]:
        if not (result := next((each.core for each in results if each.core not in bound), None)):
            yield bound
            return
        taken = set(bound.values())
        others = (
            core for core in self._by_op.get(result.op, []) if core not in taken and self._steps_with(core)
        )
        for core in sorted(others, key=lambda core: abs(self._order[core] - self._order[near]))[:_NEAREST]:
            for binding in bindings(result, core, bound):
                yield from self._with_other_results(results, binding, near)

    def _calls(self, pattern: Pattern, binding: Binding, stretch: Stretch) -> Iterator[dict[str, Any]]:
        """An argument may be any cast or view on the way from what the outline found to a step."""
        graph, choices = self.graph, pattern.plain_choices(binding)
        steps = [step for own, step in binding.items() if own.op != LEAF]
        pending = [each for step in steps for node in self._steps_with(step) for each in node.all_input_nodes]
        near: dict[fx.Node, Term] = {}
        while pending:
            node = pending.pop(0)
            if node in near or not isinstance(value_of(node), (Tensor, tuple, list)):
                continue
            near[node] = term = graph.term_in(node, stretch)
            if graph.is_step(node, term) and (
                isinstance(term, list) or graph.only_converts(node) or term.op == "sqrt"
            ):
                pending += node.all_input_nodes

        def adds_nothing(node: fx.Node) -> bool:
            is_idle = any(near.get(each) is near[node] for each in node.all_input_nodes)
            return is_idle and name_of(node) != "clone"

        for name, leaf in pattern.tensors.items():
            found = (n for n, term in near.items() if isinstance(term, Term) and term.core is binding[leaf])
            useful = (node for node in found if not adds_nothing(node))
            choices[name] = sorted(useful, key=lambda node: near[node].op == CAST or name_of(node) == "clone")
        return combinations(choices, _MOST_CALLS)

    def _run(self, pattern: Pattern, arguments: Mapping[str, Any], stretch: Stretch) -> Any:
        """The formula's terms and the operator's fake results, or None if either refuses the call."""
        recorder, overload = Recorder(self.graph.terms), pattern.overload
        assert overload.formula.compute
        values = {
            name: each.value if isinstance(each, VaryingFloat) else each for name, each in arguments.items()
        }
        for name in pattern.tensors:
            node = arguments[name]
            values[name] = recorder.stand_in(value_of(node), self.graph.term_in(node, stretch))
        tensors = tensors_in(values)
        if {each.device.type for each in tensors if each.dim() or not each.is_cpu} - {self.device_type}:
            return None
        try:
            with tensors[0].fake_mode:
                with torch._C._DisableAutocast():
                    if not overload.formula.accepts(**values):
                        return None
                    with recorder.recording():
                        results = overload.formula.compute(**values)
                terms = [recorder.term(each) for each in results]
                if overload.call is None:
                    return terms, results
                with stretch.autocasting():
                    return terms, tensors_in(overload.call(**{k: for_meta(v) for k, v in values.items()}))
        except (Opaque, Writes, *REFUSALS):
            return None

    def _verified(
        self, pattern: Pattern, binding: Binding, arguments: Mapping[str, Any], stretch: Stretch
    ) -> Match | None:
        if not (ran := self._run(pattern, arguments, stretch)):
            return None
        (terms, results), comparison = ran, Comparison()
        candidates: list[list[fx.Node | None]] = []
        for own, term, result in zip(pattern.results, terms, results):
            nodes = [
                node
                for node in self._steps_with(binding[own.core])
                if (value_of(node).dtype, sizes(value_of(node).shape)) == (result.dtype, sizes(result.shape))
                and value_of(node).device == result.device
                and comparison.gives(term, self.graph.term[node])
            ]
            # A result that the model lacks is free if it is a step on the way to another.
            is_free = own.core in reachable(each for each in pattern.results if each.core is not own.core)
            candidates.append(list(nodes) or [None] * is_free)
        if comparison.loses_a_rounding_error:
            return None
        given = {
            name: self._floats.get(each.name, each) if isinstance(each, VaryingFloat) else each
            for name, each in arguments.items()
        }
        if any(isinstance(each, VaryingFloat) for each in given.values()):
            return None
        for roots in itertools.islice(itertools.product(*candidates), _MOST_CALLS):
            cut = cut_out(self.graph, [root for root in roots if root], given.values(), stretch)
            if cut and (pattern.overload.formula.has_true_gradient or not cut.needs_gradient):
                for number in comparison.fixed:
                    float(number.value)  # which makes torch.compile guard on it
                return Match(pattern, given, results, roots, cut)
        return None


def for_meta(value: Any) -> Any:
    """Meta reads no float, and the dispatcher would make torch.compile guard on this one."""
    return value.node.hint if isinstance(value, torch.SymFloat) else value
