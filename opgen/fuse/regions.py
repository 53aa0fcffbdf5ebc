"""The parts of a graph that could each be one operator: what lies between products and other calls."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto

from torch import fx

from opgen.runtime.bare_names import tensors_in
from opgen.runtime.graph_terms import GraphTerms, is_assertion, name_of, value_of
from opgen.runtime.terms import CAST, LEAF, reachable

_COPIES = ("cat", "stack", "concat")


class Kind(Enum):
    IDLE = auto()  # it gives its input's values again, as dropout does in evaluation
    VIEW = auto()
    CAST = auto()  # among floats
    WORK = auto()


@dataclass(frozen=True)
class Region:
    nodes: tuple[fx.Node, ...]  # in the graph's order

    @property
    def inputs(self) -> list[fx.Node]:
        sources = (source for node in self.nodes for source in node.all_input_nodes)
        return [source for source in dict.fromkeys(sources) if source not in self.nodes]

    @property
    def outputs(self) -> list[fx.Node]:
        return [node for node in self.nodes if any(user not in self.nodes for user in users_of(node))]


def users_of(node: fx.Node) -> list[fx.Node]:
    return [user for user in node.users if not is_assertion(user)]


def is_weight(node: fx.Node) -> bool:
    return node.op == "placeholder" and any(word in node.name for word in ("_parameters_", "_buffers_"))


def _is_static(node: fx.Node) -> bool:
    """Not a number that a tensor holds, nor a tensor whose shape depends on values."""
    tensors = tensors_in(value_of(node))
    return bool(tensors) and all(type(size) is int for each in tensors for size in each.shape)


def kind_of(node: fx.Node, graph: GraphTerms) -> Kind | None:
    """None for what is left to torch_npu: products, lookups in weights, and what has the example's sizes
    written into it, as `arange` and `expand` do."""
    if (
        node not in graph.term
        or not node.all_input_nodes
        or not all(map(_is_static, (node, *node.all_input_nodes)))
    ):
        return None
    own, sources = graph.terms_of(node), graph.input_terms(node)
    steps = {term.op for term in reachable(own, sources)}
    if not any(term.inputs or term in sources for term in own):
        return None
    if name_of(node) in ("expand", "broadcast_to") or steps & {
        LEAF,
        "mm",
        "bmm",
        "addmm",
        "baddbmm",
        "mv",
        "convolution",
    }:
        return None
    if "embedding" in steps and any(map(is_weight, node.all_input_nodes)):
        return None
    if own[0] is sources[0] and not isinstance(value_of(node.all_input_nodes[0]), tuple | list):
        return Kind.IDLE
    if steps == {CAST}:
        return Kind.CAST
    return Kind.VIEW if {term.viewed for term in own} <= {term.viewed for term in sources} else Kind.WORK


class RegionFinder:
    def __init__(self, graph: GraphTerms, can_fuse: Callable[[fx.Node, Kind], bool]) -> None:
        self.graph = graph
        kinds = ((node, kind_of(node, graph)) for node in graph.stretch)
        self.kinds = {node: kind for node, kind in kinds if kind and can_fuse(node, kind)}
        # The other calls on the longest way to a node. Nodes of one level never wait for each other's users.
        self.level: dict[fx.Node, tuple[int, int]] = {}
        for node, stretch in graph.stretch.items():
            before = (self.level[each][1] + (each not in self.kinds) for each in node.all_input_nodes)
            self.level[node] = stretch.number, max(before, default=0)

    def regions(self) -> list[Region]:
        groups = self._connected(self.kinds, lambda a, b: self.level[a] == self.level[b])
        return [region for nodes in self._sunk(groups) for region in self.trimmed(nodes)]

    def siblings(self, regions: Iterable[Region]) -> Iterator[list[Region]]:
        """Those of one level that read the same activation, as the rotations of queries and keys do."""
        readers = defaultdict(list)
        for region in regions:
            for source in region.inputs:
                if not is_weight(source):
                    readers[source, max(map(self.level.__getitem__, region.nodes))].append(region)
        return (each for each in readers.values() if each[1:])

    def trimmed(self, nodes: Collection[fx.Node]) -> list[Region]:
        """Without the steps at its edges that are free outside it. The rest may fall apart."""
        kept = set(nodes)
        while loose := {node for node in kept if self._is_loose(node, kept)}:
            kept -= loose
        groups = self._connected(sorted(kept), lambda a, b: True)
        return [Region(tuple(sorted(group))) for group in groups]

    def _is_loose(self, node: fx.Node, kept: set[fx.Node]) -> bool:
        kind, sources = self.kinds[node], node.all_input_nodes
        inner_users = [user for user in node.users if user in kept]
        is_list = isinstance(value_of(node), tuple | list)
        if not inner_users:
            if name_of(node) in _COPIES:  # such as the one that extends a cache
                return not kept.issuperset(sources)
            is_item = (
                kind is Kind.VIEW and self.kinds.get(sources[0]) is Kind.WORK and name_of(node) == "getitem"
            )
            is_result = is_item and isinstance(value_of(sources[0]), tuple | list)
            return not users_of(node) or is_list or (kind in (Kind.IDLE, Kind.VIEW) and not is_result)
        if kind not in (Kind.IDLE, Kind.VIEW) or any(source in kept for source in sources):
            return False
        if kind is Kind.IDLE and is_weight(sources[0]):  # which has a name
            return False
        if isinstance(value_of(sources[0]), tuple | list):
            return True
        is_alone = sum(user in kept for user in sources[0].users) == 1
        return len(inner_users) < len(users_of(node)) if is_list else is_alone

    def _connected(
        self, nodes: Collection[fx.Node], joins: Callable[[fx.Node, fx.Node], bool]
    ) -> list[set[fx.Node]]:
        groups, unseen = [], set(nodes)
        for start in nodes:
            group, pending = set(), [start]
            while pending:
                if (node := pending.pop()) in unseen:
                    unseen.remove(node)
                    group.add(node)
                    near = [*node.all_input_nodes, *node.users]
                    pending += [each for each in near if each in unseen and joins(node, each)]
            groups += [group] if group else []
        return groups

    def _sunk(self, groups: list[set[fx.Node]]) -> list[set[fx.Node]]:
        """A group that only one later group reads joins it, unless that would compute it many times over."""
        owner = {node: group for group in groups for node in group}
        for group in sorted(groups, key=max, reverse=True):
            region = Region(tuple(group))
            edges = [(node, user) for node in group for user in users_of(node) if user not in group]
            readers = {id(owner.get(user)): owner.get(user) for _, user in edges}
            if len(readers) != 1 or not (reader := readers.popitem()[1]):
                continue
            is_cheap = all(map(is_weight, region.inputs)) or Kind.WORK not in map(self.kinds.get, group)
            is_alike = all(_elements(node) >= _elements(user) for node, user in edges)
            if (is_cheap or is_alike) and self.level[max(group)][0] == self.level[max(reader)][0]:
                reader |= group
                owner.update(dict.fromkeys(group, reader))
        return list({id(group): group for group in owner.values()}.values())


def _elements(node: fx.Node) -> int:
    return int(getattr(value_of(node), "numel", lambda: 0)())
