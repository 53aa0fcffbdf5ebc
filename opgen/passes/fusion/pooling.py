"""Giving each pooling, resampling and depthwise convolution its shared kernel, and its gradient too.

Input rows stream through UB and are combined, and Gather then picks the columns by tables that are built
once. The input's gradient runs the same kernels transposed, except for a maximum.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from opgen.dtypes import Category, Dtype
from opgen.ir import graph
from opgen.ir.dtype_rules import Typed, fixed
from opgen.ir.graph import Node, Role, Windows
from opgen.ir.slots import ShapeOp, Slots, Windowing
from opgen.ir.stages import Leaf, Part, SharedKernel, Stage, Write
from opgen.passes.fusion.grouping import numbered
from opgen.passes.fusion.rewriting import rebuilt
from opgen.passes.fusion.updates import reaches

_KERNELS: dict[object, str] = {Windowing.FILTER: "filter", Windowing.GRID: "sample"}


def _unwidened(value: Node) -> Node:
    """Without the conversions that leave a float as it is."""
    while value.role in (Role.PROMOTE, Role.COPY, Role.CAST):
        (inner,) = value.operands
        is_float = inner.dtype.base is value.dtype.base or inner.dtype.lowest is Category.FLOAT
        may_round = value.role is Role.CAST and value.dtype.possible != {Dtype.FLOAT32}
        if (
            may_round
            or not is_float
            or value.dtype.lowest is not Category.FLOAT
            or inner.tensors != value.tensors
        ):
            break
        value = inner
    return value


def _stored_value(result: Node) -> Node:
    """What a store rounds, if it is a float."""
    is_rounding = result.role is Role.CAST and result.dtype.lowest is Category.FLOAT
    is_rounding = is_rounding and result.operands[0].tensors == result.tensors
    return _unwidened(result.operands[0] if is_rounding else result)


def windows_in_results(results: Sequence[Node], places: Sequence[int]) -> Mapping[int, Node]:
    """By their place, the results that the kernel can store itself, since nothing else reads them."""
    found = {}
    for at, (result, place) in enumerate(zip(results, places, strict=True)):
        node = _stored_value(result)
        if node.role is Role.WINDOWS and not reaches([*results[:at], *results[at + 1 :]], node):
            found[place] = node
    return found


def _shared_kernel(slots: Slots, windows: Windows) -> SharedKernel:
    name = _KERNELS.get(slots[windows.slot].operands[1], "pool")
    arguments = "{}" + ", /*kIsTransposed=*/true" * windows.is_transposed
    return SharedKernel(name, f"Launch{name.title()}<{arguments}>", slot=windows.slot)


def windows_write(slots: Slots, node: Node, place: int, in_memory: Callable[[Node], Node]) -> Write:
    leaves = (in_memory(_unwidened(operand)) for operand in node.operands)
    own = [rebuilt(leaf, (), detail=replace(leaf.detail, operand=at)) for at, leaf in enumerate(leaves)]
    return Write(rebuilt(node, own), place, place, shared=_shared_kernel(slots, node.detail))


def reversed_windows(slots: Slots, write: Write) -> Stage:
    """They are linear in their first operand. The formula has the gradient of a filter's weights."""
    source, *others = write.value.operands
    seed, float32 = Leaf(slots.add(ShapeOp.GRADIENT, write.slot), operand=0), fixed(Dtype.FLOAT32)
    grad = graph.shaped(Role.TENSOR, seed, (), Typed(float32, write.value.tensors))
    windows, slot = replace(write.value.detail, is_transposed=True), source.detail.slot
    share = graph.shaped(Role.WINDOWS, windows, [grad, *others[:1]], Typed(float32, source.tensors))
    own = Write(share, slot, slot, accumulates=True, shared=_shared_kernel(slots, windows), cause=write.cause)
    return numbered(slots, [own], [Part(slot, None, (0,), seed=0)], [seed])
