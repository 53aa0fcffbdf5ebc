"""The instances of a kernel that CANN would compile, each under its tiling key."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from opgen.sim.cann_dtypes import GE_DTYPES
from opgen.sim.cann_macros import MacroCall, PreprocessedText

_FIELD = "ASCENDC_TPL_(?:UINT|BOOL|DTYPE|DATATYPE|FORMAT|{})_"
_TIED_TO_TENSOR = re.compile(r"ASCENDC_TPL_(INPUT|OUTPUT) ?\( ?(\d+) ?\)")
_UI_RANGE, _UI_LIST, _UI_MIX = 0, 1, 2
_FORMATS = {"C_FORMAT_NCHW": 0, "C_FORMAT_NHWC": 1, "C_FORMAT_ND": 2}
# From the numbers of ASCENDC_TPL_AIV_ONLY and ASCENDC_TPL_MIX_AIV_1_0 to the simulator's KernelKind.
_VECTOR_KINDS = {0: "kVector", 4: "kMixVector"}
_CUBE_KIND = "kWithCube"  # every other number
_KERNEL_TYPES = {dtype.number: dtype.kernel_type for dtype in GE_DTYPES.values()}

# The dtypes that a kernel is compiled for, under "INPUT" and "OUTPUT".
TensorDtypes = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Instance:
    key: int
    template_arguments: Sequence[str]
    kind: str  # a KernelKind
    tiling_struct: str = ""  # if it has one of its own


@dataclass(frozen=True)
class _Field:
    call: MacroCall
    name: str
    sort: str  # UINT, BOOL, DTYPE, DATATYPE, FORMAT or KERNEL_TYPE
    bits: int
    values: list[int]
    tensor: tuple[str, int] | None

    def template_argument(self, value: int) -> str:
        return _KERNEL_TYPES[value] if self.sort == "DATATYPE" else str(value)


def compiled_instances(source: PreprocessedText, dtypes: TensorDtypes) -> list[Instance]:
    defaults = source.calls("KERNEL_TASK_TYPE_DEFAULT")
    # Left to itself, CANN infers the type from the instructions.
    default_kind = _kind_named(defaults[0], 1) if defaults else "kUnknown"
    declarations = source.calls("ASCENDC_TPL_ARGS_DECL")
    if not declarations:
        return _branch_instances(source, default_kind)
    # A header without a guard may be included again, and then CANN reads the first copy.
    if len({(call.path, call.line, *call.arguments) for call in declarations}) > 1:
        raise declarations[1].broken("tiling-key", "stands twice in one kernel")
    fields = _declared_fields(source, declarations[0])
    end = declarations[1].offset if len(declarations) > 1 else len(source.text)
    selections = [call for call in source.calls("ASCENDC_TPL_ARGS_SEL") if call.offset < end]
    if not selections:
        raise declarations[0].broken("tiling-key", "has no ASCENDC_TPL_SEL, so nothing would be compiled")
    instances: dict[int, Instance] = {}
    for selection in selections:
        for instance in _selected_instances(source, selection, fields, dtypes, default_kind):
            if instances.setdefault(instance.key, instance) is not instance:
                arguments = ", ".join(instance.template_arguments)
                raise selection.broken("tiling-key", f"selects <{arguments}> a second time")
    return list(instances.values())


def _branch_instances(source: PreprocessedText, default_kind: str) -> list[Instance]:
    """The older style: a key for each TILING_KEY_IS, or else 0 alone."""
    keys = [call.number(",".join(call.arguments)) for call in source.calls("TILING_KEY_IS")] or [0]
    calls = source.calls("KERNEL_TASK_TYPE")
    kinds = {call.number("".join(call.arguments[:1])): _kind_named(call, 2) for call in calls}
    if calls and default_kind == "kUnknown" and (untyped := set(keys) - set(kinds)):
        raise calls[0].broken(
            "kernel-type", f"is missing for the key {min(untyped)}, and there is no default"
        )
    return [Instance(key, (), kinds.get(key, default_kind)) for key in dict.fromkeys(keys)]


def _kind_named(call: MacroCall, argument_count: int) -> str:
    kinds = (*_VECTOR_KINDS.values(), _CUBE_KIND)
    if len(call.arguments) != argument_count or call.arguments[-1] not in kinds:
        raise call.broken("kernel-type", "names no kernel type that this chip has")
    return call.arguments[-1]


def _declared_fields(source: PreprocessedText, declaration: MacroCall) -> list[_Field]:
    fields = [_field(call) for call in source.calls(_FIELD.format("KERNEL_TYPE") + "DECL", declaration)]
    for field in fields:
        stored = len(field.values) - 1 if field.sort == "UINT" else max(field.values)
        if field.bits < 1 or stored >> field.bits:
            raise field.call.broken("tiling-key", f"has {field.bits} bits, too few for {field.values}")
    if len({field.name for field in fields}) < len(fields):
        raise declaration.broken("tiling-key", "has two fields of one name")
    if (bits := sum(field.bits for field in fields)) > 64:
        raise declaration.broken("tiling-key", f"has {bits} bits, and a key has 64")
    return fields


def _field(call: MacroCall) -> _Field:
    sort = call.name.removeprefix("ASCENDC_TPL_").removeprefix("SHARED_").rpartition("_")[0]
    name, *texts = call.arguments or [""]
    ties = [tie for text in texts if (tie := _TIED_TO_TENSOR.fullmatch(text))]
    values = [_value(call, sort, text) for text in texts if not _TIED_TO_TENSOR.fullmatch(text)]
    bits = 1 if sort == "BOOL" else 8
    if sort == "UINT":
        bits = values.pop(0) if values and call.name.endswith("DECL") else 0
        values = _unsigned_values(call, values)
    if not values or len(set(values)) < len(values):
        raise call.broken("tiling-key", f"must list at least one value, and none twice: {values}")
    tensor = (ties[0][1], int(ties[0][2])) if ties and sort == "DATATYPE" else None
    return _Field(call, name, sort, bits, values, tensor)


def _value(call: MacroCall, sort: str, text: str) -> int:
    if sort == "FORMAT" and text in _FORMATS:
        return _FORMATS[text]
    if sort != "DATATYPE":
        return call.number(text)
    for dtype in GE_DTYPES.values():
        if text in (f"C_{dtype.name}", str(dtype.number)):
            return dtype.number
    raise call.broken("tiling-key", f"has '{text}', and takes dtypes such as C_DT_FLOAT")


def _unsigned_values(call: MacroCall, numbers: list[int]) -> list[int]:
    match numbers:
        case [mode, *values] if mode == _UI_LIST:
            return values
        case [mode, count, *rest] if mode in (_UI_RANGE, _UI_MIX):
            bounds, listed = rest[: 2 * count], rest[2 * count :]
            if len(bounds) == 2 * count and (mode == _UI_MIX or not listed):
                ranges = (range(low, high + 1) for low, high in zip(bounds[::2], bounds[1::2], strict=True))
                return [*itertools.chain(*ranges), *listed]
    raise call.broken(
        "tiling-key", "takes UI_LIST and values, or UI_RANGE or UI_MIX, a count and as many pairs"
    )


def _selected_instances(
    source: PreprocessedText, selection: MacroCall, fields: Sequence[_Field], dtypes: TensorDtypes, kind: str
) -> Iterator[Instance]:
    calls = source.calls(_FIELD.format("SHARED_KERNEL_TYPE") + "SEL", selection)
    chosen = {choice.name: choice for choice in map(_field, calls)}
    if sorted(field.name for field in fields) != sorted(chosen) or len(calls) > len(chosen):
        raise selection.broken("tiling-key", f"must name each of {', '.join(f.name for f in fields)} once")
    for call in source.calls("ASCENDC_TPL_KERNEL_TYPE_SEL", selection):
        if any(field.sort == "KERNEL_TYPE" for field in fields):
            raise call.broken("kernel-type", "may not stand beside a kernel type that is part of the key")
        kind = _VECTOR_KINDS.get(call.number(",".join(call.arguments)), _CUBE_KIND)
    structs = [",".join(call.arguments) for call in source.calls("ASCENDC_TPL_TILING_STRUCT_SEL", selection)]

    for values in itertools.product(*(_allowed(field, chosen[field.name], dtypes) for field in fields)):
        key, shift = 0, 0
        for field, value in zip(fields, values, strict=True):
            key |= (field.values.index(value) if field.sort == "UINT" else value) << shift
            shift += field.bits
            if field.sort == "KERNEL_TYPE":
                kind = _VECTOR_KINDS.get(value, _CUBE_KIND)
        yield Instance(key, list(map(_Field.template_argument, fields, values)), kind, *structs[:1])


def _allowed(field: _Field, choice: _Field, dtypes: TensorDtypes) -> list[int]:
    if choice.sort != field.sort:
        raise choice.call.broken("tiling-key", f"selects {field.name}, which is declared as {field.sort}")
    if undeclared := set(choice.values) - set(field.values):
        raise choice.call.broken(
            "tiling-key", f"selects {field.name} = {min(undeclared)}, which is not declared"
        )
    if field.tensor is None:
        return choice.values
    side, index = field.tensor
    if index >= len(dtypes[side]):
        raise field.call.broken("tiling-key", f"names {side.lower()} {index}, which the operator lacks")
    return [value for value in choice.values if value == GE_DTYPES[dtypes[side][index]].number]
