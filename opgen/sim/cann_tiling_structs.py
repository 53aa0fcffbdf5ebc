"""The tiling structs of a kernel: those that it registers, or those that the host's classes become."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from opgen.sim.cann_definition import BrokenRule, Record
from opgen.sim.cann_keys import Instance
from opgen.sim.cann_macros import PreprocessedText


@dataclass(frozen=True)
class TilingStructs:
    names: Sequence[str] = ()  # the default comes first
    declarations: Sequence[str] = ()  # of those that the kernel's sources lack


def tiling_structs(survey: PreprocessedText, instances: Sequence[Instance], record: Record) -> TilingStructs:
    defaults = survey.calls("REGISTER_TILING_DEFAULT")
    registers_none = re.search(r"\bREGISTER_NONE_TILING\b", survey.text)
    if defaults and registers_none:
        raise defaults[0].broken("tiling-data", "may not stand beside REGISTER_NONE_TILING")
    if defaults:
        by_key = [",".join(call.arguments[1:]) for call in survey.calls("REGISTER_TILING_FOR_TILINGKEY")]
        by_instance = [instance.tiling_struct for instance in instances if instance.tiling_struct]
        return TilingStructs([",".join(defaults[0].arguments), *by_key, *by_instance])
    if record["name"] in record["tiling_classes"]:
        return _from_host_classes(survey, record)
    readers = "" if registers_none else r"|GET_TILING_DATA_\w+"
    users = f"GET_TILING_DATA|REGISTER_TILING_FOR_TILINGKEY|ASCENDC_TPL_TILING_STRUCT_SEL{readers}"
    if calls := survey.calls(users):
        raise calls[0].broken("tiling-data", "needs a REGISTER_TILING_DEFAULT")
    return TilingStructs()


def _from_host_classes(survey: PreprocessedText, record: Record) -> TilingStructs:
    classes, op = record["tiling_classes"], record["name"]
    by_key = [owner for owner in classes if re.fullmatch(rf"{op}_\d+", owner)]
    if by_key and (calls := survey.calls("GET_TILING_DATA")):
        raise calls[0].broken(
            "unsupported", "cannot give each key its own class here: name it with _WITH_STRUCT"
        )
    declarations: dict[str, str] = {}

    def declare(owner: str) -> str:
        members = []
        for field in classes[owner]["fields"]:
            if field["nested"]:
                if (nested := f"{field['type']}Op") not in classes:
                    what = f"{field['type']} is nested, and needs REGISTER_TILING_DATA_CLASS({nested}, ...)"
                    raise BrokenRule(classes[owner]["place"], "tiling-data", what)
                declare(nested)
            extent = f"[{field['size']}]" if field["size"] else ""
            members.append(f"{field['type']} {field['name']}{extent};")
        name: str = classes[owner]["name"]
        declarations[name] = f"struct alignas(8) {name} {{ {' '.join(members)} }};"
        return name

    names = [declare(owner) for owner in (op, *by_key)]
    return TilingStructs(names, list(declarations.values()))
