"""A stage that sorts as two programs: one that leaves the digits and the payloads, and one for the rest."""

from collections.abc import Iterable
from dataclasses import replace

from opgen.graphs import in_dependency_order
from opgen.ir.instructions import Kind, Op
from opgen.ir.program import Check, Form, Loaded, Origin, Program, Stored
from opgen.ir.stages import Stage
from opgen.ir.values import Value, broadcast
from opgen.passes.lowering.lanes import Converter


def _loads(values: Iterable[Value]) -> list[Loaded]:
    return [v.detail for v in in_dependency_order(values, lambda v: v.operands) if v.op is Op.LOAD]


def around_sort(whole: Program, to: Converter, stage: Stage) -> tuple[Program, Program]:
    """The first one's results are numbered by the word that each becomes, and the digits from -1 down."""

    def comes_first(check: Check) -> bool:
        tensors = (load for load in _loads([check.failed]) if load.origin is Origin.TENSOR)
        return any(stage.inputs[load.argument].precedes_sort for load in tensors)

    after = replace(whole, checks=tuple(check for check in whole.checks if not comes_first(check)))
    read = {load.argument for load in _loads(after.roots) if load.origin is Origin.SORTED}
    words = [
        *((-1 - place, digit) for place, digit in enumerate(to.digits)),
        *((word, value) for value, word in to.payloads.items() if word in read),
    ]
    stores = tuple(
        Stored(word, Form.FLOAT if value.kind is Kind.FLOAT else Form.INT32, (broadcast(value),))
        for word, value in words
    )
    return replace(whole, stores=stores, checks=tuple(filter(comes_first, whole.checks))), after
