"""The gradient of a stage: a stage that reads the same views, and adds a partial gradient to each.

A view is a map of indices, so a partial gradient goes back through the transpose of that map. Views that
cover a tensor once are stored in place. A broadcast tensor's is added up in UB, and finished by a second
launch. Views that overlap or leave gaps are added into float32 zeros, with a launch for each.
"""

from collections.abc import Container, Iterable, Sequence

from opgen.dtypes import Dtype
from opgen.frontend import gradient
from opgen.frontend.interpreter import Interpreter
from opgen.graphs import in_dependency_order
from opgen.ir import graph
from opgen.ir.dtype_rules import BOOL, Typed, fixed
from opgen.ir.graph import Node, Query, Role
from opgen.ir.slots import ShapeOp, Slots
from opgen.ir.stages import Leaf, Part, Stage, Write
from opgen.passes.fusion.contractions import reversed_contraction, terms_of
from opgen.passes.fusion.grouping import grouped, numbered
from opgen.passes.fusion.pooling import reversed_windows
from opgen.passes.fusion.rewriting import everywhere, rebuilt, transformed

_FLOAT32 = fixed(Dtype.FLOAT32)


def _reduced_nodes(values: Sequence[Node]) -> set[Node]:
    """What is made of numbers alone, as ones(n) is, leaves a reduced value reduced."""
    found: set[Node] = set()
    varying: set[Node] = set()
    for node in in_dependency_order(values, lambda node: node.operands):
        tensors = varying.intersection(node.operands)
        if tensors or node.role in (Role.TENSOR, Role.REDUCE):
            varying.add(node)
            holds_reduced = node.detail.is_reduced if node.role is Role.TENSOR else tensors <= found
            found |= {node} if (holds_reduced or node.role is Role.REDUCE) and not node.is_scan else set()
    return found


def _as_leaf(node: Node) -> Node:
    """A gradient's rule may bring in a position."""
    is_new = node.role is Role.TENSOR and not isinstance(node.detail, Leaf)
    return rebuilt(node, (), detail=Leaf(node.detail)) if is_new else node


def _takes_share(slots: Slots, leaf: Node, owners: Container[int]) -> bool:
    return gradient.may_have_gradient(leaf) and slots.owner(leaf.detail.slot) in owners


def _gradient_at(slots: Slots, slot: int) -> int:
    """What was stored by index has its gradient looked up."""
    if not slots.indexing(slot):
        return slots.add(ShapeOp.GRADIENT, slot)
    return slots.add(slots[slot].op, _gradient_at(slots, slots[slot].parent), *slots[slot].operands[1:])


def _reversed_stage(
    interpreter: Interpreter, writes: Sequence[Write], owners: Container[int]
) -> Stage | None:
    slots = interpreter.context.slots
    values = [write.value for write in writes]
    seeds = [Leaf(_gradient_at(slots, write.slot), write.is_reduced) for write in writes]
    grads = [
        graph.shaped(Role.TENSOR, seed, (), Typed(_FLOAT32, value.tensors))
        for seed, value in zip(seeds, values, strict=True)
    ]
    is_given = [graph.query(Query("loads", operand=at), BOOL) for at in range(len(writes))]
    reduced_values = gradient.ReducedValues(
        _reduced_nodes(values),
        {at for at, write in enumerate(writes) if write.is_reduced},
        next((write.reduced for write in writes if write.reduced), 0),
    )
    found = gradient.differentiate(interpreter, values, grads, is_given, reduced_values)
    shares = {leaf: share for leaf, share in found.items() if _takes_share(slots, leaf, owners)}
    accumulates = [
        Write(
            transformed([graph.shaped(Role.COPY, None, [share], Typed(_FLOAT32, leaf.tensors))], _as_leaf)[0],
            leaf.detail.slot,
            domain=0,
            is_reduced=leaf.detail.is_reduced,
            accumulates=True,
            cause=next(write.cause for write in writes if leaf in everywhere([write.value], Role.TENSOR)),
        )
        for leaf, share in shares.items()
    ]
    parts = []
    for at, write in enumerate(writes):
        own = set(everywhere([write.value], Role.TENSOR))
        outputs = tuple(index for index, leaf in enumerate(shares) if leaf in own)
        parts.append(Part(write.domain, write.reduced, outputs, seed=at))
    return numbered(slots, accumulates, parts, seeds) if accumulates else None


def reversed_stages(
    interpreter: Interpreter, writes: Sequence[Write], arguments: Iterable[int]
) -> list[Stage]:
    """Those that take the results' gradients back to these arguments."""
    slots, owners, on_the_way = interpreter.context.slots, set(arguments), set[Write]()
    for write in writes:
        leaves = everywhere([write.value], Role.TENSOR)
        if gradient.may_have_gradient(write.value) and any(_takes_share(slots, n, owners) for n in leaves):
            owners.add(slots.owner(write.slot))
            on_the_way.add(write)
    stages = []
    for group in grouped(slots, writes, for_gradients=True)[::-1]:
        others = []
        for write in (write for write in group if write in on_the_way):
            if write.value.role is Role.WINDOWS:
                is_wanted = _takes_share(slots, write.value.operands[0], owners)
                stages += [reversed_windows(slots, write)] if is_wanted else []
            elif terms := terms_of(write):
                takers = [
                    leaf for leaf in everywhere([terms], Role.TENSOR) if _takes_share(slots, leaf, owners)
                ]
                stages += reversed_contraction(interpreter, write, terms, takers)
            else:
                others.append(write)
        stages += filter(None, [_reversed_stage(interpreter, others, owners)])
    return stages
