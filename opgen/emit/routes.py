"""Which ATen operator a spec can stand in for, in the package's route_aten()."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from opgen.emit.templates import fill
from opgen.frontend.callees import callee_of
from opgen.frontend.library import ALIASES, library
from opgen.frontend.overloads import overloads
from opgen.frontend.syntax import parse_formula
from opgen.ir.function import Function
from opgen.spec.model import Spec
from opgen.spec.schema import Argument, ArgumentType

_ATEN_NAMES = {"logsigmoid": "log_sigmoid", "xlog1py": "special_xlog1py", "vector_norm": "linalg_vector_norm"}
# What allocates or copies is torch_npu's to do. So is what draws, since a seed would give other numbers.
_NEVER = re.compile(r"clone|contiguous|detach|to|type|type_as|.*_like|bernoulli|dropout")
_LONGEST_CALL = 400
# The types of torch.signatures that an argument can be passed as.
_PASSES_AS = {
    ArgumentType.TENSOR: {"Tensor"},
    ArgumentType.SCALAR: {"Scalar", "float", "int"},
    ArgumentType.FLOAT: {"Scalar", "float"},
    ArgumentType.INT: {"Scalar", "float", "int"},
    ArgumentType.SYMINT: {"Scalar", "float", "int"},
    ArgumentType.BOOL: {"Scalar", "float", "bool"},
    ArgumentType.STR: {"str"},
    ArgumentType.DTYPE: {"dtype"},
    ArgumentType.DEVICE: {"Device"},
}


@dataclass(frozen=True)
class Route:
    aten: str
    parameters: list[str]  # ATen's name for each of the operator's arguments
    optional: list[str]  # those whose default is what an overload that lacks them does


def _single_call(spec: Spec) -> ast.Call | None:
    match parse_formula(spec.compute).body if len(spec.compute.value) < _LONGEST_CALL else []:
        case [ast.Expr(ast.Call() as call) | ast.Return(ast.Call() as call)]:
            return call
    return None


def _has_same_default(argument: Argument, function: Function, parameter: str) -> bool:
    default = function.defaults.get(parameter)
    return bool(
        argument.default and isinstance(default, ast.Constant) and default.value == argument.default.value
    )


def _bindings(call: ast.Call, arguments: Sequence[Argument]) -> Iterator[tuple[Function, list[str]]]:
    """Each overload that takes the call, with its parameter for each argument."""
    namespace, name, operands = callee_of(call)
    candidates = [(each.function, each.types) for each in overloads().get((namespace, name), [])]
    if not namespace and (bare := library().get(ALIASES.get(name, name))):
        candidates = [(bare, {})]
    for function, types in candidates:
        positional = zip((each.arg for each in function.definition.args.args), operands, strict=False)
        passed = [*positional, *((keyword.arg or "", keyword.value) for keyword in call.keywords)]
        parameters = {ast.unparse(value): parameter for parameter, value in passed}
        names = [parameters.get(argument.name, "") for argument in arguments]
        fits = (
            name in function.parameters
            and (
                not types
                or (
                    {"Floats" if a.type is ArgumentType.FLOAT else "Ints"}
                    if a.is_list
                    else _PASSES_AS[a.type]
                ).intersection(types[name])
            )
            for name, a in zip(names, arguments, strict=True)
        )
        if len(operands) + len(call.keywords) == len(arguments) and all(fits):
            yield function, names


def _by_formula(spec: Spec) -> Route | None:
    """The formula must hand each argument to one of PyTorch's functions, and do no more."""
    arguments = spec.schema.arguments
    if spec.shape is not None or not (call := _single_call(spec)):
        return None
    namespace, name, _ = callee_of(call)
    name = ALIASES.get(name, name)
    if _NEVER.fullmatch(name) or not (binding := next(_bindings(call, arguments), None)):
        return None
    function, names = binding
    return Route(
        f"linalg_{name}" if namespace == "linalg" else _ATEN_NAMES.get(name, name),
        ["self" if parameter in ("input", "x") else parameter for parameter in names],
        [name for name, a in zip(names, arguments, strict=True) if _has_same_default(a, function, name)],
    )


def route(spec: Spec) -> Route | None:
    arguments = spec.schema.arguments
    if (
        not any(a.is_tensor for a in arguments)
        or any(a.alias for a in arguments)
        or spec.schema.has_tensor_lists
    ):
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
