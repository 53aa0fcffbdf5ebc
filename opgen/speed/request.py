"""The call that a command line asks to have timed. What it leaves out is filled in later."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from opgen.dtypes import SPELLINGS, Dtype
from opgen.errors import UsageError, did_you_mean
from opgen.spec.model import Spec
from opgen.spec.schema import Argument, ArgumentType
from opgen.speed.layouts import FORMS, Layout

Shape = tuple[int, ...]
Range = tuple[float, float]

MAIN = ""  # in place of a tensor's name: the first tensor, or the result of an operator that takes none
DEFAULT_SHAPE = (4096, 1024)
_SIZE = re.compile(r"([0-9]{1,15})([km]?)")
_MULTIPLES = {"": 1, "k": 1 << 10, "m": 1 << 20}
_MOST_ELEMENTS = 1 << 40
_TRUTHS = {"true": True, "false": False}


@dataclass(frozen=True)
class CallRequest:
    dtype: Dtype
    shapes: Mapping[str, Shape] = field(default_factory=dict)  # by tensor, or MAIN
    dtypes: Mapping[str, Dtype] = field(default_factory=dict)  # of single tensors
    arguments: Mapping[str, Any] = field(default_factory=dict)  # None for a tensor that is left out
    ranges: Mapping[str, Range] = field(default_factory=dict)  # of tensors' values
    layouts: Mapping[str, Layout] = field(default_factory=dict)  # by tensor, or MAIN
    backward: bool = False


def parse_shape(text: str) -> Shape:
    parts = re.split(r"\s*[x,*]\s*", inner) if (inner := text.strip("()[] ,").lower()) else []
    sizes = [_SIZE.fullmatch(part) for part in parts]
    if not text.strip() or not all(sizes):
        raise UsageError(f"'{text}' is not a shape. Write 4096x1024 or 64M, or [] for no dimensions")
    shape = tuple(int(size[1]) * _MULTIPLES[size[2]] for size in sizes if size)
    if 0 in shape:
        raise UsageError(f"the shape {text} has no elements, so no kernel would run")
    if math.prod(shape) > _MOST_ELEMENTS:
        raise UsageError(f"the shape {text} has more elements than any chip's memory holds")
    return shape


def shape_text(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape)) or "[]"


def parse_dtype(text: str) -> Dtype:
    name = text.strip().lower().removeprefix("torch.")
    if name not in SPELLINGS:
        hint = did_you_mean(name, SPELLINGS) or f"use one of: {', '.join(dtype.value for dtype in Dtype)}"
        raise UsageError(f"unknown dtype '{text}'; {hint}")
    return SPELLINGS[name]


def _named(spec: Spec, option: str, text: str, names: Collection[str], what: str) -> tuple[str, str]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise UsageError(f"{option} takes NAME=VALUE, not '{text}'")
    if name not in names:
        hint = did_you_mean(name, names) or f"its schema is {spec.schema}"
        raise UsageError(f"{option} {text}: {spec.name} has no {what} '{name}'; {hint}")
    return name, value


def _for_tensor(spec: Spec, option: str, text: str) -> tuple[str, str]:
    tensors = [a.name for a in spec.schema.arguments if a.is_tensor or a.is_tensor_list]
    return _named(spec, option, text, tensors, "tensor")


def _whole(text: str) -> int:
    if abs(number := int(text)) >= 1 << 63:
        raise ValueError(text)
    return number


def _typed(argument: Argument, text: str) -> Any:
    if argument.is_list:
        number = float if argument.type is ArgumentType.FLOAT else _whole
        return tuple(number(item) for item in re.split("[x,]", text.strip("()[]")) if item.strip())
    match argument.type:
        case ArgumentType.STR:
            return text.strip("'\"")
        case ArgumentType.DTYPE:
            return parse_dtype(text)
        case ArgumentType.BOOL:
            return _TRUTHS[text.lower()]
        case ArgumentType.INT | ArgumentType.SYMINT | ArgumentType.TENSOR_LIST:  # whose length it is
            return _whole(text)
        case ArgumentType.SCALAR if text.lower() in _TRUTHS:
            return _TRUTHS[text.lower()]
        case ArgumentType.SCALAR if text.lstrip("+-").isdigit():
            return _whole(text)
    return float(text)


def _argument(spec: Spec, text: str) -> tuple[str, Any]:
    by_name = {argument.name: argument for argument in spec.schema.arguments}
    name, value = _named(spec, "--arg", text, by_name, "argument")
    argument = by_name[name]
    if argument.type is ArgumentType.DEVICE:
        raise UsageError(f"--arg {text}: the device is always the NPU")
    if value == "None" and argument.optional:
        return name, None
    if argument.is_tensor:
        hint = f"give its size with --shape {name}=..., and its values with --range {name}=LOW:HIGH"
        raise UsageError(f"--arg {text}: '{argument}' is a tensor; {hint}")
    try:
        return name, _typed(argument, value)
    except (ValueError, KeyError):
        raise UsageError(f"--arg {text}: '{value}' is no value for '{argument}'") from None


def _range(spec: Spec, text: str) -> tuple[str, Range]:
    name, value = _for_tensor(spec, "--range", text)
    try:
        low, high = map(float, value.split(":"))
    except ValueError:
        low = high = math.nan
    if not -math.inf < low <= high < math.inf:
        raise UsageError(f"--range {text}: write two finite numbers, the lower first, as in {name}=0.5:2")
    return name, (low, high)


def _layout(spec: Spec, text: str) -> tuple[str, Layout]:
    name, value = _for_tensor(spec, "--layout", text) if "=" in text else (MAIN, text)
    kind, _, numbers = (part.strip() for part in value.lower().partition(":"))
    if kind == "transposed" and not numbers:
        return name, Layout(kind)
    if kind == "sliced" and numbers:
        return name, Layout(kind, parse_shape(numbers))
    if kind in ("permuted", "strides") and re.fullmatch(r"[0-9]{1,12}( *, *[0-9]{1,12})*", numbers):
        return name, Layout(kind, tuple(map(int, numbers.split(","))))
    raise UsageError(f"--layout {text}: write {FORMS}")


def _shapes_by_call(spec: Spec, texts: Iterable[str]) -> list[dict[str, Shape]]:
    """A shape starts the next call if the current one has a shape for that tensor already."""
    calls: list[dict[str, Shape]] = [{}]
    for text in texts:
        name, value = _for_tensor(spec, "--shape", text) if "=" in text else (MAIN, text)
        if name in calls[-1]:
            calls.append({})
        calls[-1][name] = parse_shape(value)
    return calls


def usual_dtype(spec: Spec) -> Dtype:
    return next(dtype for dtype in (Dtype.FLOAT32, Dtype.INT32, *spec.dtypes) if dtype in spec.dtypes)


def parse_requests(
    spec: Spec,
    shapes: Sequence[str] = (),
    dtypes: Sequence[str] = (),
    arguments: Sequence[str] = (),
    ranges: Sequence[str] = (),
    layouts: Sequence[str] = (),
) -> list[CallRequest]:
    """One for each shape in each dtype, from the values of the options with these names."""
    own = dict(_for_tensor(spec, "--dtype", text) for text in dtypes if "=" in text)
    shared = CallRequest(
        usual_dtype(spec),
        dtypes={name: parse_dtype(text) for name, text in own.items()},
        arguments=dict(_argument(spec, text) for text in arguments),
        ranges=dict(_range(spec, text) for text in ranges),
        layouts=dict(_layout(spec, text) for text in layouts),
    )
    main = [parse_dtype(word) for text in dtypes if "=" not in text for word in text.split(",")]
    for dtype in main:
        if dtype not in spec.dtypes:
            listed = ", ".join(each.value for each in spec.dtypes)
            raise UsageError(f"{spec.name} does not take {dtype.value}: {spec.path} lists {listed}")
    return [
        replace(shared, dtype=dtype, shapes=call)
        for dtype in dict.fromkeys(main or [shared.dtype])
        for call in _shapes_by_call(spec, shapes)
    ]
