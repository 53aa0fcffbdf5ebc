"""Choosing among the overloads that PyTorch has for a name in one of its namespaces."""

import ast
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from opgen.dtypes import Category
from opgen.errors import FormulaFault
from opgen.frontend.calls import bind_arguments
from opgen.frontend.context import Context
from opgen.frontend.objects import Device, FloatList, IntegerList, TextArgument, describe, is_tensor
from opgen.ir import graph
from opgen.ir.dtype_rules import BOOL, DtypeRule
from opgen.ir.function import Function
from opgen.ir.graph import Node

PREFIXES = {
    "torch": "torch.",
    "F": "F.",
    "special": "torch.special.",
    "linalg": "torch.linalg.",
    "Tensor": "x.",
}
_OPTIONS = ("out", "layout", "pin_memory", "requires_grad", "memory_format", "copy", "inplace")


def _is_number(value: object) -> bool:
    return isinstance(value, Node) and value.on_host


def _is_integer(value: object) -> bool:
    """A Scalar may be one. The host tests that."""
    return (
        isinstance(value, Node)
        and value.on_host
        and value.dtype is not BOOL
        and value.dtype.lowest is not Category.FLOAT
    )


def _is_item(value: object) -> bool:
    return _is_integer(value) or (isinstance(value, IntegerList) and value.is_starred)


def _is_list(value: object) -> bool:
    if isinstance(value, IntegerList):
        return not value.is_starred
    return isinstance(value, tuple) and all(map(_is_item, value))


# What each type of torch.signatures takes, and its name in a message.
_TYPES: dict[str, tuple[Callable[[object], bool], str]] = {
    "Tensor": (is_tensor, "a tensor"),
    "Tensors": (lambda v: isinstance(v, tuple) and all(map(is_tensor, v)), "a tuple of tensors"),
    "Scalar": (_is_number, "a number"),
    "float": (_is_number, "a number"),
    "int": (_is_integer, "an integer"),
    "Ints": (_is_list, "a list of integers"),
    "Sizes": (
        lambda v: _is_list(tuple(n for n in v if n is not None) if isinstance(v, tuple) else v),
        "a list of integers and None",
    ),
    "Floats": (lambda v: isinstance(v, FloatList), "a list of floats"),
    "Numbers": (lambda v: _is_number(v) or isinstance(v, tuple | IntegerList), "a number or a list"),
    "bool": (lambda v: isinstance(v, Node) and v.on_host and v.dtype is BOOL, "a bool"),
    "str": (lambda v: isinstance(v, str | TextArgument), "a string"),
    "dtype": (lambda v: isinstance(v, DtypeRule), "a dtype"),
    "Device": (lambda v: isinstance(v, Device) or (isinstance(v, str) and v.startswith("npu")), "x.device"),
    "None": (lambda v: v is None, "None"),
}


@dataclass(frozen=True)
class Overload:
    function: Function
    types: dict[str, list[str]]

    def usage(self, spelling: str) -> str:
        parameters = ast.unparse(self.function.definition.args)
        for kinds in self.types.values():
            parameters = parameters.replace(f": {' | '.join(kinds)}", "", 1)
        if spelling.startswith("x."):
            parameters = parameters.removeprefix("input").removeprefix(", ")
        return f"{spelling}({parameters})"


@dataclass(frozen=True)
class Match:
    function: Function
    arguments: dict[str, object]

    def as_call(self) -> tuple[list[object], dict[str, object]]:
        keywords = [parameter.arg for parameter in self.function.definition.args.kwonlyargs]
        values = [value for name, value in self.arguments.items() if name not in keywords]
        return values, {name: self.arguments[name] for name in keywords}


@cache
def overloads() -> dict[tuple[str, str], list[Overload]]:
    """By namespace and name. A method that writes is in Tensor, with its underscore."""
    found = defaultdict(list)
    for definition in ast.parse(Path(__file__).with_name("torch.signatures").read_bytes()).body:
        assert isinstance(definition, ast.FunctionDef)
        declared = definition.args
        parameters = [*declared.args, *filter(None, [declared.vararg]), *declared.kwonlyargs]
        types = {p.arg: ast.unparse(p.annotation).split(" | ") for p in parameters if p.annotation}
        is_python = any(isinstance(decorator, ast.Name) for decorator in definition.decorator_list)
        overload = Overload(Function(definition, takes_numpy_names=not is_python), types)
        for decorator in (d for d in definition.decorator_list if isinstance(d, ast.Call)):
            namespaces, names = (ast.literal_eval(words).split() for words in decorator.args)
            for namespace, name in ((namespace, name) for namespace in namespaces for name in names):
                found[namespace.rstrip("_"), name + "_" * namespace.endswith("_")].append(overload)
    return dict(found)


def _type_fault(spelling: str, name: str, kinds: list[str], value: object) -> str:
    if is_tensor(value) and "int" in kinds:
        return f"'{name}' of {spelling} takes an integer, and cannot depend on a tensor's values"
    given = describe(value)
    if isinstance(value, Node) and value.on_host and {"int", "bool", "Ints"}.intersection(kinds):
        given = "a bool" if value.dtype is BOOL else "a float" if not _is_integer(value) else "an integer"
    return f"'{name}' of {spelling} takes {' or '.join(_TYPES[kind][1] for kind in kinds)}, not {given}"


def _mismatch(
    overload: Overload, spelling: str, bound: dict[str, object], defaults: dict[str, object]
) -> str:
    """What is wrong with the first argument whose type does not fit, or ""."""
    starred = overload.function.definition.args.vararg
    for name, value in bound.items():
        kinds = overload.types[name]
        if kinds == ["Fixed"]:
            if value is not defaults[name]:
                return f"'{name}' of {spelling} is not supported"
        elif starred and name == starred.arg:
            assert isinstance(value, tuple)
            if not value:
                return f"{spelling} needs the argument '{name}'"
            tests = [_is_item] if kinds == ["int"] else [_TYPES[kind][0] for kind in kinds]
            if wrong := [item for item in value if not any(test(item) for test in tests)]:
                return _type_fault(spelling, name, kinds, wrong[0])
        elif not any(_TYPES[kind][0](value) for kind in kinds):
            return _type_fault(spelling, name, kinds, value)
    return ""


def match(
    context: Context,
    key: tuple[str, str],
    values: list[object],
    named: dict[str, object],
    evaluate: Callable[[ast.expr], object],
) -> Match:
    spelling = PREFIXES[key[0]] + key[1]
    candidates = overloads()[key]
    by_types, by_binding = [], []
    for overload in candidates:
        try:
            bound = bind_arguments(overload.function, values, named, evaluate, spelling)
        except FormulaFault as fault:
            by_binding.append(fault)
            continue
        fixed = [name for name, kinds in overload.types.items() if kinds == ["Fixed"]]
        defaults = {name: evaluate(overload.function.defaults[name]) for name in fixed}
        if mismatch := _mismatch(overload, spelling, bound, defaults):
            by_types.append(mismatch)
            continue
        for name, value in bound.items():
            if isinstance(value, IntegerList) and value.is_optional and "None" not in overload.types[name]:
                context.check(graph.presence(value.slot), f"'{name}' of {spelling} cannot be None", True)
                bound[name] = replace(value, is_optional=False)
        return Match(overload.function, {name: value for name, value in bound.items() if name not in fixed})
    if option := next((name for name in named if name in _OPTIONS and not by_types), None):
        hint = "leave it out" + ", and write out.copy_(...)" * (option == "out")
        raise FormulaFault(f"'{option}' of {spelling} is not supported", hint)
    usage = " or ".join(dict.fromkeys(overload.usage(spelling) for overload in candidates))
    if by_types:
        if "not a number" in by_types[0] and not key[1].endswith("_"):
            usage += f"; only the bare {key[1]}() takes a number for a tensor"
        raise FormulaFault(by_types[0], f"it is called as {usage}")
    suggestion = by_binding[-1].hint if by_binding[-1].hint.startswith("did you mean") else ""
    raise FormulaFault(by_binding[-1].message, suggestion or f"it is called as {usage}")
