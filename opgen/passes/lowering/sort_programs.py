"""A stage that sorts as two programs: one that leaves the digits and the payloads, and one for the rest."""

from dataclasses import replace

from opgen.ir.instructions import Kind
from opgen.ir.program import Check, Form, Origin, Program, Stored
from opgen.ir.stages import Stage
from opgen.ir.values import broadcast
from opgen.passes.lowering.lanes import Converter
from opgen.passes.lowering.states import loads_in


def around_sort(whole: Program, to: Converter, stage: Stage) -> tuple[Program, Program]:
    """The first one's results are numbered by the word that each becomes, and the digits from -1 down."""

    def comes_first(check: Check) -> bool:
        tensors = (load for load in loads_in([check.failed]) if load.origin is Origin.TENSOR)
        return any(stage.inputs[load.argument].precedes_sort for load in tensors)

    after = replace(whole, checks=tuple(check for check in whole.checks if not comes_first(check)))
    read = {load.argument for load in loads_in(after.roots) if load.origin is Origin.SORTED}
    words = [
        *((-1 - place, digit) for place, digit in enumerate(to.digits)),
        *((word, value) for value, word in to.payloads.items() if word in read),
    ]
    stores = tuple(
        Stored(word, Form.FLOAT if value.kind is Kind.FLOAT else Form.INT32, (broadcast(value),))
        for word, value in words
    )
    return replace(whole, stores=stores, checks=tuple(filter(comes_first, whole.checks))), after
