"""Whether one program can stand in for another, given other numbers."""

from opgen.ir.instructions import Op
from opgen.ir.program import Program
from opgen.ir.values import Value


def scalars_for(general: Program, special: Program) -> dict[Value, Value] | None:
    """What the host would pass to the first in place of its own scalars, for it to be the second."""

    def outline(program: Program) -> object:
        stores = [(store.result, store.form, store.narrow, store.condition) for store in program.stores]
        return stores, [(check.message, check.guard) for check in program.kernel_checks]

    if outline(general) != outline(special):
        return None
    pairs, matched = list(zip(general.roots, special.roots, strict=True)), dict[Value, Value]()
    for own, other in pairs:
        if own in matched:
            if matched[own] is not other:
                return None
            continue
        matched[own] = other
        if (own.uniform, own.kind, own.narrow) != (other.uniform, other.kind, other.narrow):
            return None
        if own.uniform and own.op is not Op.CONSTANT:
            continue
        if own.op is Op.CONSTANT and own is not other:
            return None
        if (own.op, own.detail, len(own.operands)) != (other.op, other.detail, len(other.operands)):
            return None
        pairs += zip(own.operands, other.operands, strict=True)
    return {own: other for own, other in matched.items() if own.uniform and own is not other}
