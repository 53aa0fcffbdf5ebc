"""The graph, and the fused groups that it is divided into."""

from collections.abc import Callable, Mapping, Sequence

from opgen.graphs import in_dependency_order
from opgen.ir.dtype_rules import DtypeRule
from opgen.ir.graph import FIRST_SLOT, Node, Role
from opgen.ir.host_text import dtype_text, node_text, slot_text
from opgen.ir.operator import Branch, Operator
from opgen.ir.printing import placed
from opgen.ir.slots import Indexing, Operand, Windowing
from opgen.ir.sources import Source
from opgen.ir.stages import Stage

_DEPTH = 4


def conditions_text(operator: Operator, conditions: Sequence[tuple[Node, bool]]) -> str:
    return " and ".join("not " * (not holds) + node_text(operator, node) for node, holds in conditions)


def view_text(operator: Operator, slot: int, depth: int = _DEPTH) -> str:
    """How the host derives it from the arguments."""

    def spelt(operand: Operand) -> str:
        if isinstance(operand, DtypeRule):
            return dtype_text(operator, operand)
        if isinstance(operand, Indexing | Windowing):
            return operand.name.lower()
        return (
            node_text(operator, operand)
            if isinstance(operand, Node)
            else view_text(operator, operand, depth - 1)
        )

    if slot < FIRST_SLOT or not depth:
        return slot_text(operator, slot)
    value = operator.slots[slot]
    return f"{value.op.name.lower()}({', '.join(map(spelt, value.operands))})"


def _nodes(
    operator: Operator, results: Sequence[Node], sources: Mapping[Node, Source], tensor: Callable[[int], str]
) -> tuple[list[str], list[str]]:
    """A line for each node on the device, and the names of the results."""
    names: dict[Node, str] = {}
    lines: list[str] = []
    for node in in_dependency_order(results, lambda node: () if node.on_host else node.inputs):
        if node.on_host or node.role is Role.TENSOR:
            names[node] = node_text(operator, node) if node.on_host else tensor(node.detail)
            continue
        source, operands = sources.get(node), [names[operand] for operand in node.inputs]
        function = node.detail.function if node.role is Role.REDUCE else node.detail
        name = getattr(function, "name", node.role.value)
        if node.role is Role.SORT_DIGIT:
            operands.append(str(node.detail))
        if node.role in (Role.VIEW, Role.REDUCE, Role.SORT, Role.WINDOWS):
            operands.append(f"as {view_text(operator, getattr(node.detail, 'slot', node.detail), 1)}")
        elif node.role is Role.UPDATE:
            operands.append(
                f"{node.detail.mode.name.lower()} {view_text(operator, node.detail.steps[-1], 2)}"
            )
        names[node] = f"%{source.variable if source else ''}{len(lines)}"
        text = f"{names[node]}: {dtype_text(operator, node.dtype, 1)} = {name}({', '.join(operands)})"
        lines.append(placed(text, source))
    return lines, [names[result] for result in results]


def graph_text(operator: Operator, branch: Branch) -> list[str]:
    if branch.refusal:
        return [f"raise {branch.refusal!r}"]
    checks = [f"require {node_text(operator, check.condition)}" for check in branch.checks]
    lines, results = _nodes(operator, branch.results, branch.sources, lambda slot: view_text(operator, slot))
    return [*checks, *lines, f"return {', '.join(results)}"]


def stage_text(operator: Operator, stage: Stage, sources: Mapping[Node, Source]) -> list[str]:
    lines, results = _nodes(operator, stage.results, sources, "in{}".format)
    inputs = [
        f"in{at} = {view_text(operator, leaf.slot)}{', one for each reduction' * leaf.is_reduced}"
        for at, leaf in enumerate(stage.inputs)
    ]
    stores = [
        f"{view_text(operator, output.slot)} {'+=' if output.accumulates else '='} {result}"
        for output, result in zip(stage.outputs, results, strict=True)
    ]
    by = [f"by the shared kernel {stage.shared.launcher.format('...')}"] if stage.shared else []
    return [*inputs, *lines, *stores, *by]
