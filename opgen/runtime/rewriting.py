"""Putting operators in the place of their matches, without changing a stride that anything depends on."""

from __future__ import annotations

import contextlib
import operator
import re
from typing import Any

import torch
from torch import Tensor, fx
from torch.utils._pytree import tree_map_only

from .bare_names import tensors_in
from .formula import REFUSALS
from .graph_terms import GraphTerms, can_run, name_of, run, value_of
from .matching import Match, for_meta
from .terms import sizes

_READS_STRIDES = re.compile(r"stride|is_contiguous|storage|_reshape_alias|resize|data_ptr|^set_")


def _layout(value: Any) -> list[Any]:
    pairs = (zip(sizes(each.shape), sizes(each.stride())) for each in tensors_in(value))
    return [[pair for pair in each if pair[0] != 1] for each in pairs]


def _set_value(node: fx.Node, like: fx.Node, value: Any) -> None:
    node.meta["example_value" if "example_value" in like.meta else "val"] = value
    node.meta.pop("tensor_meta", None)


def _hint(size: Any) -> int:
    return int(size.node.hint or 0) if isinstance(size, torch.SymInt) else int(size)


class Rewriter:
    def __init__(self, graph: fx.Graph, terms: GraphTerms) -> None:
        self.graph, self.terms = graph, terms
        self._results: dict[fx.Node, Any] = {}  # until finish(), `meta` keeps the values that were replaced

    def _detached(self, node: fx.Node) -> fx.Node:
        new = self.graph.call_function(torch.ops.aten.detach.default, (node,))
        new.meta.update(node.meta)
        self.terms.stretch[new] = self.terms.stretch[node]
        return new

    def replace(self, match: Match) -> None:
        overload, cut, some_root = match.pattern.overload, match.cut, next(filter(None, match.roots))
        with self.graph.inserting_before(cut.place):
            given = fx.node.map_arg(
                dict(match.arguments), lambda n: self._detached(n) if n in cut.detached else n
            )
            declared = overload.schema.arguments
            call = self.graph.call_function(
                overload.call,
                tuple(given[each.name] for each in declared if not each.kwarg_only),
                {each.name: given[each.name] for each in declared if each.kwarg_only},
            )
            call.meta.update(some_root.meta)
            self.terms.stretch[call] = self.terms.stretch[some_root]
            if is_tuple := len(match.results) > 1:
                _set_value(call, some_root, tuple(match.results))
            self._results[call] = value_of(call)
            for at, root in enumerate(match.roots):
                if root:
                    new = self.graph.call_function(operator.getitem, (call, at)) if is_tuple else call
                    new.meta.update(root.meta)
                    self._results[new], self.terms.stretch[new] = match.results[at], self.terms.stretch[root]
                    new = self._detached(new) if root in cut.detached else new
                    root.replace_all_uses_with(new)
                    self.terms.substitute(root, new)
        for node in reversed(cut.nodes):
            self.terms.forget(node)
            self.graph.erase_node(node)

    def finish(self) -> None:
        """A result may have other strides now. They are followed, and restored only where they matter."""
        moved: dict[fx.Node, Any] = {}
        for node in list(self.graph.nodes):
            value = self._results.get(node)
            if sources := [each for each in node.all_input_nodes if each in moved]:
                value = self._run_again(node, moved)
                for source in sources if value is None else ():
                    node.replace_input_with(source, self._restored(source, moved[source], node))
            if value is None or _layout(value) == _layout(value_of(node)):
                continue
            moved[node] = value
            if isinstance(value, Tensor) and self.terms.is_written_after(node, node):
                users, restored = list(node.users), self._restored(node, value, node.next)
                for user in users:
                    user.replace_input_with(node, restored)
        for node, value in moved.items():
            _set_value(node, node, value)

    def _run_again(self, node: fx.Node, moved: dict[fx.Node, Any]) -> Any:
        """None if it needs the old strides."""
        is_ours = node in self._results
        if not is_ours and (
            not can_run(node)
            or _READS_STRIDES.search(name_of(node))
            or self.terms.is_written_after(node, node)
        ):
            return None

        def fake(source: fx.Node) -> Any:
            value = moved.get(source, value_of(source))
            return for_meta(value) if is_ours else tree_map_only(Tensor, Tensor.detach, value)

        mode = tensors_in([moved.get(each) for each in node.all_input_nodes])[0].fake_mode
        with contextlib.ExitStack() as blocks, contextlib.suppress(*REFUSALS):
            if mode.shape_env:
                blocks.enter_context(mode.shape_env.ignore_fresh_unbacked_symbols())
            with mode, torch.no_grad(), self.terms.stretch[node].autocasting():
                value = run(node, fake)
            shapes = ([sizes(each.shape) for each in tensors_in(v)] for v in (value, value_of(node)))
            return value if next(shapes) == next(shapes) else None
        return None

    def _restored(self, node: fx.Node, value: Tensor, place: fx.Node) -> fx.Node:
        strides = [_hint(each) for each in value_of(node).stride()]
        order = sorted(range(len(strides)), key=lambda dim: -strides[dim])
        aten, last = torch.ops.aten, node
        steps = [
            (aten.permute.default, (order,), {}),
            (aten.clone.default, (), {"memory_format": torch.contiguous_format}),
            (aten.permute.default, ([order.index(dim) for dim in range(len(order))],), {}),
        ]
        with self.graph.inserting_before(place), value.fake_mode:
            for function, args, kwargs in steps:
                last = self.graph.call_function(function, (last, *args), kwargs)
                value = function(value, *args, **kwargs)
                _set_value(last, node, value)
        return last
