"""The gradients of a product of matrices, each as a sum of its own, so that none stores the terms."""

from collections.abc import Container
from dataclasses import replace

from opgen.dtypes import Dtype
from opgen.frontend import gradient
from opgen.frontend.interpreter import Interpreter
from opgen.frontend.library import library
from opgen.ir import graph
from opgen.ir.dtype_rules import Typed, fixed
from opgen.ir.graph import Node, Role
from opgen.ir.slots import ShapeOp
from opgen.ir.stages import Leaf, Part, Stage, Write
from opgen.passes.fusion.grouping import numbered
from opgen.passes.fusion.rewriting import everywhere

_FLOAT32 = fixed(Dtype.FLOAT32)


def is_contraction(node: Node) -> bool:
    """Only a backward operator's formula marks them."""
    return node.role is Role.REDUCE and node.operands[0].detail is library()["_terms"]


def terms_of(write: Write) -> Node | None:
    """If the write is a contraction and nothing else."""
    value = write.value
    while value.role is Role.PROMOTE:
        (value,) = value.operands
    is_alone = write.is_reduced and is_contraction(value) and not everywhere(value.operands, Role.REDUCE)
    return value.operands[0] if is_alone else None


def reversed_contraction(
    interpreter: Interpreter, write: Write, terms: Node, takers: Container[Node]
) -> list[Stage]:
    """A stage for each of the leaves that take a share. It sums along the dimensions that the leaf lacks."""
    context, slots = interpreter.context, interpreter.context.slots
    seed = Leaf(slots.add(ShapeOp.GRADIENT, write.slot))
    grad = graph.shaped(Role.TENSOR, seed, (), Typed(_FLOAT32, terms.tensors))
    shares = gradient.differentiate(
        interpreter, [terms], [grad], [graph.constant(True)], gradient.ReducedValues()
    )
    stages = []
    for leaf, share in shares.items():
        if leaf not in takers:
            continue
        slot, reduced = leaf.detail.slot, None
        share = graph.shaped(Role.COPY, None, [share], Typed(_FLOAT32, terms.tensors))
        if slots.has_strides(slot):  # rows that were looked up go back whole
            dims = slots.add(ShapeOp.UNIT_DIMS, slot, write.domain)
            reduced = slots.add(ShapeOp.REDUCED, write.domain, dims, graph.constant(False))
            share = context.reduction(library()["_sum"], reduced, [share])
            slot = slots.add(ShapeOp.EXPAND, slot, reduced)
        own = Write(share, slot, write.domain, reduced, is_reduced=bool(reduced), accumulates=True)
        own = replace(own, cause=write.cause)
        stages.append(numbered(slots, [own], [Part(write.domain, reduced, (0,), seed=0)], [seed]))
    return stages
