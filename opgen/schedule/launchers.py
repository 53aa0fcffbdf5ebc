"""The stages whose launch the host may give to a shared kernel, wholly or in part.

A gather keeps a slab of the table's columns in UB, and a longer table passes through in windows. A weighted
sum streams its rows through float32 sums. A store of rows finds repeated indices with a hash table in UB.
In a scatter each core owns a part of the table, and takes the values that land there in order. The 910b has
no scatter instruction, so it selects into each of a few rows, or else takes the elements one by one.
"""

from collections.abc import Iterator, Sequence

from opgen.dtypes import Dtype
from opgen.ir.graph import FIRST_SLOT, Node, Role, constant
from opgen.ir.operator import Operator
from opgen.ir.slots import Indexing
from opgen.ir.stages import SharedKernel, Stage

_GATHER = SharedKernel("gather", "LaunchWithGathers")
_LOOKUP_COPY = SharedKernel("lookup_copy", "LaunchLookupCopy")
_STORE_COPY = SharedKernel("store_copy", "LaunchStoreCopy")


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


def _terms(node: Node) -> list[Node]:
    """Of a sum of any number of values."""
    if (node := _unrounded(node)).role is Role.PRIMITIVE and node.detail.name == "_add":
        return [term for operand in node.operands for term in _terms(operand)]
    return [node]


def _bag(operator: Operator, stage: Stage, otherwise: SharedKernel | None) -> SharedKernel | None:
    """If it is sum((table[i] + other[j]) * weights) + a + b, masked by the sign of i, or a part of that."""

    def indexing(node: Node) -> Indexing | None:
        return operator.slots.indexing(stage.inputs[node.detail].slot) if node.role is Role.TENSOR else None

    def pair(nodes: Sequence[Node]) -> list[Node | None]:
        return [*nodes, None, None][:2]

    result, output = stage.results[0], stage.outputs[0]
    if stage.outputs[1:] or output.accumulates or not output.is_reduced:
        return None
    terms = _terms(result.operands[0] if result.role is Role.CAST else result)  # the store rounds
    totals = [term for term in terms if term.role is Role.REDUCE and term.detail.function.name == "_sum"]
    addends = [term for term in terms if term not in totals]
    if len(totals) != 1 or addends[2:]:
        return None
    product, outer_signs = _masked(totals[0].operands[0])
    for factor, weights in _operands(product, "mul"):
        summed, signs = (factor, outer_signs) if outer_signs else _masked(factor)
        rows, others = _terms(summed), [weights, signs, *pair(addends)]
        are_rows = not rows[2:] and all(indexing(n) in (Indexing.ROWS, Indexing.WRAPPED_ROWS) for n in rows)
        if are_rows and all(n.role is Role.TENSOR and indexing(n) is None for n in others if n):
            places = [str(node.detail) if node else "opgen::kNone" for node in (*pair(rows), *others)]
            mask = "kProduct" if outer_signs else "kRow" if signs else "kNothing"
            given = [
                *places,
                f"opgen::BagMask::{mask}",
                *([f"opgen::{otherwise.launcher}"] if otherwise else []),
            ]
            return SharedKernel("bag", f"LaunchBags<{', '.join(given)}>", otherwise)
    return None


def launcher_of(operator: Operator, stage: Stage) -> SharedKernel | None:
    """None if the stage's own kernels serve every call."""
    slots = operator.slots
    gather = _GATHER if any(may_pick_elements(operator, leaf.slot) for leaf in stage.inputs) else None
    copied = (stage.inputs[output.copy_of] for output in stage.outputs if output.copy_of is not None)
    copy = _LOOKUP_COPY if any(slots.indexing(leaf.slot) for leaf in copied) else None
    stored = (slots.indexing(output.slot) for output in stage.outputs if output.copy_of is not None)
    store = _STORE_COPY if set(stored) - {None, Indexing.FIRST_ROWS} else None
    return stage.shared or _bag(operator, stage, gather) or gather or store or copy
