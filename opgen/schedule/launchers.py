"""The stages whose launch the host may give to a shared kernel, wholly or in part."""

from collections.abc import Iterator

from opgen.dtypes import Dtype
from opgen.ir.graph import FIRST_SLOT, Node, Role, constant
from opgen.ir.operator import Operator
from opgen.ir.slots import Indexing
from opgen.ir.stages import SharedKernel, Stage

_GATHER = SharedKernel("gather", "LaunchWithGathers")


def may_pick_elements(operator: Operator, slot: int) -> bool:
    """A lookup surely picks whole rows if `shapes` gives its table further dimensions."""
    slots = operator.slots
    if slots.indexing(slot) in (None, Indexing.ALONG):
        return slots.indexing(slot) is not None
    table, _, dim, _ = slots[slots.root(slot)].operands
    name = operator.arguments[table].name if isinstance(table, int) and table < FIRST_SLOT else ""
    sizes = [size for size in operator.spec.shapes.get(name, ()) if size.value != "..."]
    return dim is not constant(0) or len(sizes) < 2


def _unrounded(node: Node) -> Node:
    """Without the conversions that leave a float as it is."""
    while node.role is Role.PROMOTE or (node.role is Role.CAST and node.dtype.possible == {Dtype.FLOAT32}):
        (node,) = node.operands
    return node


def _operands(node: Node, function: str) -> Iterator[tuple[Node, Node | None]]:
    """In both orders, if it is that function of two. Otherwise it is the only one."""
    if (node := _unrounded(node)).role is Role.PRIMITIVE and node.detail.name == function:
        first, second = map(_unrounded, node.operands)
        yield from ((first, second), (second, first))
    else:
        yield node, None


def _masked(node: Node) -> tuple[Node, Node | None]:
    """The x and the i of where(i >= 0, x, 0)."""
    if (node := _unrounded(node)).role is Role.WHERE:
        test, value, otherwise = node.operands
        is_sign = test.role is Role.PRIMITIVE and test.detail.name == "ge" and test.operands[1] is constant(0)
        if is_sign and otherwise.constant == 0:
            return _unrounded(value), test.operands[0]
    return node, None


def _bag(operator: Operator, stage: Stage) -> SharedKernel | None:
    """If it is sum(table[i] * weights) + addend, with or without those two and a mask of negative indices."""

    def is_lookup(node: Node) -> bool:
        return (
            node.role is Role.TENSOR and operator.slots.indexing(stage.inputs[node.detail].slot) is not None
        )

    result, output = stage.results[0], stage.outputs[0]
    if stage.outputs[1:] or output.accumulates or not output.is_reduced:
        return None
    # The store rounds.
    for total, addend in _operands(result.operands[0] if result.role is Role.CAST else result, "_add"):
        if total.role is not Role.REDUCE or total.detail.function.name != "_sum":
            continue
        product, outer_signs = _masked(total.operands[0])
        for factor, weights in _operands(product, "mul"):
            rows, signs = (factor, outer_signs) if outer_signs else _masked(factor)
            others = weights, signs, addend
            if is_lookup(rows) and all(n.role is Role.TENSOR and not is_lookup(n) for n in others if n):
                places = ", ".join(str(node.detail) if node else "opgen::kNone" for node in (rows, *others))
                mask = "kProduct" if outer_signs else "kRow" if signs else "kNothing"
                return SharedKernel("bag", f"LaunchBags<{places}, opgen::BagMask::{mask}>")
    return None


def launcher_of(operator: Operator, stage: Stage) -> SharedKernel | None:
    """None if the stage's own kernels serve every call."""
    picks_elements = any(may_pick_elements(operator, leaf.slot) for leaf in stage.inputs)
    return stage.shared or (_GATHER if picks_elements else _bag(operator, stage))
