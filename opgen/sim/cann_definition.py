"""What an operator takes and gives, read from its OpDef and checked as CANN's build would."""

import itertools
import json
import keyword
import re
import struct
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from opgen.errors import OpgenError, UsageError
from opgen.sim.cann_dtypes import GE_DTYPES

# What OpDef's methods recorded, by their names: see cann/framework/definition.cpp.
Record = Mapping[str, Any]

_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
# CANN generates a Python function with an argument for each attribute, and these are its own variables.
_RESERVED_ATTRIBUTES = re.compile(
    r"arg|attr|options|bisheng(_path)?|tikcpp_path|impl_mode|custom_(all_)?compile_options(_soc)?"
    r"|soc_(version|short)|origin_func_name|src|op_(type|info)|(get_)?code_channel|compile_op|result"
    r"|isinstance|shutil|os|re|__(inputs|outputs|attrs)__|ascendc_(src|api_version)\w*"
)


class BrokenRule(OpgenError):
    """An operator's sources break a rule of CANN's build."""

    def __init__(self, place: str | Path, rule: str, what: str) -> None:
        super().__init__(f"{place}: [{rule}] {what}")


@dataclass(frozen=True)
class Parameter:
    name: str
    required: bool
    dtypes: Sequence[str]  # on AI Core parallel to every other parameter's; on the AI CPU a plain set
    value_depend: bool = False


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: str  # the OpAttrDef method: Bool, Int, Float, String, ListBool, ListInt or ListFloat
    required: bool
    default: Any


@dataclass(frozen=True)
class Definition:
    name: str
    inputs: Sequence[Parameter]
    outputs: Sequence[Parameter]
    attributes: Sequence[Attribute] | None  # None for an AI CPU operator without an OpDef
    auto_contiguous: bool = True
    launches_when_empty: bool = True
    settings: Mapping[str, str] = field(default_factory=dict)  # from ExtendCfgInfo

    @property
    def dtype_rows(self) -> list[tuple[str, ...]]:
        """Each combination of dtypes that an AI Core operator takes: inputs, then outputs."""
        return list(zip(*(parameter.dtypes for parameter in (*self.inputs, *self.outputs)), strict=True))

    @staticmethod
    def from_dict(fields: Mapping[str, Any]) -> "Definition":
        """The reverse of `dataclasses.asdict`."""
        lists: dict[str, Any] = {key: [Parameter(**p) for p in fields[key]] for key in ("inputs", "outputs")}
        if fields["attributes"] is not None:
            lists["attributes"] = [Attribute(**attribute) for attribute in fields["attributes"]]
        return Definition(**{**fields, **lists})


def read_records(described: Path) -> list[Record]:
    """One for each OP_ADD."""

    def restore_float(fields: dict[str, Any]) -> Any:
        bits = fields.get("float_bits")
        return fields if bits is None else struct.unpack("f", struct.pack("I", bits))[0]

    records: list[Record] = json.loads(described.read_text("utf-8", "replace"), object_hook=restore_float)
    return records


def aicore_definition(record: Record, soc_family: str, first_dtypes: Collection[str] = ()) -> Definition:
    name, place = record["name"], record["place"]
    if not re.fullmatch(r"[A-Z][A-Za-z0-9]*", name):
        raise BrokenRule(place, "definition", f"the type {name} must be letters and digits, a capital first")
    if soc_family not in record["configs"]:
        listed = ", ".join(record["configs"]) or "no chip"
        raise BrokenRule(place, "soc-config", f'{name} has no AddConfig("{soc_family}"), only for {listed}')
    if not record["has_tiling"]:
        raise BrokenRule(place, "registration", f"no tiling function is registered for {name}")
    config = record["configs"][soc_family]
    inputs, outputs = (_overridden(record[key], config[key]) for key in ("inputs", "outputs"))
    if not inputs and not outputs:
        raise BrokenRule(place, "definition", f"{name} has no output and no input")
    parameters = list(map(_parameter, [*inputs, *outputs], _dtype_columns([*inputs, *outputs], first_dtypes)))
    return Definition(
        name,
        parameters[: len(inputs)],
        parameters[len(inputs) :],
        checked_attributes(record),
        auto_contiguous=any("AutoContiguous" in tensor for tensor in inputs),
        launches_when_empty=record["launches_when_empty"],
        settings=config["settings"],
    )


def checked_attributes(record: Record) -> list[Attribute]:
    tensors = {tensor["name"] for tensor in (*record["inputs"], *record["outputs"])}
    attributes = []
    for attribute in record["attributes"]:
        name, required = attribute["name"], attribute.get("AttrType", "REQUIRED") == "REQUIRED"
        problem = ""
        if not _IDENTIFIER.fullmatch(name) or keyword.iskeyword(name) or _RESERVED_ATTRIBUTES.fullmatch(name):
            problem = "has a name that CANN's generated Python cannot use"
        elif name in tensors:
            problem = "has the name of a tensor"
        elif "kind" not in attribute:
            problem = "has no type, such as Int() or Float()"
        elif not required and attribute["default"] is None:
            problem = "is OPTIONAL and has no default"
        if problem:
            raise BrokenRule(attribute["place"], "definition", f"attribute '{name}' {problem}")
        attributes.append(Attribute(name, attribute["kind"], required, attribute["default"]))
    return attributes


def _overridden(common: Sequence[Record], for_chip: Sequence[Record]) -> list[Record]:
    return list({tensor["name"]: tensor for tensor in (*common, *for_chip)}.values())


def _parameter(tensor: Record, dtypes: Sequence[str]) -> Parameter:
    name, kind = tensor["name"], tensor.get("ParamType", "REQUIRED")
    if not _IDENTIFIER.fullmatch(name):
        raise BrokenRule(tensor["place"], "definition", f"'{name}' is not an identifier")
    if kind not in ("REQUIRED", "OPTIONAL"):
        raise BrokenRule(tensor["place"], "unsupported", f"the simulator has no {kind} tensors")
    if "DT_UNDEFINED" in (*tensor.get("DataType", ()), *tensor.get("DataTypeList", ())):
        raise BrokenRule(tensor["place"], "definition", f"'{name}' lists the dtype DT_UNDEFINED")
    return Parameter(name, kind == "REQUIRED", dtypes, "ValueDepend" in tensor)


def _dtype_columns(tensors: Sequence[Record], first_dtypes: Collection[str]) -> list[tuple[str, ...]]:
    """A list of dtypes for each tensor, over the combinations that are all ND, in dtypes that torch has."""
    length = _parallel_length(tensors)
    rows = [
        row
        for position in range(length)
        if all("ND" in _choices(tensor, "Format", position) for tensor in tensors)
        for row in itertools.product(*(_choices(tensor, "DataType", position) for tensor in tensors))
    ]
    if not rows:
        raise BrokenRule(tensors[0]["place"], "unsupported", "the simulator has no format other than ND")
    unknown = {dtype for row in rows for dtype in row} - {*GE_DTYPES, "DT_UNDEFINED"}
    if not (rows := [row for row in rows if unknown.isdisjoint(row)]):
        raise BrokenRule(
            tensors[0]["place"], "unsupported", f"the simulator has no tensors of {min(unknown)}"
        )
    if unlisted := set(first_dtypes) - {row[0] for row in rows}:
        listed = ", ".join(dict.fromkeys(GE_DTYPES[row[0]].torch_name for row in rows))
        raise UsageError(
            f"'{tensors[0]['name']}' may be {listed}, and not {GE_DTYPES[min(unlisted)].torch_name}"
        )
    rows = [row for row in rows if not first_dtypes or row[0] in first_dtypes]
    return list(zip(*dict.fromkeys(rows), strict=True))


def _choices(tensor: Record, method: str, position: int) -> Sequence[str]:
    return [tensor[method][position]] if method in tensor else tensor.get(f"{method}List", ["ND"])


def _parallel_length(tensors: Sequence[Record]) -> int:
    first: tuple[str, int] | None = None
    for tensor in tensors:
        name, place = tensor["name"], tensor["place"]
        if not tensor.get("DataType") and not tensor.get("DataTypeList"):
            raise BrokenRule(place, "dtype-lists", f"'{name}' lists no dtype")
        for method in ("DataType", "Format"):
            for rival in (method, "UnknownShapeFormat"):
                if f"{method}List" in tensor and rival in tensor:
                    raise BrokenRule(place, "dtype-lists", f"'{name}' has both {method}List and {rival}")
        for method in ("DataType", "Format"):
            if method in tensor:
                this = (f"{method} of '{name}'", len(tensor[method]))
                first = first or this
                if this[1] != first[1]:
                    what = f"{this[0]} has {this[1]} entries, and {first[0]} has {first[1]}"
                    raise BrokenRule(place, "dtype-lists", f"{what}: the lists run in parallel")
    return first[1] if first else 1
