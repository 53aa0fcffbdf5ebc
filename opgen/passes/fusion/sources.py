"""Finding a stage's nodes in the formula. Fusion has rebuilt them with other shapes, and without views."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable

from opgen.graphs import in_dependency_order
from opgen.ir.graph import Node, Role
from opgen.ir.operator import Branch
from opgen.ir.slots import Slots
from opgen.ir.sources import Source
from opgen.ir.stages import Stage

_VIEWS = (Role.VIEW, Role.LOOKUP)


class _Outlines:
    """Numbers nodes, alike if they apply the same functions to views of the same tensors."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}

    def of(self, roots: Iterable[Node], storage: Callable[[int], int]) -> dict[Node, int]:
        found: dict[Node, int] = {}
        for node in in_dependency_order(roots, lambda node: () if node.on_host else node.inputs):
            if not node.on_host and node.role in (*_VIEWS, Role.DEFINED, Role.PROMOTE):
                found[node] = found[node.inputs[0]]
                continue
            outline: Hashable = node
            if node.role is Role.TENSOR:
                outline = storage(node.detail)
            elif not node.on_host:
                what = node.detail.function if node.role is Role.REDUCE else node.detail
                outline = node.role, what, *(found[operand] for operand in node.inputs)
            found[node] = self._numbers.setdefault(outline, len(self._numbers))
        return found


def stage_sources(stage: Stage, branch: Branch, slots: Slots) -> dict[Node, Source]:
    """In the formula's order. Where two expressions look alike, neither is named."""
    outlines = _Outlines()
    named = [node for node in branch.sources if not node.on_host and node.role not in (*_VIEWS, Role.TENSOR)]
    in_formula, in_stage = outlines.of(named, slots.owner), defaultdict(list)
    for node, outline in outlines.of(stage.results, lambda at: slots.owner(stage.inputs[at].slot)).items():
        in_stage[outline].append(node)
    rivals = Counter(in_formula[node] for node in named)
    unique = (node for node in named if rivals[in_formula[node]] == 1)
    return {own: branch.sources[node] for node in unique for own in in_stage[in_formula[node]]}
