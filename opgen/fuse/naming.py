"""Names for operators, arguments and variables, from the model's own classes, functions and variables."""

import keyword
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from itertools import count

from torch import fx

from opgen.frontend.intrinsics import MODULES
from opgen.fuse.regions import Region, is_weight
from opgen.runtime.graph_terms import name_of
from opgen.spec.names import fault_in_name

_WORDS = r"[A-Z]+\d*(?![a-z])|[A-Z]?[a-z]+\d*"
_MOST_LABELS = 4
_LONGEST = 40
_OF_OPERATORS = {"truediv": "div", "iadd": "add", "imul": "mul", "isub": "sub", "getitem": "index"}
_TAKEN = (*MODULES, "eps", "abs", "len", "float", "int", "out", "grad", "result", "index")


def _is_usable(name: str) -> bool:
    return bool(name) and not fault_in_name(name) and not keyword.iskeyword(name) and name not in _TAKEN


def unused(stem: str, taken: Collection[str]) -> str:
    return next(name for at in count(1) if (name := stem + f"_{at}" * (at > 1)) not in taken)


def variable_name(node: fx.Node) -> str:
    """Dynamo names a node after the variable that it is first assigned to, or else after its function."""
    stem = re.sub(r"_\d+$", "", node.name)
    is_assigned = re.search(rf"\b{re.escape(stem)}\b[\w, ]*=[^=]", node.meta.get("stack_trace") or "")
    return stem if is_assigned and _is_usable(stem) else ""


def _modules(node: fx.Node) -> list[tuple[str, str, str]]:
    """From the outermost in: the call's key, the module's path and the name of its class."""
    stack = node.meta.get("nn_module_stack", {})
    return [(key, path, getattr(kind, "__name__", str(kind))) for key, (path, kind) in stack.items()]


def _tensor_name(node: fx.Node) -> str:
    if node.op == "placeholder":
        name = re.split(r"_(?:parameters|buffers)_", node.name)[-1] if is_weight(node) else node.name[2:]
        return "" if name.startswith(("args", "stack")) else name.strip("_")
    made_by = re.split(r"[.\['\]]+", _modules(node)[-1][1].strip("']"))[-1] if _modules(node) else ""
    return variable_name(node) or (made_by.removesuffix("_proj") if name_of(node) == "linear" else "")


def argument_names(places: Sequence[Sequence[fx.Node]]) -> list[str]:
    """`places` has the arguments at each place. An activation keeps a name only if all agree on it."""
    names: list[str] = []
    is_alone = sum(not is_weight(node) for node in places[0]) == 1
    for nodes in zip(*places, strict=True):
        found = {_tensor_name(node) for node in (nodes[:1] if is_weight(nodes[0]) else nodes)}
        name = found.pop() if len(found) == 1 and (is_weight(nodes[0]) or not is_alone) else ""
        plain = next((each for each in "xyz" if each not in names), "x")
        names.append(unused(name if _is_usable(name) else plain, names))
    return names


class OperatorNamer:
    def __init__(self, work: Collection[fx.Node]) -> None:
        """`work` has all of the graph's nodes but views and casts."""
        self._members: dict[Hashable, set[fx.Node]] = defaultdict(set)
        for node in work:
            for key, _ in self._scopes(node):
                self._members[key].add(node)
        self._work = work
        classes = {kind for node in work for _, _, kind in _modules(node)}
        words = [tuple(re.findall(_WORDS, kind)) for kind in sorted(classes)]
        starts = Counter(each[:length] for each in words for length in range(1, len(each)))
        # Llama, of LlamaRMSNorm
        self._model = max((start for start, count in starts.items() if count > 2), key=len, default=())

    @staticmethod
    def _scopes(node: fx.Node) -> Iterator[tuple[Hashable, str]]:
        """The calls of modules and functions that a node lies in, from the outermost in."""
        modules = _modules(node)
        yield from ((key, kind) for key, _, kind in modules)
        frames = re.findall(r'File "(.*)", line (\d+), in (\w+)', node.meta.get("stack_trace") or "")
        first = max((at + 1 for at, frame in enumerate(frames) if frame[2] == "forward"), default=0)
        for at in range(first, len(frames)):
            yield (tuple(modules), tuple(frames[:at])), frames[at][2]

    def _scope_of(self, node: fx.Node, covered: Collection[fx.Node]) -> str:
        """The class or function of the largest call that is fused whole, but not a mere wrapper of it."""
        whole = [(self._members[key], label) for key, label in self._scopes(node)]
        whole = [
            (members, label) for members, label in whole if len(members) > 1 and members.issubset(covered)
        ]
        return next((label for members, label in reversed(whole) if members == whole[0][0]), "")

    def _label(self, node: fx.Node, covered: Collection[fx.Node]) -> str:
        words = re.findall(_WORDS, self._scope_of(node, covered))
        if tuple(words[: len(self._model)]) == self._model:
            words = words[len(self._model) :]
        label = "_".join(word.lower() for word in words if word != "Activation")
        return label or _OF_OPERATORS.get(name_of(node), name_of(node).strip("_"))

    def name_and_doc(self, places: Sequence[Region], taken: Collection[str]) -> tuple[str, str]:
        covered = {node for region in places for node in region.nodes}
        work = [node for node in places[0].nodes if node in self._work]
        labels = [*dict.fromkeys(self._label(node, covered) for node in work)]
        if labels[_MOST_LABELS:]:
            labels = [labels[0], "to", labels[-1]]
        stem = "_".join(labels)[:_LONGEST].strip("_")
        name = unused(stem if labels[1:] or _is_usable(stem) else f"fused_{stem}", taken)
        scopes = (self._scope_of(node, covered) or [("", "", ""), *_modules(node)][-1][2] for node in work)
        origin = " and ".join(dict.fromkeys(filter(None, scopes)))
        return name, origin and f"From {origin}."
