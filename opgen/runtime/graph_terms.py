"""The term of each node of an FX graph, be it Dynamo's, torch.export's or AOTAutograd's.

The graph stays as it is. Each node is run again on its fake tensors, so that a method, a function and one of
ATen's operators give the same term. Terms do not reach across a write, or any other effect.
"""

from __future__ import annotations

import contextlib
import logging
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, fx
from torch._subclasses.fake_tensor import FakeTensor

from .bare_names import tensors_in
from .formula import REFUSALS
from .recording import Opaque, Recorder, Writes
from .terms import Term, Terms, sizes

# Others may be autograd.Functions, whose gradient no term shows.
_PLAIN_MODULES = frozenset(
    "_operator builtins math torch torch.functional torch.nn.functional torch._tensor torch._C._nn "
    "torch._C._special torch._C._linalg torch._C._fft torch._ops.aten".split()
)
_WITHOUT_EFFECT = ("_log_api_usage_once", "_assert", "_check", "sym_constrain_range")
_WRITING_OPERATORS = frozenset(
    "setitem iadd isub imul itruediv ifloordiv imod ipow iand ior ixor ilshift irshift imatmul".split()
)
_NUMBERS = (int, float, torch.SymInt, torch.SymFloat, torch.SymBool, torch.Size)


@dataclass(frozen=True)
class Stretch:
    """The nodes between two effects."""

    number: int
    records_gradients: bool
    autocasts: tuple[tuple[Any, ...], ...] = ()  # the arguments of the graph's own open blocks

    @contextlib.contextmanager
    def autocasting(self) -> Iterator[None]:
        with contextlib.ExitStack() as blocks:
            for arguments in self.autocasts:
                blocks.enter_context(torch.autocast(*arguments))
            yield


@contextlib.contextmanager
def quiet_refusals() -> Iterator[None]:
    """Calls are tried here that may be wrong. Fake tensors would log a traceback, and PyTorch would warn."""
    log = logging.getLogger(FakeTensor.__module__)
    was_disabled, log.disabled = log.disabled, True
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        log.disabled = was_disabled


def value_of(node: fx.Node) -> Any:
    return node.meta.get("example_value", node.meta.get("val"))


def name_of(node: fx.Node) -> str:
    return str(getattr(node.target, "__name__", node.target)).partition(".")[0]


def storages(node: fx.Node) -> set[int]:
    fakes = (each for each in tensors_in(value_of(node)) if _is_plain(each))
    return {each.untyped_storage()._cdata for each in fakes}


def _is_plain(value: Any) -> bool:
    return isinstance(value, FakeTensor) and value.layout is torch.strided and not value.is_nested


def can_run(node: fx.Node) -> bool:
    """Whether it is one of PyTorch's own functions, of tensors that have fake ones and of numbers."""
    is_own = node.op == "call_method" or (
        node.op == "call_function" and getattr(node.target, "__module__", None) in _PLAIN_MODULES
    )
    values = [value_of(each) for each in (node, *node.all_input_nodes)]
    return is_own and all(value is not None for value in values) and all(map(_is_plain, tensors_in(values)))


def run(node: fx.Node, value: Any) -> Any:
    """`value` gives that of each input node."""
    args, kwargs = fx.node.map_arg((node.args, node.kwargs), value)
    if node.op == "call_method":
        return getattr(args[0], node.target)(*args[1:], **kwargs)
    return node.target(*args, **kwargs)


def is_assertion(node: fx.Node) -> bool:
    return name_of(node).startswith(_WITHOUT_EFFECT)


def _may_write(node: fx.Node) -> bool:
    if isinstance(node.target, torch._ops.OpOverload):
        return bool(node.target._schema.is_mutable)
    if isinstance(node.target, torch._ops.OpOverloadPacket):
        schemas = (getattr(node.target, name)._schema for name in node.target.overloads())
        return any(schema.is_mutable and not any(a.is_out for a in schema.arguments) for schema in schemas)
    name = name_of(node)
    if getattr(node.target, "__module__", "") == "_operator":
        return name in _WRITING_OPERATORS
    return name.endswith("_") or bool(node.kwargs.get("inplace"))


def _listed(term: Term | list[Term]) -> list[Term]:
    return term if isinstance(term, list) else [term]


class GraphTerms:
    def __init__(self, graph: fx.Graph) -> None:
        self.terms = Terms()
        self.term: dict[fx.Node, Any] = {}  # a Term, or a list of them for several results
        self.stretch: dict[fx.Node, Stretch] = {}
        self.by_core: dict[Term, list[fx.Node]] = defaultdict(list)
        self.overwriter: dict[fx.Node, fx.Node] = {}  # its only user, whose write is taken for a new value
        self.writers: dict[int, fx.Node] = {}  # by storage, the last node that may write it
        self.effects: set[fx.Node] = set()
        self.fused: set[fx.Node] = set()
        self._carried: dict[tuple[fx.Node, int], Any] = {}
        self._now = Stretch(0, torch.is_grad_enabled())
        for node in graph.nodes:
            self.stretch[node] = self._now
            if node.op.startswith("call") and not self._record(node):
                self._note_effect(node)

    def term_in(self, node: fx.Node, stretch: Stretch) -> Any:
        """A value from before an effect, or one that no term explains, is a leaf."""
        if node in self.term and self.stretch[node] is stretch:
            return self.term[node]
        if (node, stretch.number) not in self._carried:
            # Only Dynamo's fake tensors are sure to tell.
            may_have = "example_value" not in node.meta
            leaves = [
                self.terms.leaf(each, stretch.records_gradients and (each.requires_grad or may_have))
                for each in tensors_in(value_of(node))
            ]
            if is_tensor := isinstance(value_of(node), Tensor):
                self.by_core[leaves[0]].append(node)
            self._carried[node, stretch.number] = leaves[0] if is_tensor else leaves
        return self._carried[node, stretch.number]

    def terms_of(self, node: fx.Node) -> list[Term]:
        return _listed(self.term[node])

    def input_terms(self, node: fx.Node) -> list[Term]:
        return [
            term for each in node.all_input_nodes for term in _listed(self.term_in(each, self.stretch[node]))
        ]

    def is_step(self, node: fx.Node, term: Any) -> bool:
        """Whether it computes this term itself, and no operator has taken it yet."""
        return self.term.get(node) is term and node not in self.fused

    def only_converts(self, node: fx.Node) -> bool:
        """Whether it has the values of an input, perhaps in another shape or dtype."""
        return any(self.term[node].core is term.core for term in self.input_terms(node))

    def substitute(self, old: fx.Node, new: fx.Node) -> None:
        """The new node stands for the same term, but is no longer a step that a pattern can take."""
        self.stretch[new], self.term[new] = self.stretch[old], self.term[old]
        self.fused.add(new)
        carried = {(new, number): term for (node, number), term in self._carried.items() if node is old}
        self._carried.update(carried)
        for term in (self.term[old], *carried.values()):
            self.by_core[term.core] = [new if node is old else node for node in self.by_core[term.core]]
        if old in self.overwriter:
            self.overwriter[new] = self.overwriter[old]

    def forget(self, node: fx.Node) -> None:
        if isinstance(term := self.term.pop(node, None), Term) and node in self.by_core[term.core]:
            self.by_core[term.core].remove(node)

    def is_written_after(self, node: fx.Node, place: fx.Node) -> bool:
        return any(self.writers[each] > place for each in storages(node) if each in self.writers)

    def _is_spare(self, node: fx.Node) -> bool:
        """Whether a write to it can be seen through its one user alone."""
        is_new = not any(storages(node) & storages(each) for each in node.all_input_nodes)
        is_made = node.op.startswith("call") and (is_new or node in self.overwriter.values())
        return is_made and len(node.users) == 1 and can_run(node)

    def _record(self, node: fx.Node) -> bool:
        """False if it may have an effect."""
        if node.op == "call_module":
            module = node.graph.owning_module.get_submodule(node.target)
            return type(module).__module__.startswith("torch.nn.") and not getattr(module, "inplace", False)
        if not can_run(node):
            is_custom = isinstance(node.target, (torch._ops.OpOverload, torch._ops.OpOverloadPacket))
            return is_assertion(node) or (is_custom and not _may_write(node) and "out" not in node.kwargs)
        if not (expected := tensors_in(value_of(node))):
            return isinstance(value_of(node), _NUMBERS) or is_assertion(node)
        if "attention" in name_of(node):
            return True
        recorder, before = Recorder(self.terms), {}

        def stand_ins(source: fx.Node) -> Any:
            value = value_of(source)
            if not (tensors := tensors_in(value)):
                return value
            terms = self.term_in(source, self._now)
            if not isinstance(value, Tensor):
                return [recorder.stand_in(*each) for each in zip(tensors, terms)]
            before[source] = recorder.stand_in(value, terms, self._is_spare(source)), terms
            return before[source][0]

        values = {source: stand_ins(source) for source in node.all_input_nodes}
        try:
            with expected[0].fake_mode, self._now.autocasting(), recorder.recording():
                results = tensors_in(run(node, values.__getitem__))
            terms = [recorder.term(each) for each in results]
        except Opaque:
            return not _may_write(node)
        except (Writes, *REFUSALS):
            return False
        overwritten = [source for source, (value, term) in before.items() if recorder.term(value) is not term]
        if _may_write(node) and not overwritten:
            return False
        self.overwriter.update(dict.fromkeys(overwritten, node))
        terms = [
            term
            if (term.dtype, term.shape) == (value.dtype, sizes(value.shape))
            else self.terms.leaf(value, True)
            for term, value in zip(terms, expected)
        ]
        self.term[node] = terms
        if isinstance(value_of(node), Tensor):
            self.term[node] = terms[0]
            self.by_core[terms[0].core].append(node)
        return True

    def _note_effect(self, node: fx.Node) -> None:
        name, now = name_of(node), replace(self._now, number=self._now.number + 1)
        if name == "_set_grad_enabled":
            now = replace(now, records_gradients=bool(node.args[0]))
        elif name == "_enter_autocast":
            now = replace(now, autocasts=(*now.autocasts, node.args))
        elif name == "_exit_autocast":
            now = replace(now, autocasts=now.autocasts[:-1])
        for source in node.all_input_nodes[: 1 if can_run(node) and "out" not in node.kwargs else None]:
            self.writers.update(dict.fromkeys(storages(source), node))
        self.effects.add(node)
        self._now = now
