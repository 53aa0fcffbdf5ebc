"""The FX pass that calls a package's operators wherever a graph computes their formulas."""

from __future__ import annotations

import functools
import logging
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import fx
from torch._guards import detect_fake_mode
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.passes.fake_tensor_prop import FakeTensorProp

from .formula import Formula
from .graph_terms import name_of, quiet_refusals, value_of
from .matching import Matcher
from .patterns import Overload, Pattern, patterns_of
from .rewriting import Rewriter


@dataclass(frozen=True)
class Replacement:
    operator: str
    replaced: tuple[str, ...]  # the calls that it stands for
    source: str  # the file and line of the last, if the graph has them

    def __str__(self) -> str:
        return f"{self.operator} for {', '.join(self.replaced)}" + f" at {self.source}" * bool(self.source)


def source_of(node: fx.Node) -> str:
    frames = re.findall(r'File "(.*)", line (\d+)', node.meta.get("stack_trace") or "")
    return ":".join(frames[-1]) if frames else ""


def graphs_in(module: fx.GraphModule) -> Iterator[fx.GraphModule]:
    """With its parts and the bodies of checkpoints, but not those of autocast blocks, whose dtypes differ."""
    yield module
    for node in module.graph.nodes:
        if node.op in ("call_module", "get_attr") and not any("autocast" in name_of(u) for u in node.users):
            part = functools.reduce(getattr, node.target.split("."), module)
            if isinstance(part, fx.GraphModule):
                yield from graphs_in(part)


class Fuser:
    def __init__(self, package: str, formulas: Mapping[str, Formula]) -> None:
        self._package, self._formulas = package, formulas
        self._patterns: dict[str, list[Pattern]] = {}
        self._log = logging.getLogger(package)

    def _patterns_of(self, name: str) -> list[Pattern]:
        if name not in self._formulas:
            raise ValueError(f"{self._package} has no operator '{name}' with a formula")
        if name not in self._patterns:
            # A build of some operators lacks the others.
            packet = getattr(getattr(torch.ops, self._package), name, None)
            calls = filter(None, (getattr(packet, overload, None) for overload in ("default", "Scalar")))
            overloads = (Overload(self._formulas[name], call._schema, call) for call in calls)
            self._patterns[name] = [pattern for each in overloads for pattern in patterns_of(each)]
        return self._patterns[name]

    @quiet_refusals()
    def __call__(
        self, module: fx.GraphModule, example_inputs: Sequence[Any] | None, only: Collection[str] | None
    ) -> list[Replacement]:
        if not any(value_of(node) is not None for node in module.graph.nodes):
            if example_inputs is None:
                raise ValueError("this graph has no fake tensors in its nodes' meta, so pass example_inputs")
            mode = detect_fake_mode(example_inputs) or FakeTensorMode(allow_non_fake_inputs=True)
            FakeTensorProp(module, mode).propagate(*example_inputs)
        with torch.utils._python_dispatch._disable_current_modes(), torch._C._DisableAutocast():
            names = self._formulas if only is None else [only] if isinstance(only, str) else only
            patterns = [pattern for name in names for pattern in self._patterns_of(name)]
        patterns.sort(key=lambda pattern: (-pattern.size, len(pattern.overload.schema.arguments)))
        return [each for part in graphs_in(module) for each in self._fuse(part, patterns)]

    def _fuse(self, module: fx.GraphModule, patterns: Sequence[Pattern]) -> list[Replacement]:
        matcher, done = Matcher(module.graph, "npu"), []
        rewriter = Rewriter(module.graph, matcher.graph)
        for pattern in patterns:
            for match in matcher.matches(pattern):
                calls = tuple(map(name_of, match.cut.nodes))
                done.append(Replacement(pattern.overload.formula.name, calls, source_of(match.cut.nodes[-1])))
                self._log.info("%s", done[-1])
                rewriter.replace(match)
        if done:
            rewriter.finish()
            module.graph.lint()
            module.recompile()
        return done
