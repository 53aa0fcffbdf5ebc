"""A sample as text: in words for people, and as the JSON that `opgen test --input` takes."""

import json
import math
from typing import Any, get_args

import torch

from opgen.errors import UsageError, did_you_mean
from opgen.spec.model import Spec
from opgen.spec.schema import Argument, ArgumentType
from opgen.verify.cases import Layout, Mode
from opgen.verify.flat_specs import flat_spec
from opgen.verify.reference import dtype_name
from opgen.verify.sample import Operand, SameAs, Sample, gradient_name

_BITS = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
_LISTED_IN_FULL = 12
_SHOWN_CHARACTERS = 200
_MOST_ELEMENTS = 2**31
_PYTHON_TYPES: dict[ArgumentType, tuple[type, ...]] = {
    ArgumentType.TENSOR: (bool, int, float),  # for the scalar variant
    ArgumentType.SCALAR: (bool, int, float),
    ArgumentType.FLOAT: (int, float),
    ArgumentType.INT: (int,),
    ArgumentType.SYMINT: (int,),
    ArgumentType.BOOL: (bool,),
    ArgumentType.STR: (str,),
    ArgumentType.DEVICE: (str,),
}


def parts_of(values: torch.Tensor) -> torch.Tensor:
    """The elements in one row, a complex one as two."""
    return (torch.view_as_real(values) if values.is_complex() else values).flatten()


def from_parts(parts: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    return parts.view(like.dtype).view(like.shape)


def bits_of(parts: torch.Tensor) -> torch.Tensor:
    """These tell -0.0 from 0.0, and a NaN equals itself."""
    return parts.view(_BITS[parts.element_size()])


def _numbers(parts: torch.Tensor) -> list[Any]:
    """Each float in the fewest digits that give it back, and an unusual NaN as its bits."""
    if not parts.is_floating_point():
        return list(parts.tolist())
    numbers, bits = parts.tolist(), bits_of(parts)
    for digits in range(9, 0, -1):
        rounded = [float(f"{number:.{digits}g}") for number in parts.tolist()]
        for at in (bits_of(torch.tensor(rounded, dtype=parts.dtype)) == bits).nonzero().flatten().tolist():
            numbers[at] = rounded[at]
    usual_nan = bits_of(torch.tensor(math.nan, dtype=parts.dtype))
    for at in (parts.isnan() & (bits != usual_nan)).nonzero().flatten().tolist():
        numbers[at] = hex(bits[at].item() % 2 ** (8 * parts.element_size()))
    return list(numbers)


def _operand_entry(operand: Operand) -> dict[str, Any]:
    entry: dict[str, Any] = {"dtype": dtype_name(operand.values.dtype), "shape": list(operand.values.shape)}
    if operand.layout != "dense":
        entry["layout"] = operand.layout
    parts = parts_of(operand.values)
    if len(parts) > _LISTED_IN_FULL:
        usual = bits_of(parts).mode()
        others = (bits_of(parts) != usual.values).nonzero().flatten()
        if 3 * len(others) < len(parts):
            but = dict(zip(map(str, others.tolist()), _numbers(parts[others]), strict=True))
            return entry | {"all": _numbers(parts[usual.indices][None])[0]} | ({"but": but} if but else {})
    return entry | {"values": _numbers(parts)}


def _entries(sample: Sample) -> dict[str, Any]:
    entries: dict[str, Any] = {} if sample.mode in ("call", "scalar") else {"@mode": sample.mode}
    if sample.result_layout != "dense":
        entries["@results"] = sample.result_layout
    for name, value in sample.inputs.items():
        if isinstance(value, Operand):
            entries[name] = _operand_entry(value)
        elif isinstance(value, SameAs):
            entries[name] = {"same as": value.name}
        else:
            entries[name] = dtype_name(value) if isinstance(value, torch.dtype) else value
    return entries


def to_json(sample: Sample) -> str:
    return json.dumps(_entries(sample), separators=(",", ":"))


def _operand_in_words(entry: dict[str, Any]) -> str:
    if "same as" in entry:
        return f"the same tensor as {entry['same as']}"
    form = f"{entry['dtype']}{entry['shape']}" + (f", {entry['layout']}" if "layout" in entry else "")
    if "values" in entry:
        values = ", ".join(map(str, entry["values"])) or "no elements"
    else:
        but = ", ".join(f"{number} at {at}" for at, number in entry.get("but", {}).items())
        values = f"all {entry['all']}" + f" but {but}" * bool(but)
    return f"{form}: {values[:_SHOWN_CHARACTERS]}" + " ..." * (len(values) > _SHOWN_CHARACTERS)


def in_words(sample: Sample) -> list[str]:
    return [
        f"{name} = {_operand_in_words(entry) if isinstance(entry, dict) else entry}"
        for name, entry in _entries(sample).items()
    ]


def _one_of(word: Any, choices: Any) -> Any:
    if word not in get_args(choices):
        raise ValueError(f"it takes one of: {', '.join(get_args(choices))}")
    return word


def _read_dtype(name: Any) -> torch.dtype:
    if not isinstance(dtype := getattr(torch, str(name), None), torch.dtype):
        raise ValueError(f"'{name}' is no dtype")
    return dtype


def _read_numbers(numbers: list[Any], dtype: torch.dtype) -> torch.Tensor:
    parts = torch.tensor([0 if isinstance(number, str) else number for number in numbers], dtype=dtype)
    for at, number in enumerate(numbers):
        if isinstance(number, str):
            size = parts.element_size()
            bits_of(parts)[at] = int.from_bytes(int(number, 16).to_bytes(size), signed=True)
    return parts.flatten()


def _read_operand(entry: dict[str, Any]) -> Operand:
    keys = set(entry) - {"layout"}
    if keys - {"but"} != {"dtype", "shape", "all"} and keys != {"dtype", "shape", "values"}:
        raise ValueError("a tensor has dtype, shape, and either values or all")
    if math.prod(entry["shape"]) > _MOST_ELEMENTS:
        raise ValueError(f"a tensor may have {_MOST_ELEMENTS} elements at most")
    values = torch.empty(entry["shape"], dtype=_read_dtype(entry["dtype"]))
    parts = parts_of(values)
    if "all" in entry:
        but = dict(entry.get("but", {}))
        parts[:] = _read_numbers([entry["all"]], parts.dtype)
        parts[[*map(int, but)]] = _read_numbers([*but.values()], parts.dtype)
    elif len(given := _read_numbers(entry["values"], parts.dtype)) == len(parts):
        parts[:] = given
    else:
        raise ValueError(f"its shape takes {len(parts)} values, not {len(given)}")
    return Operand(values, _one_of(entry.get("layout", "dense"), Layout))


def _read_argument(argument: Argument, entries: dict[str, Any]) -> Any:
    if argument.name not in entries and not argument.default:
        raise ValueError("it is missing")
    value: Any = entries.get(argument.name, argument.default and argument.default.value)
    if value is None and argument.optional:
        return None
    if argument.is_tensor and isinstance(value, dict) and set(value) == {"same as"}:
        other = entries.get(name := value["same as"])
        if not isinstance(other, dict) or "same as" in other or name.startswith("@"):
            raise ValueError("'same as' takes the name of an argument that is given as a tensor")
        return SameAs(name)
    if argument.is_tensor and isinstance(value, dict):
        return _read_operand(value)
    if argument.type is ArgumentType.DTYPE:
        return _read_dtype(value)
    is_list = argument.is_list and isinstance(value, list | tuple)
    if not all(type(item) in _PYTHON_TYPES[argument.type] for item in (value if is_list else [value])):
        raise ValueError(f"it is declared as {argument}")
    return tuple(value) if is_list else value


def from_json(text: str, spec: Spec) -> Sample:
    """An argument that is left out takes its default."""
    try:
        entries = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"--input is not JSON: {error}") from None
    if not isinstance(entries, dict):
        raise UsageError("--input takes a JSON object, with an entry for each argument")
    spec = flat_spec(spec, entries)
    arguments = {argument.name: argument for argument in spec.schema.arguments}
    gradients = [gradient_name(at) for at in range(len(spec.schema.returns))]
    known = [*arguments, *gradients, "@mode", "@results"]
    read: dict[str, Any] = {}
    for name in {**dict.fromkeys(arguments), **entries}:
        try:
            if name in arguments:
                read[name] = _read_argument(arguments[name], entries)
            elif name in gradients:
                read[name] = _read_operand(entries[name])
            elif name in known:
                read[name] = _one_of(entries[name], Mode if name == "@mode" else Layout)
            else:
                raise ValueError(f"{spec.name} has no such argument. {did_you_mean(name, known)}".strip())
        except (TypeError, ValueError, RuntimeError, IndexError, OverflowError) as error:
            raise UsageError(f"--input, at '{name}': {str(error).splitlines()[0]}") from None
    mode, result_layout = read.pop("@mode", "call"), read.pop("@results", "dense")
    if mode in ("out", "inplace") and mode not in (variant.value for variant in spec.variants):
        raise UsageError(f"--input, at '@mode': {spec.name} has no '{mode}' variant")
    if mode == "gradient" and not spec.differentiable:
        raise UsageError(f"--input, at '@mode': {spec.name} has no gradient")
    return Sample(read, mode, result_layout)
