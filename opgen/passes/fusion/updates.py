"""Where the writes to parts of tensors are made, so that the rest of each is copied once at most.

A run of updates shares one tensor, as it does in Python, and the last one's may be a result. A 16-bit result
rounds what it holds, so an update that is read again goes there only if it has nothing to round.
"""

from collections.abc import Sequence

from opgen.dtypes import HALVES
from opgen.graphs import in_dependency_order
from opgen.ir.graph import FIRST_SLOT, Node, Role, StoreMode, Update
from opgen.passes.fusion.rewriting import everywhere


def _unconverted(value: Node) -> Node:
    while value.role in (Role.COPY, Role.PROMOTE):
        (inner,) = value.operands
        if inner.dtype.base is not value.dtype.base:
            break
        value = inner
    return value


def _is_rounded(value: Node) -> bool:
    """Whether its own dtype holds it exactly."""
    value = _unconverted(value)
    if HALVES.isdisjoint(value.dtype.possible) or value.role is Role.CAST:
        return True
    match value.role:
        case Role.VIEW | Role.LOOKUP:
            return _is_rounded(value.operands[0])
        case Role.COPY:
            while value.role in (Role.COPY, Role.CAST, Role.PROMOTE):
                (value,) = value.operands
            return value.constant in range(-256, 257)
        case Role.UPDATE:
            return value.detail.mode is StoreMode.SET and all(map(_is_rounded, value.operands[:2]))
    return value.role is Role.TENSOR and value.detail < FIRST_SLOT


def reaches(roots: Sequence[Node], target: Node, avoiding: Node | None = None) -> bool:
    return target in in_dependency_order(roots, lambda node: () if node is avoiding else node.operands)


def shared_tensors(results: Sequence[Node], destinations: Sequence[int]) -> dict[Update, int | Update]:
    """For an update, the result that it is made in, or the last update of its run. Others have none."""
    homes: dict[Update, int | Update] = {}
    for node in reversed(everywhere(results, Role.UPDATE)):
        base, is_set = _unconverted(node.operands[0]), node.detail.mode is StoreMode.SET
        places = [at for at, result in enumerate(results) if _unconverted(result) is node]
        if places and node.detail not in homes:
            is_read = reaches([*results[: places[-1]], *results[places[-1] + 1 :]], node)
            if _is_rounded(node) if is_read else is_set or _is_rounded(base):
                homes[node.detail] = destinations[places[-1]]
        home = homes.get(node.detail, node.detail)
        if base.role is Role.UPDATE and not reaches(results, base, avoiding=node):
            is_read = not is_set or reaches(node.operands[1:], base)
            has_own_base = base.detail.mode is StoreMode.SET or _is_rounded(base.operands[0])
            if isinstance(home, Update) or (_is_rounded(base) if is_read else has_own_base):
                homes[base.detail] = home
    return homes
