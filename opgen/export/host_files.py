"""What every exported folder has: the prototype, and the inference of shapes and dtypes.

Each host source compiles its own copy of the shared code in a namespace of its own, so any number of folders
link into one library, or into CANN's several.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from opgen.dtypes import FLOATS, AnyDtype, in_order
from opgen.emit import literals
from opgen.emit.host_code import HostCode
from opgen.emit.shape_names import shape_enum
from opgen.emit.slot_code import SlotCode
from opgen.emit.templates import fill
from opgen.emit.torch_file import inference
from opgen.errors import Unexportable
from opgen.export.cann_dtypes import graph_name, stored_name
from opgen.export.interface import Attribute, Combination, Interface, Port
from opgen.graphs import in_dependency_order
from opgen.ir.graph import Node, Role
from opgen.ir.operator import Branch, Operator
from opgen.ir.slots import ShapeOp
from opgen.passes.signatures import COMPLEX, signatures
from opgen.spec.schema import ArgumentType

_SHAPE_QUERIES = ("dim", "numel", "size", "size_at", "same_shape", "reduced_count")


def default_literal(attribute: Attribute) -> str:
    match attribute.default:
        case bool(truth):
            return str(truth).lower()
        case int(number):
            return str(number)
        case float(number):
            return f"{number!r}f"
        case str(text):
            return literals.string(text)
        case tuple(items):
            return literals.braced(items)
    return ""


def dtype_columns(
    interface: Interface, rows: Sequence[Combination]
) -> dict[str, list[tuple[Port, list[str]]]]:
    """For the inputs and for the outputs, each with its dtype in every combination."""

    def columns(ports: Sequence[Port], lines: Iterable[Sequence[AnyDtype]]) -> list[tuple[Port, list[str]]]:
        return [
            (port, [*map(graph_name, column)])
            for port, column in zip(ports, zip(*lines, strict=True), strict=True)
        ]

    return {
        "inputs": columns(interface.inputs, (row.inputs for row in rows)),
        "outputs": columns(interface.outputs, (row.outputs for row in rows)),
    }


def _dtype_list(dtypes: Iterable[AnyDtype]) -> str:
    return literals.braced(map(stored_name, dtypes))


def _range_arguments(operator: Operator) -> set[int]:
    """Those from which the length of an arange follows."""
    steps = (operator.slots[slot] for branch in operator.branches for slot in branch.slots)
    numbers = [n for step in steps if step.op is ShapeOp.RANGE for n in step.operands if isinstance(n, Node)]
    nodes = in_dependency_order(numbers, lambda node: node.operands)
    return {n.detail.position for n in nodes if n.role is Role.QUERY and n.detail.what == "number"}


def _parameters(interface: Interface) -> list[str]:
    """How to read each of the schema's arguments off a node."""
    operator, lines = interface.operator, {}
    for index, port in enumerate(interface.inputs):
        if port.gradient_of is not None:
            continue
        argument = operator.arguments[port.position or 0]
        own = operator.spec.arg_dtypes.get(argument.name)
        line = f'Input("{port.name}", {index}{f", {_dtype_list(own)}" if own else ""})'
        lines[port.position] = line + ".Optional()" * port.optional + ".Written()" * bool(argument.alias)
    for index, attribute in enumerate(interface.attributes):
        default = default_literal(attribute)
        if attribute.asks_for_gradient:
            continue
        if attribute.is_flag:
            lines[attribute.position] += f'.GivenIf("{attribute.name}", {default})'
            continue
        argument = operator.arguments[attribute.position]
        kind = f"Kind::k{'Scalar' if argument.type is ArgumentType.SCALAR else attribute.kind}"
        if argument.type is ArgumentType.DTYPE:
            allowed = operator.spec.arg_dtypes.get(argument.name, operator.spec.dtypes)
            kind = f"Kind::kDtype, {_dtype_list(allowed)}"
        line = f'Attribute("{attribute.name}", {index}, {kind})'
        typed = {"Int": f"int64_t{{{default}}}", "ListInt": f"Extents{default}"}.get(attribute.kind, default)
        line += f".Default({typed})" * bool(default)
        if attribute.kind == "Float" and attribute.position in _range_arguments(operator):
            line += ".DecidingShape()"
        may_be_none = argument.type is ArgumentType.DTYPE and argument.optional
        lines[attribute.position] = line + ".Optional()" * may_be_none
    return [lines.get(at, f'Device("{argument.name}")') for at, argument in enumerate(operator.arguments)]


def _gradient_parameters(interface: Interface) -> list[str]:
    """What the backward operator takes beyond the forward's arguments, and then the attributes that ask."""
    forward, count = interface.operator, interface.operator.result_count
    ports = {port.gradient_of: (index, port) for index, port in enumerate(interface.inputs)}
    lines = []
    for at, argument in enumerate(interface.kernel_operator.arguments[len(forward.arguments) :]):
        if not argument.is_tensor:
            line = f'Attribute("{argument.name}", kNoIndex, Kind::kBool)'
        elif at in ports:
            index, port = ports[at]
            line = f'Input("{port.name}", {index}, {_dtype_list(in_order(FLOATS))})'
            line += ".Optional()" * port.optional
        else:
            line = f'Input("{argument.name}", kNoIndex).Optional()'
        lines.append(f"{line}.OfResult({at % count})")
    flags = ((index, each) for index, each in enumerate(interface.attributes) if each.asks_for_gradient)
    return lines + [f'Attribute("{each.name}", {index}, Kind::kBool).Default(true)' for index, each in flags]


def _gradient_outputs(interface: Interface) -> str:
    names, first_flag = interface.names.arguments, len(interface.kernel_operator.arguments)
    has_flags = any(each.asks_for_gradient for each in interface.attributes)
    return literals.braced(
        literals.braced([names[port.gradient_of or 0], *[f"/*flag=*/{first_flag + at}"] * has_flags])
        for at, port in enumerate(interface.outputs)
    )


def _gradient_checks(interface: Interface) -> SlotCode:
    """Those of a gradient with stages come with its list of them, in the tiling function."""
    backward = interface.kernel_operator
    if not interface.is_gradient or backward.is_staged:
        return SlotCode(backward)
    return inference(replace(backward, branches=tuple(replace(b, results=()) for b in backward.branches)))


def _complex_results(interface: Interface) -> list[int]:
    """The results that are complex when the inputs are."""
    operator = interface.widened
    ways = {
        tuple(index for index, dtype in enumerate(signature.outputs(branch)) if dtype in COMPLEX)
        for signature in signatures(operator, [dtype for dtype in interface.dtypes if dtype in COMPLEX])
        for branch in filter(signature.can_take, operator.branches)
    }
    if len(ways) > 1:
        raise Unexportable("a result is complex on one path through the formula, and real on another")
    return list(*ways)


def asks_for_shapes(condition: Node) -> bool:
    nodes = in_dependency_order([condition], lambda node: node.operands)
    return any(node.role is Role.QUERY and node.detail.what in _SHAPE_QUERIES for node in nodes)


def _dtypes_alone(operator: Operator) -> list[str]:
    """The first path that the other arguments allow decides."""

    def write(host: HostCode, branch: Branch) -> list[str]:
        for result in branch.results:
            host.add(f"call.AddShapedResult({host.dtype(result.dtype)}, {{kUnknownRank}});")
        return host.lines

    branches = [branch for branch in operator.branches if not branch.refusal]
    host, last = HostCode(operator), write(HostCode(operator), branches[-1])
    while len(branches) > 1 and write(HostCode(operator), branches[-2]) == last:
        del branches[-1]
    for branch in branches[:-1]:
        with host.when(host.all_of(pair for pair in branch.conditions if not asks_for_shapes(pair[0]))):
            write(host, branch)
            host.add("return;")
    return write(host, branches[-1])


def host_files(interface: Interface) -> dict[str, str]:
    columns = dtype_columns(interface, interface.combinations(interface.dtypes))
    host = inference(interface.widened)
    gradient = _gradient_checks(interface)
    derives = interface.operator.is_staged or host.is_symbolic or gradient.is_symbolic
    holes = {
        "derives": derives,
        "shapes": shape_enum(interface.widened, host.shapes),
        "dtypes_alone": _dtypes_alone(interface.widened) if derives else [],
        "op": interface,
        "names": interface.names,
        "dtypes": _dtype_list(interface.dtypes),
        "parameters": _parameters(interface) + _gradient_parameters(interface),
        "gradients": _gradient_outputs(interface) if interface.is_gradient else "",
        "gradient_checks": gradient.lines,
        "gradient_shapes": shape_enum(interface.kernel_operator, gradient.shapes),
        "complex_results": _complex_results(interface),
        "inference": host.lines,
        "default": default_literal,
        **columns,
    }
    stem = interface.stem
    return {
        f"op_graph/{stem}_proto.h": fill("export/NAME_proto.h.j2", holes),
        f"op_host/{stem}_infer.h": fill("export/NAME_infer.h.j2", holes),
        f"op_host/{stem}_infershape.cpp": fill("export/NAME_infershape.cpp.j2", holes),
    }
