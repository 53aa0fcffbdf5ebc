"""A folder's README, with the sections that ops-math asks of an operator."""

import re
from collections.abc import Iterable, Sequence

from opgen.chips import CHIP_FAMILIES, Arch
from opgen.dtypes import AnyDtype
from opgen.emit.templates import fill
from opgen.export.cann_dtypes import graph_name
from opgen.export.interface import NO_DTYPE, Attribute, Interface, Port
from opgen.export.steps import has_steps
from opgen.spec.schema import ArgumentType, Default
from opgen.styles import AICPU, ATVOSS, Style

_PRODUCTS = {"ascend910b": "Atlas A2", "ascend910_93": "Atlas A3", "ascend950": "Ascend 950PR, Ascend 950DT"}
_ATTRIBUTE_TYPES = {
    "Int": "INT64",
    "Float": "FLOAT",
    "Bool": "BOOL",
    "String": "STRING",
    "ListInt": "INT64[]",
}


def _prose(text: str) -> str:
    """A user's words, of which Markdown makes nothing but paragraphs."""
    paragraphs = (" ".join(paragraph.split()) for paragraph in re.split(r"\n\s*\n", text.strip()))
    special = r"[\\`*\[\]<>#|$&~]|(?<!\w)_|_(?!\w)|^[-+=]|(?<=\d)[.)](?= )"
    return "\n\n".join(re.sub(special, r"\\\g<0>", paragraph) for paragraph in paragraphs)


def _ticks(text: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    line, ticks = " ".join(text.split()), _ticks(text, 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


def _block(text: str, language: str) -> str:
    return f"{_ticks(text, 3)}{language}\n{text.strip()}\n{_ticks(text, 3)}"


def _dtypes(dtypes: Iterable[AnyDtype]) -> str:
    return ", ".join(graph_name(dtype).removeprefix("DT_") for dtype in dict.fromkeys(dtypes))


def _about_tensor(interface: Interface, port: Port) -> str:
    """An output's place among the results, or an input's shape."""
    if port.gradient_of is not None and port in interface.outputs:
        argument = interface.operator.arguments[port.gradient_of]
        may_be_empty = argument.optional or len(interface.outputs) > 1
        empty = " It has shape `[0]` if that is absent, no float, or not asked for." * may_be_empty
        return f"The gradient of {_code(argument.name)}, in its shape and dtype.{empty}"
    if port.gradient_of is not None:
        result = f"result {port.gradient_of}" if interface.operator.result_count > 1 else "the result"
        return f"The gradient of {result}, in its shape and dtype."
    if port.position is None:
        return "The result." if len(interface.outputs) == 1 else f"Result {interface.outputs.index(port)}."
    name = interface.operator.arguments[port.position].name
    words = [f"{_code(name)} in the formula."]
    if sizes := interface.operator.spec.shapes.get(name):
        words.append(f"Its shape is {_code('[' + ', '.join(size.value.strip() for size in sizes) + ']')}.")
    return " ".join([*words, *["It is written in place."] * (port in interface.outputs)])


def _about_attribute(interface: Interface, attribute: Attribute) -> str:
    argument = interface.operator.arguments[attribute.position]
    words = [f"{_code(argument.name)} in the formula."]
    if attribute.asks_for_gradient:
        words = [f"Whether the gradient of {_code(argument.name)} is wanted."]
    if attribute.is_flag:
        words = [f"If false, {_code(argument.name)} is None."]
    if argument.type is ArgumentType.DTYPE:
        listed = interface.operator.spec.arg_dtypes.get(argument.name, interface.operator.spec.dtypes)
        words.append(
            f"The number of one of {_dtypes(listed)}{f', or {NO_DTYPE} for None' * argument.optional}."
        )
    if attribute.default is not None:
        words.append(f"By default {_code(str(Default(attribute.default)))}.")
    return " ".join(words)


def _parameters(interface: Interface) -> list[list[str]]:
    rows = interface.combinations(interface.dtypes)

    def tensor(port: Port, role: str, dtypes: Iterable[AnyDtype]) -> list[str]:
        return [_code(port.name), role, _about_tensor(interface, port), _dtypes(dtypes), "ND"]

    table = []
    for at, port in enumerate(interface.inputs):
        role = "input and output" if port in interface.outputs else "optional " * port.optional + "input"
        table.append(tensor(port, role, (row.inputs[at] for row in rows)))
    for each in interface.attributes:
        about = _about_attribute(interface, each)
        table.append([_code(each.name), "attribute", about, _ATTRIBUTE_TYPES[each.kind], "-"])
    for at, port in enumerate(interface.outputs):
        if port not in interface.inputs:
            table.append(tensor(port, "output", (row.outputs[at] for row in rows)))
    return [[cell.replace("|", r"\|") for cell in row] for row in table]


def _constraints(interface: Interface, styles: Sequence[Style]) -> list[str]:
    operator = interface.operator
    main = [_code(port.name) for port in interface.inputs if port.position in operator.main_tensors]
    is_broadcast = sum(argument.is_tensor for argument in operator.arguments) > 1 and not operator.is_staged
    wide = [dtype for dtype in interface.dtypes if dtype not in interface.core_dtypes]
    lines = {
        f"{', '.join(main)} have one dtype.": len(main) > 1,
        "The inputs broadcast together, as in PyTorch.": is_broadcast and ATVOSS not in styles,
        "The inputs have the outputs' shape.": is_broadcast and ATVOSS in styles,
        f"{_dtypes(wide)} run on the AI CPU alone.": wide and styles != (AICPU,),
        **{f"{_code(check.value)} must hold.": True for check in operator.spec.checks},
        "A float attribute has 32 bits.": any(each.kind == "Float" for each in interface.attributes),
        "An index out of range stops the kernel.": operator.slots.has_lookup,
        "No output overlaps another tensor.": has_steps(operator, interface.is_gradient),
    }
    return [line for line, holds in lines.items() if holds]


def readme(interface: Interface, arch: Arch, styles: Sequence[Style], example: str | None) -> str:
    spec = interface.operator.spec
    families = [family for family in CHIP_FAMILIES if AICPU in styles or family.arch is arch]
    engines = {
        family.name: [
            "AI CPU" if s is AICPU else "AI Core" for s in styles if s is AICPU or family.arch is arch
        ]
        for family in families
    }
    holes = {
        "op": interface,
        "products": [(_PRODUCTS.get(name, name), name, ", ".join(each)) for name, each in engines.items()],
        "soc": next(family.name for family in families if family.arch is arch),
        "doc": _prose(spec.doc),
        "schema": _block(str(spec.schema), "text"),
        "formula": _block(spec.formula, "python"),
        "shape": _code(f"[{', '.join(size.value.strip() for size in spec.shape)}]") if spec.shape else "",
        "parameters": _parameters(interface),
        "constraints": _constraints(interface, styles),
        "has_aclnn": styles != (AICPU,),
        "example": example,
    }
    return fill("export/README.md.j2", holes)
