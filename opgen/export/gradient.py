"""An operator's gradient as an operator of its own, in CANN's manner: NAME_grad, with the gradients first."""

from dataclasses import replace

from opgen.dtypes import FLOATS
from opgen.errors import Unexportable
from opgen.export.interface import Attribute, Interface, Port
from opgen.export.names import NameBook, fault_in_stem
from opgen.ir.operator import Operator


def why_no_gradient(operator: Operator) -> str:
    """Or ""."""
    if operator.spec.aicpu_only:
        return "gradients run on the AI Core, which can compute in none of its dtypes"
    if operator.backward:
        return ""
    if not operator.spec.differentiable:
        return "its spec says 'backward: none'"
    if any(argument.alias for argument in operator.arguments):
        return "it writes an argument"
    return "no float result depends on a float tensor"


def gradient_interface(forward: Interface) -> Interface:
    """Raises Unexportable."""
    operator, stem = forward.operator, f"{forward.stem}_grad"
    if fault := why_no_gradient(operator) or fault_in_stem(stem):
        raise Unexportable(fault)
    rows = forward.combinations(forward.dtypes)
    results = [at for at in range(len(forward.outputs)) if any(row.outputs[at] in FLOATS for row in rows)]
    tensors = [
        port for at, port in enumerate(forward.inputs) if any(row.inputs[at] in FLOATS for row in rows)
    ]
    if not (results and tensors):
        raise Unexportable("in its listed dtypes, no float result depends on a float tensor")
    book = NameBook([*(port.name for port in forward.inputs), *(each.name for each in forward.attributes)])
    incoming = [
        Port(book.new(f"{forward.outputs[at].name}_grad"), len(operator.arguments) + at, len(results) > 1, at)
        for at in results
    ]
    outputs = [Port(book.new(f"{port.name}_grad"), gradient_of=port.position) for port in tensors]
    flags = [
        Attribute(
            book.new(f"{port.name}_requires_grad"), "Bool", True, port.position or 0, asks_for_gradient=True
        )
        for port in tensors
        if len(tensors) > 1
    ]
    return replace(
        forward,
        stem=stem,
        inputs=(*incoming, *forward.inputs),
        attributes=(*forward.attributes, *flags),
        outputs=tuple(outputs),
        is_gradient=True,
    )
