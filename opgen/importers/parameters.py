"""A Python function's parameter as an operator's argument."""

import inspect
import re

from opgen.importers.frames import Untraceable
from opgen.spec.schema import Argument, ArgumentType, Default

# By the first that an annotation mentions.
_TYPES = {
    r"\w*Tensor": ArgumentType.TENSOR,
    "dtype": ArgumentType.DTYPE,
    "device": ArgumentType.DEVICE,
    "Number|Scalar": ArgumentType.SCALAR,
    "float": ArgumentType.FLOAT,
    "int|SymInt|Size": ArgumentType.INT,
    "bool": ArgumentType.BOOL,
    "str|Literal": ArgumentType.STR,
}
# For a parameter that has neither an annotation nor a default to go by.
_TYPES_BY_NAME = {"dim": "int", "axis": "int", "keepdim": "bool", "eps": "float", "dtype": "dtype"}


def argument_for(parameter: inspect.Parameter) -> Argument:
    name, default, annotation = parameter.name, parameter.default, parameter.annotation
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        raise Untraceable(f"an operator has a fixed list of arguments, and no '{parameter}'", "name each")
    if annotation is not parameter.empty:
        words = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    elif default is parameter.empty or default is None:
        words = _TYPES_BY_NAME.get(name, "Tensor")
    else:
        words = "list[int]" if isinstance(default, tuple | list) else type(default).__name__
    kind = next((kind for word, kind in _TYPES.items() if re.search(rf"\b({word})\b", words)), None)
    is_list = re.search(r"(?i)\b(list|tuple|sequence|size)\b", words) is not None
    if kind is None or (is_list and kind is not ArgumentType.INT):
        message = f"an operator cannot take '{name}', which is a {words}"
        raise Untraceable(message, "it takes tensors, numbers, flags, strings, dtypes and lists of integers")
    if kind is ArgumentType.FLOAT and type(default) is int:
        default = float(default)
    elif type(default) is list:
        default = tuple(default)
    return Argument(
        name,
        kind,
        optional=default is None or re.search(r"\b(Optional|None)\b", words) is not None,
        default=None if default is parameter.empty else Default(default),
        keyword_only=parameter.kind is parameter.KEYWORD_ONLY,
        brackets="[]" * is_list,
    )
