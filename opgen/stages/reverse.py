"""The gradient of a stage: a stage that reads the same views, and deposits a share on each."""

from collections.abc import Sequence

from opgen.dtypes import Dtype
from opgen.formula import gradient, graph
from opgen.formula.dtype_rules import BOOL, Typed, fixed
from opgen.formula.graph import Node, Query, Role
from opgen.formula.interpreter import Interpreter
from opgen.formula.slots import Derive
from opgen.graphs import in_dependency_order
from opgen.stages.grouping import numbered
from opgen.stages.model import Leaf, Part, Stage, Write
from opgen.stages.rewriting import everywhere, rebuilt, transformed

_FLOAT32 = fixed(Dtype.FLOAT32)


def _narrow_nodes(values: Sequence[Node]) -> set[Node]:
    narrow: set[Node] = set()
    for node in in_dependency_order(values, lambda node: node.operands):
        tensors = [operand for operand in node.operands if not operand.on_host]
        if node.role is Role.TENSOR:
            narrow |= {node} if node.detail.narrow else set()
        elif node.role is Role.REDUCE or (tensors and narrow.issuperset(tensors)):
            narrow.add(node)
    return narrow


def _as_leaf(node: Node) -> Node:
    """A gradient's rule may bring in a position."""
    is_new = node.role is Role.TENSOR and not isinstance(node.detail, Leaf)
    return rebuilt(node, (), detail=Leaf(node.detail)) if is_new else node


def reversed_stage(interpreter: Interpreter, writes: Sequence[Write]) -> Stage | None:
    slots = interpreter.context.slots
    writes = [write for write in writes if gradient.may_have_gradient(write.value)]
    values = [write.value for write in writes]
    seeds = [Leaf(slots.add(Derive.GRADIENT, write.slot), write.narrow) for write in writes]
    grads = [
        graph.shaped(Role.TENSOR, seed, (), Typed(_FLOAT32, value.tensors))
        for seed, value in zip(seeds, values, strict=True)
    ]
    is_given = [graph.query(Query("loads", operand=at), BOOL) for at in range(len(writes))]
    narrowness = gradient.Narrowness(
        _narrow_nodes(values),
        {at for at, write in enumerate(writes) if write.narrow},
        next((write.reduced for write in writes if write.reduced), 0),
    )
    shares = gradient.differentiate(interpreter, values, grads, is_given, narrowness)
    deposits = [
        Write(
            transformed([graph.shaped(Role.COPY, None, [share], Typed(_FLOAT32, leaf.tensors))], _as_leaf)[0],
            leaf.detail.slot,
            domain=0,
            narrow=leaf.detail.narrow,
            deposits=True,
        )
        for leaf, share in shares.items()
    ]
    parts = []
    for at, write in enumerate(writes):
        own = set(everywhere([write.value], Role.TENSOR))
        outputs = tuple(index for index, leaf in enumerate(shares) if leaf in own)
        parts.append(Part(write.domain, write.reduced, outputs, seed=at))
    return numbered(deposits, parts, seeds) if deposits else None
