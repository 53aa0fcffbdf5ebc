"""Whether one program can stand in for another, given other numbers."""

from collections.abc import Mapping

from opgen.graphs import in_dependency_order
from opgen.ir.instructions import Op
from opgen.ir.program import Program
from opgen.ir.values import Value


def _ends(program: Program) -> list[Value]:
    return [*program.roots, *(test for check in program.kernel_checks for test, _ in check.guard)]


def _outline(program: Program) -> object:
    stores = [(store.result, store.form, store.is_reduced, store.condition) for store in program.stores]
    return stores, [(check.message, [holds for _, holds in check.guard]) for check in program.kernel_checks]


def parameters_for(general: Program, special: Program) -> dict[Value, Value] | None:
    """What the first's parameters would have to be, for it to be the second."""
    if _outline(general) != _outline(special):
        return None
    pairs, matched = list(zip(_ends(general), _ends(special), strict=True)), dict[Value, Value]()
    for own, other in pairs:
        if own in matched:
            if matched[own] is not other:
                return None
            continue
        matched[own] = other
        if (own.uniform, own.kind, own.is_reduced) != (other.uniform, other.kind, other.is_reduced):
            return None
        if own.op is Op.CONSTANT and own is not other:
            return None
        if own.op is not Op.PARAMETER:
            if (own.op, own.detail, len(own.operands)) != (other.op, other.detail, len(other.operands)):
                return None
            pairs += zip(own.operands, other.operands, strict=True)
    return {own: other for own, other in matched.items() if own.op is Op.PARAMETER and own is not other}


def with_parameters(scalar: Value, parameters: Mapping[Value, Value]) -> Value:
    """Later passes derive scalars of their own, so one may hold a parameter at any depth."""
    new: dict[Value, Value] = {}
    for value in in_dependency_order([scalar], lambda value: value.operands):
        new[value] = parameters.get(value, value.reading(tuple(map(new.__getitem__, value.operands))))
    return new[scalar]
