"""Which ATen operator a spec can stand in for, in the package's route_aten()."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass

from opgen.formula.intrinsics import MODULES
from opgen.formula.library import ALIASES, Function, library
from opgen.formula.syntax import parse_formula
from opgen.render.templates import fill
from opgen.spec.model import Spec
from opgen.spec.schema import Argument

_ATEN_NAMES = {"logsigmoid": "log_sigmoid", "xlog1py": "special_xlog1py", "vector_norm": "linalg_vector_norm"}
# What allocates or copies is torch_npu's to do.
_NEVER = re.compile(r"clone|detach|.*_like")
_LONGEST_CALL = 400


@dataclass(frozen=True)
class Route:
    aten: str
    parameters: list[str]  # ATen's name for each of the operator's arguments
    optional: list[str]  # those whose default is what an overload that lacks them does


def _single_call(spec: Spec) -> tuple[str, list[ast.expr], list[ast.keyword]] | None:
    match parse_formula(spec.compute).body if len(spec.compute.value) < _LONGEST_CALL else []:
        case [ast.Expr(ast.Call() as call) | ast.Return(ast.Call() as call)]:
            owner, _, name = ast.unparse(call.func).rpartition(".")
            is_method = isinstance(call.func, ast.Attribute) and owner.partition(".")[0] not in MODULES
            if is_method and name == "where":  # it takes its arguments in another order
                return None
            first = [call.func.value] if is_method and isinstance(call.func, ast.Attribute) else []
            return ALIASES.get(name, name), [*first, *call.args], call.keywords
    return None


def _has_same_default(argument: Argument, function: Function, parameter: str) -> bool:
    declared = function.definition.args
    defaults = [
        *zip(reversed(declared.args), reversed(declared.defaults), strict=False),
        *zip(declared.kwonlyargs, declared.kw_defaults, strict=True),
    ]
    return argument.default is not None and any(
        name.arg == parameter
        and isinstance(default, ast.Constant)
        and default.value == argument.default.value
        for name, default in defaults
    )


def _by_formula(spec: Spec) -> Route | None:
    """The formula must hand each argument to one of PyTorch's functions, and do no more."""
    name, values, keywords = _single_call(spec) or ("", [], [])
    if not (function := library().get(name)) or _NEVER.fullmatch(name):
        return None
    passed = [*zip(function.parameters, values, strict=False), *((k.arg or "", k.value) for k in keywords)]
    parameters = {ast.unparse(value): parameter for parameter, value in passed}
    arguments = spec.schema.arguments
    if len(values) + len(keywords) != len(arguments) or set(parameters) != {a.name for a in arguments}:
        return None
    names = [parameters[argument.name] for argument in arguments]
    return Route(
        _ATEN_NAMES.get(name, name),
        ["self" if parameter in ("input", "x") else parameter for parameter in names],
        [name for name, a in zip(names, arguments, strict=True) if _has_same_default(a, function, name)],
    )


def route(spec: Spec) -> Route | None:
    arguments = spec.schema.arguments
    if not any(a.is_tensor for a in arguments) or any(a.alias for a in arguments):
        return None
    if spec.aten is None:
        return _by_formula(spec)
    name = re.split(r"[:.]", spec.aten.value)[-1]
    names = [argument.name for argument in arguments]
    names = names if "self" in names else ["self", *names[1:]]
    optional = [name for name, argument in zip(names, arguments, strict=True) if argument.default]
    return None if name.lower() == "none" else Route(name, names, optional)


def routing_module(specs: Sequence[Spec], package: str) -> dict[str, str]:
    routes = {spec.name: found for spec in specs if (found := route(spec))}
    return {f"{package}/_routing.py": fill("python/_routing.py.j2", {"package": package, "routes": routes})}
