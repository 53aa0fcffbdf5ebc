"""What every exported folder has: the prototype, the inference of shapes and dtypes, and the CMake file."""

from collections.abc import Iterable, Sequence

from opgen.dtypes import AnyDtype
from opgen.export.cann_dtypes import graph_name, stored_name
from opgen.export.interface import Attribute, Combination, Interface, Port
from opgen.export.signatures import COMPLEX, Unexportable, signatures
from opgen.render import literals
from opgen.render.templates import fill
from opgen.render.torch_file import inference
from opgen.spec.schema import ArgumentType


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
    return "{" + ", ".join(map(stored_name, dtypes)) + "}"


def _parameters(interface: Interface) -> list[str]:
    """How to read each of the schema's arguments off a node."""
    operator, lines = interface.operator, {}
    for index, port in enumerate(interface.inputs):
        argument = operator.arguments[port.position or 0]
        own = operator.spec.arg_dtypes.get(argument.name)
        line = f'Input("{port.name}", {index}{f", {_dtype_list(own)}" if own else ""})'
        lines[port.position] = line + ".Optional()" * port.optional + ".Written()" * bool(argument.alias)
    for index, attribute in enumerate(interface.attributes):
        default = default_literal(attribute)
        if attribute.is_flag:
            lines[attribute.position] += f'.GivenIf("{attribute.name}", {default})'
            continue
        is_scalar = operator.arguments[attribute.position].type is ArgumentType.SCALAR
        line = f'Attribute("{attribute.name}", {index}, Kind::k{"Scalar" if is_scalar else attribute.kind})'
        if default and attribute.kind == "Int":
            default = f"int64_t{{{default}}}"
        lines[attribute.position] = line + (f".Default({default})" if default else "")
    return [lines[position] for position in range(len(operator.arguments))]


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


def host_files(interface: Interface) -> dict[str, str]:
    columns = dtype_columns(interface, interface.combinations(interface.dtypes))
    holes = {
        "op": interface,
        "names": interface.names,
        "dtypes": _dtype_list(interface.dtypes),
        "parameters": _parameters(interface),
        "complex_results": _complex_results(interface),
        "inference": inference(interface.widened),
        "default": default_literal,
        **columns,
    }
    stem = interface.stem
    return {
        "CMakeLists.txt": fill("export/CMakeLists.txt.j2", holes),
        f"op_graph/{stem}_proto.h": fill("export/NAME_proto.h.j2", holes),
        f"op_host/{stem}_infer.h": fill("export/NAME_infer.h.j2", holes),
        f"op_host/{stem}_infershape.cpp": fill("export/NAME_infershape.cpp.j2", holes),
    }
