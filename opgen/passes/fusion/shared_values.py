"""The computed values that a backward kernel must store, though it could compute them for each reader.

A gradient must add up a value's shares before its derivative multiplies them. Where that is infinite, shares
of both signs, or one of zero, would otherwise give NaN.
"""

from collections import defaultdict
from collections.abc import Sequence

from opgen.dtypes import Category
from opgen.frontend.known_sizes import KnownSizes
from opgen.graphs import in_dependency_order
from opgen.ir.graph import Node, Role
from opgen.ir.slots import PARTS, ShapeOp
from opgen.passes.fusion.cuts import are_likely_disjoint
from opgen.passes.fusion.rewriting import everywhere
from opgen.passes.fusion.updates import reaches


def _may_be_steep(node: Node) -> bool:
    """Whether its derivative can be infinite."""
    if node.role not in (Role.PRIMITIVE, Role.DEFINED) or node.dtype.highest is not Category.FLOAT:
        return False
    is_scaling = node.detail.name == "mul" and any(operand.on_host for operand in node.operands)
    return not is_scaling and node.detail.name not in ("_add", "_sub", "neg")


def _steps(node: Node) -> tuple[Node, ...]:
    return () if node.on_host or node.role in (Role.UPDATE, Role.REDUCE) else node.operands


def _read_for_own_update(results: Sequence[Node]) -> set[Node]:
    """The h of h[1:] *= 2."""
    found = set()
    for update in everywhere(results, Role.UPDATE):
        for part in in_dependency_order(update.operands[1:2], _steps):
            if part.role in (Role.VIEW, Role.LOOKUP) and (source := part.operands[0]).role is not Role.VIEW:
                found |= {source} if reaches(results, source, avoiding=update) else set()
    return found


def _read_in_overlapping_parts(known: KnownSizes, results: Sequence[Node]) -> set[Node]:
    """The h of h[1:] + h[:-1], of h - h[:1], and of windows and margins that repeat its elements."""
    views: dict[Node, list[int]] = defaultdict(list)
    read_whole = set(results)
    for node in in_dependency_order(results, lambda node: () if node.on_host else node.inputs):
        if node.role is Role.VIEW:
            views[node.operands[0]].append(node.detail)
        else:
            read_whole.update(node.inputs)
    return {
        source
        for source, own in views.items()
        if any(known.slots.op(view) in (ShapeOp.UNFOLD, ShapeOp.PAD) for view in own)
        or (
            any(known.slots.op(view) in PARTS for view in own)
            and (source in read_whole or (own[1:] and not are_likely_disjoint(known, own)))
        )
    }


def stored_for_gradient(known: KnownSizes, results: Sequence[Node]) -> set[Node]:
    shared = _read_for_own_update(results) | _read_in_overlapping_parts(known, results)
    return {node for node in shared if any(map(_may_be_steep, in_dependency_order([node], _steps)))}
