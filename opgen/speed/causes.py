"""For each launch of a call, the line of the spec that brings it about."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from opgen.graphs import in_dependency_order
from opgen.ir.graph import Node, Role
from opgen.ir.operator import Operator
from opgen.ir.slots import RESHAPES, SPLITS, VIEWS, ShapeOp
from opgen.ir.sources import Source
from opgen.ir.stages import Cause, Stage
from opgen.passes.fusion.rewriting import SORTS, everywhere
from opgen.schedule.model import Kernel, StagedKernel

Record = dict[str, Any]
_OWN_SHAPES = (Role.VIEW, Role.CAT, Role.LOOKUP, Role.UPDATE, Role.REDUCE, Role.SORT, Role.WINDOWS)
_NEEDS_MEMORY = {
    Role.LOOKUP: "takes a table or indices that are computed, so they are stored first",
    Role.UPDATE: "is written from values that are stored first",
    Role.WINDOWS: "takes windows of values that are stored first",
    Role.SORT: "sorts values that are stored first",
}


def _stage_number(task: str) -> int:
    """As StageInNames of _common/host/task.h puts it."""
    return int(task.partition("/")[2] or 0)


def _below(node: Node) -> list[Node]:
    return in_dependency_order([node], lambda each: () if each.on_host else each.operands)


def _functions(node: Node) -> Counter[object]:
    return Counter(each.detail for each in _below(node) if each.role in (Role.PRIMITIVE, Role.REDUCE))


def _source(operator: Operator, node: Node) -> Source | None:
    """The innermost expression that holds it. Fusion has rebuilt the node, so it is the most alike."""
    holders: dict[Node, Source] = {}
    for branch in operator.branches:
        for named, source in branch.sources.items():
            holders = dict.fromkeys(_below(named), source) | holders
    if node in holders or node.role not in _OWN_SHAPES:
        return holders.get(node)
    own = _functions(node)
    alike = [other for other in holders if other.role is node.role and other.detail == node.detail]
    nearest = min(
        alike, key=lambda other: ((own | _functions(other)) - (own & _functions(other))).total(), default=node
    )
    return holders.get(nearest)


def _blamed(cause: Cause) -> tuple[Node, str]:
    value, reader = cause.value, cause.reader
    if not cause.is_stored:
        reasons = {
            Role.UPDATE: "is a write to a part of a tensor",
            Role.SORT: "is a sort",
            Role.WINDOWS: "takes windows",
        }
        return value, reasons.get(value.role, "is a result")
    if value.role is Role.CAT:
        return value, "is joined in memory, since no later kernel can take it piece by piece"
    if value.role is Role.VIEW:
        return value, "has another shape than the work around it, so its operand is stored first"
    if value.role in SORTS:
        return value, "is stored, since what follows has another shape than the sort keeps"
    if reader and reader.role is Role.VIEW:
        return reader, "is a view across the result of a reduction, which is stored first"
    if reader and reader.role in _NEEDS_MEMORY:
        return reader, _NEEDS_MEMORY[reader.role]
    if value.role is Role.REDUCE:
        return (
            value,
            "reduces over other dimensions or another shape than what reads it, so it is stored first",
        )
    return value, "is stored for a later launch"


def _merging_reshapes(operator: Operator, stage: Stage) -> Iterator[Node]:
    """The formula's, to one of which a failed view of the stage goes back."""
    slots = operator.slots
    for leaf in stage.inputs:
        slot = leaf.slot
        while slots.op(slot) in VIEWS and slots.op(slot) not in RESHAPES - SPLITS:
            slot = slots[slot].parent
        if slots.op(slot) in (ShapeOp.FLATTEN, ShapeOp.RESHAPE):
            views = (view for branch in operator.branches for view in everywhere(branch.sources, Role.VIEW))
            yield from (view for view in views if slots[view.detail].operands[1:] == slots[slot].operands[1:])


def _reasons(
    operator: Operator, stage: Stage, launch: Record, earlier: Sequence[Record]
) -> list[tuple[Node, str]]:
    """`earlier` are the launches for the same stage."""
    own, key = [_blamed(cause) for cause in stage.causes], launch["tiling_key"]
    if key is None and operator.is_backward and any(each["tiling_key"] for each in earlier):
        return [(node, "has a gradient whose shares are added up") for node, _ in own]
    if key is None and not stage.shared:
        reshapes = _merging_reshapes(operator, stage)
        copied = [(node, "cannot be a view of these strides, so it is a copy") for node in reshapes]
        return copied[:1] or [(node, "needs a shared kernel to copy or look up a tensor") for node, _ in own]
    if key and not any(each["tiling_key"] for each in earlier):
        return own
    if key and "InPasses" in key["name"] and (reductions := everywhere(stage.results, Role.REDUCE)):
        return [(reductions[0], "is shared among the cores, whose partial results this launch merges")]
    return [(node, "has parts of different shapes" if key else reason) for node, reason in own]


def _record(operator: Operator, node: Node, reason: str) -> Record:
    source = _source(operator, node)
    span = source.span if source else operator.spec.compute.span
    return {"place": span.place, "expression": source.quote if source else "", "reason": reason}


def launch_causes(kernels: Sequence[Kernel], launches: Sequence[Record]) -> list[list[Record]]:
    """Each launch has its `task` and its `tiling_key`, which is None for a kernel that operators share."""
    by_name, found = {kernel.operator.name: kernel for kernel in kernels}, list[list[Record]]()
    for at, launch in enumerate(launches):
        kernel = by_name.get(launch["task"].partition("/")[0].rpartition(":")[2])
        if kernel is None or not launches[1:]:
            found.append([])
            continue
        operator = kernel.operator
        if isinstance(kernel, StagedKernel):
            earlier = [each for each in launches[:at] if each["task"] == launch["task"]]
            reasons = _reasons(operator, kernel.all_stages[_stage_number(launch["task"])], launch, earlier)
        else:
            result = next(branch.results[0] for branch in operator.branches if branch.results)
            shared = (
                "has a gradient to add up" if operator.is_backward else "needs a copy, for a tensor's strides"
            )
            reasons = [(result, "is a result" if launch["tiling_key"] else shared)]
        records = (_record(operator, node, reason) for node, reason in reasons)
        found.append(list({tuple(record.values()): record for record in records}.values()))
    return found
