"""What a kernel of whole rows takes each of a stage's tensors to be. The host checks these guesses.

An input is taken for a shared row if its `shapes` lack the others' leading dimensions, or without `shapes`,
if nothing reduces it. `scale[:, None]` is taken for a value for each row, and `cos[:, None]` beside a tensor
of heads for a row for each group.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import Literal

from opgen.ir.graph import Node, Role
from opgen.ir.instructions import Op
from opgen.ir.operator import Operator
from opgen.ir.program import Loaded, Program
from opgen.ir.routine import Output, Routine
from opgen.ir.slots import PARTS, VIEWS, ShapeOp
from opgen.ir.stages import Stage
from opgen.ir.values import Value, broadcast, load
from opgen.passes.fusion.rewriting import everywhere
from opgen.passes.if_conversion import rewritten
from opgen.schedule.model import Access


def _declared_shapes(operator: Operator) -> dict[int, list[str]]:
    shapes = operator.spec.shapes
    named = ((at, argument.name) for at, argument in enumerate(operator.arguments))
    return {at: [str(size.value) for size in shapes[name]] for at, name in named if name in shapes}


def _reduced_inputs(stage: Stage) -> set[int]:
    return {leaf.detail for leaf in everywhere(everywhere(stage.results, Role.REDUCE), Role.TENSOR)}


def shared_arguments(operator: Operator, stage: Stage) -> set[int]:
    """Those whose shapes lack the others' leading dimensions. Without shapes, those that are not reduced."""
    shapes = _declared_shapes(operator)
    if any("..." in sizes for sizes in shapes.values()):
        return {at for at, sizes in shapes.items() if "..." not in sizes}
    leading = {size for sizes in shapes.values() for size in sizes[:-1]} - {"1"}
    if leading and (rows := {at for at, sizes in shapes.items() if sizes and leading.isdisjoint(sizes)}):
        return rows
    if operator.is_backward or not (reduced := _reduced_inputs(stage)):
        return set()
    roots = [operator.slots.root(leaf.slot) for leaf in stage.inputs]
    return {root for root in roots if root < operator.spec.bits_arguments.start} - {
        roots[at] for at in reduced
    }


def _unit_dim(operator: Operator, slot: int) -> Literal["last", "inner"] | None:
    """Where it has a dimension of one element, before it is broadcast. A leading one does not count."""
    slots, shapes = operator.slots, _declared_shapes(operator)
    while slots.op(slot) in (*PARTS, ShapeOp.EXPAND):
        slot = slots[slot].parent
    if slots.op(slot) is not ShapeOp.UNSQUEEZE:
        sizes = shapes.get(slot, [])[1:]
        return "last" if sizes[-1:] == ["1"] else "inner" if "1" in sizes else None
    dim, sizes = slots[slot].operands[-1], shapes.get(slots[slot].parent, ["..."])
    assert isinstance(dim, Node)
    if dim.constant == 0 or not slots.has_strides(slot):
        return None
    return "last" if dim.constant in (-1, -1 if "..." in sizes else len(sizes)) else "inner"


def rows_for_groups(operator: Operator, stage: Stage) -> set[int]:
    """Inputs such as `cos[:, None]`, beside one that has every row. A lookup takes their place."""
    slots, shared = operator.slots, shared_arguments(operator, stage)
    if not all(slots.has_strides(leaf.slot) for leaf in stage.inputs):
        return set()
    own = {at: leaf.slot for at, leaf in enumerate(stage.inputs) if slots.root(leaf.slot) not in shared}
    dims = {at: _unit_dim(operator, slot) for at, slot in own.items() if not stage.inputs[at].is_reduced}
    return {at for at, dim in dims.items() if dim == "inner"} if None in dims.values() else set()


def _splits_rows(operator: Operator, slot: int) -> bool:
    """Whether it divides a slice of wider rows, as `qkv[:, :n].view(T, heads, D)` does."""
    slots = operator.slots
    while slots.op(slot) in VIEWS:
        op, slot = slots.op(slot), slots[slot].parent
        if op in (ShapeOp.UNFLATTEN, ShapeOp.SPLIT_DIMS, ShapeOp.RESHAPE) and slots.has_gaps(slot):
            return True
    return False


def with_columns_reduced(operator: Operator, stage: Stage, program: Program) -> Program:
    """An input such as `scale[:, None]` is read as one value for each row, and not as a tile."""
    columns = {at for at, leaf in enumerate(stage.inputs) if _unit_dim(operator, leaf.slot) == "last"}

    def stand_in(value: Value) -> Value | None:
        if value.op is not Op.LOAD or value.is_reduced or value.detail.argument not in columns:
            return None
        return broadcast(load(replace(value.detail, is_reduced=True), value.kind))

    return program.storing(rewritten(program.roots, stand_in)) if columns else program


def accesses_of(operator: Operator, stage: Stage, routine: Routine) -> tuple[Access, ...]:
    """By operand of the routine."""
    slots, shared = operator.slots, shared_arguments(operator, stage)
    for_groups = rows_for_groups(operator, stage)

    def of_input(loaded: Loaded) -> Access:
        root = slots.root(stage.inputs[loaded.argument].slot)
        if slots.op(root) is ShapeOp.LOOKUP:
            return Access.PICKED_ROW
        if loaded.argument in for_groups:
            return Access.GROUP_ROW
        return Access.PER_ROW if loaded.is_reduced else Access.SHARED_ROW if root in shared else Access.ROWS

    def of_output(output: Output) -> Access:
        own = stage.outputs[output.result]
        is_summed = own.accumulates and slots.root(own.slot) in shared
        return Access.PER_ROW if output.is_reduced else Access.SUMMED_ROW if is_summed else Access.ROWS

    return (*map(of_input, routine.inputs), *map(of_output, routine.outputs))


def is_in_groups(operator: Operator, stage: Stage, accesses: Collection[Access]) -> bool:
    views = [*(leaf.slot for leaf in stage.inputs), *(output.slot for output in stage.outputs)]
    shares_rows = Access.PICKED_ROW in accesses or Access.GROUP_ROW in accesses
    return shares_rows or any(_splits_rows(operator, view) for view in views)
